"""Writing events as a table, in our own columns or in those of another tool."""

from collections.abc import Iterator

from adahmm._data.columns import briefly
from adahmm.io.labels import spreadsheet
from adahmm.io.labels.boris import NO_SUBJECT
from adahmm.io.labels.cells import guarded, quoted
from adahmm.io.labels.sheet import rows_of, sheet_of
from adahmm.io.labels.source import Source, format_confidence, format_seconds
from adahmm.io.labels.spans import Output, Span, Track

# Each format's heading for each role. The last roles are written only where they are filled.
_OPTIONAL = ("recording", "tier", "confidence")
_PLAIN = {role: role for role in ("start", "end", "label", *_OPTIONAL)}
_BORIS = {"recording": "Observation id", "subject": "Subject", "label": "Behavior"}
_COLUMNS = {
    "csv": _PLAIN,
    "tsv": _PLAIN,
    "bids": {"start": "onset", "duration": "duration", "label": "trial_type"}
    | {role: role for role in _OPTIONAL},
    "raven": {"number": "Selection", "view": "View", "channel": "Channel"}
    | {"start": "Begin Time (s)", "end": "End Time (s)", "label": "Annotation"}
    | {role: role.title() for role in _OPTIONAL},
    "boris": _BORIS | {"status": "Behavior type", "start": "Time", "confidence": "Confidence"},
    "boris-aggregated": _BORIS
    | {"status": "Behavior type", "start": "Start (s)", "end": "Stop (s)"}
    | {"duration": "Duration (s)", "confidence": "Confidence"},
}


def write(output: Output, format: str) -> None:
    columns = _COLUMNS[format]
    rows = list(_rows(output.spans, output.track, format))
    if output.earlier and any(output.track):
        rows = _rows_to_keep(output.earlier, output.track, format) + rows
    named = {role for role, name in output.track._asdict().items() if name}
    roles = [
        role
        for role in columns
        if role not in _OPTIONAL or role in named or any(row.get(role) for row in rows)
    ]
    is_csv = format == "csv" or ("boris" in format and output.path.suffix.lower() == ".csv")
    lines = [[columns[role] for role in roles]]
    lines += [[quoted(row.get(role, "")) for role in roles] for row in rows]
    text = "".join(("," if is_csv else "\t").join(line) + "\r\n" for line in lines)
    # Excel garbles accents unless the file starts with a byte-order mark.
    is_marked = not text.isascii() and format not in ("raven", "bids")
    output.path.write_text(text, encoding="utf-8-sig" if is_marked else "utf-8", newline="")


def _rows(spans: list[Span], track: Track, format: str) -> Iterator[dict[str, str]]:
    shared = _names(track, format) | {"view": "Spectrogram 1", "status": "STATE"}
    rows = (
        shared
        | {"number": str(number), "label": guarded(span.label)}
        | {"start": format_seconds(span.start), "end": format_seconds(span.end)}
        | {"duration": format_seconds(span.end - span.start)}
        | {"confidence": format_confidence(span.confidence)}
        for number, span in enumerate(spans, 1)
    )
    if format != "boris":
        return rows
    edges = [
        row | {"status": status, "start": row[role]}
        for row in rows
        for status, role in (("START", "start"), ("STOP", "end"))
    ]
    return iter(sorted(edges, key=lambda row: (float(row["start"]), row["status"] == "START")))


def _names(track: Track, format: str) -> dict[str, str]:
    names = {role: guarded(name) for role, name in track._asdict().items()}
    return names | {"subject": names["tier"] or NO_SUBJECT, "channel": "1"}


def _rows_to_keep(earlier: Source, track: Track, format: str) -> list[dict[str, str]]:
    """The rows of other recordings and tiers. A table that cannot be rewritten whole is refused."""
    sheet = sheet_of(earlier)
    if sheet is None:
        return []
    roles = {heading: role for role, heading in _COLUMNS[format].items()}
    names = _names(track, format)
    keys = [role for role in ("recording", "tier", "subject") if role in _COLUMNS[format]]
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
