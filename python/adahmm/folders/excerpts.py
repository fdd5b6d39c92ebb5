"""A bounded sample of a folder that is too long to hold in memory.

Each recording's excerpts are joined into one shorter recording, so that it still counts as one in
folds and offsets. The cuts lie well away from the events for which the excerpts were chosen.
"""

from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from adahmm._data.event import Event
from adahmm._data.event_table import EventTable
from adahmm._data.spans import Spans, end_to_end, expand
from adahmm._data.spread import GOLDEN_RATIO, even_positions
from adahmm.folders import stored
from adahmm.folders.notes import Assumption, Failures
from adahmm.folders.settings import Settings
from adahmm.folders.stored import StoredFeatures
from adahmm.folders.workers import for_each
from adahmm.io import FileFeatures

_MARGIN, _PIECE = 5, 20  # in usual events: on each side of an event, and in a piece of the rest
_LEAST_MARGIN = 200  # frames
_FEWEST_PIECES, _MOST_PIECES = 4, 64
_CANDIDATES = 4000  # found events of each class, among which the excerpts are placed


@dataclass(frozen=True)
class Excerpts:
    """By a recording's index, the regions that are kept of it."""

    regions: dict[int, Spans]
    is_whole: bool = False

    @classmethod
    def to_learn_from(cls, X: Sequence[StoredFeatures], y: Sequence[list[Event] | None]) -> Self:
        """Up to half of the room is for the labels and their surroundings, a quarter for the rest
        of their recordings, and a quarter for the others. With no labels, it is all for those."""
        bounds, room = _measure(X)
        if bounds.lengths.sum() <= room:
            return cls._of(bounds, bounds, True)
        labels, is_labelled = _on_one_axis(y, bounds), np.array([own is not None for own in y])
        if not len(labels):
            return cls._of(_pieces(bounds, room, 0), bounds)
        usual = _usual(labels)
        near = _around(labels, bounds, room // 2, max(_MARGIN * usual, _LEAST_MARGIN))
        rest = near.gaps(bounds[is_labelled]), bounds[~is_labelled]
        return cls._of(
            Spans.concatenate([near, *(_pieces(r, room // 4, usual) for r in rest)]), bounds
        )

    @classmethod
    def to_choose_from(
        cls,
        X: Sequence[StoredFeatures],
        y: Sequence[list[Event] | None],
        complete: Sequence[list[tuple[int, int]]] | None,
        found: Sequence[EventTable],
        n: int,
    ) -> Self:
        """Around the labels, and around unlabelled events of each class, well over `n` of them."""
        bounds, room = _measure(X)
        if bounds.lengths.sum() <= room:
            return cls._of(bounds, bounds, True)
        count, some = -(-_CANDIDATES // len(found)), []
        for i, events in enumerate(found):
            done = [*((e.start, e.stop) for e in y[i] or []), *(complete[i] if complete else [])]
            is_open = Spans.of(done).merged().covering(events.spans.middles) < 0
            some.append(_candidates(events[is_open], count))
        tables = _on_one_axis(y, bounds), Spans.concatenate(some, bounds.starts)
        near = [_around(each, bounds, room // 8, _usual(each), 3 * n) for each in tables]
        return cls._of(Spans.concatenate(near), bounds)

    @classmethod
    def _of(cls, regions: Spans, bounds: Spans, is_whole: bool = False) -> Self:
        regions = regions.merged()
        owners = bounds.covering(regions.starts)
        local = regions.shifted(-bounds.starts[owners])
        indices, firsts = np.unique(owners, return_index=True)
        edges = zip(indices.tolist(), firsts, [*firsts[1:], None], strict=False)
        return cls({index: local[first:stop] for index, first, stop in edges}, is_whole)

    def size(self, index: int) -> int:
        return int(self.regions[index].lengths.sum())

    def assumptions(self, X: Sequence[StoredFeatures]) -> list[Assumption]:
        kept, total = sum(map(self.size, self.regions)), sum(map(len, X))
        text = f"{100 * kept / total:.2g}% of the time: around any labels, and from all over"
        return [] if self.is_whole else [Assumption("learnt from", text, "skip")]

    def read(self, X: Sequence[StoredFeatures], settings: Settings) -> list[FileFeatures]:
        wanted = {
            X[i].path: (X[i], None if self.size(i) == len(X[i]) else rows)
            for i, rows in self.regions.items()
        }
        far = {path: each for path, each in wanted.items() if each[0].held is None}
        read = for_each(_read, far, "sampling", settings, Failures(True))
        return [read[p] if p in read else x.read(rows) for p, (x, rows) in wanted.items()]

    def inward(self, index: int, events: Iterable[Event]) -> list[Event]:
        """The parts of a recording's events that are kept, in the frames of its excerpts."""
        if self.is_whole:
            return list(events)
        events, regions = list(events), self.regions[index]
        rows, owners, parts = Spans.of([(e.start, e.stop) for e in events]).overlaps(regions)
        moved = zip(rows, parts.shifted(-_skipped(regions)[owners]), strict=True)
        return [replace(events[row], start=start, stop=stop) for row, (start, stop, _) in moved]

    def within(self, index: int, events: EventTable) -> list[Event]:
        """The same, without those that would be cut."""
        spans, regions = events.spans, self.regions[index]
        first, last = regions.covering(spans.starts), regions.covering(spans.stops - 1)
        return self.inward(index, events[(first == last) & (first >= 0)])

    def outward(self, place: int, event: Event) -> tuple[int, Event]:
        """An event of the excerpts at `place`, as (recording's index, event in its frames)."""
        regions = self.regions[index := list(self.regions)[place]]
        skipped = _skipped(regions)
        shift = int(skipped[regions.shifted(-skipped).covering(np.array(event.start))])
        return index, replace(event, start=event.start + shift, stop=event.stop + shift)


def _read(path: Path, wanted: tuple[StoredFeatures, Spans | None]) -> FileFeatures:
    return wanted[0].read(wanted[1], path)


def _measure(X: Sequence[StoredFeatures]) -> tuple[Spans, int]:
    """Where the recordings lie on one axis, and how many frames may be held."""
    lengths = [len(x) for x in X]
    return end_to_end(lengths), stored.MOST_HELD * sum(lengths) // sum(x.n_bytes for x in X)


def _skipped(regions: Spans) -> np.ndarray:
    """The frames that are left out before each region."""
    return regions.stops - np.cumsum(regions.lengths)


def _on_one_axis(y: Sequence[list[Event] | None], bounds: Spans) -> Spans:
    table = EventTable.of([event for own in y for event in own or []])
    return table.spans.shifted(bounds.starts.repeat([len(own or []) for own in y]))


def _candidates(found: EventTable, count: int) -> Spans:
    """Evenly spread events of each class, and as one more class, those with most frames at risk."""
    spans = found.spans
    risks = spans.lengths * (1 - np.nan_to_num(found.confidences, nan=1))
    picks = [spans[np.argsort(-risks, kind="stable")[:count]].with_codes(len(found.labels))]
    for own in map(spans.of_class, np.unique(spans.codes)):
        picks.append(own[even_positions(len(own), count)])
    return Spans.concatenate(picks)


def _usual(events: Spans) -> int:
    return int(np.median(events.lengths)) if len(events) else 0


def _around(events: Spans, bounds: Spans, room: int, margin: int, fewest: int = 0) -> Spans:
    """Up to `room` frames about the events. The classes take turns, so that each has some."""
    if not len(events):
        return events
    events, counts = events[np.argsort(events.codes, kind="stable")], np.bincount(events.codes)
    # In this order, the first few of a class are spread over all of them.
    events = events[np.lexsort([expand(counts)[1] * GOLDEN_RATIO % 1, events.codes])]
    events = events[np.argsort(expand(counts)[1], kind="stable")]
    longest = max(1, room // (3 * int(np.count_nonzero(counts))))
    margin, own = min(margin, longest), bounds[bounds.covering(events.starts)]
    stops = np.minimum(events.stops, events.starts + longest) + margin
    wide = Spans(np.maximum(events.starts - margin, own.starts), np.minimum(stops, own.stops))
    count = bisect(range(1, len(wide) + 1), room, key=lambda n: wide[:n].merged().lengths.sum())
    return wide[: max(count, fewest, np.count_nonzero(counts))].merged()


def _pieces(regions: Spans, room: int, usual: int) -> Spans:
    """Random pieces with about `room` frames in all, or all the regions if they have no more."""
    if not len(regions):
        return regions
    longest = np.clip(_PIECE * usual, room // _MOST_PIECES, room // _FEWEST_PIECES)
    return regions.sample(room, max(1, int(longest)), np.random.default_rng(0))
