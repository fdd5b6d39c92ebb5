"""Data that makes other libraries return NaN or a wrong model, under default settings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

import reference
from adahmm import CategoricalHMM, GaussianHMM, GaussianMixture
from adahmm._data.spread import feature_spread

kinds = pytest.mark.parametrize("kind", reference.COVARIANCE_TYPES)
dtypes = pytest.mark.parametrize("dtype", [np.float64, np.float32])
estimators = pytest.mark.parametrize("estimator", [GaussianHMM, GaussianMixture])


def assert_usable(model, X):
    assert np.isfinite(model.score(X))
    assert_allclose(np.vstack(model.predict_proba(X)).sum(axis=1), 1)
    assert np.isfinite(model.sample(5)[0]).all()
    assert (np.diff(model.history_) > -1e-5 * np.abs(model.history_[1:]) - 0.05).all()


def two_clusters(rng, frames=400):
    states = np.arange(frames) // 20 % 2
    return rng.normal(size=(frames, 3)) + 8 * states[:, None], states


@kinds
def test_a_starved_state_is_kept(rng, kind):
    X, _ = two_clusters(rng)
    means = np.array([0.0, 8, 1000])[:, None, None] * np.ones(3)
    model = GaussianHMM(3, covariance_type=kind, init={"means": means}).fit(X)
    assert_usable(model, X)
    assert_allclose(model.means_, means, atol=0.25)


@kinds
@dtypes
def test_more_parts_than_the_data_supports(rng, kind, dtype):
    short = list(rng.normal(size=(10, 3, 2)).astype(dtype))
    options = {"covariance_type": kind, "random_state": 0}
    assert_usable(GaussianHMM(8, 2, topology="left-right", **options).fit(short), short)
    two_values = rng.integers(2, size=(100, 1)).astype(dtype)
    assert_usable(GaussianHMM(5, **options).fit(two_values), two_values)
    one_frame = np.ones((1, 2), dtype)
    assert_usable(GaussianMixture(3, **options).fit(one_frame), one_frame)
    assert_usable(GaussianHMM(3, 2, **options).fit(one_frame), one_frame)


@estimators
@dtypes
@pytest.mark.parametrize("kind", ["full", "tied"])
def test_singular_covariances_stay_positive_definite(rng, estimator, dtype, kind):
    doubled = rng.normal(size=(200, 1)) * [1, 2]
    for X in (doubled.astype(dtype), rng.normal(size=(10, 20)).astype(dtype)):
        model = estimator(2, covariance_type=kind, random_state=0).fit(X)
        assert_usable(model, X)
        units = np.sqrt(1e-6 * feature_spread(X))
        assert np.linalg.eigvalsh(model.covariances_ / np.outer(units, units)).min() > 1 - 1e-6


@estimators
@dtypes
def test_collapsing_variances_stop_at_the_floor(rng, estimator, dtype):
    X = rng.normal(size=(600, 3)).astype(dtype) * np.array([1, 1000, 0], dtype)
    X[:400] = 0
    model = estimator(2, random_state=0).fit(X)
    assert_usable(model, X)
    least = model.covariances_.reshape(2, 3).min(axis=0)
    assert_allclose(least[:2], 1e-6 * X[:, :2].var(axis=0), rtol=1e-3)
    assert least[2] > 0


def test_the_spread_of_awkward_features(rng):
    X = rng.normal(size=(20_000, 5))
    X[::1000, 1] = 1e6
    X[:, 2] *= 1000 * (rng.random(20_000) < 0.0005)
    X[:, 3] = 5
    X[::2, 4] = np.nan
    spread = feature_spread(X)
    assert_allclose(spread[[0, 1, 4]], 1, rtol=0.15)
    assert 0.1 < spread[2] / X[:, 2].var() < 10
    assert_allclose(feature_spread(X * 1e-4), spread * 1e-8)


def test_a_real_narrow_cluster_is_left_alone(rng):
    X = np.concatenate([rng.normal(0, 0.05, 500), rng.normal(20, 5, 500)])
    variances = np.sort(GaussianMixture(2, random_state=0).fit(X).covariances_.ravel())
    assert_allclose(variances, [X[:500].var(), X[500:].var()], rtol=0.02)


@estimators
@kinds
@pytest.mark.parametrize(
    ("dtype", "unit", "offset"), [(np.float64, 1e-4, 0), (np.float64, 1, 1e9), (np.float32, 1, 1e4)]
)
def test_units_and_offsets(rng, estimator, kind, dtype, unit, offset):
    X, _ = two_clusters(rng)
    moved = (X * unit + offset).astype(dtype)
    plain, other = (estimator(2, covariance_type=kind, random_state=0).fit(x) for x in (X, moved))
    assert_array_equal(plain.predict(X), other.predict(moved))
    assert_allclose((other.means_ - offset) / unit, plain.means_, atol=1e-3)
    assert_allclose(other.covariances_ / unit**2, plain.covariances_, atol=1e-3)


@estimators
@dtypes
@pytest.mark.parametrize("kind", ["diag", "full"])
@pytest.mark.parametrize("frames", [400, 20_000])
@pytest.mark.parametrize("outliers", [[1e6], [1e6, -3e5, 4e4, 2e6]], ids=["one", "four"])
def test_outliers_inflate_nothing_else(rng, estimator, dtype, kind, frames, outliers):
    X, _ = two_clusters(rng, frames)
    X[133 + 50 * np.arange(len(outliers))] = np.array(outliers)[:, None]
    model = estimator(3, covariance_type=kind, random_state=0).fit(X.astype(dtype))
    assert_usable(model, X)
    means = model.means_.reshape(3, 3)
    order = np.argsort(means[:, 0])[:2]
    assert_allclose(means[order], [[0] * 3, [8] * 3], atol=0.25)
    assert_allclose(model.covariances_.reshape(3, -1)[order].max(axis=1), 1, atol=0.3)


@pytest.mark.parametrize("name", ["startprob", "transmat", "weights", "means", "covariances"])
def test_frozen_parameters_keep_their_bits(rng, name):
    model = reference.random_hmm(rng, update=[name], max_iter=1, tol=0)
    X = [x + 0.5 for x in reference.draw(model, rng, [80, 50])]
    step = reference.em_step(model, X)
    # With the means frozen, variances are about the old means.
    step.covariances = np.einsum("smdd->smd", step.covariances) + (step.means - model.means_) ** 2
    model.fit(X)
    for other, start in model.init.items():
        if other == name:
            assert_allclose(getattr(model, f"{name}_"), getattr(step, name), atol=1e-10)
        else:
            assert_array_equal(getattr(model, f"{other}_"), start)


def test_running_out_of_iterations_is_reported(rng):
    X = rng.random((500, 2))
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = GaussianHMM(4, max_iter=2, random_state=0).fit(X)
    assert (model.converged_, model.n_iter_, len(model.history_)) == (False, 2, 2)
    assert GaussianHMM(2, random_state=0).fit(two_clusters(rng)[0]).converged_


def test_an_unseen_symbol_is_unlikely_but_possible():
    model = CategoricalHMM(2, 5, random_state=0).fit(np.array([0, 1, 1, 0, 2] * 10))
    assert -np.inf < model.score([0, 4]) < model.score([0, 1]) - 5


def test_an_impossible_sequence():
    model = CategoricalHMM.from_params([1, 0], [[0.5, 0.5], [0, 1]], np.eye(2))
    X = [np.array([0, 1]), np.array([0, 1, 0])]
    assert_allclose(model.score_sequences(X), [np.log(0.5), -np.inf])
    for method in (model.predict, model.predict_proba, model.filter, model.fit, model.adapt):
        with pytest.raises(ValueError, match=r"sequence 1 of X is impossible .* frame 2"):
            method(X)
    assert np.isfinite(model.fit(X, sample_weight=[1, 0]).history_).all()


@pytest.mark.parametrize("kind", ["diag", "full"])
def test_training_with_gaps_maximises_the_likelihood_of_what_was_seen(rng, kind):
    X = rng.multivariate_normal([1, -2], [[2, 1.2], [1.2, 1]], 150)
    X[X[:, 0] > 1.5, 1] = np.nan
    X[::7, 0] = np.nan
    model = GaussianHMM(1, covariance_type=kind, max_iter=400, tol=0).fit(X)

    def loss(values):
        root = np.array([[values[2], 0], [values[3] * (kind == "full"), values[4]]])
        guess = GaussianHMM.from_params([1], [[1]], [[1]], [[values[:2]]], [[root @ root.T]])
        return -reference.state_scores(guess, X).sum()

    assert_allclose(model.score(X), -minimize(loss, [0, 0, 1, 0, 1]).fun, rtol=1e-8)


@estimators
@kinds
def test_a_feature_that_is_never_seen(rng, estimator, kind):
    X, states = two_clusters(rng)
    X[:, 1] = np.nan
    model = estimator(2, covariance_type=kind, random_state=0).fit(X)
    assert_usable(model, X)
    assert np.mean(model.predict(X) == states) in (0, 1)


@estimators
def test_a_weight_of_zero_removes_all_influence(rng, estimator):
    X, _ = two_clusters(rng)
    junk = 1e4 * rng.normal(size=(400, 3))
    weights = np.repeat([0, 1], 1 if estimator is GaussianHMM else 400)
    weighted = estimator(2, random_state=0).fit([junk, X], sample_weight=weights)
    assert_allclose(weighted.means_, estimator(2, random_state=0).fit(X).means_)


def four_clusters(seed):
    centres = np.array([[0, 0, 0], [0, 8, 0], [8, 0, 0], [8, 8, 0]])
    return np.tile(centres.repeat(20, axis=0), (8, 1)) + np.random.default_rng(seed).normal(
        size=(640, 3)
    )


@estimators
def test_units_do_not_renumber_the_states(estimator):
    for X in map(four_clusters, range(15)):
        paths = [estimator(4, random_state=0).fit(Y).predict(Y) for Y in (X, X * 1e-4, X + 1e9)]
        assert_array_equal(paths[0], paths[1])
        assert_array_equal(paths[0], paths[2])


@estimators
def test_two_outliers_share_a_gaussian(estimator):
    inflated = 0
    for X in map(four_clusters, range(20)):
        X[200], X[400] = 1e6, -1e6
        widest = estimator(5, random_state=0).fit(X).covariances_.reshape(5, 3).max(axis=1)
        inflated += np.sum(widest < 1.6) < 4 or np.any((widest > 1.6) & (widest < 1e3))
    assert inflated <= 1


@kinds
def test_a_float32_step_that_moves_far(rng, kind):
    X = (rng.normal(size=(2000, 3)) + 1e4).astype(np.float32)
    model = reference.random_hmm(rng, 1, 1, 3, kind)
    options = {"alpha": 0, "update": ("means", "covariances")}
    expected = reference.constrain(np.cov(X.T, bias=True)[None, None], np.ones((1, 1)), kind)
    assert_allclose(model.adapt(X, **options).covariances_, expected, atol=1e-5)


def test_float32_outliers_never_lower_the_objective():
    rng = np.random.default_rng(52)
    X = 4 * rng.normal(size=(3, 3, 26))
    X[0, rng.integers(3)] = 1e6
    model = GaussianHMM(6, topology="left-right", random_state=0).fit(X.astype(np.float32))
    assert np.diff(model.history_).min() > -1e-2
