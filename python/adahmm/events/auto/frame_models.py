"""Trains the models that judge single frames, and a copy of them for each fold."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from adahmm import core
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Booleans, Floats, Integers, Singles, Spans
from adahmm.events.auto.channels import Channels, choose_channels
from adahmm.events.auto.discriminant import Discriminant
from adahmm.events.auto.durations import Lengths
from adahmm.events.auto.examples import Examples, Folds, boundary_examples, phase_examples
from adahmm.events.auto.options import Options
from adahmm.events.auto.user_models import UserModels
from adahmm.events.means import class_means, observed_mean
from adahmm.events.scoring import Scorer, Trees
from adahmm.events.scoring.evidence import N_PHASES, Opinions, opinions_of
from adahmm.events.scoring.readout import Prototypes, Readout
from adahmm.events.task import Task
from adahmm.events.timeline import Timeline

_TEMPERS = 2 ** np.arange(-7, 2, 0.5)


@dataclass(frozen=True)
class Models:
    readout: Readout
    prototypes: Prototypes
    others: list[Scorer]

    def opinions(self, timeline: Timeline, positions: Integers, n_jobs: int | None) -> Opinions:
        stretches = timeline.stretches(positions)
        return opinions_of(self.readout, self.prototypes, self.others, stretches, n_jobs)


class FrameModels:
    """`models` learn from all the events, and each of `by_fold` from those outside one fold."""

    def __init__(
        self,
        task: Task,
        timeline: Timeline,
        events: Spans,
        is_whole: Booleans,
        lengths: Lengths,
        options: Options,
    ) -> None:
        self._task, self._timeline, self._options = task, timeline, options
        self._rng = rng = np.random.default_rng(task.seed)
        anywhere = rng.integers(timeline.bounds[-1, 1], size=options.general_rows)
        self._anywhere = np.setdiff1d(anywhere, timeline.bounds[:, 1])
        self.folds = Folds.of(timeline, events, options.n_folds)
        self._channels = channels = choose_channels(timeline, events, lengths, options)
        examples = phase_examples(events, lengths, options, rng)
        edges = boundary_examples(timeline, events, is_whole, examples, lengths, options, rng)
        positions, inverse = np.unique(
            np.append(examples.positions, edges.positions), return_inverse=True
        )
        columns = channels.windows.columns(timeline.stretches(positions), task.n_jobs)
        rows, edge_rows = np.split(inverse, [len(examples.positions)])
        own, codes = columns.take(rows, axis=1), examples.labels // N_PHASES

        counts = np.bincount(examples.labels, minlength=N_PHASES * task.n_classes).reshape(
            -1, N_PHASES
        )
        self.row_shares = (counts.sum(axis=1) + 1e-3) / len(codes)
        self.phase_shares = (counts + 3) / (counts + 3).sum(axis=1, keepdims=True)
        weights = (1 / self.row_shares[codes]).astype(np.float32)
        subsets = self.folds.subsets(examples.owners)

        doubt = options.long_window_cost * channels.widths
        forests = self._grow(
            own,
            examples,
            weights,
            channels.relevance**self._options.relevance_power / (1 + doubt),
            options.n_trees,
            counts.size,
        )
        detectors = self._detectors(columns.take(edge_rows, axis=1), edges)
        linear = self._discriminant(channels, doubt).fit(own, examples.labels, weights, subsets)
        prototypes = self._prototypes(timeline.frames(examples.positions), codes)
        users = UserModels(
            task, timeline, events, channels.windows, own, codes, examples.owners, options
        )

        forests.append(Trees.together(forests))
        detectors.append(Trees.together(detectors))
        *self.by_fold, self.models = (
            Models(
                Readout(channels.windows, [forest, detector], *solved),
                prototypes,
                users.fit(subset),
            )
            for forest, detector, solved, subset in zip(
                forests, detectors, linear, [*subsets, np.arange(len(codes))], strict=True
            )
        )
        self.converged = users.converged
        self.temper = self._temper(own, codes, examples.owners, linear)

    def held_out(self, positions: Integers) -> Opinions:
        """Each frame as the models judge it that did not see the nearest labelled event."""
        folds = self.folds.nearest(positions)
        parts = [
            self.by_fold[fold].opinions(self._timeline, positions[folds == fold], self._task.n_jobs)
            for fold in np.unique(folds)
        ]
        return Opinions.joined(parts, np.argsort(np.argsort(folds, kind="stable")))

    def _grow(
        self,
        columns: Singles,
        examples: Examples,
        weights: Singles,
        appeal: Floats,
        n_trees: int,
        n_labels: int,
    ) -> list[Trees]:
        """A share of `n_trees` for each fold. Together they are the forest of all the events."""
        slots = (np.arange(8 * len(appeal)) + 0.5) / (8 * len(appeal))
        offered = np.searchsorted(np.cumsum(appeal) / appeal.sum(), slots)
        everything = np.arange(len(weights))
        grown = core.native.grow_trees(
            columns,
            examples.labels,
            weights,
            [rows if len(rows) else everything for rows in self.folds.subsets(examples.owners)],
            offered,
            max(1, n_trees // self.folds.count),
            self._options.least_leaf * float(weights.sum()),
            self._options.n_panels,
            int(self._rng.integers(2**31)),
            kernel_threads(self._task.n_jobs),
        )
        return [Trees(nodes, roots, n_labels) for nodes, roots in grown]

    def _detectors(self, columns: Singles, edges: Examples) -> list[Trees]:
        """Forests that vote on whether an event starts, or else ones that say nothing."""
        if len(np.unique(edges.labels)) < 2 or self._options.n_boundary_trees == 0:
            return [
                Trees(np.array([[0, ~0, 0]], np.int32), np.zeros(1, np.intp), 2)
            ] * self.folds.count
        appeal = self._channels.relevance**self._options.relevance_power
        n_changes = sum(kind == "change" for kind, _ in self._channels.windows.summaries)
        appeal[-n_changes:] = self._options.change_share * appeal.sum() / n_changes
        weights = np.ones(len(edges.labels), np.float32)
        return self._grow(columns, edges, weights, appeal, self._options.n_boundary_trees, 2)

    def _discriminant(self, channels: Channels, doubt: Floats) -> Discriminant:
        timeline, positions = self._timeline, self._anywhere
        general = channels.windows.columns(timeline.stretches(positions), self._task.n_jobs)
        ridge = doubt + self._options.least_relevance / channels.relevance
        return Discriminant(
            general, timeline.recording_of(positions), ridge, self._task.n_classes, self._options
        )

    def _prototypes(self, frames: Singles, codes: Integers) -> Prototypes:
        means = class_means(frames, codes, self._task.n_classes).astype(np.float32)
        gaps = np.abs(frames - means[codes])
        furthest = np.zeros_like(means)
        for code in np.unique(codes):
            furthest[code] = np.fmax.reduce(gaps[codes == code], axis=0, initial=0)
        # The unlabelled frames show what a few labelled ones cannot, such as a drift.
        anywhere = self._timeline.frames(self._anywhere[:: 4 + means.size // 200])
        strays = np.abs(anywhere - means[:, None])
        nearest = strays[np.nansum(strays, axis=2).argmin(axis=0), np.arange(len(anywhere))]
        variances = np.maximum(observed_mean(gaps**2), observed_mean(nearest**2))
        variances += self._options.least_variance
        reaches = np.maximum(2 * furthest, self._options.least_reach * np.sqrt(variances))
        is_used = np.isin(np.arange(frames.shape[1]), self._channels.windows.features)
        precisions = (is_used / variances).astype(np.float32)
        return Prototypes(self._timeline.scaling, means, reaches.astype(np.float32), precisions)

    def _temper(self, columns: Singles, codes: Integers, owners: Integers, linear: list) -> float:
        """The factor on the discriminant's logits under which held-out classes are likeliest."""
        is_hidden = self.folds.is_hidden[owners]
        rows = np.flatnonzero(is_hidden | (not is_hidden.any()))
        rows = rows[:: -(-len(rows) // 600)]
        logits = np.empty((len(rows), self.phase_shares.size), np.float32)
        for fold, (weights, absent, bias) in enumerate(linear[:-1]):
            mine = self.folds.fold[owners[rows]] == fold
            x = columns[:, rows[mine]].T
            logits[mine] = np.nan_to_num(x) @ weights.T + np.isnan(x) @ absent.T + bias
        shares = softmax(_TEMPERS.astype(np.float32)[:, None, None] * logits, axis=2)
        shares = shares.reshape(len(_TEMPERS), len(rows), -1, N_PHASES)[
            :, np.arange(len(rows)), codes[rows]
        ]
        likelihoods = np.log(shares.sum(axis=2) + 0.02 / self._task.n_classes).sum(axis=1)
        best = float(_TEMPERS[likelihoods.argmax()])
        return best if is_hidden.any() else min(best, self._options.blind_temper)
