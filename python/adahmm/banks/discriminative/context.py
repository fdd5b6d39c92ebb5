"""Frames in context, in which diagonal Gaussians can see correlation and movement.

Each frame is joined with its neighbours, and projected on the directions that best tell the
states of all classes apart (linear discriminant analysis).
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from adahmm._data.scaling import Standardiser
from adahmm._data.sequences import Sequences, as_sequences
from adahmm._support.blas import serial_blas
from adahmm._support.types import Floats, Integers
from adahmm.banks.discriminative.windows import fill_gaps, window_blocks
from adahmm.banks.members import FURTHEST, TrainingSet, unseen_features
from adahmm.storage import stored

WIDEST_INPUT = 256  # The work grows with the cube of the width.
FEWEST_DIRECTIONS, MOST_DIRECTIONS = 16, 48
SHRINKAGE = 0.05  # of the covariance within states, towards its diagonal
RIDGE = 1e-3


@stored("ContextView")
@dataclass
class ContextProjection:
    """With W three times the features: `mean` (W,), `precision` (W, W), `projection` (W, P)."""

    standardise: Standardiser
    reach: int
    mean: Floats
    precision: Floats
    projection: Floats
    is_centred: bool
    """Whether each sequence first loses its own mean, and with it much of who made it."""

    def __call__(self, sequences: Sequences) -> Sequences:
        frames = _frames(sequences, self.standardise, self.is_centred)
        projected = np.empty((len(frames), self.projection.shape[1]), sequences.dtype)
        for block, windows in window_blocks(frames, sequences.lengths, self.reach):
            with serial_blas():
                projected[block] = fill_gaps(windows - self.mean, self.precision) @ self.projection
        # A frame of which nothing was seen stays unobserved.
        projected[np.isnan(frames).all(axis=1)] = np.nan
        return as_sequences(projected, sequences.lengths)


def learn_context(
    data: TrainingSet, states: Integers, reach: int, is_centred: bool = False
) -> ContextProjection | None:
    """The projection that separates each frame's `states`, or None if the frames hardly vary."""
    sequences, weights = data.sequences, data.weights
    standardise = Standardiser.of(sequences, FURTHEST)
    # Filled in for one whole class, a feature would tell that class apart by being too regular.
    for own in data.by_class():
        standardise.centre[unseen_features(own.sequences)] = np.nan
    frames = _frames(sequences, standardise, is_centred)
    frame_weights = np.repeat(weights / np.sum(weights * sequences.lengths), sequences.lengths)
    masses = np.bincount(states, frame_weights)
    width = 3 * sequences.n_features
    mean, precision = np.zeros(width), np.eye(width)
    # Gaps are filled from the moments of the pass before.
    for _ in range(3 if np.isnan(frames).any() else 1):
        sums, products = np.zeros((len(masses), width)), np.zeros((width, width))
        for block, windows in window_blocks(frames, sequences.lengths, reach):
            shares, rows = frame_weights[block], np.arange(len(windows))
            with serial_blas():
                windows = fill_gaps(windows - mean, precision)
                products += (windows.T * shares) @ windows
            membership = (shares, (states[block], rows))
            sums += sparse.csr_array(membership, shape=(len(masses), len(rows))) @ windows
        shift = sums.sum(axis=0)
        mean, total = mean + shift, products - np.outer(shift, shift)
        with serial_blas():
            precision = np.linalg.inv(_shrunk(total)).astype(np.float64)
    offsets = (sums - np.outer(masses, shift))[masses > 0] / np.sqrt(masses[masses > 0, None])
    count = int(np.clip(sequences.n_features, FEWEST_DIRECTIONS, MOST_DIRECTIONS))
    with serial_blas():
        projection = _discriminants(offsets.T @ offsets, total)[:, :count]
    if projection.size == 0:
        return None
    return ContextProjection(
        standardise, reach, mean, precision, np.ascontiguousarray(projection), is_centred
    )


def _frames(sequences: Sequences, standardise: Standardiser, is_centred: bool) -> Floats:
    frames = standardise(sequences.concatenate())
    if is_centred:
        owners = np.repeat(np.arange(len(sequences)), sequences.lengths)
        members = sparse.csr_array(
            (np.ones(len(frames)), np.arange(len(frames)), sequences.offsets)
        )
        is_seen = ~np.isnan(frames)
        frames -= (members @ np.where(is_seen, frames, 0) / np.maximum(members @ is_seen, 1))[
            owners
        ]
    return frames


def _shrunk(covariance: Floats) -> Floats:
    return (1 - SHRINKAGE) * covariance + np.diag(SHRINKAGE * np.diag(covariance) + RIDGE)


def _discriminants(between: Floats, total: Floats) -> Floats:
    """Columns that whiten the covariance within states, the most telling first."""
    variances, axes = np.linalg.eigh(_shrunk(total - between))
    whitening = axes / np.sqrt(variances)
    # Among directions that tell nothing apart, the widest come first, not those rounding picks.
    tie_break = np.diag(1e-3 * variances / variances.max())
    directions = whitening @ np.linalg.eigh(whitening.T @ between @ whitening + tie_break)[1]
    varies = np.sum(directions * (total @ directions), axis=0) > 0.05
    return directions[:, varies][:, ::-1]
