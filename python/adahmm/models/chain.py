"""What every hidden Markov model does, whatever it emits."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences, join
from adahmm._data.spread import Selection
from adahmm._support.checks import check_integer
from adahmm._support.estimator import make_rng
from adahmm._support.resources import require_memory
from adahmm.emissions.layout import Column
from adahmm.emissions.prior import Prior
from adahmm.kernels import Decoded, KernelChain, require_possible
from adahmm.models.chains.known_states import with_known_states
from adahmm.models.chains.plain import PlainChain
from adahmm.models.em import EMModel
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
class ChainModel(EMModel):
    """The chain's half of an HMM. It comes before the emissions' half among a class's bases."""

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

    def _chain(self, part: Sequences) -> KernelChain:
        return self._rule.for_kernels(self._chain_parameters(), part)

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

    def _read_known(self, X: Any, lengths: ArrayLike | None, known: Any) -> Corpus:
        return with_known_states(self._read(X, lengths), known, len(self.startprob_), "known")

    def _sample(self, corpus: Corpus, counted: Selection, weights: np.ndarray | None) -> Sample:
        if is_ordered(self._allowed()):
            return sample_wholes(corpus, counted, weights, self._least_sample())
        return sample_runs(corpus, counted, weights, self._least_sample(), self._outliers)

    def _start_chain(
        self, sample: Sample | None, states: np.ndarray | None
    ) -> dict[str, np.ndarray]:
        return start_chain(sample, states, self._allowed(), starts_in_first(self.topology))

    def _expect_part(self, part: Sequences, weights: np.ndarray | None) -> Statistics:
        scores, impossible_at, _, starts, transitions, emissions = core.native.forward_backward(
            part.data, self._emission(part), self._chain(part), self._threads, weights, False, True
        )
        if weights is None:
            total, frames = scores.sum(), part.n_frames
        else:
            impossible_at[weights == 0], scores[weights == 0] = -1, 0
            total, frames = (weights * scores[:, 0]).sum(), (weights * part.lengths).sum()
        require_possible(impossible_at, part)
        starts, transitions, own = self._rule.collect(self._chain_parameters(), starts, transitions)
        sums = float(total), float(frames), starts, transitions
        statistics = self._package(*sums, emissions=emissions, part=part)
        return statistics if self._rule.is_plain else replace(statistics, chain=own)

    def _maximise(self, statistics: Statistics, names: Collection[str], prior: Prior) -> None:
        super()._maximise(statistics, names, prior)
        self._set_parameters(
            self._rule.maximise(self._chain_parameters(), statistics, names, prior)
        )

    def _counts(self, statistics: Statistics) -> dict[str, Any]:
        own = {} if self._rule.is_plain else {"chain": self._rule.retain(statistics.chain)}
        return super()._counts(statistics) | own

    def _implied_statistics(self, counts: dict[str, Any]) -> Statistics:
        return replace(super()._implied_statistics(counts), chain=counts.get("chain", 0.0))

    def _count_parameters(self) -> dict[str, int]:
        return super()._count_parameters() | self._rule.count(self._chain_parameters())

    def _sequence_scores(self, part: Sequences, _: None = None) -> np.ndarray:
        return core.native.forward(
            part.data, self._emission(part), self._chain(part), self._threads, False
        )[0]

    def _log_likelihood(self, corpus: Corpus) -> float:
        scores = join(list(corpus.map(self._sequence_scores)))
        return scores.item() if len(scores) == 1 else float(scores.sum())

    def score(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> float:
        """The total log-likelihood; minus infinity if a sequence is impossible. `y` is ignored."""
        corpus = self._read(X, lengths)
        refuse_lengths_as_y(y, corpus)
        return self._log_likelihood(corpus)

    def score_sequences(self, X: Any, lengths: ArrayLike | None = None) -> np.ndarray:
        """(sequences,) log-likelihoods."""
        return join(list(self._read(X, lengths).map(self._sequence_scores)))[:, 0]

    def score_frames(self, X: Any, lengths: ArrayLike | None = None) -> Any:
        """(frames, states) log-likelihoods of each frame alone, for `adahmm.kernels`."""
        return self._per_frame(self._read(X, lengths), len(self.startprob_), self._emission_scores)

    def _decode(self, part: Sequences, _: None = None) -> tuple[np.ndarray, np.ndarray]:
        chain = self._chain(part)
        scores, impossible_at, path = core.native.viterbi(
            part.data, self._emission(part), chain, self._threads
        )
        require_possible(impossible_at, part)
        return scores, path if chain.columns is None else chain.columns[path]

    def decode(self, X: Any, lengths: ArrayLike | None = None, *, known: Any = None) -> Decoded:
        """The total log-probability of the best paths, and those paths.

        `known` has states that the paths must pass through, in the form of `fit`'s `y`.
        """
        corpus = self._read_known(X, lengths, known)
        require_memory(8 * corpus.n_frames, "a state for each frame of X")
        scores, paths = zip(*corpus.map(self._decode), strict=True)
        return Decoded(float(join(list(scores)).sum()), corpus.like_input(join(list(paths))))

    def predict(self, X: Any, lengths: ArrayLike | None = None, *, known: Any = None) -> Any:
        """(frames,) states of the best path (Viterbi)."""
        return self.decode(X, lengths=lengths, known=known).path

    def _smooth(self, part: Sequences, _: None) -> np.ndarray:
        _scores, impossible_at, posteriors, *_counts = core.native.forward_backward(
            part.data, self._emission(part), self._chain(part), self._threads, None, True, False
        )
        require_possible(impossible_at, part)
        return posteriors

    def _state_weights(self, part: Sequences, weights: np.ndarray | None) -> np.ndarray:
        """(frames, states) what each frame counts for in an E-step."""
        return core.native.forward_backward(
            part.data, self._emission(part), self._chain(part), self._threads, weights, True, False
        )[2]

    def predict_proba(self, X: Any, lengths: ArrayLike | None = None, *, known: Any = None) -> Any:
        """(frames, states) probabilities given the whole sequence, and any `known` states."""
        corpus = self._read_known(X, lengths, known)
        return self._per_frame(corpus, len(self.startprob_), self._smooth)

    def _filter(self, part: Sequences, _: None) -> np.ndarray:
        _scores, impossible_at, filtered = core.native.forward(
            part.data, self._emission(part), self._chain(part), self._threads, True
        )
        require_possible(impossible_at, part)
        return filtered

    def filter(self, X: Any, lengths: ArrayLike | None = None) -> Any:
        """(frames, states) probabilities given only the frames so far."""
        return self._per_frame(self._read(X, lengths), len(self.startprob_), self._filter)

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
