"""Which stretches are most worth labelling next."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from adahmm._data.event import Event
from adahmm._data.scaling import Standardiser
from adahmm._data.sequences import Sequences
from adahmm._data.spans import Spans
from adahmm._data.spread import even_positions
from adahmm._support.types import Booleans, Floats
from adahmm.events.data.durations import log_length_moments
from adahmm.events.data.means import observed_mean
from adahmm.events.data.timeline import Timeline

_MOST_CANDIDATES = 1500
_MOST_TILT = 0.5
_DOUBTFUL = 0.7
_SLIVER = 0.4  # of a class's usual length
_RISKY_TURNS = 4  # one pick in this many
_LIMIT = 4.0  # deviations


def most_useful(
    recordings: Sequences,
    segmented: list[list[Event]],
    labelled: list[Spans],
    classes: list[Hashable],
    background: int | None,
    n: int,
) -> list[tuple[int, Event]]:
    """Up to `n` of the `segmented` events that lie outside the labels, the most useful first."""
    timeline = Timeline.of(list(recordings), Standardiser.of(recordings, _LIMIT))
    found = [event for events in segmented for event in events]
    codes = {label: code for code, label in enumerate(classes)}
    tables = [Spans.of([(e.start, e.stop, codes[e.label]) for e in own]) for own in segmented]
    labels = timeline.table(labelled)
    spans, is_beside = _fitted_beside(timeline.table(tables), labels)
    n_codes = len(classes) + labels.codes.max(initial=0)
    is_free = ~labels.frames_by_class(n_codes, spans).any(axis=1)
    confidences = np.array([event.confidence for event in found])
    # The background needs no labels, so it is worth a look only where it may be a missed event.
    is_named = spans.codes != background
    longest = np.r_[spans.lengths[is_named], labels.lengths].max(initial=0)
    is_free &= is_named | ((confidences < _DOUBTFUL) & (spans.lengths <= longest))
    usual = _usual_lengths(spans, labels, background)
    is_free &= spans.lengths >= _SLIVER * usual
    groups = [np.flatnonzero(is_free & (is_beside == side)) for side in (False, True)]
    most = max(_MOST_CANDIDATES, 2 * n)
    doubt = 1.05 - confidences
    riskiest = np.argsort(-doubt * spans.lengths * is_free, kind="stable")[: min(n, is_free.sum())]
    free = np.unique(np.concatenate([riskiest, *(g[even_positions(len(g), most)] for g in groups)]))
    if len(free) == 0 or len(free := free[_can_be_judged(timeline, spans[free], labels)]) == 0:
        return []
    chosen = free[_choose(timeline, spans[free], is_beside[free], doubt[free], labels, n_codes, n)]
    owners, local = timeline.local(spans[chosen])
    return [
        (index, replace(found[at], start=start, stop=stop))
        for at, index, (start, stop, _) in zip(chosen, owners.tolist(), local, strict=True)
    ]


def _usual_lengths(spans: Spans, labels: Spans, background: int | None) -> Floats:
    """For each span, the median length of its class's labels, or of its found events if less.

    Those count by their frames, so slivers hardly do. The background is offered as an event that
    may have been missed, and so takes the shortest class's length.
    """
    medians, labels = np.full(spans.codes.max(initial=0) + 1, np.inf), labels[labels.lengths > 1]
    for code in np.unique(spans.without(background).codes):
        found, given = np.sort(spans.of_class(code).lengths), labels.of_class(code).lengths
        medians[code] = found[np.searchsorted(np.cumsum(found), found.sum() / 2)]
        medians[code] = min(medians[code], np.median(given) if len(given) else np.inf)
    return np.where(np.isfinite(medians), medians, medians.min())[spans.codes]


def _can_be_judged(timeline: Timeline, spans: Spans, labels: Spans) -> Booleans:
    """A stretch with no data shows nothing, nor does a recording far shorter than any label."""
    has_data = ~np.isnan(timeline.frames(spans.spread(4))).all(axis=(1, 2))
    is_whole = spans.lengths == timeline.bounds_of(spans.starts).lengths
    shortest = min(labels.lengths.tolist(), default=0)
    return has_data & ~(is_whole & (2 * spans.lengths < shortest))


def _fitted_beside(spans: Spans, labels: Spans) -> tuple[Spans, Booleans]:
    """Which events touch a label. Those that reach a little into it are cut back to its edge."""
    slack = spans.lengths // 4
    before, after = labels.covering(spans.starts - 1), labels.covering(spans.stops)
    follows = (before >= 0) & (labels.covering(spans.starts + slack) != before)
    precedes = (after >= 0) & (labels.covering(spans.stops - 1 - slack) != after)
    starts, stops = spans.starts.copy(), spans.stops.copy()
    starts[follows], stops[precedes] = labels.stops[before[follows]], labels.starts[after[precedes]]
    return Spans(starts, stops, spans.codes), follows | precedes


def _choose(
    timeline: Timeline,
    spans: Spans,
    is_beside: Booleans,
    doubt: Floats,
    labels: Spans,
    n_codes: int,
    n: int,
) -> list[int]:
    """Greedy facility location: each pick resembles the most doubt that no label resembles yet.

    That passes over a lone long stretch, so some picks go by the wrong frames that they may hold.
    """
    kinds, owners = spans.codes, timeline.recording_of(spans.starts)
    by_class = np.bincount(labels.codes, minlength=n_codes) + 1.0
    by_recording = 1.0 + np.bincount(
        timeline.recording_of(labels.starts), minlength=len(timeline.recordings)
    )
    likeness = _likeness(timeline, spans, labels[even_positions(len(labels), _MOST_CANDIDATES)])
    covered, likeness = likeness[len(spans) :].max(axis=0, initial=0), likeness[: len(spans)]
    # Doubt counts for the events that a label would stand for, not for the labelled one itself: the
    # most doubtful are often no event at all.
    weights = np.sqrt(doubt / np.bincount(kinds)[kinds])
    # A wrong guess tends to land in a long event, and labels that are too long make the recogniser
    # miss short ones. So the more lengths vary, the more it pays to pick short events, and short
    # ones next to a label, where an event is known to begin or end.
    counts, _, squares = log_length_moments(labels, n_codes)
    tilt = min(squares.sum() / max((counts - 1).clip(0).sum(), 1), _MOST_TILT)
    lengths, bounds = spans.lengths, timeline.bounds[owners]
    is_cut_off = (spans.starts == bounds.starts) | (spans.stops == bounds.stops)
    brevity = 1 / np.maximum(lengths, is_cut_off * np.median(lengths))
    is_open, chosen = np.ones(len(spans), bool), []
    for turn in range(1, min(n, len(spans)) + 1):
        gains = np.einsum("ij,j->i", (likeness - covered).clip(0), weights) + 1e-12
        gains *= is_open * brevity**tilt / (by_class[kinds] * by_recording[owners])
        if turn % _RISKY_TURNS == 1:
            gains = is_open * doubt * lengths * (1.05 - covered)
        elif is_beside[~is_open].sum() + 1 <= tilt * turn and is_beside[is_open].any():
            gains *= is_beside * brevity**4
        chosen.append(best := int(gains.argmax()))
        is_open[best], covered = False, np.maximum(covered, likeness[best])
        by_class[kinds[best]] += 1
        by_recording[owners[best]] += 1
    return chosen


def _likeness(timeline: Timeline, spans: Spans, labels: Spans) -> Floats:
    """(spans and then labels, spans), from 0 to 1, by their mean frames."""
    means = observed_mean(timeline.frames(Spans.concatenate([spans, labels]).spread(16)), axis=1)
    norms = np.sum(means**2, axis=1)
    products = np.einsum("id,jd->ij", means, means[: len(spans)])
    distances = (norms[:, None] + norms[: len(spans)] - 2 * products).clip(0)
    return np.exp(-distances / (np.median(distances) / 2 + 1e-12))
