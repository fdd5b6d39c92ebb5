"""Positive sizes, such as step lengths and rainfall, which may also be exactly zero."""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.special import digamma, gammaln, zeta

from adahmm._data.sequences import Sequences
from adahmm.emissions.base import (
    FAR,
    ON_FLOOR,
    Masks,
    Parameters,
    Ranges,
    gradient_of_shares,
    range_about,
)
from adahmm.emissions.columnwise import Bounds, Scaled, collapsed_states, mean_and_spread
from adahmm.emissions.marginals import Marginal
from adahmm.emissions.prior import LEAST_PROBABILITY
from adahmm.storage import stored

# The log-density is a difference of terms of this size.
_MOST_SHAPE = 1e10
_RARE_ZEROS = 0.01


@stored("Gamma", "zeros_")
class Gamma(Scaled):
    """Values of at least 0: zero with some probability, and otherwise gamma-distributed.

    The parameters `means`, `shapes` and `zero_masses` are (states, columns). The first two describe
    the positive values, whose deviation is `mean / sqrt(shape)`. A column without zeros has no mass
    there beyond 1e-40, and `n_parameters` does not count it.

    Args:
        regressors: Columns in which the log of each mean is linear, as for `Poisson`.
        variance_floor: The least `1 / shape`, which is about the variance of the logarithm, as a
            fraction of that variance over the whole column; 1e-6 by default.
        emission_floor: The least probability of a zero, or of a positive value, as a fraction of
            their share in the whole column; 1e-6 by default.
    """

    kernel = "gamma"
    domains = {"means": "positive", "shapes": "positive", "zero_masses": "fraction"}  # noqa: RUF012

    zeros_: np.ndarray
    """Each column's share of zeros. `centre_` and `spread_` are those of the logarithms."""

    def __init__(
        self,
        *,
        regressors: Any = None,
        variance_floor: float | None = None,
        emission_floor: float | None = None,
    ) -> None:
        self.regressors = regressors
        self.variance_floor = variance_floor
        self.emission_floor = emission_floor

    def observe(self, values: np.ndarray, pooled: Any) -> None:
        self.centre_, self.spread_ = mean_and_spread(_logs(values))
        self.zeros_ = pooled[0, :, 1] / np.maximum(self.observed(pooled)[0], 1)

    def assume(self, p: Parameters) -> None:
        self.centre_, self.spread_ = np.log(p["means"]).mean(axis=0), 1 / p["shapes"].max(axis=0)
        self.zeros_ = p["zero_masses"].mean(axis=0)

    def observed(self, statistics: np.ndarray) -> np.ndarray:
        return statistics[..., 0] + statistics[..., 1]

    def bounds(self) -> Bounds:
        least_variance = self._variance_fraction(self.variance_floor) * self.spread_
        fraction = self._emission_fraction(self.emission_floor)
        least_positive = np.maximum(fraction * (1 - self.zeros_), np.finfo(float).eps)
        return {
            "shapes": (0, np.minimum(1 / least_variance, _MOST_SHAPE)),
            "zero_masses": (
                np.maximum(fraction * self.zeros_, LEAST_PROBABILITY),
                1 - least_positive,
            ),
        }

    def typical(self) -> dict[str, Any]:
        # The variance of the logarithm is near 1 / shape + 1 / shape ** 2.
        shapes = (1 + np.sqrt(1 + 4 * self.spread_)) / (2 * self.spread_)
        means = shapes * np.exp(self.centre_ - digamma(shapes))
        return {"means": means, "shapes": shapes, "zero_masses": self.zeros_}

    def held(self, p: Parameters) -> Masks:
        return {"zero_masses": (p["zero_masses"] <= 2 * LEAST_PROBABILITY).all(axis=0)}

    def moments(self, p: Parameters) -> tuple[np.ndarray, np.ndarray]:
        means, zeros = p["means"], p["zero_masses"]
        return (1 - zeros) * means, (1 - zeros) * means**2 * (1 / p["shapes"] + zeros)

    def collapsed(self, p: Parameters) -> np.ndarray:
        is_narrowest = ON_FLOOR * p["shapes"] >= self.bounds()["shapes"][1]
        return collapsed_states(is_narrowest, p["means"])

    def table(self, p: Parameters) -> list[np.ndarray]:
        shapes, zeros = p["shapes"], p["zero_masses"]
        with np.errstate(divide="ignore", invalid="ignore"):
            rates = shapes / p["means"]
            positive = np.log1p(-zeros) + shapes * np.log(rates) - gammaln(shapes)
            return [positive, np.log(zeros), -rates, shapes - 1]

    def expected_terms(self, p: Parameters) -> list[Any]:
        positive = 1 - p["zero_masses"]
        logs = digamma(p["shapes"]) + np.log(p["means"] / p["shapes"])
        return [positive, p["zero_masses"], positive * p["means"], positive * logs]

    def estimate(self, p: Parameters, terms: np.ndarray, names: Collection[str]) -> Parameters:
        positive, zeros, values, logs = terms
        bounds = self.bounds()
        # A state of zeros alone says nothing of the positive values.
        is_seen = (positive > np.finfo(float).eps) & (values > 0)
        positive = np.where(is_seen, positive, 1)
        average = np.where(is_seen, values / positive, p["means"])
        means = average if "means" in names else p["means"]
        shapes = gamma_shape(average / means - 1 + np.log(means) - logs / positive)
        return {
            "means": average,
            "shapes": np.where(is_seen, shapes.clip(*bounds["shapes"]), p["shapes"]),
            "zero_masses": zeros.clip(*bounds["zero_masses"]),
        }

    def gradient(self, p: Parameters, statistics: Any) -> Parameters:
        (positive, zeros, values, logs), means = np.moveaxis(statistics, -1, 0), p["means"]
        excess = values / means - positive
        others = np.array([positive, zeros, excess - logs + positive * np.log(means)])
        return {"means": p["shapes"] * excess / means} | self.gradient_beside_mean(p, others)

    def beside_mean(self, p: Parameters) -> list[np.ndarray]:
        return [p["shapes"], p["zero_masses"]]

    def gradient_beside_mean(self, p: Parameters, others: np.ndarray) -> Parameters:
        (positive, zeros, gaps), shapes, masses = others[:3], p["shapes"], p["zero_masses"]
        return {
            "shapes": positive * (np.log(shapes) - digamma(shapes)) - gaps,
            "zero_masses": gradient_of_shares(masses, zeros)
            - gradient_of_shares(1 - masses, positive),
        }

    def estimate_beside_mean(self, p: Parameters, others: np.ndarray) -> Parameters:
        positive, zeros, gaps = np.maximum(others[:3], 1e-300)
        return {"shapes": gamma_shape(gaps / positive), "zero_masses": zeros / (positive + zeros)}

    def marginal(self, own: Parameters, column: int) -> Marginal:
        means, shapes, zeros = own["means"], own["shapes"], own["zero_masses"]
        positive = Marginal.of("gamma", means, a=shapes, scale=means / shapes)
        # Rare zeros are just the least values, as in moveHMM, and not a tie to break at random.
        least = -np.inf if self.zeros_[column] < _RARE_ZEROS else 0
        return Marginal(
            lambda x: zeros * (x >= least) + (1 - zeros) * positive.below(x),
            lambda x: zeros * (x < least) + (1 - zeros) * positive.above(x),
            (1 - zeros) * means,
        )

    def usual_ranges(self) -> Ranges:
        logs = range_about(self, FAR / 4)
        return {place: (0, np.exp(min(high, 700))) for place, (_, high) in logs.items()}

    def points(self, part: Sequences) -> np.ndarray:
        values = super().points(part)
        # Zeros sit together, just below the smaller values.
        logs = np.where(values == 0, self.centre_ - 3 * np.sqrt(self.spread_), _logs(values))
        # Logarithms would hide an outlier that still drags the mean of its state.
        return np.hstack([logs, np.sqrt(values)])

    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        values = rng.gamma(p["shapes"][states], (p["means"] / p["shapes"])[states])
        return values * (rng.random(values.shape) >= p["zero_masses"][states])


def _logs(values: np.ndarray) -> np.ndarray:
    return np.log(np.where(values > 0, values, np.nan))


def gamma_shape(gap: np.ndarray) -> np.ndarray:
    """The shape at which the log of the mean exceeds the mean of the log by `gap`.

    This is the approximation and the Newton step of Minka, "Estimating a Gamma distribution".
    """
    gap = gap.clip(0.1 / _MOST_SHAPE, 1e6)
    first = shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    for _ in range(3):
        miss = np.log(shape) - digamma(shape) - gap
        shape = 1 / (1 / shape + miss / (shape - shape**2 * zeta(2, shape)))
    # For a large shape the approximation is exact, and the steps are rounding noise.
    return np.where(first < 1e4, shape, first)
