"""The HMM that is composed of a chain and any emission."""

from collections.abc import Collection, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from adahmm._data.sequences import Corpus
from adahmm._data.spread import Selection
from adahmm._support.checks import as_floats, check_choice, check_integer
from adahmm.emissions.base import Emission, Training
from adahmm.emissions.by_column import as_emission
from adahmm.emissions.layout import Column, Layout, as_columns
from adahmm.models.chains.covariates import CovariateChain
from adahmm.models.chains.durations import DURATIONS, DurationChain
from adahmm.models.chains.plain import PlainChain
from adahmm.models.parameters import Derived
from adahmm.models.reading import ReadingModel
from adahmm.models.starts.sample import counted_frames
from adahmm.storage import OTHER_FITTED, stored

_CHAIN_ARGUMENTS = ("transitions_on", "durations", "max_duration")


@stored("HMM", "reader_", "emission_", "chain_", OTHER_FITTED)
class HMM(ReadingModel):
    """A hidden Markov model that emits from any family in `adahmm.emissions`, or from your own.

    The methods and the other arguments are those of `GaussianHMM`. NaN marks a missing value.

    Args:
        emission: One family for all columns, or a dict from a column, or a tuple of columns, to its
            family. Those are independent given the state, and other columns are ignored. A column
            is a name in a data frame, or a position.
        transitions_on: Columns on which the transitions depend, by a multinomial logit. Row t's
            values set the move into row t. They need no standardising.
        durations: The distribution of a stay's length: "gamma", "negative-binomial", "poisson" or
            "free". By default it is geometric, as in any Markov chain.
        max_duration: The frames beyond which the chance that a stay ends is constant.

    Attributes:
        startprob_: (states,).
        transmat_: (states, states). With `transitions_on`, it holds at `covariate_centres_`. With
            `durations`, it says where a stay leads.
        transition_slopes_: (states, states, covariates) log odds of a move for each unit.
        duration_probs_: (states, max_duration + 1) chances of 1, 2, ... frames, and of more.
        categories_: The labels of a column of categories; for several, a dict of those by column.

    Each parameter of a family is an attribute too, such as `rates_`, and has that name without the
    underscore in `init` and `update`. With a dict, its column comes first: `step_means_`, or
    `x0_means_` for position 0.
    """

    transitions_on: Any = None
    durations: str | None = None
    max_duration: int | None = None

    def __init__(
        self,
        n_states: int,
        emission: Any,
        *,
        transitions_on: Any = None,
        durations: str | None = None,
        max_duration: int | None = None,
        topology: str | ArrayLike = "ergodic",
        max_iter: int = 1000,
        tol: float = 1e-7,
        search: bool = True,
        n_init: int = 1,
        init: Mapping[str, ArrayLike] | None = None,
        update: Collection[str] | None = None,
        warm_start: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_states = n_states
        self.emission = emission
        self.transitions_on = transitions_on
        self.durations = durations
        self.max_duration = max_duration
        self.topology = topology
        self.max_iter = max_iter
        self.tol = tol
        self.search = search
        self.n_init = n_init
        self.init = init
        self.update = update
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @classmethod
    def from_params(
        cls, startprob: ArrayLike, transmat: ArrayLike, emission: Any, **options: Any
    ) -> Self:
        """A ready model. The values are kept in `init`, so each `fit` starts from them.

        `options` has the other parameters, such as `rates=[15, 26]`, and any other argument.
        With a dict, an array must have the columns in the order of the keys.
        """
        family = as_emission(emission)
        chain_options = {name: options.get(name) for name in _CHAIN_ARGUMENTS}
        options |= {"startprob": startprob, "transmat": transmat}
        names = [*_chain_for(**chain_options).domains, *family.domains]
        init = {name: as_floats(name, options.pop(name)) for name in names if name in options}
        p = family.conform({name: init[name] for name in family.domains if name in init})
        if absent := [name for name in names if name not in init | p]:
            raise ValueError(f"from_params needs the parameters {absent} for {emission!r}")
        model = cls(np.size(init["startprob"]), emission, init=init | p, **options)
        model._begin_fit()
        layout = _implied_layout(family, p, model._covariates())
        if layout.names is not None:
            model.feature_names_in_ = np.array(layout.names, dtype=object)
        model.n_features_in_ = layout.width
        model.reader_ = model._reader_for(layout, layout.names)
        model.emission_ = model._place(model._layout())
        model.emission_.assume(p)
        model._rule.place(model._layout())
        return model._make_ready(layout.width)

    # The chain

    def _new_rule(self) -> PlainChain:
        if self.transitions_on is self.durations is self.max_duration is None:
            return super()._new_rule()
        return _chain_for(self.transitions_on, self.durations, self.max_duration)

    def _renew_chain(self) -> None:
        old, new = self._rule, self._new_rule()
        self.__dict__.pop("chain_", None)
        if not (self.warm_start and type(old) is type(new) and old.covariates == new.covariates):
            for name in old.domains.keys() - PlainChain.domains.keys():
                self.__dict__.pop(f"{name}_", None)
        if not new.is_plain:
            self.chain_ = new

    def transition_matrices(self, covariates: Any) -> np.ndarray:
        """(rows, states, states), for rows of values of the columns in `transitions_on`."""
        self._require_fitted()
        if not isinstance(rule := self._rule, CovariateChain):
            raise ValueError("this model has no transitions_on: its one matrix is transmat_")
        values = self._read_covariates(covariates, rule.places, None)
        return rule.matrices(self._chain_parameters(), values)

    # The family

    @Derived
    def _family(self) -> Emission:
        return vars(self).get("emission_") or self._new_family()

    def _new_family(self) -> Emission:
        return as_emission(self.emission)

    def _adopt(self, family: Emission) -> None:
        """Keep what a family has learnt from the data."""
        self.emission_ = family

    @property
    def _n_emitters(self) -> int:
        return self.n_states

    def _begin_fit(self) -> None:
        self._renew_chain()
        if "emission_" in vars(self):
            old = self.__dict__.pop("emission_").domains
            if not (self.warm_start and old.keys() == self._family.domains.keys()):
                for name in old:
                    delattr(self, f"{name}_")

    def _prepare(self, corpus: Corpus, counted: Selection, given: Mapping[str, np.ndarray]) -> None:
        super()._prepare(corpus, counted, given)
        family = self._place(self._layout())
        if not family.shared_floors_:
            family.learn(Training(corpus, counted, self.n_states, given, self._threads))
        self._adopt(family)
        self._rule.place(self._layout())
        self._rule.learn(corpus, counted)
        self._rule.accept(given)

    def _given_parameters(self) -> dict[str, np.ndarray]:
        given, family = super()._given_parameters(), self._family
        self._rule.accept(given)
        return given | family.conform({n: given[n] for n in family.domains if n in given})

    def shared(
        self,
        X: Any,
        lengths: ArrayLike | None = None,
        *,
        variance_floor: float = 1e-3,
        emission_floor: float = 5e-2,
    ) -> Self:
        """An unfitted copy, for models that each train on a part of `X` and are then compared.

        Its columns, alphabets and floors come from all of `X`. Such a model meets data unlike its
        own, so a floor that a family leaves at its default is widened to the fraction given here.
        """
        template, probe = clone(self), clone(self)
        corpus = probe._read_new(X, lengths)
        check_integer("n_states", self.n_states)
        probe._prepare(corpus, counted_frames(corpus, None, "sequence"), probe._given_parameters())
        family = probe._family
        if not family.shared_floors_:
            family.share(variance_floor, emission_floor)
            family.reader_ = probe.reader_
        template._settle(family)
        return template

    def _settle(self, family: Emission) -> None:
        """Take on the arguments that ask for this shared family."""
        self.emission = family


def _chain_for(transitions_on: Any, durations: Any, max_duration: Any) -> PlainChain:
    covariates = tuple(dict.fromkeys(as_columns("transitions_on", transitions_on)))
    if durations is None:
        if max_duration is not None:
            raise ValueError(f"max_duration needs durations, one of {list(DURATIONS)}")
        return CovariateChain(covariates) if covariates else PlainChain()
    if covariates:
        raise ValueError("transitions_on and durations cannot be used together")
    longest = None if max_duration is None else check_integer("max_duration", max_duration)
    return DurationChain(check_choice("durations", durations, DURATIONS), longest)


def _implied_layout(family: Emission, p: Any, covariates: tuple[Column, ...]) -> Layout:
    """The columns of a model that has seen no data."""
    columns = tuple(dict.fromkeys((*(family.named_columns or family.inputs), *covariates)))
    positions = [column for column in columns if isinstance(column, int)]
    if family.named_columns and not positions:
        return Layout(tuple(map(str, columns)), len(columns))
    if len(positions) < len(columns):
        raise ValueError(
            "from_params needs a name for every column or for none: give emission as a dict"
        )
    return Layout(
        None, max(positions) + 1 if family.named_columns else family.width_of(p) + len(columns)
    )
