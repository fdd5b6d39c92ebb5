"""How long each class lasts, estimated from very few events."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adahmm._support.types import Spans

_PRIOR_DEVIATION = 0.5  # of log durations within a class
_PRIOR_EVENTS = 3
_BACKGROUND_LENGTH = 3  # times the longest class


@dataclass(frozen=True)
class Durations:
    """A log-normal distribution of frames for each class."""

    median: NDArray[np.float64]  # (classes,)
    log_deviation: NDArray[np.float64]  # (classes,)
    named: NDArray[np.bool_]  # (classes,), false for the background

    @property
    def mean(self) -> NDArray[np.float64]:
        return self.median * np.exp(self.log_deviation**2 / 2)

    @property
    def typical(self) -> float:
        """The time scale of the corpus, which every other setting is relative to."""
        return float(np.exp(np.log(self.median[self.named]).mean()))

    def times(self, factor: float) -> Self:
        return replace(self, median=self.median * factor)


def estimate_durations(spans: list[Spans], n_classes: int, background: int | None) -> Durations:
    """Classes share one deviation, and their medians are drawn together as far as it warrants."""
    named = np.arange(n_classes) != background
    events = np.concatenate(spans)
    events = events[named[events[:, 2]]]
    members = np.unique(events[:, 2], return_inverse=True)[1]
    logs = np.log(events[:, 1] - events[:, 0])
    counts = np.bincount(members)
    centres = np.bincount(members, logs) / counts
    squares = np.sum((logs - centres[members]) ** 2) + _PRIOR_EVENTS * _PRIOR_DEVIATION**2
    within = squares / (len(logs) - len(counts) + _PRIOR_EVENTS)
    doubt = within / counts
    between = max(centres.var() - doubt.mean(), 0.05)
    trust = between / (between + doubt)
    centres = centres.mean() + trust * (centres - centres.mean())

    # Labels that lie close together show that the background is short.
    guess = _BACKGROUND_LENGTH * np.exp(centres.max())
    tables = (table[named[table[:, 2]]] for table in spans)
    gaps = np.concatenate([table[1:, 0] - table[:-1, 1] for table in tables])
    pause = np.median([*gaps[gaps > 0].clip(max=guess), *[guess] * _PRIOR_EVENTS])
    median = np.full(n_classes, pause)
    deviation = np.ones(n_classes)
    median[named], deviation[named] = np.exp(centres), np.sqrt(within + trust * doubt)
    return Durations(median, deviation, named)
