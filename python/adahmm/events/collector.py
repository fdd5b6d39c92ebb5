"""From decoded frames to `Event`s."""

from collections.abc import Hashable, Iterable

import numpy as np

from adahmm._data.event import Event
from adahmm._data.spans import UNKNOWN, Spans
from adahmm._support.types import Floats
from adahmm.events.decoding.chain import Segmentation


class EventCollector:
    """Gathers consecutive blocks into events. An event's confidence is its mean posterior."""

    def __init__(self, labels: list[Hashable]) -> None:
        self._labels = labels
        self._start = self._stop = 0
        self._code = UNKNOWN
        self._sums = np.zeros(len(labels))  # of the posteriors, over the event in progress

    @property
    def current(self) -> Event | None:
        """The event that the last decided frame belongs to."""
        if self._code == UNKNOWN:
            return None
        (event,) = self._events(
            Spans.of([(self._start, self._stop, self._code)]), self._sums[None].copy()
        )
        return event

    def add(self, decoded: Segmentation) -> list[Event]:
        """Take the next block, and return the events that it completes."""
        spans = decoded.spans
        sums = np.add.reduceat(decoded.posteriors, spans.starts)
        spans = spans.shifted(self._stop)
        if decoded.begins[0] or self._code != spans.codes[0]:
            ended = self.close()
        else:
            ended, spans.starts[0] = [], self._start
            sums[0] += self._sums
        ((self._start, self._stop, self._code),), self._sums = spans[-1:], sums[-1]
        return ended + (self._events(spans[:-1], sums[:-1]) if len(spans) > 1 else [])

    def close(self) -> list[Event]:
        """End the current event, if there is one."""
        event, self._code = self.current, UNKNOWN
        return [] if event is None else [event]

    def _events(self, spans: Spans, sums: Floats) -> list[Event]:
        own = np.arange(len(spans)), spans.codes
        confidences = np.minimum(sums[own] / spans.lengths, 1.0)
        sums[own] = -1
        rows = zip(spans, confidences.tolist(), sums.argmax(axis=1).tolist(), strict=True)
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
    codes, begins = map(np.concatenate, zip(*((b.codes, b.begins) for b in blocks), strict=True))
    return Segmentation(codes, begins).spans.without(UNKNOWN)


class Alignment(list[Event]):
    """The events that `EventRecognizer.align` placed.

    Attributes:
        fit: How well the given order fits, from 0 to 1: the chance of the given labels beside that
            of the likeliest ones, averaged over frames or over events, whichever is lower.
    """

    def __init__(self, events: Iterable[Event] = (), fit: float = 1.0) -> None:
        super().__init__(events)
        self.fit = fit
