"""What the default method sees of a frame: summaries of the features in windows around it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adahmm._support.types import Rows
from adahmm.storage import stored

_BLOCK_FRAMES = 2**15  # bounds the float64 temporaries
_LINEAR_RANGE = 4.0  # deviations; values beyond it are compressed
_SLOPE_GAIN = 2.0  # a slope is small beside the differences between means
_LEAST_VARIANCE = 1e-3


@stored("Views", "centre", "scale", "limits", "windows")
@dataclass(frozen=True)
class Views:
    """Standardises frames and summarises them over centred windows."""

    centre: NDArray[np.float64]  # (features,)
    scale: NDArray[np.float64]  # (features,)
    limits: NDArray[np.float64]  # (features,), in deviations; what lies beyond is an outlier
    windows: tuple[tuple[str, int], ...]  # "mean", "slope" or "spread", and a half width

    @property
    def reach(self) -> int:
        """How many frames on either side a row depends on."""
        return max(half for _, half in self.windows)

    def rows(self, recording: NDArray[Any], frames: NDArray[np.intp]) -> Rows:
        """(len(frames), windows x features) for ascending `frames`.

        Summaries skip missing values, and are NaN only where a whole window is missing.
        """
        cuts = np.flatnonzero(np.diff((frames - frames[0]) // _BLOCK_FRAMES)) + 1
        return np.concatenate([self._block(recording, block) for block in np.split(frames, cuts)])

    def _block(self, recording: NDArray[Any], frames: NDArray[np.intp]) -> Rows:
        first = max(frames[0] - self.reach, 0)
        standard = (recording[first : frames[-1] + self.reach + 1] - self.centre) / self.scale
        values = _LINEAR_RANGE * np.arcsinh(
            standard.clip(-self.limits, self.limits) / _LINEAR_RANGE
        )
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
                return _SLOPE_GAIN * (mean(sums, 0, half) - mean(sums, half, 0))
            if kind == "spread":
                variances = mean(_running_sums(values**2), half, half) - mean(sums, half, half) ** 2
                return np.log(variances + _LEAST_VARIANCE) / 2
            return mean(sums, half, half)

        return np.concatenate([summary(*window) for window in self.windows], 1, dtype=np.float32)


def grid(start: int, stop: int, step: int) -> NDArray[np.intp]:
    """The middle frame of every `step` frames, and at least one."""
    return np.arange(start + min(step, stop - start) // 2, stop, step)


def _running_sums(values: NDArray[Any]) -> NDArray[np.float64]:
    sums = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values, axis=0, out=sums[1:])
    return sums
