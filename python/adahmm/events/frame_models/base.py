"""The interface of a frame model.

A frame model's file holds a class with the two members of `FrameModel`, and a function that fits it
to a `TrainingSet`: one copy for each fold, and last one on all the events.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from adahmm._support.types import Floats, Integers, Singles
from adahmm.events.data.stretch import Stretch
from adahmm.events.decoding.chain import N_PHASES

_BLOCK_ROWS = 8_192


class Posterior(NamedTuple):
    """One classifier's P(class, phase | the frame and its surroundings)."""

    values: Singles
    """(classes * phases, frames), with a class's phases side by side. They need not add up to 1."""
    weight: float = 1.0
    """Beside the other classifiers."""
    prior: Floats | None = None
    """(classes, phases) the prior that it learnt under, which fusion divides out; None if flat."""
    inverse_temperature: float = 0.0
    """If above 0, the values are logits, and are multiplied by this."""

    @classmethod
    def of_classes(cls, probabilities: np.ndarray) -> Self:
        """From the (frames, classes) output of a classifier that knows nothing of phases."""
        return cls(probabilities.T.astype(np.float32).repeat(N_PHASES, axis=0))


class ModelOutputs(NamedTuple):
    """What one or several models say of some frames. The last axis of every array is the frame."""

    posteriors: Sequence[Posterior] = ()
    boundary: Any = None
    """P(an event starts at this frame)."""
    log_likelihoods: Any = None
    """(states, frames) log p(frame | state), up to a constant for each frame."""
    novelty: Any = None
    """Above 1 where a frame is unlike every class."""
    observed: Any = None
    """The share of the features that are not missing."""
    covered: Any = None
    """From 0 to 1, how far the labels speak for the frame."""


class FrameModel(Protocol):
    @property
    def reach(self) -> int:
        """How many frames on either side a frame's outputs depend on."""

    def outputs(self, stretches: list[Stretch], n_jobs: int | None) -> ModelOutputs:
        """For the wanted frames of all `stretches`, end to end."""


def outputs_of(
    models: list[FrameModel], stretches: list[Stretch], n_jobs: int | None
) -> ModelOutputs:
    """Any number of models may give posteriors. Each other field comes from one model."""
    each = [model.outputs(stretches, n_jobs) for model in models]
    if len(each) == 1:
        return each[0]
    posteriors, *fields = zip(*each, strict=True)
    given = [[value for value in field if value is not None] or [None] for field in fields]
    if any(len(values) > 1 for values in given):
        raise ValueError("two frame models give the same output, and only posteriors can be fused")
    return ModelOutputs(list(itertools.chain(*posteriors)), *(value for (value,) in given))


def reordered(parts: list[ModelOutputs], order: Integers) -> ModelOutputs:
    """The outputs for the frames of all `parts`, taken in this `order`."""

    def join(arrays: Iterable[np.ndarray]) -> np.ndarray:
        return np.concatenate(list(arrays), axis=-1).take(order, axis=-1)

    by_part, *fields = zip(*parts, strict=True)
    posteriors = [
        alike[0]._replace(values=join(posterior.values for posterior in alike))
        for alike in zip(*by_part, strict=True)
    ]
    return ModelOutputs(posteriors, *map(join, fields))


def in_blocks(function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> Floats:
    """`function(rows)`, a block of rows at a time, which bounds its temporary arrays."""
    blocks = (rows[start : start + _BLOCK_ROWS] for start in range(0, len(rows), _BLOCK_ROWS))
    return np.concatenate(list(map(function, blocks)), dtype=np.float64)
