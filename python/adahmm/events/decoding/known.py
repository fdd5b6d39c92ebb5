"""A person's labels in decoding: they inform their neighbours, and come back as they were given."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from adahmm._data.spans import Spans
from adahmm._support.types import Booleans, Integers
from adahmm.events.decoding.chain import FrameScores, Segmentation

_RULED_OUT = 1e6  # nats; finite, so that labels which break the chain's rules still leave a path


@dataclass(frozen=True)
class KnownLabels:
    """Of one recording. A label that is not whole says nothing about where its event ends."""

    labels: Spans
    is_whole: Booleans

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
        _drop_overhangs(codes, begins, whole, is_known)
        if (posteriors := result.posteriors) is not None:
            posteriors[is_known] = np.eye(posteriors.shape[1])[codes[is_known]]
        return result._replace(codes=codes, begins=begins)


def _drop_overhangs(codes: Integers, begins: Booleans, whole: Spans, is_known: Booleans) -> None:
    """What a decoded event has beyond its label goes to its neighbour, unless it is long."""
    found = Segmentation(codes, begins).spans
    is_free = ~is_known[found.starts]
    for side, edges in ((-1, whole.starts - 1), (1, whole.stops)):
        rows = found.covering(edges)
        is_overhang = (rows >= 0) & is_free[rows] & (found.codes[rows] == whole.codes)
        for row in rows[is_overhang & (2 * found.lengths[rows] < whole.lengths)].tolist():
            if 0 <= (other := row + side) < len(found) and is_free[other]:
                codes[found.starts[row] : found.stops[row]] = found.codes[other]
                begins[found.starts[max(row, other)]] = is_free[row] = False
