"""Pseudo-residuals and fitted values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from adahmm import HMM, GaussianHMM
from adahmm.emissions import Categorical, Family, Gaussian, Poisson
from emissions.cases import MOVES, START
from models.test_uncertainty import NAMES, simulate, truth_of


@pytest.mark.parametrize("name", NAMES)
def test_they_are_independent_and_normal_under_the_truth(name):
    truth = truth_of(name)
    X = simulate(truth, [5] * 800 if name == "start on" else [4000], np.random.default_rng(1))
    X[0][2, 0] = np.nan
    residuals = np.vstack(truth.residuals(X))
    assert np.isnan(residuals[2, 0]) and np.isnan(residuals).mean() < 0.01
    for column in residuals.T:
        own = column[~np.isnan(column)]
        assert stats.kstest(own, "norm").pvalue > 0.001
        assert abs(np.corrcoef(own[1:], own[:-1])[0, 1]) < 0.05


@pytest.mark.parametrize("name", ["gaussian", "negative_binomial", "student_t", "gamma on"])
def test_a_wrong_model_shows(name, rng):
    X = [simulate(truth_of(name), [4000], rng)[0][:, 0]]
    wrong = HMM(2, Poisson()) if name == "negative_binomial" else GaussianHMM(1)
    (residuals,) = wrong.set_params(random_state=0).fit(X).residuals(X)
    assert stats.kstest(residuals[:, 0], "norm").pvalue < 1e-6


@pytest.mark.parametrize("name", ["poisson", "transitions on", "durations", "start on"])
def test_fitted_values_are_the_forecasts_of_one_step(name, rng):
    truth = truth_of(name)
    (X,) = simulate(truth, [30], rng)
    fitted = truth.fitted_values(X)
    for row in 1, 2, 17:
        ahead = truth.forecast(X[:row], covariates=X[row : row + 1])
        assert_allclose(fitted[row], ahead["mean"].to_numpy()[0], rtol=1e-9)


def test_they_hold_for_states_far_apart_and_values_far_out():
    model = HMM.from_params(START, MOVES, Gaussian(), means=[0, 1000], covariances=[1, 1])
    residuals = model.residuals([0, 1000, 1020, 0.0])[:, 0]
    expected = [stats.norm.ppf(0.3), stats.norm.ppf(0.95), stats.norm.isf(0.8 * stats.norm.sf(20))]
    assert_allclose(residuals, [*expected, stats.norm.ppf(0.1)])


def test_a_count_takes_the_middle_of_its_range_or_a_seeded_place():
    model, counts = HMM.from_params([1], [[1]], Poisson(), rates=[2]), np.array([0, 1, 7])
    middles = stats.poisson.cdf(counts, 2) - stats.poisson.pmf(counts, 2) / 2
    assert_allclose(model.residuals(counts, ties="middle")[:, 0], stats.norm.ppf(middles))
    assert (model.residuals(counts) == model.residuals(counts)).all()
    assert (model.residuals(counts) != model.residuals(counts, random_state=1)).all()


def test_a_regressor_that_is_emitted_tells_of_the_state():
    emission = {"flag": Categorical(), "y": Gaussian(regressors="flag")}
    values = {"y_intercepts": [0, 4], "y_coefficients": [1, 1], "y_covariances": [1, 1]}
    truth = HMM.from_params(
        START, np.full((2, 2), 0.5), emission, flag_emissionprob=[[0.9, 0.1], [0.1, 0.9]], **values
    )
    table = pd.DataFrame(truth.sample(3000, 0)[0])
    assert stats.kstest(truth.residuals(table)[table["flag"] == 1, 1], "norm").pvalue > 0.001


def test_a_family_of_ones_own_needs_a_cdf():
    class Bare(Family):
        def log_density(self, x, centre):
            return stats.norm.logpdf(x, centre)

        def estimate(self, x, weights):
            return {"centre": weights @ x}

    with pytest.raises(ValueError, match="method cdf"):
        HMM(1, Bare()).fit([0.0, 1, 2]).residuals([0.0, 1])


def test_ties_are_broken_independently_of_data_from_the_same_seed():
    flips = (np.random.default_rng(0).random(2000) < 0.3).astype(int)
    assert HMM(1, Categorical()).fit(flips).residuals(flips).std() == pytest.approx(1, abs=0.05)
