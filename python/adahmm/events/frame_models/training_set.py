"""The frames that the frame models learn from."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from adahmm._data.spans import Spans, expand
from adahmm._support.types import Booleans, Integers, Singles
from adahmm.events.data.durations import LogNormalDurations
from adahmm.events.data.folds import Folds
from adahmm.events.data.timeline import Timeline
from adahmm.events.decoding.chain import BEGINNING, N_PHASES
from adahmm.events.frame_models.channels import choose_channels
from adahmm.events.options import Options
from adahmm.events.task import Task

_INVERSE_TEMPERATURES = 2 ** np.arange(-7, 2, 0.5, dtype=np.float32)
_MOST_JUDGED = 600  # held-out rows


class Examples(NamedTuple):
    positions: Integers
    labels: Integers
    owners: Integers  # the event of each


class TrainingSet:
    """Some frames of each of the `events`, with their windows.

    Attributes:
        is_guessed: (events,) whether a first model found the event, far from any label.
        examples: Frames spread over each event. A label is class * phases + phase.
        columns: (columns, examples) summaries of their windows, by `channels.windows`.
        codes: The class of each example.
        subsets: The examples that each fold may learn from, and last all of them.
        edges, edge_columns: The same for frames at an edge, labelled 1, and well inside an event.
        anywhere: The positions of frames from all the data, labelled or not.
        class_shares: (classes,) of the examples.
        phase_shares: (classes, phases) of each class's examples.
    """

    def __init__(
        self,
        task: Task,
        timeline: Timeline,
        events: Spans,
        is_whole: Booleans,
        is_guessed: Booleans,
        durations: LogNormalDurations,
        options: Options,
    ) -> None:
        self.task, self.timeline, self.events, self.options = task, timeline, events, options
        self.is_guessed, self.rng = is_guessed, np.random.default_rng(task.seed)
        anywhere = self.rng.integers(timeline.bounds.stops[-1], size=options.general_rows)
        self.anywhere = np.setdiff1d(anywhere, timeline.bounds.stops)
        self.folds = Folds.of(timeline, events, options.n_folds)
        self.channels = choose_channels(timeline, events, durations, options)
        self.examples = examples = self._phase_examples(is_whole, durations)
        self.edges = self._edge_examples(is_whole, durations)
        self.codes = examples.labels // N_PHASES
        self.subsets = [*self.folds.subsets(examples.owners), np.arange(len(self.codes))]

        both = np.append(examples.positions, self.edges.positions)
        positions, inverse = np.unique(both, return_inverse=True)
        columns = self.columns_at(positions)
        self.columns, self.edge_columns = (
            columns.take(rows, axis=1) for rows in np.split(inverse, [len(self.codes)])
        )
        size = N_PHASES * task.n_classes
        counts = np.bincount(examples.labels, minlength=size).reshape(-1, N_PHASES)
        self.class_shares = (counts.sum(axis=1) + 1e-3) / len(self.codes)
        self.phase_shares = (counts + 3) / (counts + 3).sum(axis=1, keepdims=True)

    @property
    def weights(self) -> Singles:
        """For each example, so that all classes weigh the same."""
        return (1 / self.class_shares[self.codes]).astype(np.float32)

    def judged_rows(self) -> tuple[Integers, Integers]:
        """Examples of labelled events, and their folds. They are hidden there if any can be."""
        owners = self.examples.owners
        is_fair = (self.folds.is_hidden & ~self.is_guessed)[owners]
        rows = np.flatnonzero(is_fair if is_fair.any() else ~self.is_guessed[owners])
        rows = rows[:: -(-len(rows) // _MOST_JUDGED)]
        return rows, self.folds.fold[owners[rows]]

    def inverse_temperature(self, logits_of: Callable[[int, Integers], np.ndarray]) -> float:
        """The factor on some logits under which the classes of the `judged_rows` are likeliest.

        `logits_of(fold, rows)` gives that fold's. There is a cap if no event could be hidden.
        """
        rows, folds = self.judged_rows()
        logits = np.concatenate([logits_of(fold, rows[folds == fold]) for fold in np.unique(folds)])
        logits = logits[np.argsort(np.argsort(folds, kind="stable"))]
        size, gaps = self.task.n_classes, (logits - logits.max(axis=1, keepdims=True)).T
        odds = np.exp(_INVERSE_TEMPERATURES[:, None, None] * gaps.astype(np.float32, order="C"))
        by_class = odds.reshape(len(odds), size, -1, len(rows)).sum(axis=2)
        own = by_class[:, self.codes[rows], np.arange(len(rows))] / by_class.sum(axis=1)
        best = float(_INVERSE_TEMPERATURES[np.log(own + 0.02 / size).sum(axis=1).argmax()])
        are_unseen = self.folds.is_hidden.any()
        return best if are_unseen else min(best, self.options.blind_inverse_temperature)

    def columns_at(self, positions: Integers) -> Singles:
        return self.channels.windows.columns(self.timeline.stretches(positions), self.task.n_jobs)

    def _phase_examples(self, is_whole: Booleans, durations: LogNormalDurations) -> Examples:
        """An event's number of examples grows with the root of its length."""
        events, options, sizes = self.events, self.options, self.events.lengths
        each = min(options.examples_per_event, options.most_rows / len(events))
        wanted = each * np.sqrt(sizes / np.exp(np.log(sizes).mean()))
        wanted *= min(1, 2 * options.most_rows / wanted.sum())
        counts = np.minimum(sizes, np.ceil(wanted)).astype(int)
        owners, rank = expand(counts)
        own, jitters = events[owners], self.rng.random(len(events))[owners]
        ages = ((rank + jitters) * own.lengths / counts[owners]).astype(int)
        edge = np.minimum(own.lengths, durations.median[own.codes]) / N_PHASES
        phases = 1 * (ages + 0.5 >= edge) + (own.lengths - ages - 0.5 < edge)
        phases[(own.lengths < N_PHASES) & is_whole[owners]] = BEGINNING  # as the chain has them
        return Examples(own.starts + ages, own.codes * N_PHASES + phases, owners)

    def _edge_examples(self, is_whole: Booleans, durations: LogNormalDurations) -> Examples:
        """Only a whole event shows where events start, and where they do not."""
        options, rng, inside = self.options, self.rng, self.examples
        tolerance = durations.step(options.steps_per_event) // 2
        edges, firsts = np.unique(self.events[is_whole].edges, return_index=True)
        owners = np.flatnonzero(is_whole)[firsts // 2]
        inner = np.flatnonzero(~np.isin(edges, self.timeline.bounds.edges))
        inner = rng.permutation(inner)[: options.most_boundaries]
        jitters = np.unique(np.round(np.linspace(-tolerance, tolerance, 5)).astype(int))
        near = self.timeline.beside(edges[inner].repeat(len(jitters)), np.tile(jitters, len(inner)))
        own = self.events[inside.owners]
        margins = np.minimum(inside.positions - own.starts, own.stops - inside.positions)
        far = np.flatnonzero((margins > tolerance) & is_whole[inside.owners])
        far = rng.permutation(far)[: max(3 * len(near), 1000)]
        return Examples(
            np.append(near, inside.positions[far]),
            np.repeat([1, 0], [len(near), len(far)]),
            np.append(owners[inner].repeat(len(jitters)), inside.owners[far]),
        )
