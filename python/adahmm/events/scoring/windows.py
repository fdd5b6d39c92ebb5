"""Summaries of the features in windows around each frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adahmm._support.types import Integers, Recording, Rows
from adahmm.events.scoring.step import Context, Step
from adahmm.storage import stored

_BLOCK_FRAMES = 2**15  # bounds the float64 temporaries


@stored("scoring.Windows", "prepare", "summaries", "slope_gain", "least_variance")
@dataclass(frozen=True)
class Windows:
    """Summarises every feature over centred windows."""

    prepare: Step  # applied to the frames first
    summaries: tuple[tuple[str, int], ...]  # "mean", "slope" or "spread", and a half width
    slope_gain: float  # times the difference between the means of a window's two halves
    least_variance: float  # a spread is the logarithm of a deviation, which must not be 0

    @property
    def reach(self) -> int:
        """How many frames on either side a row depends on."""
        return max(half for _, half in self.summaries)

    def rows(self, recording: Recording, frames: Integers, n_jobs: int | None) -> Rows:
        """(len(frames), summaries x features) for ascending `frames`.

        Summaries skip missing values, and are NaN only where a whole window is missing.
        """
        cuts = np.flatnonzero(np.diff((frames - frames[0]) // _BLOCK_FRAMES)) + 1
        return np.concatenate([self._block(recording, block) for block in np.split(frames, cuts)])

    def _block(self, recording: Recording, frames: Integers) -> Rows:
        first = max(frames[0] - self.reach, 0)
        around = recording[first : frames[-1] + self.reach + 1].astype(np.float64)
        values = self.prepare(around, Context())
        missing = np.isnan(values)
        if missing.any():
            values[missing] = 0
            counts = _running_sums(~missing)
        else:
            counts = np.arange(len(values) + 1, dtype=np.float64)[:, None]
        sums = _running_sums(values)

        def mean(totals: NDArray[np.float64], before: int, after: int) -> NDArray[np.float64]:
            low = np.maximum(frames - first - before, 0)
            high = np.minimum(frames - first + after + 1, len(values))
            with np.errstate(invalid="ignore"):
                return (totals[high] - totals[low]) / (counts[high] - counts[low])

        def summary(kind: str, half: int) -> NDArray[np.float64]:
            if kind == "slope":
                return self.slope_gain * (mean(sums, 0, half) - mean(sums, half, 0))
            if kind == "spread":
                variances = mean(_running_sums(values**2), half, half) - mean(sums, half, half) ** 2
                return np.log(variances + self.least_variance) / 2
            return mean(sums, half, half)

        return np.concatenate([summary(*window) for window in self.summaries], 1, dtype=np.float32)


def _running_sums(values: NDArray[Any]) -> NDArray[np.float64]:
    sums = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values, axis=0, out=sums[1:])
    return sums
