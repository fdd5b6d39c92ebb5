"""A model's named parameter arrays, and the checks between them and the data."""

import functools
from collections.abc import Callable, Collection, Mapping
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError

from adahmm import core
from adahmm._data.corpus import as_corpus
from adahmm._data.inputs import remember_features, require_same_features
from adahmm._data.sequences import Corpus, Sequences
from adahmm._support.checks import as_floats
from adahmm._support.estimator import Estimator
from adahmm._support.resources import kernel_threads, require_memory
from adahmm.emissions.base import Parameters

DISTRIBUTIONS = ("startprob", "transmat")

Value = TypeVar("Value")
OnPart = Callable[[Parameters, Sequences, None], np.ndarray]


class Derived(Generic[Value]):
    """A property that is worked out from the arguments, unless a fit has fixed it for speed."""

    def __init__(self, derive: Callable[[Any], Value]) -> None:
        self._derive, self.__doc__ = derive, derive.__doc__

    def __get__(self, model: Any, owner: Any = None) -> Value:
        return self if model is None else self._derive(model)  # type: ignore[return-value]


class ParametricModel(Estimator):
    """Parameter `name` is the attribute `name_`, a numpy array that Python owns."""

    init: Mapping[str, ArrayLike] | None
    n_jobs: int | None
    n_features_in_: int

    @property
    def _parameter_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def _reads_integers(self) -> bool:
        return False

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        """Each parameter's shape under the present arguments."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return all(name + "_" in self.__dict__ for name in self._parameter_names)

    def _require_fitted(self) -> None:
        self._get_parameters()

    @Derived
    def _threads(self) -> tuple[int, bool]:
        return kernel_threads(self.n_jobs)

    def _get_parameters(self) -> dict[str, np.ndarray]:
        own = self.__dict__
        try:
            return {name: np.asarray(own[name + "_"], float) for name in self._parameter_names}
        except KeyError:
            raise NotFittedError(
                f"this {type(self).__name__} has no parameters yet: call fit, or use from_params"
            ) from None

    def _set_parameters(self, parameters: Mapping[str, np.ndarray]) -> None:
        own = self.__dict__
        for name, value in parameters.items():
            own[name + "_"] = value

    def _given_parameters(self) -> dict[str, np.ndarray]:
        """Copies of the values in `init`."""
        if not hasattr(self, "n_features_in_"):
            for name in self._parameter_names:
                if name + "_" in self.__dict__:
                    raise ValueError(
                        f"{name}_ was assigned before fit, which would ignore it: "
                        f"pass init={{{name!r}: ...}}, or use from_params"
                    )
        if self.init is None:
            return {}
        if not isinstance(self.init, Mapping):
            raise ValueError(f"init must be None or a dict of starting values, not {self.init!r}")
        self._check_names("init", list(self.init), self._parameter_names)
        return {name: as_floats(name, value) for name, value in self.init.items()}

    def _check_parameters(self, parameters: Mapping[str, np.ndarray]) -> None:
        shapes = self._shapes()
        for name, value in parameters.items():
            if value.shape != shapes[name]:
                raise ValueError(
                    f"{name} must have the shape {shapes[name]} for these arguments and "
                    f"{self.n_features_in_} features, not {value.shape}"
                )
            if name in DISTRIBUTIONS:
                core.native.check_distributions(value, name)

    def _make_ready(self, n_features: int) -> Self:
        """Take the values in `init` as the parameters."""
        self.n_features_in_ = n_features
        given = self._given_parameters()
        self._set_parameters(given)
        self._check_parameters(given)
        return self

    @staticmethod
    def _check_names(argument: str, names: Any, allowed: Collection[str]) -> Collection[str]:
        if names is None:
            return allowed
        chosen = [names] if isinstance(names, str) or not np.iterable(names) else list(names)
        for name in chosen:
            if not isinstance(name, str) or name not in allowed:
                raise ValueError(f"{argument} takes names from {list(allowed)}, not {name!r}")
        return set(chosen)

    def _as_corpus(self, X: Any, lengths: ArrayLike | None) -> Corpus:
        return as_corpus(X, lengths, integers=self._reads_integers)

    def _read_new(self, X: Any, lengths: ArrayLike | None) -> Corpus:
        """Training data, whose features the model takes on."""
        corpus = self._as_corpus(X, lengths)
        remember_features(self, corpus)
        return corpus

    def _read(self, X: Any, lengths: ArrayLike | None) -> tuple[Parameters, Corpus]:
        """A fitted model's parameters, and data for it."""
        p = self._get_parameters()
        corpus = self._as_corpus(X, lengths)
        require_same_features(self, corpus)
        return p, corpus

    @staticmethod
    def _per_frame(p: Parameters, corpus: Corpus, width: int, compute: OnPart) -> Any:
        require_memory(8 * corpus.n_frames * width, f"{width} values for each frame of X")
        return corpus.like_input(corpus.joined(functools.partial(compute, p)))
