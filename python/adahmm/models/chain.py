"""What every hidden Markov model does, whatever it emits."""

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
from adahmm.emissions.layout import Column
from adahmm.emissions.prior import LEAST_PROBABILITY, Prior
from adahmm.kernels import Decoded, require_possible
from adahmm.models.em import EMModel
from adahmm.models.hmmlearn_names import refuse_arguments, refuse_attribute, refuse_lengths_as_y
from adahmm.models.starts.sample import Sample, sample_runs, sample_wholes
from adahmm.models.statistics import Statistics
from adahmm.models.topology import allowed_transitions, is_ordered, start_chain
from adahmm.storage import stored_fields


@stored_fields("startprob_", "transmat_")
class ChainModel(EMModel):
    """The chain's half of an HMM. It comes before the emissions' half among a class's bases."""

    n_states: int
    topology: str | ArrayLike
    startprob_: np.ndarray
    transmat_: np.ndarray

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
        return "startprob", "transmat", *super()._parameter_names

    def _covariates(self) -> tuple[Column, ...]:
        """The columns of `X` that the chain reads, and that the emission leaves alone."""
        return ()

    def _draw(self, states: np.ndarray, rng: np.random.Generator, covariates: Any = None) -> Any:
        """A frame for each of `states`."""
        raise NotImplementedError

    def _chain(self) -> tuple[np.ndarray, list[np.ndarray], bool]:
        return self.startprob_, [self.transmat_], False

    def _allowed(self) -> np.ndarray:
        allowed = allowed_transitions(self.topology, self.n_states)
        if self.init and "transmat" in self.init:
            return allowed & (np.asarray(self.init["transmat"]) > 0)
        return allowed

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        size = self.n_states
        return {"startprob": (size,), "transmat": (size, size)} | super()._shapes()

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

    def _check_y(self, y: Any, corpus: Corpus) -> None:
        refuse_lengths_as_y(y, corpus)

    def _sample(self, corpus: Corpus, counted: Selection, weights: np.ndarray | None) -> Sample:
        if is_ordered(self._allowed()):
            return sample_wholes(corpus, counted, weights, self._least_sample())
        return sample_runs(corpus, counted, weights, self._least_sample(), self._outliers(corpus))

    def _start_chain(self, sample: Sample, states: np.ndarray | None) -> dict[str, np.ndarray]:
        from_first = isinstance(self.topology, str) and self.topology == "left-right"
        return start_chain(sample, states, self._allowed(), from_first)

    def _expect_part(self, part: Sequences, weights: np.ndarray | None) -> Statistics:
        scores, impossible_at, _, starts, transitions, emissions = core.native.forward_backward(
            part.data, self._emission(part), self._chain(), self._threads, weights, False, True
        )
        if weights is None:
            total, frames = scores.sum(), part.n_frames
        else:
            impossible_at[weights == 0], scores[weights == 0] = -1, 0
            total, frames = (weights * scores[:, 0]).sum(), (weights * part.lengths).sum()
        require_possible(impossible_at, part)
        return self._package(
            float(total), float(frames), starts, transitions, emissions=emissions, part=part
        )

    def _maximise(self, statistics: Statistics, names: Collection[str], prior: Prior) -> None:
        super()._maximise(statistics, names, prior)
        update = core.native.update_distributions
        if "startprob" in names:
            self.startprob_ = update(
                self.startprob_, statistics.starts, prior, False, LEAST_PROBABILITY
            )
        if "transmat" in names:
            self.transmat_ = update(
                self.transmat_, statistics.transitions, prior, False, LEAST_PROBABILITY
            )

    def _count_parameters(self) -> dict[str, int]:
        return super()._count_parameters() | {
            "startprob": int(np.count_nonzero(self.startprob_)) - 1,
            "transmat": int(np.count_nonzero(self.transmat_)) - len(self.transmat_),
        }

    def _sequence_scores(self, part: Sequences, _: None = None) -> np.ndarray:
        return core.native.forward(
            part.data, self._emission(part), self._chain(), self._threads, False
        )[0]

    def _log_likelihood(self, corpus: Corpus) -> float:
        return float(sum(scores.sum() for scores in corpus.map(self._sequence_scores)))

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
        scores, impossible_at, path = core.native.viterbi(
            part.data, self._emission(part), self._chain(), self._threads
        )
        require_possible(impossible_at, part)
        return scores, path

    def decode(self, X: Any, lengths: ArrayLike | None = None) -> Decoded:
        """The total log-probability of the best paths, and those paths."""
        corpus = self._read(X, lengths)
        require_memory(8 * corpus.n_frames, "a state for each frame of X")
        scores, paths = zip(*corpus.map(self._decode), strict=True)
        return Decoded(float(join(list(scores)).sum()), corpus.like_input(join(list(paths))))

    def predict(self, X: Any, lengths: ArrayLike | None = None) -> Any:
        """(frames,) states of the best path (Viterbi)."""
        return self.decode(X, lengths=lengths).path

    def _smooth(self, part: Sequences, _: None) -> np.ndarray:
        _scores, impossible_at, posteriors, *_counts = core.native.forward_backward(
            part.data, self._emission(part), self._chain(), self._threads, None, True, False
        )
        require_possible(impossible_at, part)
        return posteriors

    def predict_proba(self, X: Any, lengths: ArrayLike | None = None) -> Any:
        """(frames, states) probabilities given the whole sequence."""
        return self._per_frame(self._read(X, lengths), len(self.startprob_), self._smooth)

    def _filter(self, part: Sequences, _: None) -> np.ndarray:
        _scores, impossible_at, filtered = core.native.forward(
            part.data, self._emission(part), self._chain(), self._threads, True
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
        states = core.native.draw(np.vstack([self.transmat_, self.startprob_]), None, rng.random(n))
        return self._draw(states, rng, covariates), states
