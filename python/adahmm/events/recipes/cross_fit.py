"""Fits the default method's frame models, with a copy for each fold that never saw its events."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from adahmm._support.types import Integers
from adahmm.events.data.timeline import Timeline
from adahmm.events.frame_models.base import FrameModel, ModelOutputs, outputs_of, reordered
from adahmm.events.frame_models.classifier import fit_user_classifier
from adahmm.events.frame_models.hmms import fit_adapted_hmms
from adahmm.events.frame_models.prototypes import fit_prototypes
from adahmm.events.frame_models.training_set import TrainingSet
from adahmm.events.frame_models.window_classifiers import fit_window_classifiers

Model = TypeVar("Model")

# Each gives a model for every fold and last one for all the events, or none if it does not apply.
FRAME_MODELS: tuple[Callable[[TrainingSet], Sequence[FrameModel]], ...] = (
    fit_window_classifiers,
    fit_prototypes,
    fit_adapted_hmms,
    fit_user_classifier,
)


class CrossFit:
    def __init__(self, training: TrainingSet) -> None:
        self._timeline, self._n_jobs = training.timeline, training.task.n_jobs
        self.folds, self.phase_shares = training.folds, training.phase_shares
        fitted = [copies for fit in FRAME_MODELS if (copies := fit(training))]
        *self._by_fold, self.models = map(list, zip(*fitted, strict=True))
        self.is_guessed, self.key_features = training.is_guessed, training.channels.key_features

    def model(self, kind: type[Model]) -> Model:
        """The one of this `kind` that learnt from all the events."""
        return next(model for model in self.models if isinstance(model, kind))

    def outputs(self, positions: Integers, timeline: Timeline | None = None) -> ModelOutputs:
        """Of the models that learnt from all the events, here or on another `timeline`."""
        stretches = (timeline or self._timeline).stretches(positions)
        return outputs_of(self.models, stretches, self._n_jobs)

    def held_out(self, positions: Integers) -> ModelOutputs:
        """Each frame by the models that did not see the nearest labelled event."""
        folds, parts = self.folds.nearest(positions), []
        for fold in np.unique(folds):
            stretches = self._timeline.stretches(positions[folds == fold])
            parts.append(outputs_of(self._by_fold[fold], stretches, self._n_jobs))
        return reordered(parts, np.argsort(np.argsort(folds, kind="stable")))
