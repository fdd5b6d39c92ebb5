"""The HMM that is composed of a chain and any emission."""

import copy
import functools
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from adahmm._data.sequences import Corpus
from adahmm._support.checks import as_floats
from adahmm.emissions.by_column import as_emission
from adahmm.kernels import Decoded
from adahmm.models import inference, queries, reading
from adahmm.models.analysis.methods import Analysis
from adahmm.models.chains import chain_for
from adahmm.models.chains.first_state import FirstState
from adahmm.models.constraints import refuse_arguments
from adahmm.models.hmmlearn_names import (
    HmmlearnHints,
    refuse_lengths_as_y,
)
from adahmm.models.starts.sample import counted_frames
from adahmm.storage import OTHER_FITTED, stored

if TYPE_CHECKING:
    import pandas as pd

_CHAIN_ARGUMENTS = ("transitions_on", "durations", "max_duration")


@stored("HMM", "reader_", "emission_", "chain_", "startprob_", "transmat_", OTHER_FITTED)
class HMM(HmmlearnHints, Analysis):
    """A hidden Markov model that emits from any family in `adahmm.emissions`, or from your own.

    The methods and the other arguments are those of `GaussianHMM`. NaN marks a missing value.

    Args:
        emission: One family for all columns, or a dict from a column, or a tuple of columns, to its
            family. Those are independent given the state, and other columns are ignored. A column
            is a name in a data frame, or a position.
        transitions_on: Columns on which the transitions depend, by a multinomial logit. Row t's
            values set the move into row t. They need no standardising.
        start_on: Columns on which the first state depends, by a multinomial logit in each
            sequence's first row. Here, in `transitions_on` and in regressors, a data frame's column
            of labels becomes an indicator for each label but the first in sorted order.
        durations: The distribution of a stay's length: "gamma", "negative-binomial", "poisson" or
            "free". By default it is geometric, as in any Markov chain.
        max_duration: The frames beyond which the chance that a stay ends is constant.

    Attributes:
        startprob_: (states,).
        transmat_: (states, states). With `transitions_on`, it holds at `covariate_centres_`. With
            `durations`, it says where a stay leads.
        transition_slopes_: (states, states, covariates) log odds of a move for each unit.
        start_slopes_: (states, covariates) log odds of each first state for each unit.
            `startprob_` then holds at `start_centres_`.
        duration_probs_: (states, max_duration + 1) chances of 1, 2, ... frames, and of more.
        categories_: The labels of a column of categories; for several, a dict of those by column.

    Each parameter of a family is an attribute too, such as `rates_`, and has that name without the
    underscore in `init` and `update`. With a dict, its column comes first: `step_means_`, or
    `x0_means_` for position 0.
    """

    def __init__(
        self,
        n_states: int,
        emission: Any,
        *,
        transitions_on: Any = None,
        start_on: Any = None,
        durations: str | None = None,
        max_duration: int | None = None,
        topology: str | ArrayLike = "ergodic",
        start: str = "free",
        fixed: Mapping[str, ArrayLike] | None = None,
        tied: Any = None,
        id_column: str | None = None,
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
        self.start_on = start_on
        self.durations = durations
        self.max_duration = max_duration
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
        first = FirstState.domains if options.get("start_on") is not None else ()
        names = [*chain_for(**chain_options).domains, *first, *family.domains]
        init = {name: as_floats(name, options.pop(name)) for name in names if name in options}
        p = family.conform({name: init[name] for name in family.domains if name in init})
        if absent := [name for name in names if name not in init | p]:
            raise ValueError(f"from_params needs the parameters {absent} for {emission!r}")
        model = cls(np.size(init["startprob"]), emission, init=init | p, **options)
        model._begin_fit()
        family, covariates = model._emission(), model._model({}).covariates
        layout = reading.implied_layout(family, covariates, p)
        if layout.names is not None:
            model.feature_names_in_ = np.array(layout.names, dtype=object)
        model.emission_ = reading.place(family, covariates, layout)
        model.reader_ = reading.reader_for(family, layout, layout.names)
        model.n_features_in_ = layout.width
        reading.place(family, covariates, model._layout()).assume(p)  # now with its labels
        model._place_chain(layout)
        return model._make_ready(layout.width)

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
        refuse_arguments(self, "as one of several models")
        probe.search, corpus = False, probe._read_new(X, lengths)
        if probe.indicators_:
            raise ValueError(f"give {list(probe.indicators_.levels)} as columns of 0 and 1")
        probe._prepare(corpus, counted_frames(corpus, None), probe._given_parameters())
        family = probe._emission()
        if not family.shared_floors_:
            family.share(variance_floor, emission_floor)
            family.reader_ = probe.reader_
        template._ask_for(family)
        return template

    def read(self, X: Any, lengths: ArrayLike | None = None) -> Corpus:
        """`X` as the model sees it, with labels as numbers. Every method takes that as it is.

        The model must be fitted, or come from `shared`.
        """
        if self.__sklearn_is_fitted__():
            return self._read(X, lengths)[1]
        return copy.copy(self)._read_new(X, lengths)

    @property
    def categories_(self) -> Any:
        if self.reader_ is None or not (categories := self.reader_.categories):
            raise AttributeError("categories_ exists once a model is fitted to a column of labels")
        by_column = {self._layout().name(at): labels for at, labels in categories.items()}
        return by_column if len(by_column) > 1 else by_column.popitem()[1]

    # Inference

    def score(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> float:
        """The total log-likelihood; minus infinity if a sequence is impossible. `y` is ignored."""
        model, corpus = self._read(X, lengths)
        refuse_lengths_as_y(y, corpus)
        return inference.log_likelihood(model, corpus)

    def score_sequences(self, X: Any, lengths: ArrayLike | None = None) -> np.ndarray:
        """(sequences,) log-likelihoods."""
        model, corpus = self._read(X, lengths)
        return corpus.joined(functools.partial(inference.sequence_scores, model))

    def score_frames(self, X: Any, lengths: ArrayLike | None = None) -> Any:
        """(frames, states) log-likelihoods of each frame alone, for `adahmm.kernels`."""
        return inference.per_frame(inference.emission_scores, *self._read(X, lengths))

    def decode(self, X: Any, lengths: ArrayLike | None = None, *, known: Any = None) -> Decoded:
        """The total log-probability of the best paths, and those paths.

        `known` has states that the paths must pass through, in the form of `fit`'s `y`.
        """
        return inference.best_paths(*self._read_known(X, lengths, known))

    def predict(self, X: Any, lengths: ArrayLike | None = None, *, known: Any = None) -> Any:
        """(frames,) states of the best path (Viterbi)."""
        return self.decode(X, lengths=lengths, known=known).path

    def predict_proba(self, X: Any, lengths: ArrayLike | None = None, *, known: Any = None) -> Any:
        """(frames, states) probabilities given the whole sequence, and any `known` states."""
        return inference.per_frame(inference.posteriors, *self._read_known(X, lengths, known))

    def filter(self, X: Any, lengths: ArrayLike | None = None) -> Any:
        """(frames, states) probabilities given only the frames so far."""
        return inference.per_frame(inference.filtered, *self._read(X, lengths))

    def state_table(self, X: Any, lengths: ArrayLike | None = None, *, known: Any = None) -> Any:
        """A data frame with the best path as "state", then each state's probability.

        It has the index of `X`, if that has one. A list of sequences gives a list.
        """
        X = list(X) if isinstance(X, Iterator) else X
        return queries.state_table(*self._read_known(X, lengths, known), X)

    def sample_paths(
        self,
        X: Any,
        n_paths: int = 1,
        random_state: Any = None,
        *,
        lengths: ArrayLike | None = None,
        known: Any = None,
    ) -> Any:
        """(frames, n_paths) states: whole paths, each drawn with its probability given `X`.

        A data frame gives a data frame with its index.
        """
        X, rng = list(X) if isinstance(X, Iterator) else X, self._rng(random_state)
        return queries.sample_paths(*self._read_known(X, lengths, known), X, n_paths, rng)

    def forecast(self, X: Any, steps: int = 1, *, covariates: Any = None) -> "pd.DataFrame":
        """What to expect 1 to `steps` frames after the one sequence `X`, exactly.

        The result has a row for each step. `["state"]` holds the states' probabilities, and
        `["mean"]` and `["deviation"]` those of each column; a column of categories has
        `["probability"]` instead. `covariates` has a row for each step, with the columns that the
        model depends on but does not emit.
        """
        model, corpus = self._read(X, None)
        return queries.forecast(
            model, corpus, self._layout(), steps, self._with_indicators(covariates)
        )

    # The model by itself

    def sample(
        self, n: int = 1, random_state: Any = None, *, covariates: Any = None
    ) -> tuple[Any, np.ndarray]:
        """One sequence: (n, features) frames, and (n,) states.

        `covariates` has n rows of the columns that the model depends on but does not emit. A model
        that takes its columns by name gives a data frame.
        """
        model, rng = self._model(), self._rng(random_state)
        frames, states = queries.draw_sequence(
            model, self._layout(), self._with_indicators(covariates), n, rng
        )
        return frames if self.reader_ is None else self.reader_.restore(frames), states
