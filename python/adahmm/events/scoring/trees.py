"""Decision trees, kept as plain arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adahmm import core
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Integers
from adahmm.events.scoring.step import Context, Matrix
from adahmm.storage import stored


@stored("scoring.Trees", "nodes", "roots", "n_classes")
@dataclass(frozen=True)
class Trees:
    """The share of the trees that vote for each class."""

    nodes: NDArray[np.int32]  # (nodes, 3), laid out as `Node` in cpp/events/trees.hpp
    roots: Integers  # (trees,)
    n_classes: int

    @classmethod
    def together(cls, forests: list[Self]) -> Self:
        sizes = [len(forest.nodes) for forest in forests]
        firsts = np.cumsum([0, *sizes[:-1]])
        nodes = np.concatenate([forest.nodes for forest in forests])
        nodes[:, 1] += np.repeat(firsts.astype(np.int32), sizes) * (nodes[:, 1] >= 0)
        roots = [forest.roots + first for forest, first in zip(forests, firsts, strict=True)]
        return cls(nodes, np.concatenate(roots), forests[0].n_classes)

    @property
    def argument(self) -> tuple[NDArray[np.int32], Integers, int]:
        """The kernels' form of the trees."""
        return self.nodes, self.roots, self.n_classes

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return core.native.forest_votes(rows, self.argument, kernel_threads(context.n_jobs)).T
