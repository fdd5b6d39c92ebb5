"""Long-run shares, forecasts and drawn paths, held to enumeration."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import softmax

import reference
from adahmm import HMM, CategoricalHMM, GaussianHMM
from adahmm.emissions import Categorical, Gaussian, Poisson
from emissions.cases import CASES, MOVES, START


def with_chain(startprob, transmat):
    return HMM.from_params(startprob, transmat, Poisson(), rates=1.0 + np.arange(len(startprob)))


def on_covariate(rng):
    slopes = rng.normal(size=(2, 2, 1)) * (1 - np.eye(2))[..., None]
    chain = {"transition_slopes": slopes, "covariate_centres": [0], "transitions_on": [1]}
    return HMM.from_params(START, MOVES, Poisson(), rates=[1, 3], **chain)


def with_durations():
    chain = {"duration_probs": [[0, 1, 0, 0], [0, 0.5, 0.5, 0]], "durations": "free"}
    return HMM.from_params([1, 0], [[0, 1], [1, 0]], Poisson(), rates=[2, 2], **chain)


def assert_drawn_as(paths, possible, log_probabilities):
    counts = (paths.T[:, None] == possible).all(axis=2).sum(axis=0)
    expected = softmax(log_probabilities) * paths.shape[1]
    assert not counts[expected == 0].any()
    assert np.abs((counts - expected) / np.sqrt(expected + 1)).max() < 4.5


def test_shares_and_stays(rng):
    model = with_chain(*reference.random_chain(rng, 4))
    values, vectors = np.linalg.eig(model.transmat_.T)
    leading = vectors[:, values.real.argmax()].real
    assert_allclose(model.stationary_distribution(), leading / leading.sum())
    states = model.sample(100_000, 0)[1]
    stays = np.bincount(states) / np.bincount(states[np.flatnonzero(np.diff(states))])
    assert_allclose(model.dwell_times(), stays, rtol=0.05)


@pytest.mark.parametrize(
    "transmat, shares, stays",
    [
        ([[0, 1, 0], [0, 0, 1], [1, 0, 0]], [1 / 3] * 3, [1, 1, 1]),
        ([[0.6, 0.1, 0.3], [0, 1, 0], [0, 0, 1]], [0, 0.25, 0.75], [2.5, np.inf, np.inf]),
        ([[1 - 1e-12, 1e-12], [3e-12, 1 - 3e-12]], [0.75, 0.25], [1e12, 1e12 / 3]),
    ],
)
def test_cycles_dead_ends_and_rare_moves(transmat, shares, stays):
    model = with_chain(np.eye(len(shares))[0], transmat)
    assert_allclose(model.stationary_distribution(), shares, atol=1e-9)
    assert_allclose(model.dwell_times(), stays)


def test_queries_follow_explicit_durations():
    model = with_durations()
    assert_allclose(model.dwell_times(), [2, 2.5])
    assert_allclose(model.stationary_distribution(), [2 / 4.5, 2.5 / 4.5])
    assert_allclose(model.forecast([2], 5)["state"][1], [0, 1, 1, 0.5, 0], atol=1e-12)
    possible = np.array([[0, 0, 1, 1, 0], [0, 0, 1, 1, 1], [0, 0, 1, 0, 0]])
    assert_drawn_as(model.sample_paths([2] * 5, 999, 0), possible, np.array([0, 0, -np.inf]))


@pytest.mark.parametrize("topology", reference.TOPOLOGIES)
def test_paths_are_drawn_with_their_posterior_probability(rng, topology):
    model = reference.random_hmm(rng, 3, 1, 1, topology=topology)
    X = reference.draw(model, rng, [4, 1, 3])
    for frames, paths in zip(X, model.sample_paths(X, 5000, 0), strict=True):
        scores = reference.state_scores(model, frames)
        assert_drawn_as(
            paths, *reference.enumerate_paths(model.startprob_, model.transmat_, scores)
        )


@pytest.mark.parametrize("name", CASES)
def test_paths_forecasts_and_summaries_of_every_family(name):
    case = CASES[name]
    model, X = case.model(), case.data(5)
    scores = case.scores(case.parameters(model), X)
    paths, logs = reference.enumerate_paths(START, MOVES, scores)
    assert_drawn_as(model.sample_paths(X, 2000, 0), paths, logs)
    longer, logs = reference.enumerate_paths(START, MOVES, np.vstack([scores, np.zeros((2, 2))]))
    forecast = model.forecast(X, 2, covariates=[5, 5])
    assert_allclose(forecast["state"][1], softmax(logs) @ longer[:, -2:], atol=1e-9)
    assert all(parameter in model.summary() for parameter in case.truth)


@pytest.mark.parametrize("name", ["poisson", "negative_binomial", "multinomial", "gamma", "own"])
def test_a_distant_forecast_has_the_moments_of_a_long_sample(name):
    model, X = CASES[name].model(), CASES[name].data(100_000)
    distant = model.forecast(X[:3], 100).iloc[-1]
    assert_allclose(distant["mean"], X.mean(axis=0), rtol=0.04)
    assert_allclose(distant["deviation"], X.std(axis=0), rtol=0.04)


def test_angles_are_forecast_on_the_circle():
    model, X = CASES["von_mises"].model(), CASES["von_mises"].data(100_000)
    distant = model.forecast(X[:3], 100).iloc[-1]
    assert_allclose(distant["mean"], stats.circmean(X, np.pi, -np.pi, axis=0), atol=0.06)
    assert_allclose(distant["deviation"], stats.circstd(X, axis=0), rtol=0.04)


def test_a_regression_is_forecast_as_a_mixture_over_future_paths():
    case, inputs = CASES["regression"], np.array([4.0, 7, 5])
    model, X = case.model(), case.data(6)
    p, chances, means, squares = case.parameters(model), [], [], []
    for path in itertools.product(range(2), repeat=3):
        recent, spread = np.r_[X[-1, :2], X[-2, :2]], np.zeros((4, 4))
        for state, value in zip(path, inputs, strict=True):
            step = np.vstack([p["coefficients"][state, :, :4], np.eye(2, 4)])
            recent, spread = step @ recent, step @ spread @ step.T
            recent[:2] += p["intercepts"][state] + p["coefficients"][state, :, 4] * value
            spread[:2, :2] += p["covariances"][state]
        chances.append(model.filter(X)[-1] @ MOVES[:, path[0]] * MOVES[path[:2], path[1:]].prod())
        means.append(recent[:2])
        squares.append(recent[:2] ** 2 + spread.diagonal()[:2])
    mean, last = np.dot(chances, means), model.forecast(X, 3, covariates=inputs).iloc[-1]
    assert_allclose(last["mean"], mean)
    assert_allclose(last["deviation"], np.sqrt(np.dot(chances, squares) - mean**2))


def test_a_regression_without_lags_is_forecast_from_its_regressors():
    p = {"intercepts": [[1], [6]], "coefficients": [[[2]], [[-1]]], "covariances": [[1], [4]]}
    model = HMM.from_params(START, MOVES, Gaussian(regressors=[1]), **p)
    forecast = model.forecast([[1.0, 0], [3, 1]], 2, covariates=[10, 0])
    assert_allclose(
        forecast["mean"][0], np.sum(forecast["state"] * np.array([[21, -4], [1, 6]]), axis=1)
    )


def test_covariates_steer_paths_and_forecasts(rng):
    model, X = on_covariate(rng), np.array([[1, 0.5], [2, -2], [3, 1], [np.nan, 2], [np.nan, -1]])
    scores = np.nan_to_num(stats.poisson.logpmf(X[:, :1], [1, 3]))
    paths, logs = reference.enumerate_paths(START, model.transition_matrices(X[:, 1]), scores)
    assert_drawn_as(model.sample_paths(X, 5000, 0), paths, logs)
    forecast = model.forecast(X[:3], 2, covariates=X[3:, 1])
    assert_allclose(forecast["state"][1], softmax(logs) @ paths[:, -2:])
    with pytest.raises(ValueError, match="needs covariates="):
        model.forecast(X[:3], 2)


def test_paths_pass_through_known_states_and_through_underflow():
    gaussians = np.ones((2, 1)), [[[0]], [[40]]], np.ones((2, 1, 1))
    model = GaussianHMM.from_params([0.5, 0.5], np.eye(2), *gaussians)
    assert model.sample_paths([0.0, 40, 40], 20, 0).all()
    assert not model.sample_paths([0.0, 40, 40], 20, 0, known=[-1, 0, -1]).any()
    with pytest.raises(ValueError, match=r"sequence 1 of X is impossible.*frame 1"):
        CategoricalHMM.from_params([1, 0], np.eye(2), np.eye(2)).sample_paths([[0], [0, 1]])


def test_a_data_frame_keeps_its_index_and_its_names(rng):
    states = np.repeat([0, 1, 0], 40)
    columns = {"visits": rng.poisson(2 + 20 * states), "sky": np.where(states, "sun", "rain")}
    X = pd.DataFrame(columns, index=pd.date_range("2020", periods=120))
    model = HMM(2, {"visits": Poisson(), "sky": Categorical()}, random_state=0).fit(X)
    table = model.state_table(X)
    assert table.index.equals(X.index)
    assert_array_equal(table["state"], states)
    assert_array_equal(table[[0, 1]], model.predict_proba(X))
    for results in (model.state_table([X[:5], X[5:]]), model.sample_paths([X[:5], X[5:]], 2)):
        assert results[1].index.equals(X.index[5:])
    assert isinstance(model.predict(X), np.ndarray)
    forecast = model.forecast(X, 3)
    assert_allclose(forecast["probability"]["sky=sun"], forecast["state"][1], atol=1e-5)
    assert_allclose(forecast["mean"]["visits"], forecast["state"] @ model.visits_rates_[:, 0])
    (row,) = (line for line in repr(model.summary()).splitlines() if "[sun]" in line)
    assert_allclose(np.array(row.split()[-2:], float), [0, 1], atol=1e-5)
    with pytest.raises(ValueError, match="one sequence, but X has 2"):
        model.forecast([X, X])


def test_numbers_of_states_are_compared(rng):
    X = rng.poisson(np.repeat(np.tile([1, 8, 25], 4), 30))
    template = HMM(1, Poisson(), random_state=0)
    table = template.compare_states(X, range(1, 5))
    assert table["bic"].idxmin() == 3
    assert not hasattr(template, "rates_")
    model = template.set_params(n_states=2).fit(X)
    assert_allclose(table.loc[2, ["aic", "bic"]].tolist(), [model.aic(X), model.bic(X)])
