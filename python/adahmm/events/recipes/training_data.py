"""The data of one fit of the default method, on one timeline and in standard units."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from adahmm._data.scaling import Standardiser
from adahmm._data.spans import Spans
from adahmm._support.types import Booleans
from adahmm.events.data.durations import LogNormalDurations
from adahmm.events.data.timeline import Timeline, excerpts_of
from adahmm.events.options import Options
from adahmm.events.scoring.offsets import RecordingOffsets, learn_offsets, without_offsets
from adahmm.events.task import Task


@dataclass(frozen=True)
class TrainingData:
    task: Task
    options: Options
    timeline: Timeline
    labels: Spans  # as the user gave them
    rng: np.random.Generator
    offsets: RecordingOffsets | None = None

    @classmethod
    def of(cls, task: Task, options: Options) -> Self:
        rng, recordings = np.random.default_rng(task.seed), list(task.training.recordings)
        if task.pool is not None:
            step = max(1, int(task.durations.typical) // options.steps_per_event)
            size = options.unlabelled_rows * step
            recordings += excerpts_of(task.pool, size, size // 4, rng)
        timeline = Timeline.of(recordings, Standardiser.of(task.everything))
        labels = timeline.table(task.training.spans)
        return cls(task, options, _with_limits(timeline, labels, options), labels, rng)

    def without_offsets(self, events: Spans) -> Self:
        typical = self.durations_of(events).typical
        offsets = learn_offsets(self.task, self.timeline, events, typical, self.options)
        return replace(self, timeline=without_offsets(self.timeline, offsets), offsets=offsets)

    def named(self, events: Spans) -> Spans:
        """All but the background."""
        return events.without(self.task.background)

    def durations_of(self, events: Spans) -> LogNormalDurations:
        prior = self.options.log_deviation, self.options.prior_events
        return LogNormalDurations.of(events, self.task.n_classes, self.task.background, *prior)


class TrainingEvents(NamedTuple):
    """What the models learn from: the labels, as far as they have been completed."""

    events: Spans
    durations: LogNormalDurations
    is_whole: Booleans | bool = True  # whether each event's edges are true ones
    guessed: Spans = Spans.of()  # those of the events that were found, far from any label


def _with_limits(timeline: Timeline, labels: Spans, options: Options) -> Timeline:
    """Clips each feature well beyond where any labelled event stays, which tames outliers."""
    some = labels[:: -(-len(labels) // 1000)]
    sizes = np.sort(np.nan_to_num(np.abs(timeline.frames(some.spread(8)))), axis=1)
    upper_quartiles = sizes[:, 5]
    limit = np.maximum(2 * upper_quartiles.max(axis=0), options.least_reach).astype(np.float64)
    return replace(timeline, scaling=replace(timeline.scaling, limit=limit))
