"""What became of each labelled event, and what that means for recordings at large."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from adahmm._data.spans import Spans
from adahmm._support.types import Booleans, Floats, Integers
from adahmm.metrics.comparison import Comparison


def class_weights(shares: Floats, labelled: Floats) -> Floats:
    """(..., classes) weights that bring the `labelled` frames of each class toward its share.

    A class with far fewer labels than its share is mostly stood in for by the others, since one
    or two events would otherwise decide everything.
    """
    own = labelled / labelled.sum(axis=-1, keepdims=True)
    return shares / (own + shares / 2).clip(1e-300)


@dataclass(frozen=True)
class Outcomes:
    codes: Integers  # (events,)
    frames: Floats  # (events, classes), what each one's frames were taken for
    is_hit: Booleans  # (events,), whether a found event shares half of its union with it
    hosted: Floats  # (events, classes), the found events whose middle lies in it

    @classmethod
    def of(cls, events: Spans, found: Spans, n_classes: int) -> Self:
        """`found` must cover the `events`, which are on the same axis of time."""
        is_hit = np.zeros(len(events), bool)
        is_hit[Comparison([events], [found]).matches().true_hits] = True
        hosts, hosted = events.covering(found.middles), np.zeros((len(events), n_classes))
        np.add.at(hosted, (hosts[hosts >= 0], found.codes[hosts >= 0]), 1)
        # A point says only that some event is there, so the one that holds it is all that counts.
        is_point = (events.lengths == 1) & is_hit
        hosted[is_point] = np.eye(n_classes)[events.codes[is_point]]
        return cls(events.codes, found.frames_by_class(n_classes, events), is_hit, hosted)

    def weights(self, shares: Floats, counts: Floats | float = 1.0) -> Floats:
        """(..., events) weights under which the classes have `shares` of the frames.

        Equal numbers of labels hide how common each class is. `counts` resamples the events.
        """
        sizes = self.frames.sum(axis=1)
        totals = np.einsum(
            "...n,nk->...k", counts * sizes, np.eye(self.frames.shape[1])[self.codes]
        )
        weights = counts * class_weights(shares, totals)[..., self.codes]
        return weights / np.sum(weights * sizes, axis=-1, keepdims=True)

    def frame_accuracy(self, weights: Floats) -> Floats:
        return np.sum(weights * self.frames[np.arange(len(self.codes)), self.codes], axis=-1)

    def event_f1(self, weights: Floats, background: int | None = None) -> Floats:
        """The background is no event, but events that are found in it are false."""
        is_event = self.codes != background
        n_found = self.hosted[:, np.arange(self.hosted.shape[1]) != background].sum(axis=1)
        hits = np.sum(weights * (self.is_hit & is_event), axis=-1)
        return (2 * hits / np.sum(weights * (is_event + n_found), axis=-1).clip(1e-300)).clip(max=1)
