"""Experiments on how accuracy grows with the amount of labels."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from adahmm._data.event import Event
from adahmm._data.inputs import read_finite
from adahmm._data.labels import LabelCodes, as_recordings, read_spans
from adahmm._support.checks import check_integer
from adahmm._support.estimator import make_rng
from adahmm.events.data.general_models import GeneralModels
from adahmm.events.data.labelled import read_labels
from adahmm.events.recognizer import EventRecognizer


@dataclass(frozen=True)
class LearningCurve:
    """One value for each amount of labels."""

    n_frames: NDArray[np.intp]  # really labelled, which is fewer than asked if a class runs out
    action_error_rate: NDArray[np.float64]
    frame_accuracy: NDArray[np.float64]


def keep_labels(
    y: Any, *, events: int | None = None, frames: int | None = None, random_state: Any = None
) -> list[list[Event]]:
    """Hide all labels but `events` whole events, or `frames` frames, of each class.

    With one `random_state`, a larger amount includes every smaller one.
    """
    if (events is None) == (frames is None):
        raise ValueError(f"give events or frames, not {events=} and {frames=}")
    amount = check_integer("frames", frames) if events is None else check_integer("events", events)
    codes = LabelCodes()
    tables = [
        read_spans(labels, codes, f"y[{i}]") for i, labels in enumerate(as_recordings(y, "y"))
    ]
    spans = [(index, *span) for index, table in enumerate(tables) for span in table]
    names = codes.labels
    left = [amount] * len(names)
    kept: list[list[Event]] = [[] for _ in tables]
    for at in make_rng(random_state).permutation(len(spans)):
        index, start, stop, code = spans[at]
        if left[code] > 0:
            stop = stop if frames is None else min(stop, start + left[code])
            left[code] -= 1 if frames is None else stop - start
            kept[index].append(Event(start, stop, names[code]))
    return [sorted(found, key=lambda event: event.start) for found in kept]


def learning_curve(
    recognizer: EventRecognizer | Mapping[Hashable, EventRecognizer],
    X: Any,
    y: Any,
    *,
    test: tuple[Any, Any],
    n_frames: Iterable[int],
    validation: tuple[Any, Any] | None = None,
    random_state: Any = None,
) -> Any:
    """Fit on all of `X` with growing amounts of the labels `y`, and measure on `test`.

    Each amount in `n_frames` is shared equally among the classes. A dict of recognisers gives a
    dict of `LearningCurve`s on the same labels. Each general model is trained only once.
    """
    recognizers = recognizer if isinstance(recognizer, Mapping) else {None: recognizer}
    recordings, test_recordings = read_finite(X), read_finite(test[0], name="test's X")
    codes = LabelCodes()
    read_labels(y, recordings, codes, "y")
    seed = int(make_rng(random_state).integers(2**31))
    n_classes = max(len(codes.labels), 1)
    shares = [check_integer("n_frames", amount, n_classes) // n_classes for amount in n_frames]
    labellings = [keep_labels(y, frames=share, random_state=seed) for share in shares]
    amounts = [sum(e.stop - e.start for events in kept for e in events) for kept in labellings]

    cache, curves = GeneralModels(), {}
    for name, unfitted in recognizers.items():
        errors, accuracies = [], []
        for kept in labellings:
            fitted = clone(unfitted)._fit(recordings, kept, validation, None, None, None, cache)
            comparison = fitted._compare(test_recordings, test[1], "test's y")
            errors.append(comparison.action_errors().rate)
            accuracies.append(comparison.frame_accuracy())
        curves[name] = LearningCurve(np.array(amounts), np.array(errors), np.array(accuracies))
    return curves if isinstance(recognizer, Mapping) else curves[None]
