"""From decoded frames to `Event`s."""

from collections.abc import Hashable, Iterable

import numpy as np

from adahmm._data.event import Event
from adahmm._data.labels import UNKNOWN
from adahmm._support.types import Spans
from adahmm.events.decoding.decoder import Segmentation


class EventCollector:
    """Gathers consecutive blocks into events. An event's confidence is its mean posterior."""

    def __init__(self, labels: list[Hashable]) -> None:
        self._labels = labels
        self._start = self._stop = 0
        self._code = UNKNOWN
        self._beliefs = np.zeros(len(labels))  # summed over the event in progress

    @property
    def current(self) -> Event | None:
        """The event that the last decided frame belongs to."""
        spans = np.array([[self._start, self._stop, self._code]])
        return next(iter(self._events(spans, self._beliefs[None].copy())), None)

    def add(self, decoded: Segmentation) -> list[Event]:
        """Take the next block, and return the events that it completes."""
        spans = decoded.spans
        beliefs = np.add.reduceat(decoded.posteriors, spans[:, 0])
        spans[:, :2] += self._stop
        if decoded.begins[0] or self._code != spans[0, 2]:
            ended = self.close()
        else:
            ended, spans[0, 0] = [], self._start
            beliefs[0] += self._beliefs
        (self._start, self._stop, self._code), self._beliefs = spans[-1].tolist(), beliefs[-1]
        return ended + (self._events(spans[:-1], beliefs[:-1]) if len(spans) > 1 else [])

    def close(self) -> list[Event]:
        """End the current event, if there is one."""
        event, self._code = self.current, UNKNOWN
        return [] if event is None else [event]

    def _events(self, spans: np.ndarray, beliefs: np.ndarray) -> list[Event]:
        own = np.arange(len(spans)), spans[:, 2]
        confidences = np.minimum(beliefs[own] / np.maximum(spans[:, 1] - spans[:, 0], 1), 1.0)
        beliefs[own] = -1
        rows = zip(
            spans.tolist(), confidences.tolist(), beliefs.argmax(axis=1).tolist(), strict=True
        )
        return [
            Event(start, stop, self._labels[code], confidence, self._labels[second])
            for (start, stop, code), confidence, second in rows
            if code != UNKNOWN
        ]


def as_events(blocks: Iterable[Segmentation], labels: list[Hashable]) -> list[Event]:
    """The events of one whole recording."""
    collector = EventCollector(labels)
    return [event for block in blocks for event in collector.add(block)] + collector.close()


def spans_of(blocks: Iterable[Segmentation]) -> Spans:
    """The same as a table, which needs no posteriors."""
    events, begins = map(np.concatenate, zip(*((b.events, b.begins) for b in blocks), strict=True))
    spans = Segmentation(events, begins, None, None).spans  # type: ignore[arg-type]
    return spans[spans[:, 2] != UNKNOWN]


class Alignment(list[Event]):
    """The events that `EventRecognizer.align` placed.

    Attributes:
        fit: How well the given order fits, from 0 to 1: the chance of the given labels beside that
            of the likeliest ones, averaged over frames or over events, whichever is lower.
    """

    def __init__(self, events: Iterable[Event] = (), fit: float = 1.0) -> None:
        super().__init__(events)
        self.fit = fit
