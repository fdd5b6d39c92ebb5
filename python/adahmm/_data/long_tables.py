"""Data frames as statisticians keep them: with covariates as labels, and sequences by an ID."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from adahmm._data.categories import plain
from adahmm._data.columns import briefly, column_names
from adahmm._data.tables import codes, each_table, holds_tables, survey
from adahmm.storage import stored

_MOST_LEVELS = 200


@stored("Indicators")
@dataclass(frozen=True, eq=False)
class Indicators:
    """Replaces a column of labels with a column of 0 and 1 for each label but the first."""

    levels: dict[str, np.ndarray]

    @classmethod
    def learn(cls, X: Any, covariates: Collection[Any]) -> Self | None:
        """For those of the `covariates` that hold labels, if any do."""
        wanted = [name for name in covariates if isinstance(name, str)]
        found = wanted and survey(X, wanted, True, only_used=True)
        if not (found and found.names and found.labels):
            return None
        levels = {found.names[at]: labels for at, labels in found.labels.items()}
        for name, labels in levels.items():
            if not 2 <= len(labels) <= _MOST_LEVELS or _are_mostly_numbers(labels):
                raise ValueError(
                    f"the covariate {name!r} must hold numbers only, or from 2 to {_MOST_LEVELS} "
                    f"labels, but has {briefly(_text_first(labels))}"
                )
            table = X[0] if isinstance(X, list | tuple) else X
            if hasattr(dtype := table[name].dtype, "ordered"):  # pandas' categories have an order.
                ranks = dtype.categories.get_indexer(labels)
                levels[name] = labels[np.argsort(ranks, kind="stable")]
        return cls(levels)

    def expand(self, columns: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(name for column in columns for name in self.names(column) or [column])

    def names(self, column: Any) -> list[str]:
        return [f"{column}={plain(label)}" for label in self.levels.get(column, [])[1:]]

    def __call__(self, X: Any) -> Any:
        X = list(X) if isinstance(X, Iterator) else X
        return each_table(X, self._convert) if holds_tables(X) else X

    def _convert(self, table: Any, where: str) -> Any:
        for name in [name for name in column_names(table) or () if name in self.levels]:
            numbers = codes(table[name], self.levels[name], repr(name), where, "")
            flags = {
                new: np.where(np.isnan(numbers), np.nan, numbers == code)
                for code, new in enumerate(self.names(name), 1)
            }
            table = table.drop(columns=name).assign(**flags)
        return table


def _is_number(label: Any) -> bool:
    return str(label).lstrip("+-").replace(",", "", 1).replace(".", "", 1).isdigit()


def _text_first(labels: np.ndarray) -> list[Any]:
    return sorted(labels.tolist(), key=_is_number)


def _are_mostly_numbers(labels: np.ndarray) -> bool:
    """As when a stray word or decimal commas have made measurements into text. Codes are whole."""
    are_codes = all(str(label).lstrip("-").isdigit() for label in labels)
    is_text = labels.dtype.kind != "f"
    return is_text and not are_codes and sum(map(_is_number, labels)) > len(labels) / 2


def as_numbers(
    X: Any, lengths: Any, id_column: str | None, indicators: Indicators | None
) -> tuple[Any, Any]:
    """With indicators in place of labelled covariates, and lengths in place of IDs."""
    if id_column is not None and isinstance(X, list | tuple):
        ids = (id_column if id_column in (column_names(table) or ()) else None for table in X)
        each = [as_numbers(t, None, own, indicators) for t, own in zip(X, ids, strict=True)]
        if any(np.size(found) > 1 for _, found in each):
            raise ValueError(f"a table in the list X has several values of {id_column!r}")
        return [table for table, _ in each], lengths
    has_ids = id_column is not None and id_column in (column_names(X) or ())
    if has_ids and lengths is not None:
        raise ValueError("give lengths or id_column, not both")
    if id_column is not None and not has_ids and lengths is None and column_names(X):
        raise ValueError(
            f"X lacks the id_column {id_column!r}: add it, or pass one sequence as [X]"
        )
    numbers = indicators(X) if indicators else X
    if not has_ids:
        return numbers, lengths
    return numbers.drop(columns=id_column, errors="ignore"), _lengths_by_id(X, id_column)


def _lengths_by_id(X: Any, column: Any) -> np.ndarray:
    import pandas as pd

    numbers, ids = pd.factorize(np.asarray(X[column]))
    if (numbers < 0).any():
        raise ValueError(f"X has no {column!r} in row {numbers.argmin()}")
    if (goes_back := np.diff(numbers) < 0).any():
        row = goes_back.argmax() + 1
        raise ValueError(
            f"the rows with the {column!r} {plain(ids[numbers[row]])!r} are not together, as row "
            f"{row} shows: sort X by that column, and then by time"
        )
    return np.bincount(numbers)
