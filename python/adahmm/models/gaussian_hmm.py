"""The HMM with a Gaussian mixture in each state."""

from collections.abc import Collection, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from adahmm._support.checks import as_floats
from adahmm.emissions.base import Emission
from adahmm.emissions.covariances import infer_covariance_type
from adahmm.emissions.gaussian import Gaussian
from adahmm.models.composed import HMM
from adahmm.models.estimator import restore_learnt
from adahmm.storage import stored


@stored("GaussianHMM", "centre_", "spread_", "resolution_", "weights_", "means_", "covariances_")
class GaussianHMM(HMM):
    """A hidden Markov model with `n_mix` Gaussians in each of `n_states` states.

    NaN marks a missing value. Features need no standardising.

    Args:
        covariance_type: "diag", "full", "spherical", or "tied" (one matrix for all Gaussians).
        topology: "ergodic", "left-right" (start in state 0, then stay or step on), or a Boolean
            matrix of the allowed transitions.
        start: "free", or "stationary" to tie `startprob_` to the stationary distribution.
        fixed: Values that `fit` must keep, by name: one number for all entries, or an array with
            NaN for those that stay free.
        tied: The names of parameters that all states share, or a dict from a name to groups of
            states that do, such as `{"covariances": [[0, 1]]}`.
        id_column: A column that names the sequences in one long data frame.
        max_iter: The most EM iterations.
        tol: Stop once fewer nats than this per frame seem left to gain. With 0, run `max_iter`
            steps of plain EM.
        search: Race several starts, and end a small fit at the very peak. Without it, that is a few
            times as quick, and more often ends at a poorer optimum.
        n_init: Fit this many times from different starts, and keep the likeliest.
        init: Starting values by name, such as `{"means": ...}`. The rest are found from the data.
        update: The names of the parameters that `fit` may change; all of them if None.
        variance_floor: The least variance, as a fraction of each feature's spread, or as an array
            of one absolute value per feature. None is 1e-6, or what suits a classifier or
            recogniser that is given this model.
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

    weights_: np.ndarray
    means_: np.ndarray
    covariances_: np.ndarray

    def __init__(
        self,
        n_states: int = 1,
        n_mix: int = 1,
        *,
        covariance_type: str = "diag",
        topology: str | ArrayLike = "ergodic",
        start: str = "free",
        fixed: Mapping[str, ArrayLike] | None = None,
        tied: Any = None,
        id_column: str | None = None,
        max_iter: int = 300,
        tol: float = 1e-4,
        search: bool = True,
        n_init: int = 1,
        init: Mapping[str, ArrayLike] | None = None,
        update: Collection[str] | None = None,
        variance_floor: float | ArrayLike | None = None,
        warm_start: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_states = n_states
        self.n_mix = n_mix
        self.covariance_type = covariance_type
        self.topology = topology
        self.start = start
        self.fixed = fixed
        self.tied = tied
        self.id_column = id_column
        self.max_iter = max_iter
        self.tol = tol
        self.search = search
        self.n_init = n_init
        self.init = init
        self.update = update
        self.variance_floor = variance_floor
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @classmethod
    def from_params(  # type: ignore[override]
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
        names = ("startprob", "transmat", "weights", "means", "covariances")
        given = (startprob, transmat, weights, means, covariances)
        init = {n: as_floats(n, v) for n, v in zip(names, given, strict=True)}
        shape = init["means"].shape
        if len(shape) != 3:
            raise ValueError(
                f"means must have the shape (states, mix, features), not {shape}: with one "
                "Gaussian in a state, write means[:, None], and likewise for covariances"
            )
        if "covariance_type" not in options:
            options["covariance_type"] = infer_covariance_type(init["covariances"], shape)
        return cls(shape[0], shape[1], init=init, **options)._make_ready(shape[2])

    def _new_emission(self) -> Gaussian:
        floor = self.variance_floor
        return Gaussian(self.n_mix, covariance_type=self.covariance_type, variance_floor=floor)

    def _ask_for(self, family: Any) -> None:
        self.variance_floor = family.floor({})

    def _emission(self) -> Emission:
        return restore_learnt(self._new_emission(), self)

    def _keep(self, family: Emission) -> None:
        self.centre_, self.spread_ = family.centre_, family.spread_
        self.__dict__.pop("resolution_", None)
        if np.any(family.resolution_):
            self.resolution_ = family.resolution_
