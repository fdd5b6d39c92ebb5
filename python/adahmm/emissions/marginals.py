"""The distribution of one column by itself, from which residuals and fitted values follow."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np


class Marginal(NamedTuple):
    """The functions take (frames, 1) values. They and the arrays broadcast to (frames, states)."""

    below: Callable[[np.ndarray], np.ndarray]
    """P(X <= x)."""
    above: Callable[[np.ndarray], np.ndarray]
    """P(X > x), which keeps its digits far into the tail."""
    mean: np.ndarray
    """For an angle, the mean of `exp(i x)`."""
    is_discrete: bool = False
    evidence: Any = 0.0
    """The log-likelihood of those of the frame's other columns that this one depends on."""

    @classmethod
    def of(cls, name: str, mean: np.ndarray, **parameters: Any) -> Self:
        """From a distribution in `scipy.stats`."""
        from scipy import stats

        own = getattr(stats, name)
        below, above = (functools.partial(tail, **parameters) for tail in (own.cdf, own.sf))
        return cls(below, above, mean, isinstance(own, stats.rv_discrete))

    @classmethod
    def of_cdf(cls, below: Callable[[np.ndarray], np.ndarray], mean: np.ndarray) -> Self:
        return cls(below, lambda x: np.maximum(1 - below(x), 0), mean)
