"""True and predicted spans side by side: the one place that decides what is an error.

The recordings are laid end to end, so nothing costs more than a sort of the events.
"""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from adahmm._data.spans import Spans, end_to_end
from adahmm._support.checks import check_number
from adahmm._support.types import Booleans, Integers

_EXPECTED_EDITS = 1000


@dataclass(frozen=True)
class ActionErrors:
    """The edits that turn the true order of events into the predicted one."""

    substitutions: int
    deletions: int
    insertions: int
    n_events: int

    @property
    def rate(self) -> float:
        """Edits per true event, or the edits if there is none. Insertions can take it above 1."""
        return (self.substitutions + self.deletions + self.insertions) / max(self.n_events, 1)


@dataclass(frozen=True)
class EventScores:
    """How many events were found, and the `precision`, `recall` and `f1` that follow.

    A share of nothing is NaN.
    """

    hits: int
    n_true: int
    n_predicted: int

    @property
    def precision(self) -> float:
        return self.hits / (self.n_predicted or np.nan)

    @property
    def recall(self) -> float:
        return self.hits / (self.n_true or np.nan)

    @property
    def f1(self) -> float:
        return 2 * self.hits / (self.n_true + self.n_predicted or np.nan)


@dataclass(frozen=True)
class Matches:
    """Rows of a comparison's `true` and `predicted`: which count as events, and the hits' pairs."""

    true_counts: Booleans
    predicted_counts: Booleans
    true_hits: Integers
    predicted_hits: Integers


class Comparison:
    """Tables of true and predicted spans, one of each for a recording, with codes from 0.

    Args:
        background: The code that is no event. A gap in a prediction stands for it.
        per_frame: For each recording, whether its truth came as one label per frame. Such labels
            cannot show a repetition, nor whether an event goes on through a gap, so there the
            prediction is believed. Between whole events, that holds only for a shorter gap.
        whole: Whether true spans, other than lone frames, are whole events and not pieces.

    Attributes:
        true, predicted: All the spans, on one axis of time.
        origins: Where each recording starts on that axis.
        source: The row that each of `predicted` starts at, among all the given predictions.
    """

    def __init__(
        self,
        true: Sequence[Spans],
        predicted: Sequence[Spans],
        *,
        background: int | None = None,
        per_frame: Sequence[bool] | bool = False,
        whole: bool = True,
    ) -> None:
        ends = [
            max(*a.stops[-1:], *b.stops[-1:], 0, 0) for a, b in zip(true, predicted, strict=True)
        ]
        self.origins = end_to_end(ends).starts
        self.background = background
        self._per_frame = np.broadcast_to(per_frame, len(ends))
        labelled, guessed = (
            Spans.concatenate(tables, self.origins) for tables in (true, predicted)
        )
        if len(labelled) == 0:
            raise ValueError("y_true has no labelled frame")

        self.predicted, self.source = guessed.joined(guessed.repeats & self._may_join(guessed))
        is_piece = _are_points(labelled) | (not whole)
        shorter = np.minimum(labelled.lengths[1:], labelled.lengths[:-1])
        may_go_on = is_piece[1:] | is_piece[:-1] | (labelled.pauses < shorter)
        is_bridged = may_go_on & self._may_join(labelled) & _bridged(labelled, self.predicted)
        self.true, firsts = labelled.joined(is_bridged)
        self._has_edges = ~is_piece[firsts] & ~np.r_[is_bridged, False][firsts]

        # Each overlap of a true and a predicted span, in order of time, and its labelled frames.
        span, guess, shared = labelled.overlaps(self.predicted)
        event = np.searchsorted(firsts, span, "right") - 1
        is_new = (np.diff(event, prepend=-1) != 0) | (np.diff(guess, prepend=-1) != 0)
        self._event, self._guess = event[is_new], guess[is_new]
        self._shared = np.bincount(np.cumsum(is_new) - 1, shared.lengths)
        self._true_frames = np.add.reduceat(labelled.lengths, firsts)
        self._known_frames = np.bincount(guess, shared.lengths, len(self.predicted))

    def frame_accuracy(self) -> float:
        is_right = self.true.codes[self._event] == self.predicted.codes[self._guess]
        unpredicted = self._unpredicted()[self.true.codes == self.background]
        return float((self._shared[is_right].sum() + unpredicted.sum()) / self._true_frames.sum())

    def confusions(self, n_classes: int) -> Integers:
        """(true, predicted) frames. An extra last column has those with no prediction."""
        counts = np.zeros((n_classes, n_classes + 1))
        np.add.at(
            counts, (self.true.codes[self._event], self.predicted.codes[self._guess]), self._shared
        )
        nothing = n_classes if self.background is None else self.background
        counts[:, nothing] += np.bincount(self.true.codes, self._unpredicted(), n_classes)
        return counts.astype(np.intp)

    def action_errors(self) -> ActionErrors:
        true = self.true.without(self.background)
        orders = [
            np.split(spans.codes, np.searchsorted(spans.starts, self.origins[1:]))
            for spans in (true, self.predicted[self._is_judged])
        ]
        edits: Counter[str] = Counter()
        for a, b in zip(*orders, strict=True):
            # The hint makes the time grow with the edits, instead of with the events squared.
            alignment = Levenshtein.editops(a.tolist(), b.tolist(), score_hint=_EXPECTED_EDITS)
            edits.update(edit.tag for edit in alignment)
        return ActionErrors(edits["replace"], edits["delete"], edits["insert"], len(true))

    def matches(self, overlap: float = 0.5) -> Matches:
        """Pair off events of one class that share at least `overlap` of their union."""
        check_number("overlap", overlap, 0, 1)
        true, predicted = self.true[self._event], self.predicted[self._guess]
        known = self._known_frames[self._guess]
        extent = np.where(self._has_edges[self._event], predicted.lengths, known)
        union = self._true_frames[self._event] + extent - self._shared
        agree = (true.codes == predicted.codes) & (true.codes != self.background)
        close = np.flatnonzero(agree & (self._shared / union >= overlap))
        # Overlaps never cross, so taking the earliest free one makes the most pairs.
        pairs = [(-1, -1)]
        for event, guess in zip(
            self._event[close].tolist(), self._guess[close].tolist(), strict=True
        ):
            if event != pairs[-1][0] and guess != pairs[-1][1]:
                pairs.append((event, guess))
        true_hits, predicted_hits = np.array(pairs, np.intp)[1:].T
        is_judged = self._is_judged.copy()
        is_judged[predicted_hits] = True
        return Matches(self.true.codes != self.background, is_judged, true_hits, predicted_hits)

    def event_scores(self, overlap: float = 0.5) -> EventScores:
        found = self.matches(overlap)
        counts = int(found.true_counts.sum()), int(found.predicted_counts.sum())
        return EventScores(len(found.true_hits), *counts)

    def boundary_shifts(self, overlap: float = 0.5) -> Integers:
        """(hits, 2) frames by which predicted starts and stops are late. Points have no edges."""
        found = self.matches(overlap)
        shifts = self.predicted[found.predicted_hits].edges - self.true[found.true_hits].edges
        return shifts.reshape(-1, 2)[self._has_edges[found.true_hits]]

    @functools.cached_property
    def _is_judged(self) -> Booleans:
        """The predicted events that the labels say enough about: those that lie mostly on
        labelled frames, or cover most of a label. The rest only spill over from a gap."""
        is_judged = 2 * self._known_frames >= self.predicted.lengths
        is_judged[self._guess[2 * self._shared >= self._true_frames[self._event]]] = True
        return is_judged & (self.predicted.codes != self.background)

    def _unpredicted(self) -> NDArray[np.floating]:
        return self._true_frames - np.bincount(self._event, self._shared, len(self.true))

    def _may_join(self, spans: Spans) -> Booleans:
        recordings = np.searchsorted(self.origins, spans.starts[1:], "right") - 1
        return (spans.codes[1:] == spans.codes[:-1]) & self._per_frame[recordings]


def _are_points(spans: Spans) -> Booleans:
    """The spans of one frame that have a gap on both sides."""
    is_apart = np.r_[True, spans.pauses > 0, True]
    return (spans.lengths == 1) & is_apart[:-1] & is_apart[1:]


def _bridged(spans: Spans, predicted: Spans) -> Booleans:
    """For each gap between `spans`, whether one predicted span reaches across it."""
    begun_before = np.searchsorted(predicted.starts, spans.stops[:-1])
    return np.r_[0, predicted.stops][begun_before] > spans.starts[1:]
