"""The forms that `class_prior` may take."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adahmm._data.categories import as_list
from adahmm._support.types import Floats


def read_class_prior(class_prior: Any, classes: NDArray[Any], class_weights: Floats) -> Floats:
    """(K,) probabilities from "uniform", "empirical", a mapping or one number per class."""
    values = class_prior
    if isinstance(class_prior, str):
        values = {"uniform": np.ones(len(classes)), "empirical": class_weights}.get(class_prior)
    elif isinstance(class_prior, Mapping) or hasattr(class_prior, "to_dict"):
        values = [class_prior.get(label, np.nan) for label in as_list(classes)]
    try:
        prior = np.array(values, np.float64)
    except (TypeError, ValueError):
        prior = np.empty(0)
    if prior.shape != classes.shape or not (np.all(prior >= 0) and 0 < prior.sum() < np.inf):
        raise ValueError(
            'class_prior must be "uniform", "empirical", or a probability for each of the classes '
            f"{classes.tolist()}, got {class_prior!r}"
        )
    return prior / prior.sum()
