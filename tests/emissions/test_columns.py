"""Routing columns to families, and labels in place of symbols."""

import collections

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone

import adahmm
from adahmm import HMM, CategoricalHMM, GaussianHMM
from adahmm.emissions import Categorical, Gaussian


@pytest.fixture
def table(rng):
    states = np.repeat([0, 1, 0, 1], 50)
    moods = np.where(rng.random(200) < 0.1 + 0.8 * states, "glad", "sad").astype(object)
    moods[::7] = None
    size = 4.0 * states + rng.normal(size=200)
    return pd.DataFrame({"who": "Ada", "mood": moods, "spare": np.inf, "size": size})


@pytest.fixture
def model(table):
    return HMM(2, {"size": Gaussian(), "mood": Categorical()}, random_state=0).fit(table)


def test_the_commonest_cases_are_cases_of_the_general_model(rng):
    X = rng.normal(size=(300, 2)) + np.repeat([0, 3, 6], 100)[:, None]
    options = {"random_state": 0, "tol": 1e-4, "max_iter": 300}
    general = HMM(3, Gaussian(2, covariance_type="full"), **options).fit(X)
    special = GaussianHMM(3, 2, covariance_type="full", **options).fit(X)
    assert_array_equal(general.covariances_, special.covariances_)
    symbols = (X[:, 0] > 2) * 1 + (X[:, 1] > 4)
    general = HMM(2, Categorical(), **options).fit(symbols)
    assert_array_equal(
        general.emissionprob_, CategoricalHMM(2, **options).fit(symbols).emissionprob_
    )


def test_the_scores_of_the_columns_add(model, table):
    assert model.categories_.tolist() == ["glad", "sad"]
    deviations = np.sqrt(model.size_covariances_.ravel())
    expected = stats.norm.logpdf(table[["size"]], model.size_means_.ravel(), deviations)
    for code, mood in enumerate(model.categories_):
        expected[table["mood"] == mood] += np.log(model.mood_emissionprob_[:, code])
    assert_allclose(model.score_frames(table), expected)


def test_columns_are_found_by_name(model, table, tmp_path):
    model.save(tmp_path / "model.adahmm")
    loaded, score = adahmm.load(tmp_path / "model.adahmm"), model.score(table)
    assert loaded.score(table[["size", "mood"]]) == score
    assert loaded.score(table[["mood", "size"]].to_numpy()) == score
    assert loaded.score(table.astype({"mood": "category"})) == score
    assert loaded.score(iter([table.convert_dtypes()])) == score
    with pytest.raises(ValueError, match=r"sequence 1 of X lacks the columns \['size'\]"):
        model.score([table, table[["mood"]]])
    with pytest.raises(ValueError, match="'cross' in row 3, column 'mood'"):
        model.score(table.assign(mood=table["mood"].mask(table.index == 3, "cross")))
    with pytest.raises(ValueError, match="frame 5, column 'size'"):
        model.score(table.assign(size=table["size"].mask(table.index == 5, np.inf)))


def test_a_sample_is_a_table_like_the_data(model):
    frames, states = model.sample(2000, random_state=0)
    assert list(frames) == ["mood", "size"]
    for state, own in frames.groupby(states):
        assert own["size"].mean() == pytest.approx(model.size_means_[state, 0, 0], abs=0.2)
        share = (own["mood"] == "glad").mean()
        assert share == pytest.approx(model.mood_emissionprob_[state, 0], abs=0.05)


def test_strings_are_symbols_in_sorted_order(table):
    codes = table["mood"].map({"glad": 0, "sad": 1}).to_numpy()
    expected = CategoricalHMM(2, random_state=0).fit(codes)
    with_nan = [np.nan if pd.isna(mood) else mood for mood in table["mood"]]
    for X in (table["mood"], with_nan, table[["mood"]], [table["mood"].to_numpy()]):
        model = CategoricalHMM(2, random_state=0).fit(X)
        assert_array_equal(model.emissionprob_, expected.emissionprob_)
        assert set(model.sample(50)[0].ravel()) <= {"glad", "sad"}
    declared = CategoricalHMM(2, categories=[1, -1], random_state=0).fit(1 - 2 * codes)
    assert_array_equal(declared.emissionprob_, expected.emissionprob_)


def test_several_columns_of_categories_have_an_alphabet_each(rng):
    X = pd.DataFrame({"a": rng.choice(["x", "y"], 99), "b": rng.integers(4, size=99)})
    model = HMM(1, Categorical()).fit(X)
    shares = [X[name].value_counts(normalize=True).sort_index() for name in X]
    assert_allclose(model.emissionprob_[0], [[*shares[0], 0, 0], shares[1]])
    assert model.n_parameters == 1 + 3


def test_a_shared_template_gives_its_members_one_alphabet(table):
    template = HMM(1, {"mood": Categorical(), "size": Gaussian()}).shared(table)
    sad = template.read(table[table["mood"] == "sad"])
    member = clone(template).fit(sad)
    assert_allclose(member.mood_emissionprob_, [[0.025, 0.975]])
    assert np.isfinite(member.score(table))


def test_another_emission_takes_effect_at_the_next_fit(model, table):
    score = model.score(table)
    assert model.set_params(emission=Gaussian(), warm_start=True).score(table) == score
    model.fit(table["size"])
    assert hasattr(model, "means_") and not hasattr(model, "size_means_")


@pytest.mark.parametrize(
    ("emission", "message"),
    [
        (Gaussian, "emission must be a family"),
        ({}, "empty dict"),
        ({"length": Gaussian()}, r"lacks the columns \['length'\]"),
        ({"size": Gaussian(), ("size", "mood"): Categorical()}, "'size' is named twice"),
        ({"who": Gaussian()}, "column 'who' has 'Ada' in row 0"),
        ({1.5: Gaussian()}, "names or positions"),
        ({"mood": Categorical(categories=["a", "a"])}, "distinct labels"),
    ],
)
def test_a_wrong_emission(table, emission, message):
    with pytest.raises(ValueError, match=message):
        HMM(2, emission).fit(table)


def test_a_named_series_is_a_table_of_one_column(table):
    model = HMM(2, {"size": Gaussian()}, random_state=0).fit(table["size"])
    assert model.score(table["size"]) == clone(model).fit(table).score(table)
    with pytest.raises(ValueError, match=r"lacks the columns \['size'\]: it has \['weight'\]"):
        model.score(table["size"].rename("weight"))


def test_an_emitted_column_cannot_set_its_own_move(table):
    with pytest.raises(ValueError, match=r"'size' is emitted.*shifted down"):
        HMM(2, {"size": Gaussian()}, transitions_on="size").fit(table)


def test_the_summary_names_slopes_and_coefficients(table, rng):
    emission = {"size": Gaussian(lags=1, regressors="heat")}
    model = HMM(2, emission, transitions_on="heat", random_state=0)
    lines = model.fit(table.assign(heat=rng.normal(size=200))).summary().splitlines()
    expected = {
        "size: coefficients[size, lag 1]": model.size_coefficients_[:, 0, 0],
        "size: coefficients[heat]": model.size_coefficients_[:, 0, 1],
        "to state 1: slope on heat": model.transition_slopes_[:, 1, 0],
    }
    for name, values in expected.items():
        (line,) = (line for line in lines if line.startswith(name))
        assert_allclose(np.array(line.split()[-2:], float), values, rtol=1e-3)


def test_axes_of_length_one_may_be_left_out():
    chain = [0.5, 0.5], np.eye(2)
    model = HMM.from_params(*chain, Gaussian(), means=[0, 3], covariances=[1, 4])
    assert_allclose(model.score_frames([1.0]), stats.norm.logpdf([[1.0]], [0, 3], [1, 2]))
    family, matrices = Gaussian(covariance_type="full"), [np.eye(2), 2 * np.eye(2)]
    model = HMM.from_params(*chain, family, means=[[0, 1], [2, 3]], covariances=matrices)
    assert model.means_[1, 0].tolist() == [2, 3] and model.covariances_.shape == (2, 1, 2, 2)


def test_tables_that_load_on_demand_or_lie_in_a_bag(model, table):
    import dask.bag

    tables = [table[table["mood"] == "sad"], table]
    expected = clone(model).fit(tables).score(tables)
    with dask.config.set(scheduler="synchronous"):
        for X in (collections.UserList(tables), dask.bag.from_sequence(tables, npartitions=2)):
            assert clone(model).fit(X).score(X) == pytest.approx(expected)
