"""A label table as rows of cells under a header: its own, or one that its shape implies."""

import csv
import math
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import PurePath
from typing import NamedTuple

from adahmm.io.headings import read_heading
from adahmm.io.labels.header import find_roles
from adahmm.io.labels.source import Source
from adahmm.io.numbers import is_rule, is_value
from adahmm.io.text import DELIMITERS, Row, split_rows
from adahmm.io.times import DATE, sixtieths

_TIME = re.compile(r"\d[\d.,:]*")
_MEDIA = (".wav", ".flac", ".mp3", ".ogg", ".mp4", ".avi", ".mov")


class Sheet(NamedTuple):
    """The header's line is 0 if the file has none. `above` are the rows above it."""

    delimiter: str
    header: Row
    above: list[Row]

    def column(self, *names: str, last: bool = False) -> int | None:
        """The position of the first of these headings, in small letters, that is there."""
        cells = [cell.casefold() for cell in self.header.cells]
        found = ([i for i, cell in enumerate(cells) if cell == name] for name in names)
        return next((positions[-last] for positions in found if positions), None)


def sheet_of(source: Source) -> Sheet | None:
    """The layout of a table of events, or None if the file is not one."""
    lines = source.first_lines
    splits = {delimiter: split_rows(lines, delimiter) for delimiter in DELIMITERS}
    candidates = sorted(
        ((row, delimiter) for delimiter, rows in splits.items() for row in rows),
        key=lambda pair: pair[0].line,
    )
    found = None
    for row, delimiter in candidates:
        if _starts_with_times(row.cells):
            break  # Past here, "start" and "stop" would be somebody's labels.
        if len(row.cells) < 2 or 2 * sum(map(is_value, row.cells[:20])) >= len(row.cells[:20]):
            continue
        roles = find_roles(row.cells, source.columns)
        has_ends = roles["end"] or roles["duration"]
        # A header for points is the last resort, since a title may look like one.
        if roles["start"] and (has_ends or roles["label"]):
            sheet = Sheet(delimiter, row, [r for r in splits[delimiter] if r.line < row.line])
            if has_ends:
                return sheet
            found = found or sheet
    if found:
        return found
    for delimiter, rows in splits.items():
        # ELAN may start with a comment on the media, and DCASE with a clip that has no event.
        filled = [
            r for r in rows if r.cells[1:] or not (_is_media(r.cells[0]) or r.cells[0][0] == "#")
        ]
        if filled and (header := _implied_header(filled[0].cells)):
            return Sheet(delimiter, Row(0, header), [])
    return None


def rows_of(sheet: Sheet, source: Source) -> Iterator[Row]:
    """The rows below the header, without blank ones and comments. Some may be short."""
    top, width = sheet.header.line, len(sheet.header.cells)
    lines = [f"{line}\n" for line in source.text.split("\n")[top:]]
    reader = csv.reader(lines, delimiter=sheet.delimiter, skipinitialspace=True)
    done = 0
    try:
        for raw in reader:
            if reader.line_num > done + 1 or (raw and raw[-1].endswith("\n")):
                # A quote that is never closed swallows the rows below it.
                record = lines[done : reader.line_num]
                next(csv.reader(record, reader.dialect, strict=True))
            row, done = Row(top + done + 1, [cell.strip() for cell in raw]), reader.line_num
            cells = row.cells
            if not any(cells) or cells == sheet.header.cells or is_rule(cells):
                continue
            # A backslash starts Audacity's frequency range, saved again by a spreadsheet.
            if cells[0] == "\\" or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if any(cells[width:]):
                raise ValueError(
                    f"{source.at(row.line)}: {len(cells)} cells where {width} are expected. "
                    f"Put quotes round any value that holds {sheet.delimiter!r}"
                )
            yield row
    except csv.Error as error:
        raise ValueError(
            f"{source.at(top + done + 1)}: a quote opens here and is not closed in this row"
        ) from error


def _is_time(cell: str) -> bool:
    return bool(_TIME.fullmatch(cell) or DATE.match(cell) or not math.isnan(sixtieths(cell)))


def _starts_with_times(cells: list[str]) -> bool:
    return len(cells) > 1 and all(map(_is_time, cells[:2]))


def _is_media(cell: str) -> bool:
    return PurePath(cell).suffix.lower() in _MEDIA


def _implied_header(cells: list[str]) -> list[str] | None:
    """Without a header, a row is a start, an end and a label, or as ELAN exports it.

    That is a tier, perhaps a participant, then the start, the end and perhaps the duration, each in
    up to four forms, then the label and perhaps the file. DCASE has a clip in place of the tier.
    """
    if _starts_with_times(cells):
        return ["start", "end", "label"] if len(cells) == 3 else None
    names = list(takewhile(lambda cell: not _is_time(cell), cells))
    if len(names) not in (1, 2) or not names[0]:
        return None
    times = takewhile(_TIME.fullmatch, cells[len(names) : -1])
    forms = [re.sub(r"\d+", "0", time) for time in times]
    if _is_media(names[0]):
        return ["file", "start", "end", "label"] if (len(names), len(cells)) == (1, 4) else None
    if forms[:1] == forms[1:2] == []:
        return None
    n_forms = forms.index(forms[0], 1) if forms[0] in forms[1:] else len(forms)
    n_times = min(3, len(forms) // n_forms)
    if n_times < 2:
        return None
    # ELAN's only whole numbers are milliseconds, and its mark is the participant's blank cell.
    whole = "ms" if n_forms > 1 or names[1:] == [""] else "whole steps"
    units = [{"0": whole, "0:0:0:0": "timecode"}.get(form, "s") for form in forms[:n_forms]]
    header = ["tier", ""][: len(names)]
    header += [
        f"{role} ({unit})" for role in ("start", "end", "duration")[:n_times] for unit in units
    ]
    return [*header, "label", "file", "file path"][: len(cells)]


def is_elan_export(sheet: Sheet) -> bool:
    """Whether it has ELAN's headings and a column for each tier."""
    names = [read_heading(cell).name for cell in sheet.header.cells]
    is_elans = any(cell.startswith("Begin Time - ") for cell in sheet.header.cells)
    return is_elans and "tier" not in names and "tier name" not in names
