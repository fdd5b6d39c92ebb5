"""States from word counts: merge the two most alike, decode again, and see where to stop.

This is agglomerative clustering with Viterbi resegmentation, as in speaker diarisation. Scores are
in units of the usual gain from telling two neighbouring windows apart, which allows for however far
the words are from independent.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from adahmm import kernels
from adahmm._data.spans import Spans, run_bounds
from adahmm._support.types import Floats, Integers, Singles
from adahmm.events.data.timeline import Grid
from adahmm.events.options import DiscoveryOptions
from adahmm.events.recipes.word_counts import WordCounts, adder, entropies

_BLOCKS_A_WINDOW = 8
_MEANS, _COUNTS = np.append(0, np.geomspace(1e-3, 20, 50)), np.arange(80)
_BIASES = np.exp(xlogy(_COUNTS, _MEANS[:, None]) - _MEANS[:, None] - gammaln(_COUNTS + 1)) @ xlogy(
    _COUNTS, _COUNTS
) - xlogy(_MEANS, _MEANS)


class States(NamedTuple):
    """`gain` is over one state, less the cost of the switches. `events` are on the timeline."""

    counts: Floats  # (states, words)
    events: Spans
    gain: float
    ceiling: float  # the gain from the next two to merge, if they shared no word


class Clustering:
    def __init__(self, words: WordCounts, options: DiscoveryOptions, n_jobs: int | None) -> None:
        self.words, self._options, self._n_jobs = words, options, n_jobs
        # Each codebook counts for less as its neighbouring windows differ more.
        noise = words.near.sum(axis=0) / max(len(words.near), 1)
        noise += options.least_noise * words.is_used
        weights = words.is_used * (words.sizes - 1) / (noise + 0.02 * noise[words.is_used].mean())
        if len(words.near):
            weights *= (
                (words.far.mean(axis=0) / noise.clip(1e-9)).clip(1) - 0.8
            ) ** options.slowness_power
        # True edges are among the high gains, so their spread is judged by the low ones.
        low, usual = np.quantile(words.near @ weights, [0.16, 0.5]) if len(words.near) else (0, 0)
        unit = usual + options.spread * (usual - low)
        self._weights = weights / (max(unit, options.least_noise * weights.sum()) + 1e-12)
        rows, step = words.grid, max(1, words.size // _BLOCKS_A_WINDOW)
        self._blocks = Grid(rows.regions, rows.step * step)
        self._lengths = [each.stop - each.start for each in self._blocks.slices]
        edges = np.r_[np.searchsorted(rows.rows.starts, self._blocks.rows.starts), len(rows.rows)]
        spans = Spans(edges[:-1], edges[1:], np.arange(len(edges) - 1))
        self._counts = adder(spans, len(spans), len(rows.rows)) @ words.counts
        self._counts.data *= words.is_used.repeat(words.sizes)[self._counts.indices]
        self._counts.eliminate_zeros()
        self._by_word = self._counts.T.tocsr()
        self._all = self._counts.sum(axis=0).astype(float)
        self._n_rows = self._all.sum() / words.is_used.sum()

    def states(self, wanted: int | None) -> States:
        """The level with `wanted` states, or else the one whose gain best repays its states."""
        levels = list(self._levels(wanted))
        if wanted:
            return min(levels, key=lambda level: abs(len(level.counts) - wanted - 0.1))
        options, most = self._options, max(level.gain for level in levels)
        sizes = np.array([len(level.counts) for level in levels])
        worth = [
            min(options.least_share * most, options.distinct * level.ceiling) for level in levels
        ]
        costs = (options.state_cost + np.array(worth)) * -np.diff(sizes, append=1)
        return levels[
            int(np.argmax([level.gain for level in levels] - np.cumsum(costs[::-1])[::-1]))
        ]

    def log_probabilities(self, counts: Floats) -> Singles:
        """(words, states) for a row: the general model's shares, MAP-adapted to each state."""
        relevance = self._options.relevance * self.words.size
        general = (self._all + 0.5) / (self._n_rows + 1)
        totals = counts.sum(axis=1, keepdims=True) / self.words.is_used.sum()
        ratios = (counts / general + relevance) / (totals + relevance)
        return np.ascontiguousarray(
            (np.log(ratios) * self._weights.repeat(self.words.sizes)).T, np.float32
        )

    def _levels(self, wanted: int | None) -> Iterator[States]:
        options, sizes = self._options, self.words.sizes
        codes, alone = self._first_codes(wanted), entropies(self._all, sizes) @ self._weights
        rounds, is_inner = options.first_rounds, np.ones(len(codes), bool)
        is_inner[np.cumsum(self._lengths) - self._lengths] = False
        while True:
            for _ in range(rounds):
                decoded = self._decode(self._counts_of(codes))
                if np.array_equal(decoded, codes) or decoded.max() + 1 < min(
                    wanted or 0, codes.max() + 1
                ):
                    break
                codes = decoded
            counts, size = self._counts_of(codes), codes.max() + 1
            own = entropies(counts, sizes) @ self._weights
            switches = np.flatnonzero(is_inner & (np.diff(codes, prepend=0) != 0))
            # A switch also has to say which state comes next.
            price = options.switch_cost + np.log(max(size - 1, 1)) * self._weights.max()
            gain = alone - own.sum() - price * len(switches) - self._excess_by_chance(counts)
            bounds = np.union1d(run_bounds(codes), np.flatnonzero(~is_inner))
            rows = self._blocks.rows
            events = Spans(rows.starts[bounds[:-1]], rows.stops[bounds[1:] - 1], codes[bounds[:-1]])
            if size == 1:
                yield States(counts, events, gain, 0.0)
                return
            between = np.bincount(
                codes[switches] * size + codes[switches - 1], minlength=size**2
            ).reshape(size, size)
            first, second = np.triu_indices(size, 1)
            single = counts.astype(np.float32)
            losses = (
                entropies(single[first] + single[second], sizes) @ self._weights
                - own[first]
                - own[second]
            )
            best = np.argmin(losses - options.switch_cost * (between + between.T)[first, second])
            frames = counts[[first[best], second[best]]].sum(axis=1) / self.words.is_used.sum()
            ceiling = (
                xlogy(frames.sum(), frames.sum()) - xlogy(frames, frames).sum()
            ) * self._weights.sum()
            yield States(counts, events, gain, float(ceiling))
            codes, rounds = (
                _renumbered(np.where(codes == second[best], first[best], codes)),
                options.rounds,
            )

    def _excess_by_chance(self, counts: Floats) -> float:
        """What states gain from sampling noise, beyond what as many pairs of windows do.

        A window with fewer frames than words shows only part of that noise. This is the bias of
        plug-in entropies (Miller, 1955), for as far as the words are as irregular as random ones.
        """
        words, shares = self.words, self._all / max(self._n_rows, 1)
        firsts = np.cumsum(words.sizes) - words.sizes

        def by_chance(rows: Floats) -> Floats:
            parts = _entropy_bias(np.outer(rows, shares)).sum(axis=0)
            return np.add.reduceat(parts - _entropy_bias(rows.sum() * shares), firsts)

        pair = by_chance(np.full(2, words.size))
        states = by_chance(counts.sum(axis=1) / words.is_used.sum())
        ratios = np.median(words.near, axis=0) / (pair + 1e-9) if len(words.near) else pair * 0
        excess = (states - (len(counts) - 1) * pair).clip(0)
        return float(excess * ratios * ratios.clip(max=1) @ self._weights)

    def _first_codes(self, wanted: int | None) -> Integers:
        """Evenly spaced windows are the first states, and each block goes to the nearest."""
        options, per_window = self._options, min(self.words.size, _BLOCKS_A_WINDOW)
        filled = np.flatnonzero(np.diff(self._counts.indptr))
        size = int(np.clip(len(filled) / per_window / 1.5, 2, options.most_states))
        size = min(max(size, 2 * (wanted or 0)), len(filled))
        reach = max(1, min(2 * per_window, len(filled) // size))
        starts = np.linspace(0, len(filled) - reach, size).astype(int)
        codes = np.full(self._counts.shape[0], -1)
        codes[filled[starts[:, None] + np.arange(reach)]] = np.arange(size)[:, None]
        decoded = self._decode(self._counts_of(codes))
        if decoded.max() + 1 < (wanted or 0):  # The user asks for more than the data shows.
            return np.arange(len(codes)) * size // len(codes)
        return decoded

    def _counts_of(self, codes: Integers) -> Floats:
        members = np.eye(codes.max() + 2, codes.max() + 1, dtype=np.float32)[codes]
        return (self._by_word @ members).T.astype(float)

    def _decode(self, counts: Floats) -> Integers:
        size = len(counts)
        switches = self._options.switch_cost * (np.eye(size) - 1)
        scores = self._counts @ self.log_probabilities(counts)
        best = kernels.viterbi(
            np.zeros(size), switches, scores, log=True, lengths=self._lengths, n_jobs=self._n_jobs
        )
        return _renumbered(best.path)


def _entropy_bias(means: Floats) -> Floats:
    """E[n log n] - m log m, for Poisson counts n of mean m."""
    return np.interp(means, _MEANS, _BIASES)


def _renumbered(codes: Integers) -> Integers:
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
