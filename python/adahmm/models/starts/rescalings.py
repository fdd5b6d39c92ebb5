"""Rescalings of a sample of frames, each of which may show k-means different clusters."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from adahmm import core
from adahmm._data.scaling import Standardiser
from adahmm.emissions.base import FAR

# Where outliers are put together, far beyond any other point of any rescaling.
LUMP = 1e4


class Rescaling(NamedTuple):
    points: np.ndarray
    """(frames, features): the frames in `units`, with missing values at 0."""
    units: Standardiser
    lumped: np.ndarray | None = None
    """The outlying frames, if their points have been moved to one place."""


def standard_points(frames: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> Rescaling:
    units = Standardiser(centre, np.sqrt(spread), 1e50)
    return Rescaling(units(frames, missing=0), units)


def rescalings(
    frames: np.ndarray, centre: np.ndarray, spread: np.ndarray, lengths: np.ndarray | None
) -> Iterator[Rescaling]:
    """Yield the standardised frames, then each other rescaling that differs enough from it.

    `lengths` cuts the frames into excerpts, if they are in order of time.
    """
    scaled = [standard_points(frames, centre, spread)]
    standard, units, _ = scaled[0]
    for width in core.native.cluster_widths(standard, lengths):
        scaled.append(Rescaling(standard / width, replace(units, scale=units.scale * width)))
    yield from scaled

    # k-means would spend a cluster on each outlier, where one wide Gaussian can hold them all.
    if np.abs(standard).max() > FAR:
        is_far = np.abs(standard).max(axis=1) > FAR
        if is_far.sum() > 1:
            for points, units, _ in scaled:
                yield Rescaling(np.where(is_far[:, None], LUMP, points), units, is_far)
