"""Writing events as a table, in our own columns or in those of another tool."""

from collections.abc import Iterator

from adahmm._data.columns import briefly
from adahmm.io import times
from adahmm.io.labels import raven, spreadsheet
from adahmm.io.labels.boris import NO_SUBJECT
from adahmm.io.labels.cells import guarded, quoted, unguarded
from adahmm.io.labels.sheet import rows_of, sheet_of
from adahmm.io.labels.source import Source, format_confidence, format_seconds
from adahmm.io.labels.spans import Output, Track
from adahmm.io.workbooks import write_sheet

# Each format's heading for each role. The last roles are written only where they are filled.
_OPTIONAL = ("recording", "tier", "confidence")
_NUMBERS = ("start", "end", "duration", "confidence", "offset", "number", "low", "high")
_AUDIBLE = (0.0, 20_000.0)
_PLAIN = {role: role for role in ("start", "end", "label", *_OPTIONAL)}
_BORIS = {"recording": "Observation id", "subject": "Subject", "label": "Behavior"}
_COLUMNS = {
    "csv": _PLAIN,
    "tsv": _PLAIN,
    "bids": {"start": "onset", "duration": "duration", "label": "trial_type"}
    | {role: role for role in _OPTIONAL},
    "raven": {"number": "Selection", "view": "View", "channel": "Channel"}
    | {"start": "Begin Time (s)", "end": "End Time (s)"}
    | {"low": raven.BAND[0], "high": raven.BAND[1], "label": "Annotation"}
    | {role: role.title() for role in _OPTIONAL},
    "boris": _BORIS | {"status": "Behavior type", "start": "Time", "confidence": "Confidence"},
    "boris-aggregated": _BORIS
    | {"status": "Behavior type", "start": "Start (s)", "end": "Stop (s)"}
    | {"duration": "Duration (s)", "confidence": "Confidence"},
}
# BORIS imports a workbook by the first five, and passes over the rest.
_BORIS_IMPORT = {"start": "time", "subject": "subject", "label": "code"}
_BORIS_IMPORT |= {"modifier": "modifier", "comment": "comment", "status": "Behavior type"}
_BORIS_IMPORT |= {"recording": "Observation id", "confidence": "Confidence"}


def write(output: Output, format: str) -> None:
    is_workbook = output.path.suffix.lower() == ".xlsx"
    if is_workbook and "boris" in format:
        format, columns = "boris", dict(_BORIS_IMPORT)
    else:
        columns = dict(_COLUMNS[format])
    if "boris" in format:
        columns["offset"] = "Time offset (s)"
    elif output.label_column:
        columns["label"] = guarded(output.label_column)
    names = _names(output.track, format, is_workbook)
    rows = list(_rows(output, names, format))
    if output.earlier and any(output.track):
        rows = _rows_to_keep(output.earlier, output.track, columns, names) + rows
    roles = [
        role
        for role in columns
        if role not in (*_OPTIONAL, "offset") or names.get(role) or any(r.get(role) for r in rows)
    ]
    header = [columns[role] for role in roles]
    if is_workbook:
        body = ([_as_cell(role, row.get(role, "")) for role in roles] for row in rows)
        write_sheet(output.path, [header, *body])
        return
    is_csv = format == "csv" or ("boris" in format and output.path.suffix.lower() == ".csv")
    lines = [header, *([row.get(role, "") for role in roles] for row in rows)]
    text = "".join(("," if is_csv else "\t").join(map(quoted, line)) + "\r\n" for line in lines)
    # Excel garbles accents unless the file starts with a byte-order mark.
    is_marked = not text.isascii() and format not in ("raven", "bids")
    output.path.write_text(text, encoding="utf-8-sig" if is_marked else "utf-8", newline="")


def _as_cell(role: str, text: str) -> str | float:
    """A workbook's cell has a type, so its text needs no guard."""
    if role in _NUMBERS and text and ":" not in text:
        return float(text)
    return text if unguarded(text).startswith("'") else unguarded(text)


def _rows(output: Output, names: dict[str, str], format: str) -> Iterator[dict[str, str]]:
    def written(seconds: float) -> str:
        if output.start is None or format not in ("csv", "tsv"):
            return format_seconds(seconds + output.offset)
        return times.format_time(times.later(output.start, seconds))

    low, high = map(format_seconds, output.band or _AUDIBLE)
    shared = names | {"view": "Spectrogram 1", "low": low, "high": high}
    shared["offset"] = format_seconds(output.offset) if output.offset else ""
    rows = (
        shared
        | {"number": str(number), "label": guarded(span.label)}
        | {"status": "POINT" if span.label in output.points else "STATE"}
        | {"start": written(span.start), "end": written(span.end)}
        | {"duration": format_seconds(span.end - span.start)}
        | {"confidence": format_confidence(span.confidence)}
        for number, span in enumerate(output.spans, 1)
    )
    if format != "boris":
        return rows
    marks = {"STATE": {"START": "start", "STOP": "end"}, "POINT": {"POINT": "start"}}
    edges = [
        row | {"status": status, "start": row[role]}
        for row in rows
        for status, role in marks[row["status"]].items()
    ]
    return iter(sorted(edges, key=lambda row: (float(row["start"]), row["status"] != "STOP")))


def _names(track: Track, format: str, is_workbook: bool) -> dict[str, str]:
    names = {role: guarded(name) for role, name in track._asdict().items()}
    if format == "raven":  # Its tiers are its channels, which are numbers.
        is_channel = track.tier.isdecimal()
        return names | {
            "channel": track.tier if is_channel else "1",
            "tier": names["tier"] * (not is_channel),
        }
    nobody = "" if is_workbook else NO_SUBJECT
    return names | {"subject": nobody if track.tier in ("", NO_SUBJECT) else names["tier"]}


def _rows_to_keep(
    earlier: Source, track: Track, columns: dict[str, str], names: dict[str, str]
) -> list[dict[str, str]]:
    """The rows of other recordings and tiers. A table that cannot be rewritten whole is refused."""
    sheet = sheet_of(earlier)
    if sheet is None:
        return []
    roles = {heading: role for role, heading in columns.items()}
    keys = [role for role in ("recording", "tier", "subject", "channel") if role in columns]
    if set(sheet.header.cells) <= set(roles) and not sheet.above and sheet.delimiter in ",\t":
        own = [roles[heading] for heading in sheet.header.cells]
        rows = (dict(zip(own, row.cells, strict=False)) for row in rows_of(sheet, earlier))
        kept = [row for row in rows if any(row.get(key, "") != names[key] for key in keys)]
        # A blank recording could not be chosen again.
        if all(bool(row.get("recording")) == bool(track.recording) for row in kept):
            return kept
    tracks = spreadsheet.read(earlier, sheet).tracks
    if others := [" ".join(t).strip() or "unnamed" for t in tracks if t != track and tracks[t]]:
        raise ValueError(
            f"cannot write {earlier.path} without losing its other events, {briefly(others)}: "
            "write a new file"
        )
    return []
