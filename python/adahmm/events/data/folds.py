"""Deals labelled events into folds, so that a model can be judged on events that it never saw."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from adahmm._data.spans import Spans
from adahmm._support.types import Booleans, Integers
from adahmm.events.data.timeline import Timeline


@dataclass(frozen=True)
class Folds:
    events: Spans
    fold: Integers
    is_hidden: Booleans
    """Whether an event is hidden from its fold's models. Not if they need it to know its class."""
    count: int

    @classmethod
    def of(cls, timeline: Timeline, events: Spans, count: int) -> Self:
        """Whole recordings stay together if there are enough, and else runs of neighbouring events.

        The largest goes first, each to the fold that so far has least of its classes.
        """
        names, units = np.unique(timeline.recording_of(events.starts), return_inverse=True)
        codes, totals = events.codes, np.bincount(events.codes)
        if len(names) < min(count, 3):
            units = np.arange(len(codes)) * min(len(codes), 2 * count) // len(codes)
        shares = np.zeros((units.max() + 1, len(totals)))
        np.add.at(shares, (units, codes), 1 / totals[codes])
        dealt, fold_of = np.zeros((count, len(totals))), np.zeros(len(shares), np.intp)
        for unit in np.argsort(-shares.sum(axis=1), kind="stable"):
            fold_of[unit] = np.argmin(np.sum(dealt * (shares[unit] + 1e-3), axis=1))
            dealt[fold_of[unit]] += shares[unit]
        folds = fold_of[units]
        return cls(events, folds, dealt[folds, codes] < 1 - 1e-9, count)

    def nearest(self, positions: Integers) -> Integers:
        """The fold of the event that is nearest to each position."""
        middles = (self.events.stops[:-1] + self.events.starts[1:]) // 2
        return self.fold[np.searchsorted(middles, positions, "right")]

    def subsets(self, owners: Integers) -> list[Integers]:
        """For each fold, which of some rows it may learn from, given the event of each row."""
        hidden_from = np.where(self.is_hidden, self.fold, -1)[owners]
        return [np.flatnonzero(hidden_from != fold) for fold in range(self.count)]
