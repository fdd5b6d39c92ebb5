"""Steps that are made of other steps."""

from dataclasses import dataclass

import numpy as np

from adahmm.events.scoring.step import Context, Matrix, Step
from adahmm.storage import stored


@stored("scoring.Steps", "steps")
@dataclass(frozen=True)
class Steps:
    """Applies each step to the result of the one before."""

    steps: list[Step]

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        for step in self.steps:
            rows = step(rows, context)
        return rows


@stored("scoring.Average", "members", "weights")
@dataclass(frozen=True)
class Average:
    """The weighted mean of what several steps make of the same rows."""

    members: list[Step]
    weights: list[float] | None = None  # None is equal weights

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        weights = [1.0] * len(self.members) if self.weights is None else self.weights
        pairs = zip(self.members, weights, strict=True)
        return np.divide(sum(weight * step(rows, context) for step, weight in pairs), sum(weights))


@stored("scoring.Gate", "weight")
@dataclass(frozen=True)
class Gate:
    """Multiplies each row by what `weight` makes of it: one value, or one for each column."""

    weight: Step

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return rows * self.weight(rows, context)


@stored("scoring.FillMissing", "tolerant", "guess", "strict", "strict_weight")
@dataclass(frozen=True)
class FillMissing:
    """The mean of a step that accepts NaN and of one that needs whole rows.

    The second sees guesses in the gaps, so it counts only as far as a row was observed.
    """

    tolerant: Step
    guess: Step  # from the result of `tolerant` to whole rows
    strict: Step
    strict_weight: float  # on a whole row; `tolerant` weighs 1

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        first = self.tolerant(rows, context)
        missing = np.isnan(rows)
        if missing.any():
            rows = np.where(missing, self.guess(first, context), rows).astype(rows.dtype)
        weight = self.strict_weight * (1 - missing.mean(axis=1, keepdims=True))
        return (first + weight * self.strict(rows, context)) / (1 + weight)
