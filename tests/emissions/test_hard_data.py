"""Data on which a family could break down."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from adahmm import HMM
from adahmm.emissions import (
    Family,
    Gamma,
    Gaussian,
    Multinomial,
    NegativeBinomial,
    Poisson,
    StudentT,
    VonMises,
)
from emissions.cases import CASES, MOVES, START, Laplace

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]
BUILT_IN = [name for name in CASES if name != "own"]


def changed(X, where, value):
    X = X.copy()
    X[where] = value
    return X


HARD = {
    "a constant column": lambda X: changed(X, np.s_[:, 0], 3),
    "a column of zeros": lambda X: changed(X, np.s_[:, 0], 0),
    "a missing column": lambda X: changed(X, np.s_[:, 0], np.nan),
    "a run of zeros": lambda X: changed(X, np.s_[50:150], 0),
    "two distinct frames": lambda X: X[np.arange(200) % 2],
    "only zeros": np.zeros_like,
    "one frame": lambda X: X[:1],
    "short sequences": lambda X: list(X[:30].reshape(10, 3, -1)),
}


REFUSED = ("regression", "a missing column")


@pytest.mark.parametrize(
    ("name", "hardship"), [pair for pair in itertools.product(BUILT_IN, HARD) if pair != REFUSED]
)
def test_the_model_stays_usable(name, hardship):
    case = CASES[name]
    X = case.data(200)
    topology = "left-right" if hardship == "short sequences" else "ergodic"
    model = HMM(5, case.family, topology=topology, max_iter=20, random_state=0).fit(
        HARD[hardship](X)
    )
    assert all(np.isfinite(value).all() for value in case.parameters(model).values())
    assert np.diff(model.history_).min(initial=0) > -1e-6 * abs(model.history_[-1]) - 1e-6
    assert np.isfinite(model.score(X))


@pytest.mark.parametrize(
    "name", ["poisson", "negative_binomial", "gamma", "student_t", "regression", "own"]
)
def test_an_outlier_takes_one_state_at_most(name):
    case = CASES[name]
    X, new = case.data(5000), case.data(1000, seed=1)
    model = HMM(3, case.family, random_state=0).fit(changed(X, (3333, 0), 1e6))
    assert model.score(new) > case.model().score(new) - 30


@pytest.mark.parametrize(("family", "name"), [(Poisson(), "rates"), (Gamma(), "means")])
def test_a_starved_state_keeps_its_values(rng, family, name):
    model = HMM(2, family, init={name: [5, 1e30]}).fit(1 + rng.poisson(5, 300))
    assert getattr(model, f"{name}_")[1, 0] == 1e30
    assert np.isfinite(model.score([4, 0, 9]))


@pytest.mark.parametrize(
    ("name", "factor", "offset"),
    [
        ("gamma", 1e-9, 0),
        ("gamma", 1e9, 0),
        ("student_t", 1e-4, 0),
        ("student_t", 1, 1e9),
        ("regression", 1e-4, 0),
        ("regression", 1, 1e9),
        ("von_mises", 1, 2 * np.pi),
        ("von_mises", 1, 1),
    ],
)
def test_units_and_offsets_change_no_path(name, factor, offset):
    X = CASES[name].data(500)
    plain, other = (
        HMM(2, CASES[name].family, random_state=0).fit(own).predict(own)
        for own in (X, X * factor + offset)
    )
    assert abs(np.corrcoef(plain, other)[0, 1]) == pytest.approx(1)


def test_given_zeros_make_a_sequence_impossible():
    for family, p, X in [
        (Poisson(), {"rates": [0, 0]}, [0, 0, 2]),
        (Gamma(), {"means": [1, 2], "shapes": [1, 2], "zero_masses": [0, 0]}, [1, 2, 0]),
        (Multinomial(), {"emissionprob": [[1, 0], [1, 0]]}, np.array([[1, 0], [4, 0], [2, 1]])),
    ]:
        model = HMM.from_params(START, MOVES, family, **p)
        assert np.isfinite(model.score(X[:2])) and model.score(X) == -np.inf
        with pytest.raises(ValueError, match=r"impossible .* frame 2"):
            model.predict(X)


def test_gamma_has_a_mass_at_zero_only_where_the_data_has_zeros(rng):
    X = rng.gamma(2, size=(500, 2))
    X[:100, 1] = 0
    model = HMM(1, Gamma()).fit(X)
    assert_allclose(model.zero_masses_, [[0, 0.2]], atol=1e-15)
    assert model.n_parameters == 5
    assert model.shapes_[0, 1] == pytest.approx(stats.gamma.fit(X[100:, 1], floc=0)[0], rel=1e-9)


@pytest.mark.parametrize("mean", [0.1, 8, 1e3, 1e9])
def test_negative_binomial_is_poisson_without_excess_variance(rng, mean):
    X = rng.binomial(int(10 * mean) + 1, 0.1, 1000)
    poisson, model = (HMM(1, family).fit(X) for family in (Poisson(), NegativeBinomial()))
    assert model.score(X) == pytest.approx(poisson.score(X), abs=0.01)


@pytest.mark.parametrize("concentration", [0.01, 2, 1e3, 1e7])
def test_von_mises_at_any_concentration(rng, concentration):
    X = rng.vonmises(3.1, concentration, 1000)
    expected, mean, _ = stats.vonmises.fit(X, fscale=1)
    model = HMM(1, VonMises()).fit(X)
    assert_allclose([model.concentrations_[0, 0], model.means_[0, 0]], [expected, mean], 1e-6)


def test_a_fixed_number_of_degrees_of_freedom(rng):
    X = rng.standard_t(3, 500)
    model = HMM(1, StudentT(5), tol=1e-12).fit(X)
    assert model.degrees_of_freedom_ == 5 and model.n_parameters == 2
    assert_allclose([model.means_[0, 0], model.scales_[0, 0]], stats.t.fit(X, fdf=5)[1:], atol=1e-3)


def test_a_trend_does_not_raise_the_floor_of_the_residuals(rng):
    X = np.cumsum(100 + rng.normal(size=2000) * np.repeat([1, 3], 1000))
    model = HMM(2, Gaussian(lags=1), random_state=0).fit(X)
    assert_allclose(np.sort(model.covariances_.ravel()), [1, 9], 0.15)


def test_a_regressor_that_repeats_another(rng):
    x = rng.normal(size=300)
    X = np.c_[2 * x + rng.normal(size=300), x, 2 * x, np.ones(300)]
    scores = [HMM(1, {0: Gaussian(regressors=own)}).fit(X).score(X) for own in ([1], [1, 2, 3])]
    assert scores[0] == pytest.approx(scores[1])


@pytest.mark.parametrize(
    ("emission", "message"),
    [
        (Gaussian(2, lags=1), "n_mix must be 1"),
        (Gaussian(lags=-1), "lags must be an integer"),
        (Gaussian(regressors=[0, 1]), "no column left"),
        (Gaussian(regressors="x"), "no column 'x'"),
        ({0: Gaussian(regressors=1), 1: Gaussian(regressors=0)}, "depend on itself"),
        ({0: Multinomial()}, "use Categorical"),
        (Poisson(emission_floor=-1), "emission_floor"),
        (StudentT(0), "degrees_of_freedom"),
        (Family(), "needs a method log_density"),
    ],
)
def test_wrong_arguments(emission, message):
    with pytest.raises(ValueError, match=message):
        HMM(2, emission).fit(np.ones((20, 2)))


def test_wrong_starting_values():
    with pytest.raises(ValueError, match=r"column 1, rates must be positive .* is -2"):
        HMM(2, {1: Poisson()}, init={"x1_rates": [1, -2]}).fit(np.ones((20, 2)))


def test_an_own_family_is_kept_from_collapsing(rng):
    X = np.r_[np.zeros(100), rng.laplace(5, 1, 100)]
    model = HMM(3, Laplace(), random_state=0).fit(X)
    assert np.isfinite(model.score(X)) and np.diff(model.history_).min() > -1e-9
    with pytest.raises(ValueError, match="no usable estimate for column 0"):
        HMM(2, Laplace()).fit(np.ones(9))


def test_an_own_family_over_several_columns():
    class Normal(Family):
        joint = True

        def log_density(self, x, mean, covariance):
            return stats.multivariate_normal.logpdf(x, mean, covariance)

        def estimate(self, x, weights):
            return {"mean": weights @ x, "covariance": np.cov(x.T, aweights=weights, ddof=0)}

    X = CASES["own"].data(300)
    X[7] = np.nan
    own, built_in = (
        HMM(2, family, tol=1e-10, random_state=0).fit(X)
        for family in (Normal(), Gaussian(covariance_type="full"))
    )
    assert own.score(X) == pytest.approx(built_in.score(X))
    assert_array_equal(own.covariance_.shape, (2, 2, 2))


@pytest.mark.parametrize("family", [Gamma(), StudentT(), VonMises(), Gaussian(lags=1)], ids=repr)
def test_a_constant_column_is_no_collapse(family, rng):
    X = np.c_[rng.gamma(30, np.repeat([0.02, 0.08] * 20, 5)), np.full(200, 0.7)]
    model = HMM(2, family, random_state=0).fit(X)
    assert_allclose(model.aic(X), 2 * (model.n_parameters - model.score(X)))


def test_a_regression_with_no_usable_frame_is_refused(rng):
    X = np.c_[rng.normal(size=60), np.full(60, np.nan)]
    for family in Gaussian(lags=1), Gaussian(regressors=[1]):
        with pytest.raises(ValueError, match="column 1 is all missing"):
            HMM(2, family).fit(X)


def test_regressors_that_repeat_each_other_share_their_effect(rng):
    a, b = rng.normal(size=(2, 200))
    inputs = np.column_stack([a, 1000 * a, b, a - b, np.full(200, 7.0)])
    y = 3 + 2 * a - b + rng.normal(size=200)
    start = {"intercepts": [0], "coefficients": np.zeros((1, 5)), "covariances": [1]}
    model = HMM.from_params(
        [1], [[1]], Gaussian(regressors=range(1, 6)), **start, max_iter=1, tol=0
    )
    X = np.column_stack([y, inputs])
    found = model.fit(X).coefficients_[0, 0]
    design = np.column_stack([np.ones(200), inputs])
    best = design @ np.linalg.lstsq(design, y, rcond=1e-10)[0]
    assert_allclose(model.intercepts_[0, 0] + inputs @ found, best, atol=1e-8)
    assert_allclose(model.covariances_, np.var(y - best))
    assert_allclose(found[0], 1000 * found[1])
    assert found[4] == 0
