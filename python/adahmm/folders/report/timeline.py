"""Events as the JSON that `timeline.js` draws, in the report and in the labelling page."""

from pathlib import Path
from typing import Any

import numpy as np

from adahmm._data.event import Event
from adahmm._data.event_table import EventTable
from adahmm._data.spans import Spans
from adahmm.folders.recordings import Recording

SCRIPT = Path(__file__).with_suffix(".js")
_MOST_GAPS = 5000


def packed(events: EventTable, frame_rate: float) -> dict[str, Any]:
    """Four small numbers an event: frames since the last start, length, label and percent."""
    spans, percents = events.spans, np.nan_to_num(100 * events.confidences, nan=100).round()
    used, codes = np.unique(spans.codes, return_inverse=True)
    numbers = np.column_stack([np.diff(spans.starts, prepend=0), spans.lengths, codes, percents])
    labels = [str(events.labels[code]) for code in used]
    return {"rate": frame_rate, "labels": labels, "numbers": numbers.astype(int).ravel().tolist()}


def summed_up(events: EventTable, n_frames: int, most: int) -> EventTable:
    """Up to `most` events: in each of some equal bins, one as long as each class's time there."""
    if len(events) <= most:
        return events
    spans, size = events.spans, len(events.labels)
    edges = np.linspace(0, n_frames, max(2, most // size + 1)).astype(np.intp)
    bins = Spans(edges[:-1], edges[1:])
    lengths = spans.frames_by_class(size, bins).round().astype(np.intp)
    # Classes that overlap have lanes of their own, and may not fit side by side.
    starts = np.minimum(lengths.cumsum(axis=1), bins.lengths[:, None]) - lengths + edges[:-1, None]
    weights = spans.lengths * np.nan_to_num(events.confidences, nan=1)
    sure = np.bincount(spans.codes, weights, size) / np.bincount(
        spans.codes, spans.lengths, size
    ).clip(1)
    return EventTable.of(
        [
            Event(starts[at, k], starts[at, k] + lengths[at, k], events.labels[k], sure[k])
            for at, k in np.argwhere(lengths)
        ]
    )


def missing_of(recording: Recording) -> dict[str, Any]:
    gaps = [Event(start, stop, "") for start, stop, _ in recording.missing[:_MOST_GAPS]]
    return packed(EventTable.of(gaps), recording.frame_rate)
