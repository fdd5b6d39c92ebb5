"""The Gaussian mixture."""

import functools
from collections.abc import Collection, Mapping
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from adahmm import core
from adahmm._data.corpus import as_corpus
from adahmm._data.sequences import Corpus, Sequences
from adahmm._data.spread import Selection
from adahmm._support.checks import as_floats, check_integer
from adahmm._support.resources import Threads, kernel_threads, require_memory
from adahmm.emissions.base import Parameters, Training
from adahmm.emissions.covariances import infer_covariance_type
from adahmm.emissions.factors import Gaussians
from adahmm.emissions.gaussian import Gaussian
from adahmm.emissions.prior import Prior
from adahmm.models import inference
from adahmm.models.chains.plain import NoChain, PlainChain
from adahmm.models.estimator import EMEstimator, restore_learnt
from adahmm.models.model import Model
from adahmm.models.topology import Topology
from adahmm.storage import stored


class _Components(Gaussian):
    """The Gaussians of one state, whose parameters have no axis for the state."""

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        return self.shapes_for((check_integer("n_components", self.n_mix), self.width))

    def conform(self, p: Parameters) -> Parameters:
        return p

    def gaussians(self, p: Parameters) -> Gaussians:
        """The components as the parts of one state."""
        covariances = p["covariances"] if self.tied else p["covariances"][None]
        return Gaussians(p["weights"][None], p["means"][None], covariances, self.covariance_type)

    def maximise(
        self, p: Parameters, statistics: Any, names: Collection[str], prior: Prior, threads: Threads
    ) -> Parameters:
        new = super().maximise(p, statistics, names, prior, threads)
        return {name: value.reshape(p[name].shape) for name, value in new.items()}


@stored("GaussianMixture", "centre_", "spread_", "weights_", "means_", "covariances_")
class GaussianMixture(EMEstimator):
    """A Gaussian mixture, used like scikit-learn's. NaN marks a missing value.

    The arguments after `n_components` are those of `GaussianHMM`. `sample_weight` is per row.

    Attributes:
        weights_: (components,).
        means_: (components, features).
        covariances_: (components, features) if diag, (components, features, features) if full,
            (features, features) if tied, (components,) if spherical.
    """

    weights_: np.ndarray
    means_: np.ndarray
    covariances_: np.ndarray

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "diag",
        max_iter: int = 300,
        tol: float = 1e-4,
        n_init: int = 1,
        init: Mapping[str, ArrayLike] | None = None,
        update: Collection[str] | None = None,
        variance_floor: float | ArrayLike | None = None,
        warm_start: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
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
        cls, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike, **options: Any
    ) -> Self:
        """A ready model. The values are kept in `init`, so each `fit` starts from them.

        The covariance type follows from the shape. A square array counts as diag where it could
        also be tied.
        """
        given = {"weights": weights, "means": means, "covariances": covariances}
        init = {name: as_floats(name, value) for name, value in given.items()}
        shape = init["means"].shape
        if len(shape) != 2:
            raise ValueError(f"means must have the shape (components, features), not {shape}")
        if "covariance_type" not in options:
            options["covariance_type"] = infer_covariance_type(init["covariances"], shape)
        return cls(shape[0], init=init, **options)._make_ready(shape[1])

    def score(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> float:
        """The mean log-likelihood of a row, as in scikit-learn."""
        model, corpus = self._read(X, lengths)
        return inference.log_likelihood(model, corpus) / corpus.n_frames

    def score_samples(self, X: Any, *, lengths: ArrayLike | None = None) -> Any:
        """(rows,) log-likelihoods."""
        return inference.per_frame(_row_scores, *self._read(X, lengths), 1)

    def predict(self, X: Any, *, lengths: ArrayLike | None = None) -> Any:
        """(rows,) likeliest components."""
        return inference.per_frame(_assign, *self._read(X, lengths), 1)

    def predict_proba(self, X: Any, *, lengths: ArrayLike | None = None) -> Any:
        """(rows, components) posteriors."""
        posteriors = functools.partial(_assign, soft=True)
        return inference.per_frame(posteriors, *self._read(X, lengths), len(self.weights_))

    def fit_predict(self, X: Any, y: Any = None, *, sample_weight: ArrayLike | None = None) -> Any:
        """Fit, then return each row's likeliest component."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """(n_samples, features) rows, and the component of each."""
        p, (_, family) = self._model().parameters, self._structure()
        require_memory(32 * check_integer("n_samples", n_samples), f"{n_samples} rows")
        return family.draw_parts(p, np.zeros(n_samples, dtype=np.int64), self._rng(random_state))

    def _structure(self) -> tuple[PlainChain, Any]:
        kind, floor = self.covariance_type, self.variance_floor
        family = _Components(self.n_components, covariance_type=kind, variance_floor=floor)
        return NoChain(), restore_learnt(family, self)

    def _topology(self) -> Topology:
        return Topology.of("ergodic", 1)

    def _prepare(self, corpus: Corpus, counted: Selection, given: Parameters) -> None:
        check_integer("n_components", self.n_components)
        _, family = self._structure()
        family.learn(Training(corpus, counted, 1, given, kernel_threads(self.n_jobs)))
        self.centre_, self.spread_ = family.centre_, family.spread_

    def _as_corpus(self, X: Any, lengths: ArrayLike | None, integers: bool) -> Corpus:
        # As in scikit-learn, 1-D arrays of one length are rows, not sequences of one feature.
        if isinstance(X, list | tuple) and X and getattr(X[0], "ndim", None) == 1:
            is_table = len({getattr(row, "shape", None) for row in X}) == 1
            if is_table and not isinstance(X[0], np.memmap):
                X = np.ma.stack(X) if any(map(np.ma.is_masked, X)) else np.stack(X)
        return as_corpus(X, lengths)


def _row_scores(model: Model, part: Sequences, _: None) -> np.ndarray:
    return inference.emission_scores(model, part)[:, 0]


def _assign(model: Model, part: Sequences, _: None, soft: bool = False) -> np.ndarray:
    """Each row's likeliest component or, if `soft`, the posterior of each."""
    family, p = cast(Gaussian, model.emission), model.parameters
    apart = (family.as_states(p),)
    likeliest, posteriors = core.native.assign(part, apart, p["weights"], model.threads, soft)
    return posteriors if soft else likeliest
