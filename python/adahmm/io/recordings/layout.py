"""Where the header and the numbers are in a text table, whatever surrounds them."""

import re
from collections import Counter
from typing import NamedTuple

from adahmm.io.headings import SECONDS_IN
from adahmm.io.numbers import MISSING, is_rule, is_value
from adahmm.io.rates import rate_in_settings
from adahmm.io.text import DELIMITERS, Row, TextFile, split_rows


class TextLayout(NamedTuple):
    """`above` are the rows above the numbers, and `body` the first rows of numbers."""

    source: TextFile
    delimiter: str
    above: list[Row]
    body: list[Row]
    value_columns: list[int]

    @property
    def width(self) -> int:
        return max(len(row.cells) for row in self.body)

    @property
    def skipped(self) -> int:
        """The lines of the file that come before the numbers."""
        return self.above[-1].line if self.above else self.source.skip_rows

    @property
    def preamble(self) -> str:
        return "\n".join("\t".join(row.cells) for row in self.above)

    @property
    def header(self) -> Row | None:
        """The last of the rows with most names, which a title or a row of units is not.

        Those above a setting, or above the rows of another table, count only if there is no other.
        """
        wide = [
            row
            for row in self.above
            if 2 * sum(map(bool, row.cells)) >= len(self.value_columns)
            and len(row.cells) >= min(2, self.width)
            and not _is_setting(row)
        ]
        ends = [row.line for row in self.above[:-1] if _is_setting(row) or _has_values(row)]
        near = [row for row in wide if row.line > max(ends, default=0)]
        return max(reversed(near or wide), key=self._merit, default=None)

    @property
    def below_header(self) -> list[list[str]]:
        """The rows between the header and the numbers, which give units and the like."""
        header = self.header
        return [
            row.cells
            for row in self.above
            if header and row.line > header.line and len(row.cells) == len(header.cells)
            if row.cells != header.cells and not is_rule(row.cells)
        ]

    def _merit(self, row: Row) -> tuple[bool, int, bool]:
        names = {cell for cell in row.cells if cell and not is_value(cell) and not is_rule(cell)}
        has_units = any(name in SECONDS_IN or name[0] in "([" for name in names)
        return len(row.cells) == len(self.body[0].cells), len(names), not has_units


def find_layout(source: TextFile) -> TextLayout | None:
    """How the file's first lines are laid out, or None if they hold no column of numbers."""
    lines = source.first_lines
    for delimiter in DELIMITERS + " ":
        # The last lines are the least likely to belong to a preamble.
        late = split_rows(lines[len(lines) // 2 :][-20:], delimiter)
        width = Counter(len(row.cells) for row in late).most_common(1)[0][0] if late else 0
        if width < 2 or (delimiter == "," and _are_decimals(source)):
            continue
        if layout := _layout(source, delimiter):
            return layout
    return _layout(source, ";")


def column_names(layout: TextLayout) -> list[str]:
    header = layout.header
    if header is None:
        return []
    for row in layout.body:
        if any(row.cells[len(header.cells) :]):
            raise ValueError(
                f"{layout.source.at(row.line)}: {len(row.cells)} cells, but the header on line "
                f"{header.line} names {len(header.cells)}. Is {layout.delimiter!r} in a value too? "
                "If another table starts here, pass over the lines above it with skip_rows="
            )
    return header.cells


def _is_setting(row: Row) -> bool:
    is_short = sum(map(bool, row.cells)) <= 2
    is_key = row.cells[0].endswith(":") and not all(c.endswith(":") for c in row.cells[1:2] or "x")
    return is_key or (is_short and rate_in_settings("\t".join(row.cells)) is not None)


def _has_values(row: Row) -> bool:
    return 2 * sum(map(is_value, row.cells)) > sum(map(bool, row.cells))


def _are_decimals(source: TextFile) -> bool:
    """Whether the commas mark decimals: in one column, or in several with spaces between."""
    lines, path, decimal = source.first_lines, source.path, source.decimal
    late = [line.strip() for _, line in lines[len(lines) // 2 :]]
    if not all(
        re.fullmatch(r"(?:[+-]?\d+(?:,\d+(?:[eE][+-]?\d+)?)?(?: +|$))+", line) for line in late
    ):
        return False
    if decimal is not None:
        return decimal == ","
    if any(" " in line or re.search(r",0\d|^-0,", line) for line in late):
        return True
    names = [line for _, line in lines if not is_value(line.strip())]
    if names and "," not in names[-1]:
        raise ValueError(
            f'{path}: {late[-1]!r} may be one number or two: pass decimal="," or decimal="."'
        )
    return False


def _layout(source: TextFile, delimiter: str) -> TextLayout | None:
    rows = split_rows(source.first_lines, delimiter)
    late = rows[len(rows) // 2 :][-20:]
    votes: Counter[int] = Counter()
    for row in late:
        for i, cell in enumerate(row.cells):
            votes[i] += 1 if is_value(cell) else 0 if cell in MISSING else -1
    columns = [i for i, vote in votes.items() if vote > 0]
    if not columns:
        # A recording may well begin with a long stretch of missing values.
        columns = [i for i, vote in votes.items() if vote == 0 and len(rows) > 100]
    width = Counter(len(row.cells) for row in late).most_common(1)[0][0] if late else 0

    if delimiter == " " and 2 * len(columns) < width:
        return None  # Prose with a number in it.

    def text_cells(row: Row) -> int:
        cells = [row.cells[i] for i in columns if i < len(row.cells)]
        return sum(not is_value(cell) and cell not in MISSING for cell in cells)

    def is_data(row: Row) -> bool:
        filled = any(row.cells[i] for i in columns if i < len(row.cells))
        return (
            filled and not text_cells(row) and 2 * len(row.cells) > width and not _is_setting(row)
        )

    first = next((i for i, row in enumerate(rows) if is_data(row)), None)
    if first is None:
        return None
    if _numbers_columns(rows[first:]) or (0 < first < len(rows) - 1 and is_rule(rows[first].cells)):
        first += 1
    # Rows with an odd cell among their numbers are data, if there is a header above them.
    top = first
    while top > 1 and any(map(is_value, rows[top - 1].cells)) and not _is_setting(rows[top - 1]):
        if 2 * text_cells(rows[top - 1]) > len(columns):
            break
        top -= 1
    if top and text_cells(rows[top - 1]) >= len(columns):
        first = top
    for row in rows[:first]:  # NumPy writes its header as a comment.
        row.cells[0] = row.cells[0].removeprefix("# ")
        if delimiter == " " and row.cells[0] == "#" and len(row.cells) > 1:
            del row.cells[0]
    return TextLayout(source, delimiter, rows[:first], rows[first:], columns)


def _numbers_columns(rows: list[Row]) -> bool:
    """Whether the first row is a header of rising numbers: pandas' 0, 1, 2, or frequencies."""
    cells = rows[0].cells[not rows[0].cells[0] :]
    if len(rows) < 2 or not all(map(str.isdecimal, cells)):
        return False
    numbers = list(map(int, cells))
    are_fractions = [not cell.lstrip("-").isdecimal() for cell in rows[1].cells[-len(cells) :]]
    if numbers == list(range(len(cells))):
        return len(cells) > 3 or any(are_fractions)
    return len(cells) > 2 and numbers == sorted(set(numbers)) and all(are_fractions)
