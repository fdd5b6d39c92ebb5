"""A decoder for events that have a beginning, a middle and an end, and durations of any spread."""

import functools
from dataclasses import dataclass

import numpy as np

from adahmm import core
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Floats, Singles, Spans
from adahmm.events.decoding.decoder import NO_PAST, Decoder, Past, Segmentation
from adahmm.events.decoding.network import EventStates, Grammar
from adahmm.events.decoding.segments import obey_rules
from adahmm.events.scoring.evidence import N_PHASES
from adahmm.storage import stored


@stored("decoding.Stages", "phases", "tables")
@dataclass(frozen=True)
class Stages:
    """Each class's row of states. It holds several branches, each for one range of durations."""

    phases: tuple[int, ...]  # whose score each stage takes
    tables: Floats  # (4, stages, classes): the chances to enter, stay, advance and exit

    @functools.cached_property
    def frames(self) -> Floats:
        """(stages, classes), the frames that an event is expected to spend in each."""
        entry, stay, advance, _ = self.tables
        frames = entry / (1 - stay)
        for stage in range(1, len(frames)):
            frames[stage] += frames[stage - 1] * advance[stage - 1] / (1 - stay[stage])
        return frames


@stored("decoding.Confidence", "posterior_power", "share_power", "floor")
@dataclass(frozen=True)
class Confidence:
    """Probabilities that hold up on held-out frames.

    The weights that find the most events make the posteriors too sure. So they are mixed with what
    each frame's own windows say, as a weighted geometric mean.
    """

    posterior_power: float
    share_power: float
    floor: float

    def logits(self, posteriors: Singles, scores: Singles) -> Singles:
        size = posteriors.shape[1]
        shares, floor = scores[:, -size:], np.float32(self.floor / size)
        familiarity = np.einsum("nk->n", shares).clip(self.floor)[:, None]
        smoothed = familiarity * np.log(posteriors + floor)
        return self.posterior_power * smoothed + self.share_power * np.log(shares + floor)

    def __call__(self, posteriors: Singles, scores: Singles) -> Floats:
        odds = np.exp(self.logits(posteriors, scores), dtype=np.float64)
        return np.divide(odds, np.einsum("nk->n", odds)[:, None], out=odds)


@dataclass(frozen=True)
class Smoothing:
    """The kernel's result for one recording."""

    posteriors: Singles  # (frames, classes), before `Confidence`
    successions: Floats  # (classes, classes), expected counts; None if paths were drawn
    belief: Floats  # (stages, classes), at the last frame
    spans: Spans  # the first starts before 0 if it was already going on


@stored(
    "decoding.StageDecoder",
    "stages",
    "successions",
    "grammar",
    "confidence",
    "n_draws",
    "least_chance",
    "frame_worth",
    "look_ahead",
)
@dataclass(frozen=True)
class StageDecoder:
    """Takes the events that most paths drawn from the posterior agree on.

    It reads the scores of an `Evidence`, and has the methods of `Decoder`.
    """

    stages: Stages
    successions: Floats  # (classes, classes) probabilities, all above 0
    grammar: Grammar  # what the result must obey
    confidence: Confidence
    n_draws: int
    least_chance: float  # of being right, for an event to be worth reporting
    frame_worth: float  # of a right frame, in events
    look_ahead: int  # the frames that are seen beyond each block of a very long recording

    def decode(
        self,
        scores: list[Singles],
        n_jobs: int | None,
        *,
        with_posteriors: bool = False,
        past: Past = NO_PAST,
        is_final: bool = True,
    ) -> list[Segmentation]:
        results = []
        for matrix, found in zip(scores, self.smooth(scores, n_jobs, past), strict=True):
            starts, stops, codes = found.spans.T
            events = codes.repeat(stops - starts.clip(0))
            begins = np.zeros(len(events), bool)
            begins[starts[starts >= 0]] = True
            if past.ongoing is not None and past.ongoing.event == codes[0]:
                begins[0] &= self.grammar.successions[codes[0], codes[0]] > 0
            if self._has_rules:
                # The events count most. The posteriors say who gets the frames that must move.
                gains = np.eye(len(self.successions))[events] + found.posteriors
                events, begins = obey_rules(gains, begins, self.grammar, past.ongoing, is_final)
            shares = self.confidence(found.posteriors, matrix) if with_posteriors else None
            results.append(Segmentation(events, begins, shares, None))  # type: ignore[arg-type]
        return results

    def posteriors(self, scores: list[Singles], n_jobs: int | None) -> list[Floats]:
        found = self.smooth(scores, n_jobs, draws=False)
        return [self.confidence(f.posteriors, s) for f, s in zip(found, scores, strict=True)]

    def after(self, past: Past, scores: Singles, decoded: Segmentation, n_jobs: int | None) -> Past:
        if self.grammar.successions.diagonal().any():
            # Only the decided boundaries stand, or the next frames might repeat or lose one.
            scores = scores.copy()
            scores[:, N_PHASES * len(self.successions)] = np.where(
                decoded.begins[: len(scores)], np.inf, -np.inf
            )
        (found,) = self.smooth([scores], n_jobs, past, draws=False)
        return Past(found.belief, None, decoded.ongoing_at(len(scores), past.ongoing))

    def smooth(
        self, scores: list[Singles], n_jobs: int | None, past: Past = NO_PAST, draws: bool = True
    ) -> list[Smoothing]:
        belief = self.stages.frames if past.belief is None else past.belief
        rules = self.grammar.successions > 0, self.least_chance, self.frame_worth
        found = core.native.decode_stages(
            scores,
            (self.stages.phases, self.stages.tables, self.successions),
            (belief, *(past.ongoing or (-1, 0))),
            (self.n_draws * draws, *rules),
            kernel_threads(n_jobs),
        )
        return [Smoothing(*parts) for parts in found]

    def for_alignment(self, scores: Singles) -> tuple[Decoder, Singles]:
        """A plain decoder of the same events and its scores, for when their order is given.

        Its first state lasts one frame, and takes the score of a boundary.
        """
        size = len(self.successions)
        phases = scores[:, : N_PHASES * size]
        firsts = phases[:, :size] + scores[:, N_PHASES * size, None]
        spent = np.array(
            [self.stages.frames[np.equal(self.stages.phases, p)].sum(0) for p in range(N_PHASES)]
        )
        parts = [
            EventStates.of_phases(spent[:, code], code + size * np.arange(N_PHASES + 1))
            for code in range(size)
        ]
        return Decoder(parts, self.grammar), np.hstack([firsts, phases])

    @functools.cached_property
    def _has_rules(self) -> bool:
        is_free = (self.grammar.successions > 0) | np.eye(len(self.successions), dtype=bool)
        return bool(self.grammar.min_duration.max() > 1 or not is_free.all())
