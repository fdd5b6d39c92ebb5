"""The event chain in which every class is the same row of stages, which a fast kernel decodes.

The stages form five branches, each for one range of durations. A class's length is thus a mixture
of negative binomials, which can come near any log-normal distribution.
"""

import functools
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import nbdtr, ndtr

from adahmm import core
from adahmm._data.spans import Spans
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Booleans, Floats, Integers, Singles
from adahmm.events.data.durations import LogNormalDurations
from adahmm.events.decoding.chain import (
    BEGINNING,
    N_PHASES,
    NO_PAST,
    FrameScores,
    Past,
    Segmentation,
)
from adahmm.events.decoding.general import EventStates, GeneralChain
from adahmm.events.decoding.rules import Grammar, obey_rules
from adahmm.events.options import Options
from adahmm.storage import stored

# The phase of each stage in each branch, and its mean length in log deviations from the median.
# The first is for a frame or two, and the last, with more stages, for regular lengths.
_BRANCHES = (
    ((0,), -2.5),
    ((0, 1, 2), -1.1),
    ((0, 1, 2), 0.25),
    ((0, 1, 2), 1.6),
    ((0, 0, 1, 1, 2, 2), 0.0),
)
_NEVER_STUCK = 1e-9  # the least chance to end an event, at any stage


@stored("decoding.Stages")
@dataclass(frozen=True)
class Stages:
    """Each array has (stages, classes) probabilities."""

    phases: tuple[int, ...]  # whose score each stage takes
    entry: Floats
    stay: Floats
    advance: Floats
    exit: Floats

    @classmethod
    def lasting(cls, durations: LogNormalDurations, step: int, options: Options) -> Self:
        """The mixture of branches that is nearest to `durations`, in rows of `step` frames."""
        median, deviation = durations.median / step, durations.log_deviation
        sizes = np.array([len(phases) for phases, _ in _BRANCHES])
        means = median[:, None] * np.exp(np.outer(deviation.clip(0.35), [z for _, z in _BRANCHES]))
        means[:, -1] = durations.mean / step
        means = np.maximum(means, 1.02 * sizes)
        shares = _branch_shares(median, deviation, means, sizes)
        shares += options.stray_share * (1 / len(sizes) - shares)

        tables = []
        for branch, size in enumerate(sizes):
            frames = np.tile(means[:, branch] / size, (size, 1))
            if size == 3:  # a long event has a long middle, and the usual beginning and end
                frames[[0, 2]] = np.minimum(frames[0], median / N_PHASES).clip(1.02)
                frames[1] = means[:, branch] - 2 * frames[0]
            is_first, is_last = np.eye(size)[[0, -1], :, None]
            entry, leaving = is_first * shares[:, branch], 1 / frames
            advance, exit = leaving * (1 - is_last), leaving * is_last + _NEVER_STUCK
            tables.append([entry, 1 - leaving, advance, exit])
        return cls(sum((phases for phases, _ in _BRANCHES), ()), *np.concatenate(tables, axis=1))

    @functools.cached_property
    def frames(self) -> Floats:
        """(stages, classes), the frames that an event is expected to spend in each."""
        frames = self.entry / (1 - self.stay)
        for stage in range(1, len(frames)):
            frames[stage] += frames[stage - 1] * self.advance[stage - 1] / (1 - self.stay[stage])
        return frames


def _branch_shares(median: Floats, deviation: Floats, means: Floats, sizes: Integers) -> Floats:
    """(classes, branches) mixture weights, by EM on bins of lengths."""
    edges = np.round(median[:, None] * np.exp(np.outer(deviation, np.linspace(-3, 3, 25)))).clip(1)
    below = ndtr(np.log((edges + 0.5) / median[:, None]) / deviation[:, None])
    wanted = np.diff(below, prepend=0, append=1)
    extra = edges[:, :, None].astype(int) - sizes
    within = np.where(extra < 0, 0, nbdtr(extra.clip(0), sizes, (sizes / means)[:, None]))
    chances = np.diff(within, axis=1, prepend=0, append=1) + 1e-12
    shares = np.full(means.shape, 1 / len(sizes))
    for _ in range(30):
        mixed = np.einsum("keb,kb->ke", chances, shares)
        shares *= np.einsum("ke,keb->kb", wanted / mixed, chances)
    return shares


@stored("decoding.Confidence", share_power="frame_power")
@dataclass(frozen=True)
class Confidence:
    """Calibration: P(class) is proportional to `posterior ** a * frame's own probability ** b`.

    The weights that find the most events make the chain's posteriors too sure. On a novel frame,
    whose probabilities add up to less than 1, `a` shrinks with their sum. As far as the labels do
    not cover a frame, every class is equally likely.
    """

    posterior_power: float
    frame_power: float
    floor: float

    def logits(self, posteriors: Singles, scores: FrameScores) -> Singles:
        own, floor = scores.probabilities, np.float32(self.floor / posteriors.shape[1])
        familiarity = np.einsum("nk->n", own).clip(self.floor)[:, None]
        smoothed = familiarity * np.log(posteriors + floor)
        return self.posterior_power * smoothed + self.frame_power * np.log(own + floor)

    def __call__(self, posteriors: Singles, scores: FrameScores) -> Floats:
        odds = np.exp(self.logits(posteriors, scores), dtype=np.float64)
        covered = 1.0 if scores.covered is None else scores.covered.astype(np.float64)[:, None]
        odds *= covered / np.einsum("nk->n", odds)[:, None]
        return np.add(odds, (1 - covered) / odds.shape[1], out=odds)


class Smoothing(NamedTuple):
    """The kernel's result for one recording."""

    posteriors: Singles  # (frames, classes), before `Confidence`
    successions: Floats  # (classes, classes), expected counts; None if paths were drawn
    belief: Floats  # (stages, classes), at the last frame
    events: Spans  # if paths were drawn; the first starts before 0 if it was already going on


@stored("decoding.StageDecoder", least_chance="event_cost", frame_worth="frame_utility")
@dataclass(frozen=True)
class StageChain:
    """An `EventChain` with minimum Bayes risk decoding: see cpp/event_chain/minimum_risk.hpp."""

    stages: Stages
    successions: Floats  # (classes, classes) probabilities, all above 0
    grammar: Grammar  # what the result must obey
    confidence: Confidence
    n_draws: int  # of paths from the posterior
    event_cost: float  # an event is worth its chance of being right, less this
    frame_utility: float  # of a right frame, in events
    look_ahead: int

    is_calibrated: ClassVar[bool] = True

    @functools.cached_property
    def allowed(self) -> Booleans:
        return self.grammar.successions > 0

    @property
    def column_classes(self) -> Integers:
        return np.tile(np.arange(len(self.successions)), (N_PHASES, 1))

    def smooth(
        self,
        scores: list[FrameScores],
        n_jobs: int | None,
        past: Past = NO_PAST,
        draws: bool = True,
    ) -> list[Smoothing]:
        """Forward-backward. With no past, a recording may start anywhere in an event."""
        if past.belief is None:
            past = past._replace(belief=self.stages.frames)
        n_draws, threads = self.n_draws * draws, kernel_threads(n_jobs)
        found = core.native.decode_stages(scores, self, past, n_draws, threads)
        return [
            Smoothing(soft, counts, belief, Spans(*rows.T)) for soft, counts, belief, rows in found
        ]

    def decode(
        self,
        scores: list[FrameScores],
        n_jobs: int | None,
        with_posteriors: bool = False,
        past: Past = NO_PAST,
        is_final: bool = True,
    ) -> list[Segmentation]:
        results = []
        for own, found in zip(scores, self.smooth(scores, n_jobs, past), strict=True):
            events = found.events
            codes = events.codes.repeat(events.stops - events.starts.clip(0))
            begins = np.zeros(len(codes), bool)
            begins[events.starts[events.starts >= 0]] = True
            if past.ongoing == codes[0]:
                begins[0] &= self.allowed[codes[0], codes[0]]
            if self._has_rules:
                # The events count most. The posteriors say who gets the frames that must move.
                gains = np.eye(len(self.successions))[codes] + found.posteriors
                codes, begins = obey_rules(gains, begins, self.grammar, past, is_final)
            posteriors = self.confidence(found.posteriors, own) if with_posteriors else None
            results.append(Segmentation(codes, begins, posteriors, None, own.covered))
        return results

    def posteriors(self, scores: list[FrameScores], n_jobs: int | None) -> list[Floats]:
        found = self.smooth(scores, n_jobs, draws=False)
        return [self.confidence(f.posteriors, own) for f, own in zip(found, scores, strict=True)]

    def advance(
        self, past: Past, scores: FrameScores, decided: Segmentation, n_jobs: int | None
    ) -> Past:
        if self.allowed.diagonal().any():
            # Only the decided boundaries stand, or the next frames might repeat or lose one.
            scores = replace(scores, boundary=np.where(decided.begins, np.inf, -np.inf))
        (found,) = self.smooth([scores], n_jobs, past, draws=False)
        return decided.as_past(found.belief, past)

    def as_general(self, scores: FrameScores) -> tuple[GeneralChain, FrameScores]:
        """One state for each phase, after one for the first frame, which takes the boundary."""
        size, stages = len(self.successions), self.stages
        spent = np.array(
            [stages.frames[np.equal(stages.phases, p)].sum(0) for p in range(N_PHASES)]
        )
        parts = [
            EventStates.of_phases(frames, code + size * np.arange(1 + N_PHASES))
            for code, frames in enumerate(spent.T)
        ]
        beginning = scores.states[:, [BEGINNING]] + scores.boundary[:, None, None]
        states = np.concatenate([beginning, scores.states], axis=1).reshape(len(scores), -1)
        return GeneralChain(parts, self.grammar), FrameScores(states)

    @functools.cached_property
    def _has_rules(self) -> bool:
        is_free = self.allowed | np.eye(len(self.successions), dtype=bool)
        return bool(self.grammar.min_duration.max() > 1 or not is_free.all())
