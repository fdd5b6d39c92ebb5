"""What every estimator shares."""

import copy
import functools
import os
from collections.abc import Callable
from numbers import Integral
from typing import Any, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from adahmm import storage

Fit = TypeVar("Fit", bound=Callable[..., Any])


@storage.stored_fields("n_features_in_", "feature_names_in_")
class Estimator(BaseEstimator):
    """A scikit-learn estimator that can be saved without pickle."""

    def __copy__(self) -> Self:
        # Several times as quick as the default, which goes the way of pickling.
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the estimator for `adahmm.load`. A failure leaves an older file whole."""
        storage.save(self, path)


def atomic_fit(fit: Fit) -> Fit:
    """Run `fit` on a shallow copy, so that an error or an interrupt changes nothing.

    `fit` must assign new attribute values, not write into the old ones.
    """

    @functools.wraps(fit)
    def guarded(self: Estimator, *args: Any, **kwargs: Any) -> Estimator:
        draft = copy.copy(self)
        fit(draft, *args, **kwargs)
        self.__dict__ = draft.__dict__
        return self

    return cast(Fit, guarded)


def make_rng(random_state: Any) -> np.random.Generator:
    """A generator for a seed, a `Generator`, a `RandomState` or None. Never the global one."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31, size=4))
    is_seed = isinstance(random_state, (int, Integral)) and int(random_state) >= 0
    if not (is_seed or random_state is None):
        raise ValueError(
            "random_state must be None, an integer of at least 0 or a numpy generator, "
            f"not {random_state!r}"
        )
    return np.random.default_rng(random_state)
