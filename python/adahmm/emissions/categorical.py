"""One of a few symbols or labels in each column."""

import functools
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from adahmm import core
from adahmm._data.categories import as_list, is_missing, label_array
from adahmm._data.sequences import Sequences
from adahmm._support.checks import check_integer
from adahmm._support.resources import Threads, require_memory
from adahmm.emissions.base import (
    Emission,
    Masks,
    Parameters,
    Training,
    emitted,
    emitted_places,
    gradient_of_shares,
)
from adahmm.emissions.factors import Factor, KernelColumns, Table
from adahmm.emissions.forecasts import Forecast, Future
from adahmm.emissions.layout import Layout, Places, Reads
from adahmm.emissions.marginals import Marginal
from adahmm.emissions.prior import LEAST_PROBABILITY, Prior
from adahmm.storage import stored

# Of the symbols in a column, how many of the commonest are told apart when frames are clustered.
_MOST_POINTS = 32


@stored("Categorical", "sizes_")
class Categorical(Emission):
    """Labels, such as strings, or the symbols 0 to `n_symbols - 1`. Columns are independent.

    The parameter `emissionprob` is (states, symbols), or (states, columns, symbols) for several
    columns. The model's `categories_` has the label of each symbol.

    Args:
        n_symbols: The size of the alphabet; by default, one more than the largest training symbol.
        categories: All the labels, in order; by default, those of the training data, sorted.
            Numbers count as labels only if they are given here.
        emission_floor: The least probability of a symbol, as a fraction of `1 / n_symbols`, so
            that an unseen symbol is not impossible; 1e-8 by default.
    """

    domains = {"emissionprob": "probabilities"}  # noqa: RUF012
    is_discrete = True
    _usual_emission_floor = 1e-8  # Each frame may lose this many nats to it.

    sizes_: tuple[int, ...]
    """Each column's alphabet. It is 0 until `learn` for a column without labels."""

    def __init__(
        self,
        n_symbols: int | None = None,
        *,
        categories: Sequence[Any] | None = None,
        emission_floor: float | None = None,
    ) -> None:
        self.n_symbols = n_symbols
        self.categories = categories
        self.emission_floor = emission_floor

    def place(self, layout: Layout, free: Places) -> None:
        super().place(layout, free)
        self.sizes_ = tuple(len(layout.categories.get(place, ())) for place in free)

    @property
    def reads(self) -> Reads:
        declared = None
        if self.categories is not None:
            is_list = np.iterable(self.categories) and not isinstance(self.categories, set)
            labels = as_list(self.categories) if is_list else []
            if not labels or len(set(labels)) < len(labels) or any(map(is_missing, labels)):
                raise ValueError(f"categories must list distinct labels, not {self.categories!r}")
            declared = label_array(labels)
        return Reads(categories=dict.fromkeys(self.places_ or (0,), declared))

    def learn(self, training: Training) -> None:
        given = training.given.get("emissionprob")
        if self.n_symbols is not None:
            found = [check_integer("n_symbols", self.n_symbols)] * self.width
            if (most := max(self.sizes_)) > self.n_symbols:
                raise ValueError(f"n_symbols is {self.n_symbols}, but there are {most} categories")
        elif given is not None and given.ndim > 0:
            found = [given.shape[-1]] * self.width
        else:
            tops = training.corpus.map(functools.partial(_largest_symbols, self.places_))
            found = [int(top) + 1 for top in np.max(list(tops), axis=0)]
        self.sizes_ = tuple(known or size for known, size in zip(self.sizes_, found, strict=True))
        size = max(self.sizes_)
        require_memory(100 * (training.n_states + 4) * size * self.width, f"{size} symbols")
        self._emission_fraction(self.emission_floor)

    def assume(self, p: Parameters) -> None:
        self.sizes_ = tuple(size or p["emissionprob"].shape[-1] for size in self.sizes_)

    @property
    def width(self) -> int:
        return len(self.sizes_)

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        columns = (self.width,) if self.width > 1 else ()
        return {"emissionprob": (n_states, *columns, max(self.sizes_))}

    def width_of(self, p: Parameters) -> int:
        return p["emissionprob"].shape[1] if p["emissionprob"].ndim == 3 else 1

    def moments(self, p: Parameters) -> tuple[np.ndarray, np.ndarray]:
        """The mean symbol, which serves to put the states in order."""
        table = p["emissionprob"]
        means = (table @ np.arange(table.shape[-1])).reshape(len(table), -1)
        return means, np.full(means.shape, np.nan)

    def forecast(self, p: Parameters, future: Future) -> Forecast:
        """By label or, with several columns in the data, by "column=label"."""
        layout, forecast = future.layout, Forecast()
        for place, table in zip(emitted_places(self), self._tables(p["emissionprob"]), strict=True):
            labels = layout.categories.get(place, np.arange(table.shape[1])).tolist()
            for label, chances in zip(labels, (future.states[1:] @ table).T, strict=False):
                name = f"{layout.name(place)}={label}" if layout.width > 1 else label
                forecast["probability", name] = chances
        return forecast

    def _tables(self, table: np.ndarray) -> list[np.ndarray]:
        if self.width == 1:
            return [table]
        return [table[:, column, :size] for column, size in enumerate(self.sizes_)]

    def _join(self, tables: list[np.ndarray]) -> np.ndarray:
        if self.width == 1:
            return tables[0]
        joined = np.zeros((len(tables[0]), self.width, max(self.sizes_)))
        for own, table in zip(self._tables(joined), tables, strict=True):
            own[:] = table
        return joined

    def factors(self, p: Parameters, part: Sequences) -> tuple[Factor, ...]:
        if self.places_ is None:
            return (Table("symbols", p["emissionprob"]),)
        columns = zip(self.places_, self.labels_, self._tables(p["emissionprob"]), strict=True)
        return tuple(
            Table("symbols", table, KernelColumns((place,), (label,)))
            for place, label, table in columns
        )

    def collect(self, p: Parameters, sums: Iterator[np.ndarray], part: Sequences) -> np.ndarray:
        return self._join([next(sums) for _ in self.sizes_])

    def maximise(
        self, p: Parameters, statistics: Any, names: Collection[str], prior: Prior, threads: Threads
    ) -> Parameters:
        if "emissionprob" not in names:
            return {}
        fraction = self._emission_fraction(self.emission_floor)
        pairs = zip(self._tables(p["emissionprob"]), self._tables(statistics), strict=True)
        tables = [update_probabilities(old, counts, prior, fraction) for old, counts in pairs]
        return {"emissionprob": self._join(tables)}

    def gradient(self, p: Parameters, statistics: Any) -> Parameters:
        return {"emissionprob": gradient_of_shares(p["emissionprob"], statistics)}

    def unseen(self, p: Parameters, retained: Any) -> Masks:
        return {"emissionprob": ~retained.any(axis=0)}

    def marginals(self, p: Parameters, part: Sequences) -> list[Marginal]:
        """The symbols count as in order."""
        return list(map(_marginal, self._tables(p["emissionprob"])))

    def floored(self, p: Parameters, names: Collection[str], threads: Threads) -> Parameters:
        return self.maximise(p, p["emissionprob"], names, Prior(), threads)

    def least_sample(self, n_states: int) -> int:
        return min(8 * n_states * max(self.sizes_), 2**18)

    def symbols(self, frames: np.ndarray) -> np.ndarray:
        """(frames, columns) symbols, with -1 for any other value. The E-step reports bad ones."""
        values = emitted(self, frames)
        return np.where((values >= 0) & (values < self.sizes_), values, -1).astype(np.int64)

    def points(self, part: Sequences) -> np.ndarray:
        columns = []
        for symbols in self.symbols(part.concatenate()).T:
            values, counts = np.unique(symbols[symbols >= 0], return_counts=True)
            commonest = values[np.argsort(-counts, kind="stable")[:_MOST_POINTS]]
            # Two symbols make one column, so that a flag weighs no more than a number.
            kept = commonest[:1] if len(values) == 2 else commonest if len(values) else [0]
            columns.append(np.where(symbols[:, None] < 0, np.nan, symbols[:, None] == kept))
        return np.hstack(columns)

    def rough(self, n_states: int, rng: np.random.Generator) -> Parameters:
        return {"emissionprob": self._join([np.full((n_states, n), 1 / n) for n in self.sizes_])}

    def start(
        self, part: Sequences, memberships: np.ndarray, rng: np.random.Generator, threads: Threads
    ) -> Parameters:
        tables = []
        for symbols, size in zip(self.symbols(part.concatenate()).T, self.sizes_, strict=True):
            counts = [np.bincount(symbols + 1, weights, size + 1)[1:] for weights in memberships.T]
            tables.append(soften(np.array(counts), rng))
        return {"emissionprob": self._join(tables)}

    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        tables = self._tables(p["emissionprob"])
        return np.stack([core.native.draw(t, states, rng.random(len(states))) for t in tables], 1)


def _marginal(table: np.ndarray) -> Marginal:
    size = table.shape[1]
    totals = np.pad(table.T.cumsum(axis=0), [(1, 0), (0, 0)])

    def below(x: np.ndarray) -> np.ndarray:
        return totals[(np.floor(np.nan_to_num(x[:, 0])) + 1).clip(0, size).astype(np.intp)]

    return Marginal.of_cdf(below, table @ np.arange(size))._replace(is_discrete=True)


def _largest_symbols(places: Places | None, part: Sequences, _: None) -> np.ndarray:
    """The E-step reports any value that is not a symbol."""
    values = part.concatenate() if places is None else part.concatenate()[:, places]
    return values.max(axis=0, initial=0, where=np.isfinite(values))


def update_probabilities(
    old: np.ndarray, counts: np.ndarray, prior: Prior, floor_fraction: float
) -> np.ndarray:
    floor = max(floor_fraction / old.shape[-1], LEAST_PROBABILITY)
    return core.native.update_distributions(old, counts, prior, False, floor)


def soften(counts: np.ndarray, rng: np.random.Generator, blur: float = 1.0) -> np.ndarray:
    """Starting probabilities from (states, symbols) counts, with room for EM to move them."""
    overall = counts.sum(axis=0) + 0.5
    # The noise tells apart states that would otherwise start alike.
    shared = overall / overall.sum() * rng.uniform(0.5, 1.5, counts.shape)
    counts = counts + (1 + 0.2 * blur * counts.sum(axis=1, keepdims=True)) * shared
    return counts / counts.sum(axis=1, keepdims=True)
