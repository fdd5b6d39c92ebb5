"""The frames that the models learn from, and the folds that let them be judged on others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from adahmm._support.types import Booleans, Integers, Spans
from adahmm.events.auto.durations import Lengths
from adahmm.events.auto.options import Options
from adahmm.events.folds import deal_folds
from adahmm.events.scoring.evidence import N_PHASES
from adahmm.events.spans import expand, lengths_of
from adahmm.events.timeline import Timeline


@dataclass(frozen=True)
class Folds:
    """Each event is hidden from one fold's models, unless they need it to know its class at all."""

    events: Spans
    fold: Integers
    is_hidden: Booleans
    count: int

    @classmethod
    def of(cls, timeline: Timeline, events: Spans, count: int) -> Self:
        fold, is_hidden = deal_folds(timeline.recording_of(events[:, 0]), events[:, 2], count)
        return cls(events, fold, is_hidden, count)

    def nearest(self, positions: Integers) -> Integers:
        """The fold of the event that is nearest to each position."""
        middles = (self.events[:-1, 1] + self.events[1:, 0]) // 2
        return self.fold[np.searchsorted(middles, positions, "right")]

    def subsets(self, owners: Integers) -> list[Integers]:
        """For each fold, which of some rows it may learn from, given the event of each row."""
        hidden_from = np.where(self.is_hidden, self.fold, -1)[owners]
        return [np.flatnonzero(hidden_from != fold) for fold in range(self.count)]


@dataclass(frozen=True)
class Examples:
    positions: Integers
    labels: Integers
    owners: Integers  # the event of each


def phase_examples(
    events: Spans, lengths: Lengths, options: Options, rng: np.random.Generator
) -> Examples:
    """Frames spread over each event, in order. A label is class * phases + phase."""
    sizes = lengths_of(events)
    each = min(options.rows_per_event, options.most_rows / len(events))
    wanted = each * np.sqrt(sizes / np.exp(np.log(sizes).mean()))
    counts = np.minimum(
        sizes, np.ceil(wanted * min(1, 2 * options.most_rows / wanted.sum()))
    ).astype(int)
    owners, rank = expand(counts)
    (start, stop, codes), sizes = events[owners].T, sizes[owners]
    positions = start + ((rank + rng.random(len(events))[owners]) * sizes / counts[owners]).astype(
        int
    )
    edge = np.minimum(sizes / N_PHASES, options.edge_share * lengths.median[codes])
    phases = 1 * (positions - start + 0.5 >= edge) + (stop - positions - 0.5 < edge)
    return Examples(positions, codes * N_PHASES + phases, owners)


def boundary_examples(
    timeline: Timeline,
    events: Spans,
    is_whole: Booleans,
    inside: Examples,
    lengths: Lengths,
    options: Options,
    rng: np.random.Generator,
) -> Examples:
    """Frames near the edges of whole events, labelled 1, and some from well `inside`."""
    tolerance = max(lengths.step(options) // 2, int(options.boundary_tolerance * lengths.typical))
    edges, firsts = np.unique(events[is_whole, :2], return_index=True)
    owners = np.flatnonzero(is_whole)[firsts // 2]
    inner = rng.permutation(np.flatnonzero(~np.isin(edges, timeline.bounds)))[
        : options.most_boundaries
    ]
    jitters = np.unique(np.round(np.linspace(-tolerance, tolerance, 5)).astype(int))
    near = timeline.beside(edges[inner].repeat(len(jitters)), np.tile(jitters, len(inner)))
    start, stop, _ = events[inside.owners].T
    is_far = (inside.positions - start > tolerance) & (stop - inside.positions > tolerance)
    far = rng.permutation(np.flatnonzero(is_far & is_whole[inside.owners]))[
        : max(3 * len(near), 1000)
    ]
    return Examples(
        np.append(near, inside.positions[far]),
        np.repeat([1, 0], [len(near), len(far)]),
        np.append(owners[inner].repeat(len(jitters)), inside.owners[far]),
    )
