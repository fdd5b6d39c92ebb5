"""Frame models with the numbers that turn their opinions into events, while those are chosen."""

from dataclasses import dataclass

import numpy as np

from adahmm._support.types import Floats, Singles, Spans
from adahmm.events.auto.durations import Lengths
from adahmm.events.auto.frame_models import FrameModels
from adahmm.events.auto.options import Options
from adahmm.events.decoding.stages import Confidence, Smoothing, StageDecoder, Stages
from adahmm.events.scoring.evidence import N_PHASES, Opinions, Pooling
from adahmm.events.task import Task
from adahmm.events.timeline import Grid


@dataclass(frozen=True)
class Sample:
    """Some regions, with all that decoding them needs."""

    grid: Grid
    opinions: Opinions
    log_places: Singles | None = None  # (rows, classes)
    hints: Singles | None = None  # (rows, classes), what the labels add to the scores


@dataclass(frozen=True)
class Draft:
    task: Task
    options: Options
    models: FrameModels
    lengths: Lengths
    stages: Stages  # for the step of the grids
    shares: Floats  # (classes,) of all frames
    counted_shares: Floats  # the same, among the labels that touch another
    counted_trust: float  # in those, from 0 to 1
    successions: Floats  # (classes, classes) probabilities
    repeats: Floats  # (classes,), 1 where an event may follow one of its own class
    usual_votes: Singles  # for a boundary, on frames from anywhere
    observations: float
    boundary_weight: float
    place_weight: float = 0.0
    frame_weight: float = 0.0

    def _usual_odds(self, weight: float) -> float:
        """What the log odds of a boundary come to over the unlabelled data.

        With that taken off, the trees say where events start, and the durations how often.
        """
        floor, votes = self.options.least_probability, self.usual_votes
        if self.frame_weight and not self.repeats.any():  # frames say it all, so trees only object
            return float(np.log((1 + floor) / floor))
        ratios = ((votes + floor) / (1 - votes + floor)) ** weight
        return float((np.log(ratios.mean()) - self.options.boundary_credit) / weight)

    def pooling(self, step: int) -> Pooling:
        """For rows that each stand for `step` frames."""
        options, models, lengths = self.options, self.models, self.lengths
        trust, (decoded, counted) = self.counted_trust, options.share_powers
        favour = self.shares ** (decoded * (1 - trust)) * self.counted_shares ** (counted * trust)
        common = favour[:, None] * np.ones(N_PHASES)
        priors = [common / models.row_shares[:, None], *[common * models.phase_shares] * 2]
        weights = step * self.observations / lengths.typical * np.ones_like(self.shares)
        has_background = self.task.background is not None
        is_named = np.arange(len(weights)) != self.task.background
        floor = options.least_probability
        # Whoever wants fewer events from the frames wants fewer from the boundaries too.
        caution = 1 if self.frame_weight else 2 * self.observations / options.observations[0]
        boundary_weight = self.boundary_weight * min(1, caution)
        return Pooling(
            priors=np.array(priors, np.float32),
            weights=(*options.opinion_weights, 1.0),
            temper=models.temper,
            phase_shares=np.array(models.phase_shares, np.float32),
            class_weights=np.array(weights, np.float32),
            fallback=np.array(
                np.log(floor / len(weights)) * has_background * is_named * weights, np.float32
            ),
            least_probability=floor,
            phase_floor=options.phase_floor,
            phase_weight=options.phase_weight,
            frame_weight=step * self.frame_weight,
            least_frame_score=options.least_frame_score,
            least_trust=0.0 if has_background else floor,
            boundary_weight=boundary_weight,
            boundary_floor=floor,
            boundary_bias=-self._usual_odds(boundary_weight),
        )

    def decoder(self, stages: Stages, confidence: Confidence | None = None) -> StageDecoder:
        rules, options = self.task.grammar, self.options
        allowed = rules.successions * (1 - np.diag(1 - self.repeats))
        mean = np.average(stages.frames.sum(axis=0), weights=self.lengths.counts + 1e-3)
        return StageDecoder(
            stages=stages,
            successions=self.successions,
            grammar=type(rules)(rules.start, allowed, rules.end, rules.min_duration),
            confidence=confidence or Confidence(*options.confidence),
            n_draws=options.n_draws,
            least_chance=options.least_chance,
            frame_worth=float(options.frame_worth / mean),
            look_ahead=int(4 * self.lengths.mean.max()) + 100,
        )

    def scores(self, sample: Sample) -> Singles:
        step = sample.grid.step
        scores = self.pooling(step)(sample.opinions, self.task.n_jobs)
        added = [] if sample.hints is None else [sample.hints]
        if self.place_weight and sample.log_places is not None:
            added.append(
                np.float32(step * self.place_weight / self.lengths.typical) * sample.log_places
            )
        for by_class in added:
            scores[:, : N_PHASES * by_class.shape[1]] += np.tile(by_class, N_PHASES)
        return scores

    def smooth(self, sample: Sample, draws: bool = True) -> list[Smoothing]:
        scores = sample.grid.split(self.scores(sample))
        return self.decoder(self.stages).smooth(scores, self.task.n_jobs, draws=draws)

    def events_in(self, sample: Sample) -> Spans:
        return sample.grid.spans([part.spans for part in self.smooth(sample)])
