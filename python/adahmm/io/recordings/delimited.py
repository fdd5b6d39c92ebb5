"""A text table of numbers as a data frame, whatever surrounds them and however they are spelt."""

import re
import warnings
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from adahmm.io.headings import SECONDS_IN
from adahmm.io.numbers import MISSING, NUMBER, Notation, is_rule, is_value
from adahmm.io.text import DELIMITERS, Row, first_lines, open_text, split_rows

_SAMPLE = 5000  # cells that settle the decimal mark
_DATE_OR_TIME = re.compile(r":|/|\d-\d|\d\.\d+\.\d{4}")
_SUMMARY = r"(?i)(?:grand )?(?:totals?|sum|mean|average):?"


class TextLayout(NamedTuple):
    """`above` are the rows above the numbers, and `body` the first rows of numbers."""

    delimiter: str
    above: list[Row]
    body: list[Row]
    value_columns: list[int]

    @property
    def width(self) -> int:
        return max(len(row.cells) for row in self.body)

    @property
    def header(self) -> Row | None:
        """The last of the rows with most names, which a title or a row of units is not."""
        wide = [
            row
            for row in self.above
            if 2 * sum(map(bool, row.cells)) >= len(self.value_columns)
            and len(row.cells) >= min(2, self.width)
        ]
        return max(reversed(wide), key=self._merit, default=None)

    def _merit(self, row: Row) -> tuple[bool, int, bool]:
        names = {cell for cell in row.cells if cell and not is_value(cell) and not is_rule(cell)}
        has_units = any(name in SECONDS_IN or name[0] in "([" for name in names)
        return len(row.cells) == len(self.body[0].cells), len(names), not has_units


def find_layout(path: Path, encoding: str | None, decimal: str | None = None) -> TextLayout | None:
    """How the file's first lines are laid out, or None if they hold no column of numbers."""
    with open_text(path, encoding) as file:
        lines = first_lines(file)
    for delimiter in DELIMITERS + " ":
        # The last lines are the least likely to belong to a preamble.
        late = split_rows(lines[len(lines) // 2 :][-20:], delimiter)
        width = Counter(len(row.cells) for row in late).most_common(1)[0][0] if late else 0
        if width < 2 or (delimiter == "," and _are_decimals(lines, path, decimal)):
            continue
        if layout := _layout(split_rows(lines, delimiter), delimiter):
            return layout
    return _layout(split_rows(lines, ";"), ";")


def read_delimited(
    path: Path, layout: TextLayout, encoding: str | None, decimal: str | None
) -> pd.DataFrame:
    """The rows of numbers, in columns 0, 1, 2... A row of blank cells is kept, as all NaN."""
    cells = [cell for row in layout.body[: _SAMPLE // layout.width + 1] for cell in row.cells]
    mark = Notation(cells, decimal, layout.delimiter).mark or "."
    skipped = layout.above[-1].line if layout.above else 0
    with open_text(path, encoding) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        next(islice(file, skipped, skipped), None)
        try:
            table = pd.read_csv(
                file,
                sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
                names=range(max(layout.width, len(layout.header.cells) if layout.header else 0)),
                index_col=False,
                decimal=mark,
                na_values=MISSING,
                skipinitialspace=True,
                skip_blank_lines=layout.width > 1,
            )
        except pd.errors.ParserError as error:
            cause = str(error).rpartition("error: ")[2].strip()
            cause = re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + skipped), cause)
            raise ValueError(f"{path} has a broken row: {cause}") from error
    table = _without_remarks(table, layout)
    for column in table.select_dtypes(exclude=["number", "bool"]):
        own = table[column].iloc[:: len(table) // _SAMPLE + 1]
        written = [cell.strip() for cell in own if isinstance(cell, str)]
        notation = Notation(cells + written, decimal, layout.delimiter)
        table[column] = _as_numbers(table[column], path, notation)
    return table


def blank_rows(
    path: Path, layout: TextLayout, encoding: str | None, table: pd.DataFrame
) -> np.ndarray:
    """Which rows of the table have only blank cells, as opposed to cells that say NaN."""
    is_blank = table.isna().all(axis=1).to_numpy(copy=True)
    if is_blank.any():
        with open_text(path, encoding) as file:
            lines = islice(file, layout.above[-1].line if layout.above else 0, None)
            rows = (line.strip(" \n") for line in lines if line.strip(" \n") or layout.width == 1)
            # pandas writes a lone missing value as "", to tell it from a blank line.
            spelt = [n for n, row in enumerate(rows) if row.strip(DELIMITERS + '"') or row == '""']
        is_blank &= ~table.index.isin(spelt)
    return is_blank


def column_names(path: Path, layout: TextLayout) -> list[str]:
    """The header's cells, each with the unit below it if there is a row of units."""
    header = layout.header
    if header is None:
        return []
    for row in layout.body:
        if any(row.cells[len(header.cells) :]):
            raise ValueError(
                f"{path}, line {row.line}: {len(row.cells)} cells, but the header on line "
                f"{header.line} names {len(header.cells)}. Is {layout.delimiter!r} in a value too?"
            )
    last = layout.above[-1]
    if last.cells == header.cells or len(last.cells) != len(header.cells) or is_rule(last.cells):
        return header.cells
    units = [unit.strip("()[]") for unit in last.cells]
    return [
        f"{name} ({unit})" if unit else name for name, unit in zip(header.cells, units, strict=True)
    ]


def _are_decimals(lines: list[tuple[int, str]], path: Path, decimal: str | None) -> bool:
    """Whether the commas mark decimals: in one column, or in several with spaces between."""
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


def _layout(rows: list[Row], delimiter: str) -> TextLayout | None:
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
        return filled and not text_cells(row) and 2 * len(row.cells) > width

    first = next((i for i, row in enumerate(rows) if is_data(row)), None)
    if first is None:
        return None
    if _numbers_columns(rows[first:]) or (0 < first < len(rows) - 1 and is_rule(rows[first].cells)):
        first += 1
    # A row with an odd cell among its numbers is data, if there is a header above it.
    while first > 1 and any(map(is_value, rows[first - 1].cells)):
        if not 0 < 2 * text_cells(rows[first - 1]) <= len(columns) <= text_cells(rows[first - 2]):
            break
        first -= 1
    for row in rows[:first]:  # NumPy writes its header as a comment.
        row.cells[0] = row.cells[0].removeprefix("# ")
        if delimiter == " " and row.cells[0] == "#" and len(row.cells) > 1:
            del row.cells[0]
    return TextLayout(delimiter, rows[:first], rows[first:], columns)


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


def _without_remarks(table: pd.DataFrame, layout: TextLayout) -> pd.DataFrame:
    """Drop repeated headers, comments, and closing rows of totals: none is a frame."""
    first = table[0]
    if pd.api.types.is_numeric_dtype(first):
        return table
    initials = first.to_numpy().astype("U1")
    text = first[first.notna() & ~np.char.isdigit(initials) & (initials != "-")].astype("string")
    text = text.str.strip()
    is_alone = table.loc[text.index].iloc[:, 1:].isna().all(axis=1)
    is_words = ~text.map(is_value).astype(bool) & (layout.width > 1 and 0 in layout.value_columns)
    is_remark = text.str.match("# ") | (is_alone & (text.str.startswith("#") | is_words))
    is_remark |= (text.index >= len(table) - 5) & text.str.fullmatch(_SUMMARY)
    if layout.header:
        column = layout.value_columns[0]
        name = "".join(layout.header.cells[column : column + 1])
        is_remark |= (text == layout.header.cells[0]) & (table.loc[text.index, column] == name)
    return table.drop(text.index[is_remark.to_numpy(bool)])


def _as_numbers(column: pd.Series, path: Path, notation: Notation) -> pd.Series:
    """A column that pandas left as text, as numbers if most of it is."""
    sample = (str(cell).strip() for cell in column.dropna().iloc[:: len(column) // 100 + 1])
    if not any(is_value(cell) and not _DATE_OR_TIME.search(cell) for cell in sample):
        return column
    numbers = np.full(len(column), np.nan)
    if notation.mark == ".":
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, copy=True)
    rows = np.flatnonzero(np.isnan(numbers) & column.notna().to_numpy())
    odd = []
    for row, cell in zip(rows, column.to_numpy()[rows], strict=True):
        if not isinstance(cell, str):  # pandas read this part of a long file as numbers.
            numbers[row] = cell
        elif NUMBER.fullmatch(plain := notation.plain(cell.strip(), path)):
            numbers[row] = float(plain)
        elif cell.strip() not in MISSING:
            odd.append(row)
    if len(odd) > np.isfinite(numbers).sum():
        return column
    if odd:
        warnings.warn(
            f"{path}: column {int(str(column.name)) + 1} has text in {len(odd)} of its cells, "
            f"which count as missing. The first is {column.iloc[odd[0]][:40]!r}, in row "
            f"{odd[0] + 1}",
            stacklevel=2,
        )
    return pd.Series(numbers, column.index)
