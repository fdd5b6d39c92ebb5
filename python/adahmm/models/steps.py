"""One E-step over a corpus and its update, from which fitting and adaptation are made."""

import copy
import functools
import math
from collections.abc import Callable, Collection
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from adahmm._data.sequences import Corpus, Sequences
from adahmm._support.checks import check_number, check_weights
from adahmm.emissions.base import Parameters
from adahmm.emissions.prior import Prior
from adahmm.emissions.sums import is_finite
from adahmm.models.parameters import ParametricModel
from adahmm.models.statistics import Statistics

# How many times larger than a variance the sums may be that it is a difference of.
_MOST_IN_FLOAT32, _MOST_IN_FLOAT64 = 1e3, 1e5

Update = Callable[[Parameters, Statistics], Parameters]


class SteppingModel(ParametricModel):
    """A step takes all the parameters as a dict `p`, and gives new ones. It changes nothing."""

    _weight_unit: ClassVar[str] = "sequence"

    @property
    def _adaptable(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def _leading(self) -> tuple[str, ...]:
        """The parameters that `adapt` moves by default."""
        raise NotImplementedError

    def _expect_part(
        self, p: Parameters, part: Sequences, weights: np.ndarray | None
    ) -> Statistics:
        raise NotImplementedError

    def _maximise(
        self, p: Parameters, statistics: Statistics, names: Collection[str], prior: Prior
    ) -> Parameters:
        raise NotImplementedError

    def _with_views(self, statistics: Statistics) -> Statistics:
        """The same sums, with whatever names the family has for their parts."""
        raise NotImplementedError

    def _total_weight(self, corpus: Corpus, weights: np.ndarray | None) -> float:
        if weights is None:
            return corpus.n_frames
        return float(np.sum(weights * (corpus.lengths if self._weight_unit == "sequence" else 1)))

    def _step(
        self, p: Parameters, corpus: Corpus, weights: np.ndarray | None, update: Update
    ) -> tuple[Parameters, Statistics]:
        """An E-step and its `update`, repeated in float64 if float32 sums were too coarse."""
        new = update(p, statistics := self._expect(p, corpus, weights))
        if corpus.may_be_float32 and self._cancellation(p, new) > _MOST_IN_FLOAT32:
            new = update(p, statistics := self._expect(p, corpus, weights, self._expect_in_float64))
        return new, statistics

    def _last_step(
        self, p: Parameters, corpus: Corpus, weights: np.ndarray | None, update: Update
    ) -> tuple[Parameters, Statistics]:
        """A step in which the old values have no say, and that no later step will mend.

        After a far move, the frames are summed again about the new means, with the same weights.
        """
        new, statistics = self._step(p, corpus, weights, update)
        if self._cancellation(p, new) > _MOST_IN_FLOAT64:
            statistics = self._expect(new, corpus, weights, functools.partial(self._resum, p))
            new = update(new, statistics)
        return new, statistics

    def _cancellation(self, old: Parameters, new: Parameters) -> float:
        """How much precision a step has lost, as a factor."""
        raise NotImplementedError

    def _resum(
        self, old: Parameters, p: Parameters, part: Sequences, weights: np.ndarray | None
    ) -> Statistics:
        """The E-step of `old`, with the emissions' sums taken about `p`."""
        raise NotImplementedError

    def _state_weights(
        self, p: Parameters, part: Sequences, weights: np.ndarray | None
    ) -> np.ndarray:
        """(frames, states) what each frame counts for in an E-step."""
        raise NotImplementedError

    def _expect_in_float64(
        self, p: Parameters, part: Sequences, weights: np.ndarray | None
    ) -> Statistics:
        return self._expect_part(p, part.in_float64(), weights)

    def _expect(
        self,
        p: Parameters,
        corpus: Corpus,
        weights: np.ndarray | None,
        expect_part: Callable[..., Statistics] | None = None,
    ) -> Statistics:
        expect = functools.partial(expect_part or self._expect_part, p)
        total = corpus.total(expect) if weights is None else self._weigh(expect, corpus, weights)
        if not is_finite(total.emissions):
            raise ValueError("X or sample_weight is too large: sums of squares overflow")
        return total

    def _weigh(
        self, expect: Callable[..., Statistics], corpus: Corpus, weights: np.ndarray
    ) -> Statistics:
        # Weights far from 1 would vanish or overflow in float32. A power of 2 scales them exactly.
        exponent = math.frexp(np.abs(weights).max())[1] - 1

        def own_weights(sequences: slice, frames: slice) -> np.ndarray:
            own = weights[sequences if self._weight_unit == "sequence" else frames]
            return np.ldexp(own, -exponent)

        total = corpus.total(expect, own_weights)
        if not exponent:
            return total
        with np.errstate(over="ignore"):
            return total * 2.0**exponent

    def _check_weights(
        self, sample_weight: ArrayLike | None, corpus: Corpus, signed: bool = False
    ) -> np.ndarray | None:
        count = len(corpus) if self._weight_unit == "sequence" else corpus.n_frames
        return check_weights(sample_weight, count, self._weight_unit, signed)

    def statistics(
        self, X: Any, *, lengths: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Statistics:
        """One E-step. Weights may be negative, as discriminative training needs."""
        p, corpus = self._read(X, lengths)
        weights = self._check_weights(sample_weight, corpus, signed=True)
        return self._with_views(self._expect(p, corpus, weights))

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
        p, corpus = self._read(X, lengths)
        weights = self._check_weights(sample_weight, corpus)
        prior = prior._replace(
            least_count=1e-6 * self._total_weight(corpus, weights) / corpus.n_frames
        )
        old = {name: value.copy() for name, value in p.items()}
        step = self._step if prior.alpha or prior.relevance else self._last_step
        new, _ = step(old, corpus, weights, lambda p, sums: self._maximise(p, sums, names, prior))
        adapted = copy.copy(self)
        adapted._set_parameters(new)
        adapted.counts_ = {}
        return adapted

    def _log_likelihood(self, p: Parameters, corpus: Corpus) -> float:
        raise NotImplementedError

    def _count_parameters(self) -> dict[str, int]:
        raise NotImplementedError
