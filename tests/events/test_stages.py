"""The default method's chain, against the general kernels and direct calculations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import lognorm

from adahmm import kernels
from adahmm.events.data.durations import LogNormalDurations
from adahmm.events.decoding.chain import FrameScores
from adahmm.events.decoding.general import log
from adahmm.events.decoding.rules import Grammar
from adahmm.events.decoding.stages import Confidence, StageChain, Stages
from adahmm.events.options import Options


def make_chain(medians, rng, n_draws=24, deviation=0.6):
    size = len(medians)
    durations = LogNormalDurations(
        np.array(medians, float), np.full(size, deviation), np.ones(size), 9.0
    )
    rules = Grammar(np.ones(size), 1 - np.eye(size), np.ones(size), np.ones(size, int))
    successions = rng.dirichlet(np.full(size, 5), size) * rules.successions + 1e-9
    stages = Stages.lasting(durations, 1, Options())
    return StageChain(stages, successions, rules, Confidence(1, 0, 0), n_draws, 0.15, 0.03, 99)


def typed(table):
    """From a column for each phase and class, one for the boundary, and one for each class."""
    size = table.shape[1] // 4
    return FrameScores(table[:, : 3 * size].reshape(-1, 3, size), table[:, 3 * size])


def dense(chain):
    """(states, states) moves within events and between them; a state is stage * classes + class."""
    stages = chain.stages
    entry, stay, advance, exit = stages.entry, stages.stay, stages.advance, stages.exit
    size = entry.shape[1]
    within = np.diag(stay.ravel()) + np.diag(advance.ravel()[:-size], size)
    between = np.einsum("si,ij,tj->sitj", exit, chain.successions, entry)
    return within, between.reshape(within.shape)


@pytest.mark.parametrize(("n_classes", "n_frames"), [(2, 1), (3, 1500), (11, 60)])
def test_smoothing_equals_the_general_kernel(n_classes, n_frames, rng, each_build):
    chain = make_chain(rng.uniform(2, 30, n_classes), rng)
    scores = rng.normal(size=(n_frames, 4 * n_classes + 1)).astype(np.float32)
    (found,) = chain.smooth([typed(scores)], 1)

    within, between = dense(chain)
    moves = within + np.exp(scores[:, 3 * n_classes, None, None].astype(float)) * between
    columns = (np.array(chain.stages.phases)[:, None] * n_classes + np.arange(n_classes)).ravel()
    start = chain.stages.frames.ravel() @ moves[0]
    arguments = log(start), log(moves), np.float64(scores[:, columns])
    posteriors = kernels.forward_backward(*arguments, log=True).posteriors
    assert_allclose(found.posteriors, posteriors.reshape(n_frames, -1, n_classes).sum(1), atol=1e-5)
    filtered = kernels.forward(*arguments, log=True).filtered[-1]
    assert_allclose(found.belief.ravel() / found.belief.sum(), filtered, atol=1e-6)
    assert [0, *found.events.stops] == [*found.events.starts, n_frames]


def test_successions_are_the_gradient_of_the_likelihood(rng):
    chain, scores = make_chain([4, 9, 6], rng), rng.normal(size=(80, 13)).astype(np.float32)
    scores[:, 9] = 0
    columns = (np.array(chain.stages.phases)[:, None] * 3 + np.arange(3)).ravel()

    def likelihood():
        moves = sum(dense(chain))
        start, emissions = chain.stages.frames.ravel() @ moves, np.float64(scores[:, columns])
        return kernels.forward(log(start), log(moves), emissions, log=True).log_likelihood

    (found,) = chain.smooth([typed(scores)], 1, draws=False)
    expected, before = found.successions[0, 2], likelihood()
    chain.successions[0, 2] *= np.exp(1e-5)
    assert (likelihood() - before) / 1e-5 == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("median", "deviation"), [(8, 0.4), (200, 0.5), (60, 1.2)])
def test_the_stages_last_as_long_as_the_events(median, deviation, rng):
    chain = make_chain([median, median], rng, deviation=deviation)
    within, alive, survival = dense(chain)[0], chain.stages.entry.ravel() / 2, []
    for _ in range(20 * median):
        alive = alive @ within
        survival.append(alive.sum())
    wanted = lognorm(deviation, scale=median).sf(np.arange(len(survival)) + 1.5)
    assert np.abs(survival - wanted).max() < 0.08


def test_a_doubtful_short_event_is_kept_if_it_has_a_fair_chance(rng):
    chain = make_chain([10, 10], rng, n_draws=200)

    def decoded(evidence):
        scores = np.zeros((30, 9), np.float32)
        scores[:, 1:6:2] = -30
        scores[12:18, 1:6:2] = evidence
        (found,) = chain.smooth([typed(scores)], 1)
        return found.posteriors[15, 1], found.events.codes.tolist()

    results = [decoded(evidence) for evidence in np.linspace(-1.5, 3, 46)]
    assert {tuple(labels) for chance, labels in results if chance < 0.1} == {(0,)}
    assert {tuple(labels) for chance, labels in results if chance > 0.9} == {(0, 1, 0)}
