"""The one EM loop, shared by the mixture and the HMMs."""

import copy
import functools
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from adahmm._data.sequences import Corpus, Sequences
from adahmm._data.spread import Selection
from adahmm._support.checks import check_integer, check_number
from adahmm._support.estimator import atomic_fit, make_rng
from adahmm._support.progress import Progress
from adahmm.emissions.base import Parameters
from adahmm.emissions.prior import Prior
from adahmm.models.ascent import Momentum, has_converged
from adahmm.models.starts.sample import Sample, counted_frames
from adahmm.models.statistics import Statistics
from adahmm.models.steps import SteppingModel
from adahmm.storage import stored_fields

# Nats a frame. Starts often reach one optimum with their states in different orders, and rounding
# must not choose among those.
_LEAST_LEAD = 1e-4

Rival = TypeVar("Rival")


class Climb(NamedTuple):
    """Where EM has led from one start."""

    parameters: Parameters
    counts: dict[str, Any]
    history: list[float]
    converged: bool


@stored_fields("converged_", "counts_", "history_", "n_iter_")
class EMModel(SteppingModel):
    """A model trained by expectation-maximisation."""

    max_iter: int
    tol: float
    n_init: int
    update: Collection[str] | None
    warm_start: bool
    random_state: Any
    verbose: bool | None

    _steady: ClassVar[tuple[str, ...]] = ("_family",)
    """The `Derived` properties that cannot change during a fit."""

    @property
    def _domains(self) -> Mapping[str, str]:
        """The kind of values of each parameter that momentum may carry on."""
        raise NotImplementedError

    def _begin_fit(self) -> None:
        """Drop whatever of the last fit the present arguments have no use for."""

    def _prepare(self, corpus: Corpus, counted: Selection, given: Mapping[str, np.ndarray]) -> None:
        """Check the sizes, and learn from the data what precedes any parameter."""

    def _sample(self, corpus: Corpus, counted: Selection, weights: np.ndarray | None) -> Sample:
        raise NotImplementedError

    def _least_sample(self) -> int:
        """The frames that a sample needs for a model of this size."""
        raise NotImplementedError

    def _outliers(self, corpus: Corpus) -> np.ndarray:
        """The positions of frames that the sample must include."""
        return np.arange(0)

    def _propose(self, sample: Sample, rng: np.random.Generator) -> Iterator[dict[str, np.ndarray]]:
        """Yield candidate starting values for every parameter."""
        raise NotImplementedError

    def _implied_statistics(self, p: Parameters, counts: dict[str, Any]) -> Statistics:
        """Statistics with these counts, of which `p` is the best fit."""
        raise NotImplementedError

    def _counts(self, statistics: Statistics) -> dict[str, np.ndarray]:
        return {"starts": statistics.starts, "transitions": statistics.transitions}

    def _floored(self, p: Parameters, names: Collection[str]) -> Parameters:
        """Bring starting values within the floors, or the first step could lower the objective."""
        raise NotImplementedError

    def _windfall(self, p: Parameters, corpus: Corpus, weights: np.ndarray | None) -> float:
        """The nats that the model owes to parts that have collapsed on tied values."""
        raise NotImplementedError

    def _in_order(self, climb: Climb) -> Climb:
        """With the states numbered in a way that the seed has no say in."""
        return climb

    def _with_y(self, y: Any, corpus: Corpus) -> Corpus:
        """The corpus, with whatever `y` says about it."""
        return corpus

    @atomic_fit
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        lengths: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train by EM. A weight of 2 counts like a repeat.

        For an HMM, `y` may give the state of each frame, arranged as `X` is, with -1 or NaN where
        it is unknown. A mixture ignores `y`.
        """
        check_integer("max_iter", self.max_iter, 0)
        check_integer("n_init", self.n_init)
        check_number("tol", self.tol)
        self._begin_fit()
        names = self._check_names("update", self.update, self._parameter_names)
        rng = make_rng(self.random_state)
        if self.warm_start and self.__sklearn_is_fitted__():
            given, corpus = self._read(X, lengths)
        else:
            given, corpus = self._given_parameters(), self._read_new(X, lengths)
        corpus = self._with_y(y, corpus)
        weights = self._check_weights(sample_weight, corpus)
        counted = counted_frames(corpus, weights, self._weight_unit)
        self._prepare(corpus, counted, given)
        if given:
            self._check_parameters(given)
        best = self._train(corpus, weights, counted, given, names, rng)
        self._set_parameters(best.parameters)
        self.counts_, self.converged_ = best.counts, best.converged
        self.history_, self.n_iter_ = np.array(best.history), len(best.history)
        if not self.converged_ and self.tol > 0 and self.max_iter > 0:
            warnings.warn(
                f"EM did not converge within max_iter={self.max_iter}: raise max_iter or tol",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def _train(
        self,
        corpus: Corpus,
        weights: np.ndarray | None,
        counted: Selection,
        given: dict[str, np.ndarray],
        names: Collection[str],
        rng: np.random.Generator,
    ) -> Climb:
        """The best fit. Starting values that are not `given` are found from the data."""
        is_given = given.keys() >= set(self._parameter_names)
        model = self._trainer(corpus)
        sample = None if is_given else model._sample(corpus, counted, weights)
        runs = 1 if is_given else self.n_init

        def run(bar: Progress) -> Climb:
            start = given if sample is None else model._start(sample, given, names, rng)
            return model._iterate(start, corpus, weights, names, bar)

        def merit(climb: Climb) -> float:
            return sum(climb.history[-1:]) - model._windfall(climb.parameters, corpus, weights)

        with Progress(self.verbose, runs * self.max_iter, type(self).__name__) as bar:
            if runs == 1:
                best = run(bar)
            else:
                climbs = (run(bar) for _ in range(runs))
                total = self._total_weight(corpus, weights)
                best = self._clearly_best(((merit(climb), climb) for climb in climbs), total)
        return best if given else model._in_order(best)

    def _trainer(self, corpus: Corpus) -> Self:
        """A copy that holds no parameters, and has worked out once what no step can change."""
        trainer = copy.copy(self)
        own = trainer.__dict__
        # Workers elsewhere must count their own threads.
        for name in (*self._steady, *["_threads"] * isinstance(corpus, Sequences)):
            own[name] = getattr(trainer, name)
        for name in trainer._parameter_names:
            own.pop(name + "_", None)
        return trainer

    def _start(
        self, sample: Sample, given: Parameters, names: Collection[str], rng: np.random.Generator
    ) -> Parameters:
        """The candidate that does best in a short trial."""
        starts = [start | given for start in self._propose(sample, rng)]
        if len(starts) == 1 and sample.share == 1 and self._skips_lone_trial():
            return starts[0]
        free = set(names) - set(given)
        return self._clearly_best((self._try(p, sample, free) for p in starts), len(sample.frames))

    def _skips_lone_trial(self) -> bool:
        """A trial on all the data, against no rival, is only more steps than were asked for."""
        return self.tol == 0

    @staticmethod
    def _clearly_best(scored: Iterable[tuple[float, Rival]], n_frames: float) -> Rival:
        """The one of highest log-likelihood, but the earlier of two that nearly tie."""
        lead = _LEAST_LEAD * n_frames
        return functools.reduce(lambda old, new: new if new[0] > old[0] + lead else old, scored)[1]

    def _try(
        self, p: Parameters, sample: Sample, names: Collection[str]
    ) -> tuple[float, Parameters]:
        # A trial costs about one full iteration, or three if the sample is all the data.
        for _ in range(max(3, round(min(1 / sample.share, 12)))):
            try:
                statistics = self._expect_part(p, sample.sequences, sample.weights)
            except ValueError:
                # Given values may rule out an excerpt. The full E-step reports any real fault.
                return -np.inf, p
            # The prior stops a part that has few frames in the sample from collapsing on them.
            p = self._maximise(p, statistics, names, Prior(relevance=1.0))
        return statistics.log_likelihood, p

    def _iterate(
        self,
        start: Parameters,
        corpus: Corpus,
        weights: np.ndarray | None,
        names: Collection[str],
        bar: Progress,
    ) -> Climb:
        history: list[float] = []
        converged, settled = False, self._floored(start, names)
        momentum = Momentum({name: kind for name, kind in self._domains.items() if name in names})
        learn = functools.partial(self._learn, names)
        while len(history) < self.max_iter and not converged:
            p = momentum.advance(history[-1:], settled) if history and self.tol > 0 else settled
            if momentum.strengths[0]:
                p = self._floored(p, names)
            p, statistics = self._step(p, corpus, weights, learn)
            if momentum.undoes(0, statistics.log_likelihood):
                p, statistics = self._step(settled, corpus, weights, learn)
            settled = p
            history.append(statistics.log_likelihood)
            converged = has_converged(history, self.tol * statistics.n_frames)
            bar.update()
        return Climb(settled, self._counts(statistics) if history else {}, history, converged)

    def _learn(self, names: Collection[str], p: Parameters, statistics: Statistics) -> Parameters:
        return self._maximise(p, statistics, names, Prior(0.0, 0.0, 1e-14 * statistics.n_frames))

    @atomic_fit
    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        *,
        lengths: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        decay: float = 1.0,
    ) -> Self:
        """Learn from one more batch, in constant memory.

        The first batch is fitted in full. Each later one gets one E-step, whose statistics are
        added to `decay` times those of the earlier batches.
        """
        check_number("decay", decay, 0, 1)
        if not getattr(self, "counts_", None):
            warm_start, self.warm_start = self.warm_start, True
            self.fit(X, y, lengths=lengths, sample_weight=sample_weight)
            self.warm_start = warm_start
            return self
        names = self._check_names("update", self.update, self._parameter_names)
        old, corpus = self._read(X, lengths)
        corpus = self._with_y(y, corpus)
        weights = self._check_weights(sample_weight, corpus)
        earlier = self._implied_statistics(old, self.counts_) * decay
        step = self._step if decay else self._last_step
        new, latest = step(old, corpus, weights, lambda p, s: self._learn(names, p, s + earlier))
        self._set_parameters(new)
        self.counts_ = self._counts(latest + earlier)
        return self
