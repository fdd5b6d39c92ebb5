"""Decoding a recording while it is still being made."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from adahmm._data.event import Event
from adahmm._support.checks import check_integer
from adahmm._support.types import Floats, Recording
from adahmm.events.collector import EventCollector, as_events
from adahmm.events.data.stretch import Stretch
from adahmm.events.decoding.blocks import BlockDecoder
from adahmm.events.decoding.chain import FrameScores
from adahmm.events.decoding.gaps import is_empty
from adahmm.events.model import EventModel
from adahmm.events.scoring.scorer import Offsets


class Waits(NamedTuple):
    """The later frames that a frame waits for."""

    delay: int | None  # to be scored, before it is decided; None for all of them
    ahead: int  # to arrive, before it is scored

    @classmethod
    def of(cls, delay: int | None, latency: int | None, reach: int) -> Self:
        """The windows get up to half of a `latency`, and the chain the rest."""
        if latency is None:
            return cls(None if delay is None else check_integer("delay", delay), reach)
        if delay is not None:
            raise ValueError("give delay or latency, not both: the latency includes the delay")
        ahead = min(reach, check_integer("latency", latency) // 2)
        return cls(int(latency) - ahead, ahead)


class LiveDecoder:
    """Made by `EventRecognizer.live`. The events do not depend on the sizes of the chunks.

    Attributes:
        latency: An event is returned at most this many frames after it has ended: the delay, plus
            the later frames that the model averages over. `None` if the delay is unbounded.
    """

    def __init__(
        self,
        model: EventModel,
        labels: list[Hashable],
        read: Callable[[Any], Recording],
        waits: Waits,
        n_frames: int | None,
        n_jobs: int | None,
    ) -> None:
        self._model, self._labels, self._read, self._n_jobs = model, labels, read, n_jobs
        self._delay, self._ahead = waits
        self._expected_frames, self._reach = n_frames, model.scorer.reach
        self._collector = EventCollector(labels)
        self._decoder = BlockDecoder(model.chain, model.gaps, n_jobs, with_posteriors=True)
        self._chunks: list[Recording] = []  # the frames from `_first_kept` on
        self._scores: list[FrameScores] = []  # of the frames that are scored but not yet decided
        self._empty = np.zeros(0, bool)  # of the same frames
        self._first_kept = self._n_received = self._n_scored = self._n_decided = 0
        self._offset = None if model.scorer.offsets is None else _OffsetSoFar(model.scorer.offsets)
        self._is_finished = False
        self.latency = None if waits.delay is None else waits.delay + waits.ahead

    @property
    def current(self) -> Event | None:
        """The event in progress, as far as it is decided."""
        return self._collector.current

    def feed(self, chunk: Any) -> list[Event]:
        """Take the next (frames, features), and return the events that are now certain."""
        self._require_open()
        if len(chunk) == 0:
            return []
        self._chunks.append(self._read(chunk).copy())  # the caller may reuse its buffer
        self._n_received += len(self._chunks[-1])
        events: list[Event] = []
        while self._delay and self._n_received >= self._n_decided + self._delay + self._ahead:
            events += self._decide(self._n_decided + self._delay, (self._delay + 1) // 2)
        return events

    def finish(self) -> list[Event]:
        """End the recording, and return the remaining events."""
        self._require_open()
        events = []
        if self._n_scored == 0 and self._n_received:
            blocks = self._model.decode([np.concatenate(self._chunks)], self._n_jobs, True)
            events = as_events((block for _, block in blocks), self._labels)
        elif self._n_received > self._n_decided:
            events = self._decide(self._n_received, None)
        self._is_finished, self._chunks = True, []
        return events + self._collector.close()

    def _require_open(self) -> None:
        if self._is_finished:
            raise ValueError("this recording is finished: call live() again for the next one")

    def _decide(self, horizon: int, n_frames: int | None) -> list[Event]:
        """Decode up to `horizon`, and settle the first `n_frames`, or all if it is the end."""
        self._score_up_to(horizon)
        scores, is_final = FrameScores.concatenate(self._scores), n_frames is None
        n_frames = n_frames or len(scores)
        decoded = self._decoder.decide(scores, self._empty, n_frames, is_final)
        self._scores, self._empty = [scores[n_frames:]], self._empty[n_frames:]
        self._n_decided += n_frames
        return self._collector.add(decoded)

    def _score_up_to(self, horizon: int) -> None:
        if horizon == self._n_scored:
            return
        buffer = self._chunks[0] if len(self._chunks) == 1 else np.concatenate(self._chunks)
        first, last = self._n_scored - self._first_kept, horizon - self._first_kept
        offset = None if self._offset is None else self._offset.after(buffer[first:last])
        frames, arrived = np.arange(first, last), buffer[: last + self._ahead]
        stretch = Stretch(arrived, frames, self._expected_frames, offset, self._first_kept)
        self._scores += self._model.scorer.score([stretch], self._n_jobs)
        self._empty = np.concatenate([self._empty, is_empty(buffer[first:last])])
        first_needed = max(horizon - self._reach, 0)
        self._chunks = [buffer[first_needed - self._first_kept :]]
        self._first_kept, self._n_scored = first_needed, horizon


class LiveTiers:
    """Made by `EventDetector.live`. It is a `LiveDecoder` whose events may overlap."""

    def __init__(self, decoders: list[LiveDecoder]) -> None:
        self._decoders, self.latency = decoders, decoders[0].latency

    @property
    def current(self) -> list[Event]:
        """The events in progress, as far as they are decided."""
        return self._named([decoder.current] for decoder in self._decoders)

    def feed(self, chunk: Any) -> list[Event]:
        """Take the next (frames, features), and return the events that are now certain."""
        return self._named(decoder.feed(chunk) for decoder in self._decoders)

    def finish(self) -> list[Event]:
        """End the recording, and return the remaining events."""
        return self._named(decoder.finish() for decoder in self._decoders)

    @staticmethod
    def _named(tiers: Iterable[Iterable[Event | None]]) -> list[Event]:
        events = (event for own in tiers for event in own if event and event.label is not None)
        return sorted(events, key=lambda event: (event.start, event.stop))


class _OffsetSoFar:
    """An even sample of all frames so far, in constant memory, and the offset that it shows."""

    def __init__(self, offsets: Offsets) -> None:
        self._offsets = offsets
        self._sample, self._size = np.zeros((2 * offsets.n_frames, len(offsets.strength))), 0
        self._stride, self._n_frames, self._next_look = 1, 0, 0
        self._offset: Floats | None = None

    def after(self, frames: Recording) -> Floats | None:
        total = self._n_frames + len(frames)
        while total > len(self._sample) * self._stride:
            kept = self._sample[: self._size : 2].copy()
            self._size, self._stride = len(kept), 2 * self._stride
            self._sample[: self._size] = kept
        new = frames[-self._n_frames % self._stride :: self._stride]
        self._sample[self._size : self._size + len(new)] = new
        self._size, self._n_frames = self._size + len(new), total
        if total >= self._next_look:  # the estimate changes less and less
            (self._offset,) = self._offsets([self._sample[: self._size]], [total])
            self._next_look = 2 * total
        return self._offset
