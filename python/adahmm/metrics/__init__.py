"""Measures of segmentations and of classified sequences. All rates are fractions.

`y_true` and `y_pred` are one recording or a list of them. A recording is one label per frame or a
list of `Event`s. Frames with no true label (`-1`, `None` or a gap between events) are unknown, and
nothing that is predicted there is an error. The measures of segmentations share these options:

    background: The label for "no event". Its frames are scored, but it is never an event.
    complete: Where a gap in `y_true` is background, not unknown: `True` for each recording that
        has labels, or for each recording `True`, `False` or a list of (start, stop) frames.
    whole: Whether each true label longer than a frame marks a whole event, so that a predicted
        one that runs far into a gap is too long. Pass `False` if labels mark only pieces.
"""

from adahmm.metrics.calibration import Reliability, calibration_error, reliability
from adahmm.metrics.comparison import ActionErrors, EventScores
from adahmm.metrics.detections import detection_scores
from adahmm.metrics.segmentations import (
    action_error_rate,
    action_errors,
    boundary_error,
    class_scores,
    confusions,
    event_f1,
    event_scores,
    frame_accuracy,
)
from adahmm.metrics.sequences import false_rejection_rate

__all__ = [
    "ActionErrors",
    "EventScores",
    "Reliability",
    "action_error_rate",
    "action_errors",
    "boundary_error",
    "calibration_error",
    "class_scores",
    "confusions",
    "detection_scores",
    "event_f1",
    "event_scores",
    "false_rejection_rate",
    "frame_accuracy",
    "reliability",
]
