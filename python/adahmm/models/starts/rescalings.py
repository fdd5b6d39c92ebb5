"""Rescalings of a sample of frames, each of which may show k-means different clusters."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from adahmm._data.scaling import Standardiser

# Deviations from the centre, beyond which a frame is an outlier.
FAR = 20
# Where outliers are put together, far beyond any other point of any view.
LUMP = 1e4


class View(NamedTuple):
    points: np.ndarray
    """(frames, features): `(frame - centre) / unit`, with missing values at 0."""
    centre: np.ndarray
    unit: np.ndarray
    lumped: np.ndarray | None = None
    """The outlying frames, if their points have been moved to one place."""


def views(
    frames: np.ndarray, centre: np.ndarray, spread: np.ndarray, followed: np.ndarray
) -> Iterator[View]:
    """Yield the standardised frames, then each other view that differs enough from it.

    `followed` indexes the frames whose successor in time is the next row.
    """
    unit = np.sqrt(spread)
    standard = Standardiser(centre, unit, 1e50)(frames)
    standard[np.isnan(standard)] = 0
    scaled = [View(standard, centre, unit)]
    seen = [np.ones(len(unit))]
    for width in _cluster_widths(standard, followed):
        width = np.clip(width, 0.05, 1.2)
        if all(_differs(np.log(width / other)) for other in seen):
            seen.append(width)
            scaled.append(View(standard / width, centre, unit * width))
    yield from scaled

    # k-means would spend a cluster on each outlier, where one wide Gaussian can hold them all.
    if np.abs(standard).max() > FAR:
        is_far = np.abs(standard).max(axis=1) > FAR
        if is_far.sum() > 1:
            for view in scaled:
                yield view._replace(
                    points=np.where(is_far[:, None], LUMP, view.points), lumped=is_far
                )


def _differs(log_ratios: np.ndarray) -> bool:
    """Whether rescaling would matter. Among many features, one must stand out further."""
    return bool(np.ptp(log_ratios) > 0.3 + 0.15 * np.sqrt(len(log_ratios)))


def _cluster_widths(standard: np.ndarray, followed: np.ndarray) -> Iterator[np.ndarray]:
    """Guesses at each feature's deviation within a cluster.

    Standardising shrinks exactly the features in which clusters lie far apart. How clumped the
    values are, and how little neighbouring frames differ, each show by how much.
    """
    if len(standard) >= 64:
        ordered = standard[:: -(-len(standard) // 2048)].T.copy()
        ordered.sort(axis=1)
        ranks = (np.linspace(0.02, 0.98, 25) * ordered.shape[1]).astype(int)
        # A unit normal's gaps between these quantiles have a geometric mean of 0.153.
        yield (np.exp(np.log(np.diff(ordered[:, ranks]) + 1e-3).mean(axis=1)) / 0.153) ** 2
    if len(followed) >= 32:
        some = followed[:: -(-len(followed) // 2048)]
        yield np.minimum(np.abs(standard[some + 1] - standard[some]), 4).mean(axis=0)
