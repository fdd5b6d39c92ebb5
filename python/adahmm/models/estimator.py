"""What the HMMs and the mixture share as estimators. The work is done by functions on a `Model`."""

import copy
import functools
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from adahmm._data.inputs import remember_features, require_same_features
from adahmm._data.sequences import Corpus
from adahmm._data.spread import Selection
from adahmm._support.checks import as_floats, check_integer, check_number, check_weights
from adahmm._support.estimator import Estimator, atomic_fit, make_rng
from adahmm._support.progress import Progress
from adahmm.emissions.base import Emission, Parameters
from adahmm.emissions.prior import Prior
from adahmm.models.chains.first_state import FirstState
from adahmm.models.chains.plain import PlainChain
from adahmm.models.constraints import Constraints
from adahmm.models.criteria import Criteria, count_parameters
from adahmm.models.em import EMResult, Problem
from adahmm.models.fitting import fit_model
from adahmm.models.model import Model, check_parameters
from adahmm.models.starts.sample import counted_frames
from adahmm.models.statistics import Statistics, with_views
from adahmm.models.steps import e_step, map_step, online_step
from adahmm.models.topology import Topology, is_complete
from adahmm.storage import stored_fields


@stored_fields("converged_", "counts_", "history_", "n_iter_")
class EMEstimator(Estimator, ABC):
    """Parameter `name` is the attribute `name_`, a numpy array that Python owns."""

    max_iter: int
    tol: float
    n_init: int
    init: Mapping[str, ArrayLike] | None
    update: Collection[str] | None
    warm_start: bool
    random_state: Any
    n_jobs: int | None
    verbose: bool | None
    n_features_in_: int

    @abstractmethod
    def _structure(self) -> tuple[PlainChain, Emission]:
        """Those that were fitted, or else that the arguments ask for."""

    @abstractmethod
    def _topology(self) -> Topology: ...

    @abstractmethod
    def _prepare(self, corpus: Corpus, counted: Selection, given: Parameters) -> None:
        """Check the sizes, and learn from the data what precedes any parameter."""

    @abstractmethod
    def _as_corpus(self, X: Any, lengths: ArrayLike | None, integers: bool) -> Corpus: ...

    # These matter only to an HMM.

    def _first_state(self) -> FirstState | None:
        return None

    def _constraints(self) -> Constraints:
        return Constraints()

    def _doubts(self, result: EMResult, problem: Problem) -> list[str]:
        """What to warn of after a fit."""
        return []

    def _begin_fit(self) -> None:
        """Drop whatever of the last fit the present arguments have no use for."""

    def _read_new(self, X: Any, lengths: ArrayLike | None) -> Corpus:
        """Training data, whose features the model takes on."""
        corpus = self._as_corpus(X, lengths, self._structure()[1].is_discrete)
        remember_features(self, corpus)
        return corpus

    def _with_y(self, y: Any, corpus: Corpus) -> Corpus:
        """The corpus, with whatever `y` says about it."""
        return corpus

    # Between attributes and a `Model`

    def _model(self, parameters: Parameters | None = None) -> Model:
        """With the fitted parameters, unless others are given."""
        (chain, emission), own, first = self._structure(), self.__dict__, self._first_state()
        if parameters is None:
            names = *chain.domains, *(first.domains if first else ()), *emission.domains
            try:
                parameters = {name: np.asarray(own[name + "_"], float) for name in names}
            except KeyError:
                raise NotFittedError(
                    f"this {type(self).__name__} has no parameters yet: "
                    "call fit, or use from_params"
                ) from None
        return Model(chain, emission, parameters, self.n_jobs, first)

    def _set_parameters(self, parameters: Parameters) -> None:
        self.__dict__.update({name + "_": value for name, value in parameters.items()})

    def __sklearn_is_fitted__(self) -> bool:
        return all(name + "_" in self.__dict__ for name in self._model({}).domains)

    def _given_parameters(self) -> Parameters:
        """Copies of the values in `init`, with all their axes."""
        model = self._model({})
        names = model.domains
        for name in () if hasattr(self, "n_features_in_") else names:
            if name + "_" in self.__dict__:
                raise ValueError(
                    f"{name}_ was assigned before fit, which would ignore it: "
                    f"pass init={{{name!r}: ...}}, or use from_params"
                )
        if self.init is None:
            return {}
        if not isinstance(self.init, Mapping):
            raise ValueError(f"init must be None or a dict of starting values, not {self.init!r}")
        _check_names("init", list(self.init), names)
        given = {name: as_floats(name, value) for name, value in self.init.items()}
        model.chain.accept(given)
        own = {name: given[name] for name in model.emission.domains if name in given}
        return given | model.emission.conform(own)

    def _make_ready(self, n_features: int) -> Self:
        """Take the values in `init` as the parameters."""
        self.n_features_in_ = n_features
        self._set_parameters(given := self._given_parameters())
        check_parameters(self._model(given), self._topology().allowed, n_features)
        self._set_parameters(self._constraints().impose(given, self._model(given).domains))
        return self

    def _read(self, X: Any, lengths: ArrayLike | None) -> tuple[Model, Corpus]:
        """The fitted model, and data for it."""
        model = self._model()
        corpus = self._as_corpus(X, lengths, model.emission.is_discrete)
        require_same_features(self, corpus)
        return model, corpus

    def _rng(self, random_state: Any) -> np.random.Generator:
        return make_rng(self.random_state if random_state is None else random_state)

    def _free(self, model: Model, constraints: Constraints) -> Collection[str]:
        """The parameters that `fit` may change."""
        names = _check_names("update", self.update, model.domains)
        return set(names) - constraints.whole.keys() if constraints.fixed else names

    def _problem(
        self,
        corpus: Corpus,
        sample_weight: ArrayLike | None,
        given: Parameters,
        rng: np.random.Generator,
    ) -> Problem:
        model, constraints, topology = self._model({}), self._constraints(), self._topology()
        weights, free = _check_weights(sample_weight, model, corpus), self._free(model, constraints)
        is_plain = self.update is None and not given and constraints.treat_states_alike
        given = given | constraints.whole
        if given:
            check_parameters(self._model(given), topology.allowed, corpus.n_features)
        return Problem(
            corpus=corpus,
            weights=weights,
            counted=counted_frames(corpus, weights, by_frame=model.chain.is_mixture),
            given=given,
            free=free,
            constraints=constraints,
            is_exchangeable=is_plain and topology.n_states > 1 and is_complete(topology.allowed),
            topology=topology.within(given).within(constraints.fixed),
            max_iter=self.max_iter,
            tol=self.tol,
            n_init=self.n_init,
            search=bool(getattr(self, "search", False)),
            rng=rng,
            progress=functools.partial(Progress, self.verbose, description=type(self).__name__),
        )

    # Training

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
        model = self._model({})
        rng = make_rng(self.random_state)
        if self.warm_start and self.__sklearn_is_fitted__():
            model, corpus = self._read(X, lengths)
            given = model.parameters
        else:
            given, corpus = self._given_parameters(), self._read_new(X, lengths)
        corpus = self._with_y(y, corpus)
        weights = _check_weights(sample_weight, model, corpus)
        self._prepare(corpus, counted_frames(corpus, weights, model.chain.is_mixture), given)
        problem = self._problem(corpus, weights, given, rng)
        best = fit_model(self._model({}), problem)
        self._set_parameters(best.model.parameters)
        self.counts_, self.converged_ = best.counts, best.converged
        self.history_, self.n_iter_ = np.array(best.history), len(best.history)
        if not self.converged_ and self.tol > 0 and self.max_iter > 0:
            warnings.warn(
                f"EM did not converge within max_iter={self.max_iter}: raise max_iter or tol",
                ConvergenceWarning,
                stacklevel=3,
            )
        for message in self._doubts(best, problem):
            warnings.warn(message, stacklevel=3)
        return self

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
        if is_first := not getattr(self, "counts_", None):
            warm_start, self.warm_start = self.warm_start, True
            self.fit(X, y, lengths=lengths, sample_weight=sample_weight)
            self.warm_start = warm_start
        if self._first_state() or not (constraints := self._constraints()).suit_em:
            raise ValueError(
                "partial_fit cannot keep start, start_on, tied or single fixed entries"
            )
        if is_first:
            return self
        model, corpus = self._read(X, lengths)
        free, corpus = self._free(model, constraints), self._with_y(y, corpus)
        weights = _check_weights(sample_weight, model, corpus)
        model, self.counts_ = online_step(model, corpus, weights, free, self.counts_, decay)
        self._set_parameters(model.parameters)
        return self

    def adapt(
        self,
        X: Any,
        *,
        alpha: float | None = None,
        relevance: float | None = None,
        update: Collection[str] | None = None,
        lengths: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """A new model, moved toward `X` by one MAP step. Transitions stay as they are.

        `alpha` is the old model's share, from 0 to 1 (equations 6 to 8 of Zhang et al.).
        `relevance` instead gives it the share `relevance / (relevance + count)` in each part, and
        is 16 if neither is given. `update` names the parameters to adapt: by default the means,
        or what a family has in their place. Parts that `X` does not visit keep their values.
        """
        if alpha is not None and relevance is not None:
            raise ValueError(f"give alpha or relevance, not both ({alpha=}, {relevance=})")
        if alpha is not None:
            prior = Prior(alpha=check_number("alpha", alpha, 0, 1))
        else:
            relevance = 16 if relevance is None else relevance
            prior = Prior(relevance=check_number("relevance", relevance))
        model, corpus = self._read(X, lengths)
        chosen = model.emission.leading if update is None else update
        names, constraints = (
            _check_names("update", chosen, model.emission.domains),
            self._constraints(),
        )
        if kept := sorted({*constraints.fixed, *constraints.tied} & set(names)):
            raise ValueError(f"adapt cannot move {kept}, which are fixed or tied: see update=")
        weights = _check_weights(sample_weight, model, corpus)
        own = model.at({name: value.copy() for name, value in model.parameters.items()})
        adapted = copy.copy(self)
        adapted._set_parameters(map_step(own, corpus, weights, names, prior).parameters)
        adapted.counts_ = {}
        return adapted

    def statistics(
        self, X: Any, *, lengths: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Statistics:
        """One E-step. Weights may be negative, as discriminative training needs."""
        model, corpus = self._read(X, lengths)
        weights = _check_weights(sample_weight, model, corpus, signed=True)
        return with_views(e_step(model, corpus, weights), model.emission)

    # Comparing models

    @property
    def n_parameters(self) -> int:
        """The number of free values that `fit` may change, and that its data had a use for."""
        model, constraints = self._model(), self._constraints()
        free = self._free(model, constraints)
        return count_parameters(model, constraints, free, getattr(self, "counts_", {}))

    def aic(self, X: Any, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion. Lower is better. See `bic` on collapsed states."""
        return self._criteria(X, lengths).aic

    def bic(self, X: Any, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion, on the number of observed frames. Lower is better.

        A state that has collapsed on tied values could make the likelihood as high as the floor
        allows. For the first ten frames of each stay it counts as if it were as wide as the data,
        with a warning.
        """
        return self._criteria(X, lengths).bic

    def _criteria(self, X: Any, lengths: ArrayLike | None) -> Criteria:
        criteria = Criteria.of(*self._read(X, lengths), self.n_parameters)
        if penalty := criteria.collapse_penalty:
            warnings.warn(
                f"the model has collapsed on tied values, so {penalty:,.0f} nats of its "
                "likelihood are not counted: use fewer states, a family for counts, or a "
                "variance_floor that matches the data's resolution",
                stacklevel=3,
            )
        return criteria


def restore_learnt(family: Emission, estimator: EMEstimator) -> Emission:
    """Tell a new `family` the centre and spread that an estimator keeps, or else only the width."""
    own = vars(estimator)
    if "spread_" in own:
        family.centre_, family.spread_ = own["centre_"], own["spread_"]
        family.resolution_ = own.get("resolution_", 0.0)
    elif "n_features_in_" in own:
        family.centre_ = np.zeros(own["n_features_in_"])
    return family


def _check_names(argument: str, names: Any, allowed: Collection[str]) -> Collection[str]:
    if names is None:
        return allowed
    chosen = [names] if isinstance(names, str) or not np.iterable(names) else list(names)
    for name in chosen:
        if not isinstance(name, str) or name not in allowed:
            raise ValueError(f"{argument} takes names from {list(allowed)}, not {name!r}")
    return set(chosen)


def _check_weights(
    sample_weight: ArrayLike | None, model: Model, corpus: Corpus, signed: bool = False
) -> np.ndarray | None:
    count, unit = (corpus.n_frames, "row") if model.chain.is_mixture else (len(corpus), "sequence")
    return check_weights(sample_weight, count, unit, signed)
