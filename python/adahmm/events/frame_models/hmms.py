"""An HMM for each class, as a frame model: by its states' likelihoods, or as a classifier."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from adahmm._data.spans import Spans
from adahmm._support.types import Floats, Recording
from adahmm.events.data.stretch import Stretch, values_of
from adahmm.events.frame_models.adaptation import adapt_to, stack
from adahmm.events.frame_models.base import ModelOutputs, Posterior, in_blocks
from adahmm.events.frame_models.training_set import TrainingSet
from adahmm.events.options import Options
from adahmm.events.task import Task
from adahmm.models import HMM, score_states
from adahmm.storage import stored


@stored("scoring.HMMStates")
@dataclass(frozen=True)
class HMMStates:
    """The emission log-likelihoods of every state of some HMMs. NaN is marginalised."""

    hmms: list[HMM]
    least_score: float  # a frame that no state gives this much is an outlier, and says nothing
    reach: int  # the emissions' lags

    def outputs(self, stretches: list[Stretch], n_jobs: int | None) -> ModelOutputs:
        if self.reach:
            scores = np.concatenate([self._with_lags(part, n_jobs) for part in stretches])
        else:
            scores = score_states(self.hmms, values_of(stretches), n_jobs)
        scores[scores.max(axis=1) < self.least_score] = 0
        return ModelOutputs(log_likelihoods=scores.T)

    def _with_lags(self, part: Stretch, n_jobs: int | None) -> Floats:
        first = max(part.frames[0] - self.reach, 0)
        frames = part.recording[first : part.frames[-1] + 1]
        return score_states(self.hmms, frames, n_jobs)[part.frames - first]


@stored("scoring.HMMClassifiers")
@dataclass(frozen=True)
class HMMClassifiers:
    """P(class | frame) = softmax(log(sum over its states of p(frame | state)) / temperature).

    That is averaged over the `banks`, each of which is one HMM with the states of every class.
    """

    banks: list[HMM]
    n_classes: int
    temperature: float

    reach: ClassVar[int] = 0

    def outputs(self, stretches: list[Stretch], n_jobs: int | None) -> ModelOutputs:
        def probabilities(rows: np.ndarray) -> Floats:
            shape = len(rows), self.n_classes, -1
            scores = (score_states([bank], rows, n_jobs).reshape(shape) for bank in self.banks)
            # In column order, the reductions over a few classes run along whole rows of memory.
            logits = (np.asfortranarray(np.logaddexp.reduce(own, axis=2)) for own in scores)
            return np.divide(
                sum(softmax(own / self.temperature, 1) for own in logits), len(self.banks)
            )

        return ModelOutputs([Posterior.of_classes(in_blocks(probabilities, values_of(stretches)))])


def general_models(task: Task, options: Options) -> list[tuple[HMM, HMM]]:
    """(general model, template) of each size, if the user gave any of the HMMs' arguments."""
    if all(argument is None for argument in (task.hmm, task.sizes, task.alpha, task.update)):
        return []
    sizes = list(options.hmm_sizes)
    templates = task.templates(sizes, options.variance_floor, options.hmm_tolerance)
    return [(task.general_models.get(each, task.everything), each) for each in templates]


def fit_adapted_hmms(training: TrainingSet) -> list[HMMClassifiers]:
    task, options, timeline = training.task, training.options, training.timeline
    if not (generals := general_models(task, options)):
        return []
    prior = {"relevance": options.hmm_relevance} if task.alpha is None else {"alpha": task.alpha}
    update = ("means", "weights") if task.update is None else task.update

    def examples(events: Spans) -> list[Recording]:
        own = [values_of(timeline.stretches(np.arange(start, stop))) for start, stop, _ in events]
        return own or task.training.recordings  # a background may have no examples

    models = []
    for rows in training.subsets:
        events = training.events[np.unique(training.examples.owners[rows])]
        classes = [examples(events.of_class(code)) for code in range(task.n_classes)]
        banks = [
            stack([adapt_to(general, template, own, update, **prior) for own in classes])
            for general, template in generals
        ]
        models.append(HMMClassifiers(banks, task.n_classes, options.hmm_temperature))
    return models
