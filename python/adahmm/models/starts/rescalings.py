"""Rescalings of a sample of frames, each of which may show k-means different clusters."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from adahmm._data.scaling import Standardiser

# Deviations from the centre, beyond which a frame is an outlier.
FAR = 20
# Where outliers are put together, far beyond any other point of any rescaling.
LUMP = 1e4
_QUANTILES = np.linspace(0.02, 0.98, 25)


class Rescaling(NamedTuple):
    points: np.ndarray
    """(frames, features): the frames in `units`, with missing values at 0."""
    units: Standardiser
    lumped: np.ndarray | None = None
    """The outlying frames, if their points have been moved to one place."""


def standard_points(frames: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> Rescaling:
    units = Standardiser(centre, np.sqrt(spread), 1e50)
    points = units(frames)
    points[np.isnan(points)] = 0
    return Rescaling(points, units)


def rescalings(
    frames: np.ndarray, centre: np.ndarray, spread: np.ndarray, followed: np.ndarray
) -> Iterator[Rescaling]:
    """Yield the standardised frames, then each other rescaling that differs enough from it.

    `followed` indexes the frames whose successor in time is the next row.
    """
    scaled = [standard_points(frames, centre, spread)]
    standard, units, _ = scaled[0]
    seen = [np.ones(len(centre))]
    # One feature alone clusters alike on any scale.
    for width in _cluster_widths(standard, followed) if len(centre) > 1 else ():
        width = np.minimum(np.maximum(width, 0.05), 1.2)
        if all(_differs(np.log(width / other)) for other in seen):
            seen.append(width)
            scaled.append(Rescaling(standard / width, replace(units, scale=units.scale * width)))
    yield from scaled

    # k-means would spend a cluster on each outlier, where one wide Gaussian can hold them all.
    if np.abs(standard).max() > FAR:
        is_far = np.abs(standard).max(axis=1) > FAR
        if is_far.sum() > 1:
            for points, units, _ in scaled:
                yield Rescaling(np.where(is_far[:, None], LUMP, points), units, is_far)


def _differs(log_ratios: np.ndarray) -> bool:
    """Whether rescaling would matter. Among many features, one must stand out further."""
    return bool(log_ratios.max() - log_ratios.min() > 0.3 + 0.15 * len(log_ratios) ** 0.5)


def _cluster_widths(standard: np.ndarray, followed: np.ndarray) -> Iterator[np.ndarray]:
    """Guesses at each feature's deviation within a cluster.

    Standardising shrinks exactly the features in which clusters lie far apart. How clumped the
    values are, and how little neighbouring frames differ, each show by how much.
    """
    if len(standard) >= 64:
        ordered = standard[:: -(-len(standard) // 2048)].T.copy()
        ordered.sort(axis=1)
        ranks = (_QUANTILES * ordered.shape[1]).astype(int)
        # A unit normal's gaps between these quantiles have a geometric mean of 0.153.
        yield (np.exp(np.log(np.diff(ordered[:, ranks]) + 1e-3).mean(axis=1)) / 0.153) ** 2
    if len(followed) >= 32:
        some = followed[:: -(-len(followed) // 2048)]
        steps = standard.take(some + 1, axis=0) - standard.take(some, axis=0)
        yield np.einsum("nd->d", np.minimum(np.abs(steps), 4)) / len(some)
