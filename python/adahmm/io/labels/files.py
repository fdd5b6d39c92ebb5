"""Reading and writing events, whatever the format."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from adahmm._data.event import Event
from adahmm._support.atomic import replacing
from adahmm._support.checks import check_choice, check_integer, check_number
from adahmm._support.types import FilePath
from adahmm.io.labels import audacity, elan, htk, rttm, spreadsheet, table_writer, textgrid
from adahmm.io.labels.header import ROLES
from adahmm.io.labels.label_file import LabelFile, Names
from adahmm.io.labels.source import Source
from adahmm.io.labels.spans import Contents, Output, Span, Track
from adahmm.io.numbers import check_decimal
from adahmm.io.rates import check_positive
from adahmm.io.text import LARGEST_TEXT, split_name
from adahmm.io.times import DATE_ORDERS, Start


class _Format(NamedTuple):
    suffixes: tuple[str, ...]
    read: Callable[[Source], Contents]
    write: Callable[[Output], None]
    names_recording: bool = False
    highest_rate: float = 1e7


def _table(name: str, *suffixes: str, names_recording: bool = False) -> _Format:
    write = partial(table_writer.write, format=name)
    return _Format(suffixes, spreadsheet.read, write, names_recording)


_FORMATS = {
    "audacity": _Format((".txt", ".dat"), audacity.read, audacity.write),
    "csv": _table("csv", ".csv"),
    "tsv": _table("tsv", ".tsv", ".tab", ".xlsx"),
    "boris": _table("boris", names_recording=True),
    "boris-aggregated": _table("boris-aggregated", names_recording=True),
    "raven": _table("raven"),
    "bids": _table("bids"),
    "rttm": _Format((".rttm",), rttm.read, rttm.write, names_recording=True),
    "htk": _Format((".lab", ".rec"), htk.read, htk.write),
    "mlf": _Format((".mlf",), htk.read, htk.write_master, names_recording=True),
    "textgrid": _Format((".textgrid",), textgrid.read, textgrid.write),
    "elan": _Format((".eaf",), elan.read, elan.write, highest_rate=elan.STEPS_PER_SECOND),
}
SUFFIXES = tuple(suffix for each in _FORMATS.values() for suffix in each.suffixes)


def read_events(
    path: FilePath,
    frame_rate: float,
    *,
    n_frames: int | None = None,
    tier: Names | None = None,
    recording: str | None = None,
    labels: Names | None = None,
    overlaps: str = "keep",
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    time_unit: float | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    start: Start | None = None,
    times: str | None = None,
    date_order: str | None = None,
    offset: float | None = None,
) -> list[Event]:
    """Read a label file as events in frames, in order of time. Labels are strings.

    Times round to the nearest frame edge. A point, or an event shorter than a frame, keeps one
    frame where there is room, and a warning counts any that are left out.

    Parameters
    ----------
    frame_rate : frames a second of the features that the events will label.
    n_frames : the length of those features, which often stop a little before the sound does. An
        event that runs past it by up to a second, or two frames, is cut there. More is an error.
    tier, recording : which to read, if the file has several. Subjects and channels are tiers. A
        list of tiers is read as one.
    labels : read only the events with these labels.
    overlaps : "keep" leaves them as in the file. "error" gives events fit for training: it shares
        out slight overlaps, joins others of one label, and refuses the rest.
    format : "audacity", "csv", "tsv", "boris", "boris-aggregated", "raven", "bids", "rttm", "htk",
        "mlf", "textgrid" or "elan". By default the file's suffix and header decide.
    columns : a table's own header for any of "start", "end", "duration", "label", "tier",
        "recording" and "confidence", if it has unusual ones.
    time_unit : the seconds in one step of the times, such as 1 / 16000 for samples. TextGrid
        and ELAN files fix their own.
    decimal : "." or ",", for a file that does not show which of them marks decimals.
    encoding : for text that is neither UTF-8 nor UTF-16, such as "cp1252".
    start : when the recording started, for labels in dates or times of day: its features' `start`.
    times : "clock" or "elapsed", if 04:17:41 could be a time of day or the time since the start.
    date_order : "dmy", "mdy" or "ymd", for dates such as 01/02/2024.
    offset : the time that the labels give to the recording's start, in place of BORIS's own or 0.
    """
    check_positive("frame_rate", frame_rate)
    file = read_labels(
        path,
        frame_rate,
        format=format,
        columns=columns,
        time_unit=time_unit,
        decimal=decimal,
        encoding=encoding,
        times=times,
        date_order=date_order,
        offset=offset,
    )
    return file.events(
        frame_rate,
        n_frames=n_frames,
        recording=recording,
        tier=tier,
        labels=labels,
        overlaps=overlaps,
        start=start,
    )


def read_labels(
    path: FilePath,
    frame_rate: float | None = None,
    *,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    time_unit: float | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    times: str | None = None,
    date_order: str | None = None,
    offset: float | None = None,
) -> LabelFile:
    """Read a label file once, to see what it holds and to take many recordings' events from it.

    The arguments are those of `read_events`. Only a file that counts frames needs `frame_rate`.
    """
    path = Path(path)
    for name, value in {"frame_rate": frame_rate, "time_unit": time_unit}.items():
        if value is not None:
            check_positive(name, value)
    check_decimal(decimal)
    check_choice("times", times or "clock", ("clock", "elapsed"))
    check_choice("date_order", date_order or "dmy", DATE_ORDERS)
    check_number("offset", offset or 0, -1e10, 1e10)
    if unknown := set(columns or {}) - set(ROLES):
        raise ValueError(f"the keys of columns must be among {ROLES}, not {sorted(unknown)}")
    read = _format_of(path, format).read
    if path.stat().st_size > LARGEST_TEXT:
        raise ValueError(f"{path} is over {LARGEST_TEXT // 10**6} MB, the limit for a label file")
    source = Source(
        path, encoding, decimal, 0, frame_rate, time_unit, columns, times, date_order, offset
    )
    return LabelFile(source, read(source))


def write_events(
    path: FilePath,
    events: Iterable[Event],
    frame_rate: float,
    *,
    tier: str | None = None,
    recording: str | None = None,
    format: str | None = None,
    n_frames: int | None = None,
    media: FilePath | None = None,
    start: Start | None = None,
    offset: float = 0.0,
    band: tuple[float, float] | None = None,
    label_column: str | None = None,
    points: Collection[str] = (),
) -> None:
    """Write events as a label file, in seconds. If that fails, an earlier file stays whole.

    `tier` and `recording` name the events in the formats that hold such names, and the file's
    other tiers and recordings are kept. `format` is as for `read_events`. Confidences are written
    where there is room. What the format cannot hold, such as an overlap in a TextGrid, is an error.
    The other options count in the formats that have a use for them.

    Parameters
    ----------
    n_frames : the length of the recording, so that a TextGrid reaches its end.
    media : the sound or video that a new ELAN file links to.
    start : when the recording started. A CSV or TSV file then has clock times.
    offset : seconds to add to a table's times, such as a BORIS observation's time offset.
    band : the lowest and highest frequency of Raven's selections, by default 0 and 20 kHz.
    label_column : the heading of a table's labels.
    points : the labels that are point events in BORIS.
    """
    path = Path(path)
    check_positive("frame_rate", frame_rate)
    chosen = _format_of(path, format)
    if path.suffix.lower() == ".gz" or (
        path.suffix.lower() == ".xlsx" and chosen.read is not spreadsheet.read
    ):
        raise ValueError(f"cannot write {path}: the format does not go with its suffix")
    if frame_rate > chosen.highest_rate:
        raise ValueError(
            f"the format of {path} holds times to {1 / chosen.highest_rate:g} s, "
            f"too coarse for {frame_rate:g} frames a second"
        )
    failure = f"cannot write {path}"
    spans = [_to_span(event, frame_rate, failure) for event in events]
    spans.sort(key=lambda span: (span.start, span.end))
    if recording is None and chosen.names_recording:
        recording = "_".join(path.stem.split())
    track = Track(*("" if name is None else str(name) for name in (recording, tier)))
    with replacing(path) as temporary:
        is_new = not (path.exists() and path.stat().st_size)
        earlier = None if is_new else Source(path, frame_rate=frame_rate)
        length = 0 if n_frames is None else check_integer("n_frames", n_frames) / frame_rate
        linked = None if media is None else Path(media)
        chosen.write(
            Output(
                temporary,
                spans,
                track,
                earlier,
                length,
                linked,
                start,
                offset,
                band,
                label_column,
                points,
            )
        )


def _format_of(path: Path, name: str | None) -> _Format:
    for known, candidate in _FORMATS.items():
        if name.lower() == known if name else split_name(path)[1] in candidate.suffixes:
            return candidate
    if name is None and path.suffix.lower() in (".xls", ".ods", ".boris"):
        raise ValueError(f"cannot tell the format of {path}: export its events as CSV")
    problem = f"there is no format {name!r}" if name else f"cannot tell the format of {path}"
    raise ValueError(f"{problem}: pass format= as one of {list(_FORMATS)}")


def _to_span(event: Event, frame_rate: float, failure: str) -> Span:
    if not isinstance(event, Event):
        raise ValueError(f"events must be Event objects, as `segment` returns, not {event!r}")
    where, label = (
        f"{failure}: Event(start={event.start}, stop={event.stop}, label={event.label!r})",
        str(event.label),
    )
    if not 0 <= event.start < event.stop < math.inf:
        raise ValueError(f"{where} must start at frame 0 or later, and stop after it starts")
    if event.label is None or not label or label != label.strip():
        raise ValueError(f"{where} needs a label, with no space at either end")
    if not label.isprintable() and re.search(r"[\x00-\x08\x0b-\x1f]", label):
        raise ValueError(f"{where} has a control character in its label")
    is_known = event.confidence is not None and math.isfinite(event.confidence)
    confidence = event.confidence if is_known else None
    return Span(event.start / frame_rate, event.stop / frame_rate, label, where, confidence)
