"""The trees and the discriminant as one frame model, so that their windows are made only once."""

from dataclasses import dataclass

import numpy as np

from adahmm import core
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Floats
from adahmm.events.data.stretch import Stretch
from adahmm.events.frame_models.base import ModelOutputs, Posterior
from adahmm.events.frame_models.coverage import Coverage
from adahmm.events.frame_models.discriminant import LinearModel, fit_discriminants
from adahmm.events.frame_models.training_set import TrainingSet
from adahmm.events.frame_models.trees import Trees, fit_boundary_trees, fit_class_trees
from adahmm.events.frame_models.windows import Windows
from adahmm.storage import stored


@stored("scoring.WindowClassifiers")
@dataclass(frozen=True)
class WindowClassifiers:
    windows: Windows
    class_trees: Trees
    class_trees_prior: Floats  # (classes, phases): a leaf votes as its examples are mixed
    class_trees_weight: float
    boundary_trees: Trees
    discriminant: LinearModel
    discriminant_weight: float
    inverse_temperature: float  # of the discriminant's logits
    coverage: Coverage | None = None  # which reads the discriminant's outputs after those
    class_shares: Floats | None = None  # of all the training frames, by the discriminant

    @property
    def reach(self) -> int:
        return self.windows.reach

    def outputs(self, stretches: list[Stretch], n_jobs: int | None) -> ModelOutputs:
        forests = [self.class_trees, self.boundary_trees]
        votes, (_goes_on, starts), linear = core.native.classify_windows(
            stretches, self.windows, forests, self.discriminant, kernel_threads(n_jobs)
        )
        logits, covered = linear, None
        if self.coverage is not None:
            logits, rest = np.split(linear, [len(votes)])
            covered = self.coverage(rest, logits, self.inverse_temperature)
        posteriors = [
            Posterior(votes, self.class_trees_weight, self.class_trees_prior),
            Posterior(logits, self.discriminant_weight, None, self.inverse_temperature),
        ]
        return ModelOutputs(posteriors, boundary=starts, covered=covered)


def fit_window_classifiers(training: TrainingSet) -> list[WindowClassifiers]:
    forests = zip(fit_class_trees(training), fit_boundary_trees(training), strict=True)
    discriminants, inverse_temperature, coverage, shares = fit_discriminants(training)
    return [
        WindowClassifiers(
            windows=training.channels.windows,
            class_trees=class_trees,
            class_trees_prior=training.class_shares[:, None] * training.phase_shares,
            class_trees_weight=training.options.weights.trees,
            boundary_trees=boundary_trees,
            discriminant=discriminant,
            discriminant_weight=training.options.weights.discriminant,
            inverse_temperature=inverse_temperature,
            coverage=coverage,
            class_shares=shares,
        )
        for (class_trees, boundary_trees), discriminant in zip(forests, discriminants, strict=True)
    ]
