"""A model's free parameters as one vector, in which any value is possible."""

from collections.abc import Collection
from typing import Any, Literal

import numpy as np
from scipy.special import expit, logit

from adahmm.emissions.base import Domain, Masks, Parameters
from adahmm.emissions.prior import LEAST_PROBABILITY
from adahmm.models.chains.durations import DurationChain, FamilyCoordinates
from adahmm.models.chains.plain import long_run_shares
from adahmm.models.constraints import Constraints
from adahmm.models.model import Model

Range = Domain | Literal["at least 1"]

NUDGE = 1e-3
"""A coordinate this near a floor is on it."""


class Link:
    """Maps a parameter's range to the whole line, entry by entry: by a log, a logit or not."""

    def __init__(self, domain: Range, shape: tuple[int, ...]) -> None:
        self._least = float(domain == "at least 1")
        is_log = (
            np.eye(shape[-1], dtype=bool)
            if domain == "matrix"
            else domain in ("positive", "at least 1")
        )
        self.is_logit = domain in ("fraction", "probabilities")
        self.is_bounded = np.broadcast_to(is_log | self.is_logit, shape)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.is_logit:
            return logit(values)
        return np.log(values - self._least, out=np.array(values, float), where=self.is_bounded)

    def inverse(self, linked: np.ndarray) -> np.ndarray:
        if self.is_logit:
            return expit(linked)
        return np.exp(linked, out=linked, where=self.is_bounded) + self._least

    def slope(self, values: np.ndarray) -> np.ndarray:
        """The derivative of `inverse`, where it gives these values."""
        if self.is_logit:
            return values * (1 - values)
        return np.where(self.is_bounded, values - self._least, 1)


class Entries:
    """The coordinates of one parameter. Entries that must be equal share one.

    In a row of probabilities, they are the log odds of each free entry against the largest.
    """

    def __init__(self, value: np.ndarray, domain: Domain, is_held: Any, firsts: Any) -> None:
        self._value, self._link = value, Link(domain, value.shape)
        self._is_shares, linked = domain == "probabilities", self._link(value)
        self._is_free = has_coordinate = ~(is_held | ~np.isfinite(linked))
        if self._is_shares:
            self._is_free = ~(is_held | (value == 0))
            free = value * self._is_free
            self._room = np.maximum(free.sum(axis=-1, keepdims=True), 1e-300)
            is_reference = np.arange(value.shape[-1]) == free.argmax(axis=-1)[..., None]
            has_coordinate = self._is_free & ~is_reference
            linked = np.log(free / free.max(axis=-1, keepdims=True))
        names = np.arange(value.size).reshape(value.shape)
        if domain == "matrix":
            names = np.minimum(names, names.swapaxes(-1, -2))
        names = names if firsts is None else names[firsts]
        self._has_coordinate = has_coordinate
        self._places, self._index = np.unique(names[has_coordinate], return_inverse=True)
        self.origin = linked.take(self._places)
        self.is_bounded = self._link.is_bounded.take(self._places)

    @property
    def numbers(self) -> np.ndarray:
        """In the parameter's shape, each entry's coordinate, or -1."""
        numbers = np.full(self._value.shape, -1)
        numbers[self._has_coordinate] = self._index
        return numbers

    def values(self, point: np.ndarray) -> np.ndarray:
        linked = np.zeros(self._value.shape)
        linked[self._has_coordinate] = point[self._index]
        if not self._is_shares:
            return np.where(self._is_free, self._link.inverse(linked), self._value)
        odds = np.exp(linked - linked.max(axis=-1, keepdims=True)) * self._is_free
        shares = odds * (self._room / np.maximum(odds.sum(axis=-1, keepdims=True), 1e-300))
        least = np.minimum(self._value, LEAST_PROBABILITY)
        return np.where(self._is_free, np.maximum(shares, least), self._value)

    def gradient(self, point: np.ndarray, value: np.ndarray, of_value: np.ndarray) -> np.ndarray:
        """The chain rule."""
        if self._is_shares:
            pulls = value * of_value * self._is_free
            each = pulls - value * pulls.sum(axis=-1, keepdims=True) / self._room
        else:
            each = of_value * self._link.slope(value)
        return np.bincount(self._index, each[self._has_coordinate], len(point))

    def differ(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The coordinates in which two values differ by more than renormalising would cause."""
        return np.abs(self._link(first) - self._link(second)).take(self._places) > NUDGE / 2


class Coordinates:
    """Of the parameters in `free`, less the entries that are constrained or in `left_out`.

    A slope's coordinate turns its line about the centre of its input, and so moves the intercept
    too. Otherwise an input that lies far from zero would make the two nearly one.

    Attributes:
        origin: The model's own point.
        is_bounded: Which coordinates are logs or logits, and so have no units.
        is_rough: Which belong to a user's family, and may have a kink.
    """

    @np.errstate(divide="ignore", invalid="ignore")
    def __init__(
        self, model: Model, constraints: Constraints, free: Collection[str], *left_out: Masks
    ) -> None:
        self._model, self._is_stationary, p = model, constraints.is_stationary, model.parameters
        fixed = {name: ~np.isnan(value) for name, value in constraints.fixed.items()}
        masks = [model.held(), fixed, {"startprob": self._is_stationary}, *left_out]
        self._parts: list[tuple[str, Entries | FamilyCoordinates, slice]] = []
        origin, is_bounded, is_rough = list[float](), list[bool](), list[bool]()
        for name, domain in model.domains.items():
            is_held = np.full(p[name].shape, name not in free)
            for mask in masks:
                is_held |= mask.get(name, False)
            part: Entries | FamilyCoordinates
            if name == "duration_probs" and isinstance(chain := model.chain, DurationChain):
                domain = "probabilities"
                part = chain.coordinates(p, is_held) or Entries(p[name], domain, is_held, None)
            else:
                part = Entries(p[name], domain, is_held, constraints.tied.get(name))
            if size := len(part.origin):
                self._parts.append((name, part, slice(len(origin), len(origin) + size)))
                origin += part.origin.tolist()
                is_bounded += part.is_bounded.tolist()
                is_rough += [domain == "unknown"] * size
        self.origin = np.array(origin)
        self.is_bounded, self.is_rough = np.array(is_bounded, bool), np.array(is_rough, bool)
        self._pivots = self._find_pivots()

    def _find_pivots(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Coordinates of intercepts and of slopes, in pairs, and the centres of the inputs."""
        numbers = {
            name: np.where(part.numbers < 0, -1, part.numbers + own.start)
            for name, part, own in self._parts
            if isinstance(part, Entries) and name.endswith(("intercepts", "coefficients"))
        }
        pivots = []
        for name, centres in self._model.emission.input_centres(self._model.parameters).items():
            partner = name.removesuffix("coefficients") + "intercepts"
            if name in numbers and partner in numbers:
                each = np.broadcast_arrays(numbers[partner][..., None], numbers[name], centres)
                pairs = np.reshape(each, (3, -1))
                pairs, counts = np.unique(
                    pairs[:, pairs[:2].min(axis=0) >= 0], return_counts=True, axis=1
                )
                intercepts, slopes = pairs[:2].astype(int)
                # An intercept that states share cannot follow the slope of only one of them.
                is_own = counts == (numbers[partner].ravel() == intercepts[:, None]).sum(axis=1)
                pivots.append((intercepts[is_own], slopes[is_own], pairs[2, is_own]))
        return pivots

    def __len__(self) -> int:
        return len(self.origin)

    def model_at(self, point: np.ndarray) -> Model:
        point = point.copy()
        for intercepts, slopes, centres in self._pivots:
            np.subtract.at(point, intercepts, (point - self.origin)[slopes] * centres)
        has_moved = point != self.origin
        parts = (each for each in self._parts if has_moved[each[2]].any())
        p = {name: part.values(point[own]) for name, part, own in parts}
        if self._is_stationary and "transmat" in p:
            p["startprob"] = long_run_shares(p["transmat"]).mean(axis=0)
        return self._model.at(p)

    def gradient(self, point: np.ndarray, p: Parameters, of_entries: Parameters) -> np.ndarray:
        """From the derivative by each entry of the parameters `p`, which are those at `point`."""
        if self._is_stationary:
            # d pi = pi (d A) Z, with the fundamental Z = (I - A + 1 pi)^-1 (Schweitzer, 1968).
            shares, moves = p["startprob"], p["transmat"]
            pulls = np.linalg.solve(np.eye(len(moves)) - moves + shares, of_entries["startprob"])
            of_entries = of_entries | {"transmat": of_entries["transmat"] + shares[:, None] * pulls}
        found = np.empty(len(point))
        for name, part, own in self._parts:
            found[own] = part.gradient(point[own], p[name], of_entries[name])
        for intercepts, slopes, centres in self._pivots:
            np.subtract.at(found, slopes, found[intercepts] * centres)
        return found

    @np.errstate(divide="ignore", invalid="ignore")
    def on_floors(self, point: np.ndarray, score: np.ndarray) -> np.ndarray:
        """Which coordinates a floor keeps from following the `score`."""
        model = self.model_at(point + NUDGE * np.sign(score) * self.is_bounded)
        p, is_on = model.parameters, np.zeros(len(point), bool)
        floored = model.emission.floored(p, [name for name, _, _ in self._parts], model.threads)
        for name, part, own in self._parts:
            if name in floored and isinstance(part, Entries):
                is_on[own] = part.differ(p[name], floored[name])
        return is_on & self.is_bounded
