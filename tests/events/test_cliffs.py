"""Simulated cases in which a recogniser can fail badly while saying that all is well."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from adahmm import Event, EventRecognizer
from adahmm.events import evaluate, keep_labels
from adahmm.metrics import action_error_rate, frame_accuracy
from events.test_hard_tasks import apart, corpus, error
from events.toy import FEW, X_TEST, Y_TEST, X, Y, events_of, fit, recordings, render


def named(events, background):
    return [[event for event in own if event.label != background] for own in events]


@pytest.mark.parametrize("seed", range(3))
def test_recordings_of_one_class_are_not_taken_for_shifted(seed):
    rng = np.random.default_rng(seed)
    mixed, labels = recordings(2, seed, n_events=12)
    pure = [render(name, [600], rng) for name in "aaaabbc"]
    recognizer = fit("auto", mixed + [x for x, _ in pure], labels + [None] * len(pure))
    for name in "abc":
        assert np.mean(recognizer.predict(render(name, [600], rng)[0]) == name) > 0.97


def test_a_shifted_recording_is_still_put_right(rng):
    train, y = recordings(16, seed=2, n_events=12)
    train = [x + 2 * rng.normal(size=3) for x in train]
    recognizer = fit("auto", train[:10], keep_labels(y[:10], events=10, random_state=0))
    assert frame_accuracy(y[10:], recognizer.predict(train[10:])) > 0.97


@pytest.mark.parametrize("is_labelled", [False, True])
def test_a_class_with_no_labels_is_noticed(rng, is_labelled):
    draw = apart(rng, 2.5, width=4)
    train, y = corpus(rng, draw, lambda: rng.integers(30, 60), 16, n_classes=4)
    labels = named(keep_labels(y, events=10, random_state=0), None if is_labelled else 3)
    recognizer = fit("auto", train, labels)
    evaluation, truth = evaluate(recognizer, train, labels), np.concatenate(y)
    confidence = np.concatenate(recognizer.predict_proba(train)).max(axis=1)
    _, low, high = evaluation.frame_accuracy
    assert low <= frame_accuracy(y, recognizer.predict(train)) <= high
    assert confidence[truth < 3].mean() > 0.8
    if is_labelled:
        assert evaluation.uncovered < 0.05 and confidence[truth == 3].mean() > 0.8
        return
    assert evaluation.uncovered == pytest.approx(0.25, abs=0.1) and "no label" in str(evaluation)
    assert confidence[truth == 3].mean() < 0.55
    ((index, first),) = recognizer.suggest(train, labels, n=1)
    assert np.mean(y[index][first.start : first.stop] == 3) > 0.5


def test_a_blank_key_column_lowers_confidence_and_is_named(rng):
    def table(order):
        labels = np.repeat(list(order), 50)
        values = rng.normal(size=(len(labels), 4))
        values[:, :2] += 4 * (labels[:, None] == ["w", "r"])
        return pd.DataFrame(values, columns=["legs", "arms", "u", "v"]), labels

    train, y = map(list, zip(*(table("oworowor") for _ in range(4)), strict=True))
    recognizer = fit("auto", train, named(map(events_of, y), "o"), background="o")
    new, truth = table("oworowor")
    assert min(e.confidence for e in recognizer.segment(new.assign(u=np.nan))) > 0.8
    with pytest.warns(UserWarning, match="'legs' is blank"):
        shares = recognizer.predict_proba(new.assign(legs=np.nan))
    assert shares.max(axis=1)[truth != "r"].mean() < 0.55
    assert shares[truth == "r", 1].mean() > 0.8


@pytest.mark.parametrize("seed", range(10))
def test_clicks_of_a_few_frames_in_a_background(seed):
    rng = np.random.default_rng(seed)
    train, y = corpus(rng, apart(rng, 10), lambda: rng.integers(1, 4), n_events=60)
    labels = named(keep_labels(y[:3], events=2, random_state=seed), 0)
    recognizer = fit("auto", train[:3], labels, background=0, random_state=seed)
    # In one draw, the noise takes a lone frame half of the way to another class.
    assert frame_accuracy(y[3:], recognizer.predict(train[3:])) > 0.995


@pytest.mark.parametrize("seed", range(20))
def test_one_event_in_a_long_recording(seed):
    x = np.random.default_rng(seed).normal(size=(36_000, 3))
    x[20_000:20_050, 0] += 5
    recognizer = fit("auto", x, [Event(20_000, 20_050, "a")], background="b", random_state=seed)
    assert [event.label for event in recognizer.segment(x)] == ["b", "a", "b"]


def test_brief_twitches_do_not_cut_long_bouts(rng):
    def day(order):
        x, labels = render(order, [5000] * len(order), rng, noise=0.4)
        for start in rng.integers(len(x) - 5, size=10 * len(order)):
            x[start : start + 5] = x[rng.integers(len(x))]
        return x, labels

    recognizer, (x, _) = fit("auto", *day("abab")), day("aba")
    assert [event.label for event in recognizer.segment(x)] == list("aba")


@pytest.mark.parametrize("seed", range(5))
def test_every_frame_labelled_for_a_faint_rare_class_is_whole_events(seed):
    rng = np.random.default_rng(seed)
    y = [np.repeat([0, 1, 0, 1, 0], rng.integers(1, 4, 5) * [300, 20, 300, 20, 300]) for _ in "abc"]
    drifts = [np.cumsum(rng.normal(0, 0.1, (len(own), 6)), axis=0) for own in y]
    train = [x + 0.3 * own[:, None] for x, own in zip(drifts, y, strict=True)]
    assert fit("auto", train, y).settings_["labels"] == "whole events"


@pytest.mark.parametrize("noise", [0.5, 4])
@pytest.mark.parametrize("is_validated", [False, True])
def test_the_reported_penalty_gives_the_same_model(noise, is_validated):
    train, y = recordings(8, seed=6, noise=noise)
    arguments = train[:4], keep_labels(y[:4], events=4, random_state=0)
    validation = (train[4:7], y[4:7]) if is_validated else None
    first = fit("auto", *arguments, validation)
    again = fit("auto", *arguments, validation, penalty=first.settings_["penalty"])
    np.testing.assert_array_equal(again.predict_proba(train[7]), first.predict_proba(train[7]))


def test_points_give_no_event_f1():
    points = [
        [Event(middle := (e.start + e.stop) // 2, middle + 1, e.label) for e in events_of(y)]
        for y in Y
    ]
    evaluation = evaluate(EventRecognizer(random_state=0), X, points)
    assert np.isnan(evaluation.event_f1).all() and evaluation.by_class.event_f1.isna().all()
    assert evaluation.frame_accuracy.estimate > 0.9 and "unknown" in str(evaluation)


@pytest.mark.parametrize("lag", [1, 3, 8])
def test_classes_that_differ_only_in_a_lagged_correlation(rng, lag):
    def draw(code, n):
        x = rng.normal(size=(n + lag, 6))
        x[lag:, 4] = (-0.99, 0.99)[code] * x[:-lag, 1] + 0.14 * x[lag:, 4]
        return x[lag:]

    assert error(*corpus(rng, draw, lambda: rng.integers(80, 150), n_classes=2)) == 0


def test_memory_is_linear_in_the_features(rng):
    y = np.tile(np.repeat([0, 1], 30), 5)
    x = rng.standard_normal((len(y), 10_000), np.float32) + 4 * np.outer(y, np.eye(1, 10_000, 7777))
    tracemalloc.start()
    recognizer = fit("auto", x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * x.shape[1] ** 2  # one matrix of all their correlations
    assert frame_accuracy(y, recognizer.predict(x)) > 0.97


@pytest.mark.parametrize("latency", [1, 9, 500])
def test_live_decoding_keeps_the_latency_that_is_asked_for(latency):
    train, y = recordings(4, seed=7, lengths=(300, 600))
    recognizer = fit("auto", train[:3], y[:3])
    assert recognizer.live(delay=1).latency > 50
    live, events = recognizer.live(latency=latency), []
    for now, frame in enumerate(train[3], 1):
        events += (ended := live.feed(frame[None]))
        assert all(now - event.stop <= latency == live.latency for event in ended)
    events += live.finish()
    assert frame_accuracy(y[3], events) > 0.93
    at_once = recognizer.live(latency=latency)
    assert at_once.feed(train[3]) + at_once.finish() == events
    with pytest.raises(ValueError, match="not both"):
        recognizer.live(5, latency=10)


def spans(events):
    return [(event.start, event.stop, event.label) for event in events]


@pytest.mark.parametrize("block", [2**16, 90])
def test_known_labels_come_back_as_given(fitted, block):
    x, truth = np.concatenate(X_TEST), events_of(np.concatenate(Y_TEST))
    (a, b, label), wrong = spans(truth)[1], next(k for k in "abc" if k != truth[5].label)
    known = [
        Event(a + 2, (a + b) // 2, label),  # a little late, and then a repetition
        Event((a + b) // 2, b, label),
        replace(truth[5], label=wrong),
        Event(truth[9].start + 10, truth[9].start + 11, truth[10].label),
    ]
    recognizer = EventRecognizer()
    vars(recognizer).update(vars(fitted), model_=replace(fitted.model_, block=block))
    found = recognizer.segment(x, known=known)
    assert set(spans(known)) <= set(spans(event for event in found if event.confidence == 1))
    assert spans(found)[0] == (0, a + 2, truth[0].label)
    assert frame_accuracy(truth, found) > 0.88
    labels = [event.label for event in found for _ in range(event.start, event.stop)]
    assert recognizer.predict(x, known=known).tolist() == labels


@pytest.mark.parametrize("gap", [1, 6])
def test_small_gaps_between_known_labels_are_no_events(fitted, gap):
    known = [Event(e.start + gap, e.stop - gap, e.label) for e in events_of(Y_TEST[0])]
    assert spans(fitted.segment(X_TEST[0], known=known)) == spans(known)


def test_what_a_known_label_leaves_over_is_given_to_no_other_class(fitted):
    event = events_of(Y_TEST[0])[2]
    predicted = fitted.predict(X_TEST[0], known=[replace(event, stop=event.stop - 15)])
    assert set(predicted[event.stop - 15 : event.stop - 2]) == {None}


@pytest.mark.parametrize("seed", range(4))
def test_shifts_from_the_one_labelled_recording_are_no_new_class(seed):
    rng, (train, y) = np.random.default_rng(seed), recordings(6, seed, n_events=12)
    train, labels = [x + 0.5 * rng.normal(size=3) for x in train], [y[0]] + [None] * 5
    assert evaluate(EventRecognizer(random_state=0), train, labels).uncovered < 0.1


def test_a_known_frame_informs_its_neighbours(rng):
    train, y = recordings(8, seed=0, names="ab", noise=0.5)
    twins = [np.where((own == "b") & (index % 2 == 0), "twin", own) for index, own in enumerate(y)]
    recognizer, (x, _) = fit("auto", train, twins), render("aba", [45] * 3, rng, 0.5)
    for label in ("b", "twin"):
        known = [None] * 65 + [label] + [None] * 69
        assert np.mean(recognizer.predict(x, known=known)[48:87] == label) > 0.8
        assert len(recognizer.segment(x, known=[Event(65, 66, label)])) == 3


def test_known_labels_must_be_of_the_classes():
    with pytest.raises(ValueError, match="known has the label 'z'"):
        fit("auto", X, FEW).predict(X[0], known=[Event(0, 5, "z")])


def test_suggestions_are_no_slivers_and_include_a_long_stretch(rng):
    train, y = recordings(8, seed=8, noise=5)
    train.append(render("a", [900], rng, noise=5)[0])
    labels = [*keep_labels(y, events=4, random_state=0), None]
    suggestions = fit("auto", train, labels).suggest(train, labels, n=20)
    lengths = [event.stop - event.start for _, event in suggestions]
    assert min(lengths) >= 12 and max(lengths) > 120 and len(lengths) == 20


def test_one_more_label_never_changes_the_result_much():
    (train, y), (new, truth) = recordings(8, seed=9, noise=1.1), recordings(8, seed=10, noise=1.1)
    found = [fit("auto", train, keep_labels(y, events=n, random_state=0)) for n in range(2, 13)]
    assert max(action_error_rate(truth, each.segment(new)) for each in found) < 0.05
