"""The points that a tracker follows although they never move, such as the corners of an arena."""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, QhullError

Points = NDArray[np.float32]

_SAMPLED_FRAMES = 2000
_FEWEST_FRAMES = 40  # In fewer, one bad frame reaches the quantiles.
_STILL = 0.05  # of the range that the moving points cover
_TRAVEL = 0.2  # of the extent of all points; an animal that covers less may be held, or at rest
_SHARED = 0.6  # of the variance of the places of the parts of one body


def find_fixed(points: Points) -> NDArray[np.bool_]:
    """Which parts of (frames, animals, parts, axes) stay put while the others travel."""
    if len(points) < _FEWEST_FRAMES:
        return np.zeros(points.shape[2], bool)
    sample = points[:: len(points) // _SAMPLED_FRAMES + 1]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a part never seen
        low, lower, upper, high = np.nanquantile(sample, [0.05, 0.25, 0.75, 0.95], axis=0)
        wide, middle = (
            np.nanmax(np.linalg.norm(b - a, axis=-1), axis=0)
            for a, b in ((low, high), (lower, upper))
        )
        reach, middle_reach = np.nanquantile([wide, middle], 0.85, axis=1)
        places = place_of(sample)
        extent = np.linalg.norm(np.nanmax(places, axis=0) - np.nanmin(places, axis=0))
    # A corner may be mistaken for another now and then, which widens only its outer quantiles.
    is_still = (wide < _STILL * reach) | ((middle < _STILL * middle_reach) & (wide < reach / 2))
    is_mostly_seen = np.isfinite(sample[..., 0]).any(axis=1).mean(axis=0) > 0.5
    is_fixed = is_still & is_mostly_seen & (reach > _TRAVEL * extent)
    return is_fixed & (is_fixed.any() and _roams(sample[:, :, ~is_fixed], places[is_fixed]))


def _roams(body: Points, fixed: Points) -> bool:
    """Whether the other points are a body in an arena, and not the paws of an animal that is held.

    They are if they move as one, or are small beside the fixed points.
    """
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        shifts = body - np.nanmean(body, axis=0)
        shared = np.where(np.isnan(shifts), np.nan, np.nanmean(shifts, axis=2, keepdims=True))
        sizes = np.linalg.norm(np.nanmax(body, axis=2) - np.nanmin(body, axis=2), axis=-1)
    is_small = 2 * np.nanmedian(sizes) < np.linalg.norm(np.ptp(fixed, axis=0))
    return bool(is_small or np.nansum(shared**2) > _SHARED * np.nansum(shifts**2))


def place_of(points: Points) -> Points:
    """(parts, axes), the median of (frames, animals, parts, axes)."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmedian(points[:: len(points) // _SAMPLED_FRAMES + 1], axis=(0, 1))


def depth_inside(places: Points, arena: Points) -> Points:
    """How far each of (frames, axes) is inside the convex hull of the fixed points.

    It is NaN if they enclose nothing.
    """
    try:
        faces = ConvexHull(arena).equations.astype(np.float32)
    except (QhullError, ValueError):
        return np.full(len(places), np.nan, np.float32)
    return -(np.einsum("td,fd->ft", places, faces[:, :-1]) + faces[:, -1:]).max(axis=0)
