"""One class's classifiers, from its events and from frames that are absent or unknown."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve
from scipy.special import expit

from adahmm import core
from adahmm._data.overlapping import ABSENT, PRESENT
from adahmm._data.spans import Spans, expand
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Booleans, Floats, Integers, Singles
from adahmm.events.data.folds import Folds
from adahmm.events.data.timeline import Timeline
from adahmm.events.frame_models.discriminant import LinearModel
from adahmm.events.frame_models.presence import evidence, log_odds
from adahmm.events.frame_models.trees import Trees, grow_forests
from adahmm.events.frame_models.windows import Windows
from adahmm.events.options import DetectionOptions

_THRESHOLDS = np.linspace(-3, 4, 29, dtype=np.float32)
_RECALLS = np.array([0.3, 0.5, 0.7])  # at which a class's share is bounded
_SHARPNESS = 6  # of the step at a threshold


@dataclass(frozen=True)
class SharedData:
    """What all the classes learn from. The `pool` is frames from anywhere, labelled or not."""

    timeline: Timeline
    windows: Windows
    pool: Integers
    pool_rows: Singles  # (pool, columns), less `centre` and with 0 for what is missing
    raw_rows: Singles  # the same as the trees see them
    centre: Singles
    factor: tuple[Singles, bool]  # Cholesky's, of the pool's regularised covariance
    deviations: Singles
    options: DetectionOptions
    n_jobs: int | None

    def rows_at(self, positions: Integers) -> Singles:
        distinct, inverse = np.unique(positions, return_inverse=True)
        return self.windows.columns(self.timeline.stretches(distinct), self.n_jobs).T[inverse]

    def votes(self, rows: Singles, trees: Trees) -> Singles:
        return core.native.forest_votes(rows, trees, kernel_threads(self.n_jobs))[PRESENT]


class FittedClass(NamedTuple):
    trees: Trees
    boundary_trees: Trees
    boundary_votes: Singles  # in the pool
    discriminant: LinearModel
    threshold: float
    share: float  # of all frames


def are_complete(labels: Spans) -> bool:
    """Whether most events border on known absence, so that the labels are a fair sample."""
    events, absent = labels.of_class(PRESENT), labels.of_class(ABSENT)
    borders = np.isin(events.starts, absent.stops) | np.isin(events.stops, absent.starts)
    return bool(borders.mean() > 0.5 and absent.lengths.sum() > events.lengths.sum() / 10)


def fit_class(
    data: SharedData, labels: Spans, length: float, rng: np.random.Generator
) -> FittedClass:
    """`labels` say where the class is present or absent, and `length` is its usual event's."""
    options, is_complete = data.options, are_complete(labels)
    every = labels.of_class(PRESENT)
    events = every.shuffled(rng)[: options.most_events].in_order().with_codes(0)
    free = labels.of_class(ABSENT) if is_complete else every.gaps(data.timeline.bounds)
    inside, owners, frames_each = _spread_over(events, length, options, rng)
    is_free = free.covering(data.pool) >= 0
    if not is_free.any() and not len(free):
        raise ValueError("is present in every frame, so nothing shows what its absence is like")

    own = data.rows_at(inside)
    folds = Folds.of(data.timeline, events, options.n_folds)
    unlike = None
    if not is_complete and is_free.sum() >= options.least_absent:
        unlike = _unlike(data, own, folds.fold[owners], is_free)
    outside = _absent_frames(data, labels, free, events, unlike, len(own), length, rng)
    positions, rows = np.append(inside, outside), np.vstack([own, data.rows_at(outside)])
    is_present, centred = np.arange(len(rows)) < len(own), np.nan_to_num(rows - data.centre)
    hidden_from = np.append(
        np.where(folds.is_hidden, folds.fold, -1)[owners], folds.nearest(outside)
    )
    subsets = [np.flatnonzero(hidden_from != fold) for fold in range(folds.count)]
    subsets = [s if np.ptp(1 * is_present[s]) else np.arange(len(rows)) for s in subsets]
    weights, biases, gaps = _discriminants(
        data, centred, is_present, [*subsets, np.arange(len(rows))]
    )

    # A column is offered to the trees as far as it shows the class. Long windows need many events.
    relevance = np.abs(gaps) / data.deviations
    widths = data.windows.by_column([2 * half + 1 for _, half in data.windows.summaries]) / length
    offers = (relevance / (relevance.max() + 1e-9) + 0.02) ** 2 / (
        1 + 3 * widths * min(1, 10 / len(events))
    )
    balance = np.where(is_present, 1 / is_present.sum(), 1 / len(outside))
    chances = offers + 0.3 * offers.mean() * (data.windows.column_kinds == "step")
    forests = _grow(data, rows, is_present, balance, subsets, chances, options.n_trees, rng)

    # Each frame is judged by the models that did not see the nearest event.
    if is_free.sum() >= options.least_absent:
        judged, raw = data.pool[is_free], data.raw_rows[is_free]
    else:
        judged, raw = outside, rows[~is_present]
    held_out = []
    for table, their_folds in ((own, folds.fold[owners]), (raw, folds.nearest(judged))):
        logits = np.nan_to_num(table - data.centre) @ weights.T + biases
        votes = np.zeros(len(table), np.float32)
        for fold in np.unique(their_folds):
            votes[their_folds == fold] = data.votes(table[their_folds == fold], forests[fold])
        scores = evidence(votes, logits[np.arange(len(table)), their_folds], options.floor)
        held_out.append(expit(_SHARPNESS * (scores[:, None] - _THRESHOLDS)))
    recall, alarms = np.average(held_out[0], 0, frames_each), held_out[1].mean(axis=0)
    labelled = every.lengths.sum() / (every.lengths.sum() + free.lengths.sum())
    threshold, share = _threshold(recall, alarms, labelled, is_complete, len(events), options)

    boundary_trees = _fit_boundaries(data, events, positions, rows, offers, length, rng)
    weight = weights[-1:]
    linear = LinearModel(weight, weight * data.centre, biases[-1:] - weight @ data.centre)
    votes = data.votes(data.raw_rows[:2000], boundary_trees)
    return FittedClass(Trees.together(forests), boundary_trees, votes, linear, threshold, share)


def boundary_bias(votes: Singles, options: DetectionOptions) -> float:
    """It fixes the mean of exp(score), so the trees say where events start, not how often."""
    scores = options.edge_weight * log_odds(votes, 2 * options.floor)
    return float(options.boundary_credit - np.log(np.exp(scores).mean()))


def _spread_over(
    events: Spans, length: float, options: DetectionOptions, rng: np.random.Generator
) -> tuple[Integers, Integers, Floats]:
    """Frames within the events, the event of each, and how many frames each stands for."""
    each = max(options.examples_per_event, options.least_examples / len(events))
    counts = np.minimum(events.lengths, np.ceil(each * np.sqrt(events.lengths / length))).astype(
        int
    )
    owners, rank = expand(counts)
    frames_each = (events.lengths / counts)[owners]
    return (
        events.starts[owners] + ((rank + rng.random(len(rank))) * frames_each).astype(int),
        owners,
        frames_each,
    )


def _drawn_from(spans: Spans, count: int, rng: np.random.Generator) -> Integers:
    ends = np.cumsum(spans.lengths)
    places = rng.integers(ends[-1], size=count) if len(spans) else np.zeros(0, np.intp)
    rows = np.searchsorted(ends, places, "right")
    return spans.stops[rows] - (ends[rows] - places)


def _unlike(data: SharedData, own: Singles, folds: Integers, is_free: Booleans) -> Integers:
    """The unknown frames, without as many of those most like the class as it is likely to have.

    If a class fills a share s of the data, a share q of its held-out frames rank in the top q s at
    best. So their ranks bound s from above.
    """
    options, rows, ranks = data.options, np.nan_to_num(own - data.centre), []
    subsets = [folds != fold for fold in np.unique(folds) if (folds != fold).any()]
    means = np.array([rows[subset].mean(axis=0) for subset in [*subsets, slice(None)]])
    directions = cho_solve(data.factor, means.T, check_finite=False)
    scores = (data.pool_rows @ directions)[is_free].T
    for subset, direction, pool in zip(subsets, directions.T, scores, strict=False):
        ranks.append(1 - np.searchsorted(np.sort(pool), rows[~subset] @ direction) / len(pool))
    bound = (np.quantile(np.concatenate(ranks), _RECALLS) / _RECALLS).min() if ranks else 0
    spared = np.clip(options.share_of_bound * bound, options.least_spared, options.most_share)
    return data.pool[is_free][np.argsort(scores[-1])[: int((1 - spared) * is_free.sum())]]


def _absent_frames(
    data: SharedData,
    labels: Spans,
    free: Spans,
    events: Spans,
    unlike: Integers | None,
    n_present: int,
    length: float,
    rng: np.random.Generator,
) -> Integers:
    """Frames from anywhere that is `free`, or else `unlike` the class; and beside the events."""
    options = data.options
    count = max(options.least_absent, n_present)
    if unlike is None:
        drawn = _drawn_from(free, count, rng)
    else:
        known = labels.of_class(ABSENT)
        drawn = np.append(
            rng.choice(unlike, count), _drawn_from(known, min(count // 2, known.lengths.sum()), rng)
        )
    beside = events[rng.integers(len(events), size=int(options.flank_share * count))]
    away = (rng.random(len(beside)) * length / 3).astype(int)
    flanks = np.where(rng.random(len(beside)) < 0.5, beside.stops + away, beside.starts - 1 - away)
    return np.append(drawn, flanks[free.covering(flanks) >= 0])


def _discriminants(
    data: SharedData, rows: Singles, is_present: Booleans, subsets: list[Integers]
) -> tuple[Singles, Singles, Singles]:
    """Each subset's weights and bias for half the log odds; and the last one's gap of means.

    All classes share the covariance of the pool, so each learns how the others move the data.
    """
    members = np.zeros((len(subsets), 2, len(rows)), np.float32)
    for number, subset in enumerate(subsets):
        members[number, 1 * is_present[subset], subset] = 1
    members /= members.sum(axis=2, keepdims=True)
    gaps = (members[:, PRESENT] - members[:, ABSENT]) @ rows
    weights = cho_solve(data.factor, gaps.T, check_finite=False).T
    scores = weights @ rows.T
    means, squares = (np.einsum("skn,sn->sk", members, values) for values in (scores, scores**2))
    variances, gaps_of_means = squares - means**2, np.diff(means) + np.float32(1e-12)
    # The events that a discriminant has seen score higher than new ones will.
    is_new = is_present & (members[:, PRESENT] == 0)
    if is_new.any():
        relative = ((scores - means[:, [ABSENT]]) / gaps_of_means)[is_new]
        means[:, PRESENT] = means[:, ABSENT] + np.clip(relative.mean(), 0.1, 1) * gaps_of_means.T[0]
        variances[:, PRESENT] = relative.var() * gaps_of_means.T[0] ** 2
    gains = np.diff(means)[:, 0] / (2 * variances.mean(axis=1).clip(1e-6 * squares.max() + 1e-20))
    return (
        np.ascontiguousarray(weights * gains[:, None], np.float32),
        -means.mean(axis=1) * gains,
        gaps[-1],
    )


def _threshold(
    recall: Floats,
    alarms: Floats,
    labelled: float,
    is_complete: bool,
    n_events: int,
    options: DetectionOptions,
) -> tuple[float, float]:
    """The threshold of the best frame F1, shrunk toward 0; and the class's share of all frames.

    F1 is 2 share recall / (share + rate), where rate is the share of frames above the threshold.
    With incomplete labels, rate / recall bounds the share from above (Blanchard et al., 2010).
    """
    rate, share = labelled * recall + (1 - labelled) * alarms, labelled
    if not is_complete:
        bound = (rate / (recall + 1e-9))[recall >= min(_RECALLS[0], recall.max())].min()
        share = max(min(options.share_of_bound * bound, options.most_share), labelled)
    f1 = share * recall / (share + rate) + 1e-12
    weights = np.exp(
        (f1 / f1.max() - 1) * options.firmness * np.sqrt(n_events) - _THRESHOLDS**2 / 8
    )
    return float(np.average(_THRESHOLDS, weights=weights)), float(share)


def _fit_boundaries(
    data: SharedData,
    events: Spans,
    positions: Integers,
    rows: Singles,
    offers: Floats,
    length: float,
    rng: np.random.Generator,
) -> Trees:
    """Trees that tell the events' edges from the other examples."""
    edges, slack = np.setdiff1d(events.edges, data.timeline.bounds.edges), int(length // 40)
    is_far = Spans(edges - slack, edges + slack + 1).merged().covering(positions) < 0
    if not len(edges) or not is_far.any():
        return Trees.voting_no()
    near = data.rows_at(
        data.timeline.beside(edges.repeat(3), np.tile([-slack, 0, slack], len(edges)))
    )
    sizes = np.abs(np.nan_to_num(near - data.centre)).mean(axis=0) / data.deviations
    is_edge = np.arange(len(near) + is_far.sum()) < len(near)
    table, chances = np.vstack([near, rows[is_far]]), (sizes**2 + 1e-6) * np.sqrt(offers + 0.1)
    everything = [np.arange(len(table))]
    return _grow(
        data,
        table,
        is_edge,
        np.ones(len(table)),
        everything,
        chances,
        data.options.n_boundary_trees,
        rng,
    )[0]


def _grow(
    data: SharedData,
    rows: Singles,
    labels: Booleans,
    weights: Floats,
    subsets: list[Integers],
    chances: Floats,
    n_trees: int,
    rng: np.random.Generator,
) -> list[Trees]:
    examples = np.ascontiguousarray(rows.T), labels.astype(np.intp), weights.astype(np.float32)
    return grow_forests(*examples, subsets, chances, n_trees, 2, data.options, rng, data.n_jobs)
