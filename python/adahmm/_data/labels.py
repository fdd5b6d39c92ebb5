"""The forms that a recording's labels may take, read into one: a table of spans.

A recording's labels are `None`, one label per frame, or a list of `Event`s. A table of spans is
an integer array of shape (events, 3), whose rows are (start, stop, code of the label) in order.
"""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adahmm._data.categories import Spellings, in_order, is_missing, plain
from adahmm._data.event import Event
from adahmm._support.types import Spans
from adahmm.storage import stored

UNKNOWN = -1

# Declared here, because `import adahmm` defines `Event` without importing numpy.
stored("Event", "start", "stop", "label", "confidence", "runner_up")(Event)


class LabelCodes:
    """Numbers labels 0, 1, 2... in the order in which they are first seen."""

    def __init__(self, labels: Sequence[Hashable] = ()) -> None:
        self._codes = {label: code for code, label in enumerate(labels)}
        self._spellings = Spellings(labels)

    @property
    def labels(self) -> list[Hashable]:
        return list(self._codes)

    def code(self, label: Any, name: str) -> int:
        """The label's number, or `UNKNOWN` for -1, `None` and NaN."""
        label = plain(label)
        # numpy turns -1 into "-1" when it shares an array with strings.
        if label is None or (isinstance(label, Real | str) and label in (-1, "-1")):
            return UNKNOWN
        if isinstance(label, Hashable) and is_missing(label):
            return UNKNOWN
        if isinstance(label, float) and label.is_integer():
            label = int(label)
        if not isinstance(label, int | str):
            raise ValueError(f"{name} has the label {label!r}: labels are integers or strings")
        if label not in self._codes:
            self._spellings.check([label], name)
            if twins := [other for other in self._codes if str(other) == str(label)]:
                raise ValueError(
                    f"{name} has the label {label!r} beside {twins[0]!r}: make both text, or both "
                    "numbers"
                )
        return self._codes.setdefault(label, len(self._codes))


def as_recordings(y: Any, name: str) -> list[Any]:
    """`y` as a list with each recording's labels, whether it held one recording or many."""
    if isinstance(y, str | Mapping) or not hasattr(y, "__len__"):
        raise ValueError(f"{name} must hold labels for each recording, got {y!r}")
    if getattr(y, "ndim", 1) > 1:
        return list(np.asarray(y))
    first = next((item for item in y if item is not None), None)
    many = hasattr(first, "__len__") and not isinstance(first, str)
    return list(y) if many else [y]


def read_spans(labels: Any, codes: LabelCodes, name: str, n_frames: int | None = None) -> Spans:
    """One recording's labelled events. Touching `Event`s of one class stay apart."""
    if labels is None:
        return np.empty((0, 3), np.intp)
    if isinstance(labels, str) or not hasattr(labels, "__len__"):
        raise ValueError(
            f"{name} must be None, one label per frame or a list of Events, got {labels!r}"
        )
    if holds_events(labels):
        spans = _event_spans(labels, codes, name, n_frames)
    else:
        spans = _frame_spans(labels, codes, name, n_frames)
    return spans[spans[:, 2] != UNKNOWN]


def holds_events(labels: Any) -> bool:
    """Whether a recording's labels are `Event`s, perhaps none, rather than one per frame."""
    return labels is None or len(labels) == 0 or isinstance(next(iter(labels)), Event)


def label_order(labels: Sequence[Any]) -> list[int]:
    """The positions of `labels` once sorted, with numbers before text."""
    positions = {label: position for position, label in enumerate(labels)}
    return [positions[label] for label in in_order(labels)]


def spans_to_frames(spans: Spans, n_frames: int) -> NDArray[np.intp]:
    """One code per frame, `UNKNOWN` in the gaps."""
    frames = np.full(n_frames, UNKNOWN, np.intp)
    for start, stop, code in spans:
        frames[start:stop] = code
    return frames


def frames_to_spans(frames: NDArray[np.intp]) -> Spans:
    """Each run of one code as a span, the `UNKNOWN` ones included."""
    bounds = run_bounds(frames)
    return np.column_stack([bounds[:-1], bounds[1:], frames[bounds[:-1]]]).astype(np.intp)


def run_bounds(values: NDArray[Any]) -> NDArray[np.intp]:
    """Where each run of equal values starts, followed by the length."""
    if len(values) == 0:
        return np.zeros(1, np.intp)
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])


def _frame_spans(labels: Any, codes: LabelCodes, name: str, n_frames: int | None) -> Spans:
    if hasattr(labels, "to_numpy"):  # pandas: its own missing value cannot be compared
        labels = labels.to_numpy(dtype=object, na_value=None)
    values = labels if isinstance(labels, np.ndarray) else np.array(labels, dtype=object)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(
            f"{name} must be one label per frame or a list of Events, got shape {values.shape}"
        )
    if n_frames is not None and len(values) != n_frames:
        raise ValueError(f"{name} has {len(values)} labels for {n_frames} frames")
    values = np.where(values != values, UNKNOWN, values) if values.dtype.kind in "fO" else values
    bounds = run_bounds(values)
    run_codes = [codes.code(label, name) for label in values[bounds[:-1]]]
    return np.column_stack([bounds[:-1], bounds[1:], run_codes]).astype(np.intp)


def _event_spans(events: Any, codes: LabelCodes, name: str, n_frames: int | None) -> Spans:
    for event in events:
        if not isinstance(event, Event):
            raise ValueError(f"{name} mixes Events with {event!r}")
        if not (isinstance(event.start, Integral) and isinstance(event.stop, Integral)):
            raise ValueError(f"{name} has {event}: start and stop are whole numbers of frames")
        if not 0 <= event.start < event.stop:
            raise ValueError(f"{name} has {event}: an event needs 0 <= start < stop")
        if n_frames is not None and event.stop > n_frames:
            raise ValueError(
                f"{name} has {event}, but the recording has {n_frames} frames: check the frame "
                "rate, and give read_events n_frames if a label runs just past the end"
            )
    ordered = sorted(events, key=lambda event: event.start)
    for earlier, later in pairwise(ordered):
        if later.start < earlier.stop:
            raise ValueError(
                f"{name} has {earlier} and {later}: events must not overlap. Train one recogniser "
                "for each set of labels that exclude each other"
            )
    rows = [(event.start, event.stop, codes.code(event.label, name)) for event in ordered]
    return np.array(rows, np.intp).reshape(-1, 3)
