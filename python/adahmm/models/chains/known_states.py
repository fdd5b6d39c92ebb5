"""States that are known for some frames. They travel with the data, a part at a time."""

import copy
import functools
from collections.abc import Callable, Iterator, Sized
from typing import Any

import numpy as np

from adahmm._data.sequences import Argument, Corpus, Result, Sequences, no_argument
from adahmm._data.spans import UNKNOWN
from adahmm._data.spread import SAMPLE_FRAMES, Selection, even_positions


class PartlyKnown(Corpus):
    """A corpus whose parts have `known_states`."""

    def __init__(self, corpus: Corpus, states: np.ndarray) -> None:
        self.corpus, self.states = corpus, states
        self.lengths, self.layout = corpus.lengths, corpus.layout
        self.n_features, self.feature_names = corpus.n_features, corpus.feature_names
        self.may_be_float32 = corpus.may_be_float32

    def map(
        self,
        function: Callable[[Sequences, Any], Result],
        argument: Argument = no_argument,
    ) -> Iterator[Result]:
        def both(sequences: slice, frames: slice) -> tuple[np.ndarray, Any]:
            return self.states[frames], argument(sequences, frames)

        return self.corpus.map(functools.partial(_with_states, function), both)

    def like_input(self, values: np.ndarray) -> Any:
        return self.corpus.like_input(values)

    def examples(self, counted: Selection, n_states: int) -> tuple[np.ndarray, np.ndarray]:
        """The sorted positions of a bounded number of each state's frames, and their states."""
        known = counted.locate(counted.find(np.flatnonzero(self.states != UNKNOWN)))
        by_state = (known[self.states[known] == state] for state in range(n_states))
        chosen = np.sort(
            np.concatenate([own[even_positions(len(own), SAMPLE_FRAMES)] for own in by_state])
        )
        return chosen, self.states[chosen]


def _with_states(
    function: Callable[[Sequences, Any], Result], part: Sequences, both: tuple[np.ndarray, Any]
) -> Result:
    part = copy.copy(part)
    part.known_states, argument = both
    return function(part, argument)


def with_known_states(corpus: Corpus, given: Any, n_states: int, name: str) -> Corpus:
    """`given` has a state for each frame: in one array, or in one for each sequence."""
    if given is None:
        return corpus
    if isinstance(given, str) or not np.iterable(given):
        raise ValueError(f"{name} must hold a state for each frame, not {given!r}")
    items: Any = given if isinstance(given, Sized) else list(given)
    if _is_by_sequence(items, corpus):
        parts = [
            _numbers(item, length, f"sequence {n} of {name}")
            for n, (item, length) in enumerate(zip(items, corpus.lengths, strict=True))
        ]
        values = np.concatenate(parts)
    else:
        values = _numbers(items, corpus.n_frames, name)
    values[np.isnan(values)] = UNKNOWN
    is_bad = (values < UNKNOWN) | (values >= n_states) | (values != np.floor(values))
    if is_bad.any():
        at = int(is_bad.argmax())
        sequence = int(np.searchsorted(corpus.offsets, at, side="right")) - 1
        raise ValueError(
            f"{name} has the value {values[at]:g} in sequence {sequence}, frame "
            f"{at - corpus.offsets[sequence]}: states are 0 to {n_states - 1}, or -1 if unknown"
        )
    if (values == UNKNOWN).all():
        return corpus
    return PartlyKnown(corpus, values.astype(np.min_scalar_type(-n_states)))


def _is_by_sequence(items: Any, corpus: Corpus) -> bool:
    if hasattr(items, "columns") or len(items) != len(corpus):
        return False
    return any(item is None or np.ndim(item) > 0 for item in items)


def _numbers(values: Any, count: int, where: str) -> np.ndarray:
    """(count,) floats, with NaN for whatever is missing."""
    if values is None:
        return np.full(count, np.nan)
    try:
        if hasattr(values, "to_numpy"):
            values = values.to_numpy(dtype=object, na_value=None)
        numbers = np.ma.filled(np.ma.array(values, dtype=np.float64, copy=True), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{where} must hold the number of a state for each frame, in one array for each "
            f"sequence or one for all; pandas.factorize numbers labels ({error})"
        ) from None
    if numbers.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"{where} must have a state, or -1, for each of {count} frames, but its shape is "
            f"{numbers.shape}. HMMClassifier takes a label for each sequence"
        )
    return numbers.ravel()
