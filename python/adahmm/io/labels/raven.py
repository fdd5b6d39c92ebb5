"""What sets Raven's selection tables apart from other tables of events."""

from adahmm.io.labels.header import find_roles
from adahmm.io.labels.sheet import Sheet
from adahmm.io.labels.source import Source
from adahmm.io.numbers import NUMBER
from adahmm.io.text import Row

BAND = ("Low Freq (Hz)", "High Freq (Hz)")
UNNAMED = "event"


def is_table(sheet: Sheet) -> bool:
    return None not in (sheet.column("selection"), sheet.column("begin time (s)"))


def is_measure(sheet: Sheet, position: int) -> bool:
    """Whether Raven fills this column itself, so that it cannot be the labels."""
    name = sheet.header.cells[position].casefold()
    return is_table(sheet) and (name in ("selection", "view", "") or name.endswith(")"))


def each_selection_once(sheet: Sheet, rows: list[Row]) -> list[Row]:
    """Raven lists a selection again for each view of the sound."""
    names = ("selection", "channel", "begin file", "begin path", "begin time (s)")
    positions = [i for name in names if (i := sheet.column(name)) is not None]
    selections: dict[tuple[str, ...], Row] = {}
    for row in rows:
        first = selections.setdefault(tuple(_cell(row, i) for i in positions), row)
        first.cells[:] = [_cell(first, i) or _cell(row, i) for i in range(len(sheet.header.cells))]
    return list(selections.values())


def filled_in(sheet: Sheet, rows: list[Row], source: Source) -> tuple[Sheet, list[Row]]:
    """With what Raven leaves unsaid.

    A selection that is added to a table of one tier and one recording is of those. A table with no
    labels is of one kind of event.
    """
    for position in {sheet.column("tier"), sheet.column("recording")}:
        if position is not None and len(names := {r.cells[position] for r in rows} - {""}) == 1:
            for row in rows:
                row.cells[position] = min(names)
    roles = find_roles(sheet.header.cells, source.columns)
    others = {i for role, found in roles.items() if role != "label" for i in found}
    own = [
        i for i in range(len(sheet.header.cells)) if i not in others and not is_measure(sheet, i)
    ]
    if source.columns or any(row.cells[i] for row in rows for i in own):
        return sheet, rows
    header = [
        *("" if i in own else name for i, name in enumerate(sheet.header.cells)),
        "Annotation",
    ]
    named = [row._replace(cells=[*row.cells, UNNAMED]) for row in rows]
    return sheet._replace(header=sheet.header._replace(cells=header)), named


def band(sheet: Sheet, rows: list[Row]) -> tuple[float, float] | None:
    """The lowest and the highest frequency of any selection."""
    positions = [sheet.column(name.casefold()) for name in BAND]
    cells = [row.cells[i].replace(",", ".") for row in rows for i in positions if i is not None]
    hertz = [float(cell) for cell in cells if NUMBER.fullmatch(cell)]
    return (min(hertz), max(hertz)) if len(set(hertz)) > 1 else None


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
