"""A text table of numbers as a data frame, however they are spelt."""

import re
import warnings
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adahmm.io.numbers import MISSING, NUMBER, Notation, is_value
from adahmm.io.recordings.clock import even_cells
from adahmm.io.recordings.layout import TextLayout
from adahmm.io.text import DELIMITERS

_UTF8 = ("utf-8", "utf-8-sig")
_SAMPLE = 5000  # cells that settle the decimal mark
_DATE_OR_TIME = re.compile(r":|/|\d-\d|\d\.\d+\.\d{4}")
_SUMMARY = r"(?i)(?:grand )?(?:totals?|sum|mean|average):?"


def read_delimited(layout: TextLayout) -> pd.DataFrame:
    """The rows of numbers, in columns 0, 1, 2... A row of blank cells is kept, as all NaN."""
    cells = [cell for row in layout.body[: _SAMPLE // layout.width + 1] for cell in row.cells]
    path, decimal, skipped = layout.source.path, layout.source.decimal, layout.skipped
    mark = Notation(cells, decimal, layout.delimiter).mark or "."
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        try:
            table = _read_body(
                layout,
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
            raise ValueError(
                f"{path} has a broken row: {cause}. If another table starts there, pass over the "
                "lines above it with skip_rows="
            ) from error
    table = _without_remarks(table, layout)
    _refuse_second_table(table, layout)
    for column in table.select_dtypes(exclude=["number", "bool"]):
        if _may_hold_numbers(table[column]):
            own = table[column].iloc[:: len(table) // _SAMPLE + 1]
            written = [cell.strip() for cell in own if isinstance(cell, str)]
            notation = Notation(cells + written, decimal, layout.delimiter)
            table[column] = _as_numbers(table[column], path, notation)
    return table


def _read_body(layout: TextLayout, **options: Any) -> pd.DataFrame:
    """pandas reads on all cores if it has the path of a UTF-8 file, and skips the head itself."""
    path, sep = layout.source.path, layout.delimiter.strip() or None
    with layout.source.open() as file:
        head = [cell for line in islice(file, layout.skipped) for cell in line.split(sep)]
        is_plain = path.suffix.lower() not in (".gz", ".xlsx") and file.encoding in _UTF8
        # It would take the lines after an open quote for one, and looks only for line feeds.
        if is_plain and file.newlines in (None, "\n", "\r\n") and not _has_open_quote(head):
            with suppress(UnicodeDecodeError, pd.errors.ParserError):
                return pd.read_csv(path.absolute(), skiprows=layout.skipped, **options)
        return pd.read_csv(file, **options)


def _has_open_quote(cells: list[str]) -> bool:
    return any(cell.count('"') % 2 for cell in cells)


def blank_rows(layout: TextLayout, table: pd.DataFrame) -> np.ndarray:
    """Which rows of the table have only blank cells, as opposed to cells that say NaN."""
    is_blank = table.isna().all(axis=1).to_numpy(copy=True)
    if is_blank.any():
        with layout.source.open() as file:
            lines = islice(file, layout.skipped, None)
            rows = (line.strip(" \n") for line in lines if line.strip(" \n") or layout.width == 1)
            # pandas writes a lone missing value as "", to tell it from a blank line.
            spelt = [n for n, row in enumerate(rows) if row.strip(DELIMITERS + '"') or row == '""']
        is_blank &= ~table.index.isin(spelt)
    return is_blank


def _without_remarks(table: pd.DataFrame, layout: TextLayout) -> pd.DataFrame:
    """Drop repeated headers, comments, and closing rows of totals: none is a frame."""
    first = table[0]
    if pd.api.types.is_numeric_dtype(first):
        return table
    text = first.astype("string")
    text = text[~text.between("0", ":", "left").fillna(True)]  # those that start with no digit
    if (text := text[~text.str.startswith("-")].str.strip()).empty:
        return table
    is_alone = table.loc[text.index].iloc[:, 1:].isna().all(axis=1)
    is_words = ~text.map(is_value).astype(bool) & (layout.width > 1 and 0 in layout.value_columns)
    is_remark = text.str.match("# ") | (is_alone & (text.str.startswith("#") | is_words))
    is_remark |= (text.index >= len(table) - 5) & text.str.fullmatch(_SUMMARY)
    if layout.header:
        column = layout.value_columns[0]
        name = "".join(layout.header.cells[column : column + 1])
        is_remark |= (text == layout.header.cells[0]) & (table.loc[text.index, column] == name)
    return table.drop(text.index[is_remark.to_numpy(bool)])


def _refuse_second_table(table: pd.DataFrame, layout: TextLayout) -> None:
    """A row of different names over all the numbers is the header of another table."""
    values = table[[column for column in layout.value_columns if table[column].notna().any()]]
    if values.shape[1] < 2 or not all(dtype.kind == "O" for dtype in values.dtypes):
        return
    first = values.iloc[:, 0].astype("string")
    for row, cells in values[first.str.match(r"[^\W\d_]", na=False)].iloc[:_SAMPLE].iterrows():
        names = {cell for cell in cells if isinstance(cell, str) and not is_value(cell)}
        if len(names) == len(cells) and not any(set(r.cells) >= names for r in layout.above):
            raise ValueError(
                f"{layout.source.path} has a second table, headed {cells.iloc[0]!r}, after "
                f"{row} rows of the first: pass over the lines above it with skip_rows="
            )


def _may_hold_numbers(column: pd.Series) -> bool:
    filled = column.dropna() if column.hasnans else column
    sample = (str(cell).strip() for cell in even_cells(filled))
    return any(is_value(cell) and not _DATE_OR_TIME.search(cell) for cell in sample)


def _as_numbers(column: pd.Series, path: Path, notation: Notation) -> pd.Series:
    """A column that pandas left as text, as numbers if most of it is."""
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
