"""Recordings laid end to end, so that one number names a frame and one table holds all events."""

import functools
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from adahmm._data.inputs import read_finite
from adahmm._data.scaling import Standardiser
from adahmm._data.sequences import Corpus, Sequences
from adahmm._data.spans import Spans, end_to_end, expand
from adahmm._support.types import Floats, Integers, Recording, Singles
from adahmm.events.data.stretch import Stretch, values_of


@dataclass(frozen=True)
class Timeline:
    recordings: list[Recording]
    scaling: Standardiser
    offsets: Floats  # (recordings, features)

    @classmethod
    def of(cls, recordings: list[Recording], scaling: Standardiser) -> Self:
        return cls(recordings, scaling, np.zeros((len(recordings), len(scaling.centre))))

    @functools.cached_property
    def bounds(self) -> Spans:
        return end_to_end([len(x) for x in self.recordings])

    @property
    def n_features(self) -> int:
        return len(self.scaling.centre)

    def table(self, spans: list[Spans]) -> Spans:
        """Each recording's spans, as one table of positions."""
        return Spans.concatenate(spans, self.bounds.starts)

    def local(self, spans: Spans) -> tuple[Integers, Spans]:
        """The recording of each span, and the span in that recording's own frames."""
        owners = self.recording_of(spans.starts)
        return owners, spans.shifted(-self.bounds.starts[owners])

    def recording_of(self, positions: Integers) -> Integers:
        return np.searchsorted(self.bounds.starts, positions, "right") - 1

    def bounds_of(self, positions: Integers) -> Spans:
        """Of the recording that each position lies in."""
        return self.bounds[self.recording_of(positions)]

    def beside(self, positions: Integers, shift: Integers | int) -> Integers:
        """The positions `shift` frames later, as far as their recordings go."""
        bounds = self.bounds_of(positions)
        return (positions + shift).clip(bounds.starts, bounds.stops - 1)

    def fractions(self, positions: Integers) -> Floats:
        """How far through its recording each position is."""
        bounds = self.bounds_of(positions)
        return (positions - bounds.starts + 0.5) / bounds.lengths

    def stretches(self, positions: Integers) -> list[Stretch]:
        """The frames at strictly ascending `positions`."""
        cuts = np.append(np.searchsorted(positions, self.bounds.starts), len(positions)).tolist()
        return [
            Stretch(x, positions[first:last] - start, None, offset)
            for x, start, offset, (first, last) in zip(
                self.recordings, self.bounds.starts, self.offsets, pairwise(cuts), strict=True
            )
            if first < last
        ]

    def frames(self, positions: Integers) -> Singles:
        """(*positions.shape, features) standardised frames, in any order."""
        distinct, inverse = np.unique(positions, return_inverse=True)
        values = values_of(self.stretches(distinct))
        return self.scaling(values).astype(np.float32)[inverse.reshape(positions.shape)]

    def widen(self, spans: Spans, margin: int) -> Spans:
        """Each span with `margin` more frames on either side, as far as its recording goes."""
        return Spans(self.beside(spans.starts, -margin), self.beside(spans.stops - 1, margin) + 1)

    def around(self, events: Spans, margin: int) -> Spans:
        """The regions within `margin` frames of an event."""
        return self.widen(events, margin).merged()


class Grid:
    """One row for every `step` frames of some regions, each of which is decoded on its own."""

    def __init__(self, regions: Spans, step: int) -> None:
        self.regions, self.step = regions, step
        sizes = -(-regions.lengths // step)
        owners, rank = expand(sizes)
        starts = regions.starts[owners] + rank * step
        self.rows = Spans(starts, np.minimum(starts + step, regions.stops[owners]))
        self.positions = self.rows.middles
        self._firsts = np.cumsum(sizes) - sizes

    @property
    def slices(self) -> list[slice]:
        """The rows of each region."""
        return [slice(*pair) for pair in pairwise([*self._firsts.tolist(), len(self.rows)])]

    def in_frames(self, decoded: list[Spans]) -> Spans:
        """Each region's spans of rows, as one table of positions."""
        table = Spans.concatenate(decoded, self._firsts)
        return Spans(self.rows.starts[table.starts], self.rows.stops[table.stops - 1], table.codes)


def excerpts_of(
    pool: Corpus, n_frames: int, longest: int, rng: np.random.Generator
) -> list[Recording]:
    """Copies of a bounded sample of recordings that stay elsewhere."""
    bounds = end_to_end(pool.lengths)
    regions = bounds.sample(n_frames, longest, rng)
    owners = bounds.covering(regions.starts)
    wanted = regions.shifted(-bounds.starts[owners])

    def own(sequences: slice, frames: slice) -> Spans:
        is_own = (sequences.start <= owners) & (owners < sequences.stop)
        return wanted.with_codes(owners - sequences.start)[is_own]

    return [x for part in pool.map(_cut_out, own) for x in part]


def _cut_out(part: Sequences, wanted: Spans) -> list[Recording]:
    """The code of each span is its sequence."""
    checked = read_finite(part, name="unlabelled")  # a pool's frames are first seen here
    return [checked[index][start:stop].copy() for start, stop, index in wanted]
