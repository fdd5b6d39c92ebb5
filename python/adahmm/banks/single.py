"""The classifier with one maximum-likelihood model per class."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adahmm._data.scaling import Standardiser
from adahmm._data.sequences import Sequences
from adahmm._support.types import Floats, Integers
from adahmm.banks.adaboost import WeightedBanks, train_adaboost
from adahmm.banks.base import BankClassifier
from adahmm.banks.members import FURTHEST, Trainer, TrainingSet
from adahmm.banks.outlier_mask import OutlierMask
from adahmm.models import GaussianHMM
from adahmm.storage import stored


@stored("HMMClassifier", "outlier_mask_")
class HMMClassifier(BankClassifier):
    """Trains one copy of `hmm` on each class. Under equal priors the likeliest model wins.

    Args:
        hmm: A `GaussianHMM`, a `CategoricalHMM`, or any estimator with `fit(X, sample_weight=)`
            and `score_sequences(X)`. It is copied, never changed. With `None`, the data sets the
            shape and size of a `GaussianHMM`.
        class_prior: "uniform", "empirical", a mapping from label to probability, or one
            probability for each of `classes_`.
        random_state: A seed or numpy generator. It seeds every member.
        n_jobs: Threads; by default, the cores that this process may use.
        verbose: Show a progress bar; by default, only on long work in a terminal or notebook.

    Attributes:
        classes_: (K,) the labels, sorted.
        class_prior_: (K,).
        models_: The K fitted models.
        hmm_: The model that was chosen, if `hmm` is `None`.
        ignored_columns_: The positions of any columns that only tell the time.
    """

    _most_gaussians = 48
    outlier_mask_: OutlierMask | None

    def __init__(
        self,
        hmm: Any = None,
        *,
        class_prior: Any = "uniform",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.hmm = hmm
        self.class_prior = class_prior
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def models_(self) -> list[Any]:
        return [bank[0] for bank in self.banks_]

    def log_likelihoods(self, X: Any, *, lengths: ArrayLike | None = None) -> Floats:
        """(n, K) each sequence's log-likelihood under each class's model."""
        sequences = super()._read(X, lengths)
        return self.committee_.scores(sequences, self.n_jobs)[0]

    def _read(self, X: Any, lengths: ArrayLike | None) -> Sequences:
        sequences = super()._read(X, lengths)
        return self.outlier_mask_(sequences) if self.outlier_mask_ else sequences

    def _train_and_calibrate(
        self, hmm: Any, data: TrainingSet, groups: Integers, rng: np.random.Generator
    ) -> None:
        super()._train_and_calibrate(hmm, data, groups, rng)
        self.outlier_mask_ = None
        if type(hmm) is GaussianHMM:
            self.outlier_mask_ = OutlierMask.around(data, Standardiser.of(data.sequences, FURTHEST))

    def _train(self, trainer: Trainer, data: TrainingSet, n_rounds: int) -> WeightedBanks:
        return train_adaboost(trainer, data)
