"""A whole fit: EM from each of some starts, of which the best is kept."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from adahmm import core
from adahmm._data.sequences import Sequences, positions_within
from adahmm._data.spans import UNKNOWN
from adahmm._support.progress import Progress
from adahmm.emissions.base import Parameters
from adahmm.models import inference
from adahmm.models.ascent import has_converged
from adahmm.models.chains.known_states import PartlyKnown
from adahmm.models.chains.plain import PlainChain
from adahmm.models.criteria import collapse_penalty
from adahmm.models.em import EMResult, Problem, run_em
from adahmm.models.likelihood.climb import climb
from adahmm.models.model import Model, renumbered
from adahmm.models.starts.search import (
    choose_start,
    clearly_best,
    starting_sample,
)
from adahmm.models.steps import total_weight

# For a simpler fit that is only a start: the model's own limits are for what follows.
_START_ITERATIONS, _START_TOL = 300, 1e-5
# A small search is worth ending at the very peak: within so many more steps, to so many nats.
_REFINING_STEPS, _REFINED = 100, 1e-7
_BLUR = 1e-3


def fit_model(model: Model, problem: Problem) -> EMResult:
    """By EM. Where no M-step is exact, that gives the start of a direct climb."""
    constraints, first, given = problem.constraints, model.first_state, problem.given
    # The search for a start has a plain chain, which cannot see what is fixed in a richer one.
    unseen = {"transition_slopes", "start_slopes", *["transmat"] * (not model.chain.is_plain)}
    may_renumber = bool(unseen & constraints.fixed.keys()) and (
        given.keys() <= constraints.whole.keys() and not isinstance(problem.corpus, PartlyKnown)
    )
    if constraints.suit_em and not first and not may_renumber:
        return _fit_by_em(model, problem)
    start = model.at(given if given.keys() >= model.domains.keys() else _unbound(model, problem))
    with problem.progress(problem.max_iter) as bar:

        def from_order(order: np.ndarray | None) -> EMResult:
            own = start if order is None else renumbered(start, order)
            return climb(own.at(constraints.impose(own.parameters, own.domains)), problem, bar)

        return _best_numbering(from_order, problem) if may_renumber else from_order(None)


def _unbound(model: Model, problem: Problem) -> Parameters:
    """EM's fit, which meets the constraints only roughly and has no `start_on`."""
    first, given = model.first_state, problem.given
    simpler = Model(model.chain, model.emission, {}, model.n_jobs)
    own = {name: given[name] for name in simpler.domains if name in given}
    briefly = problem._replace(given=own, max_iter=min(problem.max_iter, _START_ITERATIONS))
    p = _fit_by_em(simpler, briefly).model.parameters
    if first:
        p |= first.start(problem.topology.n_states, problem.corpus)
    # A probability that EM had no use for may be needed now.
    for name in ["startprob"] * bool(first) + ["transmat"] * problem.constraints.is_stationary:
        if name in problem.free:
            flat = (p[name] > 0) / (p[name] > 0).sum(axis=-1, keepdims=True)
            p[name] = p[name] + _BLUR * (flat - p[name])
    return p | {name: given[name] for name in given.keys() - own.keys()}


def _best_numbering(fit: Callable[[np.ndarray], EMResult], problem: Problem) -> EMResult:
    """Local search over the states' order, in which up to three change places at a time.

    Orders that put the same constraints on the same states are tried once.
    """
    allowed, constraints = problem.topology.allowed, problem.constraints
    size, tried = len(allowed), dict[bytes, tuple[float, np.ndarray, EMResult]]()
    best = np.arange(size)
    while True:
        for places in itertools.combinations(range(size), min(size, 3)):
            for moved in itertools.permutations(places):
                order = best.copy()
                order[[*places]] = best[[*moved]]
                roles = constraints.roles(order.argsort())
                if roles not in tried and (allowed[order][:, order] == allowed).all():
                    result = fit(order)
                    tried[roles] = sum(result.history[-1:]), order, result
        _, leader, result = max(tried.values(), key=lambda each: each[0])
        if (leader == best).all():
            return result
        best = leader


def _fit_by_em(model: Model, problem: Problem) -> EMResult:
    """Richer chains, and states that are partly known, start from a simpler fit."""
    corpus = problem.corpus
    if problem.given.keys() >= model.domains.keys():
        return _fit_from(model.at(problem.given), problem)
    starts: Iterable[Parameters]
    if not model.chain.is_plain:
        plain = _fit_plain(model, problem).parameters
        starts = [model.chain.start(plain, corpus.lengths)]
    elif isinstance(corpus, PartlyKnown):
        starts = _starts_from_known(model, corpus, problem)
    else:
        result = _fit_afresh(model, problem)
        return _in_order(result) if problem.is_exchangeable else result
    results = (_fit_from(model.at(p | problem.given), problem) for p in starts)
    return max(results, key=lambda result: result.history[-1:])


def _fit_from(start: Model, problem: Problem) -> EMResult:
    with problem.progress(problem.max_iter) as bar:
        return run_em(start, problem, bar)


def _fit_afresh(model: Model, problem: Problem) -> EMResult:
    corpus, weights, sample = problem.corpus, problem.weights, starting_sample(model, problem)

    def objective(result: EMResult) -> float:
        return sum(result.history[-1:]) - collapse_penalty(result.model, corpus, weights)

    with problem.progress(problem.n_init * problem.max_iter) as bar:
        starts = (choose_start(model, sample, problem) for _ in range(problem.n_init))
        results = (_finish(*each, problem, bar) for each in starts)
        if problem.n_init == 1:
            return next(results)
        scored = ((objective(result), result) for result in results)
        return clearly_best(scored, total_weight(model, corpus, weights))


def _finish(start: Model, refines: bool, problem: Problem, bar: Progress) -> EMResult:
    result = run_em(start, problem, bar)
    if not (refines and problem.constraints.suit_em):
        return result
    steps = min(_REFINING_STEPS, problem.max_iter - len(result.history))
    tol = _REFINED / total_weight(result.model, problem.corpus, problem.weights)
    if not (result.converged and steps) or has_converged(result.history, _REFINED):
        return result
    more = run_em(result.model, problem._replace(max_iter=steps, tol=tol), bar)
    return more._replace(history=result.history + more.history, converged=True)


def _fit_plain(model: Model, problem: Problem) -> Model:
    """The same emission on a plain chain, with the given values held fixed."""
    plain, relax = Model(PlainChain(), model.emission, {}, model.n_jobs), model.chain.relax
    given = {name: problem.given[name] for name in plain.domains if name in problem.given}
    if "transmat" in given:
        given["transmat"] = relax(given["transmat"])
    if not (missing := plain.domains.keys() - given.keys()):
        return plain.at(given)
    simpler = problem._replace(
        given=given,
        free=missing & set(problem.free),
        constraints=problem.constraints.only(model.emission.domains),
        topology=problem.topology._replace(allowed=relax(1.0 * problem.topology.allowed) > 0),
        max_iter=_START_ITERATIONS,
        tol=_START_TOL,
    )
    return fit_model(plain, simpler).model


def _starts_from_known(model: Model, corpus: PartlyKnown, problem: Problem) -> Iterator[Parameters]:
    """The known frames alone may be too few, and a fit without them may find other states."""
    topology = problem.topology
    positions, states = corpus.examples(problem.counted, topology.n_states)
    memberships = np.eye(topology.n_states)[states]
    if len(positions):
        frames = corpus.frames_at(positions)
        breaks = (np.diff(positions) > 1) | np.isin(positions[1:], corpus.offsets)
        runs = Sequences([frames], np.diff(np.flatnonzero(np.r_[True, breaks, True])))
        chain = topology.start(core.native.pair_counts(states, runs.lengths, topology.n_states))
        yield chain | model.emission.start(runs, memberships, problem.rng, model.threads)
        if UNKNOWN not in corpus.states:
            return
    unaided = _fit_plain(model, problem._replace(corpus=corpus.corpus))
    if not problem.given and topology.allowed.all():
        from scipy.optimize import linear_sum_assignment

        smooth = functools.partial(_posteriors_at, unaided)
        found = corpus.corpus.joined(smooth, positions_within(positions))
        unaided = renumbered(unaided, linear_sum_assignment(memberships.T @ found, True)[1])
    # A move that the unaided fit had no use for may be one that the known states need.
    p = unaided.parameters
    yield p | {name: 0.99 * p[name] + 0.01 * flat for name, flat in topology.start().items()}


def _posteriors_at(model: Model, part: Sequences, positions: np.ndarray) -> np.ndarray:
    return inference.posteriors(model, part)[positions]


def _in_order(result: EMResult) -> EMResult:
    """With the states sorted by their means, so that the seed has no say in their numbers."""
    emission, p = result.model.emission, result.model.parameters
    means, variances = emission.moments(p)
    leading = p[emission.leading[0]].reshape(len(means), -1)
    order = _rising_order(itertools.chain(means.T, leading.T, variances.T))
    if counts := {name: _reorder(each, order) for name, each in result.counts.items()}:
        counts["transitions"] = counts["transitions"].take(order, 1)
    return result._replace(model=renumbered(result.model, order), counts=counts)


def _rising_order(keys: Iterable[np.ndarray]) -> np.ndarray:
    """The order of the states by the first of the (states,) `keys` in which they differ."""
    for key in keys:
        order = key.argsort(kind="stable")
        least, most = key.item(order[0]), key.item(order[-1])
        # Rounding must not decide on a column in which the states agree, such as a constant one.
        if most - least > 1e-13 * max(-least, most):
            return order
    return np.arange(len(key))


def _reorder(retained: Any, order: np.ndarray) -> Any:
    if isinstance(retained, list):
        return type(retained)(_reorder(each, order) for each in retained)
    return retained.take(order, 0)
