"""What all steps have in common: each maps a (rows, columns) matrix to another, row by row."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from adahmm._support.types import Floats

Matrix = NDArray[np.floating[Any]]

_BLOCK_ROWS = 8_192


@dataclass(frozen=True)
class Context:
    """What a step may know beside its rows."""

    n_jobs: int | None = None
    positions: Floats | None = None  # (rows,) in their recordings, from 0 to 1, if known


class Step(Protocol):
    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        """One new row for each of `rows`, which stay as they are."""


def in_blocks(step: Step, rows: Matrix, context: Context) -> Floats:
    """`step(rows, context)`, with what lies between its inner steps bounded in size."""
    results = []
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        positions = None if context.positions is None else context.positions[block]
        results.append(step(rows[block], replace(context, positions=positions)))
    return np.concatenate(results, dtype=np.float64)
