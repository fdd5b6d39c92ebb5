"""What the bank classifiers share: input checks, held-out calibration and prediction."""

from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from adahmm._data.categories import Spellings, encode
from adahmm._data.clocks import announce, find_clocks_in_clips, without
from adahmm._data.inputs import remember_features, require_same_features
from adahmm._data.sequences import Sequences
from adahmm._support.checks import check_weights
from adahmm._support.estimator import Estimator, atomic_fit, make_rng
from adahmm._support.progress import Progress
from adahmm._support.types import Floats, Integers
from adahmm.banks.calibration import IMPOSSIBLE, HeldOut, calibrate, calibrate_warily
from adahmm.banks.class_prior import read_class_prior
from adahmm.banks.folds import FOLD_EFFORT, Split, group_repeats, split_anyhow, split_by_group
from adahmm.banks.members import Trainer, TrainingSet
from adahmm.banks.sizes import choose_hmm
from adahmm.banks.templates import check_template, read_like, read_training
from adahmm.models.templates import may_drop_columns
from adahmm.storage import stored_fields


class Committee(Protocol):
    """Trained banks, one for each class."""

    def scores(self, sequences: Sequences, n_jobs: int | None) -> Floats:
        """(R, n, K) log-likelihoods."""

    def staged_votes(self, scores: Floats, lengths: Integers) -> list[Floats]:
        """For each round, the votes (V, n, K) that decide if training stops there."""


@stored_fields("committee_", "calibration_", "classes_", "class_prior_", "hmm_", "ignored_columns_")
class BankClassifier(ClassifierMixin, Estimator, ABC):
    """A classifier that compares one bank of generative models per class."""

    hmm: Any
    class_prior: Any
    random_state: Any
    n_jobs: int | None
    verbose: bool | None

    _most_gaussians: ClassVar[int]
    """In all the states of a model whose size is left to the classifier."""

    @property
    def banks_(self) -> list[list[Any]]:
        return self.committee_.banks

    @abstractmethod
    def _train(self, trainer: Trainer, data: TrainingSet, n_rounds: int) -> Any:
        """A `Committee` for the classes of `data`."""

    def _check_settings(self) -> None:
        if self.hmm is not None:
            check_template(self.hmm)

    def _rounds(self) -> int:
        return 1

    def _learns_combiner(self) -> bool:
        """Whether each round votes, with a learnt share, and each class has a learnt bias."""
        return False

    @atomic_fit
    def fit(
        self,
        X: Any,
        y: Any,
        *,
        lengths: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
    ) -> Self:
        """Train on sequences `X` with one label each.

        Probabilities are calibrated on inner held-out folds. Sequences that share a value of
        `groups`, such as a speaker or a sentence, always fall in the same fold. Without
        `groups`, exact copies do.
        """
        self._check_settings()
        hmm, sequences = read_training(self.hmm, X, lengths)
        remember_features(self, sequences)
        classes, labels = encode(y, len(sequences), "y")
        weights = check_weights(sample_weight, len(labels))
        if weights is None:
            weights = np.ones(len(labels))
        group_of = (
            group_repeats(sequences) if groups is None else encode(groups, len(labels), "groups")[1]
        )
        class_weights = np.bincount(labels, weights).astype(np.float64)
        _check_classes(classes, class_weights)
        prior = read_class_prior(self.class_prior, classes, class_weights)

        used = np.flatnonzero(weights)
        data = TrainingSet(sequences, labels, weights).take(used)
        self.ignored_columns_ = self._find_clocks(data)
        data = replace(data, sequences=without(self.ignored_columns_, data.sequences))
        rng = make_rng(self.random_state)
        self.__dict__.pop("hmm_", None)
        if hmm is None:
            # With a generator of its own, the choice leaves the fit as if `hmm_` had been given.
            self.hmm_ = hmm = choose_hmm(data, self._most_gaussians, deepcopy(rng), self.n_jobs)
        self.classes_, self.class_prior_ = classes, prior
        self._train_and_calibrate(hmm, data, group_of[used], rng)
        return self

    def predict(self, X: Any, *, lengths: ArrayLike | None = None) -> NDArray[Any]:
        """(n,) the most probable class of each sequence. A tie goes to the first in `classes_`."""
        return self._most_probable(self.predict_log_proba(X, lengths=lengths))

    def predict_proba(self, X: Any, *, lengths: ArrayLike | None = None) -> Floats:
        """(n, K) calibrated probabilities under `class_prior_`, in the order of `classes_`."""
        return np.exp(self.predict_log_proba(X, lengths=lengths))

    def predict_log_proba(self, X: Any, *, lengths: ArrayLike | None = None) -> Floats:
        """(n, K) the logarithm of `predict_proba`."""
        stages, n_frames = self._staged_votes(X, lengths)
        return self.calibration_.log_proba(stages[-1], n_frames)

    def decision_function(self, X: Any, *, lengths: ArrayLike | None = None) -> Floats:
        """(n, K) log-probabilities; with two classes, (n,) the log-odds of the second."""
        log_proba = self.predict_log_proba(X, lengths=lengths)
        return log_proba[:, 1] - log_proba[:, 0] if len(self.classes_) == 2 else log_proba

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        lengths: ArrayLike | None = None,
    ) -> float:
        """The share of sequences that are classified right."""
        predicted = self.predict(X, lengths=lengths).tolist()
        classes, labels = encode(y, len(predicted), "y")
        right = [a == b for a, b in zip(classes[labels].tolist(), predicted, strict=True)]
        return float(np.average(right, weights=check_weights(sample_weight, len(right))))

    def _find_clocks(self, data: TrainingSet) -> list[int]:
        if not may_drop_columns(self.hmm):
            return []
        columns = find_clocks_in_clips(data.sequences, data.labels)
        announce(columns, data.sequences, stacklevel=4)
        return columns

    def _train_and_calibrate(
        self, hmm: Any, data: TrainingSet, groups: Integers, rng: np.random.Generator
    ) -> None:
        fair_splits = split_by_group(data, groups, rng)
        splits = fair_splits or split_anyhow(data, rng)
        n_rounds = self._rounds()
        trial_rounds = n_rounds if fair_splits else 1
        n_members = (n_rounds + len(splits) * trial_rounds) * data.n_classes
        with Progress(self.verbose, n_members, type(self).__name__) as bar:
            trainer = Trainer(hmm, data, rng, self.n_jobs, bar.update)
            self.committee_ = self._train(trainer, data, n_rounds)
            trainer.effort = FOLD_EFFORT
            held_out = self._held_out_votes(trainer, splits, trial_rounds, data.n_classes)
        facts = held_out, self.class_prior_, float(np.median(data.sequences.lengths))
        if fair_splits:
            self.calibration_ = calibrate(*facts, learn_biases=self._learns_combiner())
        else:
            self.calibration_ = calibrate_warily(*facts, self._count_votes(n_rounds))

    def _count_votes(self, n_rounds: int) -> int:
        return n_rounds if self._learns_combiner() else 1

    def _most_probable(self, log_proba: Floats) -> NDArray[Any]:
        return self.classes_[np.exp(log_proba).argmax(axis=1)]

    def _read(self, X: Any, lengths: ArrayLike | None) -> Sequences:
        check_is_fitted(self)
        sequences = read_like(self.banks_[0][0], X, lengths)
        require_same_features(self, sequences)
        return without(self.ignored_columns_, sequences)

    def _scores(self, X: Any, lengths: ArrayLike | None) -> tuple[Floats, Integers]:
        """(R, n, K) log-likelihoods, and (n,) lengths."""
        sequences = self._read(X, lengths)
        return self.committee_.scores(sequences, self.n_jobs), sequences.lengths

    def _staged_votes(self, X: Any, lengths: ArrayLike | None) -> tuple[list[Floats], Integers]:
        scores, n_frames = self._scores(X, lengths)
        impossible = np.flatnonzero(np.isneginf(scores[-1]).all(axis=1))
        if len(impossible):
            raise ValueError(f"sequence {impossible[0]} of X is impossible under every class")
        return self.committee_.staged_votes(scores, n_frames), n_frames

    def _held_out_votes(
        self, trainer: Trainer, splits: list[Split], n_rounds: int, n_classes: int
    ) -> HeldOut:
        """Train again without each fold, and vote on it."""
        n_votes = self._count_votes(n_rounds)
        folds = [(np.empty((n_votes, 0, n_classes)), *np.empty((2, 0), np.intp), np.empty(0))]
        for kept, classes, source, held_out in splits:
            committee: Committee = self._train(trainer, kept, n_rounds)
            sequences = source.sequences.take(held_out)
            scores = committee.scores(sequences, self.n_jobs)
            # A class that lies wholly inside the fold has no bank, and no sequence to judge.
            votes = np.full((n_votes, len(held_out), n_classes), -np.log(IMPOSSIBLE))
            votes[:, :, classes] = committee.staged_votes(scores, sequences.lengths)[-1]
            folds.append(
                (votes, sequences.lengths, source.labels[held_out], source.weights[held_out])
            )
        all_votes, *facts = zip(*folds, strict=True)
        return HeldOut(np.concatenate(all_votes, axis=1), *map(np.concatenate, facts))


def _check_classes(classes: NDArray[Any], class_weights: Floats) -> None:
    Spellings().check(classes.tolist(), "y")
    if len(classes) < 2:
        raise ValueError(f"y must hold at least two classes, got only {classes.tolist()}")
    if not class_weights.all():
        weightless = classes[class_weights == 0].tolist()
        raise ValueError(f"sample_weight is 0 for every sequence of the classes {weightless}")
