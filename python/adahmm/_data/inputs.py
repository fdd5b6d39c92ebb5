"""What every estimator asks of `X`: finite values, and the features that it was trained on."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adahmm._data.columns import check_features
from adahmm._data.sequences import Corpus, Sequences, as_sequences


def remember_features(estimator: Any, corpus: Corpus) -> None:
    """Set `n_features_in_` and `feature_names_in_`, as scikit-learn's estimators do."""
    estimator.n_features_in_ = corpus.n_features
    vars(estimator).pop("feature_names_in_", None)
    if corpus.feature_names is not None:
        estimator.feature_names_in_ = np.array(corpus.feature_names, dtype=object)


def require_same_features(estimator: Any, corpus: Corpus, name: str = "X") -> None:
    """Refuse a width or column names other than those that `estimator` remembers."""
    # Parameters assigned by hand have no recorded width. The kernels check theirs.
    width = getattr(estimator, "n_features_in_", corpus.n_features)
    names = getattr(estimator, "feature_names_in_", None)
    check_features(name, corpus.n_features, corpus.feature_names, width, names)


def read_finite(
    X: Any, lengths: ArrayLike | None = None, name: str = "X", *, integers: bool = False
) -> Sequences:
    """Sequences in memory. Infinity is refused here, before averaging or clipping can hide it."""
    sequences = as_sequences(X, lengths, name=name, integers=integers)
    for index, frames in enumerate(sequences):
        if np.isinf(frames).any():
            frame, feature = np.argwhere(np.isinf(frames))[0]
            raise ValueError(
                f"sequence {sequences.number(index)} of {name} has {frames[frame, feature]} "
                f"at frame {frame}, feature {feature}: mark a missing value with NaN"
            )
    return sequences
