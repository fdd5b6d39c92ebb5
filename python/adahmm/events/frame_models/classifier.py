"""A user's scikit-learn classifier, on the same windows as the trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from adahmm._support.types import Floats, Singles
from adahmm.events.data.means import observed_mean
from adahmm.events.data.stretch import Stretch
from adahmm.events.frame_models.base import ModelOutputs, Posterior, in_blocks
from adahmm.events.frame_models.training_set import TrainingSet
from adahmm.events.frame_models.windows import Windows


@dataclass(frozen=True)
class UserClassifier:
    windows: Windows
    fills: Floats  # (columns,), in place of NaN
    classifier: Any
    n_classes: int

    @property
    def reach(self) -> int:
        return self.windows.reach

    def outputs(self, stretches: list[Stretch], n_jobs: int | None) -> ModelOutputs:
        rows = np.ascontiguousarray(self.windows.columns(stretches, n_jobs).T)
        probabilities = np.zeros((len(rows), self.n_classes))  # a background may have no examples
        probabilities[:, self.classifier.classes_] = in_blocks(self._probabilities, rows)
        return ModelOutputs([Posterior.of_classes(probabilities)])

    def _probabilities(self, rows: Singles) -> Floats:
        rows = _filled(rows, self.fills)
        if hasattr(self.classifier, "predict_proba"):
            return self.classifier.predict_proba(rows)
        if not hasattr(self.classifier, "decision_function"):
            return 1.0 * (self.classifier.predict(rows)[:, None] == self.classifier.classes_)
        margins = self.classifier.decision_function(rows)
        return softmax(margins if margins.ndim == 2 else margins[:, None] * [-1, 1], axis=1)


def fit_user_classifier(training: TrainingSet) -> list[UserClassifier]:
    task, codes = training.task, training.codes
    if task.classifier is None or any(len(np.unique(codes[rows])) < 2 for rows in training.subsets):
        return []
    seeds = {
        name: task.seed
        for name, value in task.classifier.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    }
    fills, models = observed_mean(training.columns, axis=1), []
    for rows in training.subsets:
        examples = _filled(training.columns[:, rows].T, fills)
        fitted = clone(task.classifier).set_params(**seeds).fit(examples, codes[rows])
        models.append(UserClassifier(training.channels.windows, fills, fitted, task.n_classes))
    return models


def _filled(rows: Singles, fills: Floats) -> Singles:
    return np.where(np.isnan(rows), fills, rows).astype(rows.dtype)
