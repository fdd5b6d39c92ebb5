"""From the stamps of a table's rows to evenly spaced frames."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from adahmm._support.types import Booleans, Floats, Integers

_GAP = 1.75  # Stamps rounded to steps of 2, 3, 2, 3 have no gap, but 1, 2, 1, 1 has one.
_LONGEST_DELAY = 2.0  # seconds that a link holds rows back; a longer wait is a pause in recording
_LASTING_ROWS = 32  # Lateness that is not made up within this many rows is a gap.
_MOST_VARIANCE_RATIO = 0.3


class Spacing(NamedTuple):
    """The rows' times in order, and the usual ticks from one to the next."""

    ticks: Floats
    step: float
    is_smoothed: bool = False


def space_rows(ticks: Floats, unit: float | None) -> Spacing:
    """The times at which rows were sampled, from their sorted stamps.

    A stamp may be rounded, or be the time at which a packet arrived. Such errors cancel over many
    rows, while lost rows add up like a random walk. So the variance ratio, which is
    Var(sum of k steps) / (k Var(step)), is near 0 for the first and near 1 for the second.
    """
    steps = np.diff(ticks)
    usual = float(np.quantile(steps[steps > 0], 0.5, method="lower"))
    is_long = steps >= _GAP * usual
    as_stamped = Spacing(ticks, float(steps[~is_long & (steps > 0)].mean()))
    is_pause = is_long & (steps * (unit or 0) > _LONGEST_DELAY)
    waits = steps[is_long & ~is_pause]
    has_few_waits = 20 * len(waits) < len(steps) and waits.sum() < steps[~is_long].sum()
    if (has_few_waits and steps.min() > 0.75 * usual) or len(steps) < 8:
        return as_stamped
    is_gap, window = _find_gaps(ticks, is_pause)
    kept = steps[~is_gap]
    sums = np.cumsum(kept - kept.mean())
    lag = min(window, len(kept) // 3)
    if lag < 2 or np.var(sums[lag:] - sums[:-lag]) >= _MOST_VARIANCE_RATIO * lag * kept.var():
        return as_stamped
    return _smoothed(ticks, is_gap, float(kept.mean()))


def _find_gaps(ticks: Floats, is_gap: Booleans) -> tuple[Booleans, int]:
    """The steps after which every row is later than any before, and the rows that this looks at.

    Gaps make the mean step too long, which hides the smaller ones. So they are found in rounds.
    """
    steps = np.diff(ticks)
    for _ in range(20):
        kept = steps[~is_gap]
        step = kept.mean()
        window = max(_LASTING_ROWS, 2 * len(kept) // max(1, int(np.sum(kept > step)))) | 1
        lateness = ticks - step * np.arange(len(ticks))
        before = ndimage.maximum_filter1d(lateness, window, mode="nearest", origin=window // 2)
        after = ndimage.minimum_filter1d(lateness, window, mode="nearest", origin=-(window // 2))
        found = after[1:] - before[:-1] > (_GAP - 1) * step
        if not (found & ~is_gap).any():
            break
        is_gap = is_gap | found
    return is_gap, window


def _smoothed(ticks: Floats, is_gap: Booleans, rough_step: float) -> Spacing:
    """A line through each stretch, all of one slope, which bends only where the rate wanders.

    It is fitted to the first row of each bunch, so a bunch that is cut short does not tilt it.
    """
    rows, stretch = np.arange(len(ticks)), np.r_[0, np.cumsum(is_gap)]
    is_first = np.r_[False, (np.diff(ticks) > rough_step) & ~is_gap]
    is_first |= np.r_[True, is_gap] & (np.bincount(stretch, is_first) == 0)[stretch]
    firsts, owners = rows[is_first], stretch[is_first]
    row_means, tick_means = (
        np.bincount(owners, values) / np.bincount(owners) for values in (firsts, ticks[firsts])
    )
    x, y = firsts - row_means[owners], ticks[firsts] - tick_means[owners]
    step = float(np.sum(x * y) / np.sum(x * x)) if x.any() else rough_step
    errors = y - step * x
    wander = ndimage.uniform_filter1d(errors, _LASTING_ROWS)
    slack = step + 2 * np.std(errors - wander)
    bend = np.interp(rows, firsts, wander - wander.clip(-slack, slack))
    line = tick_means[stretch] + step * (rows - row_means[stretch])
    return Spacing(np.maximum.accumulate(line + bend), step, True)


def simplest_rate(rate: float, n_rows: int) -> float:
    """The roundest rate, or seconds a row, that drifts from this by under a quarter of a frame."""
    for digits in range(2, 12):
        rounded = float(f"{rate:.{digits}g}"), 1 / float(f"{1 / rate:.{digits}g}")
        # Only slow loggers are set by their interval, unless that fits exactly.
        is_interval = rate < 1 or abs(rounded[1] / rate - 1) < 1e-9
        best = min(rounded[: 1 + is_interval], key=lambda each: abs(each - rate))
        if abs(best / rate - 1) * n_rows < 0.25:
            break
    return best


def frames_of(times: Floats, step: float) -> tuple[Integers, int]:
    """Each row's frame, and the number of frames. `times` and `step` are in frames."""
    frames = np.floor(times + min(step, 1) / 2).astype(np.intp)
    return frames, int(max(frames[-1] + 1, round(times[-1] + step)))


def on_even_frames(values: NDArray[np.floating], times: Floats, step: float) -> NDArray:
    """Each frame is the mean of its rows, or else the nearest row. In a gap it is NaN."""
    frames, n_frames = frames_of(times, step)
    firsts = np.flatnonzero(np.diff(frames, prepend=-1))
    if len(firsts) == len(frames) == n_frames:
        return values
    means = values
    if len(firsts) < len(frames):
        is_seen = ~np.isnan(values)
        sums = np.add.reduceat(np.where(is_seen, values, 0), firsts, dtype=float)
        with np.errstate(invalid="ignore"):
            means = sums / np.add.reduceat(is_seen, firsts, dtype=np.intp)
    result = np.full((n_frames, values.shape[1]), np.nan, values.dtype)
    result[frames[firsts]] = means
    empty = np.flatnonzero(np.bincount(frames, minlength=n_frames) == 0)
    middles = times + (max(step, 1) - 1) / 2
    nearest = np.searchsorted((middles[1:] + middles[:-1]) / 2, empty)
    is_near = np.abs(middles[nearest] - empty) < (_GAP - 1) * step
    result[empty[is_near]] = values[nearest[is_near]]
    return result
