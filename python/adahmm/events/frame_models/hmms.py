"""An HMM for each class, as a frame model: by its states' likelihoods, or as a classifier."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.base import clone

from adahmm._support.types import Floats, Integers, Recording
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
    weight: float

    reach: ClassVar[int] = 0

    def outputs(self, stretches: list[Stretch], n_jobs: int | None) -> ModelOutputs:
        def probabilities(rows: np.ndarray) -> Floats:
            each = (softmax(own / self.temperature, 1) for own in self.logits(rows, n_jobs))
            return np.divide(sum(each), len(self.banks))

        posterior = Posterior.of_classes(in_blocks(probabilities, values_of(stretches)))
        return ModelOutputs([posterior._replace(weight=self.weight)])

    def logits(self, rows: Recording, n_jobs: int | None) -> Iterator[Floats]:
        """(frames, classes) for each bank, in column order, so that reductions run along memory."""
        for bank in self.banks:
            scores = score_states([bank], rows, n_jobs).reshape(len(rows), self.n_classes, -1)
            is_single = scores.shape[2] == 1
            yield np.asfortranarray(scores[..., 0] if is_single else logsumexp(scores, axis=2))


def general_models(task: Task, options: Options) -> list[tuple[HMM, HMM]]:
    """(general model, template) of each size that the user asked for, trained on every frame."""
    if all(argument is None for argument in (task.hmm, task.sizes, task.alpha, task.update)):
        return []
    return [
        (task.general_models.get(own, task.everything), own) for own in _templates(task, options)
    ]


def _templates(task: Task, options: Options) -> list[HMM]:
    return task.templates([(1, options.n_gaussians)], options.variance_floor, options.hmm_tolerance)


def fit_adapted_hmms(training: TrainingSet) -> list[HMMClassifiers]:
    task, options, timeline = training.task, training.options, training.timeline
    if not (weight := options.weights.hmms):
        return []
    prior = {"relevance": options.hmm_relevance} if task.alpha is None else {"alpha": task.alpha}
    update = ("means", "weights") if task.update is None else task.update
    frames = values_of(timeline.stretches(training.examples.positions))
    asked = general_models(task, options)
    generals = asked or [_of_sample(training)]

    def examples(rows: Integers) -> list[Recording]:
        if not asked:  # one state needs no frames in a row
            return [frames[rows] if len(rows) else frames]  # a background may have no examples
        events = training.events[np.unique(training.examples.owners[rows])]
        own = [values_of(timeline.stretches(np.arange(start, stop))) for start, stop, _ in events]
        return own or task.training.recordings

    models = []
    for rows in training.subsets:
        classes = [examples(rows[training.codes[rows] == code]) for code in range(task.n_classes)]
        banks = [
            stack([adapt_to(general, template, own, update, **prior) for own in classes])
            for general, template in generals
        ]
        models.append(HMMClassifiers(banks, task.n_classes, 1.0, weight))
    temperature = 1 / training.inverse_temperature(
        lambda fold, rows: next(models[fold].logits(frames[rows], task.n_jobs))
    )
    return [replace(model, temperature=temperature) for model in models]


def _of_sample(training: TrainingSet) -> tuple[HMM, HMM]:
    """The default general model, which is small enough to learn from a sample of the frames."""
    (template,) = _templates(training.task, training.options)
    sample = values_of(training.timeline.stretches(training.anywhere))
    return clone(template).set_params(max_iter=4, tol=0, n_init=1).fit(sample), template
