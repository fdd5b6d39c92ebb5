"""Where in their recordings the classes lie, as far as the recordings follow one script.

A recording is cut into equal bins. A class's ratio in a bin is P(class | bin) / P(class). A frame's
agreement with the ratios is log sum over classes of P(class | frame) * ratio.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from adahmm._data.spans import Spans
from adahmm._data.spread import even_positions
from adahmm._support.types import Floats, Integers, Singles
from adahmm.events.data.timeline import Timeline
from adahmm.events.decoding.chain import FrameScores
from adahmm.storage import stored

_N_BINS = 50
_POINTS = 16  # that stand for each event


@stored("scoring.Places")
@dataclass(frozen=True)
class PositionPrior:
    ratios: Floats  # (bins, classes)
    weight: float  # of their logarithms, in each frame
    least_agreement: float  # below this, a recording is an excerpt or follows another script
    n_frames: int  # that the agreement is judged on

    def scores(self, fractions: Floats) -> Singles:
        """(frames, classes), for frames that are these `fractions` of the way through."""
        table = (self.weight * np.log(self.ratios)).astype(np.float32)
        return table[bin_of(fractions, len(table))]

    def sample(self, length: int) -> Integers:
        """The frames of a recording whose scores `holds` takes."""
        return even_positions(length, self.n_frames)

    def holds(self, scores: FrameScores, length: int) -> bool:
        ratios = self.ratios[bin_of((self.sample(length) + 0.5) / length, len(self.ratios))]
        return bool(_agreements(scores.probabilities, ratios).mean() >= self.least_agreement)


@dataclass(frozen=True)
class PositionProfiles:
    """The ratios in training, where a recording must not be judged by its own events."""

    recordings: Integers  # those that have events
    ratios: Floats  # (recordings + 1, bins, classes): without each of those, and last with all

    @classmethod
    def of(cls, timeline: Timeline, tables: list[Spans], n_classes: int, blur: float) -> Self:
        """Each of the `tables` of events counts the same, however many it has."""
        recordings = np.unique(timeline.recording_of(Spans.concatenate(tables).starts))
        each = [_ratios(timeline, recordings, own, n_classes, blur) for own in tables if len(own)]
        return cls(recordings, np.exp(np.log(each).mean(axis=0)))

    @property
    def of_all(self) -> Floats:
        return self.ratios[-1]

    def at(self, timeline: Timeline, positions: Integers, is_new: bool = False) -> Singles:
        """(positions, classes) ratios. `is_new` says that these are other recordings."""
        owners = timeline.recording_of(positions)
        is_known = np.isin(owners, self.recordings) & (not is_new)
        rows = np.where(is_known, np.searchsorted(self.recordings, owners), -1)
        return self.ratios[rows, bin_of(timeline.fractions(positions), _N_BINS)].astype(np.float32)

    def agreement(
        self, timeline: Timeline, positions: Integers, probabilities: Singles
    ) -> tuple[float, float]:
        """A permutation test of frames with these class `probabilities`.

        Returns the t statistic, over the recordings, of their agreement in place against that when
        shuffled; and a threshold between those two agreements.
        """
        owners = np.unique(timeline.recording_of(positions), return_inverse=True)[1]
        ratios, sizes = self.at(timeline, positions), np.bincount(owners)
        order = np.lexsort((np.random.default_rng(0).random(len(owners)), owners))
        right, wrong = (
            np.bincount(owners, _agreements(probabilities, own)) / sizes
            for own in (ratios, ratios[order])
        )
        if len(sizes) < 3:
            return 0.0, -np.inf
        leads = right - wrong
        error = leads.std(ddof=1) / np.sqrt(len(leads)) + 1e-3
        return float(leads.mean() / error), float((right.mean() + 2 * wrong.mean()) / 3)


def bin_of(fractions: Floats, n_bins: int) -> Integers:
    return np.minimum((fractions * n_bins).astype(np.intp), n_bins - 1)


def _agreements(probabilities: Singles, ratios: Floats | Singles) -> Floats:
    # In this form, what a novel frame's probabilities lack of 1 has a ratio of 1.
    return np.log1p(np.sum(probabilities * (ratios - 1), axis=1))


def _ratios(
    timeline: Timeline, recordings: Integers, events: Spans, n_classes: int, blur: float
) -> Floats:
    # Each recording's profile of each class: its smoothed density over the bins, less 1.
    owners = np.searchsorted(recordings, timeline.recording_of(events.starts))
    bins = bin_of(timeline.fractions(events.spread(_POINTS).ravel()), _N_BINS)
    own = np.zeros((len(recordings) + 1, _N_BINS, n_classes))
    cells = owners.repeat(_POINTS), bins, events.codes.repeat(_POINTS)
    np.add.at(own, cells, events.lengths.repeat(_POINTS))
    own = gaussian_filter1d(own, blur * _N_BINS, axis=1, mode="reflect")
    has_class = own.any(axis=1, keepdims=True)
    own = own / own.mean(axis=1, keepdims=True).clip(1e-12) - has_class

    # James-Stein shrinkage of the mean of n profiles, by n * shared / (n * shared + scatter).
    # `shared` is the mean product of two recordings' profiles, with one's own square counted as
    # one more pair, and `scatter` is the rest of a profile's mean square.
    total, squares = own.sum(axis=0), np.mean(own**2, axis=1, keepdims=True).sum(axis=0)
    count = has_class.sum(axis=0)
    products = np.mean(total**2, axis=0) - squares + squares / count.clip(1)
    shared = (products / (count * (count - 1) + 1)).clip(0) * np.where(count > 1, 1, 0.5)
    others, scatter = count - has_class, (squares / count.clip(1) - shared).clip(0)
    kept = others * shared / (others * shared + scatter + 1e-12)
    kept = np.minimum(kept, 1 - 1 / (2 * np.sqrt(others) + 1))  # every position stays possible
    return 1 + kept * (total - own) / others.clip(1)
