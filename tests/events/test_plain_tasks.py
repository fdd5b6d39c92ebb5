"""Tasks whose right answer is plain to a person, but which can mislead a method."""

import numpy as np
import pandas as pd
import pytest

from adahmm import GaussianHMM
from adahmm.metrics import frame_accuracy
from events.toy import FEW, METHODS, X_TEST, Y_TEST, X, Y, events_of, fit, recordings, render


@pytest.mark.parametrize("method", METHODS)
def test_index_and_time_columns_are_ignored(method):
    def table(x):
        frames = pd.DataFrame(x, columns=list("xyz"))
        return frames.assign(time=np.round(7 + frames.index / 30, 2)).reset_index()

    with pytest.warns(UserWarning, match=r"ignoring the columns \['index', 'time'\]"):
        recognizer = fit(method, [table(x) for x in X], FEW, (table(X[0]), Y[0]))
    clean, x = fit(method, X, FEW, (X[0], Y[0])), X_TEST[0]
    assert recognizer.segment(table(x)) == clean.segment(x)
    assert recognizer.suggest(table(x)) == clean.suggest(x)
    live = recognizer.live()
    assert live.feed(table(x)) + live.finish() == clean.segment(x)


@pytest.mark.parametrize("drift", ["battery", "dropouts"])
def test_drift_is_ignored_when_only_the_start_is_labelled(drift, rng):
    (x,), (y,) = recordings(1, seed=3, n_events=30)
    column = {
        "battery": np.round(np.linspace(100, 60, len(x)) + rng.normal(0, 0.5, len(x))),
        "dropouts": np.cumsum(1 + 300 * (rng.random(len(x)) < 0.005)),
    }[drift]
    labels = events_of(y)[:8]
    with pytest.warns(UserWarning, match=r"ignoring the columns \[3\]"):
        recognizer = fit("auto", np.c_[x, column], labels)
    assert recognizer.segment(np.c_[x, column]) == fit("auto", x, labels).segment(x)


def test_a_feature_that_only_rises_is_kept():
    distances = [np.cumsum(np.where(y == "a", 5, 1)) for y in Y]
    widened = [np.column_stack(pair) for pair in zip(X, distances, strict=True)]
    assert fit("adapted", widened, FEW).ignored_columns_ == []


@pytest.mark.parametrize("size", [(3, 1), (1, 3), (3, 2)])
def test_a_general_model_with_a_gaussian_for_each_class(size):
    X, y = recordings(5, seed=2, noise=0.3)
    assert fit("adapted", X[:3], y[:3], hmm=GaussianHMM(*size)).score(X[3:], y[3:]) == 1


def test_a_very_noisy_unlabelled_recording(rng):
    recognizer = fit("adapted", [*X, 1000 * rng.normal(size=(300, 3))], [*FEW, None])
    assert frame_accuracy(Y_TEST, recognizer.predict(X_TEST)) > 0.95


def rising_or_falling(label, length, rng):
    ramp = np.linspace(-3, 3, length)[:, None]
    return {"a": ramp, "b": -ramp, "c": 8}[label] + 0.3 * rng.normal(size=(length, 2))


def vibrating(label, length, rng):
    wave = np.sin(np.arange(20 * length)[:, None] * 2 * np.pi / 5 + rng.uniform(0, 6, 2))
    return {"a": 0, "b": 1, "c": 3}[label] * wave + 0.1 * rng.normal(size=wave.shape)


@pytest.mark.parametrize("draw", [rising_or_falling, vibrating])
def test_classes_of_equal_means(draw, rng):
    X, y = [], []
    for events in map(events_of, Y):
        pieces = [draw(e.label, e.stop - e.start, rng) for e in events]
        X.append(np.concatenate(pieces))
        y.append(np.repeat([e.label for e in events], [len(piece) for piece in pieces]))
    assert frame_accuracy(y[3:], fit("auto", X[:3], y[:3]).predict(X[3:])) > 0.9


@pytest.fixture(scope="module")
def paused():
    rng = np.random.default_rng(0)
    pairs = [render("adadbdbdadb", [200, 20] * 5 + [200], rng) for _ in range(3)]
    named = [[event for event in events_of(y) if event.label != "d"] for _, y in pairs]
    return [x for x, _ in pairs], [y for _, y in pairs], named


@pytest.mark.parametrize("method", ["auto", "adapted"])
def test_short_pauses_between_long_events(paused, method):
    X, y, named = paused
    recognizer = fit(method, X[:2], named[:2], background="d")
    assert recognizer.score(X[2], y[2]) == 1


@pytest.mark.parametrize("method", ["auto", "adapted"])
def test_alignment_may_put_background_between_events(method, rng):
    X, y = recordings(4, seed=3, names="abd")
    named = [[event for event in events_of(labels) if event.label != "d"] for labels in y]
    x, truth = render("dabda", [50, 40, 40, 60, 45], rng)
    aligned = fit(method, X, named, background="d").align(x, list("aba"))
    assert [event.label for event in aligned] == list("dabda")
    assert frame_accuracy(truth, aligned) > 0.9
