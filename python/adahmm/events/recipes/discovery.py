"""Classes from no labels. docs/discovery.md has the method."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import fft

from adahmm._data.spans import Spans
from adahmm._support.blas import serial_blas
from adahmm.events.data.timeline import Timeline
from adahmm.events.decoding.gaps import Gaps
from adahmm.events.decoding.general import EventStates, GeneralChain
from adahmm.events.decoding.rules import Grammar
from adahmm.events.frame_models.words import Vocabulary, WordModel
from adahmm.events.model import EventModel
from adahmm.events.options import DiscoveryOptions
from adahmm.events.recipes.clustering import Clustering, States
from adahmm.events.recipes.word_counts import WordCounts, WordSamples
from adahmm.events.scoring.scorer import FrameScorer

OPTIONS = DiscoveryOptions()
_PENALTY = 8.0  # nats for a switch, in the finished model


def discover(
    timeline: Timeline,
    n_classes: int | None,
    event_length: float | None,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> EventModel:
    lengths = np.sort(timeline.bounds.lengths)
    usual = lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)]
    longest = max(2, usual / OPTIONS.least_windows)
    with serial_blas():
        samples = WordSamples(
            timeline, Vocabulary.of(timeline, longest / 2, rng, n_jobs), rng, n_jobs
        )
        if event_length is None:
            scales = [samples.at(2**power) for power in range(1, int(np.log2(longest)) + 1)]
            clustering, states = _at_the_best_scale(scales, timeline, n_classes, n_jobs)
        else:
            window = int(np.clip(event_length / OPTIONS.windows_an_event, 2, 2 * longest))
            clustering = Clustering(samples.at(window), OPTIONS, n_jobs)
            states = clustering.states(n_classes)
    return _model(samples.vocabulary, clustering, states)


def _at_the_best_scale(
    scales: list[WordCounts], timeline: Timeline, n_classes: int | None, n_jobs: int | None
) -> tuple[Clustering, States]:
    """Long states if persistence rises again after a dip, and else short ones if there are any.

    Any smooth signal persists from frame to frame. So in a few channels, short states count only if
    they leave little of that persistence unexplained. In a rhythm they must leave next to none, as
    the levels of a duty cycle do, and the phases of a wave do not.
    """

    def cluster(at: int) -> tuple[Clustering, States]:
        """Longer windows tell more, so they grow for as long as the events found have room."""
        while True:
            clustering = Clustering(scales[at], OPTIONS, n_jobs)
            states = clustering.states(n_classes)
            room = (
                np.quantile(states.events.lengths, OPTIONS.short_quantile)
                / OPTIONS.room
                / scales[at].window
            )
            wider = min(at + int(np.log2(max(room, 1))), len(scales) - 1)
            if len(states.counts) == 1 or wider == at:
                return clustering, states
            at = wider

    is_raw = timeline.n_features <= OPTIONS.most_raw_channels
    step, cycle, far = _mismatches(timeline) if is_raw else (0, 1, 1)
    is_wave = 1 - cycle > OPTIONS.rhythm * max(1 - step, 0.2)
    curve, errors = np.array([(each.persistence, each.error) for each in scales]).T
    short, excess = None, curve - 1
    top = int((excess / (errors + 1e-3)).argmax())
    last = top + int(np.argmin(np.append(excess[top:] >= excess[top] * OPTIONS.decay, False))) - 1
    if excess[top] > OPTIONS.least_errors * errors[top]:
        short = max(min(last, top + OPTIONS.octaves), min(1, len(scales) - 1))

    def short_states() -> tuple[Clustering, States] | None:
        found = None if short is None else cluster(short)
        most = OPTIONS.most_in_rhythm if is_wave else OPTIONS.most_unexplained
        return (
            None if found and is_raw and _unexplained(timeline, found[1].events) >= most else found
        )

    if is_wave and far < OPTIONS.unchanged * cycle + 1e-5 and len(timeline.recordings) == 1:
        if levels := short_states():
            return levels
        n_classes, short = n_classes or 1, None
    sure = curve - OPTIONS.doubt * errors
    rises = sure / np.minimum.accumulate(curve).clip(1)
    dip = int(curve[: rises.argmax() + 1].argmin())
    has_dip = curve[dip] - 1 < max(0.1, (curve[: dip + 1].max() - 1) / 2)
    if has_dip and rises.max() > OPTIONS.least_rise:
        long = cluster(dip + int(sure[dip:].argmax()))
        if len(long[1].counts) > 1:
            return long
    first = max(0, len(scales) - OPTIONS.long_scales)
    return short_states() or cluster(first + int(sure[first:].argmax()))


def _mismatches(timeline: Timeline) -> tuple[float, float, float]:
    """How far the longest recording differs from itself: a frame later, a cycle later, and far on.

    Each is a mean square, in which 1 is no likeness.
    """
    longest = int(timeline.bounds.lengths.argmax())
    size = min(timeline.bounds.lengths[longest], 2**20)
    frames = np.nan_to_num(
        timeline.frames(timeline.bounds.starts[longest] + np.arange(size))
    ).astype(float)
    frames -= frames.mean(axis=0)
    powers = np.abs(fft.rfft(frames, fft.next_fast_len(2 * size), axis=0)) ** 2
    products, lags = (
        fft.irfft(powers.sum(axis=1), fft.next_fast_len(2 * size)),
        np.arange(1, size // 2 + 1),
    )
    squares = np.r_[0, np.cumsum(np.sum(frames**2, axis=1))]
    gaps = 1 - 2 * products[lags] / (squares[size - lags] + squares[-1] - squares[lags] + 1e-12)
    # A parabola through each dip allows for a period that is no whole number of frames.
    before, own, after = gaps[:-2], gaps[1:-1], gaps[2:]
    is_dip = (own <= before) & (own < after) & (np.cumsum(gaps > 1)[1:-1] > 0)
    depths = np.ones(len(own))
    depths[is_dip] = (own - (after - before) ** 2 / (8 * (before + after - 2 * own) + 1e-30))[
        is_dip
    ]
    cycle, *far = (part.min(initial=1) for part in np.array_split(depths.clip(0), 4))
    return gaps[:1].min(initial=1), cycle, max(far)


def _unexplained(timeline: Timeline, events: Spans) -> float:
    """The correlation of neighbouring frames, once their class's mean is taken off."""
    inner = events[events.lengths > 3]
    if not len(inner := inner[:: len(inner) // 2000 + 1]):
        return 1.0
    positions = Spans(inner.starts + 1, inner.stops - 2).spread(1 + 4000 // len(inner))
    first, second = (np.nan_to_num(timeline.frames(positions + lag)) for lag in (0, 1))
    members = np.eye(inner.codes.max() + 1)[inner.codes]
    means = (members.T @ first.mean(axis=1) / members.sum(axis=0).clip(1)[:, None])[
        inner.codes, None
    ]
    return float(np.sum((first - means) * (second - means)) / (np.sum((first - means) ** 2) + 1e-9))


def _model(vocabulary: Vocabulary, clustering: Clustering, states: States) -> EventModel:
    """With the classes in order of their shares, and only the codebooks that count."""
    words, size = clustering.words, len(states.counts)
    counts = states.counts[np.argsort(-states.counts.sum(axis=1), kind="stable")]
    scores = clustering.log_probabilities(counts)[words.is_used.repeat(words.sizes)]
    scores *= _PENALTY / OPTIONS.switch_cost / words.grid.step
    used = [
        book for book, is_used in zip(vocabulary.codebooks, words.is_used, strict=True) if is_used
    ]
    scorer = FrameScorer([WordModel(replace(vocabulary, codebooks=used), scores)])
    parts = [
        EventStates(np.ones(1), np.ones((1, 1)), np.ones(1), np.array([code]))
        for code in range(size)
    ]
    grammar = Grammar(np.ones(size), 1 - np.eye(size), np.ones(size), np.ones(size, np.intp))
    length = float(np.median(states.events.lengths))
    settings: dict[str, Any] = {"n_classes": size, "event_length": length, "window": words.window}
    return EventModel(
        scorer, GeneralChain(parts, grammar, _PENALTY), settings, True, Gaps(words.window, None)
    )
