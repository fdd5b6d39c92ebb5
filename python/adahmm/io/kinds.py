"""Telling label files from recordings, which share the suffixes .csv and .txt."""

import math
import re
from itertools import pairwise
from pathlib import Path
from statistics import median

from adahmm._support.types import FilePath
from adahmm.io.headings import read_heading
from adahmm.io.labels import boris, indicators, raven
from adahmm.io.labels.files import SUFFIXES
from adahmm.io.labels.header import find_roles
from adahmm.io.labels.sheet import Sheet, is_elan_export, sheet_of
from adahmm.io.labels.source import Source
from adahmm.io.numbers import NUMBER, is_value
from adahmm.io.recordings.files import find_contents
from adahmm.io.recordings.layout import TextLayout, find_layout
from adahmm.io.text import TEXT_SUFFIXES, split_name, split_rows
from adahmm.io.times import DATE, sixtieths

_AUDACITY_LINE = re.compile(r" *(?:\d[\d.,:eE+\-\xa0]*[ \t]+){2}[^\d\s.+-][^\t]*")


def file_kind(path: FilePath, *, encoding: str | None = None) -> str | None:
    """What a file holds, by its suffix and first lines: "labels", "table", "pose" or "audio".

    It is None for any other file.
    """
    path = Path(path)
    if not path.is_file():
        return None
    source, suffix = Source(path, encoding, "."), split_name(path)[1]
    if suffix not in TEXT_SUFFIXES:
        return "labels" if suffix in SUFFIXES else find_contents(source).kind
    if not (lines := source.first_lines):
        # Audacity saves a track with no labels as an empty file.
        return "labels" if suffix == ".txt" else None
    kind, layout = find_contents(source)
    if kind == "pose":
        return kind
    sheet = sheet_of(source)
    if layout and not (sheet and sheet.header.line) and indicators.is_table(layout):
        return "labels"
    if sheet and sheet.header.line:
        return "labels" if _heads_events(sheet, lines) else kind
    if sheet and sheet.header.cells[0] != "start" and not (layout and layout.header):
        return "labels"
    lines = [(number, line) for number, line in lines if not line.startswith("\\")]
    if 2 * sum(_AUDACITY_LINE.fullmatch(line) is not None for _, line in lines) > len(lines):
        pairs = [re.split(r"[ \t]+", line.strip())[:2] for _, line in lines]
        return "labels" if _are_extents(pairs) else kind
    return "labels" if layout and _holds_events(layout) else kind


def has_indicators(path: Path, encoding: str | None, are_all: bool) -> bool:
    """Whether all or any of a table's columns, beside the time, hold only 0 and 1."""
    source = Source(path, encoding, ".")
    layout, sheet = find_layout(source), sheet_of(source)
    return bool(
        layout and not (sheet and sheet.header.line) and indicators.is_table(layout, are_all)
    )


def _heads_events(sheet: Sheet, lines: list[tuple[int, str]]) -> bool:
    """A table of features may have times and labels too, but it has measurements beside them."""
    if boris.is_export(sheet) or raven.is_table(sheet) or is_elan_export(sheet):
        return True
    roles = find_roles(sheet.header.cells, None)
    below = [
        row.cells for row in split_rows(lines, sheet.delimiter) if row.line > sheet.header.line
    ]
    columns = list(zip(*(row for row in below if len(row) == len(sheet.header.cells)), strict=True))
    # A column named "value", "activity" or "length" may well be a measurement.
    has_labels = any(
        read_heading(sheet.header.cells[i]).name == "label" or not all(map(is_value, columns[i]))
        for i in (roles["label"] if columns else [])
    )
    if read_heading(sheet.header.cells[roles["start"][0]]).name or has_labels:
        taken = {i for positions in roles.values() for i in positions}
    else:
        taken = set(roles["start"])
    measures = [
        i for i, cells in enumerate(columns) if i not in taken and any(map(is_value, cells))
    ]
    if not measures:
        return True
    if not (roles["end"] or roles["duration"]):
        return False
    steps = [b - a for a, b in pairwise(map(_size, columns[roles["start"][0]]))]
    if len(steps) < 20:
        return True
    usual = median(steps)
    return sum(abs(step - usual) < usual / 4 for step in steps) < 0.9 * len(steps)


def _holds_events(layout: TextLayout) -> bool:
    """With no names to go by: a start, an end, and at most a label beside them."""
    columns = layout.value_columns
    rows = [row.cells for row in layout.body if len(row.cells) > max(columns[:2])]
    has_text = any(
        any(char.isalpha() for char in c) and not is_value(c) for c in layout.body[0].cells
    )
    if len(columns) == 3 and layout.delimiter == "\t" and not layout.header:  # Numbers as labels.
        is_plausible = all(row[-1].isdigit() or not is_value(row[-1]) for row in rows)
    else:
        is_plausible = len(columns) == 2 and (
            has_text or (layout.delimiter == "\t" and not layout.header)
        )
    return is_plausible and _are_extents([[row[i] for i in columns[:2]] for row in rows])


def _are_extents(pairs: list[list[str]]) -> bool:
    """Whether nearly all the pairs end after they start, and follow each other."""
    sizes = [
        list(map(_size, pair)) for pair in pairs if len(pair) == 2 and all(map(is_value, pair))
    ]
    backwards = sum(start > end for start, end in sizes)
    disorder = sum(a[0] > b[0] or a[1] > b[1] for a, b in pairwise(sizes))
    return backwards <= 1 + len(sizes) // 10 and disorder <= 1 + len(sizes) // 5


def _size(cell: str) -> float:
    """A time's value, near enough to compare it with its neighbours."""
    if date := DATE.match(cell):  # Its hour will do, since midnights are few.
        hour = re.search(r"\d+:\d\d(?::\d\d(?:[.,]\d+)?)?", cell[date.end() :])
        return sixtieths(hour[0]) if hour else 0.0
    if not math.isnan(seconds := sixtieths(cell)):
        return seconds
    number = NUMBER.search(re.sub(r"\s|[.,](?=.*[.,])", "", cell).replace(",", "."))
    return float(number[0]) if number else math.nan
