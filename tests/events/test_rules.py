"""Minimum durations, allowed successions, alignment and suggestions."""

from itertools import pairwise, product

import numpy as np
import pytest

from adahmm import Event
from adahmm.events.decoding.chain import NO_PAST
from adahmm.events.decoding.rules import Grammar, best_segments
from events.toy import FEW, X_TEST, Y_TEST, X, events_of, fit, render


@pytest.mark.parametrize("is_final", [True, False])
@pytest.mark.parametrize("seed", range(10))
def test_best_segments_equals_enumeration(seed, is_final, each_build):
    rng = np.random.default_rng(seed)
    gains, costs = rng.random((7, 3)), 0.3 * rng.random((3, 3))
    allowed, shortest = 1.0 * (rng.random((3, 3)) < 0.7), rng.integers(1, 4, 3)

    def worth(path):
        events = events_of(path)
        whole = events if is_final else events[:-1]
        switches = [(a.label, b.label) for a, b in pairwise(events)]
        if any(e.stop - e.start < shortest[e.label] for e in whole):
            return -np.inf
        paid = sum(costs[pair] if allowed[pair] else np.inf for pair in switches)
        return gains[range(7), path].sum() - paid

    grammar = Grammar(np.ones(3), allowed, np.ones(3), shortest)
    found = best_segments(gains, costs, grammar, NO_PAST, is_final)
    assert worth(found) == pytest.approx(max(map(worth, product(range(3), repeat=7))))


@pytest.mark.parametrize("method", ["auto", "adapted"])
def test_minimum_duration(method, rng):
    x, _ = render("abacb", [50, 12, 50, 45, 60], rng)
    assert len(fit(method, X, FEW).segment(x)) == 5
    recognizer = fit(method, X, FEW, min_duration=40)
    assert [event.label for event in recognizer.segment(x)] == list("acb")
    assert len(recognizer.segment(x[:10])) == 1
    by_label = fit(method, X, FEW, min_duration={"c": 55}).segment(x)
    assert [event.label for event in by_label] == list("abacb")
    assert by_label[3].stop - by_label[3].start == 55


@pytest.mark.parametrize("method", ["auto", "adapted"])
def test_only_allowed_successions_appear(method, rng):
    cycle = [("a", "b"), ("b", "c"), ("c", "a")]
    recognizer = fit(method, X, FEW, successions=cycle)
    for events in recognizer.segment(X_TEST):
        assert {(a.label, b.label) for a, b in pairwise(events)} <= set(cycle)
    assert recognizer.score(*render("bcabc", [40] * 5, rng)) == 1


def test_alignment_finds_the_boundaries(fitted):
    truth = events_of(Y_TEST[0])
    aligned = fitted.align(X_TEST[0], [event.label for event in truth])
    assert [event.label for event in aligned] == [event.label for event in truth]
    assert [event.stop for event in aligned] == pytest.approx([e.stop for e in truth], abs=3)


def test_alignment_obeys_an_order_that_does_not_fit(fitted):
    aligned = fitted.align(X_TEST[0], list("aaccb"))
    assert [event.label for event in aligned] == list("aaccb")
    assert (aligned[0].start, aligned[-1].stop) == (0, len(X_TEST[0]))
    with pytest.raises(ValueError, match="but recording has 2"):
        fitted.align(X_TEST[0][:2], list("abc"))
    with pytest.raises(ValueError, match="order has the label 'z'"):
        fitted.align(X_TEST[0], ["z"])


def test_suggestions_skip_the_labelled(fitted, rng):
    x, _ = render("abcab", [50] * 5, rng)
    found = fitted.suggest([X[0], x], [[Event(0, len(X[0]), "a")], [Event(60, 70, "b")]], n=9)
    assert {index for index, _ in found} == {1}
    assert sorted(round(event.start / 50) for _, event in found) == [0, 2, 3, 4]
