"""The opinions that a user asks to have pooled with ours: a classifier, and adapted HMMs."""

import numpy as np

from adahmm._support.types import Integers, Singles, Spans
from adahmm.events.auto.options import Options
from adahmm.events.general_model import adapt_to, stack
from adahmm.events.means import observed_mean
from adahmm.events.scoring import (
    Average,
    Classifier,
    Context,
    Filled,
    Linear,
    LogSumGroups,
    Scorer,
    Softmax,
    StateScores,
    Step,
    Steps,
    Windows,
)
from adahmm.events.task import Task
from adahmm.events.timeline import Timeline


class UserModels:
    def __init__(
        self,
        task: Task,
        timeline: Timeline,
        events: Spans,
        windows: Windows,
        columns: Singles,
        codes: Integers,
        owners: Integers,
        options: Options,
    ) -> None:
        """`columns`, `codes` and `owners` describe the training rows."""
        self._task, self._timeline, self._events, self._options = task, timeline, events, options
        self._windows, self._columns, self._codes, self._owners = windows, columns, codes, owners
        asked = task.hmm, task.sizes, task.alpha, task.update
        templates = []
        if any(argument is not None for argument in asked):
            sizes = list(options.hmm_sizes)
            templates = task.templates(sizes, options.variance_floor, options.hmm_tolerance)
        self._generals = [(task.general_models.get(t, task.everything), t) for t in templates]
        self.converged = all(general.converged_ for general, _ in self._generals)

    def fit(self, rows: Integers) -> list[Scorer]:
        scorers = []
        if self._generals:
            scorers.append(Scorer(None, self._adapted(self._events[np.unique(self._owners[rows])])))
        present = np.unique(self._codes[rows])  # a background may have no examples
        if (classifier := self._task.classifier) is not None and len(present) > 1:
            filled = Filled(observed_mean(self._columns, axis=1))
            examples = filled(self._columns[:, rows].T, Context())
            fitted = Classifier.fit(classifier, examples, self._codes[rows], self._task.seed)
            scorers.append(
                Scorer(
                    self._windows,
                    Steps([filled, fitted, Linear(np.eye(self._task.n_classes)[present])]),
                )
            )
        return scorers

    def _adapted(self, events: Spans) -> Step:
        task = self._task
        prior = (
            {"relevance": self._options.hmm_relevance}
            if task.alpha is None
            else {"alpha": task.alpha}
        )
        update = ("means", "weights") if task.update is None else task.update
        classes = [
            [self._timeline.stretches(np.arange(a, b))[0].values for a, b, _ in own]
            for own in (events[events[:, 2] == code] for code in range(task.n_classes))
        ]
        banks = [
            stack(
                [
                    adapt_to(general, template, own or task.training.recordings, update, **prior)
                    for own in classes
                ]
            )
            for general, template in self._generals
        ]
        by_class = LogSumGroups(task.n_classes), Softmax(self._options.hmm_temperature)
        return Average([Steps([StateScores([bank]), *by_class]) for bank in banks])
