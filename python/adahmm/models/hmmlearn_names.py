"""hmmlearn's spellings, each refused with what to write instead."""

from collections.abc import Iterable
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from adahmm._data.sequences import Corpus

_PRIORS = "use adapt for MAP estimates"
ARGUMENTS = {
    "n_components": "write n_states (n_mix is the number of Gaussians in a state)",
    "n_features": "write n_symbols",
    "n_iter": "write max_iter",
    "min_covar": "write variance_floor, a fraction of each feature's spread",
    "params": "write update, with full names such as ('means', 'transmat')",
    "init_params": "pass starting values as init={'means': ...}, or use from_params",
    "algorithm": "predict is Viterbi; for the likeliest state of each frame, use predict_proba",
    "implementation": "leave it out: results always equal the log-domain answer",
    **{
        f"{name}_{kind}": _PRIORS
        for name in ("startprob", "transmat", "weights", "means", "covars", "emissionprob")
        for kind in ("prior", "weight")
    },
}
ATTRIBUTES = ARGUMENTS | {
    "covars_": "write covariances_, or use from_params",
    "lambdas_": "write rates_",
    "monitor_": "see converged_, n_iter_ and history_",
    "score_samples": "call score and predict_proba",
    "get_stationary_distribution": "write stationary_distribution",
}


def refuse_arguments(names: Iterable[str]) -> None:
    for name in names:
        if name in ARGUMENTS:
            raise TypeError(f"{name} is hmmlearn's name: {ARGUMENTS[name]}")


def refuse_attribute(name: str) -> None:
    if name in ATTRIBUTES:
        raise AttributeError(f"{name} is hmmlearn's name: {ATTRIBUTES[name]}")


def refuse_lengths_as_y(y: Any, corpus: Corpus) -> None:
    """hmmlearn takes `lengths` second, where scikit-learn passes `y`.

    Labels come one to a sequence or one to a frame. Anything else beside one array is lengths.
    """
    if y is None or len(corpus) > 1 or corpus.layout != "flat":
        return
    values = np.asarray(y, dtype=object).ravel()
    is_numeric = all(isinstance(value, Real) for value in values[:1])
    are_ones = all(isinstance(value, Real) and value == 1 for value in values)
    if is_numeric and (len(values) != corpus.n_frames or are_ones):
        raise ValueError(
            "y looks like hmmlearn's positional lengths: "
            "write lengths=..., or pass a list of sequences (a y of states has one for each frame)"
        )


class HmmlearnHints(BaseEstimator):
    """Gives hmmlearn's names an error that says what to write instead."""

    def __new__(cls, *args: Any, **options: Any) -> Self:
        refuse_arguments(options)
        return super().__new__(cls)

    def __setattr__(self, name: str, value: Any) -> None:
        refuse_attribute(name)
        super().__setattr__(name, value)

    if not TYPE_CHECKING:  # which would then take any name for an attribute

        def __getattr__(self, name: str) -> Any:
            refuse_attribute(name)
            return object.__getattribute__(self, name)

    def set_params(self, **params: Any) -> Self:
        """Change arguments. They take effect at the next `fit`."""
        refuse_arguments(params)
        return super().set_params(**params)
