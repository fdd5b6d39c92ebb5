"""What the families share that have a few numbers for each state and column."""

import functools
from abc import abstractmethod
from collections.abc import Collection, Iterator
from typing import Any, ClassVar

import numpy as np

from adahmm._data.sequences import Sequences
from adahmm._data.spread import spread_of_points
from adahmm._support.resources import ONE_THREAD, Threads
from adahmm.emissions.base import FAR, Emission, Parameters, Training, emitted, with_inner_axes
from adahmm.emissions.factors import Factor, Table
from adahmm.emissions.marginals import Marginal
from adahmm.emissions.prior import Prior

Bounds = dict[str, tuple[Any, Any]]


class Columnwise(Emission):
    """Each parameter is (states, columns), and the columns are independent given the state.

    Statistics are (states, columns, terms): weighted sums of a few terms of each value. A MAP step
    blends their means with those that the old parameters expect. A family that has no such terms
    writes `maximise` and `implied`, in place of `expected_terms` and `estimate`.
    """

    kernel: ClassVar[str]
    """Its name in cpp/emissions/families/."""

    @abstractmethod
    def table(self, p: Parameters) -> list[np.ndarray]:
        """The (states, columns) arrays that the kernel takes."""

    def expected_terms(self, p: Parameters) -> list[Any]:
        """The mean of each term under `p`."""
        raise NotImplementedError

    def estimate(self, p: Parameters, terms: np.ndarray, names: Collection[str]) -> Parameters:
        """The best values within the bounds, given (terms, states, columns) means of the terms.

        Only those in `names` are taken, so each must be the best given the others' fate.
        """
        raise NotImplementedError

    @abstractmethod
    def marginal(self, own: Parameters, column: int) -> Marginal:
        """Of one column, whose parameters are `own`."""

    def marginals(self, p: Parameters, part: Sequences) -> list[Marginal]:
        columns = range(self.width)
        return [self.marginal({n: p[n][..., at] for n in self.domains}, at) for at in columns]

    @abstractmethod
    def bounds(self) -> Bounds:
        """The least and the most that training gives some parameters."""

    @abstractmethod
    def typical(self) -> dict[str, Any]:
        """The values, each a number or (columns,), that describe all the data."""

    def observe(self, values: np.ndarray, pooled: Any) -> None:
        """Learn from a sample of (frames, columns) `values`, and the sums over all frames."""
        self.centre_, self.spread_ = mean_and_spread(values)

    def observed(self, statistics: np.ndarray) -> np.ndarray:
        """(states, columns) the weight of the values that were not missing."""
        return statistics[..., 0]

    def learn(self, training: Training) -> None:
        # This pass also refuses any value outside the support, by its true place in the data.
        total = training.corpus.total(functools.partial(self._pool, training.threads))
        self.observe(emitted(self, training.some_frames()), total)
        self.bounds()

    def _pool(self, threads: Threads, part: Sequences, _: None) -> Any:
        anywhere = {name: np.full((1, self.width), 0.5) for name in self.domains}
        return self.weigh(anywhere, part, np.ones((part.n_frames, 1)), threads)

    def conform(self, p: Parameters) -> Parameters:
        return {name: with_inner_axes(value, 2) for name, value in p.items()}

    def factors(self, p: Parameters, part: Sequences) -> tuple[Factor, ...]:
        return (
            Table(self.kernel, np.array(self.table(p)).transpose(1, 2, 0), self._kernel_columns()),
        )

    def collect(self, p: Parameters, sums: Iterator[np.ndarray], part: Sequences) -> Any:
        own = next(sums)
        return own.reshape(len(own), self.width, -1)

    def _expected_sums(self, p: Parameters, counts: np.ndarray) -> np.ndarray:
        return np.stack([counts * term for term in self.expected_terms(p)], axis=-1)

    def maximise(
        self, p: Parameters, statistics: Any, names: Collection[str], prior: Prior, threads: Threads
    ) -> Parameters:
        counts = self.observed(statistics)
        if not prior.keeps_any(counts):
            new = self.estimate(p, statistics.transpose(2, 0, 1) / counts, names)
            return {name: new[name] for name in new if name in names}
        kept = prior.old_share(counts)
        terms = statistics * ((1 - kept) / np.where(kept < 1, counts, 1))[..., None]
        new = self.estimate(p, (terms + self._expected_sums(p, kept)).transpose(2, 0, 1), names)
        return {name: np.where(kept < 1, new[name], p[name]) for name in new if name in names}

    def floored(self, p: Parameters, names: Collection[str], threads: Threads) -> Parameters:
        return {name: p[name].clip(*own) for name, own in self.bounds().items() if name in names}

    def retain(self, statistics: np.ndarray) -> Any:
        return self.observed(statistics)

    def implied(self, p: Parameters, retained: Any) -> Any:
        return self._expected_sums(p, retained)

    def rough(self, n_states: int, rng: np.random.Generator) -> Parameters:
        p = {name: np.full((n_states, self.width), v, float) for name, v in self.typical().items()}
        return p | self.floored(p, self.domains, ONE_THREAD)


class Scaled(Columnwise):
    """A family whose first parameter is a positive mean, which regressors can scale.

    The methods serve `LogLinear`. `others` are the last of its kernel's sums.
    """

    regressors: Any

    def beside_mean(self, p: Parameters) -> list[np.ndarray]:
        """The other parameters, as that kernel takes them."""
        return []

    def gradient_beside_mean(self, p: Parameters, others: np.ndarray) -> Parameters:
        return {}

    def estimate_beside_mean(self, p: Parameters, others: np.ndarray) -> Parameters:
        return {}


def collapsed_states(is_narrowest: np.ndarray, means: np.ndarray) -> np.ndarray:
    """(states,) from (states, columns). A constant column favours no state, so it is left out."""
    agree = np.ptp(means, axis=0) <= 1e-12 * np.abs(means).max(axis=0)
    is_constant = is_narrowest.all(axis=0) & agree
    return (is_narrowest & ~is_constant).any(axis=1)


def mean_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(columns,) means and variances, without NaN and far outliers."""
    median, spread = spread_of_points(values)
    is_near = np.abs(values - median) <= FAR * np.sqrt(spread)
    return np.sum(values, axis=0, where=is_near) / np.maximum(is_near.sum(axis=0), 1), spread
