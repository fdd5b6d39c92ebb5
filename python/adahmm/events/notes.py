"""What a user should be told of the recordings that are decoded."""

import warnings
from typing import Any

import numpy as np

from adahmm._data.sequences import Sequences


def warn_of_blanks(recognizer: Any, recordings: Sequences) -> None:
    """Names each key feature that is missing throughout a recording which has other data."""
    keys = recognizer.settings_.get("key_features", [])
    for feature in keys:
        blank = [
            index
            for index, x in enumerate(recordings)
            if np.isnan(x[0, feature]) and np.isnan(x[:, feature]).all() and not np.isnan(x).all()
        ]
        if blank:
            names = getattr(recognizer, "feature_names_in_", np.arange(recognizer.n_features_in_))
            name = np.delete(names, recognizer.ignored_columns_).tolist()[feature]
            warnings.warn(
                f"the column {name!r} is blank in the recordings {blank} (counted from 0), and it "
                "alone tells some classes apart, so confidence there is low",
                stacklevel=2,
            )
