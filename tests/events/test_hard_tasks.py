"""Simulated tasks with a plain right answer, each of a kind that can mislead a recogniser."""

import numpy as np
import pytest

from adahmm import Event, EventRecognizer
from adahmm.events import keep_labels
from adahmm.metrics import action_error_rate, frame_accuracy
from events.toy import events_of

SEEDS = range(2)


def corpus(rng, draw, length, n_recordings=6, n_events=16, n_classes=3):
    """`draw(code, frames)` makes each event, and no class follows itself."""
    X, y = [], []
    for _ in range(n_recordings):
        codes = np.cumsum(rng.integers(1, n_classes, n_events)) % n_classes
        lengths = [length() for _ in codes]
        X.append(np.concatenate([draw(*pair) for pair in zip(codes, lengths, strict=True)]))
        y.append(np.repeat(codes, lengths))
    return X, y


def apart(rng, distance, width=3):
    return lambda code, n: rng.normal(size=(n, width)) + distance / 2**0.5 * np.eye(width)[code]


def error(X, y, labels=None, events=3, **options):
    """Fit on the first half of the recordings, and measure on the second."""
    half = len(X) // 2
    labels = labels or keep_labels(y[:half], events=events, random_state=0)
    recognizer = EventRecognizer(random_state=0, **options).fit(X[:half], labels)
    return action_error_rate(y[half:], recognizer.segment(X[half:]))


@pytest.fixture(params=SEEDS)
def rng(request):
    return np.random.default_rng(request.param)


def test_one_feature_of_hundreds_carries_the_class(rng):
    def draw(code, n):
        return rng.normal(size=(n, 300)) + 100 * code * np.eye(300)[17]

    assert error(*corpus(rng, draw, lambda: rng.integers(30, 90))) == 0


@pytest.mark.parametrize("length", [1000, 6000])
def test_tones_that_differ_only_in_period(rng, length):
    def draw(code, n):
        wave = np.sin(2 * np.pi * np.arange(n) / (5, 10)[code] + rng.uniform(0, 6))
        return (wave + 0.1 * rng.normal(size=n))[:, None]

    X, y = corpus(rng, draw, lambda: rng.integers(0.7 * length, 1.3 * length), 4, 8, 2)
    assert error(X, y) == 0


def test_classes_that_differ_only_in_a_correlation(rng):
    def draw(code, n):
        x = rng.normal(size=(n, 10))
        x[:, 7] = (-0.98, 0.98)[code] * x[:, 2] + 0.2 * x[:, 7]
        return x

    assert error(*corpus(rng, draw, lambda: rng.integers(50, 150), n_classes=2)) == 0


def test_events_of_one_to_three_frames(rng):
    assert (
        error(*corpus(rng, apart(rng, 10), lambda: rng.integers(1, 4), n_events=60), events=1) == 0
    )


def test_no_event_is_lost_when_durations_are_exponential(rng):
    X, y = corpus(rng, apart(rng, 10), lambda: 1 + int(rng.exponential(100)), n_events=40)
    assert error(X, y) == 0


@pytest.mark.parametrize("distance", [2, 6])
def test_one_click_in_each_of_three_events(rng, distance):
    X, y = corpus(rng, apart(rng, distance), lambda: rng.integers(100, 200))
    points = [
        [Event(middle := (e.start + e.stop) // 2, middle + 1, e.label) for e in events]
        for events in keep_labels(y[:3], events=3, random_state=0)
    ]
    assert error(X, y, points) <= (0.03 if distance == 2 else 0)


def test_points_grow_to_each_class_its_own_length(rng):
    draw, codes = apart(rng, 3), np.tile([0, 1, 0, 2], (6, 8))
    lengths = (np.array([120, 12, 40])[codes] * rng.uniform(0.7, 1.3, codes.shape)).astype(int)
    X = [np.concatenate(list(map(draw, *pair))) for pair in zip(codes, lengths, strict=True)]
    y = list(map(np.repeat, codes, lengths))
    points = [
        [Event(middle := (e.start + e.stop) // 2, middle + 1, e.label) for e in events]
        for events in keep_labels(y[:3], events=6, random_state=0)
    ]
    assert error(X, y, points) <= 0.05


@pytest.mark.parametrize("distance", [2, 6])
@pytest.mark.parametrize("kind", ["every second", "every tenth", "a tenth random"])
def test_labels_of_single_frames(rng, kind, distance):
    X, y = corpus(rng, apart(rng, distance), lambda: rng.integers(100, 200))

    def spoilt(labels):
        if kind == "a tenth random":
            return np.where(
                rng.random(len(labels)) < 0.1, rng.integers(3, size=len(labels)), labels
            )
        return np.where(np.arange(len(labels)) % (2 if kind == "every second" else 10), -1, labels)

    assert error(X, y, [spoilt(labels) for labels in y[:3]]) <= (0.03 if distance == 2 else 0)


def test_touching_repetitions_are_counted(rng):
    def workout():
        frames, events = [], []
        for name in ["rest", *["lift"] * 15, "rest"]:
            n = int(rng.integers(25, 40))
            arc = 3 * np.sin(np.linspace(0, np.pi, n))[:, None] * [1, 0.5] + [0, 2]
            frames.append((name == "lift") * arc + 0.3 * rng.normal(size=(n, 2)))
            start = events[-1].stop if events else 0
            events.append(Event(start, start + n, name))
        return np.concatenate(frames), events

    recognizer, (x, events) = EventRecognizer(random_state=0).fit(*workout()), workout()
    assert [event.label for event in recognizer.segment(x)] == [event.label for event in events]
    assert recognizer.score(x, events) == 1
    merged = [events[0], Event(events[1].start, events[-2].stop, "lift"), events[-1]]
    assert recognizer.score(x, merged) < 0
    live = recognizer.live(delay=40)
    assert len(live.feed(x) + live.finish()) == len(events)


def with_pauses(rng, n_recordings=6, n_classes=2, pauses=(10, 31)):
    draw, X, y = apart(rng, 6), [], []
    for _ in range(n_recordings):
        codes = np.insert(rng.integers(1, n_classes + 1, 12), np.arange(13), 0)
        lengths = np.where(codes, 50, rng.integers(*pauses, len(codes)))
        X.append(np.concatenate([draw(*pair) for pair in zip(codes, lengths, strict=True)]))
        y.append(np.repeat(codes, lengths))
    return X, y


@pytest.mark.parametrize("labelled", ["a few events", "pauses too", "all events"])
def test_short_pauses_are_background(rng, labelled):
    X, y = with_pauses(rng)
    labels = keep_labels(y[:3], events=99 if labelled == "all events" else 3, random_state=0)
    if labelled != "pauses too":
        labels = [[event for event in events if event.label] for events in labels]
    assert error(X, y, labels, background=0) == 0


def test_complete_labels_make_their_gaps_background(rng):
    X, y = with_pauses(rng)
    first = [event for event in events_of(y[0]) if event.label][:8]
    recognizer = EventRecognizer(background=0, random_state=0)
    recognizer.fit(X[:2], [first, None], complete=[[(0, first[-1].stop)], False])
    assert recognizer.score(X[2:], y[2:]) == 1
    with pytest.raises(ValueError, match="background="):
        EventRecognizer().fit(X, y, complete=True)


@pytest.mark.parametrize("signal", [[20, 0, 0, 0], [0, 25, 0, 0], [0, 4, 0, 20], [-20, -20, 0, 0]])
def test_what_resembles_nothing_seen_is_no_event(rng, signal):
    X, y = with_pauses(rng, 3)
    X = [np.column_stack([x, rng.normal(size=len(x))]) for x in X]
    x = np.concatenate([X[0], rng.normal(size=(100, 4)) + 1.2 * np.array(signal), X[1]])
    strange = slice(len(X[0]) + 5, len(X[0]) + 95)
    named = [[event for event in events_of(labels) if event.label] for labels in y]
    assert not EventRecognizer(background=0, random_state=0).fit(X, named).predict(x)[strange].any()
    assert EventRecognizer(random_state=0).fit(X, y).predict_proba(x)[strange].max(1).mean() < 0.6


@pytest.mark.parametrize("method", ["auto", "adapted"])
@pytest.mark.parametrize("background", [None, 0])
def test_there_is_no_event_where_there_is_no_data(method, background):
    X, y = with_pauses(np.random.default_rng(0), 3)
    recognizer = EventRecognizer(method=method, background=background, random_state=0).fit(X, y)
    x, start = np.concatenate([X[0], np.full((2000, 3), np.nan), X[1]]), len(X[0])
    assert set(recognizer.predict(x)[start : start + 2000]) == {-1 if background is None else 0}
    live = recognizer.live(delay=150)
    for events in (recognizer.segment(x), live.feed(x) + live.finish()):
        named = [event for event in events if event.label != background]
        assert not [e for e in named if e.stop > start + 60 and e.start < start + 2000]
        assert frame_accuracy(np.r_[y[0], np.full(2000, -1), y[1]], events) > 0.95
    assert [e.label for e in recognizer.segment(x[start : start + 9])] == [0] * (background == 0)
    brief = X[0].copy()
    brief[40:45] = np.nan
    assert recognizer.score(brief, y[0]) == 1


@pytest.mark.filterwarnings("ignore:ignoring the columns")
@pytest.mark.parametrize("kind", ["battery", "dropouts", "wander"])
def test_a_drifting_column_changes_nothing(rng, kind):
    X, y = corpus(rng, apart(rng, 2), lambda: rng.integers(60, 120), 2, 60)

    def drift(n):
        if kind == "battery":
            return np.round(100 * np.exp(-np.arange(n) / n) + 0.3 * rng.normal(size=n))
        if kind == "dropouts":
            return np.cumsum(1 + 200 * (rng.random(n) < 0.002))
        return np.cumsum(np.cumsum(rng.normal(size=n)))

    first = [events_of(y[0])[:9]]
    drifting = [np.column_stack([x, drift(len(x))]) for x in X]
    assert error(drifting, y, first) <= error(X, y, first) + 0.02


def test_a_very_long_recording_is_decoded_in_blocks(monkeypatch):
    from dataclasses import replace

    rng = np.random.default_rng(0)
    X, y = corpus(rng, apart(rng, 2), lambda: rng.integers(20, 60), 2, 200)
    recognizer = EventRecognizer(random_state=0).fit(X[0], y[0])
    whole, events = recognizer.predict_proba(X[1]), recognizer.segment(X[1])
    recognizer.model_ = replace(recognizer.model_, block=700)
    np.testing.assert_allclose(recognizer.predict_proba(X[1]), whole, atol=1e-3)
    assert action_error_rate(events, recognizer.segment(X[1])) < 0.01


@pytest.mark.parametrize("method", ["auto", "adapted"])
def test_a_long_order_is_aligned(method):
    rng = np.random.default_rng(0)
    X, y = with_pauses(rng, 12)
    recognizer = EventRecognizer(method=method, background=0, random_state=0).fit(X[:3], y[:3])
    truth = events_of(np.concatenate(y[3:]))
    for order in ([e.label for e in truth], [e.label for e in truth if e.label]):
        aligned = recognizer.align(np.concatenate(X[3:]), order)
        assert [event.label for event in aligned] == [event.label for event in truth]
        assert frame_accuracy(truth, aligned) > 0.98 and aligned.fit > 0.97
    assert recognizer.align(X[3], [3 - e.label for e in events_of(y[3]) if e.label]).fit < 0.85


@pytest.mark.parametrize("events", [3, 10, 99])
@pytest.mark.parametrize("pauses", [(10, 31), (4, 9)])
def test_one_class_that_fills_most_of_the_time(rng, events, pauses):
    X, y = with_pauses(rng, n_classes=1, pauses=pauses)
    few = keep_labels(y[:3], events=events, random_state=0)
    labels = [[event for event in own if event.label] for own in few]
    assert error(X, y, labels, background=0) <= 0.02
