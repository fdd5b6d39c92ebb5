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
from adahmm.models.starts.proposals import propose
from adahmm.models.starts.race import FIRST_HEAT, Race
from adahmm.models.starts.sample import Sample, sample_rows, sample_runs, sample_wholes
from adahmm.models.steps import m_step
from adahmm.models.topology import is_complete, is_ordered

# Nats a frame. Starts often reach one optimum with their states in different orders, and rounding
# must not choose among those.
_LEAST_LEAD = 1e-4
# Up to this many frames, starts race on all of them. Beyond, they run one heat on a few.
_MOST_RACED, _FEW_RACED = 2**14, 2**11
# A model that needs a larger sample than this is too costly to race.
_LARGEST_NEED = 2**12
_MOST_STATES = 16

Candidate = TypeVar("Candidate")


def states_are_exchangeable(problem: Problem) -> bool:
    """Whether there are several states, and nothing but the frames tells them apart."""
    allowed, is_free = problem.topology.allowed, not (problem.is_constrained or problem.given)
    return is_free and len(allowed) > 1 and is_complete(allowed)


def starting_sample(model: Model, problem: Problem) -> Sample:
    data = problem.corpus, problem.counted, problem.weights
    least = model.emission.least_sample(problem.topology.n_states)
    outliers = functools.partial(_outliers, model)
    if model.chain.is_mixture:
        return sample_rows(*data, least, outliers)
    if is_ordered(problem.topology.allowed):
        return sample_wholes(*data, least)
    takes_all = problem.counted.n_frames <= _MOST_RACED and _races(model, problem)
    return sample_runs(*data, problem.counted.n_frames if takes_all else least, outliers)


def choose_start(model: Model, sample: Sample, problem: Problem) -> Model:
    starts = [model.at(p | problem.given) for p in propose(model, sample, problem)]
    races = _races(model, problem)
    # A trial on all the data, against no rival, is only more steps than were asked for.
    if len(starts) == 1 and sample.share == 1 and (races or problem.tol == 0):
        start = starts[0]
    else:
        free = set(problem.free) - set(problem.given)
        start = clearly_best((_trial(each, sample, free) for each in starts), len(sample.frames))
    return _raced(start, sample, problem) if races else start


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


def _races(model: Model, problem: Problem) -> bool:
    size = problem.topology.n_states
    return (
        problem.search
        and problem.tol > 0
        and problem.max_iter >= FIRST_HEAT
        and states_are_exchangeable(problem)
        and not model.emission.tied
        and size <= _MOST_STATES
        and model.emission.least_sample(size) <= _LARGEST_NEED
    )


def _raced(start: Model, sample: Sample, problem: Problem) -> Model:
    is_whole, least = sample.share == 1, start.emission.least_sample(problem.topology.n_states)
    track = sample if is_whole else sample.thinned(max(_FEW_RACED, least))
    race = Race(start.emission, track, problem.rng, start.threads)
    try:
        winner = start.at(race.run(start.parameters, problem.max_iter if is_whole else FIRST_HEAT))
    except ValueError:  # The full E-step reports a bad value, with its true place.
        return start
    if is_whole:
        return winner
    # The few frames may lack a rare cluster, so their winner must prove itself on the sample.
    scored = (
        ((sample.weights * inference.sequence_scores(model, sample.sequences)).sum(), model)
        for model in (start, winner)
    )
    return clearly_best(scored, len(sample.frames))


def _outliers(model: Model, corpus: Corpus) -> np.ndarray:
    """Their positions. One that the start had not seen would drag a state off its cluster."""
    if not (usual := model.emission.usual_ranges()):
        return np.arange(0)
    bounds = np.repeat([[-np.inf], [np.inf]], corpus.n_features, axis=1)
    bounds[:, list(usual)] = np.transpose(list(usual.values()))

    def find(part: Sequences, first: int) -> np.ndarray:
        return first + core.native.far_frames(part, bounds[0], bounds[1], model.threads)

    return corpus.joined(find, lambda sequences, frames: frames.start)
