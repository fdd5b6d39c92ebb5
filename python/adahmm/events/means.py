"""Means that pass over missing values."""

import numpy as np

from adahmm._support.types import Floats, Integers


def observed_mean(values: np.ndarray, axis: int = 0) -> Floats:
    """The mean without NaN, and 0 if there is nothing else."""
    is_seen = values == values
    if is_seen.all():
        return values.mean(axis=axis)
    return np.where(is_seen, values, 0).sum(axis=axis) / np.maximum(is_seen.sum(axis=axis), 1)


def class_means(rows: np.ndarray, codes: Integers, n_classes: int | None = None) -> Floats:
    """(classes, columns). A class with no rows has 0."""
    means = np.zeros((codes.max() + 1 if n_classes is None else n_classes, *rows.shape[1:]))
    for code in np.unique(codes):
        means[code] = observed_mean(rows[codes == code])
    return means
