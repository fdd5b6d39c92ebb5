"""The mixture and the hidden Markov models."""

from adahmm.models.categorical_hmm import CategoricalHMM
from adahmm.models.composed import HMM
from adahmm.models.gaussian_hmm import GaussianHMM
from adahmm.models.gmm import GaussianMixture
from adahmm.models.hmmlearn_converter import from_hmmlearn
from adahmm.models.many import score_bank, score_states
from adahmm.models.starts.clustering import kmeans
from adahmm.models.statistics import GaussianStatistics, Statistics

__all__ = [
    "HMM",
    "CategoricalHMM",
    "GaussianHMM",
    "GaussianMixture",
    "GaussianStatistics",
    "Statistics",
    "from_hmmlearn",
    "kmeans",
    "score_bank",
    "score_states",
]
