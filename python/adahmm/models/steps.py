"""One step of EM, and its two variants: MAP adaptation, and learning from one more batch.

`weights` has one for each sequence or, for a mixture, for each frame.
"""

import functools
import math
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np

from adahmm._data.sequences import Corpus, Sequences
from adahmm.emissions.base import Parameters
from adahmm.emissions.prior import Prior
from adahmm.emissions.sums import is_finite
from adahmm.models import inference
from adahmm.models.model import Model
from adahmm.models.statistics import Statistics

# How many times larger than a variance the sums may be that it is a difference of.
_MOST_IN_FLOAT32, _MOST_IN_FLOAT64 = 1e3, 1e5

Weights = np.ndarray | None
Update = Callable[[Model, Statistics], Model]


def e_step(
    model: Model,
    corpus: Corpus,
    weights: Weights,
    on_part: Callable[[Model, Sequences, Weights], Statistics] = inference.expected_statistics,
) -> Statistics:
    expect = functools.partial(on_part, model)
    if weights is None:
        total = corpus.total(expect)
    else:
        # Weights far from 1 would vanish or overflow in float32. A power of 2 scales them exactly.
        exponent = math.frexp(np.abs(weights).max())[1] - 1

        def own_weights(sequences: slice, frames: slice) -> np.ndarray:
            return np.ldexp(weights[frames if model.chain.is_mixture else sequences], -exponent)

        total = corpus.total(expect, own_weights)
        if exponent:
            with np.errstate(over="ignore"):
                total *= 2.0**exponent
    if not is_finite(total.emissions):
        raise ValueError("X or sample_weight is too large: sums of squares overflow")
    return total


def m_step(model: Model, statistics: Statistics, names: Collection[str], prior: Prior) -> Model:
    """The model with new values for the parameters in `names`."""
    p = model.parameters
    new = model.emission.maximise(p, statistics.emissions, names, prior, model.threads)
    return model.at(new | model.chain.maximise(p, statistics, names, prior))


def maximum_likelihood(names: Collection[str], model: Model, statistics: Statistics) -> Model:
    return m_step(model, statistics, names, Prior(least_count=1e-14 * statistics.n_frames))


def em_step(
    model: Model, corpus: Corpus, weights: Weights, update: Update, is_last: bool = False
) -> tuple[Model, Statistics]:
    """An E-step and its `update`.

    Moments are summed about the old means, so a far move loses digits. The step is then repeated in
    float64. If it `is_last`, so that neither the old values nor a later step can mend the loss, the
    frames are also summed again about the new means.
    """

    def cancellation() -> float:
        return model.emission.cancellation(model.parameters, new.parameters)

    new = update(model, statistics := e_step(model, corpus, weights))
    if corpus.may_be_float32 and cancellation() > _MOST_IN_FLOAT32:
        new = update(model, statistics := e_step(model, corpus, weights, in_float64))
    if longer := model.chain.longer_steps(model.parameters, new.parameters):
        new = _line_search(new, longer, corpus, weights)
    if is_last and cancellation() > _MOST_IN_FLOAT64:
        statistics = e_step(new, corpus, weights, functools.partial(_recentred, model))
        new = update(new, statistics)
    return new, statistics


def map_step(
    model: Model, corpus: Corpus, weights: Weights, names: Collection[str], prior: Prior
) -> Model:
    """Each new value is `share * old + (1 - share) * estimate`, with the `prior`'s share."""
    prior = prior._replace(
        least_count=1e-6 * total_weight(model, corpus, weights) / corpus.n_frames
    )
    update = functools.partial(m_step, names=names, prior=prior)
    return em_step(model, corpus, weights, update, not (prior.alpha or prior.relevance))[0]


def online_step(
    model: Model,
    corpus: Corpus,
    weights: Weights,
    names: Collection[str],
    counts: dict[str, Any],
    decay: float,
) -> tuple[Model, dict[str, Any]]:
    """Incremental EM: this batch's statistics join `decay` times those that `counts` imply."""
    starts, transitions = counts["starts"], counts["transitions"]
    emissions = model.emission.implied(model.parameters, counts["emissions"])
    frames = starts.sum() + transitions.sum()
    earlier = Statistics(0.0, frames, starts, transitions, emissions, counts.get("chain", 0.0))
    earlier *= decay

    def update(old: Model, latest: Statistics) -> Model:
        return maximum_likelihood(names, old, latest + earlier)

    new, latest = em_step(model, corpus, weights, update, is_last=not decay)
    return new, retained_counts(model, latest + earlier)


def retained_counts(model: Model, statistics: Statistics) -> dict[str, Any]:
    """The part of the statistics that the parameters do not imply, which `online_step` needs."""
    counts = {"starts": statistics.starts, "transitions": statistics.transitions}
    counts["emissions"] = model.emission.retain(statistics.emissions)
    if not model.chain.is_plain:
        counts["chain"] = model.chain.retain(statistics.chain)
    return counts


def total_weight(model: Model, corpus: Corpus, weights: Weights) -> float:
    """Of all the frames."""
    if weights is None:
        return corpus.n_frames
    return float(np.sum(weights * (1 if model.chain.is_mixture else corpus.lengths)))


def in_float64(model: Model, part: Sequences, weights: Weights) -> Statistics:
    return inference.expected_statistics(model, part.in_float64(), weights)


def _recentred(old: Model, new: Model, part: Sequences, weights: Weights) -> Statistics:
    """The statistics of `old`, with the emissions' moments taken about the means of `new`."""
    part = part.in_float64()
    shares = inference.posteriors(old, part, weights)
    sums = new.emission.weigh(new.parameters, part, shares, new.threads, old.parameters)
    return replace(inference.expected_statistics(old, part, weights), emissions=sums)


def _line_search(model: Model, steps: list[Parameters], corpus: Corpus, weights: Weights) -> Model:
    """`model` after as many of the ever longer `steps` as raise the likelihood."""

    def objective(model: Model) -> float:
        scores = corpus.joined(functools.partial(inference.sequence_scores, model))
        return scores.sum() if weights is None else weights[weights > 0] @ scores[weights > 0]

    best = objective(model)
    for step in steps:
        if not (score := objective(model.at(step))) > best:
            break
        model, best = model.at(step), score
    return model
