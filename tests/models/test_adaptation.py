"""MAP adaptation against the equations as the papers print them."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import reference
from adahmm import HMM, GaussianHMM, GaussianMixture
from adahmm.emissions import Gaussian
from adahmm.emissions.covariances import covariance_type

NAMES = ("means", "weights", "covariances")
SUBSETS = [chosen for size in (1, 2, 3) for chosen in itertools.combinations(NAMES, size)]


def outer(vectors):
    return vectors[..., :, None] * vectors[..., None, :]


@pytest.mark.usefixtures("each_build")
@pytest.mark.parametrize("kind", reference.COVARIANCE_TYPES)
@pytest.mark.parametrize("update", SUBSETS)
@pytest.mark.parametrize("prior", [{"alpha": 0.25}, {"relevance": 5}, {}])
def test_equations_3_to_8(rng, kind, update, prior):
    old = reference.random_hmm(rng, kind=kind)
    X = [x + 0.5 for x in reference.draw(old, rng, [60, 90])]
    new = reference.em_step(old, X)
    relevance = prior.get("relevance", 16)
    alpha = prior.get("alpha", relevance / (relevance + new.counts)) * np.ones_like(new.counts)
    weights = alpha * old.weights_ + (1 - alpha) * new.weights
    alpha = alpha[..., None]
    means = alpha * old.means_ + (1 - alpha) * new.means if "means" in update else old.means_
    alpha = alpha[..., None]
    covariances = alpha * (reference.full_covariances(old) + outer(means - old.means_))
    covariances += (1 - alpha) * (new.covariances + outer(means - new.means))
    expected = {
        "weights": weights / weights.sum(axis=1, keepdims=True),
        "means": means,
        "covariances": reference.constrain(covariances, new.counts, kind),
    }

    adapted = old.adapt(X, update=update, **prior)
    for name in (*NAMES, "startprob", "transmat"):
        if name in update:
            assert_allclose(getattr(adapted, f"{name}_"), expected[name], atol=1e-10)
        else:
            assert_array_equal(getattr(adapted, f"{name}_"), old.init[name])
        assert_array_equal(getattr(old, f"{name}_"), old.init[name])
        assert not np.shares_memory(getattr(adapted, f"{name}_"), getattr(old, f"{name}_"))


@pytest.mark.parametrize("kind", ["diag", "full"])
@pytest.mark.parametrize("prior", [{"alpha": 0}, {"alpha": 0.25}, {"relevance": 16}])
def test_one_frame_leaves_unvisited_states_alone(rng, kind, prior):
    old = reference.random_hmm(rng, kind=kind)
    old.means_[2] += 15
    adapted = old.adapt(old.means_[0, :1], update=NAMES, **prior)
    for name in NAMES:
        assert_array_equal(getattr(adapted, f"{name}_")[2], getattr(old, f"{name}_")[2])
    assert np.isfinite(adapted.score(old.sample(20, rng)[0]))


def test_missing_values_count_for_nothing():
    old = GaussianMixture.from_params([1], [[0, 0, 7]], [[1, 1, 1]])
    X = [[2, np.nan, np.nan], [4, 6, np.nan]]
    assert_allclose(old.adapt(X, relevance=2).means_, [[6 / 4, 6 / 3, 7]])
    assert_allclose(old.adapt(X, alpha=0.5).means_, [[1.5, 3, 7]])


def test_symbols_adapt_toward_their_counts(rng):
    old = reference.random_categorical(rng)
    X = reference.draw(old, rng, [80])
    expected = 0.3 * old.emissionprob_ + 0.7 * reference.em_step(old, X).emissionprob
    assert_allclose(old.adapt(X, alpha=0.3).emissionprob_, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0.5, "relevance": 4}, "not both"),
        ({"alpha": 1.5}, "alpha .* 1.5"),
        ({"relevance": -1}, "relevance .* -1"),
        ({"update": ["transmat"]}, "update .* 'transmat'"),
    ],
)
def test_bad_arguments(rng, options, message):
    with pytest.raises(ValueError, match=message):
        reference.random_hmm(rng).adapt(np.zeros((4, 3)), **options)


@pytest.mark.parametrize("move", [1e6, 1e10])
@pytest.mark.parametrize("kind", reference.COVARIANCE_TYPES)
def test_variances_after_a_far_move(rng, kind, move):
    X = rng.normal(size=(400, 2))
    X[200:] += 8
    far = [move + rng.normal(0, 2, (n, 2)) for n in (60, 40)]
    expected = np.cov((np.vstack([far[0], *far]) - move).T, ddof=0).diagonal()
    expected = expected.mean() if kind == "spherical" else expected
    names = ("means", "covariances")
    hmm = GaussianHMM(2, 2, covariance_type=kind, random_state=0).fit(X)
    mixture = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X)
    for model in (
        hmm.adapt(far, alpha=0, update=names, sample_weight=[2, 1]),
        mixture.adapt(far, alpha=0, update=names, sample_weight=np.repeat([2, 1], [60, 40])),
        hmm.partial_fit(far, sample_weight=[2, 1], decay=0),
    ):
        variances = covariance_type(kind).variances(model.covariances_, model.means_.shape)
        (moved,) = variances[model.means_[..., 0] > move / 2]
        assert_allclose(moved, expected, 1e-5)


def test_residual_variances_after_a_far_move(rng):
    X, far = rng.normal(size=(2, 200, 3))
    model = HMM(1, {0: Gaussian(regressors=2), 1: Gaussian()}).fit(X)
    names = ["x0_intercepts", "x0_coefficients", "x0_covariances", "x1_means", "x1_covariances"]
    near, moved = (
        model.adapt(far + m * np.array([1, 1, 0]), alpha=0, update=names) for m in (0, 1e8)
    )
    assert_allclose(moved.x0_covariances_, near.x0_covariances_, 1e-6)
    assert_allclose(moved.x1_covariances_, near.x1_covariances_, 1e-6)
