"""Estimates of accuracy, with their intervals."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

if TYPE_CHECKING:
    from pandas import DataFrame

# A standard error of arcsin(sqrt(fraction)), whose variance is the same at any size.
_NEW_RECORDINGS = 0.06  # by which a handful of new recordings differs from all, as the labelled do
_ENOUGH_LABELS = 5
_ENOUGH_F1 = 0.7


class Estimate(NamedTuple):
    """A fraction, and its 90% interval. They are NaN if the labels cannot show it."""

    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        if np.isnan(self.estimate):
            return "unknown"
        return f"{self.estimate:.0%} ({self.low:.0%} to {self.high:.0%})"


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The result of `evaluate`. It prints as a short table.

    Attributes:
        frame_accuracy: The share of frames that will be right, as (estimate, low, high).
        event_f1: The same for events, which are right if they share half of their union with a
            true one. The background is no event. It is NaN if the labels are points or excerpts.
        by_class: A data frame of each class's `labels`, its `share` of all frames, and the
            precision, recall and F1 of its frames and events.
        confusions: A data frame of the share of all frames that are of each true class (rows) and
            are taken for each class (columns).
        needs_labels: The classes for which more labels should help most, the neediest first.
        held_out: "recordings", or "events" where too few recordings have labels. New recordings
            may then do worse than the estimate.
        uncovered: The share of all frames that resemble no label, or lack a feature that matters.
            The estimates count them as wrong, and the tops of the intervals as usual frames.
        frame_f1: For a detector, the mean over its classes; else None. Its `event_f1` is such a
            mean too, its `frame_accuracy` is over all pairs of a frame and a class, and it has no
            `confusions`.
    """

    frame_accuracy: Estimate
    event_f1: Estimate
    by_class: "DataFrame"
    confusions: "DataFrame"
    needs_labels: list[Hashable]
    held_out: str
    uncovered: float = 0.0
    frame_f1: Estimate | None = None

    def __repr__(self) -> str:
        shown = self.by_class[["labels", "share", "frame_f1", "event_f1"]]
        table = shown.to_string(float_format="{:.0%}".format, na_rep="-", index_names=False)
        lines = [
            f"Expected on new recordings, from held-out {self.held_out} (90% intervals):",
            f"frame F1        {self.frame_f1}"
            if self.frame_f1
            else f"frame accuracy  {self.frame_accuracy}",
            f"event F1        {self.event_f1}",
            "",
            table,
        ]
        if self.uncovered >= 0.05:
            lines += ["", f"{self.uncovered:.0%} of the data resembles no label."]
        if self.needs_labels:
            lines += ["", f"Label more of: {', '.join(map(str, self.needs_labels))}"]
        return "\n".join(lines)


def choose_between(first: Evaluation, second: Evaluation) -> tuple[int, Evaluation]:
    """1 if `second` wins by over a standard error, or else 0; and an estimate for the winner.

    A winner owes some of its score to luck. By Stein's lemma, choosing on a lead d with the error
    s and the threshold t gains s * phi((d - t) / s) on average, and that is taken off.
    """
    lead = second.by_class["frame_f1"].mean() - first.by_class["frame_f1"].mean()
    error = (first.frame_accuracy.high - first.frame_accuracy.low) / 3.3
    luck = error * np.exp(-0.5 * (np.nan_to_num(lead) / error - 1) ** 2) / np.sqrt(2 * np.pi)
    winner = second if lead > error else first
    accuracy, f1 = (
        Estimate(*np.clip(np.subtract(each, luck), 0, 1).tolist())
        for each in (winner.frame_accuracy, winner.event_f1)
    )
    return int(lead > error), replace(winner, frame_accuracy=accuracy, event_f1=f1)


def arcsine(fraction: Any) -> Any:
    return np.arcsin(np.sqrt(np.clip(fraction, 0, 1)))


def interval(estimate: float, variance: float, n_units: int, uncovered: float) -> Estimate:
    """What no label covers may yet be right, so the top is as it would be without that."""
    estimate = min(max(estimate, 0), 1)
    angles = arcsine([estimate, estimate / max(1 - uncovered, 1e-3)])
    reach = stdtrit(max(n_units, 5), 0.95) * np.sqrt(
        variance + _NEW_RECORDINGS**2 * (1 + 4 / n_units)
    )
    low, high = np.sin(np.clip(np.add(angles, [-reach, reach]), 0, np.pi / 2)) ** 2
    return Estimate(float(estimate), float(min(low, estimate)), float(max(high, estimate)))


def neediest(by_class: "DataFrame", background: int | None) -> list[Hashable]:
    """The classes with few labels or low scores, from the one that more would help most."""
    is_weak = (
        (by_class.labels < _ENOUGH_LABELS)
        | ~(by_class.frame_f1 >= _ENOUGH_F1)
        | (by_class.event_f1 < _ENOUGH_F1)
    )
    need = (1.1 - by_class.frame_f1.fillna(0)) * np.sqrt(by_class.share / (by_class.labels + 0.5))
    is_weak &= np.arange(len(by_class)) != background
    return need[is_weak].sort_values(ascending=False, kind="stable").index.tolist()
