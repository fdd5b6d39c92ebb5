"""From the recogniser's events to those that are reported."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from adahmm._data.event import Event
from adahmm._data.spans import Spans
from adahmm.events import EventDetector, EventDiscoverer, EventRecognizer
from adahmm.folders.settings import Settings
from adahmm.folders.stored import StoredFeatures

# An event goes on across a dropout of up to a second, or two frames.
_DROPOUT_SECONDS, _DROPOUT_FRAMES = 1.0, 2


AnyEstimator = EventRecognizer | EventDetector | EventDiscoverer


class Limits(NamedTuple):
    min_bout: float | None
    min_confidence: float | None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.min_bout, settings.min_confidence)


def background_of(model: AnyEstimator) -> Hashable:
    """The class that is no event, if the model has one."""
    return model.background if isinstance(model, EventRecognizer) else None


def as_reported(
    events: list[Event],
    labels: list[Event] | None,
    recording: StoredFeatures,
    background: Hashable,
    limits: Limits,
) -> list[Event]:
    """Cut where there is no data, and without the short and the doubtful. The user's own stay."""
    own, rate = _spans(labels or []).merged().with_codes(0), recording.frame_rate
    gaps = recording.missing[
        recording.missing.lengths > max(_DROPOUT_SECONDS * rate, _DROPOUT_FRAMES)
    ]
    if len(gaps):
        kept = own.gaps(gaps).gaps(Spans.of([(0, len(recording))])).merged()
        rows, _, parts = _spans(events).overlaps(kept)
        events = [
            replace(events[row], start=a, stop=b)
            for row, (a, b, _) in zip(rows, parts, strict=True)
        ]
    if limits.min_bout is None and limits.min_confidence is None:
        return events
    spans, are_own = _spans(events), np.zeros(len(events), bool)
    for label in {event.label for event in labels or []}:
        alike = _spans([event for event in labels or [] if event.label == label])
        is_alike = np.array([event.label == label for event in events], bool)
        are_own |= is_alike & (alike.frames_by_class(1, spans)[:, 0] > 0)
    reported: list[Event] = []
    for event, is_own in zip(events, are_own, strict=True):
        if not is_own and event.label != background:
            if (event.confidence or 0) < (limits.min_confidence or 0):
                continue
            if event.stop - event.start < (limits.min_bout or 0) * rate - 1e-6:
                if background is None:
                    continue
                event = Event(event.start, event.stop, background, 1 - (event.confidence or 0))
        last = reported[-1] if reported else None
        if last and last.stop == event.start and last.label == event.label == background:
            reported[-1] = replace(last, stop=event.stop)
        else:
            reported.append(event)
    return reported


def _spans(events: list[Event]) -> Spans:
    return Spans.of([(event.start, event.stop, 0) for event in events])
