"""Angles."""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.special import i0e, i1e

from adahmm._data.sequences import Sequences
from adahmm._data.spread import spread_of_points
from adahmm.emissions.base import ON_FLOOR, Parameters, Training, emitted_places
from adahmm.emissions.columnwise import Bounds, Columnwise, collapsed_states
from adahmm.emissions.forecasts import Forecast, Future
from adahmm.emissions.marginals import Marginal
from adahmm.storage import stored

_LEAST_CONCENTRATION, _MOST_CONCENTRATION = 1e-10, 1e10


@stored("VonMises")
class VonMises(Columnwise):
    """Angles in radians. A value beyond two turns from 0 is refused, as likely to be in degrees.

    The parameters `means`, from -pi to pi, and `concentrations` are (states, columns).

    Args:
        variance_floor: The least `1 / concentration`, as a fraction of the column's variance about
            its mean direction; 1e-6 by default.
    """

    kernel = "von_mises"
    domains = {"means": "angle", "concentrations": "positive"}  # noqa: RUF012

    def __init__(self, *, variance_floor: float | None = None) -> None:
        self.variance_floor = variance_floor

    def learn(self, training: Training) -> None:
        super().learn(training)
        self._find_resolution(training, self.variance_floor)

    def observe(self, values: np.ndarray, pooled: Any) -> None:
        self.centre_ = np.angle(np.nansum(np.exp(1j * values), axis=0))
        # Rounded, or a constant column would seem to vary in its last bits.
        turns = np.angle(np.exp(1j * (values - self.centre_))).round(12)
        self.spread_ = spread_of_points(turns)[1]

    def assume(self, p: Parameters) -> None:
        self.centre_ = np.angle(np.exp(1j * p["means"]).sum(axis=0))
        self.spread_ = 1 / np.maximum(p["concentrations"].max(axis=0), 1)

    def bounds(self) -> Bounds:
        return {"concentrations": (_LEAST_CONCENTRATION, 1 / self._rounded(self._bare_floor()))}

    def _bare_floor(self) -> np.ndarray:
        least = self._variance_fraction(self.variance_floor) * self.spread_
        return np.maximum(least, 1 / _MOST_CONCENTRATION)

    def typical(self) -> dict[str, Any]:
        return {"means": self.centre_, "concentrations": 1 / self.spread_}

    def collapsed(self, p: Parameters) -> np.ndarray:
        is_narrowest = ON_FLOOR * p["concentrations"] * self._bare_floor() >= 1
        return collapsed_states(is_narrowest, p["means"])

    def table(self, p: Parameters) -> list[np.ndarray]:
        means, sharpness = p["means"], p["concentrations"]
        constant = -np.log(2 * np.pi * i0e(sharpness)) - sharpness
        return [constant, sharpness * np.cos(means), sharpness * np.sin(means)]

    def forecast(self, p: Parameters, future: Future) -> Forecast:
        """The circular mean and deviation."""
        _, cosines, sines = self.expected_terms(p)
        arrow = future.states[1:] @ (cosines + 1j * sines)
        with np.errstate(divide="ignore"):
            deviation = np.sqrt(-2 * np.log(np.abs(arrow)))
        return future.by_column(emitted_places(self), mean=np.angle(arrow), deviation=deviation)

    def expected_terms(self, p: Parameters) -> list[Any]:
        length = _mean_cosine(p["concentrations"])
        return [1, length * np.cos(p["means"]), length * np.sin(p["means"])]

    def estimate(self, p: Parameters, terms: np.ndarray, names: Collection[str]) -> Parameters:
        _, cosines, sines = terms
        means = np.arctan2(sines, cosines) if "means" in names else p["means"]
        found = _concentration(cosines * np.cos(means) + sines * np.sin(means))
        return {"means": means, "concentrations": found.clip(*self.bounds()["concentrations"])}

    def gradient(self, p: Parameters, statistics: Any) -> Parameters:
        (count, cosines, sines), sharpness = np.moveaxis(statistics, -1, 0), p["concentrations"]
        turned = (cosines + 1j * sines) * np.exp(-1j * p["means"])
        return {
            "means": sharpness * turned.imag,
            "concentrations": turned.real - count * _mean_cosine(sharpness),
        }

    def marginal(self, own: Parameters, column: int) -> Marginal:
        """The circle is cut at -pi."""
        means, sharpness = own["means"], own["concentrations"]
        arrow = _mean_cosine(sharpness) * np.exp(1j * means)
        wound = Marginal.of("vonmises", arrow, kappa=sharpness, loc=means).below

        def below(x: np.ndarray) -> np.ndarray:
            return (wound(np.angle(np.exp(1j * x))) - wound(np.array(-np.pi))).clip(0, 1)

        return Marginal.of_cdf(below, arrow)

    def points(self, part: Sequences) -> np.ndarray:
        turns = super().points(part) - self.centre_
        return np.hstack([np.cos(turns), np.sin(turns)])

    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        return rng.vonmises(p["means"][states], p["concentrations"][states])


def _mean_cosine(concentration: np.ndarray) -> np.ndarray:
    return i1e(concentration) / i0e(concentration)


def _concentration(mean_cosine: np.ndarray) -> np.ndarray:
    """The inverse of `_mean_cosine`: Newton's method from the guess of Banerjee et al. (2005)."""
    target = mean_cosine.clip(_LEAST_CONCENTRATION / 4, 1 - 0.25 / _MOST_CONCENTRATION)
    # So near 1, two terms of the series are exact, and Newton's steps would be rounding noise.
    series, near = 0.5 / (1 - target) + 0.25, np.minimum(target, 1 - 2e-5)
    found = near * (2 - near**2) / (1 - near**2)
    for _ in range(4):
        reached = _mean_cosine(found)
        found = found - (reached - near) / (1 - reached**2 - reached / found)
    return np.where(target > near, series, found)
