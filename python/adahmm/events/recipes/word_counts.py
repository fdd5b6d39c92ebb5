"""The words of some of the data in windows of one length, and how much such windows differ."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from adahmm._data.spans import Spans, expand
from adahmm._support.types import Floats, Integers
from adahmm.events.data.timeline import Grid, Timeline
from adahmm.events.frame_models.words import Vocabulary

_MOST_ROWS = 40_000
_LEAST_ROWS_A_WINDOW = 16  # Only longer windows may skip frames.
_PAIRS = (160, 1000)  # the fewest, and the most, which short windows get


class WordSamples:
    """Spells a bounded sample of the data for each step between rows that is asked for."""

    def __init__(
        self,
        timeline: Timeline,
        vocabulary: Vocabulary,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> None:
        self.timeline, self.vocabulary, self._rng, self._n_jobs = timeline, vocabulary, rng, n_jobs
        self._spelt: dict[int, tuple[Grid, sparse.csr_array]] = {}

    def at(self, window: int) -> "WordCounts":
        bounds = self.timeline.bounds
        enough = 2 ** int(np.ceil(np.log2(max(1, bounds.lengths.sum() / _MOST_ROWS))))
        step = min(enough, max(1, window // _LEAST_ROWS_A_WINDOW))
        if step not in self._spelt:
            size = _MOST_ROWS * step
            grid = Grid(
                bounds if step == enough else bounds.sample(size, size // 8, self._rng), step
            )
            stretches = self.timeline.stretches(grid.positions)
            self._spelt[step] = grid, self.vocabulary.counts(stretches, self._n_jobs)
        return WordCounts.of(*self._spelt[step], self.vocabulary, window)


@dataclass(frozen=True)
class WordCounts:
    """For windows of `window` frames, which are `size` rows of the `grid`.

    `near` and `far` are (pairs, codebooks) `gains` from telling apart two neighbouring windows, and
    two from anywhere in one recording.
    """

    grid: Grid
    counts: sparse.csr_array  # (rows, words)
    sizes: Integers  # (codebooks,)
    is_used: Integers  # (codebooks,), whether its shapes fit well within a window
    window: int
    size: int
    near: Floats
    far: Floats

    @classmethod
    def of(cls, grid: Grid, counts: sparse.csr_array, vocabulary: Vocabulary, window: int) -> Self:
        size, sizes = max(1, window // grid.step), vocabulary.sizes
        is_used = np.array([book.width <= max(1, window / 2) for book in vocabulary.codebooks])
        seen = np.r_[0, np.cumsum(counts.data[:: len(sizes)], dtype=float)]
        regions = Spans.of([(rows.start, rows.stop) for rows in grid.slices])
        owners, starts = expand((regions.lengths - 2 * size + 1).clip(0))
        starts += regions.starts[owners]
        has_data = seen[starts + 2 * size] - seen[starts] > 1.5 * size
        picks = np.flatnonzero(has_data)
        picks = picks[
            np.linspace(
                0, len(picks) - 1, min(int(np.clip(8000 // size, *_PAIRS)), len(picks))
            ).astype(int)
        ]
        starts, own = starts[picks], regions[owners[picks]]
        room = own.lengths - size + 1
        leaps = size + (
            np.arange(len(picks)) * 0.618034 % 1 * (room - 2 * size + 1).clip(1)
        ).astype(int)
        others = own.starts + (starts - own.starts + leaps) % room
        others = np.where(seen[others + size] - seen[others] > 0.75 * size, others, starts + size)
        used = sizes[is_used]
        first, second, third = (
            (
                adder(Spans(at, at + size, np.arange(len(at))), len(at), counts.shape[0]) @ counts
            ).toarray()[:, is_used.repeat(sizes)]
            for at in (starts, starts + size, others)
        )
        alone = entropies(first, used)
        near, far = (
            (entropies(first + other, used) - alone - entropies(other, used)).clip(0)
            @ np.eye(len(sizes))[is_used]
            for other in (second, third)
        )
        return cls(grid, counts, sizes, is_used, window, size, near, far)

    @property
    def persistence(self) -> float:
        """About 1 in noise, more if states outlast a window, and less at half a rhythm's period."""
        return float((self.far.sum() + 1e-9) / (self.near.sum() + 1e-9))

    @property
    def error(self) -> float:
        """The standard error of the `persistence`. Pairs that overlap count as one."""
        count = min(len(self.near), self.counts.shape[0] / self.size)
        gaps = (self.far - self.near).sum(axis=1)
        return (
            float(gaps.std() / np.sqrt(count) / (self.near.sum(axis=1).mean() + 1e-9))
            if count
            else 1.0
        )


def adder(spans: Spans, n_codes: int, n_rows: int) -> sparse.csr_array:
    """(codes, rows), which adds up the rows of each code's spans."""
    owners, rank = expand(spans.lengths)
    places = spans.codes[owners].astype(np.int32), (spans.starts[owners] + rank).astype(np.int32)
    return sparse.csr_array((np.ones(len(rank), np.float32), places), (n_codes, n_rows))


def entropies(counts: np.ndarray, sizes: Integers) -> Floats:
    """(..., codebooks): less the log-likelihood of (..., words) counts under their own shares.

    The gain from telling two sets of counts apart is this for their sum, less this for each.
    """
    firsts = np.cumsum(sizes) - sizes
    totals = np.add.reduceat(counts, firsts, axis=-1, dtype=float)
    own = np.add.reduceat(counts * np.log(np.maximum(counts, 1)), firsts, axis=-1, dtype=float)
    return xlogy(totals, totals) - own
