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


def class_scatter(rows: np.ndarray, codes: Integers) -> tuple[Floats, Integers, Floats]:
    """The means and counts of the classes that occur, and each column's variance within them."""
    codes = np.unique(codes, return_inverse=True)[1]
    centres, counts = class_means(rows, codes), np.bincount(codes)
    freedom = max(len(codes) - len(counts), 1)
    return centres, counts, np.sum((rows - centres[codes]) ** 2, axis=0) / freedom
