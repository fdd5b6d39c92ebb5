"""Steps that are plain arithmetic."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from adahmm._support.blas import serial_blas
from adahmm._support.types import Floats
from adahmm.events.scoring.step import Context, Matrix
from adahmm.storage import stored


@stored("scoring.Columns", "start", "stop")
@dataclass(frozen=True)
class Columns:
    """Keeps a range of columns."""

    start: int
    stop: int

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return np.ascontiguousarray(rows[:, self.start : self.stop])


@stored("scoring.Standardise", "centre", "scale")
@dataclass(frozen=True)
class Standardise:
    """`(x - centre) / scale`, with one value for all columns or one for each."""

    centre: Floats | float = 0.0
    scale: Floats | float = 1.0

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return (rows - self.centre) / self.scale


@stored("scoring.Filled", "values")
@dataclass(frozen=True)
class Filled:
    """Puts one value for each column in place of NaN."""

    values: Floats

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return np.where(np.isnan(rows), self.values, rows).astype(rows.dtype)


@stored("scoring.Linear", "weights", "bias")
@dataclass(frozen=True)
class Linear:
    """`x @ weights + bias`."""

    weights: Matrix  # (columns in, columns out)
    bias: Matrix | float = 0.0

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        with serial_blas():
            return rows @ self.weights + self.bias


@stored("scoring.Softmax", "temperature")
@dataclass(frozen=True)
class Softmax:
    """Probabilities from log scores. A higher temperature makes them less sure."""

    temperature: float = 1.0

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        # In column order, the reductions over a few columns run along whole rows of memory.
        return softmax(np.divide(rows, self.temperature, order="F"), axis=1)


@stored("scoring.Log", "offset")
@dataclass(frozen=True)
class Log:
    """`log(x + offset)`. On probabilities, the offset keeps any one model from vetoing a class."""

    offset: float

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return np.log(rows + self.offset, dtype=np.float64)


@stored("scoring.LogSumGroups", "n_groups")
@dataclass(frozen=True)
class LogSumGroups:
    """Adds up log scores within equal groups of neighbouring columns, such as a class's states."""

    n_groups: int

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return np.logaddexp.reduce(rows.reshape(len(rows), self.n_groups, -1), axis=2)
