"""The level that a recording has when nothing is going on.

Events that overlap tend to add to that level, so it shows in a low quantile of each feature.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from adahmm._data.spread import even_positions
from adahmm._support.types import Floats, Recording
from adahmm.storage import stored

_N_FRAMES, _LOW = 512, 0.1


@stored("scoring.Baselines")
@dataclass(frozen=True)
class Baselines:
    usual: Floats  # (features,)
    strength: Floats  # (features,), the share of a recording's difference that is taken off
    least_frames: float  # A shorter recording may lie wholly within an event.
    n_frames: int = _N_FRAMES
    quantile: float = _LOW

    @classmethod
    def of(cls, recordings: list[Recording], least_frames: float) -> Self | None:
        """As far as the recordings' levels differ by more than each is unsure of its own."""
        long = [x for x in recordings if len(x) >= least_frames]
        if len(long) < 2:
            return None
        some = [long[at] for at in even_positions(len(long), 100)]
        lowest, low, lowish = np.ma.masked_invalid(
            [_quantiles(x, _N_FRAMES, [_LOW / 2, _LOW, 2.5 * _LOW]) for x in some]
        ).swapaxes(0, 1)
        between, within = low.var(axis=0), np.ma.median(lowish - lowest, axis=0) ** 2
        strength = (between / (between + within)).filled(0)
        return cls(np.ma.median(low, axis=0).filled(0), strength, least_frames)

    def __call__(
        self, recordings: list[Recording], lengths: list[int], n_jobs: int | None = 1
    ) -> Floats:
        levels = np.array([_quantiles(x, self.n_frames, [self.quantile])[0] for x in recordings])
        is_long = np.greater_equal(lengths, self.least_frames)[:, None]
        return np.nan_to_num(levels - self.usual) * self.strength * is_long


def _quantiles(recording: Recording, n_frames: int, shares: list[float]) -> Floats:
    ordered = np.sort(recording[even_positions(len(recording), n_frames)], axis=0)  # NaN is last.
    places = np.outer(shares, (~np.isnan(ordered)).sum(axis=0)).astype(int)
    return np.take_along_axis(ordered, places, axis=0).astype(float)
