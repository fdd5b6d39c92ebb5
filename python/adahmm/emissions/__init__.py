"""Families of emissions for `adahmm.HMM`. In every one, NaN marks a missing value."""

from adahmm.emissions.categorical import Categorical
from adahmm.emissions.gaussian import Gaussian

__all__ = ["Categorical", "Gaussian"]
