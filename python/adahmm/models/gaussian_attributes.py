"""What `GaussianHMM` and `GaussianMixture` hold of their family, as attributes of their own."""

import numpy as np
from numpy.typing import ArrayLike

from adahmm.emissions.base import Emission
from adahmm.storage import stored_fields


@stored_fields("centre_", "spread_", "weights_", "means_", "covariances_")
class GaussianAttributes:
    covariance_type: str
    variance_floor: float | ArrayLike | None
    weights_: np.ndarray
    means_: np.ndarray
    covariances_: np.ndarray

    def _adopt(self, family: Emission) -> None:
        self.centre_, self.spread_ = family.centre_, family.spread_

    def _recall(self, family: Emission) -> Emission:
        """Tell a new `family` what the last fit has learnt, or else only the width."""
        own = vars(self)
        if "spread_" in own:
            family.centre_, family.spread_ = own["centre_"], own["spread_"]
        elif "n_features_in_" in own:
            family.centre_ = np.zeros(own["n_features_in_"])
        return family
