"""The frames that a frame model is asked about."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from adahmm._data.sequences import join
from adahmm._data.spans import run_bounds
from adahmm._support.types import Floats, Integers, Recording


@dataclass(frozen=True)
class Stretch:
    """Some frames of a recording, or of the buffered end of a live one."""

    recording: Recording
    frames: Integers  # ascending rows of `recording`
    length: int | None = None  # of the whole recording, if the frames' positions in it count
    offset: Floats | None = None  # (features,), what this recording adds to every frame
    origin: int = 0  # the frame of the whole recording that `recording` starts at

    @property
    def positions(self) -> Floats:
        """Of the frames in the whole recording, from 0 to 1."""
        assert self.length is not None
        return (self.frames + self.origin + 0.5) / self.length

    @property
    def values(self) -> Recording:
        """The frames, less the offset."""
        frames = self.recording[self.frames]
        return frames if self.offset is None else frames - self.offset

    def at(self, frames: Integers) -> Self:
        return replace(self, frames=frames)

    def thinned(self, stride: int) -> tuple[Self, Integers | int]:
        """The middle of each run of `stride` frames, and how many wanted frames each stands for."""
        if stride == 1:
            return self, 1
        cells = (self.frames + self.origin) // stride
        bounds = run_bounds(cells)
        middles = cells[bounds[:-1]] * stride + stride // 2 - self.origin
        return self.at(middles.clip(0, len(self.recording) - 1)), np.diff(bounds)


def values_of(stretches: list[Stretch]) -> Recording:
    """The frames of all `stretches`, each less its offset."""
    return join([part.values for part in stretches])
