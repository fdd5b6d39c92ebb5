"""Measures of events that may overlap, class by class."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from adahmm._data.overlapping import ABSENT, PRESENT, by_recording, read_overlapping
from adahmm._data.spans import Spans
from adahmm._support.types import Floats
from adahmm.metrics.comparison import Comparison
from adahmm.metrics.segmentations import class_counts, score_table

if TYPE_CHECKING:
    from pandas import DataFrame


def detection_scores(
    y_true: Any,
    y_pred: Any,
    *,
    classes: Sequence[Hashable] | None = None,
    overlap: float = 0.5,
    background: Hashable = None,
    complete: Any = None,
) -> "DataFrame":
    """`class_scores`, for classes that may occur at once.

    Each recording is a list of `Event`s that may overlap, or a (frames, classes) array as
    `EventDetector` takes and gives, whose columns are the `classes`. Only a 0 in `y_true`, the
    `background` or `complete` shows that a class is absent, so without those nothing is false.
    """
    classes = None if classes is None else list(np.asarray(classes, object))
    true = read_overlapping(y_true, None, "y_true", classes, background)
    found = read_overlapping(y_pred, None, "y_pred", true.classes, background)
    if len(true.lengths) != len(found.lengths):
        sizes = len(true.lengths), len(found.lengths)
        raise ValueError("y_true has {} recordings, but y_pred has {}".format(*sizes))
    lengths = [max(*pair, 1) for pair in zip(true.lengths, found.lengths, strict=True)]
    true = read_overlapping(y_true, lengths, "y_true", true.classes, background, complete)
    # A class that is only predicted is false wherever the labels are complete.
    nothing = read_overlapping(
        [None if own is None else [] for own in by_recording(y_true, "y_true")],
        lengths,
        "y_true",
        found.classes,
        None,
        complete,
    )
    truths = [*true.spans, *nothing.spans[len(true.spans) :]]
    counts = [detection_counts(*pair, overlap) for pair in zip(truths, found.spans, strict=True)]
    return score_table(np.stack(counts, axis=-1), found.classes)


def detection_counts(true: list[Spans], found: list[Spans], overlap: float = 0.5) -> Floats:
    """`class_counts` of one class, from where it is present or absent in each recording."""
    if not any(map(len, true)):
        return np.zeros((2, 3), int)
    present = [own.of_class(PRESENT) for own in found]
    comparison = Comparison(true, present, background=ABSENT, per_frame=[False] * len(true))
    return class_counts(comparison, 2, overlap)[..., PRESENT]
