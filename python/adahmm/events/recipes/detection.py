"""A chain for each tier of classes, on shared windows. docs/overlap.md has the method."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor

from adahmm._data.overlapping import PRESENT
from adahmm._data.spans import Spans
from adahmm._support.blas import serial_blas
from adahmm._support.progress import Progress
from adahmm._support.types import Integers
from adahmm.events.data.durations import LogNormalDurations
from adahmm.events.data.means import observed_mean
from adahmm.events.data.timeline import Timeline
from adahmm.events.decoding.gaps import Gaps
from adahmm.events.decoding.rules import Grammar
from adahmm.events.decoding.stages import Confidence, StageChain, Stages
from adahmm.events.frame_models.discriminant import LinearModel
from adahmm.events.frame_models.presence import PresenceFusion, PresenceModel
from adahmm.events.frame_models.windows import Windows
from adahmm.events.model import EventModel
from adahmm.events.options import DetectionOptions
from adahmm.events.recipes.one_class import (
    FittedClass,
    SharedData,
    are_complete,
    boundary_bias,
    fit_class,
)
from adahmm.events.scoring.baselines import Baselines
from adahmm.events.scoring.scorer import FrameScorer

OPTIONS = DetectionOptions()


def fit_tiers(
    timeline: Timeline,
    labels: dict[Hashable, Spans],
    tiers: list[list[Hashable]],
    shortest: dict[Hashable, int],
    rng: np.random.Generator,
    n_jobs: int | None,
    bar: Progress,
) -> list[EventModel]:
    """`labels` say where on the timeline each class is present or absent. Each has an event.

    Only tiers of like lengths share windows. One that is far wider than a class's events would
    learn where its few labels lie, and not what they are like.
    """
    lengths = [
        max(np.median(labels[label].of_class(PRESENT).lengths) for label in tier) for tier in tiers
    ]
    models: dict[int, EventModel] = {}
    while left := [at for at in range(len(tiers)) if at not in models]:
        most = OPTIONS.length_ratio * min(lengths[at] for at in left)
        alike = {at: tiers[at] for at in left if lengths[at] <= most}
        own = {label: labels[label] for tier in alike.values() for label in tier}
        fitted = _fit_alike(timeline, own, [*alike.values()], shortest, rng, n_jobs, bar)
        models |= dict(zip(alike, fitted, strict=True))
    return [models[at] for at in range(len(tiers))]


def _fit_alike(
    timeline: Timeline,
    labels: dict[Hashable, Spans],
    tiers: list[list[Hashable]],
    shortest: dict[Hashable, int],
    rng: np.random.Generator,
    n_jobs: int | None,
    bar: Progress,
) -> list[EventModel]:
    events = [own.of_class(PRESENT).with_codes(code) for code, own in enumerate(labels.values())]
    prior = OPTIONS.log_deviation, OPTIONS.prior_events
    durations = LogNormalDurations.of(Spans.concatenate(events), len(events), None, *prior)
    baselines = _baselines(timeline, events, durations)
    if baselines is not None:
        timeline = replace(
            timeline, offsets=baselines(timeline.recordings, timeline.bounds.lengths.tolist())
        )
    fitted, names = {}, list(labels)
    with serial_blas():
        data = _shared(timeline, events, durations, rng, n_jobs)
        for (label, own), length in zip(labels.items(), durations.median, strict=True):
            try:
                fitted[label] = fit_class(data, own, length, rng)
            except ValueError as error:
                raise ValueError(f"the class {label!r} {error}") from error
            bar.update()
    models = []
    for tier in tiers:
        members, codes = (
            [fitted[label] for label in tier],
            np.array([names.index(label) for label in tier]),
        )
        chain = _chain(members, durations, codes, [shortest.get(label, 1) for label in tier])
        settings = {
            "share": [each.share for each in members],
            "is_complete": [are_complete(labels[name]) for name in tier],
        }
        gaps = Gaps(int(np.ceil(durations.mean[codes].max())), 0)
        models.append(
            EventModel(
                _scorer(data, members, durations.median[codes], baselines),
                chain,
                settings,
                True,
                gaps,
            )
        )
    return models


def _baselines(
    timeline: Timeline, events: list[Spans], durations: LogNormalDurations
) -> Baselines | None:
    """None if a class fills most of a long recording, as it would pass for the baseline there."""
    least, lengths = OPTIONS.baseline_events * durations.median.max(), timeline.bounds.lengths
    shares = [
        own.with_codes(0).frames_by_class(1, timeline.bounds)[:, 0] / lengths for own in events
    ]
    is_filled = np.max(shares, axis=0) > 0.8
    return (
        None if (is_filled & (lengths >= least)).any() else Baselines.of(timeline.recordings, least)
    )


def _shared(
    timeline: Timeline,
    events: list[Spans],
    durations: LogNormalDurations,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> SharedData:
    halves = [1]
    while 2 * halves[-1] + 1 < durations.median.max() / 2:
        halves.append(3 * halves[-1] + 1)
    summaries = (
        ("mean", 0),
        *((kind, half) for half in halves for kind in ("mean", "spread", "step")),
    )
    features = _telling_features(
        timeline, events, min(OPTIONS.most_channels, OPTIONS.most_columns // len(summaries))
    )
    windows = Windows(
        timeline.scaling, OPTIONS.linear_range, tuple(features.tolist()), (), summaries
    )
    size = int(np.clip(2**22 // (len(features) * len(summaries)), *OPTIONS.pool_rows))
    pool = np.setdiff1d(rng.integers(timeline.bounds.stops[-1], size=size), timeline.bounds.stops)
    raw = windows.columns(timeline.stretches(pool), n_jobs).T
    order = rng.permutation(np.flatnonzero(~np.isnan(raw[:, : len(features)]).all(axis=1)))
    if len(order) < 2:
        raise ValueError("X has too little data: nearly every value is missing")
    raw, centre = raw[order], observed_mean(raw).astype(np.float32)
    rows = np.nan_to_num(raw - centre)
    covariance = rows.T @ rows / np.float32(len(rows))
    deviations = np.sqrt(covariance.diagonal()) + np.float32(1e-3)
    covariance = (1 - OPTIONS.diagonal_share) * covariance + np.diag(
        OPTIONS.diagonal_share * deviations**2
    )
    factor = cho_factor(covariance, check_finite=False)
    return SharedData(
        timeline, windows, pool[order], rows, raw, centre, factor, deviations, OPTIONS, n_jobs
    )


def _telling_features(timeline: Timeline, events: list[Spans], most: int) -> Integers:
    """Each class in turn gets the feature whose level or spread is most unusual in its events."""
    if timeline.n_features <= most:
        return np.arange(timeline.n_features)

    def moments(spans: Spans) -> np.ndarray:
        frames = timeline.frames(
            spans[:: len(spans) // 64 + 1].spread(512 // min(len(spans), 64)).ravel()
        ).clip(-9, 9)
        return np.stack([observed_mean(frames), observed_mean(np.abs(frames))])

    usual = moments(timeline.bounds)
    gaps = np.array([np.abs(moments(own) - usual).max(axis=0) for own in events])
    turns = np.argsort(np.argsort(-gaps, axis=1), axis=1).min(axis=0)
    return np.sort(np.argsort(turns, kind="stable")[:most])


def _scorer(
    data: SharedData, own: list[FittedClass], lengths: np.ndarray, baselines: Baselines | None
) -> FrameScorer:
    parts = zip(*(vars(each.discriminant).values() for each in own), strict=True)
    trees, boundaries = [each.trees for each in own], [each.boundary_trees for each in own]
    linear = LinearModel(*(np.concatenate(part, dtype=np.float32) for part in parts))
    fusion = PresenceFusion(
        thresholds=np.array([each.threshold for each in own]),
        acoustic_scales=np.minimum(OPTIONS.event_evidence / lengths, OPTIONS.most_a_frame),
        boundary_weight=OPTIONS.edge_weight,
        boundary_floor=2 * OPTIONS.floor,
        boundary_bias=boundary_bias(np.max([each.boundary_votes for each in own], axis=0), OPTIONS),
    )
    return FrameScorer(
        [PresenceModel(data.windows, trees, boundaries, linear, OPTIONS.floor)], fusion, baselines
    )


def _chain(
    own: list[FittedClass], durations: LogNormalDurations, codes: Integers, shortest: list[int]
) -> StageChain:
    """Class 0 is that none is present. It lasts for as long as the others' shares leave it."""
    shares, lengths = np.array([each.share for each in own]), durations.median[codes]
    rates, size = shares / lengths, len(own) + 1
    pause = max((1 - min(shares.sum(), 0.99)) / rates.sum(), 2) / 2
    deviations = np.append(OPTIONS.pause_deviation, durations.log_deviation[codes])
    lasting = LogNormalDurations(
        np.append(pause, lengths), deviations, np.ones(size, int), durations.typical
    )
    allowed = 1 - np.eye(size)
    successions = allowed * np.append(rates.sum(), rates) + 1e-12 * rates.sum()
    return StageChain(
        stages=Stages.lasting(lasting, 1, OPTIONS),
        successions=successions / successions.sum(axis=1, keepdims=True),
        grammar=Grammar(np.ones(size), allowed, np.ones(size), np.array([1, *shortest])),
        confidence=Confidence(*OPTIONS.confidence),
        n_draws=OPTIONS.n_draws,
        event_cost=OPTIONS.event_cost,
        frame_utility=float(OPTIONS.frame_utility / durations.mean[codes].mean()),
        look_ahead=int(4 * durations.mean[codes].max()) + 100,
    )
