"""Whether one series does nothing but drift with time, as a clock or a battery's level does.

Such a series is a curve that never turns back, plus noise. The curve may jump or go in steps, but
its pace has no spells of fast and slow, and the noise has no spells of high and low or of loud and
quiet. Spells are what events leave in a real feature.
"""

from collections.abc import Iterator

import numpy as np
from sklearn.isotonic import isotonic_regression

from adahmm._support.types import Floats

LEAST_FRAMES = 20
# Block means of independent values have a variance ratio of 1. Spells raise it to their length.
_MOST_VARIANCE_RATIO = 2.0
_SLACK = 0.1  # The share by which the pace may stray from a smooth course.
_N_STRETCHES, _LEAST_ADVANCES = 8, 5
_MOST_SAMPLED = 2048


def direction(frames: np.ndarray) -> Floats:
    """(columns,) 1 or -1 for a column that clearly rises or falls most of the time, else 0."""
    size = len(frames) // _N_STRETCHES
    step = -(-len(frames) // _MOST_SAMPLED)
    stretches = frames[: size * _N_STRETCHES].reshape(_N_STRETCHES, size, -1)[:, ::step]
    advances = np.diff(_median(stretches.astype(np.float64)), axis=0)
    moves = np.diff(stretches, axis=1).reshape(1, -1, frames.shape[1])
    # About two standard errors of an advance, from the median size of a move of noise.
    error = 3.5 * _median(np.abs(moves - _median(moves)))[0] / np.sqrt(stretches.shape[1])
    rises, falls = ((sign * advances > error).sum(axis=0) >= _LEAST_ADVANCES for sign in (1, -1))
    return rises.astype(np.float64) - falls


def only_rises(series: Floats) -> bool:
    """Whether `series` is a steadily rising curve plus featureless noise. NaN is skipped."""
    values = series[~np.isnan(series)]
    if len(values) < LEAST_FRAMES:
        return True
    values = values - values[0]
    curve = isotonic_regression(values)
    noise = values - curve
    # A reading flickers between two levels only when it is about to change, which is no spell.
    is_flicker = noise.std() <= np.diff(np.unique(values)).min(initial=np.inf) / 2
    # The curve misses neighbouring frames by equal amounts, so sizes of noise come in pairs.
    is_plain = is_flicker or not (_has_spells(noise) or _has_spells(np.abs(noise), 2))
    return is_plain and has_steady_pace(np.diff(curve), float(noise.var()))


def has_steady_pace(moves: Floats, noise: float = 0.0) -> bool:
    """Whether the moves from frame to frame vary only at random, or very gradually.

    `noise` is the variance of the readings between which the moves were taken.
    """
    for size, means, by_chance in _block_means(moves, fewest=min(12, len(moves) // 4)):
        times = np.arange(len(means))
        gradual = np.polynomial.Polynomial.fit(times, means, min(3, len(means) // 4))(times)
        if np.var(means - gradual) > by_chance + 4 * noise / size**2 + (_SLACK * moves.mean()) ** 2:
            return False
    return True


def _has_spells(noise: Floats, allowance: float = 1) -> bool:
    blocks = _block_means(noise, fewest=4)
    return any(means.var() > allowance * by_chance for _, means, by_chance in blocks)


def _block_means(values: Floats, fewest: int) -> Iterator[tuple[int, Floats, float]]:
    """Ever longer blocks: their size, their means, and their most variance by chance."""
    size, variance = 4, float(values.var())
    while (count := len(values) // size) >= max(fewest, 2):
        means = values[: count * size].reshape(count, size).mean(axis=1)
        yield size, means, (_MOST_VARIANCE_RATIO + 4 / np.sqrt(count)) * variance / size
        size *= 2


def _median(values: Floats) -> Floats:
    """Along axis 1, without NaN. Unlike numpy's, it is quick and silent where all are NaN."""
    middle = np.maximum(np.sum(~np.isnan(values), axis=1, keepdims=True) - 1, 0) // 2
    return np.take_along_axis(np.sort(values, axis=1), middle, axis=1)[:, 0]
