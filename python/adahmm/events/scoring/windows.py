"""Summaries of the features in windows around each frame."""

import functools
from dataclasses import dataclass
from typing import Any

from adahmm import core
from adahmm._data.scaling import Standardiser
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Singles
from adahmm.events.scoring.stretch import Stretch, kernel_stretches
from adahmm.storage import stored

# cpp/events/windows.hpp defines each.
_KINDS = ("mean", "spread", "slope", "step", "change")


@stored(
    "scoring.Windows",
    "scaling",
    "linear_range",
    "features",
    "contrasts",
    "summaries",
    "slope_gain",
    "least_variance",
)
@dataclass(frozen=True)
class Windows:
    """Summarises channels, which are the chosen features and then the contrasts between them."""

    scaling: Standardiser  # with a limit for each feature
    linear_range: float  # deviations; values beyond it are compressed
    features: tuple[int, ...]
    contrasts: tuple[tuple[int, int, int, int], ...]
    """(a, b, lag, sign) is |a(t) + sign * b(t + lag)|, where a and b count among `features`."""
    summaries: tuple[tuple[str, int], ...]  # a kind, and a half width
    slope_gain: float  # times the difference between the means of a window's two halves
    least_variance: float  # a spread is the logarithm of a deviation, which must not be 0

    @functools.cached_property
    def reach(self) -> int:
        """How many frames on either side a row depends on."""
        lag = max((lag for _, _, lag, _ in self.contrasts), default=0)
        return max(half for _, half in self.summaries) + (lag + 1) // 2

    @property
    def argument(self) -> tuple[Any, ...]:
        """The kernels' form of the windows."""
        scaling = self.scaling.centre, self.scaling.scale, self.scaling.limit
        numbers = self.linear_range, self.slope_gain, self.least_variance
        summaries = [(_KINDS.index(kind), half) for kind, half in self.summaries]
        return self.features, *scaling, *numbers, self.contrasts, summaries

    def columns(self, stretches: list[Stretch], n_jobs: int | None) -> Singles:
        """(columns, frames of all stretches). A value is NaN if its whole window is missing."""
        threads = kernel_threads(n_jobs)
        return core.native.window_columns(kernel_stretches(stretches), self.argument, threads)
