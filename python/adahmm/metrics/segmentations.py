"""Measures of how well a segmentation agrees with the true labels."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from adahmm._data.labels import label_order
from adahmm._support.checks import check_frame_rate
from adahmm.metrics.comparison import ActionErrors, Comparison, EventScores
from adahmm.metrics.inputs import NO_EVENT, compare

if TYPE_CHECKING:
    from pandas import DataFrame


def action_errors(
    y_true: Any, y_pred: Any, *, background: Hashable = None, complete: Any = None
) -> ActionErrors:
    """Count substituted, deleted and inserted events, by the edit distance between their orders.

    A predicted event counts if at least half of it is labelled, or it covers half of a label.
    """
    return compare(y_true, y_pred, background, complete, whole=False)[0].action_errors()


def action_error_rate(
    y_true: Any,
    y_pred: Any,
    *,
    return_counts: bool = False,
    background: Hashable = None,
    complete: Any = None,
) -> Any:
    """(substitutions + deletions + insertions) / true events, as counted by `action_errors`.

    With `return_counts`, the tuple (rate, substitutions, deletions, insertions).
    """
    errors = action_errors(y_true, y_pred, background=background, complete=complete)
    if return_counts:
        return errors.rate, errors.substitutions, errors.deletions, errors.insertions
    return errors.rate


def frame_accuracy(
    y_true: Any, y_pred: Any, *, background: Hashable = None, complete: Any = None
) -> float:
    """The share of the frames with a true label that are predicted right."""
    return compare(y_true, y_pred, background, complete)[0].frame_accuracy()


def event_scores(
    y_true: Any,
    y_pred: Any,
    *,
    overlap: float = 0.5,
    background: Hashable = None,
    complete: Any = None,
    whole: bool = True,
) -> EventScores:
    """Event precision, recall and F1.

    A hit is a true and a predicted event of one class that share `overlap` of their union, or
    with 0 any frame. No event is in two hits.
    """
    return compare(y_true, y_pred, background, complete, whole)[0].event_scores(overlap)


def event_f1(y_true: Any, y_pred: Any, **options: Any) -> float:
    """The F1 of `event_scores`, with the same options."""
    return event_scores(y_true, y_pred, **options).f1


def boundary_error(
    y_true: Any,
    y_pred: Any,
    *,
    frame_rate: float | None = None,
    overlap: float = 0.5,
    background: Hashable = None,
    complete: Any = None,
) -> float:
    """The mean distance of the hits' starts and stops from the true ones, in frames or seconds.

    A lone labelled frame is taken for a point, which has no edges. With no hits it is NaN.
    """
    rate = check_frame_rate(frame_rate)
    shifts = compare(y_true, y_pred, background, complete)[0].boundary_shifts(overlap)
    return float(np.abs(shifts).mean() / rate) if len(shifts) else np.nan


def confusions(
    y_true: Any, y_pred: Any, *, background: Hashable = None, complete: Any = None
) -> "DataFrame":
    """Frames of each true class (rows) that were predicted as each class (columns)."""
    import pandas as pd

    comparison, labels = compare(y_true, y_pred, background, complete)
    counts, order = comparison.confusions(len(labels)), label_order(labels)
    table = pd.DataFrame(counts, labels, [*labels, NO_EVENT])
    table = table.iloc[order, order + [len(labels)] * bool(counts[:, -1].any())]
    return table.rename_axis(index="true", columns="predicted")


def class_scores(
    y_true: Any,
    y_pred: Any,
    *,
    overlap: float = 0.5,
    background: Hashable = None,
    complete: Any = None,
    whole: bool = True,
) -> "DataFrame":
    """A row for each class: its true `frames` and `events`, and the precision, recall and F1 of
    each, as `frame_precision` to `event_f1`. A share of nothing is NaN."""
    comparison, labels = compare(y_true, y_pred, background, complete, whole)
    return score_table(class_counts(comparison, len(labels), overlap), labels)


def class_counts(comparison: Comparison, size: int, overlap: float) -> np.ndarray:
    """(frames and events, hits and true and predicted, classes)."""
    frames, found = comparison.confusions(size), comparison.matches(overlap)
    true, predicted = comparison.true.codes, comparison.predicted.codes
    events = true[found.true_hits], true[found.true_counts], predicted[found.predicted_counts]
    by_frame = [frames.diagonal(), frames.sum(axis=1), frames.sum(axis=0)[:-1]]
    return np.array([by_frame, [np.bincount(codes, minlength=size) for codes in events]])


def score_table(counts: np.ndarray, labels: list[Hashable]) -> "DataFrame":
    import pandas as pd

    table = pd.DataFrame(index=pd.Index(labels, name="label"))
    with np.errstate(invalid="ignore"):
        for unit, (hits, n_true, n_predicted) in zip(("frame", "event"), counts, strict=True):
            table[f"{unit}s"] = n_true
            table[f"{unit}_precision"] = hits / n_predicted
            table[f"{unit}_recall"] = hits / n_true
            table[f"{unit}_f1"] = 2 * hits / (n_true + n_predicted)
    return table.iloc[label_order(labels)]
