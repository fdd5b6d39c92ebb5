"""Arithmetic on tables of spans that are in order of time and do not overlap."""

import numpy as np

from adahmm._support.types import Floats, Integers, Spans


def lengths_of(spans: Spans) -> Integers:
    return spans[:, 1] - spans[:, 0]


def middles_of(spans: Spans) -> Integers:
    return (spans[:, 0] + spans[:, 1]) // 2


def shifted(spans: Spans, frames: Integers | int) -> Spans:
    return spans + np.multiply.outer(frames, [1, 1, 0])


def expand(counts: Integers) -> tuple[Integers, Integers]:
    """For `counts[i]` items of each i: every item's i, and its rank among those."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def spread_over(spans: Spans, count: int) -> Integers:
    """(spans, count) evenly spaced positions. A short span's repeat."""
    return spans[:, :1] + (lengths_of(spans)[:, None] * (np.arange(count) + 0.5) / count).astype(
        int
    )


def covering(spans: Spans, positions: Integers) -> Integers:
    """The row of `spans` that holds each position, or -1."""
    rows = np.searchsorted(spans[:, 0], positions, "right") - 1
    return np.where(positions < np.append(spans[:, 1], 0)[rows], rows, -1)


def frames_by_class(spans: Spans, n_classes: int, starts: Integers, stops: Integers) -> Floats:
    """(windows, classes): the frames of `spans` from each start up to its stop."""
    counts = np.zeros((len(starts), n_classes))
    for code in np.unique(spans[:, 2]):
        own = spans[spans[:, 2] == code]
        totals = np.cumsum(lengths_of(own))
        curve = own[:, :2].ravel(), np.column_stack([totals - lengths_of(own), totals]).ravel()
        counts[:, code] = np.interp(stops, *curve) - np.interp(starts, *curve)
    return counts


def merged(regions: Spans) -> Spans:
    """Any (start, stop) rows put in order, and joined wherever they touch."""
    starts, stops = regions[np.argsort(regions[:, 0]), :2].T
    stops = np.maximum.accumulate(stops)
    is_first = np.r_[True, starts[1:] > stops[:-1]]
    return np.column_stack([starts[is_first], stops[np.r_[is_first[1:], True]]])


def sample_regions(regions: Spans, n_frames: int, longest: int, rng: np.random.Generator) -> Spans:
    """Random ones with about `n_frames` in all, after cutting them into parts of `longest`."""
    counts = -(-lengths_of(regions) // longest)
    owner, rank = expand(counts)
    edges = np.column_stack([rank, rank + 1]) * lengths_of(regions)[owner, None]
    parts = rng.permutation(regions[owner, :1] + edges // counts[owner, None])
    return merged(parts[: np.searchsorted(np.cumsum(lengths_of(parts)), n_frames) + 1])
