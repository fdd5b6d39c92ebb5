"""The one EM loop, shared by the mixture and the HMMs."""

import functools
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from adahmm._data.sequences import Corpus
from adahmm._data.spread import Selection
from adahmm._support.progress import Progress
from adahmm.emissions.base import Parameters
from adahmm.models.ascent import Momentum, has_converged
from adahmm.models.constraints import Constraints
from adahmm.models.model import Model
from adahmm.models.statistics import Statistics
from adahmm.models.steps import Weights, em_step, maximum_likelihood, retained_counts
from adahmm.models.topology import Topology


class Problem(NamedTuple):
    """What a fit is given, beside the model."""

    corpus: Corpus
    weights: Weights
    counted: Selection
    """The frames whose weight is not zero."""
    given: Parameters
    """Starting values. The others are found from the data."""
    free: Collection[str]
    """The parameters that may change."""
    constraints: Constraints
    is_exchangeable: bool
    """Whether there are several states, and nothing but the frames tells them apart."""
    topology: Topology
    max_iter: int
    tol: float
    n_init: int
    search: bool
    rng: np.random.Generator
    progress: Callable[[int], Progress]
    """Makes a bar for so many steps."""


class EMResult(NamedTuple):
    model: Model
    counts: dict[str, Any]
    """See `retained_counts`."""
    history: list[float]
    """The log-likelihood before each step's update."""
    converged: bool


def run_em(start: Model, problem: Problem, bar: Progress) -> EMResult:
    """EM with momentum, until little is left to gain. With `tol=0` it is plain EM."""
    corpus, weights, free, tol = problem.corpus, problem.weights, problem.free, problem.tol
    update = functools.partial(maximum_likelihood, free)
    if not problem.constraints.suit_em:
        update = functools.partial(_within, problem.constraints, free)
    momentum = Momentum({name: domain for name, domain in start.domains.items() if name in free})
    history: list[float] = []
    model, converged = floored(start, free), False
    while len(history) < problem.max_iter and not converged:
        ahead = model
        if history and tol > 0:
            carried = momentum.advance(history[-1:], model.parameters)
            ahead = floored(model.at(carried), free) if momentum.strengths[0] else model
        stepped, statistics = em_step(ahead, corpus, weights, update)
        if momentum.undoes(0, statistics.log_likelihood):
            stepped, statistics = em_step(model, corpus, weights, update)
        model = stepped
        history.append(statistics.log_likelihood)
        converged = has_converged(history, tol * statistics.n_frames)
        bar.update()
    counts = retained_counts(model, statistics) if history else {}
    return EMResult(model, counts, history, converged)


def _within(
    constraints: Constraints, names: Collection[str], model: Model, statistics: Statistics
) -> Model:
    """The M-step, moved to meet the constraints. It need not gain, so it only leads to a start."""
    new = maximum_likelihood(names, model, statistics)
    counts = statistics.starts + statistics.transitions.sum(axis=0)
    return new.at(constraints.impose(new.parameters, new.domains, counts))


def floored(model: Model, names: Collection[str]) -> Model:
    """From beyond a floor, a step could lower the likelihood."""
    return model.at(model.emission.floored(model.parameters, names, model.threads))
