"""Real values with heavy tails, such as returns."""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.special import betaln, digamma

from adahmm._support.checks import check_number
from adahmm.emissions.base import ON_FLOOR, Masks, Parameters, Training, own_centre_and_spread
from adahmm.emissions.columnwise import Bounds, Columnwise, collapsed_states
from adahmm.emissions.gamma import gamma_shape
from adahmm.emissions.marginals import Marginal
from adahmm.storage import stored

# With fewer, a state gains by shrinking onto any one value. With more, it is as good as Gaussian.
_FREEDOM_RANGE = (1.0, 1000.0)
_FIRST_FREEDOM = 8.0


@stored("StudentT")
class StudentT(Columnwise):
    """Student's t in each column, which outliers hardly move.

    The parameters `means`, `scales` and `degrees_of_freedom` are (states, columns).

    Args:
        degrees_of_freedom: A fixed number; by default each is learnt, from 1 to 1000.
        variance_floor: The least squared scale, as a fraction of the column's spread; 1e-6 by
            default.
    """

    kernel = "student_t"
    domains = {"means": "real", "scales": "positive", "degrees_of_freedom": "positive"}  # noqa: RUF012
    _start_rounds = 3

    def __init__(
        self, degrees_of_freedom: float | None = None, *, variance_floor: float | None = None
    ) -> None:
        self.degrees_of_freedom = degrees_of_freedom
        self.variance_floor = variance_floor

    def learn(self, training: Training) -> None:
        self.centre_, self.spread_ = own_centre_and_spread(training, self.places_)
        self._find_resolution(training, self.variance_floor)
        self.bounds()

    def assume(self, p: Parameters) -> None:
        self.centre_, self.spread_ = p["means"].mean(axis=0), p["scales"].min(axis=0) ** 2

    def bounds(self) -> Bounds:
        freedom = _FREEDOM_RANGE
        if self.degrees_of_freedom is not None:
            fixed = check_number("degrees_of_freedom", self.degrees_of_freedom, 0.01, 1e6)
            freedom = fixed, fixed
        least = np.sqrt(self._rounded(self._bare_floor()))
        return {"scales": (least, np.inf), "degrees_of_freedom": freedom}

    def _bare_floor(self) -> np.ndarray:
        return self._variance_fraction(self.variance_floor) * self.spread_

    def typical(self) -> dict[str, Any]:
        scales = np.sqrt(self.spread_)
        return {"means": self.centre_, "scales": scales, "degrees_of_freedom": _FIRST_FREEDOM}

    def held(self, p: Parameters) -> Masks:
        return {"degrees_of_freedom": self.degrees_of_freedom is not None}

    def moments(self, p: Parameters) -> tuple[np.ndarray, np.ndarray]:
        freedom = p["degrees_of_freedom"]
        with np.errstate(divide="ignore"):
            return p["means"], p["scales"] ** 2 * freedom / np.maximum(freedom - 2, 0)

    def collapsed(self, p: Parameters) -> np.ndarray:
        is_narrowest = p["scales"] <= ON_FLOOR * np.sqrt(self._bare_floor())
        return collapsed_states(is_narrowest, p["means"])

    def table(self, p: Parameters) -> list[np.ndarray]:
        scales, freedom = p["scales"], p["degrees_of_freedom"]
        with np.errstate(divide="ignore", invalid="ignore"):
            peak = -betaln(freedom / 2, 0.5) - np.log(scales * np.sqrt(freedom))
        return [p["means"], scales, freedom, peak]

    def expected_terms(self, p: Parameters) -> list[Any]:
        half = p["degrees_of_freedom"] / 2
        return [1, 1, 0, 1, digamma(half + 0.5) - digamma(half)]

    def estimate(self, p: Parameters, terms: np.ndarray, names: Collection[str]) -> Parameters:
        """EM with the hidden precisions' mean as a spare parameter (Liu, Rubin and Wu, 1998)."""
        _, precision, first, second, tails = terms
        bounds, old, half = self.bounds(), p["scales"], p["degrees_of_freedom"] / 2
        shift = first / precision if "means" in names else 0
        squares = np.maximum(second - shift * first, 0)
        # The spare parameter acts through the scale, so it needs that to be free.
        is_free = ("scales" in names) & (old * np.sqrt(squares / precision) >= bounds["scales"][0])
        spare = np.where(is_free, precision, 1)
        log_precision = digamma(half + 0.5) - np.log(half) - tails
        freedom = 2 * gamma_shape(precision / spare - 1 + np.log(spare) - log_precision)
        return {
            "means": p["means"] + old * shift,
            "scales": (old * np.sqrt(squares / spare)).clip(*bounds["scales"]),
            "degrees_of_freedom": freedom.clip(*bounds["degrees_of_freedom"]),
        }

    def gradient(self, p: Parameters, statistics: Any) -> Parameters:
        count, _, first, second, tails = np.moveaxis(statistics, -1, 0)
        freedom, expected_tails = p["degrees_of_freedom"], self.expected_terms(p)[-1]
        return {
            "means": first / p["scales"],
            "scales": (second - count) / p["scales"],
            "degrees_of_freedom": (count * expected_tails - tails + (second - count) / freedom) / 2,
        }

    def marginal(self, own: Parameters, column: int) -> Marginal:
        means = own["means"]
        return Marginal.of("t", means, df=own["degrees_of_freedom"], loc=means, scale=own["scales"])

    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        noise = rng.standard_t(p["degrees_of_freedom"][states])
        return p["means"][states] + p["scales"][states] * noise
