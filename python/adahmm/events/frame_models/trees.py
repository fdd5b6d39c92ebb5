"""Extremely randomised trees, for class and phase and for boundaries."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from adahmm import core
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Floats, Integers, Singles
from adahmm.events.frame_models.training_set import Examples, TrainingSet
from adahmm.events.options import Options
from adahmm.storage import stored

_RELEVANCE_POWER = 1 / 3  # a channel that serves little alone may yet serve a tree


@stored("scoring.Trees")
@dataclass(frozen=True)
class Trees:
    """A forest. Its output is the share of the trees that vote for each class."""

    nodes: NDArray[np.int32]  # (nodes, 3), laid out as `Node` in cpp/frame_models/trees.hpp
    roots: Integers  # (trees,)
    n_classes: int

    @classmethod
    def voting_no(cls) -> Self:
        return cls(np.array([[0, ~0, 0]], np.int32), np.zeros(1, np.intp), 2)

    @classmethod
    def together(cls, forests: list[Self]) -> Self:
        sizes = [len(forest.nodes) for forest in forests]
        firsts = np.cumsum([0, *sizes[:-1]])
        nodes = np.concatenate([forest.nodes for forest in forests])
        _, children, _ = nodes.T
        children += np.repeat(firsts.astype(np.int32), sizes) * (children >= 0)
        roots = [forest.roots + first for forest, first in zip(forests, firsts, strict=True)]
        return cls(nodes, np.concatenate(roots), forests[0].n_classes)


class TreeTraining(NamedTuple):
    """The argument of the kernel that grows a forest on each of the `subsets` of some rows."""

    columns: Singles  # (columns, rows)
    labels: Integers
    weights: Singles
    subsets: list[Integers]
    offered: Integers  # the columns to draw from, each listed as often as it should be drawn
    n_trees: int  # in each forest
    least_weight: float  # of a node that is split
    n_panels: int
    seed: int


def fit_class_trees(training: TrainingSet) -> list[Trees]:
    options, channels = training.options, training.channels
    feature_probability = channels.relevance**_RELEVANCE_POWER / (1 + channels.width_cost)
    rows = training.columns, training.examples, training.weights
    return _grow(training, *rows, feature_probability, options.n_trees, training.phase_shares.size)


def fit_boundary_trees(training: TrainingSet) -> list[Trees]:
    """Forests that vote on whether an event starts. Without examples of both, none says so."""
    options, channels, edges = training.options, training.channels, training.edges
    if len(np.unique(edges.labels)) < 2 or options.n_boundary_trees == 0:
        return [Trees.voting_no()] * len(training.subsets)
    feature_probability = channels.relevance**_RELEVANCE_POWER
    is_change = channels.windows.column_kinds == "change"
    feature_probability[is_change] = (
        options.change_share * feature_probability.sum() / is_change.sum()
    )
    rows = training.edge_columns, edges, np.ones(len(edges.labels), np.float32)
    return _grow(training, *rows, feature_probability, options.n_boundary_trees, 2)


def _grow(
    training: TrainingSet,
    columns: Singles,
    examples: Examples,
    weights: Singles,
    feature_probability: Floats,
    n_trees: int,
    n_labels: int,
) -> list[Trees]:
    """A share of `n_trees` for each fold, and last all of them together."""
    subsets = [
        s if len(s) else np.arange(len(weights)) for s in training.folds.subsets(examples.owners)
    ]
    shared = training.options, training.rng, training.task.n_jobs
    forests = grow_forests(
        columns, examples.labels, weights, subsets, feature_probability, n_trees, n_labels, *shared
    )
    return [*forests, Trees.together(forests)]


def grow_forests(
    columns: Singles,
    labels: Integers,
    weights: Singles,
    subsets: list[Integers],
    feature_probability: Floats,
    n_trees: int,
    n_labels: int,
    options: Options,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> list[Trees]:
    """A forest for each subset of the rows, with `n_trees` in all."""
    size, quantiles = (
        8 * len(feature_probability),
        np.cumsum(feature_probability) / feature_probability.sum(),
    )
    job = TreeTraining(
        columns=columns,
        labels=labels,
        weights=weights,
        subsets=subsets,
        offered=np.searchsorted(quantiles, (np.arange(size) + 0.5) / size),
        n_trees=max(1, n_trees // len(subsets)),
        least_weight=options.least_leaf * float(weights.sum()),
        n_panels=options.n_panels,
        seed=int(rng.integers(2**31)),
    )
    return [
        Trees(*forest, n_labels) for forest in core.native.grow_trees(job, kernel_threads(n_jobs))
    ]
