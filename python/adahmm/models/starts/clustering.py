"""Ways of grouping frames, for starting values."""

from typing import Any

import numpy as np

from adahmm import core
from adahmm._support.estimator import make_rng
from adahmm._support.resources import ONE_THREAD, Threads, kernel_threads

# Ctrl-C cannot stop an eigendecomposition, which takes about half a second at this size.
LARGEST_SPECTRAL = 1500


def kmeans(
    points: np.ndarray,
    n_clusters: int,
    *,
    sample_weight: np.ndarray | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """(clusters, features) centres and a label for each of the finite (n, features) `points`.

    Centre the points first: distances are worked out from products.
    """
    weights = np.ones(len(points)) if sample_weight is None else sample_weight
    return cluster(points, weights, n_clusters, make_rng(random_state), kernel_threads(n_jobs))


def cluster(
    points: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator, threads: Threads
) -> tuple[np.ndarray, np.ndarray]:
    """`kmeans`, with arguments that need no more reading."""
    return core.native.kmeans(points, weights, count, _seed(rng), threads)


def kmeans_within_states(
    points: np.ndarray,
    weights: np.ndarray,
    states: np.ndarray,
    grid: tuple[int, int],
    rng: np.random.Generator,
    threads: Threads,
    most: int | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cluster each state's points, or `most` of them. A state that has none takes all points.

    For a `grid` of (states, clusters), returns (*grid, features) centres, each cluster's share of
    its state, and the (features,) mean squared distances from the centres.
    """
    seed = _seed(rng)
    return core.native.kmeans_within(
        points, weights, states, *grid, most or len(points), seed, threads
    )


def group_by_neighbours(pairs: np.ndarray, n_groups: int, rng: np.random.Generator) -> np.ndarray:
    """A group for each label, so that a group's labels come before and after the same labels.

    Labels from one hidden state do just that, however far apart they lie, so the leading
    eigenvectors of the pair counts are constant within a state.
    """
    together = pairs + pairs.T
    masses = together.sum(axis=1) + 1
    roots = np.sqrt(masses)
    values, vectors = np.linalg.eigh(together / np.outer(roots, roots))
    leading = np.argsort(-np.abs(values), kind="stable")[:n_groups]
    # Rounded, so that the last bits of a threaded BLAS cannot decide anything.
    places = np.round(vectors[:, leading] * np.abs(values[leading]) / roots[:, None], 9)
    places /= np.linalg.norm(places, axis=1, keepdims=True) + 1e-9
    return cluster(places, masses, n_groups, rng, ONE_THREAD)[1]


def _seed(rng: np.random.Generator) -> int:
    """As `rng.integers(2**63)`, in a tenth of the time."""
    return rng.bit_generator.random_raw() >> 1
