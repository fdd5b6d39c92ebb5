"""Fits and figures that could be wrong without a word."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from adahmm import HMM, CategoricalHMM, GaussianHMM, from_hmmlearn
from adahmm.emissions import Categorical, Gaussian, Multinomial, VonMises

STATES = np.repeat(np.arange(20) % 2, 50)
SEEDS = pytest.mark.parametrize("seed", range(10))


@SEEDS
@pytest.mark.parametrize(
    "options",
    [
        {"fixed": {"means": 0}},
        {"init": {"means": [0, 0]}, "update": ["startprob", "transmat", "covariances"]},
        {"tied": "means"},
    ],
)
def test_states_with_one_mean_differ_in_spread(options, seed):
    x = np.random.default_rng(seed).normal(0, np.where(STATES, 5, 1))
    model = GaussianHMM(2, random_state=seed, **options).fit(x)
    assert_allclose(np.sort(model.covariances_.ravel()) ** 0.5, [1, 5], rtol=0.12)


@pytest.mark.parametrize("seed", range(5))
def test_an_ordered_topology_finds_stages_that_most_sequences_skip(seed):
    rng = np.random.default_rng(seed)
    stages = np.sort(rng.choice(5, (150, 12), p=[0.5, 0.04, 0.06, 0.1, 0.3]), axis=1)
    X = np.where(rng.random(stages.shape) < 0.05, rng.integers(5, size=stages.shape), stages)[
        ..., None
    ]
    model = CategoricalHMM(5, topology=np.triu(np.ones((5, 5))), random_state=seed)
    assert model.fit(X).score(X) > model.set_params(random_state=0).fit(X, stages).score(X) - 0.01


@SEEDS
@pytest.mark.parametrize(("quiet", "lively"), [(0.1, 2), (0.3, 3), (0.5, 3)])
def test_a_quiet_and_a_lively_state_in_rounded_values_and_compass_points(quiet, lively, seed):
    x = np.random.default_rng(seed).normal(0, np.where(STATES, lively, quiet)).round()
    for family, X in (Gaussian(), x), (VonMises(), x % 8 * np.pi / 4):
        right = np.mean(HMM(2, family, random_state=seed).fit(X).predict(X) == STATES)
        assert max(right, 1 - right) >= 0.95


@pytest.mark.parametrize(
    ("family", "mean", "deviation"), [("poisson", 600, 24.5), ("gamma", 1000, 38)]
)
def test_long_stays(family, mean, deviation, rng):
    stays = rng.normal(mean, deviation, 12).astype(int)
    x = rng.normal(3 * np.repeat(np.arange(12) % 2, stays))
    model = HMM(2, Gaussian(), durations=family, random_state=0).fit(x)
    chances = model.duration_probs_
    squares = chances @ np.arange(1, chances.shape[1] + 1) ** 2
    assert_allclose(model.dwell_times(), [stays[::2].mean(), stays[1::2].mean()], rtol=0.02)
    assert_allclose((squares - model.dwell_times() ** 2) ** 0.5, deviation, rtol=0.6)
    with pytest.warns(UserWarning, match="outlast max_duration=100"):
        model.set_params(max_duration=100).fit(x)


def test_a_huge_max_duration_is_refused_before_any_work(rng, monkeypatch):
    monkeypatch.setattr("adahmm.models.estimator.fit_model", None)
    with pytest.raises(ValueError, match="a max_duration of 1000000000 would need"):
        HMM(2, Gaussian(), durations="gamma", max_duration=10**9).fit(rng.normal(size=100))


def test_only_observed_rows_and_free_parameters_count(rng):
    x = rng.normal(4 * STATES)
    model = GaussianHMM(2, random_state=0).fit(x)
    assert model.bic(np.r_[x, np.full(3000, np.nan)]) == pytest.approx(model.bic(x))
    symbols = rng.integers(3, size=1000) + 2 * STATES
    for first in 0, 1, 7:
        assert CategoricalHMM(2, random_state=0).fit(symbols + first).n_parameters == 11
    answers = rng.integers(2, size=(200, 1, 4))
    assert HMM(3, Categorical(), random_state=0).fit(answers).n_parameters == 14
    z = rng.normal(size=1000)
    X = np.column_stack([x + z, z, 2 * z + 1, np.ones(1000)])
    assert HMM(2, Gaussian(regressors=[1, 2, 3]), random_state=0).fit(X).n_parameters == 9


def test_the_summary_of_classes_and_of_a_state_that_is_never_left(rng):
    x = rng.normal(np.repeat([0, 9], [300, 100]))
    text = GaussianHMM(2, random_state=0).fit(x[:, None, None]).summary()
    assert ["class", "size", "0.75", "0.25"] in [line.split() for line in text.splitlines()]
    assert "stay" not in text and "to state" not in text
    model = GaussianHMM(2, random_state=0).fit(x)
    assert_allclose(model.dwell_times(), [300, np.inf])
    assert ["mean", "stay", "300", "inf"] in [line.split() for line in model.summary().splitlines()]


def test_a_small_fit_has_the_digits_that_it_prints(rng):
    x = rng.normal(np.where(STATES, -0.01, 0.01), np.where(STATES, 0.06, 0.04))
    exact = GaussianHMM(2, tol=1e-14, max_iter=10_000, random_state=0).fit(x)
    assert_allclose(GaussianHMM(2, random_state=1).fit(x).means_, exact.means_, atol=5e-6)


def test_a_state_for_one_frame_and_too_many_parameters_get_a_warning(rng):
    x = np.r_[rng.normal(size=300), 1e3, rng.normal(size=300)]
    with pytest.warns(UserWarning, match="just one frame, which is likely an outlier.*StudentT"):
        GaussianHMM(2, random_state=0).fit(x)
    with pytest.warns(UserWarning, match="34 free parameters, but X has only 15 numbers.*fewer"):
        GaussianHMM(5, random_state=0).fit(x[:15])


@SEEDS
def test_huge_totals_tell_close_shares_apart(seed):
    first = np.random.default_rng(seed).binomial(10**8, np.where(STATES, 0.401, 0.4))
    X = np.column_stack([first, 10**8 - first])
    assert (
        adjusted_rand_score(STATES, HMM(2, Multinomial(), random_state=seed).fit(X).predict(X)) == 1
    )


def test_hmmlearns_other_decoder_is_refused(rng):
    peer = pytest.importorskip("hmmlearn.hmm").GaussianHMM(2, algorithm="map")
    with pytest.raises(ValueError, match=r'algorithm="map".*predict_proba'):
        from_hmmlearn(peer.fit(rng.normal(size=(100, 1))))


def test_reading_hmmlearns_names_gives_a_hint(rng):
    x = rng.normal(4 * STATES)
    model = GaussianHMM(2, random_state=0).fit(x)
    hints = {"covars_": "covariances_", "monitor_": "converged_", "score_samples": "predict_proba"}
    for name, hint in hints.items():
        with pytest.raises(AttributeError, match=hint):
            getattr(model, name)
    assert model.aic(x, [300, 700]) == model.aic([x[:300], x[300:]])
