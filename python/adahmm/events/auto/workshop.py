"""The data of one fit, and the drafts that can be made from it for any table of events."""

from dataclasses import replace

import numpy as np

from adahmm._data.scaling import Standardiser
from adahmm._support.types import Booleans, Spans
from adahmm.events.auto.draft import Draft, Sample
from adahmm.events.auto.durations import Lengths
from adahmm.events.auto.frame_models import FrameModels
from adahmm.events.auto.options import Options
from adahmm.events.auto.order import labelled_successions, learn_order
from adahmm.events.scoring.evidence import N_PHASES
from adahmm.events.spans import lengths_of, spread_over
from adahmm.events.task import Task
from adahmm.events.timeline import Grid, Timeline, excerpts_of


class Workshop:
    def __init__(self, task: Task, options: Options) -> None:
        self.task, self.options, self.rng = task, options, np.random.default_rng(task.seed)
        recordings = list(task.training.recordings)
        if task.pool is not None:
            step = max(1, int(task.durations.typical) // options.steps_per_event)
            size = options.survey_rows * step
            recordings += excerpts_of(task.pool, size, size // 4, self.rng)
        timeline = Timeline.of(recordings, Standardiser.of(task.everything))
        self.labels = timeline.table(task.training.spans)
        self.timeline = _with_limits(timeline, self.labels, options)
        self.n_frames = int(lengths_of(timeline.bounds).sum())

    def named(self, events: Spans) -> Spans:
        return events[events[:, 2] != self.task.background]

    def lengths_of(self, events: Spans) -> Lengths:
        return Lengths.of(events, self.task.n_classes, self.task.background, self.options)

    def draft(
        self, events: Spans, is_whole: Booleans, lengths: Lengths, options: Options, known: Spans
    ) -> tuple[Draft, Sample]:
        """Frame models of `events`, and their opinions on a sample of all the data.

        The order of events comes from those that are `known`, and elsewhere from that sample.
        """
        options = options.for_labels(lengths.usual_count)
        task, size, step = self.task, self.task.n_classes, lengths.step(options)
        models = FrameModels(task, self.timeline, events, is_whole, lengths, options)
        n_frames = options.survey_rows * step
        grid = Grid(self.timeline.sample(n_frames, n_frames // 4, self.rng), step)
        survey = Sample(grid, models.models.opinions(self.timeline, grid.positions, task.n_jobs))
        observations = options.observations[0]
        if task.penalty is not None:
            observations = lengths.typical / max(task.penalty, 1e-3)
        # Labels in a row were not picked by class, so they show how common each class is.
        touches = np.r_[False, known[1:, 0] == known[:-1, 1], False]
        has_every_class = task.background is None or task.background in known[:, 2]
        fair = known[(touches[1:] | touches[:-1]) & has_every_class]
        counted = np.bincount(fair[:, 2], lengths_of(fair), size) + lengths.mean
        draft = Draft(
            task,
            options,
            models,
            lengths,
            lengths.stages(step, options),
            shares=np.full(size, 1 / size),
            successions=np.ones((size, size)),
            repeats=labelled_successions(self.named(self.labels), size).diagonal().clip(max=1),
            usual_votes=survey.opinions.readout[N_PHASES * size + 1],
            observations=observations,
            counted_shares=counted / counted.sum(),
            counted_trust=len(fair) / (len(fair) + options.fair_events * size),
            boundary_weight=options.boundary_weight[0],
        )
        return learn_order(draft, survey, known, self.n_frames, options.order_rounds), survey


def _with_limits(timeline: Timeline, labels: Spans, options: Options) -> Timeline:
    """Clips each feature well beyond where any labelled event stays, which tames outliers."""
    some = labels[:: -(-len(labels) // 1000)]
    sizes = np.sort(np.nan_to_num(np.abs(timeline.frames(spread_over(some, 8)))), axis=1)
    limit = np.maximum(2 * sizes[:, 5].max(axis=0), options.least_reach).astype(np.float64)
    return replace(timeline, scaling=replace(timeline.scaling, limit=limit))
