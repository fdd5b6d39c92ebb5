from itertools import groupby

import numpy as np
import pytest
from sklearn.metrics import recall_score

from adahmm import Event
from adahmm.metrics import (
    ActionErrors,
    action_error_rate,
    action_errors,
    false_rejection_rate,
    frame_accuracy,
)


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        previous, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(previous[j] + 1, row[-1] + 1, previous[j - 1] + (x != y)))
    return row[-1]


@pytest.mark.parametrize(
    ("predicted", "counts"),
    [("aabbcc", (0, 0, 0)), ("aaddcc", (1, 0, 0)), ("aaaccc", (0, 1, 0)), ("adbbcc", (0, 0, 1))],
)
def test_each_kind_of_edit_is_counted(predicted, counts):
    truth, predicted = list("aabbcc"), list(predicted)
    assert action_errors(truth, predicted) == ActionErrors(*counts, n_events=3)
    assert action_error_rate(truth, predicted, return_counts=True) == (sum(counts) / 3, *counts)


def test_rate_equals_the_textbook_distance():
    rng = np.random.default_rng(0)
    truth = [rng.integers(0, 4, 30).repeat(3) for _ in range(20)]
    predicted = [rng.integers(0, 4, 45).repeat(2) for _ in range(20)]
    edits = total = 0
    for true, guess in zip(truth, predicted, strict=True):
        a, b = ([label for label, _ in groupby(x)] for x in (true, guess))
        edits, total = edits + edit_distance(a, b), total + len(a)
    assert action_error_rate(truth, predicted) == pytest.approx(edits / total)


def test_events_and_frame_labels_can_be_mixed():
    truth = [[Event(0, 2, "a"), Event(4, 6, "b")], None]
    predicted = [np.array(list("aaccba")), np.array(list("cc"))]
    assert action_errors(truth, predicted) == ActionErrors(0, 0, 1, n_events=2)
    assert frame_accuracy(truth, predicted) == 0.75
    assert frame_accuracy(truth[0], [Event(0, 5, "a")]) == 0.5


def test_false_rejection_is_one_minus_recall():
    true, predicted = np.random.default_rng(0).choice(list("pqr"), (2, 200))
    rates = false_rejection_rate(true, predicted)
    assert list(rates) == list("pqr")
    assert list(rates.values()) == pytest.approx(1 - recall_score(true, predicted, average=None))


@pytest.mark.parametrize(
    ("metric", "true", "predicted", "message"),
    [
        (action_error_rate, [[0, 1]], [[0, 1], [1]], "1 recordings, but y_pred has 2"),
        (action_error_rate, [0, 1], [0, 1, 1], r"y_pred\[0\] has 3 labels for 2 frames"),
        (frame_accuracy, [-1, None], [0, 1], "no labelled frame"),
        (frame_accuracy, [0.5, 1.0], [0, 1], "label 0.5"),
        (false_rejection_rate, [0, 1], [0], "1 values for 2"),
    ],
)
def test_bad_input_is_named(metric, true, predicted, message):
    with pytest.raises(ValueError, match=message):
        metric(true, predicted)


@pytest.mark.parametrize(
    "labels", [[1, "a"], [(0, 1), (1, 0)], [None, "a"], list(np.array([1, 2], "datetime64[ns]"))]
)
def test_false_rejection_of_any_hashable_labels(labels):
    first, second = labels
    rates = false_rejection_rate([first, second, second], [first, first, second])
    assert rates == {first: 0, second: 0.5}
