"""One Gaussian for each class, on single frames. It also tells what is unlike every class."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from adahmm import core
from adahmm._data.scaling import Standardiser
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Singles
from adahmm.events.data.means import class_means, observed_mean
from adahmm.events.data.stretch import Stretch
from adahmm.events.frame_models.base import ModelOutputs
from adahmm.events.frame_models.training_set import TrainingSet
from adahmm.events.frame_models.windows import LEAST_VARIANCE
from adahmm.storage import stored

LIKELIHOOD_FLOOR = -60.0  # nats that one frame can count against a class


@stored("scoring.Prototypes", reaches="radii")
@dataclass(frozen=True)
class Prototypes:
    """In the units of `scaling`. Novelty is min over classes of max |x - mean| / radius."""

    scaling: Standardiser
    means: Singles  # (classes, features)
    radii: Singles  # (classes, features), beyond which a frame is unlike the class
    precisions: Singles  # (features,), the same for all classes

    reach: ClassVar[int] = 0

    def outputs(self, stretches: list[Stretch], n_jobs: int | None) -> ModelOutputs:
        scores, novelty, observed = core.native.score_prototypes(
            stretches, self, kernel_threads(n_jobs)
        )
        return ModelOutputs(log_likelihoods=scores, novelty=novelty, observed=observed)


def fit_prototypes(training: TrainingSet) -> list[Prototypes]:
    """The folds share one model, which has too few parameters to learn an event by heart."""
    timeline, codes, options = training.timeline, training.codes, training.options
    frames = timeline.frames(training.examples.positions)
    means = class_means(frames, codes, training.task.n_classes).astype(np.float32)
    gaps = np.abs(frames - means[codes])
    furthest = np.zeros_like(means)
    for code in np.unique(codes):
        furthest[code] = np.fmax.reduce(gaps[codes == code], axis=0, initial=0)
    # The unlabelled frames show what a few labelled ones cannot, such as a drift.
    anywhere = timeline.frames(training.anywhere[:: 4 + means.size // 200])
    strays = np.abs(anywhere - means[:, None])
    nearest = strays[np.nansum(strays, axis=2).argmin(axis=0), np.arange(len(anywhere))]
    variances = np.maximum(observed_mean(gaps**2), observed_mean(nearest**2))
    variances += LEAST_VARIANCE
    radii = np.maximum(2 * furthest, options.least_reach * np.sqrt(variances))
    is_used = np.isin(np.arange(frames.shape[1]), training.channels.windows.features)
    precisions = (is_used / variances).astype(np.float32)
    model = Prototypes(timeline.scaling, means, radii.astype(np.float32), precisions)
    return [model] * len(training.subsets)
