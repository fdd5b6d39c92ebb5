"""The Gaussian mixture."""

import functools
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences
from adahmm._data.spread import Selection
from adahmm._support.checks import as_floats, check_integer
from adahmm._support.estimator import make_rng
from adahmm._support.resources import require_memory
from adahmm.emissions.base import Parameters, Threads, Training
from adahmm.emissions.covariances import infer_covariance_type
from adahmm.emissions.gaussian import Gaussian
from adahmm.emissions.prior import Prior
from adahmm.models.emitting import EmittingModel
from adahmm.models.gaussian_attributes import GaussianAttributes
from adahmm.models.parameters import Derived
from adahmm.models.starts.proposals import start_gaussians
from adahmm.models.starts.rescalings import rescalings
from adahmm.models.starts.sample import Sample, sample_rows
from adahmm.models.statistics import Statistics
from adahmm.storage import stored


class _Components(Gaussian):
    """The Gaussians of one state, whose parameters have no axis for the state."""

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        return self.shapes_for((check_integer("n_components", self.n_mix), self.width))

    def arguments(self, p: Parameters) -> tuple[Any, ...]:
        """The components as the parts of one state."""
        covariances = p["covariances"] if self.tied else p["covariances"][None]
        return p["weights"][None], p["means"][None], covariances, self.covariance_type

    def maximise(
        self, p: Parameters, statistics: Any, names: Collection[str], prior: Prior, threads: Threads
    ) -> Parameters:
        new = super().maximise(p, statistics, names, prior, threads)
        return {name: value.reshape(p[name].shape) for name, value in new.items()}


@stored("GaussianMixture")
class GaussianMixture(GaussianAttributes, EmittingModel):
    """A Gaussian mixture, used like scikit-learn's. NaN marks a missing value.

    The arguments after `n_components` are those of `GaussianHMM`. `sample_weight` is per row.

    Attributes:
        weights_: (components,).
        means_: (components, features).
        covariances_: (components, features) if diag, (components, features, features) if full,
            (features, features) if tied, (components,) if spherical.
    """

    _weight_unit = "row"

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

    @Derived
    def _family(self) -> Any:
        kind, floor = self.covariance_type, self.variance_floor
        return self._recall(
            _Components(self.n_components, covariance_type=kind, variance_floor=floor)
        )

    @property
    def _n_emitters(self) -> int:
        return 1

    def _prepare(self, corpus: Corpus, counted: Selection, given: Mapping[str, np.ndarray]) -> None:
        check_integer("n_components", self.n_components)
        family = self._family
        family.learn(Training(corpus, counted, 1, given, self._threads))
        self._adopt(family)

    def _as_corpus(self, X: Any, lengths: ArrayLike | None) -> Corpus:
        # As in scikit-learn, 1-D arrays of one length are rows, not sequences of one feature.
        if isinstance(X, list | tuple) and X and getattr(X[0], "ndim", None) == 1:
            is_table = len({getattr(row, "shape", None) for row in X}) == 1
            if is_table and not isinstance(X[0], np.memmap):
                X = np.ma.stack(X) if any(map(np.ma.is_masked, X)) else np.stack(X)
        return super()._as_corpus(X, lengths)

    def _sample(self, corpus: Corpus, counted: Selection, weights: np.ndarray | None) -> Sample:
        return sample_rows(corpus, counted, weights, self._least_sample(), self._outliers)

    def _propose(self, sample: Sample, rng: np.random.Generator) -> Iterator[dict[str, np.ndarray]]:
        family = self._family
        if "means" in (self.init or ()):
            yield family.rough(1, rng)
            return
        states = np.zeros(len(sample.frames), dtype=np.int64)
        for rescaling in rescalings(sample.frames, self.centre_, self.spread_, lengths=None):
            shape = family.shapes(1)["means"]
            yield start_gaussians(family, shape, sample, rescaling, states, rng, self._threads)

    def _expect_part(
        self, p: Parameters, part: Sequences, weights: np.ndarray | None
    ) -> Statistics:
        family = self._family
        log_likelihood, sums = core.native.mixture_statistics(
            part.data, family.factors(p, part), self._threads, weights
        )
        frames = part.n_frames if weights is None else weights.sum()
        emissions = family.collect(p, iter(sums), part)
        return Statistics(log_likelihood, frames, np.zeros(1), np.zeros((1, 1)), emissions)

    def _state_weights(
        self, p: Parameters, part: Sequences, weights: np.ndarray | None
    ) -> np.ndarray:
        return np.ones((part.n_frames, 1)) if weights is None else weights[:, None]

    def _row_scores(self, p: Parameters, part: Sequences, _: None) -> np.ndarray:
        return self._emission_scores(p, part)[:, 0]

    def _assign(self, p: Parameters, part: Sequences, _: None, soft: bool = False) -> np.ndarray:
        means, covariances = p["means"][:, None], p["covariances"]
        apart = covariances if self._family.tied else covariances[:, None]
        factor = "gaussians", None, np.ones((len(means), 1)), means, apart, self.covariance_type
        return core.native.assign(part.data, (factor,), p["weights"], self._threads, soft)[soft]

    def _log_likelihood(self, p: Parameters, corpus: Corpus) -> float:
        return float(corpus.total(lambda part, _: self._emission_scores(p, part).sum()))

    def score(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> float:
        """The mean log-likelihood of a row, as in scikit-learn."""
        p, corpus = self._read(X, lengths)
        return self._log_likelihood(p, corpus) / corpus.n_frames

    def score_samples(self, X: Any, *, lengths: ArrayLike | None = None) -> Any:
        """(rows,) log-likelihoods."""
        return self._per_frame(*self._read(X, lengths), 1, self._row_scores)

    def predict(self, X: Any, *, lengths: ArrayLike | None = None) -> Any:
        """(rows,) likeliest components."""
        return self._per_frame(*self._read(X, lengths), 1, self._assign)

    def predict_proba(self, X: Any, *, lengths: ArrayLike | None = None) -> Any:
        """(rows, components) posteriors."""
        posteriors = functools.partial(self._assign, soft=True)
        return self._per_frame(*self._read(X, lengths), len(self.weights_), posteriors)

    def fit_predict(self, X: Any, y: Any = None, *, sample_weight: ArrayLike | None = None) -> Any:
        """Fit, then return each row's likeliest component."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """(n_samples, features) rows, and the component of each."""
        self._require_fitted()
        require_memory(32 * check_integer("n_samples", n_samples), f"{n_samples} rows")
        rng = make_rng(self.random_state if random_state is None else random_state)
        return self._family.draw_parts(self._bound()[1], np.zeros(n_samples, dtype=np.int64), rng)
