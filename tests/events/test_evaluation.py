"""Confidences, `evaluate`, and the loop of suggestions and corrections, on simulated recordings."""

import numpy as np
import pytest

from adahmm import Event, EventRecognizer, metrics
from adahmm.events import evaluate, keep_labels, merge_labels
from events.toy import FEW, X, Y, events_of, fit, recordings, render


@pytest.fixture(scope="module")
def noisy():
    train, y = recordings(24, seed=3, noise=9)
    return train, keep_labels(y, events=12, random_state=0), *recordings(40, seed=4, noise=9)


def test_confidences_mean_what_they_say(noisy):
    train, labels, new, truth = noisy
    recognizer = fit("auto", train, labels)
    shares, known = np.concatenate(recognizer.predict_proba(new)), np.concatenate(truth)
    is_right = recognizer.classes_[shares.argmax(axis=1)] == known
    assert is_right.mean() < 0.9
    assert metrics.Reliability.of(shares.max(axis=1), is_right).error < 0.08


@pytest.mark.parametrize("method", ["auto", "adapted"])
def test_the_intervals_hold_the_result_on_new_recordings(noisy, method):
    train, labels, new, truth = noisy
    recognizer = EventRecognizer(method=method, random_state=0)
    evaluation = evaluate(recognizer, train, labels)
    assert not hasattr(recognizer, "classes_")
    found = recognizer.fit(train, labels).segment(new)
    for (estimate, low, high), measure in (
        (evaluation.frame_accuracy, metrics.frame_accuracy),
        (evaluation.event_f1, metrics.event_f1),
    ):
        assert low < measure(truth, found) < high and low < estimate < high < low + 0.5
    assert evaluation.by_class.labels.to_dict() == dict.fromkeys("abc", 12)
    assert evaluation.confusions.to_numpy().trace() == pytest.approx(evaluation.frame_accuracy[0])
    assert f"{evaluation.event_f1.low:.0%}" in str(evaluation)


def test_no_signal_is_not_flattered(rng):
    labels = keep_labels(recordings(12, seed=0)[1], events=10, random_state=0)
    noise = [rng.normal(size=(480, 40)) for _ in labels]
    assert evaluate(EventRecognizer(random_state=0), noise, labels).frame_accuracy.estimate < 0.5


def test_classes_count_as_often_as_they_occur(rng):
    # "c" and "d" look alike, and have half of the labels but a sixth of the frames.
    pairs = [render("ab" * 5 + "cc", [40] * 12, rng) for _ in range(12)]
    y = [np.r_[labels[:400], np.repeat(rng.permutation(["c", "d"]), 40)] for _, labels in pairs]
    labels = keep_labels(y, events=6, random_state=0)
    evaluation = evaluate(EventRecognizer(random_state=0), [x for x, _ in pairs], labels)
    assert evaluation.by_class.share[["a", "b"]].sum() == pytest.approx(5 / 6, abs=0.08)
    assert evaluation.frame_accuracy.estimate > 0.75  # by the labels alone, about 0.65
    assert set(evaluation.needs_labels) <= {"c", "d"} and evaluation.needs_labels


def test_one_recording_holds_out_events_and_one_label_nothing():
    x, y = np.concatenate(X), np.concatenate(Y)
    evaluation = evaluate(EventRecognizer(random_state=0), x, y)
    assert evaluation.held_out == "events" and evaluation.frame_accuracy.estimate > 0.95
    with pytest.raises(ValueError, match="too few labels"):
        evaluate(EventRecognizer(), X, keep_labels(Y, events=1, random_state=0))


@pytest.mark.parametrize("complete", [True, None])
def test_a_background_is_judged_in_the_gaps(complete):
    named = [[event for event in events_of(y) if event.label != "c"] for y in Y]
    evaluation = evaluate(
        EventRecognizer(background="c", random_state=0), X, named, complete=complete
    )
    assert evaluation.frame_accuracy.estimate > 0.9 and "c" not in evaluation.needs_labels
    assert np.isnan(evaluation.by_class.event_f1["c"])


@pytest.mark.parametrize(("log_deviation", "least", "most"), [(0.05, 0, 3), (1.0, 5, 10)])
def test_suggestions_lie_beside_labels_where_lengths_vary(rng, log_deviation, least, most):
    lengths = 5 + (40 * rng.lognormal(0, log_deviation, (12, 30))).astype(int)
    train, y = zip(*(render("abc" * 10, own, rng) for own in lengths), strict=True)
    labels = keep_labels(y, events=5, random_state=0)
    suggestions = fit("auto", list(train), labels).suggest(list(train), labels, n=12)
    pairs = [(event, label) for i, event in suggestions for label in labels[i]]
    assert len(set(suggestions)) == 12
    assert not any(a.start < b.stop and b.start < a.stop for a, b in pairs)
    assert least <= sum(a.start == b.stop or a.stop == b.start for a, b in pairs) <= most


def test_suggestions_find_what_the_labels_do_not_cover(rng):
    x, _ = render("abcabdabcabc", [50] * 12, rng)  # "d" was never labelled
    suggestions = fit("auto", X, FEW).suggest([*X, x], [*FEW, None], n=3)
    assert any(i == len(X) and e.start < 275 < e.stop for i, e in suggestions)
    assert all(event.runner_up in set("abc") - {event.label} for _, event in suggestions)


def test_corrections_win_where_they_overlap():
    y = [[Event(0, 50, "a"), Event(60, 70, "b")], None, ["b", "b", None]]
    expected = [
        [Event(0, 10, "a"), Event(10, 20, "c"), Event(20, 40, "a"), Event(40, 80, "b")],
        [Event(3, 4, "a")],
        [Event(0, 2, "b")],
    ]
    new = [Event(10, 20, "c"), Event(40, 80, "b")]
    assert merge_labels(y, [new, [Event(3, 4, "a")], None]) == expected
    assert merge_labels(y, [(0, new[1]), (1, Event(3, 4, "a")), (0, new[0])]) == expected
    with pytest.raises(ValueError, match="recording 3"):
        merge_labels(y, [(3, new[0])])


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ([(2, 8, "a")], [(2, 8, "a"), (10, 20, "a")]),  # new edges
        ([(3, 5, "a")], [(0, 10, "a"), (10, 20, "a")]),  # nothing new
        ([(18, 25, "a")], [(0, 10, "a"), (10, 25, "a")]),
        ([(0, 5, "a"), (5, 10, "a")], [(0, 5, "a"), (5, 10, "a"), (10, 20, "a")]),
        ([(20, 30, "a")], [(0, 10, "a"), (10, 20, "a"), (20, 30, "a")]),
        ([(4, 12, None)], [(0, 4, "a"), (12, 20, "a")]),
        ([(0, 20, None)], []),
    ],
)
def test_a_correction_leaves_no_sliver_to_count_as_a_repetition(new, expected):
    corrections = ((0, Event(*event)) for event in new)
    merged = merge_labels([[Event(0, 10, "a"), Event(10, 20, "a")]], corrections)
    assert merged == [[Event(*event) for event in expected]]


def test_numbers_come_back_from_a_label_file_as_numbers():
    assert merge_labels([[Event(0, 5, 1)]], [[Event(7, 9, "1")]])[0][1] == Event(7, 9, 1)
    assert merge_labels(None, [(1, Event(0, 3, "a"))]) == [[], [Event(0, 3, "a")]]
    with pytest.raises(ValueError, match="'1' beside 1"):
        EventRecognizer().fit(X[0], [Event(0, 50, 1), Event(50, 90, "1")])


def test_with_a_background_suggestions_are_events_that_can_be_seen(rng):
    train = [render("cacc" * 3, [60] * 12, rng)[0] for _ in range(4)]
    train += [render("c", [900], rng)[0], np.full_like(train[0], np.nan), train[0][90:91]]
    labels = [[Event(60, 120, "a")]] * 3 + [None] * 4
    recognizer = EventRecognizer(background="c", random_state=0)
    suggestions = recognizer.fit(train, labels).suggest(train, labels, n=6)
    assert len(suggestions) == 6 and sum(event.label == "a" for _, event in suggestions) >= 5
    assert all(index < 4 for index, _ in suggestions)
    assert evaluate(recognizer, train, labels).confusions.sum().sum() == pytest.approx(1)
