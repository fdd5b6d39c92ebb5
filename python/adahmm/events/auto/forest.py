"""Extremely randomised trees, grown by scikit-learn and kept as plain arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier

from adahmm import core
from adahmm._support.resources import kernel_threads, thread_count
from adahmm._support.types import Floats, Integers, Rows
from adahmm.storage import stored

_N_TREES = 40


@stored("Forest", "nodes", "thresholds", "roots", "n_classes")
@dataclass(frozen=True)
class Forest:
    nodes: NDArray[np.int32]  # (nodes, 3): feature, left, right; a leaf is -1, its class, unused
    thresholds: NDArray[np.float32]  # (nodes,)
    roots: Integers  # (trees,)
    n_classes: int

    @classmethod
    def grow(cls, rows: Rows, labels: Integers, seed: int, n_jobs: int | None) -> "Forest":
        """Every class from 0 up must be among `labels`. They all weigh the same."""
        forest = ExtraTreesClassifier(
            _N_TREES, class_weight="balanced", random_state=seed, n_jobs=thread_count(n_jobs)
        ).fit(rows, labels)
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

    def probabilities(self, rows: Rows, n_jobs: int | None) -> Floats:
        """The share of the trees that vote for each class, (rows, classes)."""
        return core.native.forest_votes(
            rows, self.nodes, self.thresholds, self.roots, self.n_classes, kernel_threads(n_jobs)
        )
