"""The Gaussian mixture."""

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
from adahmm.models.covariances import infer_covariance_type
from adahmm.models.gaussian import GaussianModel
from adahmm.models.starts.rescalings import views
from adahmm.models.starts.sample import Sample, sample_rows
from adahmm.models.statistics import Statistics
from adahmm.storage import stored


@stored("GaussianMixture")
class GaussianMixture(GaussianModel):
    """A Gaussian mixture, used like scikit-learn's. NaN marks a missing value.

    The arguments after `n_components` are those of `GaussianHMM`. `sample_weight` is per row.

    Attributes:
        weights_: (components,).
        means_: (components, features).
        covariances_: (components, features) if diag, (components, features, features) if full,
            (features, features) if tied, (components,) if spherical.
    """

    _parameter_names = ("weights", "means", "covariances")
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
        variance_floor: float | ArrayLike = 1e-6,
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

    def _grid(self) -> tuple[int, ...]:
        return (check_integer("n_components", self.n_components),)

    def _as_corpus(self, X: Any, lengths: ArrayLike | None) -> Corpus:
        # As in scikit-learn, 1-D arrays of one length are rows, not sequences of one feature.
        if isinstance(X, list | tuple) and X and getattr(X[0], "ndim", None) == 1:
            is_table = len({getattr(row, "shape", None) for row in X}) == 1
            if is_table and not isinstance(X[0], np.memmap):
                X = np.ma.stack(X) if any(map(np.ma.is_masked, X)) else np.stack(X)
        return super()._as_corpus(X, lengths)

    def _emission(self, axis: int = 0) -> tuple[Any, ...]:
        """The components as the parts of one state or, with `axis=1`, as a state each."""
        weights, means, covariances = (np.asarray(part) for part in super()._emission()[:3])
        widen = np.s_[:, None] if axis else np.s_[None]
        return (
            (np.ones_like(weights) if axis else weights)[widen],
            means[widen],
            covariances if self._kind.is_shared else covariances[widen],
            self.covariance_type,
        )

    def _sample(self, corpus: Corpus, counted: Selection, weights: np.ndarray | None) -> Sample:
        return sample_rows(corpus, counted, weights, self._least_sample(), self._outliers(corpus))

    def _propose(self, sample: Sample, rng: np.random.Generator) -> Iterator[dict[str, np.ndarray]]:
        if "means" in (self.init or ()):
            yield self._blank_start()
            return
        states = np.zeros(len(sample.frames), dtype=np.int64)
        for view in views(sample.frames, self.centre_, self.spread_, followed=states[:0]):
            yield self._start_from_states(sample, view, states, rng)

    def _expect_part(self, part: Sequences, weights: np.ndarray | None) -> Statistics:
        log_likelihood, moments = core.native.mixture_statistics(
            part.data, self._emission(), self._threads, weights
        )
        frames = part.n_frames if weights is None else weights.sum()
        return self._package(
            log_likelihood, frames, np.zeros(1), np.zeros((1, 1)), emissions=moments
        )

    def _row_scores(self, part: Sequences, _: None) -> np.ndarray:
        return self._emission_scores(part)[:, 0]

    def _assign(self, part: Sequences, soft: bool) -> np.ndarray:
        found = core.native.assign(part.data, self._emission(1), self.weights_, self._threads, soft)
        return found[soft]

    def _log_likelihood(self, corpus: Corpus) -> float:
        return float(sum(corpus.map(lambda part, _: self._emission_scores(part).sum())))

    def score(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> float:
        """The mean log-likelihood of a row, as in scikit-learn."""
        corpus = self._read(X, lengths)
        return self._log_likelihood(corpus) / corpus.n_frames

    def score_samples(self, X: Any, *, lengths: ArrayLike | None = None) -> Any:
        """(rows,) log-likelihoods."""
        return self._per_frame(self._read(X, lengths), 1, self._row_scores)

    def predict(self, X: Any, *, lengths: ArrayLike | None = None) -> Any:
        """(rows,) likeliest components."""
        return self._per_frame(self._read(X, lengths), 1, lambda part, _: self._assign(part, False))

    def predict_proba(self, X: Any, *, lengths: ArrayLike | None = None) -> Any:
        """(rows, components) posteriors."""
        corpus = self._read(X, lengths)
        return self._per_frame(corpus, len(self.weights_), lambda part, _: self._assign(part, True))

    def fit_predict(self, X: Any, y: Any = None, *, sample_weight: ArrayLike | None = None) -> Any:
        """Fit, then return each row's likeliest component."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """(n_samples, features) rows, and the component of each."""
        self._require_fitted()
        require_memory(32 * check_integer("n_samples", n_samples), f"{n_samples} rows")
        rng = make_rng(self.random_state if random_state is None else random_state)
        return self._draw(np.zeros(n_samples, dtype=np.int64), rng)
