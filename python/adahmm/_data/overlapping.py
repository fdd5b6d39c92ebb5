"""Labels of classes that may occur at once, read into one form.

A recording's labels are `None`, a list of `Event`s that may overlap, or (frames, classes) of 1, 0
and -1 for unknown.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from adahmm._data.categories import in_order
from adahmm._data.complete import read_complete
from adahmm._data.event import Event
from adahmm._data.labels import LabelCodes, holds_events, read_any_events
from adahmm._data.spans import UNKNOWN, Spans, run_bounds

ABSENT, PRESENT = 0, 1


@dataclass(frozen=True)
class Overlapping:
    """`spans[k][i]` says where class k is `PRESENT` or `ABSENT` in recording i."""

    classes: list[Hashable]
    spans: list[list[Spans]]
    lengths: list[int]

    def take(self, recordings: Sequence[int]) -> "Overlapping":
        spans = [[own[i] for i in recordings] for own in self.spans]
        return Overlapping(self.classes, spans, [self.lengths[i] for i in recordings])


def by_recording(y: Any, name: str) -> list[Any]:
    """`y` as a list with each recording's labels, whether it held one recording or many."""
    if y is None or isinstance(y, str | dict) or not hasattr(y, "__len__"):
        raise ValueError(f"{name} must hold labels for each recording, got {y!r}")
    is_one = getattr(y, "ndim", 0) == 2 or len(y) == 0 or isinstance(next(iter(y)), Event)
    return [y] if is_one else list(y)


def split_labels(y: Any, lengths: list[int]) -> Any:
    """One table for the frames of several recordings, as a table for each."""
    if getattr(y, "ndim", 0) != 2 or len(y) != sum(lengths):
        return y
    return [y[stop - size : stop] for size, stop in zip(lengths, np.cumsum(lengths), strict=True)]


def read_overlapping(
    y: Any,
    lengths: Sequence[int] | None,
    name: str,
    classes: Sequence[Hashable] | None = None,
    background: Hashable = None,
    complete: Any = None,
) -> Overlapping:
    """A class is absent wherever it has no event in a `complete` stretch or a `background` event.

    The columns of a plain array are the `classes`, or else the numbers from 0.
    """
    if isinstance(y, Overlapping):
        return y
    recordings, codes = by_recording(y, name), LabelCodes(classes or ())
    if lengths is not None and len(recordings) != len(lengths):
        raise ValueError(
            f"{name} must hold, for each of the {len(lengths)} recordings, None, a list of Events "
            f"or a (frames, classes) array, but it has labels for {len(recordings)}"
        )
    found, sizes, widths = [], [], set()
    for i, labels in enumerate(recordings):
        where, size = f"{name}[{i}]", None if lengths is None else int(lengths[i])
        if labels is None or (isinstance(labels, list | tuple) and holds_events(labels)):
            events = read_any_events(labels or [], codes, where, size).without(UNKNOWN)
            own = {int(code): _joined(events.of_class(code)) for code in np.unique(events.codes)}
            sizes.append(size or int(events.stops.max(initial=0)))
        else:
            own = _read_table(labels, codes, classes, where, size)
            sizes.append(len(labels))
            widths |= set() if hasattr(labels, "columns") else {len(own)}
        found.append(own)
    if widths and classes is None and len(codes.labels) > max(widths):
        raise ValueError(
            f"{name} mixes named classes with an array's unnamed columns: make that a data frame"
        )
    if len(widths) > 1:
        raise ValueError(f"the arrays in {name} must have one column for each class, not {widths}")
    stretches = read_complete(complete, [labels is not None for labels in recordings], sizes)
    if background is not None and background in codes.labels:
        code = codes.labels.index(background)
        quiet = (own.get(code, Spans.of()).of_class(PRESENT) for own in found)
        stretches = [
            Spans.concatenate(pair).merged() for pair in zip(stretches, quiet, strict=True)
        ]
    headers = next((list(each.columns) for each in recordings if hasattr(each, "columns")), [])
    named = list(classes or (label for label in headers if label != background))
    named += in_order({*codes.labels} - {*named, background})
    spans = [
        [
            own.get(code, Spans.of()).filled(known, ABSENT)
            for own, known in zip(found, stretches, strict=True)
        ]
        for code in map(codes.labels.index, named)
    ]
    return Overlapping(named, spans, sizes)


def _joined(events: Spans) -> Spans:
    """Events of one class that overlap are one, but those that only touch stay apart."""
    reach = np.maximum.accumulate(events.stops)
    return Spans(events.starts, reach, PRESENT).joined(events.starts[1:] < reach[:-1])[0]


def _read_table(
    labels: Any,
    codes: LabelCodes,
    classes: Sequence[Hashable] | None,
    name: str,
    n_frames: int | None,
) -> dict[int, Spans]:
    try:
        table = (
            labels.to_numpy(float, na_value=np.nan)
            if hasattr(labels, "columns")
            else np.asarray(labels)
        )
        table = (
            table if table.dtype.kind in "bi" else np.nan_to_num(table.astype(float), nan=UNKNOWN)
        )
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim != 2 or ((table != PRESENT) & (table != ABSENT) & (table != UNKNOWN)).any():
        raise ValueError(
            f"{name} must be None, a list of Events, or a (frames, classes) array of 1, 0 and -1 "
            "for unknown. For one label a frame, use EventRecognizer"
        )
    if n_frames is not None and len(table) != n_frames:
        raise ValueError(f"{name} has {len(table)} rows for {n_frames} frames")
    names = list(getattr(labels, "columns", classes or range(table.shape[1])))
    if len(set(names)) != table.shape[1]:
        raise ValueError(f"{name} has {table.shape[1]} columns for the classes {names}")
    found = {}
    for label, column in zip(names, np.ascontiguousarray(table.T), strict=True):
        bounds = run_bounds(column)
        runs = Spans(bounds[:-1], bounds[1:], column[bounds[:-1]].astype(np.intp))
        found[codes.code(label, name)] = runs.without(UNKNOWN)
    return found
