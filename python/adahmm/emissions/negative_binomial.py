"""Counts that vary more than Poisson's."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import digamma, zeta

from adahmm._data.sequences import Sequences
from adahmm._support.resources import Threads
from adahmm.emissions.base import Parameters
from adahmm.emissions.columnwise import Bounds
from adahmm.emissions.marginals import Marginal
from adahmm.emissions.poisson import Counts
from adahmm.emissions.prior import Prior
from adahmm.emissions.sums import Sums
from adahmm.storage import stored

# The histogram of cpp/emissions/families/negative_binomial.cpp.
_EXACT, _MOMENTS = 64, 12
_NODES = chebyshev.chebpts1(_MOMENTS)
_MOMENTS_TO_WEIGHTS = np.linalg.inv(chebyshev.chebvander(_NODES, _MOMENTS - 1))

_MOST_DISPERSION = 1e4
# The least share by which a variance of the usual size exceeds Poisson's.
_LEAST_EXCESS = 1e-6


@stored("NegativeBinomial")
class NegativeBinomial(Counts):
    """Counts with the variance `mean + dispersion * mean ** 2`.

    The parameters `means` and `dispersions` are (states, columns). A dispersion near 0 is Poisson.

    Args:
        regressors: Columns in which the log of each mean is linear, as for `Poisson`.
        emission_floor: The least mean, as for `Poisson`.
    """

    kernel = "negative_binomial"
    domains = {"means": "positive", "dispersions": "positive"}  # noqa: RUF012

    def moments(self, p: Parameters) -> tuple[np.ndarray, np.ndarray]:
        return p["means"], p["means"] + p["dispersions"] * p["means"] ** 2

    def table(self, p: Parameters) -> list[np.ndarray]:
        return [p["means"], 1 / p["dispersions"]]

    def bounds(self) -> Bounds:
        least = _LEAST_EXCESS / np.maximum(self.centre_, 1)
        return {"means": (self.least_mean(), np.inf), "dispersions": (least, _MOST_DISPERSION)}

    def typical(self) -> dict[str, Any]:
        means = np.maximum(self.centre_, self.least_mean())
        excess = np.maximum(self.spread_ - means, means / 10)
        return {"means": means, "dispersions": excess / means**2}

    def collect(self, p: Parameters, sums: Iterator[np.ndarray], part: Sequences) -> Sums:
        """(states, columns, bins) for the small counts, and for each octave that has been seen."""
        own = next(sums)
        bins = own.reshape(len(own), -1, self.width).swapaxes(1, 2)
        return Sums(np.split(bins, range(_EXACT, bins.shape[-1], _MOMENTS), axis=-1))

    def maximise(
        self, p: Parameters, statistics: Any, names: Collection[str], prior: Prior, threads: Threads
    ) -> Parameters:
        values, weights = _histogram(statistics)
        counts = weights.sum(axis=-1)
        kept = prior.old_share(counts)
        shares = weights / np.where(kept < 1, counts, np.inf)[..., None]
        bounds, new = self.bounds(), {}
        if "means" in names:
            new["means"] = np.maximum((shares * values).sum(axis=-1), bounds["means"][0])
        if "dispersions" in names:
            means = new.get("means", p["means"])
            new["dispersions"] = _best_dispersions(values, shares, means, *bounds["dispersions"])
        return {name: kept * p[name] + (1 - kept) * value for name, value in new.items()}

    def gradient(self, p: Parameters, statistics: Any) -> Parameters:
        values, weights = _histogram(statistics)
        means, sizes = p["means"][..., None], 1 / p["dispersions"][..., None]
        misses = (values - means) / (means + sizes)
        of_sizes = digamma(values + sizes) - digamma(sizes) - np.log1p(means / sizes) - misses
        return {
            "means": (weights * misses * sizes / means).sum(axis=-1),
            "dispersions": -(weights * of_sizes * sizes**2).sum(axis=-1),
        }

    def marginal(self, own: Parameters, column: int) -> Marginal:
        means, dispersions = own["means"], own["dispersions"]
        return Marginal.of("nbinom", means, n=1 / dispersions, p=1 / (1 + means * dispersions))

    def beside_mean(self, p: Parameters) -> list[np.ndarray]:
        return [1 / p["dispersions"]]

    def gradient_beside_mean(self, p: Parameters, others: np.ndarray) -> Parameters:
        return {"dispersions": -others[3] / p["dispersions"]}

    def estimate_beside_mean(self, p: Parameters, others: np.ndarray) -> Parameters:
        """A bounded Newton step on the log size, with the squared scores as the curvature."""
        step = others[3] / np.maximum(others[2], 1e-300)
        return {"dispersions": p["dispersions"] * np.exp(-step.clip(-1, 1))}

    def retain(self, statistics: Any) -> list[np.ndarray]:
        return list(statistics)

    def implied(self, p: Parameters, retained: list[np.ndarray]) -> Sums:
        return Sums(retained)

    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        means, dispersions = p["means"][states], p["dispersions"][states]
        return rng.poisson(rng.gamma(1 / dispersions, means * dispersions))


def _histogram(statistics: Sums) -> tuple[np.ndarray, np.ndarray]:
    """Values, and (states, columns, values) weights, that stand for the counts in any sum."""
    small, *octaves = statistics
    values = [np.arange(_EXACT), *(_EXACT * 2.0**n * (_NODES + 3) / 2 for n in range(len(octaves)))]
    weights = np.concatenate([small, *(each @ _MOMENTS_TO_WEIGHTS for each in octaves)], axis=-1)
    is_used = weights.any(axis=(0, 1))
    return np.concatenate(values)[is_used], weights[..., is_used]


def _best_dispersions(
    values: np.ndarray, shares: np.ndarray, means: np.ndarray, least: np.ndarray, most: float
) -> np.ndarray:
    """Newton's method from the estimate by moments, within a bracket that each step narrows."""
    average = (shares * values).sum(axis=-1)
    excess = (shares * (values - means[..., None]) ** 2).sum(axis=-1) - average
    low, high = np.broadcast_to(least, means.shape).copy(), np.full(means.shape, most)
    found = np.clip(excess / means**2, low, high)
    # Without excess variance, the likelihood rises all the way to Poisson's.
    active = found > low
    for _ in range(60):
        if not active.any():
            break
        now, mean, own = found[active], means[active], shares[active]
        size, miss = 1 / now, mean - average[active]
        shifted = values + size[:, None]
        slope = (own * digamma(shifted)).sum(axis=-1) - digamma(size) - np.log1p(mean * now)
        slope += miss / (mean + size)
        bend = (own * zeta(2, shifted)).sum(axis=-1) - zeta(2, size) + mean * now / (mean + size)
        bend -= miss / (mean + size) ** 2
        # These are derivatives by the size, which falls as the dispersion rises.
        low[active] = below = np.where(slope < 0, now, low[active])
        high[active] = above = np.where(slope < 0, high[active], now)
        with np.errstate(divide="ignore", invalid="ignore"):
            step = now + slope / (size * (2 * slope + size * bend))
        step = np.where((step >= below) & (step <= above), step, np.sqrt(below * above))
        found[active] = step
        active[active] = np.abs(step - now) > 1e-6 * now
    return found
