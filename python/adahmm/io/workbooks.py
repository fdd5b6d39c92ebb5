"""Excel's workbooks, as the rows of text that the readers of tables take."""

import csv
import io
import warnings
from collections.abc import Iterable, Sequence
from datetime import timedelta
from pathlib import Path


def sheet_as_text(path: Path) -> str:
    """The first sheet, with tabs between its cells."""
    import openpyxl

    text = io.StringIO()
    try:
        # It remarks on styles that it does not know.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheet, *others = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            sheet.reset_dimensions()  # Some programs state them wrongly.
            rows = [list(map(_as_text, row)) for row in sheet.values]
            unread = [
                other.title
                for other in others
                if any(map(any, other.iter_rows(max_row=20, values_only=True)))
            ]
    except (MemoryError, PermissionError):
        raise
    except Exception as error:  # It has many ways to fail on a broken file.
        raise ValueError(f"{path} is damaged, or is not an Excel workbook: {error}") from error
    if unread:
        warnings.warn(f"{path}: only the first sheet is read, not {unread}", stacklevel=2)
    width = max(map(len, rows), default=0)
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()


def write_sheet(path: Path, rows: Iterable[Sequence[str | float]]) -> None:
    """Strings are stored as text, so none becomes a formula."""
    import openpyxl

    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    for row in rows:
        sheet.append([cell if cell != "" else None for cell in row])
    for cells in sheet.iter_rows():
        for cell in cells:
            if isinstance(cell.value, str):
                cell.data_type = "s"
    book.save(path)


def _as_text(cell: object) -> str:
    if isinstance(cell, timedelta):  # A cell in the format [h]:mm:ss.
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return "" if cell is None else str(cell)
