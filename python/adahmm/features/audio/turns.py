"""Speech activity from speaker turns that somebody has already marked."""

from collections.abc import Sequence
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from adahmm._data.event import Event
from adahmm._support.types import FilePath
from adahmm.features.audio.steps import LENGTH_TOLERANCE, LONGEST_MEETING
from adahmm.io import read_events


class Turns:
    """Events whose labels are the speakers. `people` may name more, who never speak."""

    def __init__(
        self, turns: FilePath | Sequence[Event], people: Sequence[str], frame_rate: float
    ) -> None:
        self._frame_rate = frame_rate
        if isinstance(turns, str | PathLike):
            self._source, self._events = str(turns), read_events(turns, frame_rate)
        else:
            self._source, self._events = "turns", list(turns)
        for event in self._events:
            if not (isinstance(event, Event) and 0 <= event.start < event.stop):
                raise ValueError(f"turns must be Events with 0 <= start < stop, not {event!r}")
        speakers = sorted({str(event.label) for event in self._events})
        self.people = [str(person) for person in people] or speakers
        if strangers := [speaker for speaker in speakers if speaker not in self.people]:
            raise ValueError(f"{self._source} has speakers {strangers}, not among {self.people}")
        if not self.people:
            raise ValueError(f"{self._source} has no speakers: name them with people=")
        self.frames = max((event.stop for event in self._events), default=0)
        self.check_within(LONGEST_MEETING)

    def check_within(self, seconds: float) -> None:
        if self.frames / self._frame_rate > seconds + LENGTH_TOLERANCE:
            raise ValueError(
                f"{self._source} runs to {self.frames / self._frame_rate:.1f} s, "
                f"but the meeting must end by {seconds:.1f} s"
            )

    def activity(self, frames: int) -> NDArray[np.bool_]:
        """Who speaks when, as (frames, people)."""
        active = np.zeros((frames, len(self.people)), bool)
        for event in self._events:
            active[event.start : event.stop, self.people.index(str(event.label))] = True
        return active
