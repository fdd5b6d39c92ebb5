"""What to expect of a detector on new recordings, from its labels alone."""

import warnings
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.base import clone

from adahmm._data.overlapping import PRESENT, Overlapping, read_overlapping, split_labels
from adahmm._data.scaling import Standardiser
from adahmm._data.spans import Spans
from adahmm._support.types import Floats
from adahmm.events.data.folds import Folds
from adahmm.events.data.labelled import read_for
from adahmm.events.data.timeline import Timeline
from adahmm.events.detector import EventDetector
from adahmm.events.estimates import Evaluation, interval, neediest
from adahmm.events.recipes.one_class import are_complete
from adahmm.metrics.detections import detection_counts
from adahmm.metrics.segmentations import score_table

_N_FOLDS = 3
_GUESSED_SHARE = 0.1  # the further standard error of arcsin(sqrt(F1)), if labels are incomplete


def evaluate_detector(
    detector: EventDetector, X: Any, y: Any, complete: Any, lengths: Any
) -> Evaluation:
    """Copies are fitted with all the labels of a third of the data hidden in turn.

    Where labels are incomplete they show only recall. Precision then follows from how much is
    found, beside the share of the frames that the class is estimated to have.
    """
    import pandas as pd

    recordings = read_for(None, list(X) if isinstance(X, Iterator) else X, lengths)[2]
    sizes = recordings.lengths.tolist()
    given = read_overlapping(
        split_labels(y, sizes), sizes, "y", None, detector.background, complete
    )
    timeline = Timeline.of(list(recordings), Standardiser.of(recordings))
    tables = [timeline.table(own) for own in given.spans]
    events = Spans.concatenate(
        [t.of_class(PRESENT).with_codes(k) for k, t in enumerate(tables)]
    ).in_order()
    n_labels = np.bincount(events.codes, minlength=len(tables))
    folds = (
        Folds.of(timeline, Spans(events.starts, events.starts + 1, events.codes), _N_FOLDS)
        if len(events)
        else None
    )
    if folds is None or not folds.is_hidden.any():
        raise ValueError(
            "y has too few labels to hold any out: label a second event of some class, "
            "at best in another recording"
        )
    counts, shares, rates = np.zeros((2, 3, len(tables))), [], []
    for fold in np.unique(folds.fold[folds.is_hidden]):
        is_hidden = folds.is_hidden & (folds.fold == fold)
        cuts = [_split(t, events.codes == k, is_hidden, folds, fold) for k, t in enumerate(tables)]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "ignoring the columns")  # `fit` itself says so
            fitted = clone(detector).fit(
                recordings, _as_labels(given, [kept for kept, _ in cuts], timeline)
            )
        found = read_overlapping(fitted.segment(list(recordings)), sizes, "X", given.classes)
        own = [timeline.table(each) for each in found.spans]
        counts += np.stack(
            [detection_counts([hidden], [t]) for (_, hidden), t in zip(cuts, own, strict=True)], -1
        )
        rates.append([[t.lengths.sum() / sum(sizes), len(t)] for t in own])
        shares.append(np.zeros(len(tables)))
        for tier, model in zip(fitted.tiers_, fitted.models_, strict=True):
            shares[-1][tier] = model.settings["share"]
    share, (rate, n_found) = np.mean(shares, axis=0), np.mean(rates, axis=0).T
    is_guessed = np.array(
        [count > 0 and not are_complete(t) for count, t in zip(n_labels, tables, strict=True)]
    )
    lengths = np.bincount(events.codes, events.lengths, len(tables)) / n_labels.clip(1)
    ratios = np.array([rate / (share + 1e-12), n_found * lengths / (share * sum(sizes) + 1e-12)])
    guesses = np.maximum(ratios * counts[:, 1], counts[:, 0])
    counts[:, 2] = np.where(is_guessed, guesses, counts[:, 2])
    table = score_table(counts, given.classes).drop(columns=["frames", "events"])
    table.insert(0, "labels", pd.Series(n_labels, given.classes))
    table.insert(1, "share", pd.Series(share, given.classes))
    table.loc[counts[1, 1] == 0, table.columns[2:]] = np.nan
    n_units = len(np.unique(timeline.recording_of(events.starts)))
    variance = 1 / (4 * counts[1, 1].sum()) + _GUESSED_SHARE**2 * is_guessed.mean()
    frame_f1, event_f1 = (
        interval(table[name].mean(), variance, max(n_units, _N_FOLDS), 0.0)
        for name in ("frame_f1", "event_f1")
    )
    accuracy = interval(1 - _errors(counts[0], share), variance, max(n_units, _N_FOLDS), 0.0)
    held_out = "recordings" if n_units >= _N_FOLDS else "events"
    return Evaluation(
        accuracy, event_f1, table, pd.DataFrame(), neediest(table, None), held_out, 0.0, frame_f1
    )


def _errors(frames: Floats, share: Floats) -> float:
    """The share of all (frame, class) pairs that are wrong."""
    hits, n_true, n_found = frames[:, frames[1] > 0]
    return float(np.mean(share[frames[1] > 0] * (n_true + n_found - 2 * hits) / n_true))


def _split(
    labels: Spans, is_own: Any, is_hidden: Any, folds: Folds, fold: int
) -> tuple[Spans, Spans]:
    """One class's labels that are kept, and those that are hidden."""
    events, absent = labels.of_class(PRESENT), labels.without(PRESENT)
    gone, is_near = is_hidden[is_own], folds.nearest(absent.middles) == fold
    is_near &= ~is_near.all()
    kept, hidden = ([events[gone == side], absent[is_near == side]] for side in (False, True))
    return Spans.concatenate(kept).in_order(), Spans.concatenate(hidden).in_order()


def _as_labels(given: Overlapping, tables: list[Spans], timeline: Timeline) -> Overlapping:
    spans = []
    for table in tables:
        owners, local = timeline.local(table)
        cuts = np.searchsorted(owners, np.arange(len(given.lengths) + 1))
        spans.append([local[first:stop] for first, stop in pairwise(cuts)])
    return Overlapping(given.classes, spans, given.lengths)
