"""Audacity's label tracks: a start, an end and a label on each line, with tabs between."""

import re

from adahmm.io.labels import spreadsheet
from adahmm.io.labels.sheet import sheet_of
from adahmm.io.labels.source import Source, TimeReader, format_seconds
from adahmm.io.labels.spans import Contents, Output, Span, Track


def read(source: Source) -> Contents:
    # Spreadsheets, Raven and ELAN too save their tables as .txt.
    sheet = sheet_of(source)
    if sheet is None and (contents := spreadsheet.read_indicators(source)):
        return contents
    if sheet and (
        sheet.header.line
        or sheet.header.cells[0] != "start"
        or sheet.delimiter != "\t"
        or source.text.startswith('"')
    ):
        return spreadsheet.read(source, sheet)
    return read_lines(source)


def read_lines(source: Source) -> Contents:
    rows: list[tuple[str, str, str, str]] = []
    title = None
    # A backslash starts the frequency range of the label above it.
    for where, line in source.lines(comment=("\\", "# ")):
        if not rows and line[0].isalpha() and not re.search(r"\t|\d\s+\d", line):
            title = title or where
            continue
        cells = re.split(r" *\t\s*", line) if line.count("\t") > 1 else line.split(maxsplit=2)
        start, end, label = [*cells, "", ""][:3]
        if not end or len(cells) > 3:
            raise ValueError(f"{where}: expected a start, an end and a label, not {line[:80]!r}")
        rows.append((start, end, label, where))
    if title and not rows:
        raise ValueError(f"{title}: expected a start, an end and a label, but found only text")
    times = TimeReader(source, {time for row in rows for time in row[:2]})
    spans = [
        Span(times.seconds(start, where), times.seconds(end, where), label, where)
        for start, end, label, where in rows
    ]
    return Contents("audacity", {Track(): spans}, base=times.base)


def write(output: Output) -> None:
    lines = []
    for span in output.spans:
        if "\t" in span.label or "\n" in span.label:
            raise ValueError(f"{span.where}: an Audacity label cannot hold a tab or a line break")
        lines.append(f"{format_seconds(span.start)}\t{format_seconds(span.end)}\t{span.label}\n")
    output.path.write_text("".join(lines), encoding="utf-8")
