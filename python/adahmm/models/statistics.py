"""What one E-step learns."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from adahmm.emissions.base import Emission
from adahmm.emissions.gaussian import Gaussian


@dataclass(frozen=True)
class Statistics:
    """Weighted sums over frames. Those of one model add up, and scale with a number."""

    log_likelihood: float
    n_frames: float
    starts: np.ndarray
    """(states,) expected first states."""
    transitions: np.ndarray
    """(states, states) expected transitions."""
    emissions: Any
    """The family's own sums, such as (states, symbols) counts; see also `GaussianStatistics`."""
    chain: Any = 0.0
    """The further sums of a chain that has covariates or durations."""
    first_state: Any = 0.0
    """Those of a first state that has covariates."""

    def __add__(self, other: "Statistics") -> "Statistics":
        names = [field.name for field in fields(self)]
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in names))

    def __mul__(self, factor: float) -> "Statistics":
        return type(self)(*(getattr(self, field.name) * factor for field in fields(self)))


@dataclass(frozen=True)
class GaussianStatistics(Statistics):
    """Moments are taken about each Gaussian's mean, as it was in the E-step.

    `emissions` is (states, parts, ...) and packs the arrays below, which are views of it.
    """

    @property
    def counts(self) -> np.ndarray:
        """(states, parts) expected frames."""
        return self.emissions[..., 0]

    @property
    def observed(self) -> np.ndarray:
        """(states, parts, features) expected frames behind each feature's moments."""
        return self.emissions[..., 1 : 1 + self._width]

    @property
    def first(self) -> np.ndarray:
        """(states, parts, features) sums of `x - mean`."""
        return self.emissions[..., 1 + self._width : 1 + 2 * self._width]

    @property
    def second(self) -> np.ndarray:
        """(states, parts, features) sums of `(x - mean) ** 2`."""
        return self.emissions[..., 1 + 2 * self._width :]

    @property
    def _width(self) -> int:
        return (self.emissions.shape[-1] - 1) // 3


@dataclass(frozen=True)
class FullGaussianStatistics(GaussianStatistics):
    """The statistics of full and tied covariances."""

    @property
    def second(self) -> np.ndarray:
        """(states, parts, features, features) sums of outer products of `x - mean`."""
        return super().second.reshape(*self.counts.shape, self._width, self._width)

    @property
    def _width(self) -> int:
        return math.isqrt(self.emissions.shape[-1]) - 1


def with_views(statistics: Statistics, family: Emission) -> Statistics:
    """The same sums, with whatever names the family has for their parts."""
    if not isinstance(family, Gaussian):
        return statistics
    kind = FullGaussianStatistics if family.kind.domain == "matrix" else GaussianStatistics
    return kind(**vars(statistics))
