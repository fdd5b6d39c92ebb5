"""BORIS's exports: tabular, with a row for each start and each stop, and aggregated."""

from collections import defaultdict

from adahmm.io.labels.cells import unguarded
from adahmm.io.labels.sheet import Sheet
from adahmm.io.labels.source import Source, TimeReader, read_confidence, stated_rate
from adahmm.io.labels.spans import Contents, Span, Track, warn_left_out
from adahmm.io.text import Row

NO_SUBJECT = "No focal subject"

# The headings of version 8 on, then those of version 7.
_HEADINGS = {
    "start": ("start (s)", "time"),
    "end": ("stop (s)",),
    "status": ("behavior type", "behaviour type", "status"),
    "label": ("behavior", "behaviour"),
    "recording": ("observation id",),
    "tier": ("subject",),
    "media": ("media file name", "media file path", "media file"),
    "rate": ("fps", "fps (frame/s)"),
    "offset": ("time offset (s)",),
    "confidence": ("confidence",),
}


def is_export(sheet: Sheet) -> bool:
    return all(
        sheet.column(*_HEADINGS[role]) is not None for role in ("start", "status", "label")
    ) and (sheet.column("stop (s)", "time") is not None)


def read(sheet: Sheet, rows: list[Row], source: Source) -> Contents:
    is_tabular = sheet.column("stop (s)") is None
    contents = Contents("boris" if is_tabular else "boris-aggregated", may_start_early=True)
    records = _records(sheet, rows, source)
    cells = {record[role] for record in records for role in ("start", "end", "offset")}
    times = TimeReader(source, cells, sheet.delimiter)
    # A stop belongs to the start that has the same subject, behaviour and modifiers.
    running: dict[tuple[Track, str, str], Span] = {}
    unpaired = []
    for record in records:
        track = Track(unguarded(record["recording"]), unguarded(record["tier"]) or NO_SUBJECT)
        spans = contents.tracks.setdefault(track, [])
        try:
            span = _span(record, times)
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

    media = defaultdict(set)
    for record in records:
        media[unguarded(record["recording"])].add(record["media"])
    # Times run on from one video of an observation to the next, so they fit neither alone.
    contents.aliases = {name: files for name, files in media.items() if len(files) == 1}
    contents.frame_rate = stated_rate(record["rate"] for record in records)
    return contents


def _records(sheet: Sheet, rows: list[Row], source: Source) -> list[dict[str, str]]:
    """Each row's cells by role. Version 7 states what all rows share above the header."""
    above = {row.cells[0].casefold(): row.cells[1] for row in sheet.above if len(row.cells) > 1}
    shared = {role: above.get(names[0], "") for role, names in _HEADINGS.items()}
    positions = {role: sheet.column(*names) for role, names in _HEADINGS.items()}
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
            records.append(shared | own | extra)
    return records


def _span(record: dict[str, str], times: TimeReader) -> Span:
    """In the video's own time: BORIS adds the observation's offset to that."""
    where = record["where"]
    offset = times.seconds(record["offset"] or "0", where, 1.0)
    start = times.seconds(record["start"], where) - offset
    end = start if record["end"] in ("", "NA") else times.seconds(record["end"], where) - offset
    return Span(
        start, end, unguarded(record["label"]), where, read_confidence(record["confidence"])
    )
