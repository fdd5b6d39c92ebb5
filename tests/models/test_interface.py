"""Input forms, errors and scikit-learn's rules."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import reference
from adahmm import CategoricalHMM, GaussianHMM, GaussianMixture
from adahmm._support import progress

QUICK = {"max_iter": 3, "tol": 0, "random_state": 0}


def misaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


FORMS = {
    "int8": lambda X: X.astype(np.int8),
    "uint64": lambda X: X.astype(np.uint64),
    "int64": lambda X: X.astype(np.int64),
    "float16": lambda X: X.astype(np.float16),
    "long double": lambda X: X.astype(np.longdouble),
    "big-endian": lambda X: X.astype(">f8"),
    "swapped twice": lambda X: X.astype(X.dtype.newbyteorder().newbyteorder()),
    "objects": lambda X: X.astype(object),
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "read-only and misaligned": misaligned,
    "masked": np.ma.masked_array,
    "lists": np.ndarray.tolist,
    "data frame": pd.DataFrame,
    "nullable data frame": lambda X: pd.DataFrame(X).astype("Int64"),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_arrays_as_users_have_them(rng, form):
    X = rng.integers(50, size=(60, 3)).astype(float)
    clean = GaussianHMM(2, **QUICK).fit(X)
    assert_array_equal(GaussianHMM(2, **QUICK).fit(form(X)).means_, clean.means_)
    assert clean.score([form(X), form(X[:9])]) == clean.score([X, X[:9]])


def test_other_marks_of_a_missing_value(rng):
    model = reference.random_hmm(rng, width=2)
    expected = model.score(np.array([[1, np.nan], [2, 3]]))
    assert model.score(np.ma.masked_equal([[1, -9], [2, 3]], -9)) == expected
    assert model.score([np.ma.masked_equal([[1.0, -9], [2, 3]], -9)]) == expected
    assert model.score(pd.DataFrame([[1, None], [2, 3]]).astype("Int64")) == expected
    assert model.score([[1, None], [2, 3]]) == expected


def test_results_come_back_as_the_input_went_in(rng):
    model = reference.random_hmm(rng)
    stacked = rng.normal(size=(4, 6, 3))
    expected = np.array([reference.infer(model, x).posteriors for x in stacked])
    as_list = model.predict_proba(list(stacked))
    assert isinstance(as_list, list)
    assert_allclose(as_list, expected, atol=1e-12)
    for X in (stacked, stacked.tolist(), tuple(stacked), iter(stacked), pd.Series(list(stacked))):
        assert_array_equal(model.predict_proba(X), as_list)
    flat = model.predict_proba(stacked.reshape(24, 3), lengths=[6] * 4)
    assert_array_equal(flat, np.vstack(as_list))
    assert_allclose(model.filter(stacked[0]), reference.infer(model, stacked[0]).filtered)


def test_a_series_is_one_sequence_of_one_feature(rng):
    model, x = reference.random_hmm(rng, width=1), rng.normal(size=9)
    for series in (x, x.tolist(), pd.Series(x), [x]):
        assert model.score(series) == model.score(x[:, None])


def test_symbols_in_any_numeric_form(rng):
    model, x = reference.random_categorical(rng), np.array([0, 4, 2, 2])
    for symbols in (x[:, None], x.tolist(), x.astype(np.uint8), x.astype(float), [x]):
        assert model.score(symbols) == model.score(x)
    assert model.score([[0, 4, 2], [1]]) == model.score([x[:3], np.array([1])])


def test_column_names_must_match(rng):
    table = pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"])
    model = GaussianHMM(2, **QUICK).fit([table, table])
    assert list(model.feature_names_in_) == ["a", "b"]
    assert model.score(table) == model.score(table.to_numpy())
    with pytest.raises(ValueError, match=r"\['b', 'a'\], not \['a', 'b'\]"):
        model.score(table[["b", "a"]])
    with pytest.raises(ValueError, match="sequence 1 of X has the columns"):
        model.fit([table, table[["b", "a"]]])


GOOD = np.zeros((5, 3))


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.zeros((5, 2)), {}, "2 features"),
        ([GOOD, GOOD[:, :2]], {}, "sequence 1 of X has 2 features"),
        ([GOOD, GOOD[:0]], {}, "sequence 1 of X is empty"),
        ([], {}, "no sequences"),
        (None, {}, "X must be an array"),
        ("frames.csv", {}, "X must be an array"),
        (GOOD + 1j, {}, "complex"),
        (GOOD.astype(str), {}, "real numbers"),
        ([[1, 2, 3], [4, 5]], {}, "rows of one length"),
        (np.zeros((2, 2, 2, 3)), {}, r"\(2, 2, 2, 3\)"),
        ([GOOD, GOOD + np.array([0, np.inf, 0])], {}, "value inf in sequence 1, frame 0, column 1"),
        ([GOOD.astype("f4"), np.full((2, 3), -np.inf, "f4")], {}, "value -inf in sequence 1"),
        (GOOD + 1e200, {}, r"1e\+200"),
        (GOOD, {"lengths": [2, 2]}, "lengths add up to 4, but X has 5"),
        (GOOD, {"lengths": [6, -1]}, "sequence 1 has -1"),
        (GOOD, {"lengths": [2.5, 2.5]}, "2.5"),
        ([GOOD], {"lengths": [5]}, "lengths goes with one 2-D array"),
        ([GOOD, GOOD], {"sample_weight": [1, -2]}, "sample_weight .* sequence 1 has -2"),
        ([GOOD, GOOD], {"sample_weight": [1, np.nan]}, "sequence 1 has nan"),
        ([GOOD, GOOD], {"sample_weight": [0, 0]}, "zero for every"),
        ([GOOD, GOOD], {"sample_weight": [1] * 10}, r"one value for each sequence \(2\)"),
    ],
)
def test_wrong_input_is_named_and_changes_nothing(rng, X, options, message):
    model = reference.random_hmm(rng)
    before = pickle.dumps(model)
    for method in (model.fit, model.adapt, model.partial_fit):
        with pytest.raises(ValueError, match=message):
            method(X, **options)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("symbol", [5, -1, 1.5, np.inf])
def test_a_symbol_outside_the_alphabet(rng, symbol):
    X = [np.array([0, 1]), np.array([1, 0, symbol])]
    for method in (reference.random_categorical(rng).score, CategoricalHMM(2, 5).fit):
        with pytest.raises(ValueError, match=f"value {symbol} in sequence 1, frame 2"):
            method(X)


@pytest.mark.parametrize(
    "option",
    [
        {"n_states": 0},
        {"n_mix": 1.5},
        {"covariance_type": "dense"},
        {"topology": "bakis"},
        {"topology": np.zeros((2, 2), bool)},
        {"max_iter": -1},
        {"tol": np.nan},
        {"n_init": 0},
        {"init": "stmc"},
        {"update": "stmc"},
        {"variance_floor": -1},
        {"variance_floor": [1, 1]},
        {"random_state": "seed"},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_a_bad_argument_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        GaussianHMM(**{"n_states": 2} | option).fit(GOOD)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("startprob", [1.5, -0.5, 0], "startprob .* -0.5"),
        ("transmat", np.ones((3, 3)), "transmat must add up to 1, but row 0 adds up to 3"),
        ("means", np.zeros((3, 3)), r"means\[:, None\]"),
        ("means", np.full((3, 2, 3), np.nan), "means must be finite"),
        ("covariances", np.zeros((3, 2, 3)), "variance 0"),
        ("covariances", np.ones((3, 2, 3, 3)), "positive definite"),
        ("covariances", np.tri(3), "symmetric"),
        ("covariances", np.ones(7), "one of the shapes"),
    ],
)
def test_bad_parameters_are_named(rng, name, value, message):
    with pytest.raises(ValueError, match=message):
        GaussianHMM.from_params(**reference.random_hmm(rng).init | {name: value})


def test_hmmlearn_habits_say_what_to_write(rng):
    with pytest.raises(TypeError, match="write n_states"):
        GaussianHMM(n_components=3)
    with pytest.raises(TypeError, match="write max_iter"):
        CategoricalHMM(3).set_params(n_iter=5)
    with pytest.raises(AttributeError, match="write covariances_"):
        GaussianHMM(3).covars_ = np.ones((3, 1))
    model = reference.random_hmm(rng)
    for method in (model.fit, model.score):
        with pytest.raises(ValueError, match="write lengths="):
            method(GOOD, [2, 3])
    assert_array_equal(model.predict(GOOD, [2, 3]), model.predict(GOOD, lengths=[2, 3]))
    blank = GaussianHMM(2)
    blank.transmat_ = np.eye(2)
    with pytest.raises(ValueError, match="pass init="):
        blank.fit(GOOD)


@pytest.mark.parametrize("estimator", [GaussianHMM, GaussianMixture, CategoricalHMM])
def test_estimator_rules(rng, estimator):
    X = rng.integers(6, size=(80, 1))
    model = estimator(2, **QUICK)
    with pytest.raises(NotFittedError):
        model.score(X)
    arguments, global_state = model.get_params(), np.random.get_state()[1].copy()  # noqa: NPY002
    score = model.fit(X).score(X)
    assert model.get_params() == arguments
    assert_array_equal(np.random.get_state()[1], global_state)  # noqa: NPY002
    assert clone(model).fit(X).score(X) == model.fit(X).score(X) == score
    assert pickle.loads(pickle.dumps(model)).score(X) == score
    size = "n_components" if estimator is GaussianMixture else "n_states"
    assert model.set_params(**{size: 3}).fit(X).predict_proba(X).shape == (80, 3)


def test_each_fit_starts_from_init_unless_warm(rng):
    model = reference.random_hmm(rng, max_iter=2, tol=0)
    X = reference.draw(model, rng, [100])
    first = model.fit(X).history_
    assert_array_equal(model.fit(X).history_, first)
    longer = clone(model).set_params(max_iter=4).fit(X).history_
    assert_array_equal(model.set_params(warm_start=True).fit(X).history_, longer[2:])


def test_grid_search_over_a_list_of_sequences(rng):
    X = [rng.normal(size=(n, 1)) + 9 * (np.arange(n)[:, None] // 5 % 2) for n in range(30, 39)]
    search = GridSearchCV(GaussianHMM(**QUICK), {"n_states": [1, 2]}, cv=3).fit(X)
    assert search.best_params_ == {"n_states": 2}


def test_information_criteria_count_free_values(rng):
    model = reference.random_hmm(rng, 3, 2, 4, "full", "left-right")
    X, free = model.sample(50, rng)[0], 0 + 2 + 3 + 24 + 60
    assert_allclose(model.aic(X), 2 * free - 2 * model.score(X))
    assert_allclose(model.bic(X), np.log(50) * free - 2 * model.score(X))


@pytest.mark.parametrize("kind", reference.COVARIANCE_TYPES)
def test_samples_follow_the_model(rng, kind):
    model = reference.random_hmm(rng, 2, 2, 2, kind)
    X, states = model.sample(60_000, rng)
    assert_allclose(np.mean(states[1:][states[:-1] == 0]), model.transmat_[0, 1], atol=0.01)
    weights, means = model.weights_[1], model.means_[1]
    second = reference.full_covariances(model)[1] + means[:, :, None] * means[:, None]
    own = X[states == 1]
    assert_allclose(own.mean(axis=0), weights @ means, atol=0.05)
    assert_allclose(own.T @ own / len(own), np.tensordot(weights, second, 1), rtol=0.05, atol=0.1)


def test_a_progress_bar_only_when_asked_or_watched(rng, capsys):
    X = rng.normal(size=(50, 2))
    GaussianHMM(2, **QUICK).fit(X)
    assert capsys.readouterr() == ("", "")
    GaussianHMM(2, verbose=True, **QUICK).fit(X)
    assert "3/3" in capsys.readouterr().err


def test_a_watched_bar_appears_once_the_work_is_long(rng, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    X = rng.normal(size=(50, 2))
    monkeypatch.setattr(progress, "_DELAY", 1e6)
    GaussianHMM(2, **QUICK).fit(X)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "_DELAY", -1)
    GaussianHMM(2, **QUICK).fit(X)
    assert "1/3" in capsys.readouterr().err


def test_a_mixture_reads_a_list_of_rows_as_scikit_learn_does(rng):
    X = rng.normal(size=(50, 3))
    model = GaussianMixture(2, **QUICK).fit(list(X))
    assert_array_equal(model.means_, GaussianMixture(2, **QUICK).fit(X).means_)
    assert_array_equal(model.predict(list(X)), model.predict(X))


def test_numbered_columns_in_another_order_are_refused(rng):
    table = pd.DataFrame(rng.normal(size=(50, 3)))
    model, turned = GaussianHMM(2, **QUICK), table[[2, 1, 0]]
    with pytest.raises(ValueError, match="another order"):
        model.fit(table).score(turned)
    with pytest.raises(ValueError, match="another order"):
        model.fit([table, turned])
    assert model.fit([turned, turned]).score(turned) == model.score(turned.to_numpy())


def test_a_groupby_says_what_to_pass(rng):
    with pytest.raises(ValueError, match="for _, group in X"):
        GaussianHMM(2).fit(pd.DataFrame({"take": [0, 0, 1], "x": [1.0, 2, 3]}).groupby("take"))


def test_alpha_ignores_the_scale_of_the_weights(rng):
    model, X = reference.random_hmm(rng), rng.normal(size=(40, 3))
    faint = model.adapt(X, alpha=0.25, sample_weight=[1e-9])
    assert_allclose(faint.means_, model.adapt(X, alpha=0.25).means_)
