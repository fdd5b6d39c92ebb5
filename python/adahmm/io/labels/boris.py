"""BORIS's exports, tabular or aggregated, and the sheets that it imports."""

import re
import warnings
from collections.abc import Iterator
from itertools import accumulate
from pathlib import PureWindowsPath

from adahmm.io import times
from adahmm.io.labels.cells import unguarded
from adahmm.io.labels.sheet import Sheet
from adahmm.io.labels.source import Source, TimeBase, TimeReader, read_confidence, stated_rate
from adahmm.io.labels.spans import Contents, Span, Track, warn_left_out
from adahmm.io.numbers import NUMBER
from adahmm.io.text import Row

NO_SUBJECT = "No focal subject"

# The headings of version 8 on, then those of version 7. The user's independent variables lie
# between the observation's columns and the event's, and may have the same names.
_OF_OBSERVATION = {
    "recording": ("observation id",),
    "sources": ("source",),
    "lengths": ("media duration (s)",),
    "rate": ("fps", "fps (frame/s)"),
    "offset": ("time offset (s)",),
}
_OF_EVENT = {
    "start": ("start (s)", "time"),
    "end": ("stop (s)",),
    "status": ("behavior type", "behaviour type", "status"),
    "label": ("behavior", "behaviour", "code"),
    "tier": ("subject",),
    "media": ("media file name", "media file path", "media file"),
    "confidence": ("confidence",),
}
_NO_MEDIA = ("", "NA", "Not found")

Record = dict[str, str]


def is_export(sheet: Sheet) -> bool:
    return all(
        sheet.column(*_OF_EVENT[role]) is not None for role in ("start", "status", "label")
    ) and (sheet.column("stop (s)", "time") is not None)


def read(sheet: Sheet, rows: list[Row], source: Source) -> Contents:
    is_tabular = sheet.column("stop (s)") is None
    contents = Contents("boris" if is_tabular else "boris-aggregated", may_start_early=True)
    records = _records(sheet, rows, source)
    cells = {record[role] for record in records for role in ("start", "end", "offset")}
    reader = TimeReader(source, cells, sheet.delimiter)
    # A stop belongs to the start that has the same subject, behaviour and modifiers.
    running: dict[tuple[Track, str, str], Span] = {}
    unpaired, observations = [], dict[str, list[Record]]()
    for record in records:
        track = Track(unguarded(record["recording"]), unguarded(record["tier"]) or NO_SUBJECT)
        observations.setdefault(track.recording, []).append(record)
        spans = contents.tracks.setdefault(track, [])
        try:
            span, contents.offsets[track.recording] = _span(record, reader, source)
        except ValueError as error:
            contents.faults.setdefault(track, str(error))
            continue
        key, status = (track, span.label, record["modifiers"]), record["status"].upper()
        if not is_tabular or status == "POINT":
            spans.append(span)
        elif status == "START":
            unpaired += [running[key]] if key in running else []
            running[key] = span
        elif status != "STOP":
            fault = f"{span.where}: expected START, STOP or POINT, not {record['status']!r}"
            contents.faults.setdefault(track, fault)
        elif key in running:
            spans.append(running.pop(key)._replace(end=span.end))
        else:
            unpaired.append(span)
    warn_left_out([*unpaired, *running.values()], "with only a START or only a STOP")
    if (
        sheet.column("source") is not None
        and sheet.column("time offset (s)") is None
        and source.offset is None
    ):
        warnings.warn(
            f"{source.path} is from a version of BORIS that does not export the observation's "
            "time offset. It is taken as 0: if it was not, give it with offset=",
            stacklevel=4,
        )
    for name, own in observations.items():
        _place_in_media(contents, name, own, sheet)
    contents.frame_rate = stated_rate(record["rate"] for record in records)
    return contents


def _records(sheet: Sheet, rows: list[Row], source: Source) -> list[Record]:
    """Each row's cells by role. Version 7 states what all rows share above the header."""
    above = {r.cells[0].casefold(): r.cells[1] for r in reversed(sheet.above) if r.cells[1:]}
    shared = {role: above.get(names[0], "") for role, names in _OF_OBSERVATION.items()}
    positions = {role: sheet.column(*names) for role, names in _OF_OBSERVATION.items()}
    positions |= {role: sheet.column(*names, last=True) for role, names in _OF_EVENT.items()}
    for role, name in (source.columns or {}).items():
        positions[role] = sheet.column(name.strip().casefold())
        if positions[role] is None:
            raise ValueError(f"{source.at(sheet.header.line)}: there is no column {name!r}")
    modifiers = [i for i, name in enumerate(sheet.header.cells) if name.startswith("Modifier")]
    records = []
    for row in rows:
        cells = row.cells + [""] * len(sheet.header.cells)
        own = {role: cells[i] for role, i in positions.items() if i is not None}
        extra = {"modifiers": "|".join(cells[i] for i in modifiers), "where": source.at(row.line)}
        if own["label"] or own["status"]:
            records.append(dict.fromkeys(_OF_EVENT, "") | shared | own | extra)
    return records


def _span(record: Record, reader: TimeReader, source: Source) -> tuple[Span, float]:
    """In the time of the media, and the offset that BORIS adds to that."""
    where, offset = record["where"], source.offset
    if offset is None:
        offset = reader.duration(record["offset"] or "0", where, 1.0)
    start = reader.duration(record["start"], where)
    end = start if record["end"] in ("", "NA") else reader.duration(record["end"], where)
    label, confidence = unguarded(record["label"]), read_confidence(record["confidence"])
    return Span(start - offset, end - offset, label, where, confidence), offset


def _place_in_media(contents: Contents, name: str, records: list[Record], sheet: Sheet) -> None:
    """An observation's times run on from one clip to the next, so each clip is a recording."""
    players = [
        re.sub(r"^\s*player #\d+:", "", files).strip().split(";")
        for files in records[0]["sources"].split("|")
        if files.strip().startswith("player #")
    ]
    listed = [row.cells[1] for row in sheet.above if row.cells[0] == "Player #1" and row.cells[1:]]
    coded = sorted({record["media"] for record in records}.difference(_NO_MEDIA))
    clips = players[0] if players else max(listed, coded, key=len)
    tracks = [track for track in contents.tracks if track.recording == name]
    spans = [span for track in tracks for span in contents.tracks[track]]
    if any(times.unix_unit(span.start) == 1 for span in spans):
        # With each video's creation date as its offset, the times are Unix times.
        contents.base, contents.aliases[name] = TimeBase.UTC, set(coded or clips)
        for own in map(contents.tracks.__getitem__, tracks):
            cause = ", where BORIS has added the video's creation date as an offset"
            own[:] = [span._replace(where=span.where + cause) for span in own]
    elif len(clips) < 2:
        contents.aliases[name] = {*clips, *coded, *(p[0] for p in players if len(p) == 1)}
    else:
        lengths = records[0]["lengths"].partition("|")[0].replace(",", ".").split(";")
        if len(lengths) == len(clips) and all(map(NUMBER.fullmatch, lengths)):
            _share_out(contents, tracks, clips, [0, *accumulate(map(float, lengths))])
            return
        contents.aliases[name] = set(clips)
        for track in tracks:
            contents.faults[track] = (
                f"{records[0]['where']}: the observation {name!r} has several videos, whose "
                "lengths are not listed: export it with BORIS 9 or later"
            )


def _share_out(
    contents: Contents, tracks: list[Track], clips: list[str], edges: list[float]
) -> None:
    for track in tracks:
        spans, fault = contents.tracks.pop(track), contents.faults.pop(track, None)
        for i, clip in enumerate(clips):
            own = Track(f"{track.recording}/{PureWindowsPath(clip).name}", track.tier)
            end = edges[i + 1] if i < len(clips) - 1 else float("inf")
            if (inside := list(_within(spans, edges[i], end))) or fault:
                contents.tracks[own] = inside
                contents.aliases[own.recording] = {clip, track.recording}
                contents.offsets[own.recording] = (
                    contents.offsets.get(track.recording, 0) + edges[i]
                )
                contents.faults |= {own: fault} if fault else {}


def _within(spans: list[Span], start: float, end: float) -> Iterator[Span]:
    for span in spans:
        if span.start < end and (span.end > start or span.start >= start):
            yield span._replace(start=max(span.start - start, 0), end=min(span.end, end) - start)
