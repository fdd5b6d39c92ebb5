"""The members of the default method's ensemble. Each gives (rows, classes) probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from adahmm._support.types import Floats, Integers, Rows
from adahmm.models import GaussianHMM, score_states
from adahmm.storage import stored

# Features are correlated and models are rough, so raw likelihoods are far too sure of themselves.
_TEMPER = 0.25
_TOWARDS_SPHERE = 0.3
_LEAST_VARIANCE = 1e-3


@stored("AdaptedBanks", "banks", "columns", "n_classes")
@dataclass(frozen=True)
class AdaptedBanks:
    """Class models adapted from several general models of one view, with their votes averaged."""

    banks: list[GaussianHMM]  # each holds the states of every class in turn
    columns: tuple[int, int]  # of the view within a row
    n_classes: int

    def probabilities(self, rows: Rows, n_jobs: int | None) -> Floats:
        view = np.ascontiguousarray(rows[:, slice(*self.columns)])
        total = np.zeros((self.n_classes, len(rows)), np.float32)
        for bank in self.banks:
            # With classes first, the reductions run along whole rows.
            states = score_states([bank], view, n_jobs).T.astype(np.float32, order="C")
            scores = np.logaddexp.reduce(states.reshape(self.n_classes, -1, len(rows)), axis=1)
            total += softmax(_TEMPER * scores, axis=0)
        return total.T / len(self.banks)


@stored("Discriminant", "gaussians", "peaks", "degrees_of_freedom")
@dataclass(frozen=True)
class Discriminant:
    """One full-covariance density per class, with the heavy tails of Student's t if asked."""

    gaussians: GaussianHMM  # a state for each class
    peaks: Floats  # (classes,), the log-densities at the means
    degrees_of_freedom: float | None

    @classmethod
    def fit(
        cls, groups: list[Rows], own_share: float, degrees_of_freedom: float | None
    ) -> "Discriminant":
        """Each class's covariance is `own_share` its own, and the rest shared by all."""
        means = np.array([rows.mean(axis=0, dtype=np.float64) for rows in groups])
        centred = [rows - mean for rows, mean in zip(groups, means, strict=True)]
        own = np.array([np.einsum("ni,nj->ij", rows, rows) / len(rows) for rows in centred])
        shared = np.average(own, axis=0, weights=np.sqrt([len(rows) for rows in groups]))
        sphere = max(shared.diagonal().mean(), _LEAST_VARIANCE) * np.eye(len(shared))
        shared += _TOWARDS_SPHERE * (sphere - shared)
        size = len(groups)
        gaussians = GaussianHMM.from_params(
            np.full(size, 1 / size),
            np.eye(size),
            np.ones((size, 1)),
            means[:, None],
            (shared + own_share * (own - shared))[:, None],
            covariance_type="full",
        )
        return cls(gaussians, gaussians.score_frames(means).diagonal().copy(), degrees_of_freedom)

    def probabilities(self, rows: Rows, n_jobs: int | None) -> Floats:
        rows = rows[:, : self.gaussians.n_features_in_]
        scores = score_states([self.gaussians], rows, n_jobs)
        if (freedom := self.degrees_of_freedom) is not None:
            distances = np.maximum(2 * (self.peaks - scores), 0)
            scores = self.peaks - (rows.shape[1] + freedom) / 2 * np.log1p(distances / freedom)
        return softmax(_TEMPER * scores, axis=1)


@stored("UserClassifier", "classifier")
@dataclass(frozen=True)
class UserClassifier:
    """Any scikit-learn classifier."""

    classifier: Any

    @classmethod
    def fit(cls, classifier: Any, rows: Rows, labels: Integers, seed: int) -> "UserClassifier":
        classifier = clone(classifier)
        unseeded = {
            name: seed
            for name, value in classifier.get_params().items()
            if name.split("__")[-1] == "random_state" and value is None
        }
        return cls(classifier.set_params(**unseeded).fit(rows, labels))

    def probabilities(self, rows: Rows, n_jobs: int | None) -> Floats:
        if hasattr(self.classifier, "predict_proba"):
            return self.classifier.predict_proba(rows)
        if not hasattr(self.classifier, "decision_function"):
            return 1.0 * (self.classifier.predict(rows)[:, None] == self.classifier.classes_)
        margins = self.classifier.decision_function(rows)
        return softmax(margins if margins.ndim == 2 else margins[:, None] * [-1, 1], axis=1)
