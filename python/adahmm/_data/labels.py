"""The forms that a recording's labels may take, read into one: `Spans`.

A recording's labels are `None`, one label per frame, or a list of `Event`s.
"""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from adahmm._data.categories import Spellings, in_order, is_missing, plain
from adahmm._data.event import Event
from adahmm._data.spans import UNKNOWN, Spans, run_bounds
from adahmm.storage import stored

# Declared here, because `import adahmm` defines `Event` without importing numpy.
stored("Event")(Event)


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
        return Spans.of()
    if isinstance(labels, str) or not hasattr(labels, "__len__"):
        raise ValueError(
            f"{name} must be None, one label per frame or a list of Events, got {labels!r}"
        )
    if holds_events(labels):
        spans = _event_spans(labels, codes, name, n_frames)
    else:
        spans = _frame_spans(labels, codes, name, n_frames)
    return spans.without(UNKNOWN)


def holds_events(labels: Any) -> bool:
    """Whether a recording's labels are `Event`s, perhaps none, rather than one per frame."""
    return labels is None or len(labels) == 0 or isinstance(next(iter(labels)), Event)


def label_order(labels: Sequence[Any]) -> list[int]:
    """The positions of `labels` once sorted, with numbers before text."""
    positions = {label: position for position, label in enumerate(labels)}
    return [positions[label] for label in in_order(labels)]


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
    return Spans(bounds[:-1], bounds[1:], np.array(run_codes, np.intp))


def read_any_events(events: Any, codes: LabelCodes, name: str, n_frames: int | None) -> Spans:
    """In order of their starts. They may overlap."""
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
    rows = [(event.start, event.stop, codes.code(event.label, name)) for event in ordered]
    return Spans.of(rows)


def _event_spans(events: Any, codes: LabelCodes, name: str, n_frames: int | None) -> Spans:
    spans = read_any_events(events, codes, name, n_frames)
    if (clashes := np.flatnonzero(spans.pauses < 0)).size:
        earlier, later = sorted(events, key=lambda event: event.start)[clashes[0] :][:2]
        raise ValueError(
            f"{name} has {earlier} and {later}: events must not overlap. EventDetector and "
            "detection_scores take those that do"
        )
    return spans
