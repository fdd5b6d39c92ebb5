"""Index and time columns, which tables often carry beside their features.

A model would learn from one that each class happens only when its labelled example did.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from adahmm._data.sequences import Corpus, Result, Sequences
from adahmm._support.types import Recording

_LEAST_FRAMES = 20


def find_clocks(recordings: Sequences) -> list[int]:
    """The columns that rise at one steady rate in every recording, unless all of them do."""
    long = [x for x in recordings if len(x) >= _LEAST_FRAMES]
    if not long:
        return []
    rates = np.array([(x[-1] - x[0].astype(float)) / (len(x) - 1) for x in long])
    is_steady = (rates.min(axis=0) > 0) & (rates.max(axis=0) < 1.1 * rates.min(axis=0))
    clocks = [
        column
        for column in np.flatnonzero(is_steady).tolist()
        if all(_is_straight(x[:, column]) for x in long)
    ]
    return clocks if len(clocks) < recordings.n_features else []


def _is_straight(values: Recording) -> bool:
    """Rounding and jitter may move a time by a step, and dropped frames by a few."""
    line, step = np.linspace(float(values[0]), float(values[-1]), len(values), retstep=True)
    slack = step * max(1, len(values) / 200)
    return bool(np.all(np.diff(values) >= 0) and np.abs(values - line).max() <= slack)


def without(columns: list[int], recordings: Sequences) -> Sequences:
    if not columns:
        return recordings
    arrays = [np.ascontiguousarray(np.delete(x, columns, axis=1)) for x in recordings]
    return Sequences(
        arrays, recordings.lengths, None, recordings.layout, recordings.name, recordings.numbers
    )


class Narrowed(Corpus):
    """A corpus without some columns, left where it is."""

    def __init__(self, columns: list[int], corpus: Corpus) -> None:
        self._columns, self._corpus = columns, corpus
        self.lengths, self.feature_names = corpus.lengths, None
        self.n_features = corpus.n_features - len(columns)

    def map(
        self,
        function: Callable[[Sequences, Any], Result],
        argument: Callable[[slice, slice], Any] = lambda sequences, frames: None,
    ) -> Iterator[Result]:
        return self._corpus.map(functools.partial(_on_part, function, self._columns), argument)


def _on_part(function: Callable, columns: list[int], part: Sequences, argument: Any) -> Any:
    return function(without(columns, part), argument)
