"""The parts of a scorer, against slow and direct calculations."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from adahmm import GaussianMixture
from adahmm._data.scaling import Standardiser
from adahmm.events.data.stretch import Stretch
from adahmm.events.formats import format1_parts as parts
from adahmm.events.frame_models.base import ModelOutputs, Posterior
from adahmm.events.frame_models.discriminant import LinearModel
from adahmm.events.frame_models.prototypes import Prototypes
from adahmm.events.frame_models.trees import Trees
from adahmm.events.frame_models.window_classifiers import WindowClassifiers
from adahmm.events.frame_models.windows import Windows
from adahmm.events.scoring.fusion import LogLinearFusion
from adahmm.events.scoring.offsets import fit_shifts
from adahmm.events.scoring.positions import PositionPrior
from adahmm.events.scoring.scorer import FrameScorer
from events import toy

SCALING = Standardiser(np.array([1.0, 0, -1]), np.array([2.0, 1, 0.5]), np.array([1.0, 9, 9]))
SUMMARIES = (("mean", 0), ("mean", 2), ("slope", 3), ("spread", 4), ("step", 2), ("change", 2))
WINDOWS = Windows(SCALING, 3.0, (0, 2), ((0, 1, 3, -1),), SUMMARIES, 1.5, 0.01)


@pytest.fixture
def stretch(rng):
    x = rng.normal(size=(300, 3))
    x[10:17, 0] = np.nan
    return Stretch(x, np.r_[0:130, 200:300:7, 299], None, np.array([0.1, 0, 0.2]))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_windows_equal_their_definitions_and_skip_gaps(stretch, each_build):
    z = 3 * np.arcsinh(SCALING(stretch.recording - stretch.offset)[:, [0, 2]] / 3)
    z = np.pad(z, [(9, 9), (0, 0)], constant_values=np.nan)
    z = np.column_stack([z, np.abs(np.roll(z[:, 0], 1) - np.roll(z[:, 1], -2))])
    rows = WINDOWS.columns([stretch], 1).T
    for row, t in zip(rows, stretch.frames + 9, strict=True):
        mean = np.nanmean(z[t - 2 : t + 3], axis=0)
        slope = 1.5 * (np.nanmean(z[t : t + 4], axis=0) - np.nanmean(z[t - 3 : t + 1], axis=0))
        spread = np.log(np.sqrt(np.nanvar(z[t - 4 : t + 5], axis=0) + 0.01))
        step = 1.5 * (np.nanmean(z[t : t + 2], axis=0) - np.nanmean(z[t - 2 : t], axis=0))
        step *= np.sqrt(np.isfinite([z[t : t + 2], z[t - 2 : t]]).mean(axis=1).min(axis=0))
        change = np.sqrt(np.nansum(step**2) / 3)
        assert_allclose(row, [*z[t], *mean, *slope, *spread, *step, change], atol=1e-5)


def test_the_classifiers_equal_their_models_on_the_windows(stretch, rng, each_build):
    rows = WINDOWS.columns([stretch, stretch], 1).T
    weights, absent = rng.normal(size=(2, 7, rows.shape[1])).astype(np.float32)
    stump = Trees(np.int32([[1, 1, 0], [0, ~1, 0], [0, ~0, 0]]), np.array([0]), 2)
    other = Trees(np.int32([[2, 1, 0], [0, ~0, 0], [0, ~1, 0]]), np.array([0]), 2)
    model = WindowClassifiers(
        WINDOWS, stump, None, 1, other, LinearModel(weights, absent, np.ones(7)), 1, 1
    )
    found = model.outputs([stretch, stretch], 2)
    votes, logits = (posterior.values.T for posterior in found.posteriors)
    linear = np.nan_to_num(rows) @ weights.T + np.isnan(rows) @ absent.T + 1
    assert_allclose(np.c_[votes, logits], np.c_[rows[:, 1] > 0, rows[:, 1] <= 0, linear], atol=1e-4)
    assert_allclose(found.boundary, rows[:, 2] > 0)


def test_prototypes_measure_what_was_observed(stretch, rng, each_build):
    means, reaches, precisions = rng.normal(size=(4, 3)), 1 + rng.random((4, 3)), rng.random(3)
    found = Prototypes(SCALING, means, reaches, precisions).outputs([stretch], 1)
    found = np.c_[found.log_likelihoods.T, found.novelty, found.observed]
    gaps = np.abs(((stretch.values - SCALING.centre) / SCALING.scale)[:, None] - means)
    scores = -np.nansum(gaps**2 * precisions, axis=2) / 2
    nearest, seen = np.nanmax(gaps / reaches, axis=2).min(axis=1), np.isfinite(gaps[:, 0]).mean(1)
    assert_allclose(found, np.c_[scores - scores.max(1, keepdims=True), nearest, seen], atol=1e-4)


def test_fusion_is_a_weighted_mean_of_log_probabilities(rng, each_build):
    votes, logits = rng.dirichlet(np.ones(6), 21), rng.normal(size=(21, 6))
    edge, alone, far = rng.random(21), -3 * rng.random((21, 2)), 1.5 * rng.random(21)
    (wanted, learnt), phases = 1 + rng.random((2, 2, 3)), rng.dirichlet(np.ones(3), 2)
    weights = np.array([0.5, 2])
    fusion = LogLinearFusion(
        prior=wanted,
        phase_shares=phases,
        probability_floor=0.1,
        phase_floor=0.2,
        phase_weight=0.6,
        acoustic_scales=weights,
        likelihood_weight=0.3,
        likelihood_floor=-2.0,
        novel_scores=np.array([0, -4]),
        least_trust=0.05,
        boundary_weight=1.1,
        boundary_floor=0.04,
        boundary_bias=0.7,
    )
    posteriors = [Posterior(votes.T, 1, learnt), Posterior(logits.T, 3, None, 0.5)]
    found = fusion(ModelOutputs(posteriors, edge, alone.T, far, np.ones(21)), 1)

    priors = np.array([wanted / learnt, wanted])
    each = np.array([votes, np.exp(logits / 2)]).reshape(2, 21, 2, 3) * priors[:, None]
    each /= each.sum(axis=(2, 3), keepdims=True)
    classes = each.sum(axis=3, keepdims=True)
    logs = 0.4 * np.log(classes + 0.05) + 0.6 * np.log(each / phases + 0.2 * classes + 0.05)
    familiar, shares = 1 / (1 + far[:, None] ** 8), np.average(classes, 0, [1, 3])[..., 0]
    trust = familiar.clip(0.05)
    rest = familiar * 0.3 * alone.clip(-2) + (1 - familiar) * [0, -4]
    scores = (
        np.average(logs, 0, [1, 3]) * (trust * (shares @ weights)[:, None])[..., None]
        + rest[..., None]
    )
    boundary = 1.1 * trust[:, 0] * (np.log((edge + 0.04) / (1.04 - edge)) + 0.7)
    assert_allclose(found.states, scores.transpose(0, 2, 1), atol=1e-4)
    assert_allclose(found.boundary, boundary, atol=1e-4)
    assert_allclose(found.probabilities, shares * familiar, atol=1e-4)


def test_shifts_equal_em_by_the_mixtures_own_posteriors(rng, each_build):
    frames = rng.normal(size=(300, 5)) + 3 * rng.integers(2, size=(300, 5))
    general = GaussianMixture(9, covariance_type="diag", max_iter=3, tol=0, random_state=0)
    general.fit(frames)
    frames[rng.random(frames.shape) < 0.2] = np.nan
    frames[:40] += 0.5
    frames[40, :2] = np.nan
    found = fit_shifts(general, frames, [40, 1, 259], 3)
    for own, shift in zip(np.split(frames, [40, 41]), found, strict=True):
        expected = np.zeros(5)
        for _ in range(3):
            weights = general.predict_proba(own - expected)[:, :, None] / general.covariances_
            gaps = np.ma.masked_invalid(own[:, None] - general.means_).reshape(-1, 5)
            expected = np.ma.average(gaps, 0, weights.reshape(-1, 5)).filled(0)
        assert_allclose(shift, expected, atol=1e-9)


def test_a_step_that_sees_guesses_counts_as_far_as_a_row_was_observed():
    step = parts.FillMissing(
        tolerant=parts.Columns(0, 1),
        guess=parts.Linear(np.array([[0.0, 10.0]]), 0.0),
        strict=parts.Columns(1, 2),
        strict_weight=2.0,
    )
    found = step(np.array([[1, 4], [1, np.nan]]), parts.Context())
    assert_allclose(found[:, 0], [(1 + 2 * 4) / 3, (1 + 10) / 2])


def test_each_row_keeps_its_place_across_recordings_and_blocks(rng):
    recordings = [rng.normal(size=(length, 1)) for length in (9000, 2, 8000)]
    windows = Windows(
        Standardiser(np.zeros(1), np.ones(1), np.full(1, 9)), 1e4, (0,), (), (("mean", 0),)
    )
    model = parts.Ensemble(windows, parts.PlacePrior(np.array([[0.0], [100.0]])))
    found = FrameScorer([model]).score_whole(recordings, 1)
    for scores, x in zip(found, recordings, strict=True):
        assert_allclose(scores.states[:, 0] - np.repeat([0, 100], len(x) // 2), x[:, 0], atol=1e-6)


@pytest.mark.parametrize("stride", [1, 4])
def test_whole_recordings_get_the_scores_of_their_parts(stride):
    x = toy.render("abc", [150, 150, 151], np.random.default_rng(0))[0]
    prior = PositionPrior(np.eye(3) * 2.7 + 0.1, 0.5, 0.0, 32)
    scorer = toy.fit("auto", toy.X, toy.FEW).model_.scorer
    scorer, recordings = (
        replace(scorer, position_prior=prior, stride=stride),
        [x, np.roll(x, 150, axis=0)],
    )
    prepared = scorer.prepare(recordings, 1)
    assert [part.length for part in prepared] == [len(x), None]
    expected = scorer.score([part.at(np.arange(len(x))) for part in prepared], 1)
    for found, own in zip(scorer.score_whole(recordings, 1), expected, strict=True):
        np.testing.assert_equal(astuple(found), astuple(own))
