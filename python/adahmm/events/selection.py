"""How settings are judged: on validation labels, or else by the labelled events' durations."""

import numpy as np

from adahmm._data.labels import UNKNOWN
from adahmm._support.types import Floats, Integers
from adahmm.events.decoding.decoder import Segmentation
from adahmm.events.durations import Durations
from adahmm.events.training import Labelled
from adahmm.metrics import action_error_rate, frame_accuracy

_CAUTION = 0.8


def loss(truth: list[Integers], predicted: list[Integers], frame_weight: float) -> float:
    """The action error rate, which alone could be low with every event in the wrong place."""
    # With the unknown frames cut out, even a sliver on a labelled event's edge is an error, which
    # keeps the penalty high enough for the gaps too.
    predicted = [guess[true != UNKNOWN] for true, guess in zip(truth, predicted, strict=True)]
    truth = [true[true != UNKNOWN] for true in truth]
    frame_error = 1 - frame_accuracy(truth, predicted)
    return action_error_rate(truth, predicted) + frame_weight * frame_error


def count_events(decoded: list[Segmentation], durations: Durations) -> int:
    """How many named events there are."""
    return sum(int(durations.named[result.events[result.begins]].sum()) for result in decoded)


def count_misfits(paths: list[list[Segmentation]], durations: Durations) -> Floats:
    """How badly the number of events fits the durations, in decodings with doubling penalties."""
    found = np.log1p([count_events(path, durations) for path in paths])
    # A count that ignores the penalty means clear events, whatever their length.
    unsteady = np.abs(np.gradient(found))
    codes = (np.concatenate(classes_of(path)) for path in paths)
    frames = np.array([np.bincount(row, minlength=len(durations.mean)) for row in codes])
    frames, means = frames[:, durations.named], durations.mean[durations.named]
    by_class = (frames / means).sum(axis=1)
    # Unclear events are often of the wrong class. A long stretch mistaken for a short class must
    # not pass for many events, and a doubtful event is better left out than inserted.
    cautious = _CAUTION * np.minimum(by_class, frames.sum(axis=1) / means.mean())
    doubt = np.minimum(3 * unsteady, 1)
    expected = (1 - doubt) * np.log1p(by_class) + doubt * np.log1p(cautious)
    return np.abs(found - expected) + 2 * unsteady


def missed_share(training: Labelled, decoded: list[Segmentation]) -> float:
    """How much of the average labelled event is decoded as something else."""
    shares = [np.mean(decoded[i].events[a:b] != code) for i, a, b, code in training.events()]
    return float(np.mean(shares))


def classes_of(decoded: list[Segmentation]) -> list[Integers]:
    return [result.events for result in decoded]
