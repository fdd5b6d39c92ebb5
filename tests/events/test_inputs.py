"""Awkward data, wrong arguments, seeds and saved files."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression

import adahmm
from adahmm import Event, EventRecognizer, GaussianHMM
from adahmm.events import keep_labels
from adahmm.metrics import frame_accuracy
from events.toy import FEW, METHODS, X_TEST, Y_TEST, X, Y, fit


def with_outlier(x):
    return np.where(np.arange(len(x))[:, None] == 50, 1e6 * x[0], x)


def with_dropouts(x):
    x = np.where(np.random.default_rng(0).random(x.shape) < 0.2, np.nan, x)
    x[10:16] = np.nan
    return x


AWKWARD = {
    "constant column": lambda x: np.column_stack([x, np.full(len(x), 7.0)]),
    "zero columns": lambda x: np.column_stack([x, np.zeros((len(x), 2))]),
    "dependent column": lambda x: np.column_stack([x, 2 * x[:, 0]]),
    "unobserved column": lambda x: np.column_stack([x, np.full(len(x), np.nan)]),
    "outlier": with_outlier,
    "dropouts": with_dropouts,
    "integers": lambda x: np.round(x).astype(">i2"),
    "float32 with an offset": lambda x: (x + 1e4).astype(np.float32),
    "500 features": lambda x: np.tile(x, 167),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_features(kind, method):
    change = AWKWARD[kind]
    recognizer = fit(method, list(map(change, X)), FEW)
    test = list(map(change, X_TEST))
    assert frame_accuracy(Y_TEST, recognizer.predict(test)) > 0.95
    assert recognizer.score(test, Y_TEST) > 0.85
    assert np.isfinite(recognizer.predict_proba(test[0])).all()


@pytest.mark.parametrize(("scale", "offset"), [(1e-4, 0), (1, 1e9), ([1e-3, 1, 1e5], -40)])
def test_units_and_offsets_do_not_matter(fitted, scale, offset):
    changed = clone(fitted).fit([x * scale + offset for x in X], FEW)
    assert changed.segment(X_TEST[0] * scale + offset) == fitted.segment(X_TEST[0])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "hmm",
    [
        GaussianHMM(8, topology="left-right"),
        GaussianHMM(5, 3, covariance_type="full"),
        GaussianHMM(2, covariance_type="tied", topology="left-right"),
    ],
    ids=["ordered", "full", "tied"],
)
def test_more_parameters_than_labelled_frames(method, hmm):
    recognizer = fit(method, X, keep_labels(Y, frames=3, random_state=0), hmm=hmm)
    assert recognizer.predict_proba(X_TEST[0]).sum(axis=1) == pytest.approx(1)
    assert len(recognizer.segment(X_TEST[0][:1])) == 1
    assert frame_accuracy(Y_TEST, recognizer.predict(X_TEST)) > 0.7


def test_all_classes_share_one_variance_floor():
    silent = [np.where(y[:, None] == "a", 0.0, x) for x, y in zip(X, Y, strict=True)]
    model = fit("supervised", silent, Y, hmm=GaussianHMM(1)).model_.scorer.models[0].hmms[0]
    assert model.covariances_.ravel() == pytest.approx(
        0.03 * np.concatenate(silent).var(0), rel=0.1
    )


def test_touching_events_stay_two_examples():
    x = np.tile(np.repeat([0.0, 5.0], 10), 3) + np.repeat([0, 0, 20], 20)
    labels = [Event(0, 20, "a"), Event(20, 40, "a"), Event(40, 60, "b")]
    recognizer = fit("supervised", x, labels, hmm=GaussianHMM(2, topology="left-right"))
    assert recognizer.model_.scorer.models[0].hmms[0].means_.ravel() == pytest.approx(
        [0, 5], abs=0.01
    )


def test_data_frames_keep_their_columns(fitted):
    def table(x):
        return pd.DataFrame(x, columns=list("pqr"))

    labels = [pd.Series(y, dtype="string").mask(np.arange(len(y)) < 5) for y in Y]
    recognizer = clone(fitted).fit(list(map(table, X)), labels)
    assert list(recognizer.feature_names_in_) == list("pqr")
    assert recognizer.score(list(map(table, X_TEST)), Y_TEST) == 1
    with pytest.raises(ValueError, match="has the columns"):
        recognizer.predict(table(X_TEST[0])[list("qpr")])


def test_seed_and_threads(fitted):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    for n_jobs in (1, 3):
        again = clone(fitted).set_params(n_jobs=n_jobs).fit(X, FEW)
        np.testing.assert_array_equal(again.predict_proba(X[0]), fitted.predict_proba(X[0]))
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_arguments_are_not_rewritten():
    hmm = GaussianHMM(2)
    assert fit("adapted", X, FEW, hmm=hmm).hmm is hmm
    assert vars(hmm) == vars(GaussianHMM(2))


def test_running_out_of_iterations_is_reported(fitted):
    assert fitted.converged_
    with pytest.warns(ConvergenceWarning):
        assert not clone(fitted).set_params(hmm=GaussianHMM(3, max_iter=1)).fit(X, FEW).converged_


def test_saved_and_pickled_recognisers_give_the_same_bits(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    for copy in (adahmm.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(copy.predict_proba(X[0]), fitted.predict_proba(X[0]))
        assert copy.segment(X[0]) == fitted.segment(X[0])


def test_a_users_classifier_cannot_be_saved(tmp_path):
    with pytest.raises(ValueError, match="joblib"):
        fit("auto", X, FEW, classifier=LogisticRegression()).save(tmp_path / "model")


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X[0], [Event(0, 9, "a"), Event(5, 20, "b")], r"y\[0\] has .* must not overlap"),
        (X[0], [Event(0, 9, "a"), Event(9, 9000, "b")], "stop=9000.*the recording has"),
        (X[0], [Event(0.0, 1.5, "a")], "whole numbers of frames"),
        (X[0], [Event(0, 9, "a")], "single class 'a'.*background"),
        (X[:2], [None, []], "labels no event"),
        (X[:2], [Y[0], Y[1][:7]], r"y\[1\] has 7 labels"),
        (X[:2], ["a", "b"], "each of the 2 recordings"),
        (X[:2], None, "y must hold labels"),
        ([X[0], X[1][:0]], Y[:2], "sequence 1 of X is empty"),
        ([X[0], X[1] * [1, np.inf, 1]], Y[:2], "sequence 1 of X has -?inf at frame 0, feature 1"),
    ],
)
def test_wrong_data_is_named_and_changes_nothing(fitted, x, y, message):
    before = dict(vars(fitted))
    with pytest.raises(ValueError, match=message):
        fitted.fit(x, y)
    assert all(vars(fitted)[name] is value for name, value in before.items())


@pytest.mark.parametrize(
    "option",
    [
        {"method": "best"},
        {"alpha": 2},
        {"update": "means"},
        {"hmm": 3},
        {"sizes": [3]},
        {"penalty": -1},
        {"min_duration": 0},
        {"min_duration": {"z": 3}},
        {"successions": [("a", "z")]},
        {"background": 1.5},
        {"classifier": "trees"},
        {"use_order": True, "method": "adapted"},
    ],
    ids=str,
)
def test_wrong_arguments_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        EventRecognizer(**option).fit(X, FEW)


def test_wrong_use():
    with pytest.raises(NotFittedError):
        EventRecognizer().segment(X[0])
    with pytest.raises(ValueError, match="validation's X has 2 features"):
        fit("auto", X, FEW, (X[0][:, :2], Y[0]))
    with pytest.raises(ValueError, match="validation must be a pair"):
        fit("auto", X, FEW, X)


@pytest.mark.parametrize("option", [{"classifier": LogisticRegression()}, {"hmm": GaussianHMM(2)}])
def test_a_background_with_no_frame_to_learn_from(option):
    assert fit("auto", X, Y, background="other", **option).score(X_TEST, Y_TEST) == 1
