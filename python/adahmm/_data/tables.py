"""Tables with text or spare columns, turned into the numbers that a model reads."""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from adahmm._data.categories import in_order, label_array, plain
from adahmm._data.columns import Names, briefly, column_names
from adahmm._data.corpus import is_bag, loads_on_demand
from adahmm._data.sequences import Corpus, is_one_array, refuse_groupby
from adahmm.storage import stored

_NAME_THEM = " (name them all with categories=)"


class TableColumns(NamedTuple):
    """What some tables hold in the columns that are wanted."""

    names: Names
    width: int
    labels: dict[int, np.ndarray]
    """The distinct values, in order, of each column that holds other things than numbers."""


@stored("TableReader")
@dataclass(frozen=True, eq=False)
class TableReader:
    names: Names
    """The columns to take from a data frame, in order, or None for all."""
    categories: dict[int, np.ndarray]
    """By place among those, the labels that become 0, 1, 2 and so on."""

    def __call__(self, X: Any) -> Any:
        """`X` in the same form. Tables on disk or on workers are converted as they load."""
        X = list(X) if isinstance(X, Iterator) else X
        return each_table(X, self._convert) if holds_tables(X) else X

    def restore(self, frames: np.ndarray) -> Any:
        """Numbers as the table that they stand for: a data frame, if columns are taken by name."""
        columns = list(frames.T)
        for place, labels in self.categories.items():
            columns[place] = labels[columns[place].astype(np.intp)]
        if self.names is None:
            is_mixed = len({column.dtype for column in columns}) > 1
            return np.stack(columns, axis=1, dtype=object if is_mixed else None)
        import pandas as pd

        return pd.DataFrame(dict(zip(self.names, columns, strict=True)))

    def _convert(self, table: Any, where: str) -> Any:
        table = _select(table, self.names, where)
        if not self.categories:
            return table
        names, columns = column_names(table), _columns(table)
        for place, labels in self.categories.items():
            if place < len(columns):  # Otherwise the width is wrong, which is reported later.
                name = repr(names[place]) if names else str(place)
                columns[place] = codes(columns[place], labels, name, where, _NAME_THEM)
        if names is None:
            return np.stack(columns, axis=-1)
        import pandas as pd

        return pd.DataFrame(dict(enumerate(map(np.asarray, columns)))).set_axis(names, axis=1)


def survey(
    X: Any, wanted: Collection[str] | None, with_labels: bool, only_used: bool = False
) -> TableColumns | None:
    """Look through `X`, or return None if it holds no tables.

    With `only_used`, wanted columns and the categories that pandas lists count only if they occur.
    """
    if isinstance(X, Corpus):
        return TableColumns(X.feature_names, X.n_features, {})
    if not holds_tables(X):
        return None
    found = each_table(X, functools.partial(_look, wanted, with_labels, only_used))
    if is_bag(found):
        found = found.compute() if with_labels else found.take(1, npartitions=-1, warn=False)
    elif isinstance(found, _Look):
        found = [found]
    looks = [found[at] for at in range(len(found) if with_labels else min(len(found), 1))]
    if not looks:
        return None
    names, width, _ = looks[0]
    labels = {}
    for place, key in enumerate(names or range(width)):
        if distinct := {label for look in looks for label in look.labels.get(key, ())}:
            labels[place] = label_array(in_order(distinct))
    return TableColumns(names, width, labels)


class _Look(NamedTuple):
    names: Names
    width: int
    labels: dict[Any, list[Any]]


def _look(
    wanted: Collection[str] | None, with_labels: bool, only_used: bool, table: Any, where: str
) -> _Look:
    table = table if wanted is None else _framed(table)
    if wanted is not None and (names := column_names(table)):
        _require_columns(names, () if only_used else wanted, where)
        table = _select(table, tuple(name for name in names if name in wanted), where)
    names = column_names(table) or None
    if getattr(getattr(table, "dtype", None), "kind", "O") in "biuf":
        return _Look(names, table.shape[-1] if len(table.shape) > 1 else 1, {})
    columns = _columns(table)
    labels = (_labels(column, only_used) for column in columns if with_labels)
    return _Look(names, len(columns), dict(zip(names or range(len(columns)), labels, strict=False)))


def holds_tables(X: Any) -> bool:
    refuse_groupby(X, "X")
    is_container = hasattr(X, "__len__") or is_bag(X)
    return is_container and not (isinstance(X, Corpus | str | bytes | Mapping) or hasattr(X, "nnz"))


def each_table(X: Any, function: Callable[[Any, str], Any]) -> Any:
    if is_bag(X):
        return X.map(function, "a sequence of X")
    if is_one_array(X, integers=True) or hasattr(type(X), "chunks"):
        return function(X, "X")
    if loads_on_demand(X):
        return _OnDemand(X, function)
    return [function(table, f"sequence {number} of X") for number, table in enumerate(X)]


@dataclass
class _OnDemand:
    tables: Any
    function: Callable[[Any, str], Any]

    def __len__(self) -> int:
        return len(self.tables)

    def __getitem__(self, number: int) -> Any:
        return self.function(self.tables[number], f"sequence {number} of X")


def _require_columns(names: Collection[str], wanted: Collection[str], where: str) -> None:
    if absent := [name for name in wanted if name not in names]:
        raise ValueError(f"{where} lacks the columns {briefly(absent)}: it has {briefly(names)}")


def _framed(table: Any) -> Any:
    """Where columns are taken by name, a named series is a table of that one column."""
    is_named = hasattr(table, "to_frame") and isinstance(getattr(table, "name", None), str)
    return table.to_frame() if is_named and table.ndim == 1 else table


def _select(table: Any, wanted: Names, where: str) -> Any:
    table = table if wanted is None else _framed(table)
    names = column_names(table)
    if wanted is None or not names or names == wanted:
        return table
    _require_columns(names, wanted, where)
    labels = dict(zip(names, table.columns, strict=True))
    return table[[labels[name] for name in wanted]]


def _columns(table: Any) -> list[Any]:
    if hasattr(table, "iloc"):
        return [column for _, column in table.items()] if table.ndim == 2 else [table]
    if isinstance(table, np.ma.MaskedArray):
        table = np.where(np.ma.getmaskarray(table), np.nan, table.data.astype(object))
    # numpy would turn a NaN among strings into the string "nan".
    cells = np.asarray(table, dtype=object if isinstance(table, list | tuple) else None)
    if cells.dtype.kind in "UST":
        cells = cells.astype(object)
    return list(np.moveaxis(cells, -1, 0)) if cells.ndim > 1 else [np.atleast_1d(cells)]


def _labels(column: Any, only_used: bool) -> list[Any]:
    if hasattr(column, "cat"):
        return (
            column.cat.remove_unused_categories() if only_used else column
        ).cat.categories.tolist()
    values = np.asarray(column).ravel()
    if values.dtype.kind != "O":
        return []
    import pandas as pd

    try:
        distinct = [plain(value) for value in pd.factorize(values)[1]]
    except TypeError:  # Rows of unequal length, which are reported when they are read.
        return []
    return [] if all(isinstance(value, int | float) for value in distinct) else distinct


def codes(column: Any, labels: np.ndarray, name: str, where: str, advice: str) -> np.ndarray:
    import pandas as pd

    values = np.asarray(column)
    numbers, distinct = pd.factorize(values.ravel())
    known = {label: code for code, label in enumerate(labels.tolist())}
    # pandas numbers a missing value -1, which picks the last entry.
    found = np.array([*(known.get(value, -1) for value in distinct), np.nan])[numbers]
    if (found < 0).any():
        at = int((found < 0).argmax())
        raise ValueError(
            f"{where} has the value {plain(values.flat[at])!r} in row {at}, column {name}: "
            f"the categories are {briefly(labels.tolist())}{advice}"
        )
    return found.reshape(values.shape)
