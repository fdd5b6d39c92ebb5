"""Decision trees, kept as plain arrays."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adahmm import core
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Integers
from adahmm.events.scoring.step import Context, Matrix
from adahmm.storage import stored


@stored("scoring.Trees", "nodes", "thresholds", "roots", "n_classes")
@dataclass(frozen=True)
class Trees:
    """The share of the trees that vote for each class. Rows must hold no NaN."""

    nodes: NDArray[np.int32]  # (nodes, 3): feature, left, right; a leaf is -1, its class, unused
    thresholds: NDArray[np.float32]  # (nodes,)
    roots: Integers  # (trees,)
    n_classes: int

    @classmethod
    def of(cls, forest: Any) -> Self:
        """From a fitted scikit-learn forest whose classes are numbered from 0."""
        trees = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        tables = []
        for tree, root in zip(trees, roots, strict=True):
            is_leaf = tree.children_left < 0
            left = np.where(is_leaf, tree.value[:, 0].argmax(axis=1), tree.children_left + root)
            feature = np.where(is_leaf, -1, tree.feature)
            tables.append(np.column_stack([feature, left, tree.children_right + root]))
        exact = np.concatenate([tree.threshold for tree in trees])
        rounded = exact.astype(np.float32)
        # Rounding down keeps every float32 row on the side where scikit-learn put it.
        thresholds = np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded)
        return cls(np.concatenate(tables).astype(np.int32), thresholds, roots, forest.n_classes_)

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        threads = kernel_threads(context.n_jobs)
        return core.native.forest_votes(
            rows, self.nodes, self.thresholds, self.roots, self.n_classes, threads
        )
