"""Gaussian and symbol scoring, the E-step and the M-step, against the slow reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import reference
from adahmm import GaussianHMM, GaussianMixture
from adahmm.models import score_bank, score_states

pytestmark = pytest.mark.usefixtures("each_build")
kinds = pytest.mark.parametrize("kind", reference.COVARIANCE_TYPES)
dtypes = pytest.mark.parametrize("dtype", [np.float64, np.float32])
ONE_STEP = {"max_iter": 1, "tol": 0}


def assert_scores_exact(model, frames):
    tolerance = (
        {"rtol": 1e-6, "atol": 1e-3} if frames.dtype == np.float32 else {"rtol": 1e-9, "atol": 1e-9}
    )
    assert_allclose(model.score_frames(frames), reference.state_scores(model, frames), **tolerance)


@kinds
@dtypes
@pytest.mark.parametrize("sizes", [(1, 1, 1), (3, 1, 2), (2, 3, 5), (5, 4, 9), (13, 2, 17)])
def test_scores(rng, kind, dtype, sizes):
    model = reference.random_hmm(rng, *sizes, kind)
    for frames in reference.draw(model, rng, [1, 7, 96, 211]):
        assert_scores_exact(model, frames.astype(dtype))


@kinds
@dtypes
def test_missing_values_are_marginalised(rng, kind, dtype):
    model = reference.random_hmm(rng, 3, 2, 6, kind)
    frames = model.sample(300, rng)[0].astype(dtype)
    frames[100:][rng.random((200, 6)) < 0.3] = np.nan
    frames[150] = np.nan
    assert_scores_exact(model, frames)


@dtypes
@pytest.mark.parametrize(("parts", "width", "offset"), [(11, 12, 0), (3, 5, 1e4), (2, 66, 0)])
def test_full_moments_take_each_gap_at_its_expectation(rng, dtype, parts, width, offset):
    model = reference.random_hmm(rng, 1, parts, width, "full")
    model.means_[0, 0] += offset
    frames = model.sample(120, rng)[0].astype(dtype)
    frames[10:][rng.random((110, width)) < 0.2] = np.nan
    frames[50:60, 1:] = np.nan
    assert_scores_exact(model, frames)
    shares = softmax(reference.gaussian_scores(model, frames)[:, 0], axis=1)
    first, second = np.zeros((parts, width)), np.zeros((parts, width, width))
    for (t, part), share in np.ndenumerate(shares):
        seen, covariance = ~np.isnan(frames[t]), model.covariances_[0, part]
        gain = np.linalg.solve(covariance[seen][:, seen], covariance[seen]).T
        filled = gain @ (frames[t] - model.means_[0, part])[seen]
        first[part] += share * filled
        second[part] += share * (np.outer(filled, filled) + covariance - gain @ covariance[seen])
    found, tolerance = model.statistics(frames), 5e-3 if dtype == np.float32 else 1e-8
    assert_allclose(found.first[0], first, atol=tolerance)
    assert_allclose(found.second[0], second, atol=tolerance)


@kinds
@dtypes
@pytest.mark.parametrize("topology", reference.TOPOLOGIES)
@pytest.mark.parametrize("sizes", [(3, 1, 2), (3, 3, 5), (7, 2, 9)])
def test_one_weighted_em_step(rng, kind, dtype, topology, sizes):
    model = reference.random_hmm(rng, *sizes, kind, topology, **ONE_STEP)
    sequences = [x.astype(dtype) for x in reference.draw(model, rng, [1, 2, *[45] * 14, 230])]
    weights = rng.random(len(sequences))
    step = reference.em_step(model, [x.astype(float) for x in sequences], weights)
    step.covariances = reference.constrain(step.covariances, step.counts, kind)
    model.set_params(variance_floor=1e-12).fit(sequences, sample_weight=weights)
    for name in ("startprob", "transmat", "weights", "means", "covariances"):
        tolerance = 2e-4 if dtype == np.float32 else 1e-9
        assert_allclose(getattr(model, f"{name}_"), getattr(step, name), atol=tolerance)


@pytest.mark.parametrize("parts", [1, 2])
def test_an_em_step_over_a_sequence_cut_into_pieces(rng, parts):
    model = reference.random_hmm(rng, 3, parts, 2, **ONE_STEP)
    sequences = reference.draw(model, rng, [9000, 10])
    step = reference.em_step(model, sequences)
    model.fit(sequences)
    for name in ("startprob", "transmat", "weights", "means"):
        assert_allclose(getattr(model, f"{name}_"), getattr(step, name), atol=1e-10)


@pytest.mark.parametrize("topology", reference.TOPOLOGIES)
def test_one_weighted_em_step_on_symbols(rng, topology):
    model = reference.random_categorical(rng, 5, 7, topology, emission_floor=0, **ONE_STEP)
    sequences = reference.draw(model, rng, [1, *[30] * 20])
    weights = rng.random(len(sequences))
    step = reference.em_step(model, sequences, weights)
    model.fit(sequences, sample_weight=weights)
    for name in ("startprob", "transmat", "emissionprob"):
        assert_allclose(getattr(model, f"{name}_"), getattr(step, name), atol=1e-12)


@kinds
@dtypes
@pytest.mark.parametrize("distance", [30, 1e4])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_a_narrow_gaussian_far_from_the_centre(rng, kind, dtype, distance, gaps):
    model = reference.random_hmm(rng, 5, 2, 4, kind)
    model.means_[0, 0] += distance
    frames = model.sample(600, rng)[0].astype(dtype)
    frames[:, 1:][rng.random((600, 3)) < gaps] = np.nan
    assert_scores_exact(model, frames)
    if not gaps:
        step = reference.em_step(model, [frames.astype(float)])
        adapted = model.adapt(frames, alpha=0, update=("means", "covariances"))
        expected = reference.constrain(step.covariances, step.counts, kind)
        assert_allclose(adapted.covariances_, expected, atol=2e-3 if dtype == np.float32 else 1e-9)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float64, 1e9), (np.float32, 1e4)])
def test_large_offsets(rng, dtype, offset):
    model = reference.random_hmm(rng)
    model.means_ += offset
    assert_scores_exact(model, model.sample(100, rng)[0].astype(dtype))


@pytest.mark.parametrize("unit", [1e-30, 1e-15, 1e15, 1e30])
def test_float32_in_extreme_units(rng, unit):
    model = reference.random_hmm(rng)
    model.means_ *= unit
    model.covariances_ *= unit**2
    assert_scores_exact(model, model.sample(100, rng)[0].astype(np.float32))


@kinds
def test_a_float32_outlier_whose_square_overflows(rng, kind):
    model = reference.random_hmm(rng, kind=kind)
    frames = model.sample(100, rng)[0].astype(np.float32)
    frames[50] = 1e30
    assert_scores_exact(model, frames)


@dtypes
@pytest.mark.parametrize(("kind", "width"), [("diag", 500), ("full", 90)])
def test_many_features(rng, dtype, kind, width):
    model = reference.random_hmm(rng, 2, 1, width, kind)
    frames = model.sample(50, rng)[0].astype(dtype)
    assert_allclose(model.score(frames), reference.infer(model, frames).score, rtol=1e-6)


@dtypes
def test_a_weight_of_zero(rng, dtype):
    model = reference.random_hmm(rng)
    model.weights_[0] = [0, 1]
    frames = model.sample(50, rng)[0].astype(dtype)
    assert_scores_exact(model, frames)
    assert model.statistics(frames).counts[0, 0] == 0


def test_statistics_add_up_and_take_either_sign(rng):
    model = reference.random_hmm(rng, kind="full")
    first, second = reference.draw(model, rng, [40, 60])
    both = model.statistics([first, second], sample_weight=[2, -0.5])
    apart = model.statistics(first) * 2 + model.statistics(second) * -0.5
    for name in ("log_likelihood", "starts", "transitions", "counts", "first", "second"):
        assert_allclose(getattr(both, name), getattr(apart, name), atol=1e-10)


@kinds
def test_a_bank_equals_its_models(rng, kind):
    shapes = [(3, 2, "left-right"), (1, 2, "ergodic"), (5, 1, "sparse"), (4, 2, "ergodic")]
    models = [reference.random_hmm(rng, s, m, 3, kind, topology) for s, m, topology in shapes]
    sequences = reference.draw(models[0], rng, [1, 6, 200, 30])
    expected = [[reference.infer(model, x).score for model in models] for x in sequences]
    assert_allclose(score_bank(models, sequences), expected, rtol=1e-10)
    states = np.hstack([reference.state_scores(model, sequences[2]) for model in models])
    assert_allclose(score_states(models, sequences[2]), states, rtol=1e-9)


def test_one_impossible_model_leaves_the_rest_of_a_bank(rng):
    models = [reference.random_categorical(rng, 2, 3) for _ in range(2)]
    models[0].emissionprob_[:] = [0.5, 0.5, 0]
    symbols = np.array([0, 2, 1])
    assert_allclose(
        score_bank(models, symbols), [[-np.inf, reference.infer(models[1], symbols).score]]
    )


@dtypes
@pytest.mark.parametrize("topology", ["ergodic", "left-right"])
def test_the_same_bits_for_any_thread_count(rng, dtype, topology):
    truth = reference.random_hmm(rng, 4, 2, 5)
    sequences = [x.astype(dtype) for x in reference.draw(truth, rng, [10_000, *[60] * 50])]
    results = []
    for n_jobs in (1, 2, 5):
        options = {"max_iter": 2, "tol": 0, "random_state": 0, "n_jobs": n_jobs}
        hmm = GaussianHMM(4, 2, topology=topology, **options).fit(sequences)
        mixture = GaussianMixture(6, covariance_type="full", **options).fit(sequences)
        parts = [hmm.transmat_, hmm.covariances_, hmm.history_, mixture.covariances_]
        parts += [hmm.predict_proba(sequences)[0], hmm.predict(sequences)[0]]
        results.append(np.concatenate([np.ravel(part) for part in parts]))
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])


def test_the_callers_floating_point_mode_survives(rng):
    reference.random_hmm(rng).score(rng.normal(size=(50_000, 3)))
    assert (np.array([5e-324]) * 2).view(np.int64) == 2
