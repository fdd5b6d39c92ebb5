"""A recording's features, reduced to what a picture can show."""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from adahmm._support.types import Floats

MOST_LINES = 8  # More features than this are drawn as an image.
_PERCENTS, _SOUND_PERCENTS = (1, 99), (10, 100)  # that are white and black


def as_image(
    values: NDArray[np.floating], width: int, same_scale: bool, like: NDArray | None = None
) -> Floats:
    """(features, at most `width`) means from 0 to 1, with NaN where all frames are missing.

    Each feature has its own scale, unless they share one as the bands of a spectrogram do. The
    scale may be set by other frames, so that all excerpts of a recording look `like` the whole.
    """
    firsts = _blocks(len(values), width)
    edges = np.r_[firsts, len(values)]
    # A product adds up rows ten times as fast as `np.add.reduceat`.
    adder = csr_array((np.ones(len(values), values.dtype), np.arange(len(values)), edges))
    sums, counts = adder @ values, np.diff(edges)[:, None]
    if not np.isfinite(sums).all():
        is_seen = np.isfinite(values)
        sums, counts = adder @ np.where(is_seen, values, 0), adder @ is_seen
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # nothing seen
        means = sums / counts.astype(float)
        limits = _SOUND_PERCENTS if same_scale and like is not None else _PERCENTS
        low, high = np.nanpercentile(
            means if like is None else like, limits, axis=None if same_scale else 0
        )
    return ((means - low) / np.where(high > low, high - low, 1)).clip(0, 1).T


def as_lines(
    values: NDArray[np.floating], width: int, like: NDArray | None = None
) -> tuple[Floats, Floats]:
    """Times in frames, and the features from 0 to 1. Of many frames, the extremes are kept."""
    firsts = _blocks(len(values), width)
    extremes = np.stack([np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)], 1)
    lines = extremes.reshape(-1, values.shape[1]).astype(float)
    reach = lines if like is None else np.concatenate([lines, like])
    low, high = np.fmin.reduce(reach), np.fmax.reduce(reach)
    middles = (firsts + np.r_[firsts[1:], len(values)]) / 2
    return middles.repeat(2), (lines - low) / np.where(high > low, high - low, 1)


def _blocks(n_frames: int, most: int) -> np.ndarray:
    """Where each of up to `most` nearly equal blocks of frames starts."""
    count = min(n_frames, most)
    return np.arange(count) * n_frames // count
