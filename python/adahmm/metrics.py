"""Error measures for segmentations and for classified sequences. All rates are fractions."""

from collections import Counter
from collections.abc import Hashable, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from adahmm._data.categories import as_list, encode
from adahmm._data.labels import UNKNOWN, LabelCodes, as_recordings, frame_codes, run_bounds

__all__ = [
    "ActionErrors",
    "action_error_rate",
    "action_errors",
    "false_rejection_rate",
    "frame_accuracy",
]


@dataclass(frozen=True)
class ActionErrors:
    """The edits that turn the true order of events into the predicted one."""

    substitutions: int
    deletions: int
    insertions: int
    n_events: int

    @property
    def rate(self) -> float:
        """Edits per true event. Insertions can take it above 1."""
        return (self.substitutions + self.deletions + self.insertions) / self.n_events


def action_errors(y_true: Any, y_pred: Any) -> ActionErrors:
    """Count substituted, deleted and inserted events, over one recording or a list of them.

    A recording is one label per frame or a list of `Event`s. Frames with no true label (`-1`,
    `None` or a gap between events) are dropped first, and then each run of one label is one event.
    """
    edits: Counter[str] = Counter()
    n_events = 0
    for true, predicted in _known_frames(y_true, y_pred):
        true_order = true[run_bounds(true)[:-1]]
        predicted_order = predicted[run_bounds(predicted)[:-1]]
        predicted_order = predicted_order[predicted_order != UNKNOWN]
        alignment = Levenshtein.editops(true_order.tolist(), predicted_order.tolist())
        edits.update(edit.tag for edit in alignment)
        n_events += len(true_order)
    return ActionErrors(edits["replace"], edits["delete"], edits["insert"], n_events)


def action_error_rate(y_true: Any, y_pred: Any, *, return_counts: bool = False) -> Any:
    """(substitutions + deletions + insertions) / true events, as counted by `action_errors`.

    With `return_counts`, the tuple (rate, substitutions, deletions, insertions).
    """
    errors = action_errors(y_true, y_pred)
    if return_counts:
        return errors.rate, errors.substitutions, errors.deletions, errors.insertions
    return errors.rate


def frame_accuracy(y_true: Any, y_pred: Any) -> float:
    """The share of the frames with a true label that are predicted right."""
    pairs = _known_frames(y_true, y_pred)
    right = sum(np.count_nonzero(true == predicted) for true, predicted in pairs)
    return float(right / sum(len(true) for true, _ in pairs))


def false_rejection_rate(y_true: Any, y_pred: Any) -> dict[Hashable, float]:
    """For each true class, the share of its sequences that were given another class."""
    count = len(y_true) if isinstance(y_true, Sized) else 0
    classes, true = encode(y_true, count, "y_true")
    guesses, predicted = encode(y_pred, count, "y_pred")
    if count == 0:
        raise ValueError("y_true and y_pred must hold one label for each sequence, but are empty")
    codes = {label: code for code, label in enumerate(as_list(classes))}
    recoded = np.array([codes.get(label, -1) for label in as_list(guesses)])
    rates = np.bincount(true, weights=true != recoded[predicted]) / np.bincount(true)
    return dict(zip(codes, rates.tolist(), strict=True))


def _known_frames(y_true: Any, y_pred: Any) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """For each recording, the true and predicted codes of the frames with a true label."""
    truths, predictions = as_recordings(y_true, "y_true"), as_recordings(y_pred, "y_pred")
    if len(truths) != len(predictions):
        raise ValueError(f"y_true has {len(truths)} recordings, but y_pred has {len(predictions)}")
    codes = LabelCodes()
    pairs = []
    for i, (truth, prediction) in enumerate(zip(truths, predictions, strict=True)):
        true, predicted = frame_codes({f"y_true[{i}]": truth, f"y_pred[{i}]": prediction}, codes)
        known = true != UNKNOWN
        pairs.append((true[known], predicted[known]))
    if not any(len(true) for true, _ in pairs):
        raise ValueError("y_true has no labelled frame")
    return pairs
