from collections import Counter
from itertools import groupby, pairwise

import numpy as np
import pytest

from adahmm import Event, tables

EVENTS = {
    "z": [Event(30, 50, "run", 0.5), Event(0, 10, "run", 0.9), Event(10, 30, "rest", 0.8)],
    "empty": [],
    "a": [Event(0, 10, "dig"), Event(10, 20, "dig"), Event(30, 40, "run")],
}


def test_events_are_listed_in_seconds_without_the_background():
    table = tables.event_table(EVENTS, 10, background="rest")
    assert list(table) == ["recording", "start", "end", "label", "confidence", "duration"]
    assert table.values[:2].tolist() == [["z", 0, 1, "run", 0.9, 1], ["z", 3, 5, "run", 0.5, 2]]
    assert table["confidence"].isna().tolist() == [False, False, True, True, True]
    assert tables.event_table([1, 1, -1, 0])[["end", "label"]].values.tolist() == [[2, 1], [4, 0]]


def test_bouts_cover_every_recording_and_label():
    table = tables.bouts(EVENTS, 10, n_frames=100).set_index(["recording", "label"])
    assert table.loc["z", "run"].to_dict() == {
        "bouts": 2, "total": 3, "share": 0.3, "mean": 1.5, "median": 1.5, "shortest": 1,
        "longest": 2, "latency": 0,
    }  # fmt: skip
    assert table["bouts"].tolist() == [0, 1, 2, 0, 0, 0, 2, 0, 1]
    assert table.loc["a", "run"]["latency"] == 3
    assert table.loc["empty", "run"][["total", "share"]].tolist() == [0, 0]


def test_budgets_and_transitions_equal_a_count_of_the_frames(rng):
    recordings = [rng.integers(0, 4, n).repeat(3) for n in (40, 70, 20)]
    frames = np.array([np.bincount(labels) for labels in recordings])
    np.testing.assert_allclose(tables.time_budgets(recordings, 5), frames / 5)
    shares = tables.time_budgets(recordings, share=True)
    np.testing.assert_allclose(shares, frames / frames.sum(axis=1, keepdims=True))
    orders = [[label for label, _ in groupby(labels) if label != 0] for labels in recordings]
    expected = Counter(pair for order in orders for pair in pairwise(order))
    assert Counter(tables.transitions(recordings, background=0).stack().to_dict()) == expected


def test_transitions_by_recording_count_repetitions():
    table = tables.transitions(EVENTS, by_recording=True, share=True)
    assert table.loc["a", "dig"].to_dict() == {"dig": 0.5, "rest": 0, "run": 0.5}


@pytest.mark.parametrize("events", [[], [[], []], [Event(0, 5, "rest")]])
def test_no_events_make_empty_tables(events):
    for table in (tables.event_table, tables.bouts, tables.transitions):
        assert table(events, background="rest").empty


def test_numbers_and_text_can_both_be_labels():
    budgets = tables.time_budgets([Event(0, 2, "a"), Event(2, 5, 7)])
    assert budgets.loc[0].to_dict() == {7: 3, "a": 2}
