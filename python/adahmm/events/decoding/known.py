"""A person's labels in decoding: they inform their neighbours, and come back as they were given."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from adahmm._data.event import Event
from adahmm._data.labels import LabelCodes
from adahmm._data.sequences import Sequences
from adahmm._data.spans import UNKNOWN, Spans
from adahmm._support.types import Booleans, Integers
from adahmm.events.data.labelled import given_for, read_labels
from adahmm.events.decoding.chain import FrameScores, Segmentation

_RULED_OUT = 1e6  # nats; finite, so that labels which break the chain's rules still leave a path
_SLIGHT, _LONG = 0.15, 0.5  # of a label's length


@dataclass(frozen=True)
class KnownLabels:
    """Of one recording. A label that is not whole says nothing about where its event ends."""

    labels: Spans
    is_whole: Booleans
    background: int | None

    def window(self, start: int, stop: int) -> Self:
        """Those that reach into some frames, counted from `start`. They may stick out."""
        is_near = (self.labels.stops >= start) & (self.labels.starts <= stop)
        return replace(
            self, labels=self.labels[is_near].shifted(-start), is_whole=self.is_whole[is_near]
        )

    def hold(self, scores: FrameScores, classes: Integers) -> None:
        """Rules out the other classes, given the class of each entry in a frame's `states`."""
        rows = self.labels.covering(np.arange(len(scores)))
        frames = np.flatnonzero(rows >= 0)
        is_other = np.not_equal.outer(self.labels.codes[rows[frames]], classes)
        scores.states[frames] -= (_RULED_OUT * is_other).astype(scores.states.dtype)

    def impose(self, result: Segmentation) -> Segmentation:
        """`result` with exactly these labels, at a confidence of 1."""
        size, whole = len(result.codes), self.labels[self.is_whole]
        rows = self.labels.covering(np.arange(size))
        is_known, codes = rows >= 0, result.codes.copy()
        codes[is_known] = self.labels.codes[rows[is_known]]
        repeats = result.begins & (np.diff(result.codes, prepend=result.codes[0]) == 0)
        begins = repeats & ~is_known
        begins[whole.edges[(whole.edges >= 0) & (whole.edges < size)]] = True
        begins[1:] |= codes[1:] != codes[:-1]
        is_moved = self._settle_overhangs(codes, begins, is_known)
        begins[1:] &= ~((is_moved[1:] | is_moved[:-1]) & (codes[1:] == codes[:-1]))
        if (posteriors := result.posteriors) is not None:
            is_sure = is_known | (is_moved & (codes != UNKNOWN))
            posteriors[is_sure] = np.eye(posteriors.shape[1])[codes[is_sure]]
        return result._replace(codes=codes, begins=begins)

    def _settle_overhangs(self, codes: Integers, begins: Booleans, is_known: Booleans) -> Booleans:
        """What a decoded event has beyond its whole label is no event, unless it is long.

        A few frames go to a decoded neighbour. More are background, or else of no class. Returns
        the frames whose `codes` were changed.
        """
        found, whole = Segmentation(codes, begins).spans, self.labels[self.is_whole]
        is_free, before = ~is_known[found.starts] & (found.codes != UNKNOWN), codes.copy()
        is_overhang, slight = np.zeros(len(found), bool), []
        for side, edges in ((-1, whole.starts - 1), (1, whole.stops)):
            rows = found.covering(edges)
            shares = found.lengths[rows] / whole.lengths
            is_own = (rows >= 0) & is_free[rows] & (found.codes[rows] == whole.codes)
            is_overhang[rows[is_own & (shares < _LONG)]] = True
            slight += [(row, row + side) for row in rows[is_own & (shares < _SLIGHT)].tolist()]
        new = np.where(
            is_overhang, UNKNOWN if self.background is None else self.background, found.codes
        )
        for row, other in slight:
            if 0 <= other < len(found) and is_free[other] and not is_overhang[other]:
                new[row] = found.codes[other]
        codes[:] = new.repeat(found.lengths)
        return codes != before


def read_known(
    known: Any, X: Sequences, classes: list[Hashable], background: int | None, are_whole: bool
) -> dict[int, KnownLabels]:
    """By recording. An `Event` has true edges if the training labels `are_whole`, unless it is
    background or a point. Labels for single frames have none."""
    codes, result = LabelCodes(classes), {}
    tables = read_labels(known, X, codes, "known")
    if new := codes.labels[len(classes) :]:
        raise ValueError(
            f"known has the label {new[0]!r}, but the classes are {classes}: fit again"
        )
    for index, (spans, given) in enumerate(zip(tables, given_for(known, X), strict=True)):
        if len(spans):
            has_edges = are_whole and isinstance(next(iter(given)), Event)
            is_whole = has_edges & (spans.codes != background) & (spans.lengths > 1)
            result[index] = KnownLabels(spans, is_whole, background)
    return result
