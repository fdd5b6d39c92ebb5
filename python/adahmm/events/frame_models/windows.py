"""Summaries of the features in windows around each frame."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from adahmm import core
from adahmm._data.scaling import Standardiser
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Singles
from adahmm.events.data.stretch import Stretch
from adahmm.storage import stored

LEAST_VARIANCE = 1e-3  # of a standardised feature


@stored("scoring.Windows")
@dataclass(frozen=True)
class Windows:
    """Summarises channels, which are the chosen features and then the contrasts between them."""

    scaling: Standardiser  # with a limit for each feature
    linear_range: float  # deviations; values beyond it are compressed
    features: tuple[int, ...]
    contrasts: tuple[tuple[int, int, int, int], ...]
    """(a, b, lag, sign) is |a(t) + sign * b(t + lag)|, where a and b count among `features`."""
    summaries: tuple[tuple[str, int], ...]
    """A kind and a half width: see cpp/frame_models/windows.hpp. A "change" is only one column."""
    slope_gain: float = 1.0  # times the difference between the means of a window's two halves
    least_variance: float = LEAST_VARIANCE  # a spread is a logarithm, so this must not be 0

    @functools.cached_property
    def reach(self) -> int:
        """How many frames on either side a row depends on."""
        lag = max((lag for _, _, lag, _ in self.contrasts), default=0)
        return max(half for _, half in self.summaries) + (lag + 1) // 2

    @property
    def column_kinds(self) -> np.ndarray:
        return self.by_column([kind for kind, _ in self.summaries])

    def by_column(self, values: list[Any]) -> np.ndarray:
        """A value for each column, from one for each summary."""
        width = len(self.features) + len(self.contrasts)
        return np.repeat(values, [1 if kind == "change" else width for kind, _ in self.summaries])

    def columns(self, stretches: list[Stretch], n_jobs: int | None) -> Singles:
        """(columns, frames of all stretches). A value is NaN if its whole window is missing."""
        return core.native.window_columns(stretches, self, kernel_threads(n_jobs))
