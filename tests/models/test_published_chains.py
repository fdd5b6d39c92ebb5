"""Transitions on covariates, against published fits and against statsmodels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from adahmm import HMM
from adahmm.emissions import Categorical, Gaussian


@pytest.fixture
def speed(shared_data):
    """The response times of Dutilh et al. (2011), with the figures of depmixS4's vignette."""
    return pd.read_csv(shared_data / "textbook" / "speed.csv")


@pytest.mark.parametrize("seed", range(3))
def test_response_times_as_one_series(speed, seed):
    X = speed.assign(pay=speed["Pacc"].shift())
    model = HMM(2, {"rt": Gaussian()}, transitions_on="pay", random_state=seed).fit(X)
    assert_allclose(model.score(X), -44.2, atol=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_response_times_and_accuracy_as_three_series(speed, seed):
    X = [series.assign(pay=series["Pacc"].shift()) for _, series in speed.groupby("series")]
    emission = {"rt": Gaussian(), "corr": Categorical()}
    model = HMM(2, emission, transitions_on="pay", random_state=seed).fit(X)
    assert_allclose(model.score(X), -248.9722, atol=0.01)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
def test_equals_statsmodels_time_varying_switching(rng):
    switching = pytest.importorskip("statsmodels.tsa.regime_switching.markov_regression")
    z = rng.normal(size=(400, 1))
    # Its logits are those of each target but the last, against the last.
    logits = np.array([[[2.0, 1.0], [0, 0]], [[-1.5, 0.8], [0, 0]]])
    odds = np.exp(logits[..., 0])
    truth = HMM.from_params(
        [0.5, 0.5],
        odds / odds.sum(axis=1, keepdims=True),
        Gaussian(),
        transitions_on=[1],
        transition_slopes=logits[..., 1:],
        covariate_centres=[0],
        weights=[[1], [1]],
        means=[[[0]], [[3]]],
        covariances=[[[1]], [[2]]],
    )
    X, _ = truth.sample(400, rng, covariates=z)
    peer = switching.MarkovRegression(
        X[:, 0], 2, exog_tvtp=np.c_[np.ones(400), z], switching_variance=True
    )
    given = peer.smooth([*logits[:, 0].T.ravel(), 0, 3, 1, 2], cov_type="none")
    truth.startprob_ = given.predicted_marginal_probabilities[0]
    assert_allclose(truth.score(X), given.llf, rtol=1e-10)
    assert_allclose(truth.filter(X), given.filtered_marginal_probabilities, atol=1e-10)
    assert_allclose(truth.predict_proba(X), given.smoothed_marginal_probabilities, atol=1e-10)

    # A free start can gain a little on its stationary one, and nothing else can.
    model = HMM(2, Gaussian(), transitions_on=[1], random_state=0).fit(X)
    assert 0 < model.score(X) - peer.fit(given.params, cov_type="none").llf < 3
