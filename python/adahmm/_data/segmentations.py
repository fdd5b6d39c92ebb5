"""The events of many recordings, with their names and confidences, in one form."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from adahmm._data.event_table import EventTable
from adahmm._data.labels import LabelCodes, as_recordings, holds_events, read_any_events, read_spans
from adahmm._data.spans import UNKNOWN, Spans
from adahmm._support.types import Floats


@dataclass(frozen=True)
class Segmentations:
    """For each recording: its name, its spans, their confidences (or NaN), and its length."""

    names: list[Hashable]
    spans: list[Spans]
    confidences: list[Floats]
    lengths: list[int]
    labels: list[Hashable]

    @property
    def overlap(self) -> bool:
        return any((spans.pauses < 0).any() for spans in self.spans)


def read_segmentations(events: Any, name: str, n_frames: Any = None) -> Segmentations:
    """One recording, a list of them, or a dict of them by name.

    Without `n_frames`, a recording of `Event`s ends with its last one. They may overlap.
    """
    first = next(iter(events), None) if isinstance(events, list) else events
    if isinstance(first, np.ndarray) and first.dtype == bool and first.ndim == 2:
        raise ValueError(f"{name} is a table of frames by classes: pass the events from `segment`")
    named = events if isinstance(events, Mapping) else dict(enumerate(as_recordings(events, name)))
    if not named:
        raise ValueError(f"{name} has no recording")
    if isinstance(n_frames, Mapping):
        n_frames = [n_frames[key] for key in named]
    if np.ndim(n_frames) == 0:
        n_frames = [n_frames] * len(named)
    if len(n_frames) != len(named):
        raise ValueError(f"n_frames has {len(n_frames)} values for {len(named)} recordings")
    codes = LabelCodes()
    spans, confidences, lengths = [], [], []
    for (key, labels), length in zip(named.items(), n_frames, strict=True):
        if isinstance(labels, EventTable):
            own = np.array([codes.code(label, name) for label in labels.labels], np.intp)
            table = labels.spans
            table = table.with_codes(own[table.codes])
            confidences.append(labels.confidences)
            lengths.append(int(length or table.stops.max(initial=0)))
        elif holds_events(labels):
            table = read_any_events(
                [] if labels is None else labels, codes, f"{name}[{key!r}]", length
            )
            ordered = sorted([] if labels is None else labels, key=lambda event: event.start)
            said = np.array([event.confidence for event in ordered], float)
            confidences.append(said[table.codes != UNKNOWN])
            table = table.without(UNKNOWN)
            lengths.append(int(length or table.stops.max(initial=0)))
        else:
            table = read_spans(labels, codes, f"{name}[{key!r}]", length)
            confidences.append(np.full(len(table), np.nan))
            lengths.append(len(labels))
        spans.append(table)
    return Segmentations(list(named), spans, confidences, lengths, codes.labels)
