"""Measures of classified sequences."""

from collections.abc import Hashable, Sized
from typing import Any

import numpy as np

from adahmm._data.categories import as_list, encode


def false_rejection_rate(y_true: Any, y_pred: Any) -> dict[Hashable, float]:
    """For each true class, the share of its sequences that were given another class."""
    count = len(y_true) if isinstance(y_true, Sized) else 0
    classes, true = encode(y_true, count, "y_true")
    guesses, predicted = encode(y_pred, count, "y_pred")
    if count == 0:
        raise ValueError("y_true and y_pred must hold one label for each sequence, but are empty")
    codes = {label: code for code, label in enumerate(as_list(classes))}
    recoded = np.array([codes.get(label, -1) for label in as_list(guesses)])
    rates = np.bincount(true, weights=true != recoded[predicted]) / np.bincount(true)
    return dict(zip(codes, rates.tolist(), strict=True))
