"""Gaussians whose means depend on earlier frames and on other columns."""

import functools
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from adahmm import core
from adahmm._data.sequences import Sequences
from adahmm._data.spread import SAMPLE_FRAMES, even_positions
from adahmm._support.resources import Threads, require_memory
from adahmm.emissions.base import (
    FAR,
    Domain,
    Masks,
    Parameters,
    Ranges,
    Training,
    emitted_places,
    own_centre_and_spread,
    range_about,
    with_inner_axes,
)
from adahmm.emissions.collapse import count_on_floor
from adahmm.emissions.factors import Factor, Gaussians, KernelColumns, Regressions
from adahmm.emissions.forecasts import Forecast, Future, regression_moments
from adahmm.emissions.gaussian import Gaussian
from adahmm.emissions.linear import Linear
from adahmm.emissions.marginals import Marginal
from adahmm.emissions.prior import Prior
from adahmm.storage import stored

_MOST_SLOPE_POINTS = 16


@stored("Regression", "pooled_")
class Regression(Linear):
    """What `Gaussian` becomes with lags or regressors."""

    _start_rounds = 2

    noise: Gaussian
    pooled_: np.ndarray
    """(columns, 1 + inputs) weights of one regression over all the data."""

    @property
    def domains(self) -> dict[str, Domain]:  # type: ignore[override]
        spreads = self.noise.domains["covariances"]
        return {"intercepts": "real", "coefficients": "real", "covariances": spreads}

    @property
    def tied(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.noise.tied

    def learn(self, training: Training) -> None:
        size = self.width * (1 + self.lags) + len(self.regressors)
        require_memory(64 * size * (training.n_states * size + SAMPLE_FRAMES), f"{size} inputs")
        self.centre_, self.spread_ = own_centre_and_spread(training, self.read_places_)
        corpus, counted = training.corpus, training.counted
        positions = counted.locate(even_positions(counted.n_frames, SAMPLE_FRAMES))
        steps = positions - corpus.offsets[np.searchsorted(corpus.offsets, positions, "right") - 1]
        earlier = np.maximum(positions - np.arange(self.lags + 1)[:, None], 0)
        distinct, back = np.unique(earlier, return_inverse=True)
        by_lag = corpus.frames_at(distinct)[back.reshape(earlier.shape)]
        self._require_inputs(by_lag[0])
        targets, design = self._design(by_lag, steps)

        units, spread = np.sqrt(self._design_spread()), self.spread_[: self.width]
        standard = np.hstack([design / units, targets / np.sqrt(spread)])
        rows = (np.abs(standard) < FAR).all(axis=1)
        self.pooled_ = np.linalg.lstsq(design[rows] / units, targets[rows], rcond=1e-6)[0].T / units
        # A trend can make the series vary far more than its residuals ever do.
        if rows.sum() > 2 * len(units):
            residual = core.native.centres_and_spreads(targets - design @ self.pooled_.T)[1]
            spread = residual.clip(1e-8 * spread, spread)
        self.noise.centre_, self.noise.spread_ = np.zeros(self.width), spread
        self._find_resolution(training, self.noise.variance_floor)
        self.noise.resolution_ = self.resolution_
        self.noise.floor({})

    def assume(self, p: Parameters) -> None:
        self.noise.assume(self._residuals(p))
        self.centre_ = np.zeros(len(self.read_places_))
        self.spread_ = np.concatenate([self.noise.spread_, np.ones(len(self.regressors))])

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        each = n_states, self.width
        coefficients, covariances = (*each, len(self._sources)), self.noise.kind.shape(each)
        return {"intercepts": each, "coefficients": coefficients, "covariances": covariances}

    def conform(self, p: Parameters) -> Parameters:
        """With one column, its axes may be left out."""
        kind = self.noise.kind
        ranks = {"intercepts": 2, "coefficients": 3, "covariances": len(kind.shape((1, 1)))}
        return {n: with_inner_axes(np.atleast_1d(value), ranks[n]) for n, value in p.items()}

    def check(self, p: Parameters) -> None:
        super().check(p)
        if "intercepts" in p and "covariances" in p:
            self.noise.check(self._residuals(p))

    def unseen(self, p: Parameters, retained: Any) -> Masks:
        return self._aliased(retained.sum(axis=0))

    def moments(self, p: Parameters) -> tuple[np.ndarray, np.ndarray]:
        """The mean where every input has its usual value, and the variance given the inputs."""
        return self._weights(p)[..., 0] + self.centre_[: self.width], self._variances(p)

    def _variances(self, p: Parameters) -> np.ndarray:
        return self.noise.kind.variances(p["covariances"], p["intercepts"].shape)

    def forecast(self, p: Parameters, future: Future) -> Forecast:
        before = np.full((self.lags, future.layout.width), np.nan)
        recent = np.vstack([before, future.past])[: -self.lags - 1 : -1]
        lagged = (recent[:, self.read_places_] - self.centre_)[:, : self.width]
        regressors = (future.ahead[:, self.read_places_] - self.centre_)[:, self.width :]
        means, deviations = regression_moments(
            self._weights(p), self._matrices(p), lagged, regressors, future
        )
        means += self.centre_[: self.width]
        return future.by_column(emitted_places(self), mean=means, deviation=deviations)

    def collapsed(self, p: Parameters) -> np.ndarray:
        return self.noise.collapsed(self._residuals(p))

    def collapse_penalties(self, p: Parameters, statistics: Any, counts: np.ndarray) -> np.ndarray:
        own = self._residuals(p)
        directions = count_on_floor(self.noise.gaussians(own), self.noise.bare_floor(own))[:, 0]
        # A constant column is all zeros once it is centred. It favours no state.
        constant = np.count_nonzero(~self._weights(p).any(axis=(0, 2)))
        return np.maximum(directions - constant, 0) * super().collapse_penalties(
            p, statistics, counts
        )

    def _residuals(self, p: Parameters) -> Parameters:
        """The parameters of `noise`."""
        states, width = p["intercepts"].shape
        means = np.zeros((states, 1, width))
        covariances = p["covariances"] if self.tied else p["covariances"][:, None]
        return {"weights": np.ones((states, 1)), "means": means, "covariances": covariances}

    def _matrices(self, p: Parameters) -> np.ndarray:
        return self.noise.kind.matrices(p["covariances"], p["intercepts"].shape)

    def factors(self, p: Parameters, part: Sequences) -> tuple[Factor, ...]:
        own, centres = self._residuals(p), tuple(self.centre_.tolist())
        noise = Gaussians(own["weights"], own["means"], self._matrices(p)[:, None], "full")
        columns = KernelColumns(self.read_places_, self.read_labels_)
        return (Regressions(self._weights(p), centres, self.lags, noise, columns),)

    def collect(self, p: Parameters, sums: Iterator[np.ndarray], part: Sequences) -> np.ndarray:
        """(states, n, n) products of 1, the inputs and the residuals."""
        return next(sums).take(_places_of_products(1 + len(self._sources), self.width), axis=1)

    def maximise(
        self, p: Parameters, statistics: Any, names: Collection[str], prior: Prior, threads: Threads
    ) -> Parameters:
        is_full = self.noise.kind.domain == "matrix"
        moves, moments = core.native.update_regressions(
            statistics, self._design_spread(), self._free_directions(names), prior, is_full, threads
        )
        new = self._moved(p, moves, names)
        if "covariances" in names:
            found = self.noise.maximise(
                self._residuals(p), moments, ["covariances"], prior, threads
            )
            new["covariances"] = found["covariances"].reshape(p["covariances"].shape)
        return new

    def gradient(self, p: Parameters, statistics: Any) -> Parameters:
        kind, shape, width = self.noise.kind, p["intercepts"].shape, self.width
        precisions, second = (
            kind.precisions(p["covariances"], shape),
            statistics[:, -width:, -width:],
        )
        if kind.domain != "matrix":
            second = np.diagonal(second, axis1=1, axis2=2)
        of_weights = kind.multiply(precisions[:, None], statistics[:, :-width, -width:])
        spreads = kind.gradient(precisions, statistics[:, 0, :1], second)
        return self._uncentred_gradient(of_weights.swapaxes(1, 2)) | {"covariances": spreads}

    def marginals(self, p: Parameters, part: Sequences) -> list[Marginal]:
        means, variances = self._predictors(p, self._design_of(part)[1]), self._variances(p).T
        columns = zip(means, np.sqrt(variances), strict=True)
        return [Marginal.of("norm", mean, loc=mean, scale=scale) for mean, scale in columns]

    def floored(self, p: Parameters, names: Collection[str], threads: Threads) -> Parameters:
        found = self.noise.floored(self._residuals(p), names, threads)
        return {name: found[name].reshape(p[name].shape) for name in found.keys() & p.keys()}

    def cancellation(self, old: Parameters, new: Parameters) -> float:
        moves = (self._weights(new) - self._weights(old)) ** 2 @ self._design_spread()
        return float(((self._variances(old) + moves) / self._variances(new)).max())

    def retain(self, statistics: np.ndarray) -> np.ndarray:
        return statistics[:, : -self.width, : -self.width].copy()

    def implied(self, p: Parameters, retained: np.ndarray) -> np.ndarray:
        joint = np.pad(retained, [(0, 0), (0, self.width), (0, self.width)])
        joint[:, -self.width :, -self.width :] = retained[:, :1, :1] * self._matrices(p)
        return joint

    def usual_ranges(self) -> Ranges:
        return range_about(self)

    def points(self, part: Sequences) -> np.ndarray:
        """The values, their residuals, and the slopes that those ask for."""
        targets, design = self._design_of(part)
        residuals = targets - design @ self.pooled_.T
        if self.width * len(self._sources) > _MOST_SLOPE_POINTS:
            return np.hstack([targets, residuals])
        slopes = (residuals[:, :, None] * design[:, None, 1:]).reshape(len(design), -1)
        return np.hstack([targets, residuals, np.sign(slopes) * np.sqrt(np.abs(slopes))])

    def rough(self, n_states: int, rng: np.random.Generator) -> Parameters:
        covariances = self.noise.kind.from_variances(self.noise.spread_, (n_states, self.width))
        weights = np.repeat(self.pooled_[None], n_states, axis=0)
        return self._parameters(weights) | {"covariances": covariances}

    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        """The frames before the first are taken to be at the centre of the training data."""
        weights, lagged = self._weights(p), 1 + self.lags * self.width
        values = self.noise.draw(self._residuals(p), states, rng, None) + weights[states, :, 0]
        if frames is not None:
            regressors = (frames[:, self.read_places_] - self.centre_)[:, self.width :]
            values += np.einsum("ndk,nk->nd", weights[states, :, lagged:], regressors)
        if self.lags:
            values = core.native.add_lagged(weights[..., 1:lagged], states, values)
        return values + self.centre_[: self.width]


@functools.lru_cache(16)
def _places_of_products(terms: int, width: int) -> np.ndarray:
    """(n, n) where the kernel keeps each sum: see cpp/emissions/families/regression.cpp."""
    size, first = terms + width, 1 + 2 * width
    places = np.empty((size, size), np.intp)
    places[terms:, terms:] = first + np.arange(width**2).reshape(width, width)
    places[:terms] = first + width**2 + np.arange(terms * size).reshape(terms, size)
    places[terms:, :terms] = places[:terms, terms:].T
    own = places[:terms, :terms]
    own[:] = np.where(np.tri(terms, dtype=bool), own, own.T)
    return places
