"""Recordings laid end to end, so that one number names a frame and one table holds all events."""

import functools
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from adahmm._data.inputs import read_finite
from adahmm._data.scaling import Standardiser
from adahmm._data.sequences import Corpus, Sequences
from adahmm._support.types import Floats, Integers, Recording, Singles, Spans
from adahmm.events.scoring import Stretch
from adahmm.events.spans import expand, lengths_of, merged, sample_regions, shifted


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
        """Each recording's (start, stop). A spare frame keeps their events from touching."""
        lengths = np.array([len(x) for x in self.recordings])
        stops = np.cumsum(lengths + 1) - 1
        return np.column_stack([stops - lengths, stops])

    def table(self, spans: list[Spans]) -> Spans:
        """Each recording's spans, as one table of positions."""
        shifts = self.bounds[: len(spans), :1].repeat([len(table) for table in spans], axis=0)
        return shifted(np.concatenate(spans), shifts[:, 0])

    def recording_of(self, positions: Integers) -> Integers:
        return np.searchsorted(self.bounds[:, 0], positions, "right") - 1

    def beside(self, positions: Integers, shift: Integers | int) -> Integers:
        """The positions `shift` frames later, as far as their recordings go."""
        bounds = self.bounds[self.recording_of(positions)]
        return (positions + shift).clip(bounds[..., 0], bounds[..., 1] - 1)

    def fractions(self, positions: Integers) -> Floats:
        """How far through its recording each position is."""
        start, stop = self.bounds[self.recording_of(positions)].T
        return (positions - start + 0.5) / (stop - start)

    def stretches(self, positions: Integers) -> list[Stretch]:
        """The frames at strictly ascending `positions`."""
        cuts = np.append(np.searchsorted(positions, self.bounds[:, 0]), len(positions)).tolist()
        return [
            Stretch(x, positions[first:last] - start, None, offset)
            for x, start, offset, (first, last) in zip(
                self.recordings, self.bounds[:, 0], self.offsets, pairwise(cuts), strict=True
            )
            if first < last
        ]

    def frames(self, positions: Integers) -> Singles:
        """(*positions.shape, features) standardised frames, in any order."""
        distinct, inverse = np.unique(positions, return_inverse=True)
        values = np.concatenate([part.values for part in self.stretches(distinct)])
        return self.scaling(values).astype(np.float32)[inverse.reshape(positions.shape)]

    def around(self, events: Spans, margin: int) -> Spans:
        """The (start, stop) regions within `margin` frames of an event."""
        stops = self.beside(events[:, 1] - 1, margin) + 1
        return merged(np.column_stack([self.beside(events[:, 0], -margin), stops]))

    def sample(self, n_frames: int, longest: int, rng: np.random.Generator) -> Spans:
        """Random recordings, or parts of at most `longest`, with about `n_frames` in all."""
        return sample_regions(self.bounds, n_frames, longest, rng)


class Grid:
    """One row for every `step` frames of some regions, each of which is decoded on its own."""

    def __init__(self, regions: Spans, step: int) -> None:
        self.regions, self.step = regions, step
        self.sizes = -(-lengths_of(regions) // step)
        self.region, rank = expand(self.sizes)
        self.starts = regions[self.region, 0] + rank * step
        self.stops = np.minimum(self.starts + step, regions[self.region, 1])
        self.positions = (self.starts + self.stops) // 2
        self.firsts = np.cumsum(self.sizes) - self.sizes

    def split(self, rows: np.ndarray) -> list[np.ndarray]:
        return [rows[a:b] for a, b in pairwise([*self.firsts.tolist(), len(rows)])]

    def spans(self, decoded: list[Spans]) -> Spans:
        """Each region's spans of rows, as one table of positions."""
        table = np.concatenate(decoded)
        rows = table[:, :2] + self.firsts.repeat([len(spans) for spans in decoded])[:, None]
        return np.column_stack([self.starts[rows[:, 0]], self.stops[rows[:, 1] - 1], table[:, 2]])


def excerpts_of(
    pool: Corpus, n_frames: int, longest: int, rng: np.random.Generator
) -> list[Recording]:
    """Copies of a bounded sample of recordings that stay elsewhere."""
    bounds = np.column_stack([pool.offsets[:-1], pool.offsets[1:]])
    spare = np.arange(len(bounds))[:, None]  # as on a timeline, so that no two recordings merge
    regions = sample_regions(bounds + spare, n_frames, longest, rng)
    owners = np.searchsorted(bounds[:, 0] + spare[:, 0], regions[:, 0], "right") - 1
    wanted = np.column_stack([owners, regions - (bounds + spare)[owners, :1]])

    def own(sequences: slice, frames: slice) -> Spans:
        rows = wanted[(sequences.start <= owners) & (owners < sequences.stop)]
        return rows - [sequences.start, 0, 0]

    return [x for part in pool.map(_cut_out, own) for x in part]


def _cut_out(part: Sequences, wanted: Spans) -> list[Recording]:
    checked = read_finite(part, name="unlabelled")  # a pool's frames are first seen here
    return [checked[index][start:stop].copy() for index, start, stop in wanted.tolist()]
