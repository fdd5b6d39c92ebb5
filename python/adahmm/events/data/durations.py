"""How long each class lasts, estimated from very few events."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from adahmm._data.spans import Spans
from adahmm._support.types import Floats, Integers

_LEAST_BETWEEN, _BACKGROUND_BETWEEN = (
    0.05,
    2.0,
)  # variances of a class's log median about the middle


@dataclass(frozen=True)
class LogNormalDurations:
    """A log-normal distribution of frames for each class."""

    median: Floats
    log_deviation: Floats
    counts: Integers  # of the events behind each
    typical: float  # the time scale of the corpus, which every other length is relative to

    @classmethod
    def of(
        cls,
        events: Spans,
        n_classes: int,
        background: int | None,
        prior_deviation: float,
        prior_events: float,
        tied: bool = False,
    ) -> Self:
        """Empirical Bayes on the log lengths.

        The pooled variance is shrunk toward `prior_deviation ** 2` and, unless they are `tied`,
        each class's own toward the pooled one, both as if by `prior_events` more events. A class's
        mean m, of sampling variance v, gets James-Stein shrinkage toward the middle of the classes:
        `middle + (m - middle) * between / (between + v)`.
        """
        counts, centres, squares = log_length_moments(events, n_classes)
        named, freedom = (counts > 0) & (np.arange(n_classes) != background), (counts - 1).clip(0)
        pooled = (squares[named].sum() + prior_events * prior_deviation**2) / (
            freedom[named].sum() + prior_events
        )
        # The background is a mixture of everything, so its lengths are expected to vary widely.
        expected = np.where(named, pooled, max(pooled, 1))
        within = (
            expected if tied else (squares + prior_events * expected) / (freedom + prior_events)
        )
        sampling, middle = within / counts.clip(1e-3), centres[named].mean()
        between = max(centres[named].var() - sampling[named].mean(), _LEAST_BETWEEN)
        between = np.where(named, between, _BACKGROUND_BETWEEN)
        kept = between / (between + sampling)
        centres = middle + kept * (centres - middle)
        typical = float(np.exp(centres[named].mean() if tied else middle))
        return cls(np.exp(centres), np.sqrt(within + kept * sampling), counts, typical)

    @property
    def mean(self) -> Floats:
        return self.median * np.exp(self.log_deviation**2 / 2)

    def times(self, factor: float) -> Self:
        return replace(self, median=self.median * factor, typical=float(self.typical * factor))

    def step(self, steps_per_event: int) -> int:
        """The frames that one row can stand for, with a few rows in even the shortest class."""
        return max(1, round(min(self.typical, 4 * self.median.min()) / steps_per_event))


def log_length_moments(events: Spans, n_classes: int) -> tuple[Integers, Floats, Floats]:
    """For each class: its events, their mean log length, and the sum of squares about that."""
    codes, logs = events.codes, np.log(events.lengths)
    counts = np.bincount(codes, minlength=n_classes)
    centres = np.bincount(codes, logs, n_classes) / counts.clip(1)
    squares = np.bincount(codes, (logs - centres[codes]) ** 2, n_classes)
    return counts, centres, squares.astype(float)
