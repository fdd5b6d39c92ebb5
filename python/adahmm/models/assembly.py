"""From an HMM's arguments and a table, to its chain, its emission and their numbers."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adahmm._data.columns import column_names
from adahmm._data.corpus import as_corpus
from adahmm._data.long_tables import Indicators, as_numbers
from adahmm._data.sequences import Corpus
from adahmm._data.spread import Selection
from adahmm._data.tables import TableReader
from adahmm._support.checks import check_integer
from adahmm._support.resources import kernel_threads, require_memory
from adahmm.emissions.base import Emission, Parameters, Training
from adahmm.emissions.by_column import as_emission, emits
from adahmm.emissions.layout import Column, Layout, as_columns
from adahmm.models import reading
from adahmm.models.chains import chain_for
from adahmm.models.chains.first_state import FirstState
from adahmm.models.chains.known_states import with_known_states
from adahmm.models.chains.plain import PlainChain
from adahmm.models.constraints import Constraints
from adahmm.models.doubts import doubts
from adahmm.models.em import EMResult, Problem
from adahmm.models.estimator import EMEstimator
from adahmm.models.hmmlearn_names import refuse_lengths_as_y
from adahmm.models.model import Model
from adahmm.models.topology import Topology

_PLAIN = PlainChain()


class Assembly(EMEstimator):
    """What `EMEstimator` asks of an HMM."""

    n_states: int
    emission: Any
    topology: Any
    start: str
    fixed: Mapping[str, ArrayLike] | None
    tied: Any
    id_column: str | None
    search: bool
    transitions_on: Any = None
    start_on: Any = None
    durations: str | None = None
    max_duration: int | None = None
    startprob_: np.ndarray
    transmat_: np.ndarray
    reader_: TableReader | None = None
    indicators_: Indicators | None = None

    # `GaussianHMM` and `CategoricalHMM` replace these four, to hold their family as attributes

    def _new_emission(self) -> Emission:
        """The family that the present arguments ask for."""
        return as_emission(self.emission, self._expand)

    def _ask_for(self, family: Emission) -> None:
        """Take on the arguments that ask for this shared family."""
        self.emission = family

    def _emission(self) -> Emission:
        return self.__dict__.get("emission_") or self._new_emission()

    def _keep(self, family: Emission) -> None:
        """Keep what a family has learnt from the data, for `_emission`."""
        self.emission_ = family

    def _structure(self) -> tuple[PlainChain, Emission]:
        own = self.__dict__
        chain = own.get("chain_") or (_PLAIN if "startprob_" in own else self._new_chain())
        return chain, self._emission()

    def _new_chain(self) -> PlainChain:
        covariates = self._expand(as_columns("transitions_on", self.transitions_on))
        return chain_for(covariates, self.durations, self.max_duration)

    def _first_state(self) -> FirstState | None:
        return self.__dict__.get("first_state_")

    def _constraints(self) -> Constraints:
        if self.start == "free" and self.fixed is None and self.tied is None:
            return Constraints()
        allowed = self._topology().allowed
        return Constraints.of(self.start, self.fixed, self.tied, self._model({}), allowed)

    def _doubts(self, result: EMResult, problem: Problem) -> list[str]:
        return doubts(result, problem)

    def _topology(self) -> Topology:
        return Topology.of(self.topology, self.n_states)

    def _begin_fit(self) -> None:
        own, (old_chain, old_family), chain = self.__dict__, self._structure(), self._new_chain()
        is_alike = type(old_chain) is type(chain) and old_chain.covariates == chain.covariates
        stale = set() if self.warm_start and is_alike else {*old_chain.domains} - {*_PLAIN.domains}
        if own.pop("emission_", None) and not (
            self.warm_start and old_family.domains.keys() == self._emission().domains.keys()
        ):
            stale |= {*old_family.domains}
        old_first, columns = own.get("first_state_"), as_columns("start_on", self.start_on)
        if not (self.warm_start and old_first and old_first.covariates == self._expand(columns)):
            stale |= {*FirstState.domains}
        for name in stale:
            own.pop(f"{name}_", None)
        self._renew_chain()

    def _renew_chain(self) -> None:
        own, covariates = self.__dict__, self._expand(as_columns("start_on", self.start_on))
        own.pop("chain_", None)
        own.pop("first_state_", None)
        if not (chain := self._new_chain()).is_plain:
            self.chain_ = chain
        if covariates:
            self.first_state_ = FirstState(tuple(dict.fromkeys(covariates)))

    def _place_chain(self, layout: Layout) -> None:
        for part in filter(None, [self._structure()[0], self._first_state()]):
            part.place(layout)

    def _prepare(self, corpus: Corpus, counted: Selection, given: Parameters) -> None:
        size = check_integer("n_states", self.n_states)
        require_memory(100 * size**2, f"{size} states")
        chain, layout = self._structure()[0], self._layout()
        chain.shapes(size)  # which refuses any that are too large
        family = reading.place(self._new_emission(), self._model({}).covariates, layout)
        if not family.shared_floors_:
            is_search = self.search and self.tol > 0 and not given.keys() & family.domains.keys()
            threads = kernel_threads(self.n_jobs)
            family.learn(Training(corpus, counted, size, given, threads, is_search))
        self._keep(family)
        self._place_chain(layout)
        chain.learn(corpus, counted)
        chain.accept(given)

    def _layout(self) -> Layout:
        names, width = getattr(self, "feature_names_in_", None), getattr(self, "n_features_in_", 0)
        categories = self.reader_.categories if self.reader_ else {}
        return Layout(None if names is None else tuple(names), width, categories)

    def _as_corpus(self, X: Any, lengths: ArrayLike | None, integers: bool) -> Corpus:
        X, lengths = as_numbers(X, lengths, self.id_column, self.indicators_)
        return as_corpus(X if self.reader_ is None else self.reader_(X), lengths, integers=integers)

    def _read_new(self, X: Any, lengths: ArrayLike | None) -> Corpus:
        X, own = list(X) if isinstance(X, Iterator) else X, self.__dict__
        had_indicators = own.pop("indicators_", None)
        own.pop("reader_", None)
        if self.id_column is not None and self.id_column not in (column_names(X) or ()):
            raise ValueError(f"id_column needs one data frame with the column {self.id_column!r}")
        family = self._new_emission()
        wanted = [*family.reads.inputs, *as_columns("transitions_on", self.transitions_on)]
        wanted += as_columns("start_on", self.start_on)
        if indicators := Indicators.learn(X, [c for c in wanted if not emits(family, c)]):
            self.indicators_ = indicators
        if self.id_column in self._expand(tuple(wanted)):
            raise ValueError(
                f"{self.id_column!r} is both the id_column and a covariate of numbers: make it a "
                "categorical column, or use a copy under another name"
            )
        if indicators or had_indicators:
            self._renew_chain()
            family = self._new_emission()
        X, lengths = as_numbers(X, lengths, self.id_column, self.indicators_)
        if reader := reading.learn_reader(family, self._model({}).covariates, X):
            self.reader_ = reader
        return super()._read_new(X, lengths)

    def _with_indicators(self, covariates: Any) -> Any:
        return self.indicators_(covariates) if self.indicators_ else covariates

    def _expand(self, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        return self.indicators_.expand(columns) if self.indicators_ else columns

    def _with_y(self, y: Any, corpus: Corpus) -> Corpus:
        refuse_lengths_as_y(y, corpus)
        return with_known_states(corpus, y, check_integer("n_states", self.n_states), "y")

    def _read_known(self, X: Any, lengths: ArrayLike | None, known: Any) -> tuple[Model, Corpus]:
        model, corpus = self._read(X, lengths)
        return model, with_known_states(corpus, known, len(self.startprob_), "known")
