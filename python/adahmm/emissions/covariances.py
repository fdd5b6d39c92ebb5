"""The four covariance types, and the only place in Python that tells them apart."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from adahmm._support.blas import serial_blas
from adahmm._support.checks import check_choice


@dataclass(frozen=True)
class CovarianceType:
    name: str
    is_shared: bool
    """One value serves every Gaussian."""
    feature_axes: int
    """0 for a number, 1 for a diagonal, 2 for a matrix."""

    @property
    def is_diagonal(self) -> bool:
        """Whether each Gaussian has a variance of its own for each feature, and nothing else."""
        return self.feature_axes == 1

    @property
    def domain(self) -> Literal["matrix", "positive"]:
        return "matrix" if self.feature_axes == 2 else "positive"

    def expanded_size(self, n_features: int) -> int:
        """The values that `expand` gives each Gaussian."""
        return n_features ** max(self.feature_axes, 1)

    def require_symmetric(self, covariances: np.ndarray) -> None:
        if self.feature_axes < 2:
            return
        deviations = np.sqrt(np.abs(np.diagonal(covariances, axis1=-2, axis2=-1)))
        allowed = 1e-5 * deviations[..., None] * deviations[..., None, :]
        if (np.abs(covariances - np.swapaxes(covariances, -1, -2)) > allowed).any():
            raise ValueError("covariances must be symmetric matrices")

    def shape(self, means_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (() if self.is_shared else means_shape[:-1]) + means_shape[-1:] * self.feature_axes

    def from_variances(self, variances: np.ndarray, means_shape: tuple[int, ...]) -> np.ndarray:
        """Uncorrelated covariances, from variances that broadcast to the means' shape."""
        each = np.full(means_shape, variances)
        if self.is_shared:
            each = each.reshape(-1, means_shape[-1]).min(axis=0)
        if self.feature_axes == 2:
            return each[..., None] * np.eye(means_shape[-1])
        return each if self.feature_axes else each.mean(axis=-1)

    def expand(self, covariances: np.ndarray, means_shape: tuple[int, ...]) -> np.ndarray:
        """A diagonal or matrix for each Gaussian. It may be a view, and must not be changed."""
        if self.is_shared:
            return np.broadcast_to(covariances, means_shape + means_shape[-1:])
        if self.feature_axes:
            return covariances
        return np.broadcast_to(covariances[..., None], means_shape)

    def untie(
        self, covariances: np.ndarray, means_shape: tuple[int, ...]
    ) -> tuple[np.ndarray, str]:
        """The same covariances and their type, in a form that has a value for each Gaussian."""
        if self.is_shared:
            return self.expand(covariances, means_shape), "full"
        return covariances, self.name

    def variances(self, covariances: np.ndarray, means_shape: tuple[int, ...]) -> np.ndarray:
        """The diagonal for each Gaussian, shaped like the means."""
        expanded = self.expand(covariances, means_shape)
        return np.diagonal(expanded, axis1=-2, axis2=-1) if self.feature_axes == 2 else expanded

    def set_variances(
        self, covariances: np.ndarray, features: np.ndarray, variances: np.ndarray
    ) -> None:
        """Give some features these variances in every Gaussian, if each has one of its own."""
        if self.feature_axes:
            diagonal: Any = (..., *[features] * self.feature_axes)
            covariances[diagonal] = variances

    def roots(
        self, covariances: np.ndarray, means_shape: tuple[int, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each Gaussian's Cholesky factor and its inverse, in the form that `expand` gives."""
        expanded = self.expand(covariances, means_shape)
        if self.feature_axes < 2:
            deviations = np.sqrt(expanded)
            return deviations, 1 / deviations
        with serial_blas():
            factors = np.linalg.cholesky(expanded)
            return factors, np.linalg.inv(factors)

    def multiply(self, expanded: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Each Gaussian's diagonal or matrix, times its vector."""
        if self.feature_axes < 2:
            return expanded * vectors
        return np.einsum("...ij,...j->...i", expanded, vectors)

    def matrices(self, covariances: np.ndarray, means_shape: tuple[int, ...]) -> np.ndarray:
        """A matrix for each Gaussian."""
        expanded = self.expand(covariances, means_shape)
        return expanded if self.feature_axes == 2 else expanded[..., None] * np.eye(means_shape[-1])

    def outer(self, vectors: np.ndarray) -> np.ndarray:
        """Each vector's product with itself, in the form that `expand` gives."""
        return vectors[..., None] * vectors[..., None, :] if self.feature_axes == 2 else vectors**2

    def is_surely_above(
        self, covariances: np.ndarray, means_shape: tuple[int, ...], floor: np.ndarray
    ) -> bool:
        """Whether the variances alone show that no direction is below the `floor`."""
        return self.feature_axes < 2 and not np.count_nonzero(
            self.expand(covariances, means_shape) < floor
        )

    def count_narrow(self, expanded: np.ndarray, limit: np.ndarray) -> np.ndarray:
        """In how many directions each diagonal or matrix is below the variances `limit`."""
        if self.feature_axes == 2:
            roots = np.sqrt(limit)
            return (np.linalg.eigvalsh(expanded / roots / roots[:, None]) < 1).sum(axis=-1)
        return (expanded < (limit if self.feature_axes else limit.mean())).sum(axis=-1)

    def precisions(self, covariances: np.ndarray, means_shape: tuple[int, ...]) -> np.ndarray:
        """Each Gaussian's inverse, in the form that `expand` gives."""
        _, inverses = self.roots(covariances, means_shape)
        if self.feature_axes < 2:
            return inverses**2
        return np.einsum("...ki,...kj->...ij", inverses, inverses)

    def gradient(self, precisions: np.ndarray, observed: np.ndarray, second: np.ndarray) -> Any:
        """(P S P - n P) / 2, for the precision P and the sum S of n frames' squared residuals."""
        if self.feature_axes < 2:
            each = (precisions * second - observed) * precisions / 2
            return each if self.feature_axes else each.sum(axis=-1)
        scaled = np.einsum("...ik,...kj->...ij", precisions, second.reshape(precisions.shape))
        each = (
            np.einsum("...ik,...kj->...ij", scaled, precisions) - observed[..., None] * precisions
        )
        return each.reshape(-1, *each.shape[-2:]).sum(axis=0) / 2 if self.is_shared else each / 2


COVARIANCE_TYPES = {
    kind.name: kind
    for kind in (
        CovarianceType("diag", False, 1),
        CovarianceType("full", False, 2),
        CovarianceType("spherical", False, 0),
        CovarianceType("tied", True, 2),
    )
}


def covariance_type(name: str) -> CovarianceType:
    return COVARIANCE_TYPES[check_choice("covariance_type", name, COVARIANCE_TYPES)]


def infer_covariance_type(covariances: np.ndarray, means_shape: tuple[int, ...]) -> str:
    """The type that has this shape. Where several do, the first in the table."""
    shapes = {name: kind.shape(means_shape) for name, kind in COVARIANCE_TYPES.items()}
    for name, shape in shapes.items():
        if covariances.shape == shape:
            return name
    raise ValueError(f"covariances must have one of the shapes {shapes}, not {covariances.shape}")
