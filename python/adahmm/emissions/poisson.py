"""Poisson counts."""

from collections.abc import Collection
from typing import Any

import numpy as np

from adahmm._data.sequences import Sequences
from adahmm.emissions.base import Parameters, Ranges, gradient_of_shares, range_about
from adahmm.emissions.columnwise import Bounds, Scaled
from adahmm.emissions.marginals import Marginal
from adahmm.emissions.prior import LEAST_PROBABILITY
from adahmm.storage import stored


class Counts(Scaled):
    """What the families of counts share. Their first parameter is the mean."""

    is_discrete = True

    def __init__(self, *, regressors: Any = None, emission_floor: float | None = None) -> None:
        self.regressors = regressors
        self.emission_floor = emission_floor

    def least_mean(self) -> np.ndarray:
        usual = np.where(self.centre_ > 0, np.minimum(self.centre_, 1), 1)
        return np.maximum(self._emission_fraction(self.emission_floor) * usual, LEAST_PROBABILITY)

    def assume(self, p: Parameters) -> None:
        self.centre_ = self.spread_ = self.moments(p)[0].mean(axis=0)

    def usual_ranges(self) -> Ranges:
        return range_about(self)

    def points(self, part: Sequences) -> np.ndarray:
        # The root has about the same variance at every rate.
        return np.sqrt(super().points(part))


@stored("Poisson")
class Poisson(Counts):
    """Counts whose variance equals their mean. The parameter `rates` is (states, columns).

    Args:
        regressors: Other columns of `X`, in which the log of each rate is then linear. `intercepts`
            (states, columns) and `coefficients` (states, columns, regressors) replace `rates`. A
            frame with a missing regressor says nothing of its state.
        emission_floor: The least rate, as a fraction of the column's mean or of 1, whichever is
            less, so that no count is impossible; 1e-6 by default.
    """

    kernel = "poisson"
    domains = {"rates": "positive"}  # noqa: RUF012

    def check(self, p: Parameters) -> None:
        # A user's rate of zero is a state that is silent for certain.
        super().check({name: np.where(rates == 0, 1, rates) for name, rates in p.items()})

    def moments(self, p: Parameters) -> tuple[np.ndarray, np.ndarray]:
        return p["rates"], p["rates"]

    def table(self, p: Parameters) -> list[np.ndarray]:
        with np.errstate(divide="ignore", invalid="ignore"):
            return [-p["rates"], np.log(p["rates"])]

    def expected_terms(self, p: Parameters) -> list[Any]:
        return [1, p["rates"]]

    def estimate(self, p: Parameters, terms: np.ndarray, names: Collection[str]) -> Parameters:
        return {"rates": np.maximum(terms[1], self.least_mean())}

    def gradient(self, p: Parameters, statistics: Any) -> Parameters:
        return {"rates": gradient_of_shares(p["rates"], statistics[..., 1]) - statistics[..., 0]}

    def marginal(self, own: Parameters, column: int) -> Marginal:
        return Marginal.of("poisson", own["rates"], mu=own["rates"])

    def bounds(self) -> Bounds:
        return {"rates": (self.least_mean(), np.inf)}

    def typical(self) -> dict[str, Any]:
        return {"rates": self.centre_}

    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        return rng.poisson(p["rates"][states])
