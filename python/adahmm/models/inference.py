"""What a model makes of data. The functions that take a `part` suit `Corpus.map`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences, join
from adahmm._support.resources import Threads, require_memory
from adahmm.emissions.factors import Factor
from adahmm.kernels import Decoded, KernelChain
from adahmm.models.model import Model
from adahmm.models.statistics import Statistics


def _job(
    model: Model, part: Sequences
) -> tuple[Sequences, tuple[Factor, ...], KernelChain, Threads]:
    """The first arguments of every kernel that runs a chain."""
    factors = model.factors(part) + model.first_factors(part)
    return part, factors, model.chain.for_kernels(model.parameters, part), model.threads


def emission_scores(model: Model, part: Sequences, _: None = None) -> np.ndarray:
    """(frames, states) log p(frame | state)."""
    return core.native.emission_scores(part, model.factors(part), model.threads)


def sequence_scores(model: Model, part: Sequences, _: None = None) -> np.ndarray:
    """(sequences,) log p(sequence), by the forward recursion."""
    scores, _filtered = core.native.forward(*_job(model, part), False, False)
    return scores[:, 0]


def log_likelihood(model: Model, corpus: Corpus) -> float:
    if model.chain.is_mixture:
        return float(corpus.total(lambda part, _: emission_scores(model, part).sum()))
    return _total(corpus.joined(functools.partial(sequence_scores, model)))


def filtered(model: Model, part: Sequences, _: None = None) -> np.ndarray:
    """(frames, states) P(state | the frames so far)."""
    _scores, probabilities = core.native.forward(*_job(model, part), True, True)
    return probabilities


def posteriors(model: Model, part: Sequences, weights: np.ndarray | None = None) -> np.ndarray:
    """(frames, states) P(state | the whole sequence), times the `weights`."""
    if model.chain.is_mixture:
        return np.ones((part.n_frames, 1)) if weights is None else weights[:, None]
    _, probabilities, _ = core.native.forward_backward(*_job(model, part), weights, False)
    return probabilities


def best_paths(model: Model, corpus: Corpus) -> Decoded:
    """Viterbi."""
    require_memory(8 * corpus.n_frames, "a state for each frame of X")
    scores, paths = zip(*corpus.map(functools.partial(_viterbi, model)), strict=True)
    return Decoded(_total(join(scores)), corpus.like_input(join(paths)))


def _viterbi(model: Model, part: Sequences, _: None) -> tuple[np.ndarray, np.ndarray]:
    _data, factors, chain, threads = _job(model, part)
    scores, path = core.native.viterbi(part, factors, chain, threads)
    return scores, path if chain.columns is None else chain.columns[path]


def draw_paths(model: Model, part: Sequences, uniforms: np.ndarray) -> np.ndarray:
    """A path from the posterior for each column of the (frames, paths) `uniforms`."""
    _, factors, chain, threads = _job(model, part)
    require_memory(16 * part.lengths.max() * len(chain.start), "the chances of every state")
    return core.native.draw_paths(part, factors, chain, threads, uniforms)


def expected_statistics(model: Model, part: Sequences, weights: np.ndarray | None) -> Statistics:
    """The sufficient statistics, averaged over the posterior of the states."""
    p, own = model.parameters, 0.0
    if model.chain.is_mixture:
        total, sums = core.native.mixture_statistics(
            part, model.factors(part), model.threads, weights
        )
        frames = part.n_frames if weights is None else weights.sum()
        starts, transitions = np.zeros(1), np.zeros((1, 1))
    else:
        total, frames, starts, counts, sums = core.native.expect(*_job(model, part), weights)
        starts, transitions, own = model.chain.collect(p, starts, counts)
    emissions = model.emission.collect(p, iter(sums), part)
    first = model.first_state.collect(p, sums[-1], part) if model.first_state else 0.0
    return Statistics(total, frames, starts, transitions, emissions, own, first)


def per_frame(
    compute: Callable[[Model, Sequences, None], np.ndarray],
    model: Model,
    corpus: Corpus,
    width: int | None = None,
) -> Any:
    """What `compute` gives for each frame: `width` values, or else one for each state."""
    width = width or len(model.parameters["startprob"])
    require_memory(8 * corpus.n_frames * width, f"{width} values for each frame of X")
    return corpus.like_input(corpus.joined(functools.partial(compute, model)))


def _total(scores: np.ndarray) -> float:
    return scores.item() if len(scores) == 1 else float(scores.sum())
