"""A table of stretches of frames, and all the arithmetic on such tables."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adahmm._support.types import Booleans, Floats, Integers

UNKNOWN = -1
"""The code of a frame that has no class."""


class Spans:
    """Frames `starts[i]` up to `stops[i]` have the class `codes[i]`. Plain regions have code 0.

    Unless a method says otherwise, the spans are in order of time and do not overlap. An index
    picks rows, as in numpy, and iteration gives (start, stop, code). No method changes the table.
    """

    __slots__ = ("codes", "starts", "stops")

    def __init__(self, starts: Integers, stops: Integers, codes: Integers | int = 0) -> None:
        self.starts, self.stops = starts, stops
        self.codes = codes if isinstance(codes, np.ndarray) else np.full(len(starts), codes)

    @classmethod
    def of(cls, rows: Any = ()) -> Self:
        """From (start, stop) or (start, stop, code) rows."""
        table = np.array(rows, np.intp) if len(rows) else np.empty((0, 3), np.intp)
        return cls(*table.T)

    @classmethod
    def concatenate(cls, tables: Sequence["Spans"], shifts: Integers | None = None) -> Self:
        """The rows of all `tables`, each table moved later by its own of the `shifts`."""
        starts = np.concatenate([table.starts for table in tables])
        stops = np.concatenate([table.stops for table in tables])
        if shifts is not None:
            each = shifts[: len(tables)].repeat([len(table.starts) for table in tables])
            starts, stops = starts + each, stops + each
        return cls(starts, stops, np.concatenate([table.codes for table in tables]))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Any) -> "Spans":
        return Spans(self.starts[rows], self.stops[rows], self.codes[rows])

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        return zip(self.starts.tolist(), self.stops.tolist(), self.codes.tolist(), strict=True)

    def __repr__(self) -> str:
        return f"Spans.of({list(self)})"

    @property
    def lengths(self) -> Integers:
        return self.stops - self.starts

    @property
    def middles(self) -> Integers:
        return (self.starts + self.stops) // 2

    @property
    def edges(self) -> Integers:
        """The first start, the first stop, the second start and so on."""
        return np.column_stack([self.starts, self.stops]).ravel()

    @property
    def pauses(self) -> Integers:
        """(spans - 1,) the frames between each span and the next; 0 where they touch."""
        return self.starts[1:] - self.stops[:-1]

    @property
    def repeats(self) -> Booleans:
        """(spans - 1,) whether the next span touches this one and has its class."""
        return (self.pauses == 0) & (self.codes[1:] == self.codes[:-1])

    def of_class(self, code: int) -> "Spans":
        return self[self.codes == code]

    def without(self, code: int | None) -> "Spans":
        return self if code is None else self[self.codes != code]

    def with_codes(self, codes: Integers | int) -> "Spans":
        return Spans(self.starts, self.stops, codes)

    def shifted(self, frames: Integers | int) -> "Spans":
        return Spans(self.starts + frames, self.stops + frames, self.codes)

    def in_order(self) -> "Spans":
        """Any spans, sorted by their starts."""
        return self[np.argsort(self.starts, kind="stable")]

    def joined(self, joins_next: Booleans) -> tuple["Spans", Integers]:
        """With each span that `joins_next` reaching to the end of the next; and the first rows."""
        firsts = np.flatnonzero(np.r_[True, ~joins_next][: len(self)])
        lasts = np.append(firsts, len(self))[1:] - 1
        return Spans(self.starts[firsts], self.stops[lasts], self.codes[firsts]), firsts

    def merged(self) -> "Spans":
        """The union of any spans, as regions that do not touch."""
        ordered = self.in_order()
        reaching = Spans(ordered.starts, np.maximum.accumulate(ordered.stops))
        return reaching.joined(reaching.pauses <= 0)[0]

    def gaps(self, regions: "Spans", code: int = UNKNOWN) -> "Spans":
        """The parts of any `regions` that no span covers, cut at every edge of either."""
        edges = np.union1d(self.edges, regions.edges)
        is_gap = regions._holds(edges[:-1]) & ~self._holds(edges[:-1])
        return Spans(edges[:-1][is_gap], edges[1:][is_gap], code)

    def filled(self, regions: "Spans", code: int) -> "Spans":
        """The spans, and one of class `code` for each of their `gaps`."""
        if len(regions) == 0:
            return self
        return Spans.concatenate([self, self.gaps(regions, code)]).in_order()

    def _holds(self, frames: Integers) -> Booleans:
        begun = np.searchsorted(np.sort(self.starts), frames, "right")
        return begun > np.searchsorted(np.sort(self.stops), frames, "right")

    def covering(self, frames: Integers) -> Integers:
        """The row that holds each of `frames`, or -1."""
        rows = np.searchsorted(self.starts, frames, "right") - 1
        return np.where(frames < np.append(self.stops, 0)[rows], rows, -1)

    def overlaps(self, other: "Spans") -> tuple[Integers, Integers, "Spans"]:
        """For each overlap in turn: the row here, the row of `other`, and the part of this span."""
        firsts = np.searchsorted(other.stops, self.starts, "right")
        own, rank = expand(np.searchsorted(other.starts, self.stops) - firsts)
        others = firsts[own] + rank
        starts = np.maximum(self.starts[own], other.starts[others])
        stops = np.minimum(self.stops[own], other.stops[others])
        return own, others, Spans(starts, stops, self.codes[own])

    def frames_by_class(self, n_classes: int, windows: "Spans") -> Floats:
        """(windows, classes) counts of the spans' frames within any `windows`."""
        counts = np.zeros((len(windows), n_classes))
        for code in np.unique(self.codes):
            own = self.of_class(code)
            totals = np.cumsum(own.lengths)
            # The class's frames so far are a piecewise linear function of time.
            curve = own.edges, np.column_stack([totals - own.lengths, totals]).ravel()
            counts[:, code] = np.interp(windows.stops, *curve) - np.interp(windows.starts, *curve)
        return counts

    def to_frames(self, n_frames: int) -> Integers:
        """One code for each frame, `UNKNOWN` in the gaps."""
        frames = np.full(n_frames, UNKNOWN, np.intp)
        for start, stop, code in self:
            frames[start:stop] = code
        return frames

    def spread(self, count: int) -> Integers:
        """(spans, count) evenly spaced frames. A short span's repeat."""
        steps = self.lengths[:, None] * (np.arange(count) + 0.5) / count
        return self.starts[:, None] + steps.astype(int)

    def shuffled(self, rng: np.random.Generator) -> "Spans":
        return self[rng.permutation(len(self))]

    def sample(self, n_frames: int, longest: int, rng: np.random.Generator) -> "Spans":
        """Random regions with about `n_frames` in all, once cut into parts of at most `longest`."""
        counts = -(-self.lengths // longest)
        owner, rank = expand(counts)
        edges = (
            self.starts[owner] + n * self.lengths[owner] // counts[owner] for n in (rank, rank + 1)
        )
        parts = Spans(*edges).shuffled(rng)
        return parts[: np.searchsorted(np.cumsum(parts.lengths), n_frames) + 1].merged()


def expand(counts: Integers) -> tuple[Integers, Integers]:
    """For `counts[i]` items of each i: every item's i, and its rank among those."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def run_bounds(values: NDArray[Any]) -> Integers:
    """Where each run of equal values starts, followed by the length."""
    if len(values) == 0:
        return np.zeros(1, np.intp)
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])


def end_to_end(lengths: Any) -> Spans:
    """Where recordings lie on one axis of time. A spare frame keeps their events from touching."""
    stops = np.cumsum(np.add(lengths, 1)) - 1
    return Spans(stops - lengths, stops)
