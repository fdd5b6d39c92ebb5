"""Parameters as the kernels take them. An emission is some factors, whose log-likelihoods add.

The first axis of every array is the state, except for tied covariances. All else is hashable.
"""

from typing import NamedTuple

import numpy as np


class KernelColumns(NamedTuple):
    """The columns that a factor reads. None in its place means all."""

    places: tuple[int, ...]
    labels: tuple[str, ...]
    """What errors call them."""


class Table(NamedTuple):
    """A factor whose parameters are one array."""

    kind: str
    """A name from cpp/emissions/families/, with (states, columns, any) values; "symbols", with
    (states, symbols) probabilities; or "scores", with (states, frames) log-likelihoods."""
    values: np.ndarray
    columns: KernelColumns | None = None


class Gaussians(NamedTuple):
    """A mixture in each state, with the shapes of `GaussianHMM`'s parameters."""

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray
    covariance_type: str
    columns: KernelColumns | None = None
    kind: str = "gaussians"


class Regressions(NamedTuple):
    """The first columns are linear in their own past and in the other columns, less `centres`."""

    weights: np.ndarray
    """(states, emitted columns, 1 + inputs)."""
    centres: tuple[float, ...]
    lags: int
    residuals: Gaussians
    columns: KernelColumns
    kind: str = "regressions"


Factor = Table | Gaussians | Regressions
