"""Text files and their rows of cells, for label files and tables of features alike."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from adahmm.io.workbooks import sheet_as_text

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".xlsx")
DELIMITERS = "\t;|,"  # The comma is last, since it also marks decimals.
LARGEST_TEXT = 100_000_000  # for a label file, which is read whole
_FIRST_LINES = 300


class Row(NamedTuple):
    line: int
    cells: list[str]


def split_name(path: Path) -> tuple[str, str]:
    """The stem, and the suffix in small letters. Neither includes a closing .gz."""
    inner = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    return inner.stem, inner.suffix.lower()


@dataclass(frozen=True)
class TextFile:
    """A file to read as text, which may be gzipped or be a workbook's first sheet."""

    path: Path
    encoding: str | None = None
    decimal: str | None = None
    skip_rows: int = 0

    @contextmanager
    def open(
        self, errors: str = "backslashreplace", newline: str | None = None
    ) -> Iterator[TextIO]:
        """A stream with Unix line ends. By default, a byte that is not text reads as its code."""
        if self.path.suffix.lower() == ".xlsx":
            yield io.StringIO(self._sheet)
            return
        is_packed = self.path.suffix.lower() == ".gz"
        try:
            with gzip.open(self.path) if is_packed else self.path.open("rb") as file:
                encoding = self.encoding or json.detect_encoding(file.peek(4)[:4])
                try:
                    stream = io.TextIOWrapper(file, encoding, errors, newline)
                except LookupError as error:
                    problem = f'encoding must be a name such as "cp1252", not {encoding!r}'
                    raise ValueError(problem) from error
                with stream:
                    yield stream
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{self.path} is damaged: {error}") from error

    @cached_property
    def _sheet(self) -> str:
        return sheet_as_text(self.path)

    @cached_property
    def text(self) -> str:
        """The whole text, exactly: a byte that is not text is an error."""
        with self.open("strict", "") as file:
            try:
                text = file.read(LARGEST_TEXT + 1)
            except UnicodeDecodeError as error:
                line = error.object.count(b"\n", 0, error.start) + 1
                raise ValueError(
                    f"{self.at(line)}: this is not {error.encoding} text. Save it as UTF-8, "
                    'or name its encoding, such as encoding="cp1252"'
                ) from error
        if len(text) > LARGEST_TEXT:
            raise ValueError(f"{self.path} unpacks to over {LARGEST_TEXT // 10**6} MB of text")
        return re.sub(r"\r+\n?", "\n", text.removeprefix("\ufeff"))

    @cached_property
    def first_lines(self) -> list[tuple[int, str]]:
        """Enough of the lines that are not blank to see a table's layout, with their numbers."""
        with self.open() as file:
            numbered = islice(enumerate(file, 1), self.skip_rows, None)
            filled = (pair for pair in numbered if pair[1].strip(DELIMITERS + " \n"))
            lines = islice(filled, _FIRST_LINES)
            return [(number, line.lstrip("\ufeff").rstrip("\n")) for number, line in lines]

    def at(self, line: int) -> str:
        return f"{self.path}, line {line}"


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
