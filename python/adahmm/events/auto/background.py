"""Finds examples of the background among frames that have no label."""

import numpy as np

from adahmm._data.complete import fill_gaps
from adahmm._data.labels import run_bounds
from adahmm._support.types import Integers, Singles, Spans
from adahmm.events.auto.draft import Sample
from adahmm.events.auto.options import Options
from adahmm.events.spans import covering, lengths_of, middles_of
from adahmm.events.timeline import Timeline


def unlabelled(timeline: Timeline, events: Spans) -> Spans:
    """The (start, stop) gaps between events."""
    filled = fill_gaps(events, timeline.bounds, -1)
    return filled[filled[:, 2] == -1, :2]


def first_guess(
    timeline: Timeline,
    events: Spans,
    code: int,
    typical: float,
    least: int,
    rng: np.random.Generator,
) -> Spans:
    """`events`, and as background what borders on them and as much again from anywhere.

    Some of that is other events, but never as purely as those events' own examples are.
    """
    gaps, size = unlabelled(timeline, events), max(1, round(typical / 4))
    sizes = np.minimum(lengths_of(gaps), size)
    starts = np.r_[gaps[:, 0], gaps[:, 1] - sizes]
    borders = np.isin(np.r_[gaps[:, 0], gaps[:, 1]], events[:, :2])
    flanks = rng.permutation(np.column_stack([starts, starts + np.tile(sizes, 2)])[borders])
    count = max(least, min(len(flanks), 2 * len(events)))
    owners = rng.choice(len(gaps), count, p=lengths_of(gaps) / lengths_of(gaps).sum())
    starts = rng.integers(gaps[owners, 0], gaps[owners, 1] - sizes[owners] + 1)
    pieces = np.r_[flanks[:count], np.column_stack([starts, starts + sizes[owners]])]
    return fill_gaps(events, pieces, code)


def corrections(
    shares: Singles, positions: Integers, events: Spans, code: int, options: Options
) -> Singles:
    """(rows, classes) changes to the logarithms of held-out `shares`.

    The background's examples are partly other events. A class's clearest frames show how much of
    it they hold, and that much of the background's share goes back to it (Elkan and Noto, 2008).
    """
    floor = options.least_probability / shares.shape[1]
    codes = np.append(events[:, 2], code)[covering(events, positions)]
    leaks = np.zeros(shares.shape[1], np.float32)
    for own in np.setdiff1d(codes, code):
        rows = shares[codes == own]
        leaks[own] = np.quantile(rows[:, code] / (rows[:, own] + floor), options.clearest_share)
    leaks *= np.float32(options.leak_trust)
    cleaned = shares * (1 + leaks)
    cleaned[:, code] = (shares[:, code] - np.sum(shares * leaks, axis=1)).clip(0)
    return np.log((cleaned + floor) / (shares + floor))


def without_slivers(found: Spans, sample: Sample, code: int, longest: float) -> Spans:
    """`found`, less the brief runs of background whose own frames are more like a neighbour's.

    Windows blur, so any change of class resembles the labelled events' flanks.
    """
    totals = np.cumsum(np.pad(sample.opinions.closeness[:-2].T, [(1, 0), (0, 0)]), 0, float)
    firsts, lasts = np.searchsorted(sample.grid.starts, found[:, :2].T)
    fits, each = totals[lasts] - totals[firsts], np.arange(len(found))
    rivals = np.maximum(*(fits[each, np.roll(found[:, 2], side)] for side in (-1, 1)))
    is_brief = (found[:, 2] == code) & (lengths_of(found) <= longest)
    return found[~(is_brief & (rivals > fits[:, code]))]


def examples_among(
    found: Spans, events: Spans, code: int, least: int, rng: np.random.Generator
) -> Spans:
    """`events`, and some of the background that was `found`: all beside them, and a sample."""
    runs = found[found[:, 2] == code, :2]
    borders = (covering(events, runs[:, 0] - 1) >= 0) | (covering(events, runs[:, 1]) >= 0)
    count = max(least, len(events))
    return fill_gaps(events, np.r_[runs[borders], rng.permutation(runs[~borders])[:count]], code)


def if_complete(
    timeline: Timeline, events: Spans, found: Spans, code: int, options: Options
) -> Spans | None:
    """`events` with the gaps between them as background, if hardly an event was `found` there."""
    bounds = run_bounds(timeline.recording_of(events[:, 0]))
    stretches = np.column_stack([events[bounds[:-1], 0], events[bounds[1:] - 1, 1]])
    named = found[(found[:, 2] != code) & (covering(stretches, found[:, 0]) >= 0)]
    is_outside = covering(events, middles_of(named)) < 0
    filled, sizes = fill_gaps(events, stretches, code), lengths_of(named)
    has_enough = len(filled) - len(events) >= options.least_gaps
    return (
        filled
        if has_enough and sizes[is_outside].sum() < options.most_unlabelled * sizes.sum()
        else None
    )
