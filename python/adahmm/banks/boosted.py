"""The classifier with a boosted bank of models per class."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import ArrayLike, NDArray

from adahmm._support.checks import check_choice, check_integer
from adahmm._support.types import Floats
from adahmm.banks.adaboost import COMBINERS, WeightedBanks, normalised, train_adaboost
from adahmm.banks.base import BankClassifier
from adahmm.banks.discriminative.rounds import VotingRounds, train_discriminative
from adahmm.banks.members import Trainer, TrainingSet
from adahmm.storage import stored

ALGORITHMS = ("discriminative", "adaboost")


@stored("BoostedHMMClassifier")
class BoostedHMMClassifier(BankClassifier):
    """Trains a bank of models on each class. Other arguments are those of `HMMClassifier`.

    Args:
        n_rounds: The members in each bank; with "adaboost", the most.
        algorithm: "discriminative" trains each round against the rival classes, varies the
            members' mixtures and the frames' context, and weighs the rounds on held-out data.
            "adaboost" is the method of Foo, Lian and Dong (2004).
        combiner: What a bank averages under "adaboost": its members' "log-likelihood" or their
            "likelihood". "discriminative" takes only the first.

    Attributes:
        classes_: (K,) the labels, sorted.
        class_prior_: (K,).
        banks_: For each class, its fitted members.
        member_weights_: For each class, (members,) weights that sum to 1.
        member_errors_: For each class, (members,) weighted training errors. "adaboost" only.
        hmm_: The model that was chosen, if `hmm` is `None`.
        ignored_columns_: The positions of any columns that only tell the time.
    """

    _most_gaussians = 12  # Later rounds add their own.

    def __init__(
        self,
        hmm: Any = None,
        *,
        class_prior: Any = "uniform",
        n_rounds: int = 6,
        algorithm: str = "discriminative",
        combiner: str = "log-likelihood",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.hmm = hmm
        self.class_prior = class_prior
        self.n_rounds = n_rounds
        self.algorithm = algorithm
        self.combiner = combiner
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def member_weights_(self) -> list[Floats]:
        if isinstance(self.committee_, WeightedBanks):
            return [normalised(weights) for weights in self.committee_.weights]
        return [self.calibration_.shares.copy() for _ in self.classes_]

    @property
    def member_errors_(self) -> list[Floats]:
        if not isinstance(self.committee_, WeightedBanks):
            raise AttributeError('member_errors_ exists only after a fit with algorithm="adaboost"')
        return self.committee_.errors

    def staged_predict(self, X: Any, *, lengths: ArrayLike | None = None) -> Iterator[NDArray[Any]]:
        """Yield (n,) predictions from each bank's first 1, 2... members. The last is `predict`."""
        stages, n_frames = self._staged_votes(X, lengths)
        for votes in stages:
            yield self._most_probable(self.calibration_.log_proba(votes, n_frames))

    def _check_settings(self) -> None:
        super()._check_settings()
        check_integer("n_rounds", self.n_rounds)
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_choice("combiner", self.combiner, COMBINERS)
        if self.algorithm == "discriminative" and self.combiner != COMBINERS[0]:
            raise ValueError(f'combiner={self.combiner!r} needs algorithm="adaboost"')

    def _rounds(self) -> int:
        return self.n_rounds

    def _learns_combiner(self) -> bool:
        return self.algorithm == "discriminative"

    def _train(
        self, trainer: Trainer, data: TrainingSet, n_rounds: int
    ) -> WeightedBanks | VotingRounds:
        if self.algorithm == "adaboost":
            return train_adaboost(trainer, data, n_rounds, self.combiner)
        return train_discriminative(trainer, data, n_rounds)
