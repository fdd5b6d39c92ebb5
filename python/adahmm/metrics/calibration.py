"""Whether confidences mean what they say."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adahmm._data.labels import LabelCodes, read_spans
from adahmm._data.segmentations import read_segmentations
from adahmm._data.spans import UNKNOWN, Spans
from adahmm._support.checks import as_floats, check_integer
from adahmm._support.types import Floats
from adahmm.metrics.inputs import compare, paired, with_background

_ROUNDING = 1e-5


@dataclass(frozen=True)
class Reliability:
    """For each bin of confidence: its mean `confidence`, the share that was right, and the count.

    An empty bin has NaN. `error` is the mean distance between the two, weighted by the counts.
    """

    confidence: Floats
    accuracy: Floats
    counts: NDArray[np.intp]

    @classmethod
    def of(cls, confidence: Floats, is_right: NDArray[np.bool_], bins: int = 10) -> Self:
        """Sort predictions into `bins` of equal width."""
        if not np.all((confidence >= 0) & (confidence <= 1 + _ROUNDING)):
            raise ValueError("y_pred's confidences must be from 0 to 1")
        place = np.minimum(confidence * check_integer("bins", bins), bins - 1).astype(np.intp)
        counts = np.bincount(place, minlength=bins)
        with np.errstate(invalid="ignore"):
            said, found = (np.bincount(place, v, bins) / counts for v in (confidence, is_right))
        return cls(said, found, counts)

    @property
    def error(self) -> float:
        distance = np.nansum(self.counts * np.abs(self.confidence - self.accuracy))
        return float(distance / (self.counts.sum() or np.nan))


def reliability(
    y_true: Any,
    y_pred: Any,
    *,
    classes: Sequence[Hashable] | None = None,
    bins: int = 10,
    overlap: float = 0.5,
    background: Hashable = None,
    complete: Any = None,
    whole: bool = True,
) -> Reliability:
    """How often predictions of each confidence are right.

    `y_pred` is what `segment` gives, and an event is right if it is a hit of `event_scores`. With
    `classes` it is what `predict_proba` gives, and each frame's likeliest class is judged.
    """
    if classes is not None:
        return Reliability.of(*_frames(y_true, y_pred, classes, background, complete), bins)
    confidence = np.concatenate(read_segmentations(y_pred, "y_pred").confidences)
    if np.isnan(confidence).any():
        raise ValueError("y_pred's events must each have a confidence")
    comparison, _ = compare(y_true, y_pred, background, complete, whole)
    found = comparison.matches(overlap)
    judged = np.flatnonzero(found.predicted_counts)
    is_right = np.isin(judged, found.predicted_hits)
    return Reliability.of(confidence[comparison.source[judged]], is_right, bins)


def calibration_error(y_true: Any, y_pred: Any, **options: Any) -> float:
    """The expected calibration error: the `error` of `reliability`, with the same options."""
    return reliability(y_true, y_pred, **options).error


def _frames(
    y_true: Any, y_pred: Any, classes: Sequence[Hashable], background: Hashable, complete: Any
) -> tuple[Floats, NDArray[np.bool_]]:
    """Each labelled frame's highest probability, and whether that is its class's."""
    is_one = getattr(y_pred, "ndim", None) == 2
    truths, tables = paired(
        y_true, [as_floats("y_pred", p) for p in ([y_pred] if is_one else y_pred)]
    )
    codes = LabelCodes()
    columns = np.array([codes.code(label, "classes") for label in classes])
    spans = []
    for i, (truth, table) in enumerate(zip(truths, tables, strict=True)):
        if table.shape[1:] != columns.shape:
            raise ValueError(f"y_pred[{i}] has shape {table.shape}, for {len(columns)} classes")
        spans.append(read_spans(truth, codes, f"y_true[{i}]", len(table)))
    lengths = [len(table) for table in tables]
    spans, _ = with_background(spans, truths, lengths, codes, background, complete)
    true = np.concatenate(list(map(Spans.to_frames, spans, lengths)))
    if np.all(true == UNKNOWN):
        raise ValueError("y_true has no labelled frame")
    probabilities = np.concatenate(tables)[true != UNKNOWN]
    return probabilities.max(axis=1), columns[probabilities.argmax(axis=1)] == true[true != UNKNOWN]
