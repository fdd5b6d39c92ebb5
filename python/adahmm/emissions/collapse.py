"""What Gaussians gain by closing in on tied values, where the likelihood has no bound."""

import numpy as np

from adahmm import core
from adahmm._support.resources import ONE_THREAD
from adahmm.emissions.covariances import covariance_type
from adahmm.emissions.factors import Gaussians
from adahmm.emissions.prior import Prior

# In units of the floor: a Gaussian is on it, and the values that it holds are tied.
_ON_FLOOR, _TIED = 1.01, 1e-4
# A floor above this fraction of the spread is a user's statement of the data's resolution.
_HIGHEST_BARE_FLOOR = 1e-4
_PASSING_FRAMES = 10


def count_on_floor(gaussians: Gaussians, floor: np.ndarray) -> np.ndarray:
    """(states, parts) the directions in which each Gaussian is as narrow as it may be."""
    kind = covariance_type(gaussians.covariance_type)
    expanded = kind.expand(gaussians.covariances, gaussians.means.shape)
    return kind.count_narrow(expanded, _ON_FLOOR * floor)


def gaussian_collapse_penalties(
    gaussians: Gaussians, moments: np.ndarray, floor: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """(states,) nats, for some Gaussians and their moments.

    A Gaussian has collapsed in each direction in which it lies on the floor and its frames are
    tied. A cluster that is merely tight has not, nor has any in a direction that all data lacks.
    """
    means, kind = gaussians.means, covariance_type(gaussians.covariance_type)
    fraction, on_floor = float((floor / spread).max()), count_on_floor(gaussians, floor)
    if fraction > _HIGHEST_BARE_FLOOR or not on_floor.any():
        return np.zeros(len(means))
    counts = moments[..., 0]
    _, centres, widths = core.native.update_gaussians(
        gaussians, moments, Prior(), None, True, _TIED**2 * floor, ONE_THREAD
    )
    widths = kind.expand(widths, means.shape)
    shares = counts / counts.sum()
    offsets = centres - np.tensordot(shares, centres, 2)
    between = kind.outer(offsets)
    lacking = kind.count_narrow(np.tensordot(shares, widths + between, 2), _TIED * floor)
    tied = np.minimum(on_floor, kind.count_narrow(widths, _TIED * floor))
    return (counts * np.maximum(tied - lacking, 0)).sum(axis=1) * (-0.5 * np.log(fraction))


def passing_shares(frames: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """(states,) how much of a collapse penalty to charge, given counts of frames and of repeats.

    A state that picks out a tied value comes and goes. One that holds a value for long, as in
    silence, is a true regime. So only the first frames of each stay count.
    """
    leaving = 1 - np.divide(repeats, frames, out=np.zeros(len(frames)), where=frames > 0)
    return np.minimum(_PASSING_FRAMES * leaving, 1)
