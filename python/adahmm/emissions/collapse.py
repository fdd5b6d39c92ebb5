"""What Gaussians gain by closing in on tied values, where the likelihood has no bound."""

from typing import Any

import numpy as np

from adahmm import core
from adahmm.emissions.covariances import CovarianceType, covariance_type
from adahmm.emissions.prior import Prior

# In units of the floor: a Gaussian is on it, and the values that it holds are tied.
_ON_FLOOR, _TIED = 1.01, 1e-4
# A floor above this fraction of the spread is a user's statement of the data's resolution.
_HIGHEST_BARE_FLOOR = 1e-4


def count_on_floor(gaussians: tuple[Any, ...], floor: np.ndarray) -> np.ndarray:
    """(states, parts) the directions in which each Gaussian is as narrow as it may be."""
    _, means, covariances, name = gaussians
    kind = covariance_type(name)
    return _count_narrow(kind, kind.expand(covariances, means.shape), _ON_FLOOR * floor)


def gaussian_windfalls(
    gaussians: tuple[Any, ...], moments: np.ndarray, floor: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """(states,) nats, for the kernels' (weights, means, covariances, type) and their moments.

    A Gaussian has collapsed in each direction in which it lies on the floor and its frames are
    tied. A cluster that is merely tight has not, nor has any in a direction that all data lacks.
    """
    _, means, _, name = gaussians
    kind, fraction = covariance_type(name), float((floor / spread).max())
    on_floor = count_on_floor(gaussians, floor)
    if fraction > _HIGHEST_BARE_FLOOR or not on_floor.any():
        return np.zeros(len(means))
    rows, counts = moments.reshape(-1, moments.shape[-1]), moments[..., 0]
    centres, widths = core.native.update_gaussians(
        gaussians, rows, Prior(), True, _TIED**2 * floor, (1, False)
    )
    widths = kind.expand(widths, means.shape)
    shares = counts / counts.sum()
    offsets = centres - np.tensordot(shares, centres, 2)
    between = offsets[..., None] * offsets[..., None, :] if kind.feature_axes == 2 else offsets**2
    lacking = _count_narrow(kind, np.tensordot(shares, widths + between, 2), _TIED * floor)
    tied = np.minimum(on_floor, _count_narrow(kind, widths, _TIED * floor))
    return (counts * np.maximum(tied - lacking, 0)).sum(axis=1) * (-0.5 * np.log(fraction))


def _count_narrow(kind: CovarianceType, covariances: np.ndarray, limit: np.ndarray) -> np.ndarray:
    """In how many directions each of some diagonals or matrices is below the variances `limit`."""
    if kind.feature_axes == 2:
        roots = np.sqrt(limit)
        return (np.linalg.eigvalsh(covariances / roots / roots[:, None]) < 1).sum(axis=-1)
    return (covariances < (limit if kind.feature_axes else limit.mean())).sum(axis=-1)
