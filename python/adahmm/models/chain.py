"""What every hidden Markov model does, whatever it emits."""

import functools
from collections.abc import Collection, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences, join
from adahmm._data.spread import Selection
from adahmm._support.checks import check_integer
from adahmm._support.estimator import make_rng
from adahmm._support.resources import require_memory
from adahmm.emissions.base import Factor, Parameters, Threads
from adahmm.emissions.layout import Column
from adahmm.emissions.prior import Prior
from adahmm.kernels import Decoded, KernelChain
from adahmm.models.chains.known_states import with_known_states
from adahmm.models.chains.plain import PlainChain
from adahmm.models.emitting import EmittingModel
from adahmm.models.hmmlearn_names import refuse_arguments, refuse_attribute, refuse_lengths_as_y
from adahmm.models.parameters import Derived
from adahmm.models.starts.sample import Sample, sample_runs, sample_wholes
from adahmm.models.statistics import Statistics
from adahmm.models.topology import (
    allowed_by,
    allowed_transitions,
    is_ordered,
    start_chain,
    starts_in_first,
)
from adahmm.storage import stored_fields

_PLAIN = PlainChain()


@stored_fields("startprob_", "transmat_")
class ChainModel(EmittingModel):
    """Adds a chain to the emissions, which makes an HMM."""

    n_states: int
    topology: str | ArrayLike
    startprob_: np.ndarray
    transmat_: np.ndarray
    chain_: PlainChain

    def __new__(cls, *args: Any, **options: Any) -> Self:
        refuse_arguments(options)
        return super().__new__(cls)

    def __setattr__(self, name: str, value: Any) -> None:
        refuse_attribute(name)
        super().__setattr__(name, value)

    def set_params(self, **params: Any) -> Self:
        """Change arguments. They take effect at the next `fit`."""
        refuse_arguments(params)
        return super().set_params(**params)

    @property
    def _parameter_names(self) -> tuple[str, ...]:
        return *self._rule.domains, *super()._parameter_names

    @Derived
    def _rule(self) -> PlainChain:
        """The kind of chain that was fitted, or else that the arguments ask for."""
        own = self.__dict__
        return own.get("chain_") or (_PLAIN if "startprob_" in own else self._new_rule())

    def _new_rule(self) -> PlainChain:
        return _PLAIN

    def _chain_parameters(self) -> dict[str, np.ndarray]:
        own = self.__dict__
        return {name: np.asarray(own[name + "_"]) for name in self._rule.domains}

    def _covariates(self) -> tuple[Column, ...]:
        """The columns of `X` that the chain reads, and that the emission leaves alone."""
        return self._rule.covariates

    def _covariate_frames(self, covariates: Any, n: int) -> np.ndarray:
        raise NotImplementedError

    def _draw(self, states: np.ndarray, rng: np.random.Generator, covariates: Any = None) -> Any:
        """A frame for each of `states`."""
        raise NotImplementedError

    def _job(
        self, p: Parameters, part: Sequences
    ) -> tuple[Any, tuple[Factor, ...], KernelChain, Threads]:
        """The first arguments of every kernel that runs a chain."""
        chain = self._rule.for_kernels(p, part)
        return part.data, self._family.factors(p, part), chain, self._threads

    @Derived
    def _allowed(self) -> np.ndarray:
        return allowed_by(self)

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        return self._rule.shapes(self.n_states) | super()._shapes()

    def _check_parameters(self, parameters: Mapping[str, np.ndarray]) -> None:
        super()._check_parameters(parameters)
        allowed = allowed_transitions(self.topology, self.n_states)
        if "transmat" in parameters and (parameters["transmat"][~allowed] > 0).any():
            source, target = np.argwhere((parameters["transmat"] > 0) & ~allowed)[0]
            raise ValueError(
                f"transmat goes from state {source} to {target}, which topology does not allow"
            )

    def _prepare(self, corpus: Corpus, counted: Selection, given: Mapping[str, np.ndarray]) -> None:
        require_memory(
            100 * check_integer("n_states", self.n_states) ** 2, f"{self.n_states} states"
        )
        super()._prepare(corpus, counted, given)

    def _with_y(self, y: Any, corpus: Corpus) -> Corpus:
        refuse_lengths_as_y(y, corpus)
        return with_known_states(corpus, y, check_integer("n_states", self.n_states), "y")

    def _read_known(
        self, X: Any, lengths: ArrayLike | None, known: Any
    ) -> tuple[Parameters, Corpus]:
        p, corpus = self._read(X, lengths)
        return p, with_known_states(corpus, known, len(p["startprob"]), "known")

    def _sample(self, corpus: Corpus, counted: Selection, weights: np.ndarray | None) -> Sample:
        if is_ordered(self._allowed):
            return sample_wholes(corpus, counted, weights, self._least_sample())
        return sample_runs(corpus, counted, weights, self._least_sample(), self._outliers)

    def _start_chain(
        self, sample: Sample | None, states: np.ndarray | None
    ) -> dict[str, np.ndarray]:
        return start_chain(sample, states, self._allowed, starts_in_first(self.topology))

    def _expect_part(
        self, p: Parameters, part: Sequences, weights: np.ndarray | None
    ) -> Statistics:
        total, frames, starts, counts, sums = core.native.expect(*self._job(p, part), weights)
        starts, transitions, own = self._rule.collect(p, starts, counts)
        emissions = self._family.collect(p, iter(sums), part)
        return Statistics(total, frames, starts, transitions, emissions, own)

    def _maximise(
        self, p: Parameters, statistics: Statistics, names: Collection[str], prior: Prior
    ) -> Parameters:
        new = super()._maximise(p, statistics, names, prior)
        return new | self._rule.maximise(p, statistics, names, prior)

    def _counts(self, statistics: Statistics) -> dict[str, Any]:
        own = {} if self._rule.is_plain else {"chain": self._rule.retain(statistics.chain)}
        return super()._counts(statistics) | own

    def _count_parameters(self) -> dict[str, int]:
        return super()._count_parameters() | self._rule.count(self._chain_parameters())

    def _sequence_scores(self, p: Parameters, part: Sequences, _: None = None) -> np.ndarray:
        return core.native.forward(*self._job(p, part), False, False)[0]

    def _scores(self, p: Parameters, corpus: Corpus) -> np.ndarray:
        """(sequences, 1) log-likelihoods."""
        return corpus.joined(functools.partial(self._sequence_scores, p))

    def _log_likelihood(self, p: Parameters, corpus: Corpus) -> float:
        return _total(self._scores(p, corpus))

    def score(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> float:
        """The total log-likelihood; minus infinity if a sequence is impossible. `y` is ignored."""
        p, corpus = self._read(X, lengths)
        refuse_lengths_as_y(y, corpus)
        return self._log_likelihood(p, corpus)

    def score_sequences(self, X: Any, lengths: ArrayLike | None = None) -> np.ndarray:
        """(sequences,) log-likelihoods."""
        return self._scores(*self._read(X, lengths))[:, 0]

    def score_frames(self, X: Any, lengths: ArrayLike | None = None) -> Any:
        """(frames, states) log-likelihoods of each frame alone, for `adahmm.kernels`."""
        return self._per_frame(*self._read(X, lengths), len(self.startprob_), self._emission_scores)

    def _decode(
        self, p: Parameters, part: Sequences, _: None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        data, emission, chain, threads = self._job(p, part)
        scores, path = core.native.viterbi(data, emission, chain, threads)
        return scores, path if chain.columns is None else chain.columns[path]

    def decode(self, X: Any, lengths: ArrayLike | None = None, *, known: Any = None) -> Decoded:
        """The total log-probability of the best paths, and those paths.

        `known` has states that the paths must pass through, in the form of `fit`'s `y`.
        """
        p, corpus = self._read_known(X, lengths, known)
        require_memory(8 * corpus.n_frames, "a state for each frame of X")
        scores, paths = zip(*corpus.map(functools.partial(self._decode, p)), strict=True)
        return Decoded(_total(join(scores)), corpus.like_input(join(paths)))

    def predict(self, X: Any, lengths: ArrayLike | None = None, *, known: Any = None) -> Any:
        """(frames,) states of the best path (Viterbi)."""
        return self.decode(X, lengths=lengths, known=known).path

    def _state_weights(
        self, p: Parameters, part: Sequences, weights: np.ndarray | None
    ) -> np.ndarray:
        return core.native.forward_backward(*self._job(p, part), weights, False)[1]

    def predict_proba(self, X: Any, lengths: ArrayLike | None = None, *, known: Any = None) -> Any:
        """(frames, states) probabilities given the whole sequence, and any `known` states."""
        p, corpus = self._read_known(X, lengths, known)
        return self._per_frame(p, corpus, len(self.startprob_), self._state_weights)

    def _filter(self, p: Parameters, part: Sequences, _: None) -> np.ndarray:
        return core.native.forward(*self._job(p, part), True, True)[1]

    def filter(self, X: Any, lengths: ArrayLike | None = None) -> Any:
        """(frames, states) probabilities given only the frames so far."""
        return self._per_frame(*self._read(X, lengths), len(self.startprob_), self._filter)

    def sample(
        self, n: int = 1, random_state: Any = None, *, covariates: Any = None
    ) -> tuple[Any, np.ndarray]:
        """One sequence: (n, features) frames, and (n,) states.

        `covariates` has n rows of the columns that the model depends on but does not emit. A model
        that takes its columns by name gives a data frame.
        """
        self._require_fitted()
        require_memory(32 * check_integer("n", n), f"{n} frames")
        rng = make_rng(self.random_state if random_state is None else random_state)
        frames = self._covariate_frames(covariates, n) if self._covariates() else None
        states = self._rule.draw(self._chain_parameters(), n, rng, frames)
        return self._draw(states, rng, covariates), states


def _total(scores: np.ndarray) -> float:
    return scores.item() if len(scores) == 1 else float(scores.sum())
