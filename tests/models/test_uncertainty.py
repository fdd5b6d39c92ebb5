"""Standard errors and intervals, against differences of the likelihood, formulas and coverage."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import reference
from adahmm import HMM, CategoricalHMM, GaussianHMM
from adahmm._data.sequences import as_sequences
from adahmm.emissions import Categorical, Gamma, Gaussian, NegativeBinomial, Poisson
from adahmm.models.likelihood.surface import Surface
from emissions.cases import CASES, MOVES, START

pytestmark = pytest.mark.filterwarnings("ignore:.*get NaN")

LOG_LINEAR = {"intercepts": [0, 3], "coefficients": [[0.3], [-0.2]]}
LEVELS = {"means": [0, 3], "covariances": [1, 2]}


def truth_of(name):
    """A model of each family and chain. Its covariate, if it has one, is its last column."""
    if name in CASES:
        return CASES[name].model()
    family, options = {
        "gaussian": (Gaussian(), LEVELS),
        "categorical": (Categorical(), {"emissionprob": [[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]]}),
        "poisson on": (Poisson(regressors=1), LOG_LINEAR),
        "negative binomial on": (
            NegativeBinomial(regressors=1),
            {"intercepts": [0, 5], "coefficients": [[0.3], [-0.2]], "dispersions": [0.5, 0.2]},
        ),
        "gamma on": (
            Gamma(regressors=1),
            LOG_LINEAR | {"shapes": [2, 9], "zero_masses": [0.2, 0.1]},
        ),
        "stationary": (Gaussian(), LEVELS | {"start": "stationary"}),
        "transitions on": (
            Gaussian(),
            LEVELS
            | {"transitions_on": 1, "covariate_centres": [0]}
            | {"transition_slopes": [[[0], [0.5]], [[-1], [0]]]},
        ),
        "start on": (
            Gaussian(),
            LEVELS | {"start_on": 1, "start_slopes": [[0], [1]], "start_centres": [0]},
        ),
        "durations": (
            Gaussian(),
            LEVELS | {"durations": "poisson", "duration_probs": poisson_stays([4, 7], 24)},
        ),
    }[name]
    moves = 1 - np.eye(2) if name == "durations" else MOVES
    return HMM.from_params(START, moves, family, **options)


def poisson_stays(means, ages):
    from scipy.stats import poisson

    chances = poisson.pmf(np.arange(ages + 1), np.c_[means])
    return chances / chances.sum(axis=1, keepdims=True)


NAMES = [
    *CASES,
    *("gaussian", "categorical", "poisson on", "negative binomial on", "gamma on"),
    *("stationary", "transitions on", "start on", "durations"),
]


def simulate(truth, lengths, rng):
    return [truth.sample(n, rng, covariates=rng.normal(size=n))[0].astype(float) for n in lengths]


def assert_score_is_the_slope(model, X):
    value = model._model()
    surface = Surface(value, as_sequences(X), None, model._constraints(), value.domains)
    own, slopes = surface.coordinates, []
    for step in 1e-5 * np.eye(len(own)):
        ends = [copy.copy(model), copy.copy(model)]
        for end, sign in zip(ends, (1, -1), strict=True):
            end._set_parameters(own.model_at(own.origin + sign * step).parameters)
        slopes.append((ends[0].score(X) - ends[1].score(X)) / 2e-5)
    assert len(own) == model.n_parameters
    assert_allclose(surface.score, slopes, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_the_score_is_the_slope_of_the_likelihood(each_build, name, rng):
    truth = truth_of(name)
    X = simulate(truth, [60, 1, 40, 5], rng)
    X[0][rng.random(60) < 0.1, 0] = np.nan
    assert_score_is_the_slope(truth, X)


@pytest.mark.parametrize("kind", reference.COVARIANCE_TYPES)
def test_the_score_of_mixtures_with_missing_values(kind, rng):
    model = reference.random_hmm(rng, 2, 2, 3, kind)
    (X,) = reference.draw(model, rng, [80])
    X[rng.random(X.shape) < 0.15] = np.nan
    assert_score_is_the_slope(model, [X])


@pytest.mark.parametrize("family", ["gamma", "negative-binomial", "free"])
def test_the_score_of_durations(family, rng):
    X = simulate(truth_of("durations"), [300], rng)
    model = HMM(2, Gaussian(), durations=family, max_duration=9, random_state=0).fit(X)
    model.means_ = model.means_ + 0.5
    assert_score_is_the_slope(model, X)


@pytest.mark.parametrize("name", NAMES)
def test_intervals_cover_the_truth(name):
    truth, rng, hits = truth_of(name), np.random.default_rng(0), []
    for _ in range(150):
        X = simulate(truth, [12] * 60 if name == "start on" else [700], rng)
        for key, (low, high) in clone(truth).fit(X).intervals(X).items():
            value = getattr(truth, f"{key}_")
            if key != "startprob":
                hits += list(((low < value) & (value < high))[low < high])
    assert len(hits) >= 150 * (truth.n_parameters - 1) * 0.97
    assert 0.92 <= np.mean(hits) <= 0.98


def test_one_state_has_the_textbook_errors_in_any_units(rng):
    for scale, shift in (1, 0), (1e-6, 0), (1e3, 1e9):
        x = shift + scale * rng.normal(size=200)
        errors = GaussianHMM(1).fit(x).standard_errors(x)
        assert_allclose(errors["means"], x.std() / 200**0.5, rtol=1e-4)
        assert_allclose(errors["covariances"], x.var() * (2 / 200) ** 0.5, rtol=1e-4)


@pytest.mark.parametrize("name", ["Poisson", "NegativeBinomial", "Gamma"])
def test_one_state_with_regressors_is_statsmodels_fit(name, rng):
    sm = pytest.importorskip("statsmodels.api")
    table = pd.DataFrame({"year": rng.uniform(1990, 2020, 400), "site": rng.choice([*"abc"], 400)})
    means = np.exp(0.05 * (table["year"] - 1940) + (table["site"] == "b")) * rng.gamma(4, 0.25, 400)
    table["y"] = means if name == "Gamma" else rng.poisson(means)
    table.loc[3, "year"] = np.nan
    family = {"Poisson": Poisson, "NegativeBinomial": NegativeBinomial, "Gamma": Gamma}[name]
    model = HMM(1, family(regressors=["year", "site"]), tol=1e-12).fit(table)
    formula, rows = "y ~ year + site", table.dropna()
    if name == "Gamma":
        peer = sm.GLM.from_formula(formula, rows, family=sm.families.Gamma(sm.families.links.Log()))
        peer = peer.fit(method="newton", scale=1 / model.shapes_.item())
    else:
        peer = getattr(sm, name).from_formula(formula, rows).fit(method="newton", disp=0)
    order = ["year", "site[T.b]", "site[T.c]"]
    assert_allclose(model.score(table), peer.llf, atol=1e-4)
    assert_allclose(model.coefficients_.ravel(), peer.params[order], rtol=1e-3, atol=1e-5)
    errors = model.standard_errors(table)
    assert_allclose(errors["coefficients"].ravel(), peer.bse[order], rtol=1e-3)
    assert_allclose(errors["intercepts"], peer.bse["Intercept"], rtol=1e-3)


def test_known_states_and_weights_count(rng):
    states = np.repeat([0, 1], [100, 300])
    x = rng.normal(0.2 * states)
    model = GaussianHMM(2).fit(x, states)
    errors = model.standard_errors(x, known=states)["means"].ravel()
    assert_allclose(errors, [x[:100].std() / 10, x[100:].std() / 300**0.5], rtol=1e-4)
    fourfold = model.standard_errors(x, known=states, sample_weight=[4])["means"].ravel()
    assert_allclose(fourfold, errors / 2, rtol=1e-4)


@pytest.mark.parametrize("name", ["poisson", "multinomial", "regression", "transitions on"])
def test_the_bootstrap_agrees_with_the_information(name, rng):
    truth = truth_of(name)
    X = simulate(truth, [500, 500], rng)
    X[0][::3, 0] = np.nan
    model = clone(truth).fit(X)
    errors, drawn = (
        model.standard_errors(X),
        model.standard_errors(X, bootstrap=200, random_state=0),
    )
    for key in errors.keys() - {"startprob"}:
        assert_allclose(drawn[key], errors[key], rtol=0.25)


def test_intervals_keep_to_the_range_and_curves_to_the_matrices(rng):
    truth = truth_of("transitions on")
    X = simulate(truth, [120], rng)
    model, grid = clone(truth).fit(X), np.array([[-6.0], [0], [6]])
    low, high = model.intervals(X, 0.999)["transmat"]
    assert ((low > 0) & (high < 1)).all() and (
        model.intervals(X, 0.999)["covariances"][0] > 0
    ).all()
    curves, moves = model.curves(X, grid), model.transition_matrices(grid)
    leaving = curves.loc["to state 1"].loc[0]
    assert_allclose(leaving["estimate"], moves[:, 0, 1])
    assert_allclose(
        leaving[["low", "high"]].iloc[1],
        np.array(model.intervals(X)["transmat"])[:, 0, 1],
        rtol=1e-4,
    )
    assert (curves.loc["mean stay", "low"] >= 1).all()
    shares = moves[:, 1, 0] / (moves[:, 1, 0] + moves[:, 0, 1])
    assert_allclose(curves.loc["share of time"].loc[0]["estimate"], shares)


def test_stays_have_the_error_of_their_formula(rng):
    X = simulate(truth_of("gaussian"), [800], rng)
    model = GaussianHMM(2, random_state=0).fit(X)
    stays, errors = model.estimates(X).loc["mean stay"], model.standard_errors(X)["transmat"]
    assert_allclose(
        stays["standard_error"], errors.diagonal() * model.dwell_times() ** 2, rtol=1e-3
    )
    assert f"{stays['low'][0]:.4g} to {stays['high'][0]:.4g}" in model.summary(X)


def test_a_boundary_gets_no_figure(rng):
    x = rng.normal(np.repeat([0, 5], 200))
    model = GaussianHMM(2, random_state=0).fit(x)
    with pytest.warns(UserWarning, match=r"transmat\[1, 0\].*on a boundary"):
        errors = model.standard_errors(x)
    assert np.isnan(errors["transmat"][1]).all() and np.isnan(errors["startprob"]).all()
    assert_allclose(errors["transmat"][0], 1 / 200, rtol=0.02)
    assert_allclose(errors["means"], 200**-0.5, rtol=0.15)
    assert model.estimates(x).loc["mean stay", "note"].tolist() == ["", "on a boundary"]

    counts = rng.binomial(10, 0.5, 300)
    errors = HMM(1, NegativeBinomial()).fit(counts).standard_errors(counts)
    assert np.isnan(errors["dispersions"]).all() and np.isfinite(errors["means"]).all()


def test_what_the_data_cannot_identify_gets_no_figure(rng):
    z = rng.normal(size=(300, 2))
    X = np.column_stack([z.sum(axis=1) + rng.normal(size=300), z, 2 * z[:, 1]])
    with pytest.warns(UserWarning, match="not identified"):
        errors = HMM(1, Gaussian(regressors=[1, 2, 3])).fit(X).standard_errors(X)
    assert_array_equal(np.isnan(errors["coefficients"]).ravel(), [False, True, True])

    far = GaussianHMM(2, init={"means": [0, 30], "covariances": [1, 1]}).fit(z[:, 0])
    assert_array_equal(np.isnan(far.standard_errors(z[:, 0])["means"]).ravel(), [False, True])

    # Two yes-or-no answers have three degrees of freedom, and two classes have five parameters.
    answers = (rng.random((500, 1, 2)) < rng.choice([0.2, 0.8], (500, 1, 1))).astype(int)
    errors = HMM(2, Categorical(), random_state=0).fit(answers).standard_errors(answers)
    assert np.isnan(errors["emissionprob"]).all() and np.isnan(errors["transmat"]).all()


def test_a_covariate_that_settles_a_move_has_no_figure(rng):
    z = rng.normal(size=400)
    X = np.column_stack([rng.normal(8 * (z > 0.3)), z])
    model = HMM(2, Gaussian(), transitions_on=1, random_state=0).fit(X)
    assert np.isnan(model.standard_errors(X)["transition_slopes"][[0, 1], [1, 0]]).all()


def test_other_data_and_bad_options_are_named(rng):
    symbols = rng.integers(3, size=300)
    model = CategoricalHMM(1).fit(symbols)
    with pytest.warns(UserWarning, match="not at a maximum"):
        model.standard_errors(np.r_[symbols, [0] * 100])
    for options, cause in [({"level": 95}, "level"), ({"bootstrap": True}, "bootstrap")]:
        with pytest.raises(ValueError, match=cause):
            model.intervals(symbols, **options)
    with pytest.raises(ValueError, match="no curves"):
        model.curves(symbols, [[1]])


def stays(rng, n, means=(0, 4)):
    return rng.normal(np.take(means, np.cumsum(rng.random(n) < 0.1) % len(means)))


@pytest.mark.parametrize("offset", [1e4, 2.46e6])
@pytest.mark.parametrize("family", [Gaussian, Poisson])
def test_a_slopes_error_does_not_depend_on_where_its_input_lies(family, offset):
    rng = np.random.default_rng(1)
    z, level = rng.normal(size=600), stays(rng, 600)
    y = level + z if family is Gaussian else rng.poisson(np.exp(1 + (level > 2) + 0.3 * z))

    def errors(table):
        model = HMM(2, family(regressors="z"), random_state=0).fit(table)
        found = model.standard_errors(table)
        return np.sort(found["coefficients"].ravel()), np.sort(found["intercepts"].ravel())

    near, far = (errors(pd.DataFrame({"y": y, "z": z + shift})) for shift in (0, offset))
    assert_allclose(far[0], near[0], rtol=0.005)
    assert_allclose(far[1], offset * near[0], rtol=0.005)


def test_a_lags_error_does_not_depend_on_the_level_of_the_series():
    x = stays(np.random.default_rng(1), 600)
    near, far = (
        HMM(2, Gaussian(lags=1), random_state=0).fit(y).standard_errors(y)["coefficients"].ravel()
        for y in (x, x + 3e4)
    )
    assert_allclose(np.sort(far), np.sort(near), rtol=0.005)


def test_a_means_error_does_not_depend_on_its_size():
    x = stays(np.random.default_rng(1), 600)
    near, far = (GaussianHMM(2, random_state=0).fit(y).standard_errors(y) for y in (x, x + 1e9))
    assert_allclose(far["means"], near["means"], rtol=0.005)


def test_durations_need_no_max_duration_for_their_errors():
    x = stays(np.random.default_rng(1), 600)
    found = HMM(2, Gaussian(), durations="gamma", random_state=0).fit(x).estimates(x)
    assert_allclose(found.loc["x0: mean", "standard_error"], 300**-0.5, rtol=0.25)


def test_a_share_of_nothing_is_on_a_boundary_and_an_endless_stay_has_no_upper_end():
    rng = np.random.default_rng(1)
    y = rng.normal(5 * np.repeat([0, 1], 300))
    shares = GaussianHMM(2, random_state=0).fit(y).estimates(y).loc["share of time"]
    assert list(shares["note"]) == ["on a boundary"] * 2
    y = rng.normal(4 * np.repeat([0, 1, 0, 1], [20, 8, 20, 8]))
    found = GaussianHMM(2, random_state=0).fit(y).estimates(y, bootstrap=200, random_state=0)
    assert not found[found["note"] == ""].isna().any(axis=None)
    assert found.loc["mean stay", "high"].max() == np.inf


def test_constraints_that_came_after_the_fit_and_unknown_options_are_refused():
    x = stays(np.random.default_rng(1), 300)
    model = GaussianHMM(2, random_state=0).fit(x)
    with pytest.raises(TypeError, match="'length' is not among the options"):
        model.standard_errors(x, length=3)
    with pytest.raises(ValueError, match="bootstrap= needs X"):
        model.summary(bootstrap=200)
    with pytest.raises(ValueError, match="covariances_ does not meet"):
        model.set_params(tied=["covariances"]).standard_errors(x)
