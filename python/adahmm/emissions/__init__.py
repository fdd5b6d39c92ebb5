"""Families of emissions for `adahmm.HMM`. In every one, NaN marks a missing value."""

from adahmm.emissions.categorical import Categorical
from adahmm.emissions.custom import Family
from adahmm.emissions.gamma import Gamma
from adahmm.emissions.gaussian import Gaussian
from adahmm.emissions.multinomial import Multinomial
from adahmm.emissions.negative_binomial import NegativeBinomial
from adahmm.emissions.poisson import Poisson
from adahmm.emissions.student_t import StudentT
from adahmm.emissions.von_mises import VonMises

__all__ = [
    "Categorical",
    "Family",
    "Gamma",
    "Gaussian",
    "Multinomial",
    "NegativeBinomial",
    "Poisson",
    "StudentT",
    "VonMises",
]
