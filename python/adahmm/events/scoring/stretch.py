"""The frames that a scorer is asked about."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from adahmm._data.labels import run_bounds
from adahmm._support.types import Floats, Integers, Recording


@dataclass(frozen=True)
class Stretch:
    """Some frames of a recording, or of the buffered end of a live one."""

    recording: Recording
    frames: Integers  # ascending rows of `recording`
    length: int | None = None  # of the whole recording, if the frames' places in it count
    offset: Floats | None = None  # (features,), what this recording adds to every frame
    origin: int = 0  # the frame of the whole recording that `recording` starts at

    @classmethod
    def of(cls, recording: Recording) -> Self:
        return cls(recording, np.arange(len(recording)), len(recording))

    @property
    def positions(self) -> Floats | None:
        """Of the frames in the whole recording, from 0 to 1."""
        return None if self.length is None else (self.frames + self.origin + 0.5) / self.length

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


def kernel_stretches(stretches: list[Stretch]) -> list[tuple[Recording, Integers, Floats]]:
    none = np.zeros(stretches[0].recording.shape[1])
    return [(s.recording, s.frames, none if s.offset is None else s.offset) for s in stretches]


def by_stretch(rows: np.ndarray, stretches: list[Stretch]) -> list[np.ndarray]:
    """The rows of all `stretches`, as a view for each."""
    ends = np.cumsum([len(part.frames) for part in stretches]).tolist()
    return [rows[end - len(part.frames) : end] for part, end in zip(stretches, ends, strict=True)]
