"""Gaussian mixture emissions: what `GaussianMixture` and `GaussianHMM` share."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences
from adahmm._data.spread import Selection, centre_and_spread
from adahmm._support.checks import as_floats, check_number
from adahmm._support.resources import require_memory
from adahmm.models.covariances import CovarianceType, covariance_type
from adahmm.models.em import LEAST_PROBABILITY, EMModel, Prior
from adahmm.models.starts.clustering import kmeans
from adahmm.models.starts.rescalings import FAR, LUMP, View
from adahmm.models.starts.sample import Sample
from adahmm.models.statistics import FullGaussianStatistics, GaussianStatistics, Statistics
from adahmm.storage import stored_fields


@stored_fields("centre_", "spread_", "weights_", "means_", "covariances_")
class GaussianModel(EMModel):
    """Parameters are laid out as (*grid, ...), which the kernels see as (states, parts, ...)."""

    covariance_type: str
    variance_floor: float | ArrayLike
    weights_: np.ndarray
    means_: np.ndarray
    covariances_: np.ndarray

    _adaptable = ("means", "weights", "covariances")

    def _grid(self) -> tuple[int, ...]:
        raise NotImplementedError

    @property
    def _kind(self) -> CovarianceType:
        return covariance_type(self.covariance_type)

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        means = (*self._grid(), self.n_features_in_)
        return {"weights": means[:-1], "means": means, "covariances": self._kind.shape(means)}

    def _emission(self) -> tuple[Any, ...]:
        return self.weights_, self.means_, self.covariances_, self.covariance_type

    def _check_parameters(self, parameters: Mapping[str, np.ndarray]) -> None:
        super()._check_parameters(parameters)
        matrices = parameters.get("covariances")
        if matrices is not None and self._kind.feature_axes == 2:
            deviations = np.sqrt(np.abs(np.diagonal(matrices, axis1=-2, axis2=-1)))
            allowed = 1e-5 * deviations[..., None] * deviations[..., None, :]
            if (np.abs(matrices - np.swapaxes(matrices, -1, -2)) > allowed).any():
                raise ValueError("covariances must be symmetric matrices")
        if {"weights", "means", "covariances"} <= set(parameters):
            core.native.check_gaussians(self._emission())

    def _prepare(self, corpus: Corpus, counted: Selection) -> None:
        width, count = corpus.n_features, math.prod(self._grid())
        size = 8 * count * width ** max(self._kind.feature_axes, 1)
        require_memory(8 * size, f"{count} Gaussians of {width} features")
        self.centre_, self.spread_ = centre_and_spread(corpus, counted)
        if (self.spread_ < 1e-250).any():
            raise ValueError(
                f"X has a variance of {self.spread_.min():g}, which is too small to use"
            )
        self._floor()

    def _floor(self) -> np.ndarray:
        """(features,) least variances."""
        if np.ndim(self.variance_floor) == 0:
            # A variance of exactly zero has no density, so some floor always remains.
            fraction = max(check_number("variance_floor", self.variance_floor), 1e-20)
            if hasattr(self, "spread_"):
                return fraction * self.spread_
            variances = self._kind.variances(self.covariances_, self.means_.shape)
            return fraction * variances.reshape(-1, variances.shape[-1]).min(axis=0)
        floor = as_floats("variance_floor", self.variance_floor)
        if floor.shape != (self.n_features_in_,) or not ((floor > 0) & (floor < np.inf)).all():
            raise ValueError(
                "variance_floor must be a fraction, or a positive variance for each of the "
                f"{self.n_features_in_} features, not {self.variance_floor!r}"
            )
        return floor

    def _package(self, *sums: Any, emissions: np.ndarray) -> Statistics:
        kind = FullGaussianStatistics if self._kind.feature_axes == 2 else GaussianStatistics
        moments = emissions.reshape(-1, np.shape(self.weights_)[-1], emissions.shape[-1])
        return kind(*sums, emissions=moments)  # type: ignore[misc]

    def _counts(self, statistics: Statistics) -> dict[str, np.ndarray]:
        counts = statistics.emissions[..., : 1 + self.means_.shape[-1]]
        return super()._counts(statistics) | {"emissions": counts.copy()}

    def _implied_moments(self, counts: np.ndarray) -> np.ndarray:
        """Moments about the present means, given (..., 1 + features) counts."""
        counts = counts.reshape(-1, counts.shape[-1])
        observed = counts[:, 1:]
        second = self._kind.expand(self.covariances_, self.means_.shape).reshape(
            *observed.shape, -1
        )
        second = (second * observed[..., None]).reshape(len(counts), -1)
        return np.hstack([counts, np.zeros_like(observed), second])

    def _implied_statistics(self, counts: dict[str, np.ndarray]) -> Statistics:
        frames = counts["emissions"][..., 0].sum()
        moments = self._implied_moments(counts["emissions"])
        return self._package(
            0.0, frames, counts["starts"], counts["transitions"], emissions=moments
        )

    def _apply_floors(self, names: Collection[str]) -> None:
        if "covariances" not in names:
            return
        kind, floor = self._kind, self._floor()
        if (
            kind.feature_axes == 2
            or (kind.variances(self.covariances_, self.means_.shape) < floor).any()
        ):
            counts = np.ones((self.weights_.size, 1 + len(floor)))
            self._move_gaussians(self._implied_moments(counts), ["covariances"], Prior())

    def _maximise(self, statistics: Statistics, names: Collection[str], prior: Prior) -> None:
        self._move_gaussians(statistics.emissions, names, prior)
        if "weights" in names and self.weights_.shape[-1] > 1:
            counts = statistics.emissions[..., 0].reshape(self.weights_.shape)
            self.weights_ = core.native.update_distributions(
                self.weights_, counts, prior, True, LEAST_PROBABILITY
            )

    def _outran_float32(self, old: Mapping[str, Any]) -> bool:
        # A variance is a difference of sums that are as large as the old Gaussian and its move.
        shape = self.means_.shape
        before = self._kind.variances(np.asarray(old["covariances_"]), shape)
        sums = before + (self.means_ - old["means_"]) ** 2
        return bool((sums > 1e3 * self._kind.variances(self.covariances_, shape)).any())

    def _move_gaussians(self, moments: np.ndarray, names: Collection[str], prior: Prior) -> None:
        means, covariances = core.native.update_gaussians(
            self._emission(),
            moments.reshape(-1, moments.shape[-1]),
            prior,
            "means" in names,
            self._floor() if "covariances" in names else None,
            self._threads,
        )
        self.means_ = means.reshape(self.means_.shape)
        self.covariances_ = covariances.reshape(self.covariances_.shape)

    def _count_parameters(self) -> dict[str, int]:
        count, width = self.weights_.size, self.means_.shape[-1]
        return {
            "weights": count - count // self.weights_.shape[-1],
            "means": count * width,
            "covariances": self._kind.count(count, width),
        }

    def _least_sample(self) -> int:
        each = 48 if self._kind.feature_axes < 2 else max(48, 8 * self.n_features_in_)
        return each * math.prod(self._grid())

    def _outliers(self, corpus: Corpus) -> np.ndarray:
        """An outlier that the start had not seen would drag a Gaussian off its cluster."""
        centre, reach = self.centre_, FAR * np.sqrt(self.spread_)

        def find(part: Sequences, first: int) -> np.ndarray:
            return first + core.native.far_frames(
                part.data, centre - reach, centre + reach, self._threads
            )

        return np.concatenate(list(corpus.map(find, lambda sequences, frames: frames.start)))

    def _blank_start(self) -> dict[str, np.ndarray]:
        """Weights and covariances to go with means that the user has given."""
        shapes = self._shapes()
        return {
            "weights": np.full(shapes["weights"], 1 / shapes["weights"][-1]),
            "covariances": self._kind.from_variances(self.spread_, shapes["means"]),
        }

    def _start_from_states(
        self, sample: Sample, view: View, states: np.ndarray, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """Cluster the points of each state into its Gaussians."""
        shapes, points = self._shapes(), view.points
        parts = shapes["weights"][-1]
        centres, masses, squares = [], [], np.zeros(points.shape[1])
        for state in range(math.prod(shapes["weights"][:-1])):
            mine = np.flatnonzero(states == state)
            if len(mine) == 0:
                mine = rng.integers(len(points), size=parts)
            own, weights = points[mine], sample.frame_weights[mine]
            found, labels = kmeans(
                own, parts, sample_weight=weights, random_state=rng, n_jobs=self.n_jobs
            )
            centres.append(found)
            masses.append(np.bincount(labels, weights, parts) + 1)
            own -= found[labels]
            squares += np.einsum("n,nd,nd->d", weights, own, own)
        places = np.reshape(centres, shapes["means"])
        means = places * view.unit + view.centre
        # An outlier that has no cluster of its own must not widen every Gaussian.
        variances = np.clip(squares / len(points) * view.unit**2, 1e-3 * self.spread_, self.spread_)
        if view.lumped is not None:
            far = np.where(np.isnan(sample.frames), view.centre, sample.frames)[view.lumped]
            is_lump = (places > LUMP / 10).all(axis=-1, keepdims=True)
            means = np.where(is_lump, far.mean(axis=0), means)
            variances = variances + is_lump * far.var(axis=0)
        return {
            "weights": (masses / np.sum(masses, axis=1, keepdims=True)).reshape(shapes["weights"]),
            "means": means,
            "covariances": self._kind.from_variances(variances, shapes["means"]),
        }

    def _draw(self, states: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A frame for each of `states`, and the Gaussian that made it."""
        width, parts = self.means_.shape[-1], self.weights_.shape[-1]
        require_memory(24 * len(states) * width, f"{len(states)} frames")
        core.native.check_gaussians(self._emission())
        chosen = states * parts
        if parts > 1:
            chosen += core.native.draw(
                self.weights_.reshape(-1, parts), states, rng.random(len(states))
            )
        frames = rng.standard_normal((len(states), width))
        spreads = self._kind.expand(self.covariances_, self.means_.shape)
        if self._kind.feature_axes == 2:
            roots = np.linalg.cholesky(spreads.reshape(-1, width, width))
            cuts = np.cumsum(np.bincount(chosen, minlength=len(roots)))[:-1]
            for root, rows in zip(
                roots, np.split(np.argsort(chosen, kind="stable"), cuts), strict=True
            ):
                frames[rows] = frames[rows] @ root.T
        else:
            frames *= np.sqrt(spreads).reshape(-1, width).take(chosen, axis=0)
        frames += self.means_.reshape(-1, width).take(chosen, axis=0)
        return frames, chosen
