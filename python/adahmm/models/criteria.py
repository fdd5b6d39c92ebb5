"""Likelihoods that can be compared between models."""

import math
from typing import NamedTuple, Self

import numpy as np

from adahmm._data.sequences import Corpus
from adahmm.emissions.collapse import passing_shares
from adahmm.models.inference import log_likelihood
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


class Criteria(NamedTuple):
    log_likelihood: float
    collapse_penalty: float
    aic: float
    bic: float

    @classmethod
    def of(cls, model: Model, corpus: Corpus, n_parameters: int) -> Self:
        """-2 (log-likelihood - collapse penalty), plus 2 or log(frames) for each parameter."""
        score = log_likelihood(model, corpus)
        penalty = collapse_penalty(model, corpus) if np.isfinite(score) else 0
        deviance, each = -2 * (score - penalty), math.log(corpus.n_frames)
        return cls(score, penalty, deviance + 2 * n_parameters, deviance + each * n_parameters)
