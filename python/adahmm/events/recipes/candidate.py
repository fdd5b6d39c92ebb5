"""The default method's model while its chain and its weights are being chosen.

It decodes a `Grid`, which has a few dozen rows for each event, so training takes about as long at
any frame rate. Only the finished model decodes every frame.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from adahmm._data.spans import Spans
from adahmm._support.types import Booleans, Floats, Singles
from adahmm.events.data.durations import LogNormalDurations
from adahmm.events.data.timeline import Grid
from adahmm.events.decoding.chain import FrameScores
from adahmm.events.decoding.rules import Grammar
from adahmm.events.decoding.stages import Confidence, Smoothing, StageChain, Stages
from adahmm.events.frame_models.base import ModelOutputs
from adahmm.events.frame_models.prototypes import LIKELIHOOD_FLOOR, Prototypes
from adahmm.events.frame_models.training_set import TrainingSet
from adahmm.events.frame_models.window_classifiers import WindowClassifiers
from adahmm.events.options import Options
from adahmm.events.recipes.cross_fit import CrossFit
from adahmm.events.recipes.single_frames import likelihood_weight
from adahmm.events.recipes.training_data import TrainingData, TrainingEvents
from adahmm.events.scoring.fusion import LogLinearFusion
from adahmm.events.scoring.positions import PositionProfiles
from adahmm.events.task import Task


@dataclass(frozen=True)
class ScoredGrid:
    """What the frame models say of some regions, kept so that any weights can be tried on it."""

    grid: Grid
    outputs: ModelOutputs
    log_position_ratios: Singles | None = None  # (rows, classes)
    label_scores: Singles | None = None  # (rows, classes), which hold the decoding to the labels


@dataclass(frozen=True)
class Candidate:
    task: Task
    options: Options
    frame_models: CrossFit
    durations: LogNormalDurations
    stages: Stages  # in rows of a grid
    unlabelled_sample: ScoredGrid  # from all the data
    successions: Floats  # (classes, classes) probabilities
    may_repeat: Booleans  # (classes,), whether an event may follow one of its own class
    decoded_shares: Floats  # (classes,) of all frames
    class_prior: Floats  # (classes,), which need not add up to 1
    acoustic_scale: float  # the independent observations that a typical event counts as
    boundary_weight: float
    boundary_credit: float
    clarity: float  # from 0 to 1, how far single frames can be believed
    position_weight: float = 0.0  # for a typical event
    profiles: PositionProfiles | None = None
    least_agreement: float = 0.0  # see `PositionPrior`

    @classmethod
    def fit(cls, data: TrainingData, given: TrainingEvents, known: Spans, options: Options) -> Self:
        """Frame models of the `given` events, on a chain in which any class may follow any other.

        The events that are `known` were labelled, not guessed.
        """
        (events, durations, is_whole, guessed), task, size = given, data.task, data.task.n_classes
        options = options.for_labels(float(np.median(durations.counts[durations.counts > 0])))
        is_whole = np.broadcast_to(is_whole, len(events))
        is_guessed = guessed.covering(events.starts) >= 0
        training = TrainingSet(
            task, data.timeline, events, is_whole, is_guessed, durations, options
        )
        models = CrossFit(training)
        step = durations.step(options.steps_per_event)
        n_frames = options.unlabelled_rows * step
        grid = Grid(data.timeline.bounds.sample(n_frames, n_frames // 4, data.rng), step)
        named = data.named(data.labels)
        return cls(
            task=task,
            options=options,
            frame_models=models,
            durations=durations,
            stages=Stages.lasting(durations, step, options),
            unlabelled_sample=ScoredGrid(grid, models.outputs(grid.positions)),
            successions=np.ones((size, size)),
            may_repeat=np.isin(np.arange(size), named.codes[1:][named.repeats]),
            decoded_shares=np.full(size, 1 / size),
            class_prior=_class_prior(task, known, durations, models, options),
            acoustic_scale=options.acoustic_scale[0],
            boundary_weight=options.boundary_weight[0],
            boundary_credit=options.boundary_credit,
            clarity=likelihood_weight(training, models.model(Prototypes), durations.typical),
        )

    @property
    def step(self) -> int:
        """The frames that a row of a grid stands for."""
        return self.unlabelled_sample.grid.step

    @property
    def grammar(self) -> Grammar:
        rules = self.task.grammar
        return replace(rules, successions=rules.successions * (1 - np.diag(~self.may_repeat)))

    @property
    def likelihood_weight(self) -> float:
        return self.clarity * min(1, self._boldness)

    @property
    def _boldness(self) -> float:
        return self.acoustic_scale / self.options.acoustic_scale[0]

    @property
    def _veto(self) -> float:
        """How far the boundary trees may only object. A repetition shows in nothing else."""
        return 0.0 if self.may_repeat.any() else self.clarity

    def fusion(self, step: int) -> LogLinearFusion:
        """For rows that each stand for `step` frames."""
        options, background, size = self.options, self.task.background, self.task.n_classes
        floor, phase_shares = options.probability_floor, self.frame_models.phase_shares
        # Models that learnt from their own guesses are too sure.
        scale = self.acoustic_scale / self.durations.typical
        scale *= 1 - self.frame_models.is_guessed.mean() / 2
        # Clear frames say where the class changes, so the blurred windows may then only advise.
        scales = np.full(size, step * scale * min(1, 0.5 / scale) ** self.clarity)
        # A novel frame is background if there is one. Otherwise the classifiers keep a small say.
        is_ruled_out = (np.arange(size) != background) & (background is not None)
        # Whoever wants fewer events from the frames wants fewer from the boundaries too.
        boundary_weight = self.boundary_weight * min(1, 2 * self._boldness) / (1 + self._veto)
        return LogLinearFusion(
            prior=self.class_prior[:, None] * phase_shares,
            phase_shares=phase_shares.astype(np.float32),
            probability_floor=floor,
            phase_floor=options.phase_floor,
            phase_weight=1.0,
            acoustic_scales=scales.astype(np.float32),
            likelihood_weight=min(step * self.likelihood_weight, 1),
            likelihood_floor=LIKELIHOOD_FLOOR,
            novel_scores=(np.log(floor / size) * is_ruled_out * scales).astype(np.float32),
            least_trust=floor if background is None else 0.0,
            boundary_weight=boundary_weight,
            boundary_floor=floor,
            boundary_bias=self._boundary_bias(boundary_weight),
        )

    def _boundary_bias(self, weight: float) -> float:
        """It makes the mean of exp(boundary score) over all the data exp(boundary_credit).

        The trees then say where events start, and the durations how often.
        """
        floor, votes = self.options.probability_floor, self.unlabelled_sample.outputs.boundary
        odds = ((votes + floor) / (1 - votes + floor)) ** weight
        usual = (np.log(odds.mean()) - self.boundary_credit) / weight
        return -float(usual + self._veto * (np.log((1 + floor) / floor) - usual))

    def chain(self, stages: Stages, confidence: Confidence | None = None) -> StageChain:
        options = self.options
        mean_length = np.average(stages.frames.sum(axis=0), weights=self.durations.counts + 1e-3)
        return StageChain(
            stages=stages,
            successions=self.successions,
            grammar=self.grammar,
            confidence=confidence or Confidence(*options.confidence),
            n_draws=options.n_draws,
            event_cost=options.event_cost,
            frame_utility=float(options.frame_utility / mean_length),
            look_ahead=int(4 * self.durations.mean.max()) + 100,
        )

    def scores(self, rows: ScoredGrid) -> FrameScores:
        scores = self.fusion(self.step)(rows.outputs, self.task.n_jobs)
        if rows.label_scores is not None:
            scores.add_by_class(rows.label_scores)
        if self.position_weight and rows.log_position_ratios is not None:
            weight = np.float32(self.step * self.position_weight / self.durations.typical)
            scores.add_by_class(weight * rows.log_position_ratios)
        return scores

    def smooth(self, scores: FrameScores, grid: Grid, draws: bool = False) -> list[Smoothing]:
        regions = [scores[rows] for rows in grid.slices]
        return self.chain(self.stages).smooth(regions, self.task.n_jobs, draws=draws)

    def events_in(self, rows: ScoredGrid) -> Spans:
        found = self.smooth(self.scores(rows), rows.grid, draws=True)
        return rows.grid.in_frames([region.events for region in found])


def _class_prior(
    task: Task, known: Spans, durations: LogNormalDurations, models: CrossFit, options: Options
) -> Floats:
    """A power of two estimates of the classes' shares, each as far as its labels support it.

    Labels in a row were not picked by class, so they can be counted. The shares that match the
    mean of all frames need only the classes' means, but all of those.
    """
    size, touches = task.n_classes, np.r_[False, known.pauses == 0, False]
    has_every_class = task.background is None or task.background in known.codes
    fair = known[(touches[1:] | touches[:-1]) & has_every_class]
    counted = np.bincount(fair.codes, fair.lengths, size) + durations.mean
    of_counted = len(fair) / (len(fair) + options.fair_events * size)
    matched = np.asarray(models.model(WindowClassifiers).class_shares) + options.share_error
    noise = 1.5 * options.prior_events * np.mean(1 / durations.counts.clip(1))
    of_matched = has_every_class * (1 - of_counted) / (1 + noise**4)
    return ((counted / counted.sum()) ** of_counted * matched**of_matched) ** options.share_power
