"""One E-step over a corpus and its update, from which fitting and adaptation are made."""

import copy
import functools
import operator
from collections.abc import Callable, Collection, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from adahmm._data.sequences import Corpus, Sequences
from adahmm._support.checks import check_number, check_weights
from adahmm.emissions.prior import Prior
from adahmm.emissions.sums import is_finite
from adahmm.models.parameters import ParametricModel
from adahmm.models.statistics import Statistics

# How many times larger than a variance the sums may be that it is a difference of.
_MOST_IN_FLOAT32, _MOST_IN_FLOAT64 = 1e3, 1e5


class SteppingModel(ParametricModel):
    _weight_unit: ClassVar[str] = "sequence"

    @property
    def _adaptable(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def _leading(self) -> tuple[str, ...]:
        """The parameters that `adapt` moves by default."""
        raise NotImplementedError

    def _expect_part(self, part: Sequences, weights: np.ndarray | None) -> Statistics:
        raise NotImplementedError

    def _package(self, *sums: Any, emissions: list[np.ndarray], part: Sequences) -> Statistics:
        """The kernels' sums, as this model's kind of statistics."""
        raise NotImplementedError

    def _maximise(self, statistics: Statistics, names: Collection[str], prior: Prior) -> None:
        raise NotImplementedError

    def _total_weight(self, corpus: Corpus, weights: np.ndarray | None) -> float:
        if weights is None:
            return corpus.n_frames
        return float(np.sum(weights * (corpus.lengths if self._weight_unit == "sequence" else 1)))

    def _step(
        self, corpus: Corpus, weights: np.ndarray | None, update: Callable[[Statistics], None]
    ) -> Statistics:
        """An E-step and its `update`, repeated in float64 if float32 sums were too coarse."""
        old = dict(vars(self))
        update(statistics := self._expect(corpus, weights))
        if (
            getattr(corpus, "dtype", np.float32) == np.float32
            and self._cancellation(old) > _MOST_IN_FLOAT32
        ):
            self.__dict__.update(old)
            update(statistics := self._expect(corpus, weights, self._expect_in_float64))
        return statistics

    def _last_step(
        self, corpus: Corpus, weights: np.ndarray | None, update: Callable[[Statistics], None]
    ) -> Statistics:
        """A step in which the old values have no say, and that no later step will mend.

        After a far move, the frames are summed again about the new means, with the same weights.
        """
        old = copy.copy(self)
        statistics = self._step(corpus, weights, update)
        if self._cancellation(vars(old)) > _MOST_IN_FLOAT64:
            update(statistics := self._expect(corpus, weights, functools.partial(self._resum, old)))
        return statistics

    def _cancellation(self, old: Mapping[str, Any]) -> float:
        """How much precision the step from the attributes `old` has lost, as a factor."""
        raise NotImplementedError

    def _resum(self, old: Self, part: Sequences, weights: np.ndarray | None) -> Statistics:
        """The E-step of `old`, with the emissions' sums taken about the present parameters."""
        raise NotImplementedError

    def _expect_in_float64(self, part: Sequences, weights: np.ndarray | None) -> Statistics:
        return self._expect_part(part.in_float64(), weights)

    def _expect(
        self, corpus: Corpus, weights: np.ndarray | None, expect_part: Callable | None = None
    ) -> Statistics:
        # Weights far from 1 would vanish or overflow in float32. A power of 2 scales them exactly.
        exponent = 0 if weights is None else int(np.frexp(np.abs(weights).max())[1]) - 1

        def own_weights(sequences: slice, frames: slice) -> np.ndarray | None:
            if weights is None:
                return None
            own = weights[sequences if self._weight_unit == "sequence" else frames]
            return np.ldexp(own, -exponent)

        parts = corpus.map(expect_part or self._expect_part, own_weights)
        total = functools.reduce(operator.add, parts)
        if exponent:
            with np.errstate(over="ignore"):
                total = total * 2.0**exponent
        if not is_finite(total.emissions):
            raise ValueError("X or sample_weight is too large: sums of squares overflow")
        return total

    def _check_weights(
        self, sample_weight: ArrayLike | None, corpus: Corpus, signed: bool = False
    ) -> np.ndarray | None:
        count = len(corpus) if self._weight_unit == "sequence" else corpus.n_frames
        return check_weights(sample_weight, count, self._weight_unit, signed)

    def statistics(
        self, X: Any, *, lengths: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Statistics:
        """One E-step. Weights may be negative, as discriminative training needs."""
        corpus = self._read(X, lengths)
        return self._expect(corpus, self._check_weights(sample_weight, corpus, signed=True))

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
            prior = Prior(
                relevance=check_number("relevance", 16 if relevance is None else relevance)
            )
        chosen = self._leading if update is None else update
        names = self._check_names("update", chosen, self._adaptable)
        corpus = self._read(X, lengths)
        weights = self._check_weights(sample_weight, corpus)
        prior = prior._replace(
            least_count=1e-6 * self._total_weight(corpus, weights) / corpus.n_frames
        )
        adapted = copy.copy(self)
        adapted._set_parameters(
            {name: np.array(old) for name, old in self._get_parameters().items()}
        )
        step = adapted._step if prior.alpha or prior.relevance else adapted._last_step
        step(corpus, weights, lambda new: adapted._maximise(new, names, prior))
        adapted.counts_ = {}
        return adapted

    def _log_likelihood(self, corpus: Corpus) -> float:
        raise NotImplementedError

    def _count_parameters(self) -> dict[str, int]:
        raise NotImplementedError
