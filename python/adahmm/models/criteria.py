"""Likelihoods that can be compared between models."""

import functools
import math
from collections.abc import Collection
from typing import Any, NamedTuple, Self

import numpy as np

from adahmm._data.sequences import Corpus, Sequences
from adahmm.emissions.collapse import passing_shares
from adahmm.models.constraints import Constraints
from adahmm.models.inference import emission_scores, log_likelihood
from adahmm.models.likelihood.coordinates import Coordinates
from adahmm.models.model import Model
from adahmm.models.steps import Weights, e_step


def collapse_penalty(model: Model, corpus: Corpus, weights: Weights = None) -> float:
    """The nats that the model owes to states that have collapsed on tied values."""
    emission, p = model.emission, model.parameters
    if not emission.collapsed(p).any():
        return 0.0
    statistics = e_step(model, corpus, weights)
    counts = statistics.starts + statistics.transitions.sum(axis=0)
    shares = passing_shares(counts, statistics.transitions.diagonal())
    return float((shares * emission.collapse_penalties(p, statistics.emissions, counts)).sum())


def count_parameters(
    model: Model, constraints: Constraints, free: Collection[str], counts: dict[str, Any]
) -> int:
    """The free ones, less those that the data of a fit with these `counts` had no use for."""
    unseen = {}
    if counts:
        unseen = model.emission.unseen(model.parameters, counts["emissions"])
        if not (counts["transitions"].any() or constraints.is_stationary):
            unseen |= dict.fromkeys(model.chain.domains.keys() - {"startprob"}, True)
    return len(Coordinates(model, constraints, free, unseen))


def _count_observed(model: Model, corpus: Corpus) -> int:
    """The frames that have a score, unlike padding, or the first ones of a regression on lags."""
    if not model.chain.is_mixture:
        tied, p = model.emission.tied, model.parameters
        model = model.at({n: p[n][:2] for n in model.emission.domains if n not in tied})
    return corpus.total(functools.partial(_count_scored, model))


def _count_scored(model: Model, part: Sequences, _: None) -> int:
    return int(np.count_nonzero(np.abs(emission_scores(model, part)).max(axis=1) > 1e-6))


class Criteria(NamedTuple):
    log_likelihood: float
    collapse_penalty: float
    aic: float
    bic: float

    @classmethod
    def of(cls, model: Model, corpus: Corpus, n_parameters: int) -> Self:
        """-2 (log-likelihood - collapse penalty), plus 2 or log(frames seen) a parameter."""
        score = log_likelihood(model, corpus)
        penalty = collapse_penalty(model, corpus) if np.isfinite(score) else 0
        deviance, each = -2 * (score - penalty), math.log(_count_observed(model, corpus) or 1)
        return cls(score, penalty, deviance + 2 * n_parameters, deviance + each * n_parameters)
