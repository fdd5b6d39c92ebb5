"""The search for a start: a short trial of each candidate, and then a race."""

import functools
from collections.abc import Collection, Iterable
from typing import TypeVar

import numpy as np

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences
from adahmm.emissions.prior import Prior
from adahmm.models import inference
from adahmm.models.em import Problem
from adahmm.models.model import Model
from adahmm.models.starts.proposals import has_own_start, propose
from adahmm.models.starts.race import FIRST_HEAT, TIE, Outcome, Race
from adahmm.models.starts.sample import Sample, sample_rows, sample_runs, sample_wholes
from adahmm.models.steps import m_step
from adahmm.models.topology import is_ordered

# Nats a frame. Starts often reach one optimum with their states in different orders, and rounding
# must not choose among those.
_LEAST_LEAD = 1e-4
# Up to this many frames, starts race on all of them. Beyond, they race on a few.
_MOST_RACED, _FEW_RACED = 2**14, 2**11
# A model that needs a larger sample than this is too costly to race.
_LARGEST_NEED = 2**12
_MOST_STATES = 16
# Where a race is close, the search goes on: on so many frames times states times columns.
_MOST_CELLS, _MOST_RACES = 2**19, 4

Candidate = TypeVar("Candidate")


def starting_sample(model: Model, problem: Problem, least: int = 0) -> Sample:
    data = problem.corpus, problem.counted, problem.weights
    least = max(least, model.emission.least_sample(problem.topology.n_states))
    outliers = functools.partial(_outliers, model)
    if model.chain.is_mixture:
        return sample_rows(*data, least, outliers)
    if problem.counted.n_frames <= _MOST_RACED and races(model, problem):
        least = problem.counted.n_frames
    if is_ordered(problem.topology.allowed):
        return sample_wholes(*data, least)
    return sample_runs(*data, least, outliers)


def choose_start(model: Model, sample: Sample, problem: Problem) -> tuple[Model, bool]:
    """The start, and whether it has won a race on all the data."""
    starts = [model.at(p | problem.given) for p in propose(model, sample, problem)]
    is_race = races(model, problem)
    # A trial on all the data, against no rival, is only more steps than were asked for.
    if len(starts) == 1 and sample.share == 1 and (is_race or problem.tol == 0):
        start = starts[0]
    else:
        free = set(problem.free) - set(problem.given)
        start = clearly_best((_trial(each, sample, free) for each in starts), len(sample.frames))
    try:
        return _raced(start, sample, problem) if is_race else (start, False)
    except ValueError:  # The full E-step reports a bad value, with its true place.
        return start, False


def clearly_best(scored: Iterable[tuple[float, Candidate]], n_frames: float) -> Candidate:
    """The one of highest log-likelihood, but the earlier of two that nearly tie."""
    lead = _LEAST_LEAD * n_frames
    return functools.reduce(lambda old, new: new if new[0] > old[0] + lead else old, scored)[1]


def _trial(model: Model, sample: Sample, names: Collection[str]) -> tuple[float, Model]:
    # A trial costs about one full iteration, or three if the sample is all the data.
    for _ in range(max(3, round(min(1 / sample.share, 12)))):
        try:
            statistics = inference.expected_statistics(model, sample.sequences, sample.weights)
        except ValueError:
            # Given values may rule out an excerpt. The full E-step reports any real fault.
            return -np.inf, model
        # The prior stops a part that has few frames in the sample from collapsing on them.
        model = m_step(model, statistics, names, Prior(relevance=1.0))
    return statistics.log_likelihood, model


def races(model: Model, problem: Problem) -> bool:
    size = problem.topology.n_states
    return (
        problem.search
        and problem.tol > 0
        and problem.max_iter >= FIRST_HEAT
        and not has_own_start(model, problem)
        and 1 < size <= _MOST_STATES
        and model.emission.least_sample(size) <= _LARGEST_NEED
    )


def _raced(start: Model, sample: Sample, problem: Problem) -> tuple[Model, bool]:
    size, is_whole = problem.topology.n_states, sample.share == 1
    track = (
        sample if is_whole else sample.thinned(max(_FEW_RACED, start.emission.least_sample(size)))
    )
    first = Race(start, track, problem).run(problem.max_iter)
    affordable = _MOST_CELLS // (size * start.emission.width)
    # One race seldom misses where any state can take any part, and all the frames are seen.
    is_easy = is_whole and problem.is_exchangeable and not start.emission.tied
    if first.is_close and not is_easy and len(track.frames) < affordable:
        if is_whole:
            return _raced_again(start, first, sample, problem), True
        wider = starting_sample(start, problem, affordable)
        first = Race(first.winner, wider, problem).run(problem.max_iter)
        return _raced_again(start, first, wider, problem), wider.share == 1
    if is_whole:
        return first.winner, True
    # The few frames may lack a rare cluster, so their winner must prove itself on the sample.
    scored = (
        ((sample.weights * inference.sequence_scores(model, sample.sequences)).sum(), model)
        for model in (start, first.winner)
    )
    return clearly_best(scored, len(sample.frames)), False


def _raced_again(start: Model, best: Outcome, sample: Sample, problem: Problem) -> Model:
    """Fresh races, until two agree on the best."""
    for _ in range(_MOST_RACES - 1):
        new = Race(start, sample, problem).run(problem.max_iter)
        if abs(new.score - best.score) < TIE:
            break
        best = max(best, new, key=lambda outcome: outcome.score)
    return best.winner


def _outliers(model: Model, corpus: Corpus) -> np.ndarray:
    """Their positions. One that the start had not seen would drag a state off its cluster."""
    if not (usual := model.emission.usual_ranges()):
        return np.arange(0)
    bounds = np.repeat([[-np.inf], [np.inf]], corpus.n_features, axis=1)
    bounds[:, list(usual)] = np.transpose(list(usual.values()))

    def find(part: Sequences, first: int) -> np.ndarray:
        return first + core.native.far_frames(part, bounds[0], bounds[1], model.threads)

    return corpus.joined(find, lambda sequences, frames: frames.start)
