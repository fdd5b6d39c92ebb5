"""Each frame joined with an earlier and a later one, and the filling of gaps in such windows."""

from collections.abc import Iterator

import numpy as np

from adahmm._support.types import Floats, Integers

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
    missing = np.isnan(windows)
    if not missing.any():
        return windows
    filled = np.where(missing, 0.0, windows)
    pull = filled @ precision
    n_missing = missing.sum(axis=1)
    # Rows with equally many gaps are solved together, wherever their gaps are.
    for size in np.setdiff1d(n_missing, [0, windows.shape[1]]):
        alike = np.flatnonzero(n_missing == size)
        for rows in np.array_split(
            alike, min(len(alike), 1 + len(alike) * size**2 // BLOCK_VALUES)
        ):
            gaps = np.nonzero(missing[rows])[1].reshape(len(rows), size)
            systems = precision[gaps[:, :, None], gaps[:, None, :]]
            solved = np.linalg.solve(systems, pull[rows[:, None], gaps][:, :, None])
            filled[rows[:, None], gaps] = -solved[:, :, 0]
    return filled
