"""Labels that mark only a piece of each event say nothing true about durations."""

from collections.abc import Callable

import numpy as np

from adahmm._support.types import Floats, Recording
from adahmm.events.decoding.decoder import Segmentation
from adahmm.events.durations import Durations
from adahmm.events.means import observed_mean
from adahmm.events.training import Labelled

_LEAST_CONTRAST = 1.25
_LEAST_GROWTH = 1.6
_ROUNDS = 3


def whole_durations(
    durations: Durations,
    training: Labelled,
    spread: Floats,
    decode: Callable[[Durations], list[Segmentation]],
    step: int,
) -> Durations:
    """`durations`, lengthened to those of the decoded events if the labels are excerpts of them.

    `decode` decodes the training recordings, taking one row for every `step` frames.
    """
    events = [event for event in training.events() if durations.named[event[3]]]
    contrasts = [_contrast(training.recordings[i], a, b, spread) for i, a, b, _ in events]
    whole = durations
    if not events or np.median(contrasts) > _LEAST_CONTRAST:
        return whole
    for _ in range(_ROUNDS):
        decoded = decode(whole)
        bounds = [np.flatnonzero(np.append(result.begins, True)) for result in decoded]
        ratios = []
        for index, start, stop, code in events:
            at = np.searchsorted(bounds[index][1:-1], (start + stop) // 2 // step, "right")
            first, last = bounds[index][at : at + 2]
            found = decoded[index].events[first]
            ratios.append(step * (last - first) / (stop - start) if found == code else 1)
        factor = float(np.median(ratios))
        if factor < _LEAST_GROWTH * whole.typical / durations.typical:
            break
        whole = durations.times(factor)
    return whole


def _contrast(recording: Recording, start: int, stop: int, spread: Floats) -> float:
    """How much more the features change at both ends of a label than in its middle."""
    half = (stop - start) // 2

    def change(at: int) -> float:
        if half == 0 or not half <= at <= len(recording) - half:
            return np.inf
        before, after = recording[at - half : at], recording[at : at + half]
        return float(np.sum((observed_mean(before) - observed_mean(after)) ** 2 / spread))

    return min(change(start), change(stop)) / max(change(start + half), 1e-12) if half else np.inf
