"""Reads `X` for an estimator that must later be given the same features."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adahmm._data.sequences import Sequences, as_sequences, check_features


def read_training(
    estimator: Any, X: Any, lengths: ArrayLike | None, *, integers: bool = False
) -> Sequences:
    """Training sequences, whose width and column names the estimator takes on."""
    sequences = _read(X, lengths, integers)
    estimator.n_features_in_ = sequences.n_features
    vars(estimator).pop("feature_names_in_", None)
    if sequences.feature_names is not None:
        estimator.feature_names_in_ = np.array(sequences.feature_names, dtype=object)
    return sequences


def read_like_training(
    estimator: Any, X: Any, lengths: ArrayLike | None, *, integers: bool = False
) -> Sequences:
    """Sequences for a fitted estimator."""
    sequences = _read(X, lengths, integers)
    known = estimator.n_features_in_, getattr(estimator, "feature_names_in_", None)
    check_features("X", sequences.n_features, sequences.feature_names, *known)
    return sequences


def _read(X: Any, lengths: ArrayLike | None, integers: bool) -> Sequences:
    sequences = as_sequences(X, lengths, integers=integers)
    frames = sequences.concatenate()
    if np.isinf(frames).any():
        row, feature = np.argwhere(np.isinf(frames))[0]
        index = np.searchsorted(sequences.offsets, row, side="right") - 1
        raise ValueError(
            f"sequence {index} of X has {frames[row, feature]} at frame "
            f"{row - sequences.offsets[index]}, feature {feature}: use NaN for a missing value"
        )
    return sequences
