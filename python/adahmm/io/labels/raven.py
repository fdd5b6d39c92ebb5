"""What sets Raven's selection tables apart from other tables of events."""

from adahmm.io.labels.sheet import Sheet
from adahmm.io.labels.source import Source
from adahmm.io.text import Row


def is_table(sheet: Sheet) -> bool:
    return None not in (sheet.column("selection"), sheet.column("begin time (s)"))


def is_measure(sheet: Sheet, position: int) -> bool:
    """Whether Raven fills this column itself, so that it cannot be the labels."""
    name = sheet.header.cells[position].casefold()
    return is_table(sheet) and (name in ("selection", "view") or name.endswith(")"))


def each_selection_once(sheet: Sheet, rows: list[Row]) -> list[Row]:
    """Raven lists a selection again for each view of the sound."""
    names = ("selection", "channel", "begin file", "begin path", "begin time (s)")
    positions = [i for name in names if (i := sheet.column(name)) is not None]
    selections: dict[tuple[str, ...], Row] = {}
    for row in rows:
        first = selections.setdefault(tuple(_cell(row, i) for i in positions), row)
        first.cells[:] = [_cell(first, i) or _cell(row, i) for i in range(len(sheet.header.cells))]
    return list(selections.values())


def file_offsets(sheet: Sheet, rows: list[Row], source: Source) -> list[str]:
    """Each start within its own file, if given. Raven's other times run on from file to file."""
    files = sheet.column("begin file", "begin path")
    if not is_table(sheet) or files is None:
        return []
    if (offsets := sheet.column("file offset (s)")) is not None:
        return [_cell(row, offsets) for row in rows]
    if len({_cell(row, files) for row in rows}) > 1:
        raise ValueError(
            f"{source.path} has selections from several sound files, with times that run on from "
            "one to the next: add Raven's measurement 'File Offset (s)', and save it again"
        )
    return []


def _cell(row: Row, position: int) -> str:
    return row.cells[position] if position < len(row.cells) else ""
