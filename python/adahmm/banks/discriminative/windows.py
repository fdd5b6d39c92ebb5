"""Each frame joined with an earlier and a later one, and the filling of gaps in such windows."""

from collections.abc import Iterator

import numpy as np

from adahmm import core
from adahmm._support.blas import serial_blas
from adahmm._support.resources import ONE_THREAD
from adahmm._support.types import Floats, Integers
from adahmm.emissions.factors import Gaussians

BLOCK_VALUES = 2**20  # in the largest temporary array


def window_blocks(frames: Floats, lengths: Integers, reach: int) -> Iterator[tuple[slice, Floats]]:
    """Blocks of rows [frame t - reach, frame t, frame t + reach], and which frames they are for.

    `frames` is (frames, D), all sequences end to end. A window stops at its own sequence's ends.
    """
    stops = np.cumsum(lengths)
    block_size = max(1, BLOCK_VALUES // (3 * frames.shape[1]))
    for start in range(0, len(frames), block_size):
        block = slice(start, min(start + block_size, len(frames)))
        times = np.arange(block.start, block.stop)
        owners = np.searchsorted(stops, times, side="right")
        earlier = np.maximum(times - reach, stops[owners] - lengths[owners])
        later = np.minimum(times + reach, stops[owners] - 1)
        yield block, frames[np.column_stack([earlier, times, later])].reshape(len(times), -1)


def fill_gaps(windows: Floats, precision: Floats) -> Floats:
    """Replace each NaN by its expectation given the rest of its row, under a zero-mean Gaussian."""
    has_gaps = np.isnan(windows).any(axis=1)
    if not has_gaps.any():
        return windows
    with serial_blas():
        covariance = np.linalg.inv(precision)
    gaussian = Gaussians(np.ones((1, 1)), np.zeros((1, 1, len(precision))), covariance, "tied")
    filled = windows.copy()
    filled[has_gaps] = core.native.fill_gaps(windows[has_gaps], gaussian, ONE_THREAD)
    return filled
