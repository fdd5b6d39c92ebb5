"""Which stretches are most worth labelling next."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from adahmm._data.event import Event
from adahmm._data.scaling import Standardiser
from adahmm._data.sequences import Sequences
from adahmm._data.spread import even_positions
from adahmm._support.types import Booleans, Floats, Spans
from adahmm.events.means import observed_mean
from adahmm.events.spans import covering, frames_by_class, lengths_of, spread_over
from adahmm.events.timeline import Timeline

_MOST_CANDIDATES = 1500
_MOST_TILT = 0.5
_DOUBTFUL = 0.7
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
    found = [(index, event) for index, events in enumerate(segmented) for event in events]
    codes = {label: code for code, label in enumerate(classes)}
    tables = [
        np.array([(e.start, e.stop, codes[e.label]) for e in events], np.intp).reshape(-1, 3)
        for events in segmented
    ]
    labels = timeline.table(labelled)
    spans, is_beside = _fitted_beside(timeline.table(tables), labels)
    n_codes = len(classes) + labels[:, 2].max(initial=0)
    is_free = ~frames_by_class(labels, n_codes, *spans[:, :2].T).any(axis=1)
    confidences = np.array([event.confidence for _, event in found])
    # The background needs no labels, so it is worth a look only where it may be a missed event.
    is_named = spans[:, 2] != background
    longest = lengths_of(np.r_[spans[is_named], labels]).max(initial=0)
    is_free &= is_named | ((confidences < _DOUBTFUL) & (lengths_of(spans) <= longest))
    groups = [np.flatnonzero(is_free & (is_beside == side)) for side in (False, True)]
    most = max(_MOST_CANDIDATES, 2 * n)
    free = np.sort(np.concatenate([rows[even_positions(len(rows), most)] for rows in groups]))
    if len(free) == 0 or len(free := free[_can_be_judged(timeline, spans[free], labels)]) == 0:
        return []
    doubt = 1.05 - confidences[free]
    chosen = free[_choose(timeline, spans[free], is_beside[free], doubt, labels, n_codes, n)]
    places = spans[chosen, :2] - timeline.bounds[timeline.recording_of(spans[chosen, 0]), :1]
    return [
        (found[at][0], replace(found[at][1], start=start, stop=stop))
        for at, (start, stop) in zip(chosen, places.tolist(), strict=True)
    ]


def _can_be_judged(timeline: Timeline, spans: Spans, labels: Spans) -> Booleans:
    """A stretch with no data shows nothing, nor does a recording far shorter than any label."""
    has_data = ~np.isnan(timeline.frames(spread_over(spans, 4))).all(axis=(1, 2))
    is_whole = (spans[:, :2] == timeline.bounds[timeline.recording_of(spans[:, 0])]).all(axis=1)
    shortest = min(lengths_of(labels).tolist(), default=0)
    return has_data & ~(is_whole & (2 * lengths_of(spans) < shortest))


def _fitted_beside(spans: Spans, labels: Spans) -> tuple[Spans, Booleans]:
    """Which events touch a label. Those that reach a little into it are cut back to its edge."""
    spans, is_beside, slack = spans.copy(), np.zeros(len(spans), bool), lengths_of(spans) // 4
    probes = (spans[:, 0] - 1, spans[:, 0] + slack), (spans[:, 1].copy(), spans[:, 1] - 1 - slack)
    for side, (outside, inside) in enumerate(probes):
        neighbours = covering(labels, outside)
        touches = (neighbours >= 0) & (covering(labels, inside) != neighbours)
        spans[touches, side] = labels[neighbours[touches], 1 - side]
        is_beside |= touches
    return spans, is_beside


def _choose(
    timeline: Timeline,
    spans: Spans,
    is_beside: Booleans,
    doubt: Floats,
    labels: Spans,
    n_codes: int,
    n: int,
) -> list[int]:
    """Picks, one by one, the event that stands for the most doubt that no label stands for yet."""
    kinds, owners = spans[:, 2], timeline.recording_of(spans[:, 0])
    by_class = np.bincount(labels[:, 2], minlength=n_codes) + 1.0
    by_recording = 1.0 + np.bincount(
        timeline.recording_of(labels[:, 0]), minlength=len(timeline.recordings)
    )
    likeness = _likeness(timeline, spans, labels[even_positions(len(labels), _MOST_CANDIDATES)])
    covered, likeness = likeness[len(spans) :].max(axis=0, initial=0), likeness[: len(spans)]
    # Doubt counts for the events that a label would stand for, not for the labelled one itself: the
    # most doubtful are often no event at all.
    worth = np.sqrt(doubt / np.bincount(kinds)[kinds])
    # A wrong guess tends to land in a long event, and labels that are too long make the recogniser
    # miss short ones. So the more lengths vary, the more it pays to pick short events, and short
    # ones next to a label, where an event is known to begin or end.
    tilt, lengths = min(_log_variance(labels), _MOST_TILT), lengths_of(spans)
    is_cut_off = (spans[:, :2] == timeline.bounds[owners]).any(axis=1)
    brevity = 1 / np.maximum(lengths, is_cut_off * np.median(lengths))
    is_open, chosen = np.ones(len(spans), bool), []
    for turn in range(1, min(n, len(spans)) + 1):
        gains = np.einsum("ij,j->i", (likeness - covered).clip(0), worth) + 1e-12
        gains *= is_open * brevity**tilt / (by_class[kinds] * by_recording[owners])
        if is_beside[~is_open].sum() + 1 <= tilt * turn and is_beside[is_open].any():
            gains *= is_beside * brevity**4
        chosen.append(best := int(gains.argmax()))
        is_open[best], covered = False, np.maximum(covered, likeness[best])
        by_class[kinds[best]] += 1
        by_recording[owners[best]] += 1
    return chosen


def _log_variance(labels: Spans) -> float:
    """Of the lengths within a class."""
    logs, codes = np.log(lengths_of(labels)), labels[:, 2]
    centres = np.bincount(codes, logs) / np.bincount(codes).clip(1)
    return float(np.sum((logs - centres[codes]) ** 2) / max(len(logs) - len(set(codes)), 1))


def _likeness(timeline: Timeline, spans: Spans, labels: Spans) -> Floats:
    """(spans and then labels, spans), from 0 to 1, by their mean frames."""
    means = observed_mean(timeline.frames(spread_over(np.r_[spans, labels], 16)), axis=1)
    norms = np.sum(means**2, axis=1)
    products = np.einsum("id,jd->ij", means, means[: len(spans)])
    distances = (norms[:, None] + norms[: len(spans)] - 2 * products).clip(0)
    return np.exp(-distances / (np.median(distances) / 2 + 1e-12))
