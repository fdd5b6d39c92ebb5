"""Standard errors and intervals of anything that follows from a model's parameters."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from adahmm._support.blas import serial_blas
from adahmm.models.likelihood.coordinates import Link, Range
from adahmm.models.likelihood.surface import Surface
from adahmm.models.model import Model

Quantities = Mapping[Any, tuple[np.ndarray, Range]]
"""Arrays by name, each with the range of its values."""

FIXED, BOUNDARY, UNIDENTIFIED = "fixed", "on a boundary", "not identified"

# A log or logit whose standard error would pass this could be anything: it spans e^20.
_WIDEST = 5
_LEAST_EIGENVALUE = 1e-8  # of the information, scaled to a unit diagonal
_WEAK_EIGENVALUE = 0.05
# Two standard errors from a peak, the log-likelihood is 2 lower. If it loses under a tenth of that,
# there is no peak. The test is fair only where the score is within `_NEAR` standard errors of 0.
_LEAST_LOSS, _NEAR = 0.2, 0.8
_EXTREME = 3  # a log or logit beyond which a flat coordinate is at the end of its range
_TIED = 0.5  # a correlation
_MOST_LEFT = 0.25  # nats
_FOLLOWING = 0.1  # A quantity depends on a stuck coordinate if a unit step moves its link this far.
_MOST_FLAT = 1e-4  # of a quantity's squared gradient, that may lie in flat directions
_ALL_OR_NONE = 30  # a logit, beyond which a share is 0 or 1 but for rounding


class Estimate(NamedTuple):
    value: np.ndarray
    standard_error: np.ndarray
    low: np.ndarray
    high: np.ndarray
    note: np.ndarray
    """Why there is no figure, or else an empty string."""


class Uncertainty:
    """The inverse of the observed information, over the directions in which there is a peak.

    A coordinate with no peak of its own is held where it is, and the others are conditional on it.
    """

    @np.errstate(all="ignore")
    def __init__(self, surface: Surface) -> None:
        self._surface, own = surface, surface.coordinates
        information, self._steps = surface.information()
        diagonal = information.diagonal()
        is_on_floor = own.on_floors(own.origin, surface.score)
        self._is_stuck = is_on_floor | ~(
            np.abs(diagonal) > np.where(own.is_bounded, _WIDEST**-2, 0)
        )
        # A logarithm with this much curvature is far from its boundary, and needs no test.
        is_clear = own.is_bounded & (diagonal > _WIDEST**2)
        for at in np.flatnonzero(~self._is_stuck & ~is_clear):
            axis = (np.arange(len(own)) == at) / np.sqrt(abs(diagonal[at]))
            self._is_stuck[at] = self._is_flat(axis)
        # Nor is there a peak for one that could follow those, as the slope of a move never made.
        is_tied = information**2 > _TIED**2 * np.abs(diagonal * diagonal[:, None])
        self._is_stuck |= is_tied[self._is_stuck & ~is_on_floor & (diagonal != 0)].any(axis=0)
        self._is_boundary = is_on_floor | (own.is_bounded & (np.abs(own.origin) > _EXTREME))

        self._units = units = np.abs(diagonal[~self._is_stuck]) ** -0.5
        scaled = information[~self._is_stuck][:, ~self._is_stuck] * units * units[:, None]
        with serial_blas():
            values, vectors = np.linalg.eigh(scaled)
        axes = np.zeros((len(values), len(own)))
        axes[:, ~self._is_stuck] = vectors.T * units / np.sqrt(np.abs(values))[:, None]
        is_flat = values < _LEAST_EIGENVALUE
        is_flat |= np.abs(axes * own.is_bounded).max(axis=1, initial=0) > _WIDEST
        for at in np.flatnonzero(~is_flat & (values < _WEAK_EIGENVALUE)):
            is_flat[at] = self._is_flat(axes[at])
        self._axes, self._flat = axes[~is_flat], vectors[:, is_flat]
        left = np.square(np.einsum("ij,j->i", self._axes, surface.score)).sum() / 2
        if left > _MOST_LEFT or values.min(initial=0) < -_WEAK_EIGENVALUE:
            warnings.warn(
                "the model is not at a maximum of the likelihood of X, so its standard errors may "
                "be wrong: give the data, known states and weights of the fit, or lower its tol",
                stacklevel=4,
            )

    def _is_flat(self, axis: np.ndarray) -> bool:
        """`axis` is one standard error long."""
        surface, slope = self._surface, (axis * self._surface.score).sum()
        value, _ = surface.at(surface.coordinates.origin + np.copysign(2, slope) * axis)
        return bool(abs(slope) < _NEAR and value > surface.value - _LEAST_LOSS)

    @np.errstate(all="ignore")
    def of(
        self, measure: Callable[[Model], Quantities], level: float, refits: Sequence[Model] = ()
    ) -> dict[Any, Estimate]:
        """By the delta method on the scale of each range's link, or from bootstrap `refits`."""
        own, found = self._surface.coordinates, measure(self._surface.model)
        links = {name: Link(domain, value.shape) for name, (value, domain) in found.items()}

        def linked(model: Model) -> np.ndarray:
            return np.concatenate([links[n](v).ravel() for n, (v, _) in measure(model).items()])

        here = linked(self._surface.model)
        steps = np.where(self._is_stuck, 1, np.where(own.is_rough, 1e-4, 1) * self._steps)
        ends = own.origin + steps
        points = np.where(np.eye(len(own), dtype=bool), ends, own.origin)
        changes = np.array([linked(own.model_at(p)) - here for p in points]).reshape(-1, len(here))
        slopes = np.nan_to_num(changes / (ends - own.origin)[:, None])
        errors = np.sqrt(np.square(np.einsum("ij,jk->ik", self._axes, slopes)).sum(axis=0))

        notes, follows = np.full(len(here), "", object), ~(np.abs(changes) < _FOLLOWING)
        scaled = slopes[~self._is_stuck] * self._units[:, None]
        lost = np.square(np.einsum("ji,jk->ik", self._flat, scaled)).sum(axis=0)
        notes[lost > _MOST_FLAT * np.square(scaled).sum(axis=0)] = UNIDENTIFIED
        notes[follows[self._is_stuck].any(axis=0)] = UNIDENTIFIED
        is_share = np.concatenate(
            [np.full(v.size, links[n].is_logit) for n, (v, _) in found.items()]
        )
        is_at_end = np.isinf(here) | (is_share & (np.abs(here) > _ALL_OR_NONE))
        notes[follows[self._is_stuck & self._is_boundary].any(axis=0) | is_at_end] = BOUNDARY
        # What is the same at an arbitrary other point depends on no free parameter.
        anywhere = np.where(own.is_bounded, np.sin(1 + np.arange(len(own))), ends)
        notes[np.isclose(linked(own.model_at(anywhere)), here, rtol=1e-14, atol=0)] = FIXED

        estimates, first, drawn = {}, 0, [measure(model) for model in refits]
        for name, (value, domain) in found.items():
            link, span = links[name], slice(first, first := first + value.size)
            error, note = errors[span].reshape(value.shape), notes[span].reshape(value.shape)
            reach = ndtri((1 + level) / 2) * error
            figures = (
                error * link.slope(value),
                *(link.inverse(link(value) + s) for s in (-reach, reach)),
            )
            if drawn:
                figures = _spread(value, np.array([each[name][0] for each in drawn]), domain, level)
            otherwise = np.where(note == FIXED, [0 * np.nan_to_num(value), value, value], np.nan)
            error, low, high = np.where(note == "", figures, otherwise)
            estimates[name] = Estimate(value, error, low, high, note)
        return estimates


def _spread(value: np.ndarray, drawn: np.ndarray, domain: Range, level: float) -> Any:
    if domain == "angle":
        drawn = value + np.angle(np.exp(1j * (drawn - value)))
    figures = drawn.std(axis=0, ddof=1), *np.quantile(drawn, [(1 - level) / 2, (1 + level) / 2], 0)
    # A state that some refit never leaves has an endless stay, which numpy turns into NaN.
    return np.where(np.isnan(figures) & np.isinf(drawn).any(axis=0), np.inf, figures)
