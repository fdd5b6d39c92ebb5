"""Steps that judge each row with a fitted model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from adahmm._support.types import Floats, Integers
from adahmm.events.scoring.step import Context, Matrix
from adahmm.events.scoring.stretch import Stretch
from adahmm.models import HMM, score_states
from adahmm.storage import stored


@stored("scoring.StateScores", "models", "least_score")
@dataclass(frozen=True)
class StateScores:
    """The emission log-likelihoods of every state of some HMMs. NaN is marginalised."""

    models: list[HMM]
    least_score: float | None = None  # a row that no state gives this much says nothing

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        scores = score_states(self.models, rows, context.n_jobs)
        if self.least_score is not None:
            scores[scores.max(axis=1) < self.least_score] = 0
        return scores


@stored("scoring.LaggedScores", "scores", "reach")
@dataclass(frozen=True)
class LaggedScores:
    """Takes the place of windows, for models whose frames depend on the `reach` before them."""

    scores: StateScores
    reach: int

    def columns(self, stretches: list[Stretch], n_jobs: int | None) -> Matrix:
        blocks = []
        for part in stretches:
            first = max(part.frames[0] - self.reach, 0)
            scores = self.scores(part.recording[first : part.frames[-1] + 1], Context(n_jobs))
            blocks.append(scores[part.frames - first])
        return np.concatenate(blocks).T


@stored("scoring.Classifier", "classifier")
@dataclass(frozen=True)
class Classifier:
    """The class probabilities of any scikit-learn classifier."""

    classifier: Any

    @classmethod
    def fit(cls, classifier: Any, rows: Matrix, labels: Integers, seed: int) -> Self:
        """Fit a copy, with `seed` wherever the user gave none."""
        classifier = clone(classifier)
        unseeded = {
            name: seed
            for name, value in classifier.get_params().items()
            if name.split("__")[-1] == "random_state" and value is None
        }
        return cls(classifier.set_params(**unseeded).fit(rows, labels))

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        if hasattr(self.classifier, "predict_proba"):
            return self.classifier.predict_proba(rows)
        if not hasattr(self.classifier, "decision_function"):
            return 1.0 * (self.classifier.predict(rows)[:, None] == self.classifier.classes_)
        margins = self.classifier.decision_function(rows)
        return softmax(margins if margins.ndim == 2 else margins[:, None] * [-1, 1], axis=1)


@stored("scoring.PlacePrior", "scores")
@dataclass(frozen=True)
class PlacePrior:
    """Adds scores for the part of its recording that each row lies in, if that is known."""

    scores: Floats  # (equal parts of a recording, columns)

    def __call__(self, rows: Matrix, context: Context) -> Matrix:
        if context.positions is None:
            return rows
        return rows + self.scores[place_of(context.positions, len(self.scores))]


def place_of(positions: Floats, n_places: int) -> Integers:
    """Which of the equal parts of a recording each position, from 0 to 1, lies in."""
    return np.minimum((positions * n_places).astype(np.intp), n_places - 1)
