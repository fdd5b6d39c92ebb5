"""The recursions, over log-likelihoods that you have computed yourself.

Each function takes `startprob` (states,), `transmat` (states, states) and `log_likelihoods`: one
(frames, states) array, or several in any form that the models accept as `X`. Minus infinity
forbids a state at a frame. With `log=True`, `startprob` and `transmat` are logarithms of weights
that need not add up to 1.

For one array the score is a float. For several it is an array, and per-frame results are arranged
as the input was.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from adahmm import core
from adahmm._data.sequences import Sequences, as_sequences
from adahmm._support.checks import as_floats
from adahmm._support.resources import kernel_threads, require_memory

__all__ = ["Decoded", "Filtered", "Smoothed", "forward", "forward_backward", "viterbi"]


class Filtered(NamedTuple):
    log_likelihood: Any
    filtered: Any
    """(frames, states) probabilities given the frames so far; zeros if there is no path."""


class Smoothed(NamedTuple):
    log_likelihood: Any
    posteriors: Any
    """(frames, states) probabilities given the whole sequence."""
    transition_counts: np.ndarray
    """(states, states) expected counts, over all sequences."""


class Decoded(NamedTuple):
    log_probability: Any
    path: Any


def forward(
    startprob: ArrayLike,
    transmat: ArrayLike,
    log_likelihoods: Any,
    *,
    log: bool = False,
    lengths: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Filtered:
    """The log-likelihood and the causal state probabilities. With no path, minus infinity."""
    data, chain = _read(startprob, transmat, log_likelihoods, log, lengths)
    scores, _, filtered = core.native.forward(data.data, (), chain, kernel_threads(n_jobs), True)
    return Filtered(_per_sequence(scores, data, lengths), data.like_input(filtered))


def forward_backward(
    startprob: ArrayLike,
    transmat: ArrayLike,
    log_likelihoods: Any,
    *,
    log: bool = False,
    lengths: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Smoothed:
    """The log-likelihood, state posteriors and transition counts. Raises if there is no path."""
    data, chain = _read(startprob, transmat, log_likelihoods, log, lengths)
    scores, impossible_at, posteriors, _, counts, _ = core.native.forward_backward(
        data.data, (), chain, kernel_threads(n_jobs), None, True, True
    )
    require_possible(impossible_at, data)
    return Smoothed(_per_sequence(scores, data, lengths), data.like_input(posteriors), counts)


def viterbi(
    startprob: ArrayLike,
    transmat: ArrayLike,
    log_likelihoods: Any,
    *,
    log: bool = False,
    lengths: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Decoded:
    """The best path and its log-probability. Raises if there is no path."""
    data, chain = _read(startprob, transmat, log_likelihoods, log, lengths)
    scores, impossible_at, path = core.native.viterbi(data.data, (), chain, kernel_threads(n_jobs))
    require_possible(impossible_at, data)
    return Decoded(_per_sequence(scores, data, lengths), data.like_input(path))


def require_possible(impossible_at: np.ndarray, data: Sequences) -> None:
    """Refuse the first sequence in which, by a kernel's report, no path survives."""
    if impossible_at.max() >= 0:
        index = int(np.argmax(impossible_at >= 0))
        raise ValueError(
            f"sequence {data.number(index)} of {data.name} is impossible under the model: "
            f"no path has a probability above zero at frame {impossible_at[index]}"
        )


def _read(
    startprob: ArrayLike, transmat: ArrayLike, scores: Any, log: bool, lengths: ArrayLike | None
) -> tuple[Sequences, tuple[np.ndarray, list[np.ndarray], bool]]:
    data = as_sequences(scores, lengths, name="log_likelihoods")
    require_memory(8 * data.n_frames * data.n_features, "the state probabilities")
    return data, (as_floats("startprob", startprob), [as_floats("transmat", transmat)], bool(log))


def _per_sequence(scores: np.ndarray, data: Sequences, lengths: ArrayLike | None) -> Any:
    return float(scores[0, 0]) if data.layout == "flat" and lengths is None else scores[:, 0]
