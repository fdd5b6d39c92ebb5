"""Published fits, reached from default starts, and the models of other libraries."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from adahmm import HMM, GaussianHMM, from_hmmlearn
from adahmm.emissions import Gamma, Gaussian, Poisson, VonMises
from emissions.cases import CASES, MOVES

SEEDS = range(3)


@pytest.fixture(scope="module")
def read(shared_data):
    return lambda name: pd.read_csv(shared_data / "textbook" / f"{name}.csv")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("score", "rates"), [(-341.8787, [15.421, 26.018]), (-328.5275, [13.134, 19.713, 29.710])]
)
def test_earthquakes(read, seed, score, rates):
    """Zucchini and MacDonald (2009)."""
    counts = read("earthquakes")["count"]
    model = HMM(len(rates), Poisson(), random_state=seed).fit(counts)
    assert model.score(counts) == pytest.approx(score, abs=1e-4)
    assert_allclose(np.sort(model.rates_.ravel()), rates, atol=2e-3)


def test_earthquakes_step_by_step(read):
    counts = read("earthquakes")["count"]
    model = HMM.from_params([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], Poisson(), rates=[10, 30], tol=0)
    history = model.set_params(max_iter=3).fit(counts).history_
    assert_allclose(history, [-413.27542, -343.76023, -343.13618], rtol=0, atol=1e-5)
    rates = model.set_params(max_iter=1).fit(counts).rates_
    assert_allclose(rates.ravel(), [13.742, 24.169], atol=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_response_times(read, seed):
    """The vignette of depmixS4."""
    times = read("speed")["rt"]
    for model in (HMM(2, Gaussian(), random_state=seed), GaussianHMM(2, random_state=seed)):
        assert model.fit(times).score(times) == pytest.approx(-88.73, abs=0.005)
        order = np.argsort(-model.means_.ravel())
        assert_allclose(model.means_.ravel()[order], [6.385, 5.510], atol=1e-3)
        assert_allclose(np.sqrt(model.covariances_.ravel()[order]), [0.244, 0.192], atol=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_haggis(read, seed):
    """The vignette of moveHMM."""
    tracks = [track for _, track in read("haggis").groupby("ID")]
    model = HMM(2, {"step": Gamma(), "angle": VonMises()}, random_state=seed).fit(tracks)
    assert model.score(tracks) == pytest.approx(-3462.487, abs=1e-3)
    order = np.argsort(model.step_means_.ravel())
    assert_allclose(model.step_means_[order, 0], [0.998, 5.010], atol=1e-3)
    assert_allclose(model.angle_means_[order, 0], [-3.110, -0.308], atol=1e-3)
    assert_allclose(model.angle_concentrations_[order, 0], [1.036, 8.768], atol=2e-3)


@pytest.mark.parametrize("kind", ["diag", "tied"])
def test_a_switching_regression_is_statsmodels(read, kind):
    api = pytest.importorskip("statsmodels.tsa.regime_switching.markov_regression")
    table = read("fedfunds")
    family = Gaussian(lags=1, regressors="ogap", covariance_type=kind)
    model = HMM(2, {"fedfunds": family}, random_state=0).fit(table)
    rate, gap = table["fedfunds"].to_numpy(), table["ogap"].to_numpy()
    peer = api.MarkovRegression(
        rate[1:], 2, exog=np.c_[rate[:-1], gap[1:]], switching_variance=kind == "diag"
    )
    moves = model.transmat_
    own = [model.fedfunds_intercepts_, model.fedfunds_coefficients_.T, model.fedfunds_covariances_]
    expected = peer.smooth(np.concatenate([moves[:, 0], *(value.ravel() for value in own)]))
    assert model.score(table) > peer.fit().llf

    # statsmodels starts from the stationary distribution.
    model.startprob_ = np.array([moves[1, 0], moves[0, 1]]) / (moves[1, 0] + moves[0, 1])
    assert model.score(table) == pytest.approx(expected.llf, rel=1e-10)
    assert_allclose(model.filter(table)[1:], expected.filtered_marginal_probabilities, atol=1e-9)
    smoothed = expected.smoothed_marginal_probabilities
    assert_allclose(model.predict_proba(table)[1:], smoothed, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "kind", "theirs", "ours"),
    [
        ("poisson", "PoissonHMM", "lambdas_", "rates_"),
        ("multinomial", "MultinomialHMM", "emissionprob_", "emissionprob_"),
    ],
)
def test_counts_are_hmmlearns(name, kind, theirs, ours):
    hmm = pytest.importorskip("hmmlearn.hmm")
    X, lengths = CASES[name].data(300).astype(int), [100, 200]
    peer = getattr(hmm, kind)(2, n_iter=4, tol=-np.inf, random_state=0).fit(X, lengths)
    peer.transmat_ = MOVES
    model = from_hmmlearn(peer, tol=0, max_iter=4)
    assert model.score(X, lengths=lengths) == pytest.approx(peer.score(X, lengths), rel=1e-10)
    assert_array_equal(model.predict(X, lengths), peer.predict(X, lengths))
    assert model.sample(5)[0].shape == (5, X.shape[1])

    peer.init_params = ""
    peer.fit(X, lengths)
    model.fit(X, lengths=lengths)
    assert_allclose(getattr(model, ours), getattr(peer, theirs), 1e-8)
    assert_allclose(model.transmat_, peer.transmat_, atol=1e-9)
