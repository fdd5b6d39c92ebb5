"""Free coordinates for a trained HMM: zero is the model as it stands, and any value is valid."""

import itertools
from typing import Any

import numpy as np

from adahmm._support.types import Floats
from adahmm.emissions.covariances import covariance_type
from adahmm.models import GaussianHMM, Statistics

VARIANCE_PACE = 0.3  # beside means that move in standard deviations


class Means:
    """Each mean moves in units of its own Gaussian's spread."""

    def __init__(self, model: Any) -> None:
        self.model, self.origin = model, model.means_
        self.kind = covariance_type(model.covariance_type)
        self.root, self.inverse_root = self.kind.roots(model.covariances_, self.origin.shape)
        self.first_variances = self._variances()

    def move(self, point: Floats) -> None:
        self.model.means_ = self.origin + self.kind.multiply(self.root, point)

    def gradient(self, statistics: Any) -> Floats:
        narrowing = self.first_variances / self._variances()
        return self.kind.multiply(self.inverse_root, statistics.first) * narrowing

    def _variances(self) -> Floats:
        return self.kind.variances(self.model.covariances_, self.origin.shape)


class Variances:
    """Diagonal variances move by factors, and stop at the floor."""

    def __init__(self, model: Any) -> None:
        self.model, self.origin = model, model.covariances_
        self.is_free = np.ones(self.origin.shape, bool)

    def move(self, point: Floats) -> None:
        moved = self.origin * np.exp(VARIANCE_PACE * point)
        self.is_free = moved >= self.model.variance_floor
        self.model.covariances_ = np.maximum(moved, self.model.variance_floor)

    def gradient(self, statistics: Any) -> Floats:
        excess = statistics.second / self.model.covariances_ - statistics.observed
        return VARIANCE_PACE / 2 * excess * self.is_free


class Probabilities:
    """Rows of probabilities move by factors, so what is forbidden stays forbidden."""

    def __init__(self, model: Any, name: str, counts_name: str) -> None:
        self.model, self.name, self.counts_name = model, f"{name}_", counts_name
        self.origin = getattr(model, self.name)

    def move(self, point: Floats) -> None:
        moved = self.origin * np.exp(point)
        setattr(self.model, self.name, moved / moved.sum(axis=-1, keepdims=True))

    def gradient(self, statistics: Statistics) -> Floats:
        counts = getattr(statistics, self.counts_name)
        return counts - getattr(self.model, self.name) * counts.sum(axis=-1, keepdims=True)


class MmiParameters:
    """A model's free parameters as one vector. Those left out of `update` keep their bits."""

    def __init__(self, model: Any) -> None:
        def is_free(name: str) -> bool:
            names = [model.update] if isinstance(model.update, str) else model.update
            return names is None or name in names

        self.model = model
        self.parts: list[Means | Variances | Probabilities] = []
        distributions = {"transmat": "transitions", "emissionprob": "emissions"}
        if isinstance(model, GaussianHMM):
            distributions = {"transmat": "transitions", "weights": "counts"}
            if is_free("means"):
                self.parts.append(Means(model))
            if is_free("covariances") and covariance_type(model.covariance_type).is_diagonal:
                self.parts.append(Variances(model))
        for name, counts_name in distributions.items():
            if is_free(name):
                self.parts.append(Probabilities(model, name, counts_name))
        self.bounds = [0, *itertools.accumulate(part.origin.size for part in self.parts)]
        self.size = self.bounds[-1]

    def move(self, point: Floats) -> None:
        for part, (start, stop) in zip(self.parts, itertools.pairwise(self.bounds), strict=True):
            part.move(point[start:stop].reshape(part.origin.shape))

    def gradient(self, statistics: Statistics) -> Floats:
        """Of the weighted log-likelihood that `statistics` sum, at the present point."""
        return np.concatenate([part.gradient(statistics).ravel() for part in self.parts])
