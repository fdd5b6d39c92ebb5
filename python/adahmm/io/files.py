"""Reading and writing events, whatever the format."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from numbers import Real
from pathlib import Path
from typing import NamedTuple

from adahmm._data.event import Event
from adahmm._support.atomic import replacing
from adahmm._support.checks import check_integer
from adahmm.io import audacity, elan, htk, rttm, spreadsheet, textgrid
from adahmm.io.header import ROLES
from adahmm.io.source import Source
from adahmm.io.spans import Span, Track, Tracks, cut_at, round_to_frames

LARGEST_FILE = 100_000_000  # bytes


class _Format(NamedTuple):
    suffixes: tuple[str, ...]
    read: Callable[[Source], Tracks]
    write: Callable[[Path, list[Span], Track], None]
    names_recording: bool = False
    highest_rate: float = 1e7


_FORMATS = {
    "audacity": _Format((".txt",), audacity.read, audacity.write),
    "csv": _Format((".csv",), spreadsheet.read, partial(spreadsheet.write, delimiter=",")),
    "tsv": _Format((".tsv", ".tab"), spreadsheet.read, partial(spreadsheet.write, delimiter="\t")),
    "rttm": _Format((".rttm",), rttm.read, rttm.write, names_recording=True),
    "htk": _Format((".lab", ".rec"), htk.read, partial(htk.write, master=False)),
    "mlf": _Format((".mlf",), htk.read, partial(htk.write, master=True), names_recording=True),
    "textgrid": _Format((".textgrid",), textgrid.read, textgrid.write),
    "elan": _Format((".eaf",), elan.read, elan.write, highest_rate=elan.STEPS_PER_SECOND),
}


def read_events(
    path: str | os.PathLike[str],
    frame_rate: float,
    *,
    n_frames: int | None = None,
    tier: str | None = None,
    recording: str | None = None,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    time_unit: float | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> list[Event]:
    """Read a label file as events in frames, in order of time. Labels are strings.

    Times round to the nearest frame edge. An event shorter than a frame keeps one frame where
    there is room, and a warning counts any that are left out.

    Parameters
    ----------
    frame_rate : frames a second of the features that the events will label.
    n_frames : the length of those features, which often stop a little before the sound does. An
        event that runs past it by up to a second, or two frames, is cut there. More is an error.
    tier, recording : which to read, if the file has several.
    format : "audacity", "csv", "tsv", "rttm", "htk", "mlf", "textgrid" or "elan". By default
        the file's suffix decides.
    columns : a table's own header for any of "start", "end", "duration", "label", "tier" and
        "recording", if it has unusual ones.
    time_unit : the seconds in one step of the times, such as 1 / 16000 for samples. TextGrid
        and ELAN files fix their own.
    decimal : "." or ",", for a file that does not show which of them marks decimals.
    encoding : for text that is neither UTF-8 nor UTF-16, such as "cp1252".
    """
    path = Path(path)
    _check_positive("frame_rate", frame_rate)
    if time_unit is not None:
        _check_positive("time_unit", time_unit)
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", not {decimal!r}')
    if unknown := set(columns or {}) - set(ROLES):
        raise ValueError(f"the keys of columns must be among {ROLES}, not {sorted(unknown)}")
    read = _format_of(path, format).read
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"{path} is over {LARGEST_FILE // 10**6} MB, the limit for a label file")

    tracks = read(Source(path, frame_rate, encoding, decimal, time_unit, columns or {}))
    tracks = _choose(_choose(tracks, "recording", recording, path), "tier", tier, path)
    spans = [span for spans in tracks.values() for span in spans]
    if n_frames is not None:
        spans = cut_at(check_integer("n_frames", n_frames), spans, frame_rate)
    return round_to_frames(spans, frame_rate)


def write_events(
    path: str | os.PathLike[str],
    events: Iterable[Event],
    frame_rate: float,
    *,
    tier: str | None = None,
    recording: str | None = None,
    format: str | None = None,
) -> None:
    """Write events as a label file, in seconds. If that fails, an earlier file stays whole.

    `tier` and `recording` name the events in the formats that hold such names. `format` is as
    for `read_events`. What the format cannot hold, such as an overlap in a TextGrid, is an error.
    """
    path = Path(path)
    _check_positive("frame_rate", frame_rate)
    chosen = _format_of(path, format)
    if frame_rate > chosen.highest_rate:
        raise ValueError(
            f"the format of {path} holds times to {1 / chosen.highest_rate:g} s, "
            f"too coarse for {frame_rate:g} frames a second"
        )
    spans = [_to_span(event, frame_rate, path) for event in events]
    spans.sort(key=lambda span: (span.start, span.end))
    if recording is None and chosen.names_recording:
        recording = "_".join(path.stem.split())
    with replacing(path) as temporary:
        chosen.write(temporary, spans, Track(recording or "", tier or ""))


def _check_positive(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise ValueError(f"{name} must be a positive number, not {value!r}")


def _format_of(path: Path, name: str | None) -> _Format:
    for known, candidate in _FORMATS.items():
        if name.lower() == known if name else path.suffix.lower() in candidate.suffixes:
            return candidate
    problem = f"there is no format {name!r}" if name else f"cannot tell the format of {path}"
    raise ValueError(f"{problem}: pass format as one of {list(_FORMATS)}")


def _choose(tracks: Tracks, kind: str, wanted: str | None, path: Path) -> Tracks:
    """The tracks of one recording or one tier, as `kind` says."""
    if wanted is None:
        in_use = list(dict.fromkeys(getattr(track, kind) for track in tracks if tracks[track]))
        if len(in_use) > 1:
            raise ValueError(f"{path} has several {kind}s: choose one of {in_use} with {kind}=")
        return tracks
    names = list(dict.fromkeys(getattr(track, kind) for track in tracks))
    if names and str(wanted) not in names:
        present = f"it has {names}" if any(names) else f"it names no {kind}s"
        raise ValueError(f"{path} has no {kind} {wanted!r}: {present}")
    return {track: spans for track, spans in tracks.items() if getattr(track, kind) == str(wanted)}


def _to_span(event: Event, frame_rate: float, path: Path) -> Span:
    if not isinstance(event, Event):
        raise ValueError(f"events must be Event objects, as `segment` returns, not {event!r}")
    where, label = f"cannot write {path}: {event}", str(event.label)
    if not 0 <= event.start < event.stop < math.inf:
        raise ValueError(f"{where} must start at frame 0 or later, and stop after it starts")
    if event.label is None or not label or label != label.strip():
        raise ValueError(f"{where} needs a label, with no space at either end")
    if re.search(r"[\x00-\x08\x0b-\x1f]", label):
        raise ValueError(f"{where} has a control character in its label")
    return Span(event.start / frame_rate, event.stop / frame_rate, label, where)
