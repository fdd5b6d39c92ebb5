"""The HMM with a Gaussian mixture in each state."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from adahmm._support.checks import as_floats, check_integer
from adahmm.models.covariances import infer_covariance_type
from adahmm.models.gaussian import GaussianModel
from adahmm.models.hmm import HMM
from adahmm.models.starts.clustering import (
    LARGEST_SPECTRAL,
    group_by_neighbours,
    kmeans,
    pair_counts,
)
from adahmm.models.starts.rescalings import views
from adahmm.models.starts.sample import Sample
from adahmm.models.topology import arrange, equal_slices, is_ordered
from adahmm.storage import stored


@stored("GaussianHMM")
class GaussianHMM(HMM, GaussianModel):
    """A hidden Markov model with `n_mix` Gaussians in each of `n_states` states.

    NaN marks a missing value. Features need no standardising.

    Args:
        covariance_type: "diag", "full", "spherical", or "tied" (one matrix for all Gaussians).
        topology: "ergodic", "left-right" (start in state 0, then stay or step on), or a Boolean
            matrix of the allowed transitions.
        max_iter: The most EM iterations.
        tol: Stop once an iteration gains fewer nats than this per frame. With 0, run `max_iter`.
        n_init: Fit this many times from different starts, and keep the likeliest.
        init: Starting values by name, such as `{"means": ...}`. The rest are found from the data.
        update: The names of the parameters that `fit` may change; all of them if None.
        variance_floor: The least variance, as a fraction of each feature's spread, or as an array
            of one absolute value per feature.
        warm_start: Start `fit` from the last fit.
        random_state: A seed or numpy generator.
        n_jobs: Threads; by default, the cores that this process may use.
        verbose: Show a progress bar; by default, only on long work in a terminal or notebook.

    Attributes:
        startprob_: (states,).
        transmat_: (states, states).
        weights_: (states, mix).
        means_: (states, mix, features).
        covariances_: (states, mix, features) if diag, (states, mix, features, features) if full,
            (features, features) if tied, (states, mix) if spherical.
        history_: (n_iter_,) log-likelihoods, each before that iteration's update.
        converged_: Whether `tol` was met.
    """

    _parameter_names = ("startprob", "transmat", "weights", "means", "covariances")

    def __init__(
        self,
        n_states: int = 1,
        n_mix: int = 1,
        *,
        covariance_type: str = "diag",
        topology: str | ArrayLike = "ergodic",
        max_iter: int = 300,
        tol: float = 1e-4,
        n_init: int = 1,
        init: Mapping[str, ArrayLike] | None = None,
        update: Collection[str] | None = None,
        variance_floor: float | ArrayLike = 1e-6,
        warm_start: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_states = n_states
        self.n_mix = n_mix
        self.covariance_type = covariance_type
        self.topology = topology
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.init = init
        self.update = update
        self.variance_floor = variance_floor
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @classmethod
    def from_params(
        cls,
        startprob: ArrayLike,
        transmat: ArrayLike,
        weights: ArrayLike,
        means: ArrayLike,
        covariances: ArrayLike,
        **options: Any,
    ) -> Self:
        """A ready model. The values are kept in `init`, so each `fit` starts from them.

        The covariance type follows from the shape. A square array counts as spherical where it
        could also be tied.
        """
        given = (startprob, transmat, weights, means, covariances)
        init = {n: as_floats(n, v) for n, v in zip(cls._parameter_names, given, strict=True)}
        shape = init["means"].shape
        if len(shape) != 3:
            raise ValueError(
                f"means must have the shape (states, mix, features), not {shape}: with one "
                "Gaussian in a state, write means[:, None], and likewise for covariances"
            )
        if "covariance_type" not in options:
            options["covariance_type"] = infer_covariance_type(init["covariances"], shape)
        return cls(shape[0], shape[1], init=init, **options)._make_ready(shape[2])

    def _grid(self) -> tuple[int, ...]:
        return check_integer("n_states", self.n_states), check_integer("n_mix", self.n_mix)

    def _propose(self, sample: Sample, rng: np.random.Generator) -> Iterator[dict[str, np.ndarray]]:
        if "means" in (self.init or ()):
            yield self._start_chain(sample, None) | self._blank_start()
            return
        scaled = views(sample.frames, self.centre_, self.spread_, sample.followed)
        for number, view in enumerate(scaled):
            for states in self._guess_states(sample, view.points, number == 0, rng):
                emissions = self._start_from_states(sample, view, states, rng)
                yield self._start_chain(sample, states) | emissions

    def _guess_states(
        self, sample: Sample, points: np.ndarray, is_first: bool, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """Yield a state for each frame: by time, by neighbours in time, and by distance."""

        def cluster(count: int) -> np.ndarray:
            weights = sample.frame_weights
            return kmeans(
                points, count, sample_weight=weights, random_state=rng, n_jobs=self.n_jobs
            )[1]

        allowed, count = self._allowed(), self.n_states * self.n_mix
        if is_first and is_ordered(allowed):
            yield equal_slices(sample, self.n_states)
        by_neighbours = self.n_states > 1 and self.n_mix > 1 and count <= LARGEST_SPECTRAL
        if by_neighbours:
            labels = cluster(count)
            pairs = pair_counts(labels, sample.followed, count)
            yield arrange(group_by_neighbours(pairs, self.n_states, rng)[labels], sample, allowed)
        if not by_neighbours or (is_first and not is_ordered(allowed)):
            yield arrange(cluster(self.n_states), sample, allowed)
