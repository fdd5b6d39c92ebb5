"""Constraints and covariates, against a general optimiser on a plain forward recursion."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from scipy.special import expit

import adahmm
from adahmm import HMM, EventRecognizer, GaussianHMM, HMMClassifier
from adahmm.emissions import Categorical, Gaussian, Poisson
from models.test_uncertainty import simulate, truth_of

NAN = np.nan


def forward(X, start, leaving, means, deviations):
    """X is (sequences, frames), and `start` each one's chance of state 1."""
    moves = np.array([[1 - leaving[0], leaving[0]], [leaving[1], 1 - leaving[1]]])
    chances, total = np.c_[1 - start, start], 0.0
    for densities in stats.norm.pdf(X.T[..., None], means, deviations):
        joint = chances * densities
        total += np.log(joint.sum(axis=1)).sum()
        chances = joint / joint.sum(axis=1, keepdims=True) @ moves
    return total


# The arguments, and the same model from a vector v and each sequence's covariate z.
MODELS = {
    "stationary": (
        {"start": "stationary"},
        lambda v, z: (expit(v[0]) / expit(v[:2]).sum(), expit(v[:2]), v[2:4], np.exp(v[4:])),
        [-2, -1, 0, 3, 0, 0],
    ),
    "tied": (
        {"tied": "x0_covariances"},
        lambda v, z: (expit(v[5]), expit(v[:2]), v[2:4], np.exp(v[4])),
        [-2, -1, 0, 3, 0, 0],
    ),
    "fixed": (
        {"fixed": {"x0_means": [NAN, 2.5], "transmat": [[0.8, NAN], [NAN, NAN]]}},
        lambda v, z: (expit(v[4]), [0.2, expit(v[0])], [v[1], 2.5], np.exp(v[2:4])),
        [-1, 0, 0, 0, 0],
    ),
    "no memory": (
        {"tied": ["transmat"], "start": "stationary"},
        lambda v, z: (expit(v[0]), expit([v[0], -v[0]]), v[1:3], np.exp(v[3:])),
        [0, 0, 3, 0, 0],
    ),
    "start on": (
        {"start_on": 1},
        lambda v, z: (expit(v[6] + v[7] * z), expit(v[:2]), v[2:4], np.exp(v[4:6])),
        [-2, -1, 0, 3, 0, 0, 0, 0],
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_default_fit_reaches_the_constrained_peak(name, rng):
    options, build, guess = MODELS[name]
    X = np.array(simulate(truth_of("start on"), [10] * 60, rng))
    best = optimize.minimize(lambda v: -forward(X[..., 0], *build(v, X[:, 0, 1])), guess)
    for seed in range(3):
        model = HMM(2, {0: Gaussian()}, random_state=seed, **options).fit(X)
        assert model.score(X) == pytest.approx(-best.fun, abs=1e-4)
        assert model.converged_ and (np.diff(model.history_) > 0).all()
        assert model.n_parameters == len(guess)


def test_fixed_entries_keep_their_bits_and_groups_share_theirs(rng):
    X = rng.normal(np.tile(np.repeat([0, 4, 8], 20), 6)[:, None], size=(360, 2))
    apart = [[[NAN, 0], [NAN, NAN]], *[[[NAN, NAN], [NAN, NAN]]] * 2]
    fixed = {"means": [[0.1, NAN], [4, NAN], [NAN, NAN]], "covariances": apart}
    options = {"covariance_type": "full", "tied": {"covariances": [[1, 2]]}, "random_state": 0}
    model = GaussianHMM(3, fixed=fixed, **options).fit(X)
    assert model.means_[:2, 0, 0].tolist() == [0.1, 4]
    assert model.covariances_[0, 0, 0, 1] == model.covariances_[0, 0, 1, 0] == 0
    assert_array_equal(model.covariances_[1], model.covariances_[2])
    assert_allclose(model.means_[:, 0, 1], [0, 4, 8], atol=0.3)
    assert model.n_parameters == 2 + 6 + 4 + 2 + 3
    with pytest.warns(UserWarning, match="on a boundary"):
        errors = model.standard_errors(X)
    assert_array_equal(errors["means"][:, 0] == 0, ~np.isnan(fixed["means"]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start": "steady"}, "start must be"),
        ({"start": "stationary", "topology": "left-right"}, "reach each other"),
        ({"start": "stationary", "durations": "gamma"}, "no start_on, durations"),
        ({"fixed": {"mean": 0}}, "fixed takes names"),
        ({"fixed": ["means"]}, "must be a dict"),
        ({"fixed": {"means": [0, 1, NAN]}}, "shape"),
        ({"fixed": {"covariances": [-1, NAN]}}, "positive"),
        ({"fixed": {"transmat": [[0.7, 0.6], [NAN, NAN]]}}, "adding up to 1"),
        ({"fixed": {"means": [0, 1]}, "tied": "means"}, "different fixed"),
        ({"tied": "startprob"}, "tied takes names"),
        ({"tied": {"means": [0, 1]}}, "separate groups"),
        ({"tied": {"means": [[0, 2]]}}, "separate groups"),
        ({"id_column": "id"}, "needs one data frame"),
    ],
)
def test_bad_constraints_are_named(options, cause, rng):
    with pytest.raises(ValueError, match=cause):
        HMM(2, Gaussian(), **options).fit(rng.normal(size=100))


def test_what_cannot_keep_a_constraint_refuses(rng):
    X, hmm = rng.normal(size=(4, 50, 1)), GaussianHMM(2, tied="means", random_state=0)
    for call in (
        lambda: HMMClassifier(hmm).fit(X, [0, 0, 1, 1]),
        lambda: EventRecognizer(hmm).fit(list(X), [np.arange(50) // 25] * 4),
        lambda: hmm.partial_fit(X),
        lambda: hmm.fit(X).adapt(X),
    ):
        with pytest.raises(ValueError, match="tied"):
            call()


@pytest.fixture
def long_table(rng):
    table = pd.DataFrame(
        {"id": np.repeat(rng.permutation(40), 15), "site": rng.choice([*"abc"], 600)}
    )
    is_high = np.repeat(rng.random(120) < 0.5, 5)
    return table.assign(count=rng.poisson(np.exp(2.5 * is_high + 0.5 * (table["site"] == "c"))))


def test_labels_and_ids_are_the_same_as_indicators_and_lengths(long_table, tmp_path):
    def model_on(columns, **options):
        family = Poisson(regressors=columns)
        return HMM(2, family, transitions_on=columns, start_on=columns, random_state=0, **options)

    by_hand = pd.get_dummies(long_table.drop(columns="id"), drop_first=True, dtype=float)
    plain = model_on(["site_b", "site_c"]).fit(by_hand, lengths=[15] * 40)
    unused = pd.Categorical(long_table["site"], ["A", *"abc"])
    for table in long_table, long_table.assign(site=unused):
        model_on("site", id_column="id").fit(table).save(tmp_path / "model")
        model = adahmm.load(tmp_path / "model")
        assert model.score(table) == plain.score(by_hand, lengths=[15] * 40)
    assert_allclose(model.coefficients_[:, 0], [[0, 0.5]] * 2, atol=0.25)
    assert "count: coefficients[site=c]" in model.summary(long_table)
    assert model.state_table(long_table[15:45]).index[0] == 15
    sites = pd.DataFrame({"site": ["c", "a"]})
    assert_array_equal(
        model.transition_matrices(sites), plain.transition_matrices([[0, 1], [0, 0]])
    )
    means = model.curves(long_table, sites).loc["count: mean"].loc[1]
    assert means["site"].tolist() == ["c", "a"]
    assert_allclose(means["estimate"], np.exp([3, 2.5]), rtol=0.1)
    with pytest.raises(ValueError, match="'d' in row 0, column 'site'"):
        model.score(long_table.assign(site="d"))


def test_bad_long_tables_are_named(long_table):
    model = HMM(2, {"count": Poisson()}, start_on="site", id_column="id")
    for table, cause in [
        (long_table.sample(frac=1, random_state=0), "are not together"),
        (long_table.assign(id=long_table["id"].shift()), "no 'id' in row 0"),
        (long_table.assign(site=long_table["site"].shift()), "first frame of sequence 0"),
        (long_table.assign(site=["n/a", *map(str, np.arange(599) % 50)]), "numbers only.*'n/a'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fit(table)


def test_an_emitted_column_of_many_labels_is_no_regressor(long_table):
    emission = {"site": Categorical(), "count": Poisson(regressors="site")}
    with pytest.raises(ValueError, match="a copy of it"):
        HMM(2, emission).fit(long_table)


def test_a_bad_count_is_named_with_regressors_too():
    model = truth_of("poisson on")
    with pytest.raises(ValueError, match=r"1\.5 in sequence 0, frame 1, column 0.*whole numbers"):
        model.score(np.array([[1, -0.5], [1.5, 0]]))


def one_entry(shape, at, value):
    fixed = np.full(shape, np.nan)
    fixed[at] = value
    return fixed


@pytest.mark.parametrize("kind", ["slope", "move", "first slope", "switch"])
def test_an_entry_fixed_in_a_richer_chain_finds_the_states_that_it_suits(kind):
    """The constraint is true of the data, so the truth's likelihood can be reached."""
    rng = np.random.default_rng(0)
    z, states = rng.normal(size=900), [0]
    for value, chance in zip(z[1:], rng.random(899), strict=True):
        if kind == "switch":
            step = (chance < 0.1) + (chance < (0.01, 0.05, 0.05)[states[-1]])
            states.append((states[-1] + step) % 3)
        else:
            states.append(states[-1] ^ (chance < (0.1, 1 / (1 + np.exp(-2 * value)))[states[-1]]))
    size, options, fixed = {
        "slope": (2, {"transitions_on": "z"}, {"transition_slopes": ((2, 2, 1), (0, 1), 0)}),
        "move": (2, {"transitions_on": "z"}, {"transmat": ((2, 2), (0, 0), 0.9)}),
        "first slope": (3, {"start_on": "z", "id_column": "id"}, {"start_slopes": ((3, 1), 1, 0)}),
        "switch": (3, {"durations": "gamma"}, {"transmat": ((3, 3), (0, 1), 0.9)}),
    }[kind]
    if kind == "first slope":
        states = (np.outer(z, [0, 0, 2]) + rng.gumbel(size=(900, 3))).argmax(axis=1)
    table = pd.DataFrame({"y": rng.normal(4 * np.array(states)), "z": z, "id": range(900)})
    free = HMM(size, {"y": Gaussian()}, **options, random_state=0).fit(table).score(table)
    options["fixed"] = {name: one_entry(*entry) for name, entry in fixed.items()}
    for seed in range(4):
        model = HMM(size, {"y": Gaussian()}, **options, random_state=seed).fit(table)
        assert free - 4 < model.score(table) < free + 0.1


def test_one_number_for_the_slopes_leaves_the_references_at_zero():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["y", "z"])
    model = HMM(2, Gaussian(), transitions_on="z", fixed={"transition_slopes": 0.5}).fit(table)
    assert model.transition_slopes_[..., 0].tolist() == [[0, 0.5], [0.5, 0]]


def test_a_table_that_lacks_the_ids_is_refused_and_categories_keep_their_order():
    rng = np.random.default_rng(0)
    dose = pd.Categorical(rng.choice(["low", "high"], 200), ["low", "high"])
    table = pd.DataFrame({"y": rng.normal(3 * (dose == "high")), "dose": dose})
    table["id"] = np.arange(200) // 50
    model = HMM(1, {"y": Gaussian(regressors="dose")}, id_column="id").fit(table)
    assert model.y_coefficients_.item() == pytest.approx(3, abs=0.4)
    with pytest.raises(ValueError, match="lacks the id_column 'id'"):
        model.score(table.rename(columns={"id": "ID"}))
    assert model.score([table[:50].drop(columns="id")]) == model.score(table[:50])
    with pytest.raises(ValueError, match="both the id_column and a covariate"):
        HMM(2, {"y": Gaussian()}, transitions_on="id", id_column="id").fit(table)
