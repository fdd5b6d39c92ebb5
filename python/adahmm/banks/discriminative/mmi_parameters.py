"""Free coordinates for a trained HMM: zero is the model as it stands, and any value is valid."""

from typing import Any

import numpy as np

from adahmm._support.blas import serial_blas
from adahmm._support.types import Floats
from adahmm.emissions.covariances import covariance_type
from adahmm.models import GaussianHMM, Statistics

# How freely these move, beside means that move in standard deviations.
VARIANCE_PACE = 0.3
PROBABILITY_PACE = 1.0


class Means:
    """Each mean moves in units of its own Gaussian's spread."""

    def __init__(self, model: Any, statistics: Any) -> None:
        self.model, self.origin = model, model.means_
        self.counts = np.broadcast_to(statistics.counts[..., None], self.origin.shape)
        kind = covariance_type(model.covariance_type)
        covariances = kind.expand(model.covariances_, self.origin.shape)
        self.is_full = kind.feature_axes == 2
        if self.is_full:
            with serial_blas():
                self.root = np.linalg.cholesky(covariances)
                self.inverse_root = np.linalg.inv(self.root)
        else:
            self.root = np.sqrt(covariances)

    def move(self, point: Floats) -> None:
        step = np.einsum("smij,smj->smi", self.root, point) if self.is_full else self.root * point
        self.model.means_ = self.origin + step

    def gradient(self, statistics: Any) -> Floats:
        if self.is_full:
            return np.einsum("smij,smj->smi", self.inverse_root, statistics.first)
        variances = self.model.covariances_.reshape(*self.origin.shape[:2], -1)
        return statistics.first * self.root / variances


class Variances:
    """Diagonal variances move by factors, and stop at the floor."""

    def __init__(self, model: Any, statistics: Any) -> None:
        self.model, self.origin = model, model.covariances_
        self.counts = np.broadcast_to(statistics.counts[..., None], self.origin.shape)

    def move(self, point: Floats) -> None:
        moved = self.origin * np.exp(VARIANCE_PACE * point)
        self.is_free = moved >= self.model.variance_floor
        self.model.covariances_ = np.maximum(moved, self.model.variance_floor)

    def gradient(self, statistics: Any) -> Floats:
        excess = statistics.second / self.model.covariances_ - statistics.observed
        return VARIANCE_PACE / 2 * excess * self.is_free


class Probabilities:
    """Rows of probabilities move by factors, so what is forbidden stays forbidden."""

    def __init__(self, model: Any, statistics: Statistics, name: str, counts_name: str) -> None:
        self.model, self.name, self.counts_name = model, f"{name}_", counts_name
        self.origin = getattr(model, self.name)
        totals = getattr(statistics, counts_name).sum(axis=-1, keepdims=True)
        self.counts = np.broadcast_to(totals, self.origin.shape)

    def move(self, point: Floats) -> None:
        moved = self.origin * np.exp(PROBABILITY_PACE * point)
        setattr(self.model, self.name, moved / moved.sum(axis=-1, keepdims=True))

    def gradient(self, statistics: Statistics) -> Floats:
        counts = getattr(statistics, self.counts_name)
        expected = getattr(self.model, self.name) * counts.sum(axis=-1, keepdims=True)
        return PROBABILITY_PACE * (counts - expected)


class MmiParameters:
    """All of a model's free parameters as one vector. Those left out of `update` keep their bits.

    `statistics` are the model's own class's: they tell how much data holds each coordinate.
    """

    def __init__(self, model: Any, statistics: Statistics) -> None:
        def is_free(name: str) -> bool:
            names = [model.update] if isinstance(model.update, str) else model.update
            return names is None or name in names

        self.parts: list[Means | Variances | Probabilities] = []
        distributions = {"transmat": "transitions", "emissionprob": "emissions"}
        if isinstance(model, GaussianHMM):
            distributions = {"transmat": "transitions", "weights": "counts"}
            if is_free("means"):
                self.parts.append(Means(model, statistics))
            if is_free("covariances") and model.covariance_type == "diag":
                self.parts.append(Variances(model, statistics))
        for name, counts_name in distributions.items():
            if is_free(name):
                self.parts.append(Probabilities(model, statistics, name, counts_name))
        self.counts = _flatten([part.counts for part in self.parts])

    def move(self, point: Floats) -> None:
        for part in self.parts:
            own, point = np.split(point, [part.counts.size])
            part.move(own.reshape(part.counts.shape))

    def gradient(self, statistics: Statistics) -> Floats:
        """Of the weighted log-likelihood that `statistics` sum, at the present point."""
        return _flatten([part.gradient(statistics) for part in self.parts])


def _flatten(arrays: list[Floats]) -> Floats:
    return np.concatenate([np.empty(0), *(array.ravel() for array in arrays)])
