"""A recogniser's first half: from recordings to a row of scores for each frame."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from adahmm._support.types import Floats, Integers, Recording
from adahmm.events.scoring.step import Context, Matrix, Step, in_blocks
from adahmm.storage import stored


@dataclass(frozen=True)
class Stretch:
    """Some frames of a recording, or of the buffered end of a live one."""

    recording: Recording
    frames: Integers  # ascending rows of `recording`
    positions: Floats | None  # of those frames in the whole recording, from 0 to 1, if known

    @classmethod
    def of(cls, recording: Recording, frames: Integers | None = None) -> Self:
        frames = np.arange(len(recording)) if frames is None else frames
        return cls(recording, frames, (frames + 0.5) / len(recording))


class Summary(Protocol):
    """The only part that sees a frame's neighbours."""

    @property
    def reach(self) -> int:
        """How many frames on either side a row depends on."""

    def rows(self, recording: Recording, frames: Integers, n_jobs: int | None) -> Matrix:
        """One row for each of the ascending `frames`."""


@stored("scoring.Scorer", "windows", "step")
@dataclass(frozen=True)
class Scorer:
    windows: Summary | None  # None takes each frame as it is
    step: Step

    @property
    def reach(self) -> int:
        """How many frames on either side a frame's scores depend on."""
        return 0 if self.windows is None else self.windows.reach

    def score(self, stretches: list[Stretch], n_jobs: int | None) -> list[Floats]:
        """(frames, columns) log scores for each stretch. Positions count if all are known."""
        rows = np.concatenate([self._rows(part, n_jobs) for part in stretches])
        known = [part.positions for part in stretches if part.positions is not None]
        positions = np.concatenate(known) if len(known) == len(stretches) else None
        scores = in_blocks(self.step, rows, Context(n_jobs, positions))
        return np.split(scores, np.cumsum([len(part.frames) for part in stretches])[:-1])

    def _rows(self, part: Stretch, n_jobs: int | None) -> Matrix:
        if self.windows is None:
            return part.recording[part.frames]
        return self.windows.rows(part.recording, part.frames, n_jobs)
