"""Decoding a recording while it is still being made."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from adahmm._data.event import Event
from adahmm._support.types import Floats, Recording
from adahmm.events.decoding.decoder import NO_PAST, Segmentation
from adahmm.events.model import EventModel
from adahmm.events.scoring import Stretch


class EventCollector:
    """Gathers decided frames into events. An event's confidence is its mean posterior."""

    def __init__(self, labels: list[Hashable]) -> None:
        self._labels = labels
        self._start = self._stop = self._code = 0
        self._belief = 0.0

    @property
    def current(self) -> Event | None:
        """The event that the last decided frame belongs to."""
        length = self._stop - self._start
        if length == 0:
            return None
        confidence = min(self._belief / length, 1.0)
        return Event(self._start, self._stop, self._labels[self._code], confidence)

    def add(self, decoded: Segmentation, n_frames: int) -> list[Event]:
        """Take the first `n_frames` of `decoded`, and return the events that they complete."""
        codes = decoded.events[:n_frames]
        firsts = np.union1d(0, np.flatnonzero(decoded.begins[:n_frames]))
        beliefs = np.add.reduceat(decoded.posteriors[np.arange(n_frames), codes], firsts)
        ended = []
        for first, length, belief in zip(
            firsts, np.diff(firsts, append=n_frames), beliefs, strict=True
        ):
            if decoded.begins[first]:
                ended += self.close()
            self._code = int(codes[first])
            self._stop += int(length)
            self._belief += float(belief)
        return ended

    def close(self) -> list[Event]:
        """End the current event, if there is one."""
        event = self.current
        self._start, self._belief = self._stop, 0.0
        return [] if event is None else [event]


class LiveDecoder:
    """Made by `EventRecognizer.live`. The events do not depend on the sizes of the chunks.

    Attributes:
        latency: An event is returned at most this many frames after it has ended: the delay, plus
            the frames that the model averages over. `None` if the delay is unbounded.
    """

    def __init__(
        self,
        model: EventModel,
        labels: list[Hashable],
        read: Callable[[Any], Recording],
        delay: int | None,
        n_frames: int | None,
        n_jobs: int | None,
    ) -> None:
        self._model, self._read, self._n_jobs = model, read, n_jobs
        self._delay, self._expected_frames = delay, n_frames
        self._collector = EventCollector(labels)
        self._past = NO_PAST
        self._chunks: list[Recording] = []  # the frames from `_first_kept` on
        self._scores: list[Floats] = []  # of the frames that are scored but not yet decided
        self._first_kept = self._n_received = self._n_scored = self._n_decided = 0
        self._is_finished = False
        self.latency = None if delay is None else delay + model.scorer.reach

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
        while self._delay and self._n_received >= self._n_decided + self._delay + self._reach:
            events += self._decide(self._n_decided + self._delay, (self._delay + 1) // 2)
        return events

    def finish(self) -> list[Event]:
        """End the recording, and return the remaining events."""
        self._require_open()
        events = []
        if self._n_scored == 0:
            self._expected_frames = self._n_received
        if self._n_received > self._n_decided:
            events = self._decide(self._n_received, None)
        self._is_finished, self._chunks = True, []
        return events + self._collector.close()

    @property
    def _reach(self) -> int:
        return self._model.scorer.reach

    def _require_open(self) -> None:
        if self._is_finished:
            raise ValueError("this recording is finished: call live() again for the next one")

    def _decide(self, horizon: int, n_frames: int | None) -> list[Event]:
        """Decode up to `horizon`, and settle the first `n_frames`, or all if it is the end."""
        self._score_up_to(horizon)
        scores, decoder, is_final = (
            np.concatenate(self._scores),
            self._model.decoder,
            n_frames is None,
        )
        n_frames = n_frames or len(scores)
        (decoded,) = decoder.decode(
            [scores], self._n_jobs, with_posteriors=True, past=self._past, is_final=is_final
        )
        if not is_final:
            self._past = decoder.after(self._past, scores[:n_frames], decoded, self._n_jobs)
        self._scores = [scores[n_frames:]]
        self._n_decided += n_frames
        return self._collector.add(decoded, n_frames)

    def _score_up_to(self, horizon: int) -> None:
        if horizon == self._n_scored:
            return
        buffer = self._chunks[0] if len(self._chunks) == 1 else np.concatenate(self._chunks)
        frames = np.arange(self._n_scored, horizon)
        positions = (frames + 0.5) / self._expected_frames if self._expected_frames else None
        stretch = Stretch(buffer, frames - self._first_kept, positions)
        self._scores += self._model.scorer.score([stretch], self._n_jobs)
        first_needed = max(horizon - self._reach, 0)
        self._chunks = [buffer[first_needed - self._first_kept :]]
        self._first_kept, self._n_scored = first_needed, horizon
