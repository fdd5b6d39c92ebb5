"""Which transitions an HMM allows, and where they start."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from adahmm.emissions.base import Parameters
from adahmm.models.starts.sample import Sample


class Topology(NamedTuple):
    allowed: np.ndarray
    """(states, states) Booleans."""
    starts_in_first: bool

    @classmethod
    def of(cls, topology: Any, n_states: int) -> Self:
        """From an HMM's arguments."""
        return cls(_allowed_transitions(topology, n_states), starts_in_first(topology))

    @property
    def n_states(self) -> int:
        return len(self.allowed)

    def within(self, given: Mapping[str, Any]) -> Self:
        """EM never moves a probability from 0, so the zeros of a `given` transmat forbid too."""
        if "transmat" not in given:
            return self
        return self._replace(allowed=self.allowed & (np.asarray(given["transmat"]) != 0))

    def start(self, pair_counts: np.ndarray | None = None) -> Parameters:
        """Flat transitions, or halfway between those and the ones that were counted."""
        size = self.n_states
        transmat = self.allowed / self.allowed.sum(axis=1, keepdims=True)
        if pair_counts is not None:
            seen = pair_counts * self.allowed + transmat
            transmat = (transmat + seen / seen.sum(axis=1, keepdims=True)) / 2
        startprob = np.eye(1, size)[0] if self.starts_in_first else np.full(size, 1 / size)
        return {"startprob": startprob, "transmat": transmat}


def _allowed_transitions(topology: Any, n_states: int) -> np.ndarray:
    """A (states, states) Boolean matrix."""
    if isinstance(topology, str):
        if topology == "ergodic":
            return np.ones((n_states, n_states), dtype=bool)
        if topology == "left-right":
            return np.eye(n_states, dtype=bool) | np.eye(n_states, k=1, dtype=bool)
    else:
        matrix = np.asarray(topology, dtype=object)
        if matrix.shape == (n_states, n_states) and ((matrix == 0) | (matrix == 1)).all():
            allowed = matrix.astype(bool)
            if (is_dead_end := ~allowed.any(axis=1)).any():
                raise ValueError(
                    f"topology allows no transition out of state {is_dead_end.argmax()}"
                )
            return allowed
    raise ValueError(
        f"topology must be 'ergodic', 'left-right' or a ({n_states}, {n_states}) Boolean matrix, "
        f"not {topology!r}"
    )


def allowed_by(hmm: Any) -> np.ndarray:
    """(states, states), true for what an HMM's `topology` and the zeros of its `init` allow."""
    return Topology.of(hmm.topology, hmm.n_states).within(hmm.init or {}).allowed


def starts_in_first(topology: Any) -> bool:
    return isinstance(topology, str) and topology == "left-right"


def is_complete(allowed: np.ndarray) -> bool:
    """Whether any state may follow any other."""
    return np.count_nonzero(allowed) == allowed.size


def is_ordered(allowed: np.ndarray) -> bool:
    """Whether states can only be visited in rising order."""
    return len(allowed) > 1 and not (allowed[-1, 0] or np.tril(allowed, -1).any())


def equal_slices(lengths: np.ndarray, n_states: int) -> np.ndarray:
    """A state for each frame. A sequence too short for all states takes the first ones."""
    times = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    spans = np.repeat(lengths, lengths)
    return times * np.minimum(n_states, spans) // spans


def arrange(groups: np.ndarray, sample: Sample, allowed: np.ndarray) -> np.ndarray:
    """Renumber each frame's group as a state, so that the sample suits the allowed transitions."""
    size = len(allowed)
    if is_complete(allowed):
        return groups
    if is_ordered(allowed):
        counts = np.bincount(groups, minlength=size)
        times = np.bincount(groups, sample.progress, size) / np.maximum(counts, 1)
        return np.argsort(np.argsort(np.where(counts > 0, times, 1), kind="stable"))[groups]
    from scipy.optimize import quadratic_assignment

    pairs = sample.pair_counts(groups, size)
    np.fill_diagonal(pairs, 0)  # Staying put would drown the moves that tell states apart.
    rng = np.random.default_rng(0)
    options = {"maximize": True, "P0": "randomized", "rng": rng}
    tries = [quadratic_assignment(pairs, allowed * 1.0, options=options) for _ in range(8)]
    return max(tries, key=lambda found: found.fun).col_ind[groups]
