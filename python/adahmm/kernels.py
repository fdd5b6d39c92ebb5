"""The recursions, over log-likelihoods that you have computed yourself.

Each function takes `startprob` (states,), `transmat` (states, states) and `log_likelihoods`: one
(frames, states) array, or several in any form that the models accept as `X`. Minus infinity
forbids a state at a frame. With `log=True`, `startprob` and `transmat` are logarithms of weights
that need not add up to 1.

`transmat` may be a scipy sparse matrix, in which only the stored entries are possible. Or it may
change with time: a (frames, states, states) array for each sequence, arranged as `log_likelihoods`
is. Matrix t sets the move into frame t, so a sequence's first is not used.

States that share their scores need not repeat them: `columns` (states,) gives each state's column
of `log_likelihoods`. Probabilities then come back added up by column.

For one array the score is a float. For several it is an array, and per-frame results are arranged
as the input was.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from adahmm import core
from adahmm._data.sequences import Sequences, as_sequences
from adahmm._support.checks import as_floats
from adahmm._support.resources import kernel_threads, require_memory

__all__ = ["Decoded", "Filtered", "Smoothed", "forward", "forward_backward", "viterbi"]


class CompressedRows(NamedTuple):
    """Sparse transitions, as in scipy's CSR format."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray


class Logit(NamedTuple):
    """Transitions that are a multinomial logit in the columns `places` of `data`."""

    data: Sequences
    places: tuple[int, ...]
    labels: tuple[str, ...]
    centres: np.ndarray
    coefficients: np.ndarray
    """(states, states, 1 + covariates)."""


class KernelChain(NamedTuple):
    """The compiled kernels' chain argument."""

    start: np.ndarray
    blocks: list[np.ndarray | CompressedRows]
    """Each model's transitions."""
    are_logs: bool = False
    columns: np.ndarray | None = None
    """(states,) each state's emission."""
    known: np.ndarray | None = None
    """(frames,) the only emission allowed, or -1."""
    matrices: Sequences | None = None
    """A flat matrix for each frame, which replaces the weights of the one block."""
    logit: Logit | None = None
    """Or this replaces them."""


class Filtered(NamedTuple):
    log_likelihood: Any
    filtered: Any
    """(frames, states) probabilities given the frames so far; zeros if there is no path."""


class Smoothed(NamedTuple):
    log_likelihood: Any
    posteriors: Any
    """(frames, states) probabilities given the whole sequence."""
    transition_counts: Any
    """Expected counts in the form of `transmat`: over all sequences, or for each frame."""


class Decoded(NamedTuple):
    log_probability: Any
    path: Any


def forward(
    startprob: ArrayLike,
    transmat: Any,
    log_likelihoods: Any,
    *,
    log: bool = False,
    columns: ArrayLike | None = None,
    lengths: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Filtered:
    """The log-likelihood and the causal state probabilities. With no path, minus infinity."""
    data, chain = _read(startprob, transmat, log_likelihoods, log, columns, lengths)
    scores, filtered = core.native.forward(data, (), chain, kernel_threads(n_jobs), True, False)
    return Filtered(_per_sequence(scores, data, lengths), data.like_input(filtered))


def forward_backward(
    startprob: ArrayLike,
    transmat: Any,
    log_likelihoods: Any,
    *,
    log: bool = False,
    columns: ArrayLike | None = None,
    lengths: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Smoothed:
    """The log-likelihood, state posteriors and transition counts. Raises if there is no path."""
    data, chain = _read(startprob, transmat, log_likelihoods, log, columns, lengths)
    scores, posteriors, counts = core.native.forward_backward(
        data, (), chain, kernel_threads(n_jobs), None, True
    )
    if chain.matrices is not None:
        counts = data.like_input(counts)
    elif sparse.issparse(transmat):
        kind = sparse.csr_matrix if sparse.isspmatrix(transmat) else sparse.csr_array
        counts = kind((counts, *chain.blocks[0][1:]), shape=transmat.shape)
    return Smoothed(_per_sequence(scores, data, lengths), data.like_input(posteriors), counts)


def viterbi(
    startprob: ArrayLike,
    transmat: Any,
    log_likelihoods: Any,
    *,
    log: bool = False,
    columns: ArrayLike | None = None,
    lengths: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Decoded:
    """The best path and its log-probability. Raises if there is no path."""
    data, chain = _read(startprob, transmat, log_likelihoods, log, columns, lengths)
    scores, path = core.native.viterbi(data, (), chain, kernel_threads(n_jobs))
    return Decoded(_per_sequence(scores, data, lengths), data.like_input(path))


def _read(
    startprob: ArrayLike,
    transmat: Any,
    scores: Any,
    log: bool,
    columns: ArrayLike | None,
    lengths: ArrayLike | None,
) -> tuple[Sequences, KernelChain]:
    data = as_sequences(scores, lengths, name="log_likelihoods")
    require_memory(8 * data.n_frames * data.n_features, "the state probabilities")
    shared = None if columns is None else np.asarray(columns)
    if shared is not None and shared.dtype.kind not in "iu":
        raise ValueError(f"columns must hold integers, not {shared.dtype}")
    start, matrices = as_floats("startprob", startprob), None
    if sparse.issparse(transmat):
        block: Any = _compressed_rows(transmat, log)
    elif _varies(transmat):
        matrices = _flat_matrices(transmat, start.size, data)
        block = np.full((start.size, start.size), 1 / start.size)
    else:
        block = as_floats("transmat", transmat)
    return data, KernelChain(start, [block], bool(log), shared, matrices=matrices)


def _compressed_rows(transmat: Any, log: bool) -> CompressedRows:
    if transmat.shape != (transmat.shape[0],) * 2:
        raise ValueError(f"transmat must be square, but its shape is {transmat.shape}")
    rows = sparse.csr_array(transmat, copy=True)
    rows.sum_duplicates()
    values = as_floats("transmat", rows.data)
    if log and np.isneginf(values).any() and rows.nnz < rows.shape[0] ** 2:
        raise ValueError(
            "transmat is sparse and stores minus infinity, so it is unclear whether an absent "
            "entry is impossible or has a logarithm of 0: store the possible transitions only"
        )
    return CompressedRows(values, rows.indices, rows.indptr)


def _varies(transmat: Any) -> bool:
    if isinstance(transmat, list | tuple) and transmat:
        return np.ndim(transmat[0]) > 1
    return np.ndim(transmat) > 2


def _flat_matrices(transmat: Any, states: int, data: Sequences) -> Sequences:
    """Matrices that change with time, as rows of sequences that match `data`."""
    is_one_array = data.layout == "flat" or np.ndim(transmat[0]) == 2
    stacks = [transmat] if is_one_array else list(transmat)
    frames = [data.n_frames] if is_one_array else data.lengths.tolist()
    if len(stacks) != len(frames):
        raise ValueError(f"transmat has {len(stacks)} sequences, but {data.name} has {len(frames)}")
    flat = []
    for stack, count in zip(stacks, frames, strict=True):
        if sparse.issparse(stack[0]):
            raise ValueError("a transmat that changes with time must be dense")
        if np.shape(stack) != (count, states, states):
            raise ValueError(
                f"transmat must have the shape {(count, states, states)}, not {np.shape(stack)}: "
                "matrix t sets the move into frame t, and a sequence's first is not used"
            )
        flat.append(np.reshape(stack, (count, -1)))
    if is_one_array:
        return as_sequences(flat[0], data.lengths, name="transmat")
    return as_sequences(flat, name="transmat")


def _per_sequence(scores: np.ndarray, data: Sequences, lengths: ArrayLike | None) -> Any:
    return float(scores[0, 0]) if data.layout == "flat" and lengths is None else scores[:, 0]
