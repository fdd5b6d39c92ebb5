"""Labels that are not whole events: points, excerpts, every n-th frame, or frames with mistakes."""

import numpy as np
from scipy.special import softmax

from adahmm._data.spread import even_positions
from adahmm._support.types import Floats, Integers, Singles, Spans
from adahmm.events.auto.options import Options
from adahmm.events.means import class_means, observed_mean
from adahmm.events.scoring import Windows
from adahmm.events.spans import frames_by_class, lengths_of, middles_of, spread_over
from adahmm.events.timeline import Grid, Timeline


def are_pieces(timeline: Timeline, labels: Spans, options: Options) -> bool:
    """Whether the frames just outside the labels look as much like their class as those inside."""
    if np.mean(lengths_of(labels) == 1) > 0.9:
        return True
    labels = labels[lengths_of(labels) > 1]
    labels = labels[even_positions(len(labels), options.most_judged)]
    sizes, (start, stop, codes) = lengths_of(labels), labels.T
    first, last = timeline.bounds[timeline.recording_of(start)].T
    # Each flank is as long as its label. One that is a repetition of the class says nothing.
    repeats = (codes[1:] == codes[:-1]) & (start[1:] == stop[:-1])
    has_room = np.array([start - sizes >= first, stop + sizes <= last])
    has_room &= ~np.array([np.r_[False, repeats], np.r_[repeats, False]])
    count = int(np.clip(2**20 // (len(labels) * len(timeline.scaling.centre)), 4, 48))
    inside = spread_over(labels, min(count, sizes.max()))
    spans = [
        inside,
        *(
            inside + side * (sizes * room)[:, None]
            for side, room in zip((-1, 1), has_room, strict=True)
        ),
    ]
    rows = np.array([_describe(timeline.frames(positions)) for positions in spans])
    if len(np.unique(codes)) < 2:  # the class is then set against frames from anywhere
        anywhere = timeline.beside(
            spread_over(timeline.bounds, 40).ravel()[: options.most_judged], 0
        )
        more = _describe(
            timeline.frames(
                np.array([timeline.beside(anywhere, s) for s in inside[0] - start[0]]).T
            )
        )
        rows = np.concatenate([rows, np.broadcast_to(more, (3, *more.shape))], axis=1)
        codes = np.append(codes, np.full(len(more), codes[0] + 1))
    own = _own_chances(rows, codes)[:, : len(labels)]
    lead = own[0].mean() - 1 / len(np.unique(codes))
    # A piece may well begin or end with its event, so one side without an edge is enough.
    sides = [drops[room] for drops, room in zip(own[0] - own[1:], has_room, strict=True)]
    most = [d.mean() + 2 * d.std(ddof=1) / np.sqrt(len(d)) for d in sides if len(d) >= 3]
    return bool(lead > 0 and min(most, default=1) < options.least_edge * lead)


def _describe(frames: Singles) -> Floats:
    means = observed_mean(frames, axis=1)
    return np.hstack([means, observed_mean(np.abs(frames - means[:, None]), axis=1)])


def _own_chances(rows: Floats, codes: Integers) -> Floats:
    """For (versions, labels, columns): the chance of each label's class, by nearest means.

    The means are of version 0, and leave out the label itself if its class has another.
    """
    codes = np.unique(codes, return_inverse=True)[1]
    centres, counts, each = class_means(rows[0], codes), np.bincount(codes), np.arange(len(codes))
    gaps = rows[0] - centres[codes]
    noise = (np.sum(gaps**2, axis=0) + rows[0].var(axis=0)) / (len(codes) - len(counts) + 1) + 1e-3
    signal = (centres.var(axis=0) / noise - np.mean(1 / counts)).clip(0) + 1e-3
    weights = signal / (1 + signal) / noise
    rows, centres = rows * np.sqrt(weights), centres * np.sqrt(weights)
    without = (
        centres[codes]
        - gaps * np.sqrt(weights) * ((counts > 1) / (counts - 1).clip(1))[codes, None]
    )
    logits = rows @ centres.T - np.sum(centres**2, axis=1) / 2
    logits[:, each, codes] = np.sum(rows * without - without**2 / 2, axis=2)
    return softmax(logits / np.sqrt(np.sum(signal / (1 + signal)) + 1), axis=2)[:, each, codes]


def time_scale(timeline: Timeline, labels: Spans, options: Options, n_jobs: int | None) -> int:
    """The width of window that tells the labels' classes apart best, which is near their length."""
    chosen = labels[even_positions(len(labels), options.most_judged)]
    if lengths_of(labels).sum() > timeline.bounds[-1, 1] / 4:  # so dense that most frames are right
        frames = even_positions(int(lengths_of(labels).sum()), options.most_judged)
        chosen = labels[np.unique(np.searchsorted(np.cumsum(lengths_of(labels)), frames, "right"))]
    longest = max(np.median(lengths_of(timeline.bounds)) / 4, 2)
    halves = [0, *(2 ** np.arange(int(np.log2(longest)))).tolist()]
    width = len(timeline.scaling.centre)
    summaries = tuple((kind, half) for half in halves for kind in ("mean", "spread"))
    windows = Windows(
        timeline.scaling, options.linear_range, tuple(range(width)), (), summaries, 1.0, 0.05
    )
    middles, codes = middles_of(chosen), chosen[:, 2]
    if len(np.unique(codes)) < 2:
        anywhere = np.setdiff1d(spread_over(timeline.bounds, 40), middles)[: options.most_judged]
        order = np.argsort(np.append(middles, anywhere))
        codes = np.append(codes, np.full(len(anywhere), codes[0] + 1))[order]
        middles = np.append(middles, anywhere)[order]
    rows = np.nan_to_num(windows.columns(timeline.stretches(middles), n_jobs).T)
    codes = np.unique(codes, return_inverse=True)[1]
    centres, counts = class_means(rows, codes), np.bincount(codes)
    within = np.sum((rows - centres[codes]) ** 2, axis=0) / max(len(codes) - len(counts), 1)
    ratios = (centres.var(axis=0, ddof=int(len(counts) > 1)) - within * np.mean(1 / counts)).clip(
        0
    ) / (within + 0.1)
    merits = ratios.reshape(len(halves), 2, width)[:, 0].sum(axis=1) + 1e-9
    return 2 * halves[np.flatnonzero(merits >= 0.8 * merits.max())[-1]] + 1


def widened(timeline: Timeline, labels: Spans, n_classes: int, width: int) -> tuple[Spans, float]:
    """A first guess at the events, by the labels' votes, and the nats that a label is worth."""
    grid = Grid(timeline.around(labels, width // 2), max(1, width // 16))
    votes = sum(
        frames_by_class(
            labels,
            n_classes,
            timeline.beside(grid.starts, -half),
            timeline.beside(grid.stops - 1, half) + 1,
        )
        for half in (width // 2, width // 6)
    )
    own = frames_by_class(labels, n_classes, grid.starts, grid.stops)
    codes = np.argmax(votes + 0.01 * own, axis=1)
    is_first = (np.diff(codes, prepend=-1) != 0) | (np.diff(grid.region, prepend=-1) != 0)
    events = np.column_stack(
        [grid.starts[is_first], grid.stops[np.r_[is_first[1:], True]], codes[is_first]]
    )
    if len(np.unique(codes)) < len(np.unique(labels[:, 2])):  # no class may be voted away
        return labels, np.inf
    wrong = 1 - own[np.arange(len(codes)), codes].sum() / own.sum()
    return events, -np.log(max(wrong, 1e-30) / n_classes)


def hints(labels: Spans, n_classes: int, grid: Grid, worth: float | None, most: float) -> Singles:
    """(rows, classes) scores that hold the decoder to the labels."""
    counts = frames_by_class(labels, n_classes, grid.starts, grid.stops)
    deficits = counts - counts.max(axis=1, keepdims=True)
    return np.maximum(min(worth or most, most) * deficits, -2 * most, dtype=np.float32)
