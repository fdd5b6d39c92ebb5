"""Events as the JSON that `timeline.js` draws, in the report and in the labelling page."""

from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

from adahmm._data.event import Event
from adahmm.folders.recordings import Recording

SCRIPT = Path(__file__).with_suffix(".js")
_MOST_GAPS = 5000


def packed(events: Iterable[Event], frame_rate: float, without: Hashable = None) -> dict[str, Any]:
    """Four small numbers an event: frames since the last start, length, label and percent."""
    labels, numbers, last = dict[str, int](), list[int](), 0
    for event in (event for event in events if event.label != without):
        code = labels.setdefault(str(event.label), len(labels))
        percent = 100 if event.confidence is None else round(100 * event.confidence)
        numbers += [event.start - last, event.stop - event.start, code, percent]
        last = event.start
    return {"rate": frame_rate, "labels": list(labels), "numbers": list(map(int, numbers))}


def missing_of(recording: Recording) -> dict[str, Any]:
    gaps = (Event(start, stop, "") for start, stop, _ in recording.missing[:_MOST_GAPS])
    return packed(gaps, recording.frame_rate)
