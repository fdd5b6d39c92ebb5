"""Text files and their rows of cells, for label files and tables of features alike."""

import csv
import json
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

DELIMITERS = "\t;|,"  # The comma is last, since it also marks decimals.
_FIRST_LINES = 300


class Row(NamedTuple):
    line: int
    cells: list[str]


def open_text(path: Path, encoding: str | None, errors: str = "backslashreplace") -> TextIO:
    """A stream with Unix line ends. By default, a byte that is not text reads as its code."""
    with path.open("rb") as file:
        encoding = encoding or json.detect_encoding(file.read(4))
    try:
        return path.open(encoding=encoding, errors=errors)
    except LookupError as error:
        raise ValueError(f'encoding must be a name such as "cp1252", not {encoding!r}') from error


def read_text(path: Path, encoding: str | None) -> str:
    """The whole text, exactly: a byte that is not text is an error."""
    with open_text(path, encoding, "strict") as file:
        file.reconfigure(newline="")  # type: ignore[attr-defined]
        try:
            return re.sub(r"\r+\n?", "\n", file.read().removeprefix("\ufeff"))
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise ValueError(
                f"{path}, line {line}: this is not {error.encoding} text. Save it as UTF-8, "
                'or name its encoding, such as encoding="cp1252"'
            ) from error


def first_lines(lines: Iterable[str]) -> list[tuple[int, str]]:
    """Enough of the lines that are not blank to see a table's layout, with their numbers."""
    filled = (
        (number, line) for number, line in enumerate(lines, 1) if line.strip(DELIMITERS + " \n")
    )
    return [(n, line.lstrip("\ufeff").rstrip("\n")) for n, line in islice(filled, _FIRST_LINES)]


def split_rows(lines: Iterable[tuple[int, str]], delimiter: str) -> list[Row]:
    """The stripped cells of each line that has any. A space stands for any run of blanks."""
    rows = []
    for number, line in lines:
        line = " ".join(line.split()) if delimiter == " " else line
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:  # One enormous cell: this is not the delimiter.
            continue
        if any(cell.strip(DELIMITERS + ' "') for cell in cells):
            rows.append(Row(number, [cell.strip() for cell in cells]))
    return rows
