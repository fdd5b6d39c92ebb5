"""Which columns of `X` are which."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from adahmm._data.columns import Names, briefly

Column = str | int
Places = tuple[int, ...]


def as_columns(argument: str, columns: Any) -> tuple[Column, ...]:
    """One column or several, each a name or a position, as a tuple."""
    if columns is None:
        return ()
    listed = [columns] if isinstance(columns, str) or not np.iterable(columns) else list(columns)
    for column in listed:
        is_position = isinstance(column, Integral) and not isinstance(column, bool)
        if not (isinstance(column, str) or (is_position and column >= 0)):
            raise ValueError(f"{argument} takes names or positions of columns, not {column!r}")
    return tuple(str(column) if isinstance(column, str) else int(column) for column in listed)


class Reads(NamedTuple):
    """What a family needs of a table, beyond whichever columns of numbers are free."""

    named: tuple[Column, ...] | None = None
    """All the columns that it reads, or None if it takes whichever there are."""
    inputs: tuple[Column, ...] = ()
    """The columns that it depends on, but does not emit."""
    lags: int = 0
    """How many earlier frames a frame depends on."""
    categories: Mapping[int, np.ndarray | None] = {}
    """By place, the columns that may hold labels, with those that were declared."""


class Layout(NamedTuple):
    """The columns of the data that a model reads."""

    names: Names
    width: int
    categories: Mapping[int, np.ndarray] = {}
    """The labels behind the codes of each column that has some."""

    def find(self, columns: Iterable[Column]) -> Places:
        return tuple(map(self._find, columns))

    def _find(self, column: Column) -> int:
        if self.names is not None and str(column) in self.names:
            if self.names.count(str(column)) > 1:
                raise ValueError(f"X has several columns called {column!r}")
            return self.names.index(str(column))
        if isinstance(column, int) and column < self.width:
            return column
        if self.names is not None:
            raise ValueError(f"X has no column {column!r}: it has {briefly(self.names)}")
        raise ValueError(
            f"X has no column {column!r}: its {self.width} columns have no names, so pass a data "
            "frame, or give positions from 0"
        )

    def name(self, place: int) -> Column:
        return self.names[place] if self.names else place

    def label(self, place: int) -> str:
        """What errors call a column."""
        return repr(self.names[place]) if self.names else str(place)
