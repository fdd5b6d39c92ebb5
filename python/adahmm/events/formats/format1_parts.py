"""What format 1's default recognisers are made of. Training builds none of these.

Their frame model is a graph of steps, each of which maps a (rows, columns) matrix to another.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from adahmm import core
from adahmm._support.blas import serial_blas
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Floats, Integers
from adahmm.events.data.stretch import Stretch
from adahmm.events.decoding.chain import NO_PAST, FrameScores, Past, Segmentation
from adahmm.events.decoding.general import GeneralChain
from adahmm.events.decoding.rules import best_segments
from adahmm.events.frame_models.base import ModelOutputs, in_blocks
from adahmm.events.frame_models.trees import Trees
from adahmm.events.frame_models.windows import Windows
from adahmm.events.scoring.positions import bin_of
from adahmm.models import HMM, score_states
from adahmm.storage import stored

Matrix = np.ndarray


class Context(NamedTuple):
    n_jobs: int | None = None
    positions: Floats | None = None  # (rows,) in their recordings, from 0 to 1, if known


Step = Callable[[Matrix, Context], Matrix]


@stored("format1.Ensemble")
@dataclass(frozen=True)
class Ensemble:
    """A frame model."""

    windows: Windows
    step: Step

    @property
    def reach(self) -> int:
        return self.windows.reach

    def outputs(self, stretches: list[Stretch], n_jobs: int | None) -> ModelOutputs:
        rows = np.ascontiguousarray(self.windows.columns(stretches, n_jobs).T)
        are_placed = all(part.length is not None for part in stretches)
        positions = np.concatenate([part.positions for part in stretches]) if are_placed else None

        def apply(block: Integers) -> Matrix:
            own = None if positions is None else positions[block]
            return self.step(rows[block], Context(n_jobs, own))

        return ModelOutputs(log_likelihoods=in_blocks(apply, np.arange(len(rows))).T)


@stored("format1.UtilityChain")
@dataclass(frozen=True, kw_only=True)
class UtilityChain(GeneralChain):
    """Takes the events of highest expected utility, in place of the Viterbi path."""

    frame_utilities: Floats  # (classes,)
    switch_costs: Floats  # (classes, classes)

    def decode(
        self,
        scores: list[FrameScores],
        n_jobs: int | None,
        with_posteriors: bool = False,
        past: Past = NO_PAST,
        is_final: bool = True,
    ) -> list[Segmentation]:
        results = []
        for posteriors in self.posteriors(scores, n_jobs, past, is_final):
            gains = posteriors * self.frame_utilities
            codes = best_segments(gains, self.switch_costs, self.grammar, past, is_final)
            results.append(
                Segmentation(codes, np.diff(codes, prepend=past.ongoing) != 0, posteriors)
            )
        return results

    def along(self, order: Integers, optional: int | None) -> Self:
        utilities, costs = self.frame_utilities[order], self.switch_costs[np.ix_(order, order)]
        return replace(
            super().along(order, optional), frame_utilities=utilities, switch_costs=costs
        )


@stored("scoring.Steps")
@dataclass(frozen=True)
class Steps:
    steps: list[Step]

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        for step in self.steps:
            rows = step(rows, context)
        return rows


@stored("scoring.Average")
@dataclass(frozen=True)
class Average:
    members: list[Step]
    weights: list[float] | None  # None is equal weights

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        weights = [1.0] * len(self.members) if self.weights is None else self.weights
        pairs = zip(self.members, weights, strict=True)
        return np.divide(sum(weight * step(rows, context) for step, weight in pairs), sum(weights))


@stored("scoring.Gate")
@dataclass(frozen=True)
class Gate:
    weight: Step

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return rows * self.weight(rows, context)


@stored("scoring.FillMissing")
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


@stored("scoring.StateScores")
@dataclass(frozen=True)
class StateScores:
    models: list[HMM]
    least_score: None

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return score_states(self.models, rows, context.n_jobs)


@stored("format1.Votes")
@dataclass(frozen=True)
class Votes:
    trees: Trees

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return core.native.forest_votes(rows, self.trees, kernel_threads(context.n_jobs)).T


@stored("scoring.PlacePrior")
@dataclass(frozen=True)
class PlacePrior:
    scores: Floats  # (bins of a recording, columns)

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        if context.positions is None:
            return rows
        return rows + self.scores[bin_of(context.positions, len(self.scores))]


@stored("scoring.Columns")
@dataclass(frozen=True)
class Columns:
    start: int
    stop: int

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return np.ascontiguousarray(rows[:, self.start : self.stop])


@stored("scoring.Standardise")
@dataclass(frozen=True)
class Standardise:
    centre: Floats | float
    scale: Floats | float

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return (rows - self.centre) / self.scale


@stored("scoring.Linear")
@dataclass(frozen=True)
class Linear:
    weights: Matrix
    bias: Matrix | float

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        with serial_blas():
            return rows @ self.weights + self.bias


@stored("scoring.Softmax")
@dataclass(frozen=True)
class Softmax:
    temperature: float

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return softmax(np.divide(rows, self.temperature, order="F"), axis=1)


@stored("scoring.Log")
@dataclass(frozen=True)
class Log:
    offset: float

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return np.log(rows + self.offset, dtype=np.float64)


@stored("scoring.LogSumGroups")
@dataclass(frozen=True)
class LogSumGroups:
    n_groups: int

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        return np.logaddexp.reduce(rows.reshape(len(rows), self.n_groups, -1), axis=2)
