"""Default fits against Stata's, moveHMM's, depmixS4's and seqHMM's: see docs/uncertainty.md."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from adahmm import HMM, CategoricalHMM, GaussianHMM
from adahmm.emissions import Categorical, Gamma, Gaussian, VonMises

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*get NaN"),
    pytest.mark.parametrize("seed", range(3)),
]


@pytest.fixture
def read(shared_data):
    return lambda name: pd.read_csv(shared_data / "textbook" / f"{name}.csv")


def assert_published(values, errors, *published):
    expected, expected_errors = np.transpose(published)
    assert (np.abs(np.ravel(values) - expected) < 0.02 * expected_errors).all()
    assert_allclose(np.ravel(errors), expected_errors, rtol=0.03)


def test_absolute_returns(read, seed):
    X = read("areturns")
    model = HMM(2, Gaussian(lags=1), start="stationary", random_state=seed).fit(X)
    errors = model.standard_errors(X)
    assert model.score(X) == pytest.approx(-745.7977, abs=0.01)
    assert_published(
        model.transmat_[:, 0], errors["transmat"][:, 0], (0.75309, 0.06344), (0.68254, 0.06626)
    )
    assert_published(
        model.intercepts_, errors["intercepts"], (0.76414, 0.07829), (1.97277, 0.27842)
    )
    assert_published(
        model.coefficients_, errors["coefficients"], (0.07907, 0.03019), (0.52795, 0.08578)
    )


def test_mumps(read, seed):
    X, options = read("mumps"), {"fixed": {"intercepts": 0}, "random_state": seed}
    model = HMM(2, Gaussian(lags=1), start="stationary", **options).fit(X)
    assert model.score(X) == pytest.approx(131.7225, abs=0.01)
    assert_allclose(np.sort(model.coefficients_.ravel()), [0.42028, 0.98474], atol=1e-4)
    assert HMM(2, Gaussian(lags=1), **options).fit(X).score(X) > 131.72


@pytest.mark.parametrize(("kind", "tied"), [("diag", "covariances"), ("tied", None)])
def test_the_taylor_rule(read, seed, kind, tied):
    X, family = (
        read("taylor")[3:],
        Gaussian(lags=1, regressors=["ogap", "inf"], covariance_type=kind),
    )
    model = HMM(2, family, tied=tied, start="stationary", random_state=seed).fit(X)
    assert model.score(X) == pytest.approx(-229.25614, abs=0.01)
    errors = model.standard_errors(X)["coefficients"][..., 0]
    assert_published(model.coefficients_[..., 0], errors, (0.83145, 0.03332), (0.92926, 0.02709))
    assert HMM(3, family, tied=tied, random_state=seed).fit(X).score(X) > -181.92


def test_elk(read, seed):
    X, emission = read("elk_residuals"), {"step": Gamma(), "angle": VonMises()}
    model = HMM(2, emission, transitions_on="dist_water", id_column="ID", random_state=seed).fit(X)
    intervals = {name: np.array(both) for name, both in model.intervals(X).items()}
    assert model.score(X) == pytest.approx(-1884.747, abs=0.01)
    assert_allclose(
        intervals["step_means"][..., 0].T, [[0.2936, 0.4222], [2.604, 4.279]], rtol=1e-3
    )
    slopes = intervals["transition_slopes"][:, [0, 1], [1, 0], 0].T
    assert_allclose(slopes, [[-0.870, 0.137], [0.151, 1.966]], atol=0.003)
    assert_allclose(model.residuals(X), X[["stepRes", "angleRes"]], atol=0.01)


def test_old_faithful(read, seed):
    X = read("old_faithful")["waiting"]
    model = GaussianHMM(3, random_state=seed).fit(X)
    assert model.score(X) == pytest.approx(-1050.3263, abs=0.01)
    published = (55.307, 0.669), (75.344, 0.557), (84.953, 0.547)
    assert_published(model.means_, model.standard_errors(X)["means"], *published)


def test_monthly_returns(read, seed):
    X = read("sp500_monthly")
    model = GaussianHMM(2, random_state=seed).fit(X)
    assert_allclose([model.score(X), model.bic(X)], [1334.635, -2622.99], atol=0.01)
    assert round(model.means_.item(0), 5) == -0.01435
    table = model.estimates(X).loc[["logret: mean", "logret: deviation"]]
    published = (-0.01435, 0.01007), (0.01046, 0.00167), (0.06452, 0.00626), (0.03368, 0.00180)
    assert_published(table["estimate"], table["standard_error"], *published)


def test_latent_classes_on_the_balance_scale(read, seed):
    X, emission = read("balance").reset_index(), {("d1", "d2", "d3", "d4"): Categorical()}
    model = HMM(3, emission, id_column="index", random_state=seed).fit(X)
    assert (model.score(X), model.n_parameters) == (pytest.approx(-1062.374, abs=0.01), 14)
    # With depmixS4's reference class first.
    init = {"d1_d2_d3_d4_emissionprob": model.d1_d2_d3_d4_emissionprob_[[1, 2, 0]]}
    for given in None, init:
        model.set_params(start_on="age", init=given).fit(X)
        assert (model.score(X), model.n_parameters) == (pytest.approx(-917.533, abs=0.01), 16)
    assert_allclose(model.start_slopes_[1:, 0], [0.2937, -0.3826], atol=1e-3)
    # Its errors, 0.0431 and 0.0378, are too small: one error away, a profile loses half a nat.
    slopes, errors, best = (
        model.start_slopes_,
        model.standard_errors(X)["start_slopes"],
        model.score(X),
    )
    for state in 1, 2:
        fixed, losses = np.full((3, 1), np.nan), []
        for sign in 1, -1:
            fixed[state] = slopes[state] + sign * errors[state]
            losses.append(best - model.set_params(fixed={"start_slopes": fixed}).fit(X).score(X))
        assert np.mean(losses) == pytest.approx(0.5, rel=0.03)


def test_school_leavers(read, seed):
    X = list(read("mvad").to_numpy(object))
    model = CategoricalHMM(5, random_state=seed).fit(X)
    assert (model.score(X), model.n_parameters) == (pytest.approx(-16250.033, abs=0.01), 49)


def test_family_lives(read, seed):
    channels = ["marriage", "parenthood", "residence"]
    X = read("biofam")[channels].map(list).explode(channels).reset_index()
    options = {"topology": np.triu(np.ones((5, 5))), "id_column": "index", "random_state": seed}
    assert HMM(5, Categorical(), **options).fit(X).score(X) > -14173.2
