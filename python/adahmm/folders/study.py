"""The table that says what each recording is of: its group, its subject, and when it started."""

import math
import os
import warnings
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, time
from pathlib import Path, PureWindowsPath

import pandas as pd

from adahmm._data.columns import briefly
from adahmm.folders.notes import refuse_near_spellings
from adahmm.folders.settings import Settings
from adahmm.io import file_kind, times
from adahmm.io.headings import RECORDING_NAMES, SUBJECT_NAMES, read_heading
from adahmm.io.labels.cells import unguarded
from adahmm.io.labels.header import find_roles
from adahmm.io.labels.sheet import Sheet, rows_of
from adahmm.io.labels.source import Source
from adahmm.io.names import plain, stem_of, subject_of
from adahmm.io.numbers import MISSING
from adahmm.io.text import DELIMITERS, TEXT_SUFFIXES, split_name, split_rows

_NAMES = ("recordings", "study", "groups", "subjects", "metadata", "design")
_STARTS = ("start", "started", "begin", "date", "start date")
_HEADINGS = (*RECORDING_NAMES, *SUBJECT_NAMES, "name", "id", "folder")
FOLDER = "folder"

Facts = dict[str, str]


def is_study_table(path: Path, others: Sequence[Path], encoding: str | None) -> bool:
    """Whether it has such a name, and is neither a recording nor their labels."""
    if stem_of(path) not in _NAMES or split_name(path)[1] not in TEXT_SUFFIXES:
        return False
    keys = {key for other in others if other != path for key in _keys(other, "")}
    try:
        roles = find_roles(_find(Source(path, encoding), keys)[0].header.cells, None)
    except ValueError:
        return file_kind(path, encoding=encoding) is None  # Reading it will say what is wrong.
    return not (roles["start"] and (roles["end"] or roles["duration"]) and roles["label"])


class Study:
    """Each recording's `facts` by heading, and the `starts` of those for which one is given."""

    def __init__(self, table: Path | None, recordings: dict[Path, str], settings: Settings) -> None:
        self.table, self.starts = table, dict[Path, times.Start | date]()
        self.facts: dict[Path, Facts] = {path: {} for path in recordings}
        if table is not None:
            self._read(Source(table, settings.encoding), recordings, settings)
        parents = {path: path.absolute().parent for path in recordings}
        if len(set(parents.values())) > 1:
            root = os.path.commonpath(list(parents.values()))
            for path, parent in parents.items():
                self.facts[path].setdefault(FOLDER, parent.relative_to(root).as_posix())
        self.headings = list(dict.fromkeys(name for own in self.facts.values() for name in own))
        self.group_by = self._grouping(settings.group_by)
        groups = (own.get(self.group_by or "") for own in self.facts.values())
        refuse_near_spellings(groups, "the groups", "correct one")

    def _read(self, source: Source, recordings: dict[Path, str], settings: Settings) -> None:
        keys = {path: _keys(path, name) for path, name in recordings.items()}
        sheet, column = _find(source, {key for own in keys.values() for key in own})
        header, rows = sheet.header.cells, dict[str, list[str]]()
        for row in rows_of(sheet, source):
            cells = [*map(unguarded, row.cells), *[""] * len(header)][: len(header)]
            if cells[column] and rows.setdefault(_key(cells[column]), cells) != cells:
                raise ValueError(f"{source.at(row.line)}: {cells[column]!r} has another row above")
        found = {path: [rows[key] for key in own if key in rows] for path, own in keys.items()}
        if absent := [recordings[path] for path, own in found.items() if not own]:
            warnings.warn(f"{source.path.name} has no row for {briefly(absent)}", stacklevel=2)
        parts: dict[Path, list[str]] = defaultdict(list)
        for i, heading in enumerate(header):
            # A file's row comes before its folder's, which fills its blanks.
            values = {
                path: next((row[i] for row in own if row[i]), "") for path, own in found.items()
            }
            for path, cell in values.items():
                if read_heading(heading).name in _STARTS and i != column:
                    parts[path] += [cell] * (cell not in MISSING)
                elif cell and heading and i != column:
                    self.facts[path][heading] = cell
        written = {
            path: " ".join(sorted(own, key=lambda c: ":" in c))
            for path, own in parts.items()
            if own
        }
        self.starts = dict(
            zip(written, _read_starts(list(written.values()), settings, source.path), strict=True)
        )

    def _grouping(self, wanted: str | None) -> str | None:
        """The column named "group", or else the first in which recordings share a value."""
        spellings = {plain(heading): heading for heading in self.headings}
        if wanted is not None and plain(wanted) not in spellings:
            has = f"it has {briefly(self.headings)}" if self.headings else "give one with study="
            raise ValueError(f"the study's table has no column {wanted!r} for group_by=: {has}")
        sizes = {h: len({own.get(h) for own in self.facts.values()}) for h in self.headings}
        shared = (heading for heading, size in sizes.items() if 1 < size < len(self.facts))
        return (
            spellings.get(plain(wanted or "group")) or next(shared, None) or next(iter(sizes), None)
        )


def _key(cell: str) -> str:
    return plain(PureWindowsPath(cell).as_posix())


def _keys(path: Path, name: str) -> list[str]:
    """What a row may call a recording, from the most telling: its path, its name, its folder."""
    parts = [*map(plain, path.parent.parts)]
    own = [plain(path.name), stem_of(path), subject := subject_of(path)]
    own += [f"{subject}{suffix}" for suffix in (".mp4", ".avi", ".mov")]
    tails = ["/".join([*parts[first:], end]) for first in range(len(parts)) for end in own]
    return [*tails, *[plain(name)] * bool(name), *own, *reversed(parts)]


def _find(source: Source, keys: set[str]) -> tuple[Sheet, int]:
    """The table's header, and the column that names most recordings."""
    best, most = None, 0
    for delimiter in DELIMITERS:
        rows = [row for row in split_rows(source.first_lines, delimiter) if len(row.cells) > 1]
        width = max((len(row.cells) for row in rows), default=0)
        for column in range(width):
            names = ["".join(row.cells[column : column + 1]) for row in rows]
            named = [i for i, name in enumerate(names) if _key(unguarded(name)) in keys and i]
            if len(named) > most:
                # A title may come first, so a heading such as "file" counts for more.
                above = [i for i in range(named[0]) if sum(map(bool, rows[i].cells)) > 1] or [0]
                is_usual = [read_heading(name).subject in _HEADINGS for name in names]
                header = rows[max(above, key=is_usual.__getitem__)]
                header = header._replace(cells=[*header.cells, *[""] * width][:width])
                best, most = (Sheet(delimiter, header, []), column), len(named)
    if best is None:
        raise ValueError(
            f"{source.path} names none of the recordings: it needs a header, and a column of "
            "their names beside one such as group"
        )
    return best


def _read_starts(cells: list[str], settings: Settings, path: Path) -> list[times.Start | date]:
    def read(some: list[str]) -> pd.Series:
        dates = times.read_dates(pd.Series(some), settings.date_order, are_in_turn=False)
        if not dates.is_sure:
            raise ValueError(f"{path}: day and month may be either way round: give the date_order=")
        return dates.moments

    starts: list[times.Start | date] = []
    for cell, moment in zip(cells, read(cells) if cells else [], strict=True):
        seconds = times.sixtieths(cell + ":00" * (cell.count(":") == 1 and cell[-1].isdigit()))
        if not math.isnan(seconds):
            starts.append(times.later(time(), seconds))
        elif moment is pd.NaT:
            raise ValueError(f"{path}: expected a start such as 2024-05-17 04:30:00, not {cell!r}")
        else:  # Each keeps its own offset from UTC.
            moment = read([cell])[0] if moment.tzinfo else moment
            starts.append(moment.to_pydatetime() if ":" in cell else moment.date())
    return starts
