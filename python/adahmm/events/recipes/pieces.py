"""Labels that are not whole events: points, excerpts, every n-th frame, or frames with mistakes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from adahmm._data.spans import Spans
from adahmm._data.spread import even_positions
from adahmm._support.types import Floats, Integers, Singles
from adahmm.events.data.durations import LogNormalDurations
from adahmm.events.data.means import class_means, class_scatter, observed_mean
from adahmm.events.data.timeline import Grid, Timeline
from adahmm.events.frame_models.windows import Windows
from adahmm.events.options import Options
from adahmm.events.recipes.training_data import TrainingData, TrainingEvents

_SURE_NATS = 50.0  # for a labelled frame, when none seems to be wrong


class Seeds(NamedTuple):
    """The labels themselves if they are whole events, and else a first guess at their cores."""

    events: Spans
    are_whole: bool = True
    nats: float = np.inf  # that a labelled frame counts for, given how often labels seem wrong


def seed_events(data: TrainingData) -> Seeds:
    if not _are_pieces(data):
        return Seeds(data.labels)
    return _by_vote(data, int(_time_scale(data) * data.options.core_share) | 1)


def guess_durations(of_seeds: LogNormalDurations, options: Options) -> LogNormalDurations:
    """Those of the whole events, of which little is known yet."""
    whole = of_seeds.times(1 / options.core_share)
    return replace(whole, log_deviation=whole.log_deviation.clip(1))


def label_scores(data: TrainingData, grid: Grid, nats: float) -> Singles:
    """(rows, classes) scores that hold the decoding to the labels."""
    counts = data.labels.frames_by_class(data.task.n_classes, grid.rows)
    deficits = counts - counts.max(axis=1, keepdims=True)
    return np.maximum(min(nats, _SURE_NATS) * deficits, -2 * _SURE_NATS, dtype=np.float32)


def grow(data: TrainingData, earlier: Spans, found: Spans) -> TrainingEvents:
    """The `found` events that hold labels of their class, unless some class would be left out."""
    counts = data.labels.frames_by_class(data.task.n_classes, found)
    grown = found[counts[np.arange(len(found)), found.codes] > 0]
    events = grown if set(grown.codes) >= set(earlier.codes) else earlier
    durations = data.durations_of(events)
    # A grown event swallows short neighbours, the more so the more lengths vary.
    factor = np.exp(-data.options.overgrowth * np.mean(durations.log_deviation**2))
    return TrainingEvents(events, durations.times(factor))


def _are_pieces(data: TrainingData) -> bool:
    """Labels are taken at their word unless nothing at all shows that their edges are real."""
    timeline, labels, options = data.timeline, data.named(data.labels), data.options
    single = np.mean(labels.lengths == 1)
    if single > 0.9:
        return True
    # Where one class's label meets another's, a person saw the change, unless the labels flicker.
    meets = np.r_[False, (data.labels.pauses == 0) & ~data.labels.repeats, False]
    if np.mean(meets[1:] | meets[:-1]) > 2 / 3:
        return bool(single > 1 / 4) and _flanks_are_alike(timeline, labels, options)
    are_alike = _flanks_are_alike(timeline, labels, options)
    return are_alike and not _edges_stand_out(timeline, labels, options)


def _edges_stand_out(timeline: Timeline, labels: Spans, options: Options) -> bool:
    """A paired t-test: whether the features change more at the labels' edges than in the middle."""
    labels = labels[labels.lengths > 1]
    labels = labels[even_positions(len(labels), options.most_judged)]
    steps, squares = Spans(0 * labels.starts, np.maximum(labels.lengths // 3, 1)).spread(12), []
    for at in (labels.middles, labels.starts, labels.stops):
        shifts = (at - labels.starts)[:, None] + np.array([steps, -1 - steps])
        after, before = timeline.frames(timeline.beside(labels.starts[:, None], shifts))
        squares.append((_describe(after) - _describe(before)) ** 2)
    middle, *edges = np.log(np.sum(squares / (np.mean(squares, (0, 1)) + 1e-3), axis=2) + 1e-3)
    gains = np.mean(edges, axis=0) - middle
    return bool(gains.mean() * np.sqrt(len(gains)) > 3 * gains.std())


def _flanks_are_alike(timeline: Timeline, labels: Spans, options: Options) -> bool:
    """Whether the frames just outside the labels look as much like their class as those inside."""
    labels = labels[labels.lengths > 1]
    labels = labels[even_positions(len(labels), options.most_judged)]
    sizes, codes, bounds = labels.lengths, labels.codes, timeline.bounds_of(labels.starts)
    # Each flank is as long as its label. One that is a repetition of the class says nothing.
    has_room = np.array(
        [labels.starts - sizes >= bounds.starts, labels.stops + sizes <= bounds.stops]
    )
    has_room &= ~np.array([np.r_[False, labels.repeats], np.r_[labels.repeats, False]])
    count = int(np.clip(2**20 // (len(labels) * timeline.n_features), 4, 48))
    inside = labels.spread(min(count, sizes.max()))
    before, after = (sizes * has_room)[:, :, None]
    rows = np.array(
        [_describe(timeline.frames(at)) for at in (inside, inside - before, inside + after)]
    )
    if len(np.unique(codes)) < 2:  # the class is then set against frames from anywhere
        anywhere = timeline.bounds.spread(40).ravel()[: options.most_judged, None]
        more = _describe(timeline.frames(timeline.beside(anywhere, inside[0] - labels.starts[0])))
        rows = np.concatenate([rows, np.broadcast_to(more, (3, *more.shape))], axis=1)
        codes = np.append(codes, np.full(len(more), codes[0] + 1))
    own, *flanks = _own_chances(rows, codes)[:, : len(labels)]
    lead = own.mean() - 1 / len(np.unique(codes))
    # A piece may well begin or end with its event, so one side without an edge is enough.
    sides = [(own - flank)[room] for flank, room in zip(flanks, has_room, strict=True)]
    most = [d.mean() + 2 * d.std(ddof=1) / np.sqrt(len(d)) for d in sides if len(d) >= 3]
    return bool(lead > 0 and min(most, default=1) < options.least_edge * lead)


def _describe(frames: Singles) -> Floats:
    """The mean and the mean deviation of each of some (stretches, frames, features)."""
    means = observed_mean(frames, axis=1)
    return np.hstack([means, observed_mean(np.abs(frames - means[:, None]), axis=1)])


def _own_chances(rows: Floats, codes: Integers) -> Floats:
    """For (versions, labels, columns): the chance of each label's class, by nearest shrunken means.

    The means are of version 0, and leave out the label itself if its class has another.
    """
    codes = np.unique(codes, return_inverse=True)[1]
    centres, counts, each = class_means(rows[0], codes), np.bincount(codes), np.arange(len(codes))
    gaps = rows[0] - centres[codes]
    noise = (np.sum(gaps**2, axis=0) + rows[0].var(axis=0)) / (len(codes) - len(counts) + 1) + 1e-3
    signal = (centres.var(axis=0) / noise - np.mean(1 / counts)).clip(0) + 1e-3
    roots = np.sqrt(signal / (1 + signal) / noise)
    rows, centres = rows * roots, centres * roots
    without = centres[codes] - gaps * roots * ((counts > 1) / (counts - 1).clip(1))[codes, None]
    logits = rows @ centres.T - np.sum(centres**2, axis=1) / 2
    logits[:, each, codes] = np.sum(rows * without - without**2 / 2, axis=2)
    return softmax(logits / np.sqrt(np.sum(signal / (1 + signal)) + 1), axis=2)[:, each, codes]


def _time_scale(data: TrainingData) -> int:
    """The widest window whose mean has nearly the best Fisher ratio, which is near an event's."""
    timeline, labels, options = data.timeline, data.labels, data.options
    chosen, totals = even_positions(len(labels), options.most_judged), np.cumsum(labels.lengths)
    if totals[-1] > timeline.bounds.stops[-1] / 4:  # so dense that most frames are right
        frames = even_positions(int(totals[-1]), options.most_judged)
        chosen = np.unique(np.searchsorted(totals, frames, "right"))
    middles, codes = labels.middles[chosen], labels.codes[chosen]
    if len(np.unique(codes)) < 2:  # the class is then set against frames from anywhere
        anywhere = np.setdiff1d(timeline.bounds.spread(40), middles)[: options.most_judged]
        order = np.argsort(np.append(middles, anywhere))
        codes = np.append(codes, np.full(len(anywhere), codes[0] + 1))[order]
        middles = np.append(middles, anywhere)[order]
    longest = max(np.median(timeline.bounds.lengths) / 4, 2)
    halves = [0, *(2 ** np.arange(int(np.log2(longest)))).tolist()]
    features, means = tuple(range(timeline.n_features)), tuple(("mean", half) for half in halves)
    windows = Windows(timeline.scaling, options.linear_range, features, (), means)
    rows = np.nan_to_num(windows.columns(timeline.stretches(middles), data.task.n_jobs).T)
    centres, counts, within = class_scatter(rows, codes)
    between = centres.var(axis=0, ddof=int(len(counts) > 1)) - within * np.mean(1 / counts)
    ratios = (between.clip(0) / (within + 0.1)).reshape(len(halves), -1).sum(axis=1) + 1e-9
    return 2 * halves[np.flatnonzero(ratios >= 0.8 * ratios.max())[-1]] + 1


def _by_vote(data: TrainingData, width: int) -> Seeds:
    """Each frame within `width / 2` of a label takes the commonest class around it."""
    timeline, labels, size = data.timeline, data.labels, data.task.n_classes
    rows = Grid(timeline.around(labels, width // 2), max(1, width // 16)).rows
    wide, narrow, own = (
        labels.frames_by_class(size, timeline.widen(rows, half))
        for half in (width // 2, width // 6, 0)
    )
    voted = rows.with_codes(np.argmax(wide + narrow + 0.01 * own, axis=1))
    if len(np.unique(voted.codes)) < len(np.unique(labels.codes)):  # no class may be voted away
        return Seeds(labels, are_whole=False)
    wrong = 1 - own[np.arange(len(voted)), voted.codes].sum() / own.sum()
    return Seeds(voted.joined(voted.repeats)[0], False, -np.log(max(wrong, 1e-30) / size))
