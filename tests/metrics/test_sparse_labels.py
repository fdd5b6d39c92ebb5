"""Few labels among unknown gaps, points, repetitions and a background."""

from itertools import groupby

import numpy as np
import pytest

from adahmm import Event
from adahmm.events import keep_labels
from adahmm.metrics import (
    ActionErrors,
    EventScores,
    action_error_rate,
    action_errors,
    boundary_error,
    event_f1,
    event_scores,
    frame_accuracy,
)

BOUTS = [Event(10, 20, "a"), Event(30, 40, "a"), Event(50, 60, "a")]


def frames(text):
    return [None if letter == "." else letter for letter in text]


def events_of(labels):
    runs = [(label, len(list(run))) for label, run in groupby(labels)]
    stops = np.cumsum([length for _, length in runs])
    return [Event(b - n, b, k) for (k, n), b in zip(runs, stops, strict=True) if k is not None]


@pytest.mark.parametrize("form", [list, events_of])
def test_an_event_predicted_a_frame_short_at_both_ends_is_right(form):
    truth, predicted = form(frames(".....aaaaaaaa.....")), frames("bbbbbbaaaaaabbbbbb")
    assert action_error_rate(truth, predicted) == 0
    assert event_scores(truth, predicted) == EventScores(1, 1, 1)
    assert boundary_error(truth, predicted) == 1
    assert frame_accuracy(truth, predicted) == 0.75


def test_a_break_inside_a_lone_event_is_still_an_error():
    truth, predicted = frames("...aaaaaaaa..."), frames("cccaaabbaaaccc")
    assert action_errors(truth, predicted) == ActionErrors(0, 0, 2, n_events=1)


def test_three_bouts_predicted_as_one_are_two_deletions():
    assert action_errors(BOUTS, [Event(0, 70, "a")]) == ActionErrors(0, 2, 0, n_events=3)
    assert event_f1(BOUTS, [Event(0, 70, "a")]) == 0


def test_touching_repetitions_are_separate_events():
    steps = [Event(at, at + 10, "step") for at in range(0, 150, 10)]
    assert action_errors(steps, ["step"] * 150) == ActionErrors(0, 14, 0, n_events=15)
    assert action_errors([Event(0, 150, "step")], steps) == ActionErrors(0, 0, 14, n_events=1)
    assert event_scores(steps, steps) == EventScores(15, 15, 15)
    # A label per frame cannot show repetitions, so it cannot refute them.
    assert event_scores(["step"] * 150, steps) == EventScores(1, 1, 1)


@pytest.mark.parametrize("predicted", ["aaaaaaaaabbb", "aaaacaaaabbb"])
def test_frame_labels_do_not_say_whether_an_event_goes_on_through_a_gap(predicted):
    for truth in ("aaa...aaabbb", "a.a...a.a.b."):
        assert action_error_rate(frames(truth), frames(predicted)) == 0
        assert event_f1(frames(truth), frames(predicted), whole=False) == 1
    assert event_f1(frames("aaaa.aaaabbb"), frames(predicted)) == 1
    assert event_f1(frames("a.a...a.a.b."), frames(predicted)) == 1


@pytest.mark.parametrize("whole", [False, True])
def test_a_point_is_hit_by_the_event_around_it(whole):
    truth, predicted = frames("..a....b....c.."), frames("aaaaabbbbbaaaaa")
    assert event_scores(truth, predicted, whole=whole) == EventScores(2, 3, 3)
    assert action_errors(truth, predicted) == ActionErrors(1, 0, 0, n_events=3)
    assert np.isnan(boundary_error(truth, predicted))


def test_only_a_whole_event_can_be_overshot():
    truth, predicted = [Event(40, 50, "a")], [Event(0, 100, "a")]
    assert (event_f1(truth, predicted, whole=False), event_f1(truth, predicted)) == (1, 0)


def test_false_alarms_count_only_where_labels_are_complete():
    predicted = np.full(100, "rest", object)
    for event in [*BOUTS, Event(22, 26, "a"), Event(80, 90, "a")]:
        predicted[event.start : event.stop] = "a"
    cases = [(None, 0, 1), ([[(0, 30), (25, 60)]], 1, 56 / 60), (True, 2, 0.86)]
    for complete, alarms, accuracy in cases:
        options = {"background": "rest", "complete": complete}
        assert action_errors(BOUTS, predicted, **options) == ActionErrors(0, 0, alarms, 3)
        assert event_scores(BOUTS, predicted, **options) == EventScores(3, 3, 3 + alarms)
        assert frame_accuracy(BOUTS, predicted, **options) == pytest.approx(accuracy)


def test_a_gap_in_a_prediction_is_background():
    assert frame_accuracy([BOUTS, None], [BOUTS[1:], BOUTS], complete=True) == 50 / 60
    assert action_errors([BOUTS, []], [[], BOUTS], complete=True) == ActionErrors(0, 3, 3, 3)


def test_songs_are_ranked_by_their_syllables_however_tight_the_edges(rng):
    syllables = rng.integers(0, 8, 400)
    truth = [Event(20 * i, 20 * i + 14, int(k)) for i, k in enumerate(syllables)]
    for n_wrong, trimmed in [(188, 0), (52, 1), (40, 2)]:
        song = np.full((400, 20), "silence", object)
        song[:, trimmed : 14 - trimmed] = (syllables + 8 * (np.arange(400) < n_wrong))[:, None]
        for complete in (None, True):
            rate = action_error_rate(truth, song.ravel(), background="silence", complete=complete)
            assert rate == n_wrong / 400


def test_a_few_labels_give_about_the_score_of_all(rng):
    classes = np.cumsum(rng.integers(1, 6, 4000)) % 6
    edges = 50 * np.arange(4001)
    moved = edges + np.r_[0, rng.integers(-8, 9, 3999), 0]
    truth = classes.repeat(50)
    predicted = np.where(rng.random(4000) < 0.1, 6, classes).repeat(np.diff(moved))
    (few,) = keep_labels([truth], events=100, random_state=0)
    for measure in (action_error_rate, event_f1, frame_accuracy):
        assert measure(few, predicted) == pytest.approx(measure(truth, predicted), abs=0.03)


@pytest.mark.parametrize("complete", [[True, True], [[(5, 2)]], [[(0.5, 2)]], [(0, 5)], 3])
def test_a_bad_stretch_is_named(complete):
    with pytest.raises(ValueError, match="complete"):
        frame_accuracy(BOUTS, BOUTS, complete=complete)
