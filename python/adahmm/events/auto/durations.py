"""How long each class lasts, and the row of stages that lasts like it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import nbdtr, ndtr

from adahmm._support.types import Floats, Integers, Spans
from adahmm.events.auto.options import Options
from adahmm.events.decoding.stages import Stages
from adahmm.events.spans import lengths_of

# The phase of each stage in each branch, and its mean length in log deviations from the median.
# The first is for a frame or two, and the last, with more stages, for regular lengths.
_BRANCHES = (
    ((1,), -2.5),
    ((0, 1, 2), -1.1),
    ((0, 1, 2), 0.25),
    ((0, 1, 2), 1.6),
    ((0, 0, 1, 1, 2, 2), 0.0),
)
_NEVER_STUCK = 1e-9  # the least chance to end an event, at any stage


@dataclass(frozen=True)
class Lengths:
    """A log-normal distribution of frames for each class."""

    median: Floats
    log_deviation: Floats
    counts: Integers  # of the events behind each
    typical: float  # the time scale of the corpus, which every other length is relative to

    @classmethod
    def of(cls, events: Spans, n_classes: int, background: int | None, options: Options) -> Self:
        """Classes borrow from each other, as far as their events leave room for doubt."""
        codes, logs = events[:, 2], np.log(lengths_of(events))
        counts = np.bincount(codes, minlength=n_classes)
        named = (counts > 0) & (np.arange(n_classes) != background)
        centres = np.bincount(codes, logs, n_classes) / counts.clip(1)
        squares, freedom = (
            np.bincount(codes, (logs - centres[codes]) ** 2, n_classes),
            (counts - 1).clip(0),
        )
        prior = options.prior_events
        pooled = (squares[named].sum() + prior * options.log_deviation**2) / (
            freedom[named].sum() + prior
        )
        # The background is a mixture of everything, so its lengths are expected to vary widely.
        own = (squares + prior * np.where(named, pooled, max(pooled, 1))) / (freedom + prior)
        doubt, middle = own / counts.clip(1e-3), centres[named].mean()
        between = np.where(named, max(centres[named].var() - doubt[named].mean(), 0.05), 2)
        trust = between / (between + doubt)
        centres = middle + trust * (centres - middle)
        return cls(np.exp(centres), np.sqrt(own + trust * doubt), counts, float(np.exp(middle)))

    @property
    def mean(self) -> Floats:
        return self.median * np.exp(self.log_deviation**2 / 2)

    @property
    def usual_count(self) -> float:
        return float(np.median(self.counts[self.counts > 0]))

    def times(self, factor: float) -> Self:
        return replace(self, median=self.median * factor, typical=float(self.typical * factor))

    def step(self, options: Options) -> int:
        """The frames that one row can stand for in training, with a few rows in any class."""
        return max(1, round(min(self.typical, 4 * self.median.min()) / options.steps_per_event))

    def stride(self, options: Options) -> int:
        """The frames that can share their scores in a prediction."""
        frames = self.step(options) * options.steps_per_event
        return min(frames // options.scores_per_event + 1, options.longest_stride)

    def stages(self, step: int, options: Options) -> Stages:
        """The mixture of branches that lasts most nearly as these do, in rows of `step` frames."""
        median, deviation = self.median / step, self.log_deviation
        sizes = np.array([len(phases) for phases, _ in _BRANCHES])
        means = median[:, None] * np.exp(np.outer(deviation.clip(0.35), [z for _, z in _BRANCHES]))
        means[:, -1] = self.mean / step
        means = np.maximum(means, 1.02 * sizes)
        shares = _mix(median, deviation, means, sizes)
        shares += options.stray_share * (1 / len(sizes) - shares)

        tables = []
        for branch, size in enumerate(sizes):
            frames = np.tile(means[:, branch] / size, (size, 1))
            if size == 3:  # a long event has a long middle, and the usual beginning and end
                frames[[0, 2]] = np.minimum(frames[0], options.edge_share * median).clip(1.02)
                frames[1] = means[:, branch] - 2 * frames[0]
            is_first, is_last = np.eye(size)[[0, -1], :, None]
            leaving = 1 / frames
            exit = leaving * is_last + _NEVER_STUCK
            tables.append(
                [is_first * shares[:, branch], 1 - leaving, leaving * (1 - is_last), exit]
            )
        return Stages(sum((phases for phases, _ in _BRANCHES), ()), np.concatenate(tables, axis=1))


def _mix(median: Floats, deviation: Floats, means: Floats, sizes: Integers) -> Floats:
    """(classes, branches) weights, by EM on bins of lengths."""
    edges = np.round(median[:, None] * np.exp(np.outer(deviation, np.linspace(-3, 3, 25)))).clip(1)
    below = ndtr(np.log((edges + 0.5) / median[:, None]) / deviation[:, None])
    wanted = np.diff(below, prepend=0, append=1)
    extra = edges[:, :, None].astype(int) - sizes
    within = np.where(extra < 0, 0, nbdtr(extra.clip(0), sizes, (sizes / means)[:, None]))
    chances = np.diff(within, axis=1, prepend=0, append=1) + 1e-12
    shares = np.full(means.shape, 1 / len(sizes))
    for _ in range(30):
        shares *= np.einsum(
            "ke,keb->kb", wanted / np.einsum("keb,kb->ke", chances, shares), chances
        )
    return shares
