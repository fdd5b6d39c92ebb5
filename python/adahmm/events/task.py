"""What a method of training is given."""

import functools
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from adahmm._data.sequences import Corpus
from adahmm._data.spans import Spans
from adahmm._data.spread import feature_spread
from adahmm._support.types import Booleans, Floats
from adahmm.events.data.durations import LogNormalDurations
from adahmm.events.data.general_models import GeneralModels
from adahmm.events.data.labelled import Labelled
from adahmm.events.decoding.rules import Grammar
from adahmm.models import HMM, GaussianHMM


@dataclass(frozen=True)
class Task:
    """A recogniser's checked arguments and data. Classes are numbered from 0."""

    training: Labelled
    pool: Corpus | None  # unlabelled recordings that are not in this process's memory
    everything: Corpus  # the training recordings and the pool
    validation: Labelled | None
    n_classes: int
    background: int | None
    knows_background: bool  # whether some labels are complete, so that it has fair examples
    grammar: Grammar  # the user's rules, with weights of 0 or 1
    hmm: HMM | None
    sizes: list[tuple[int, int]] | None
    alpha: float | None
    update: Collection[str] | None
    penalty: float | None
    classifier: Any
    use_order: bool | None
    use_position: bool | None
    general_models: GeneralModels
    seed: int
    n_jobs: int | None

    @property
    def is_named(self) -> Booleans:
        """(classes,), false for the background."""
        return np.arange(self.n_classes) != self.background

    @functools.cached_property
    def durations(self) -> LogNormalDurations:
        """Of the labels as they were given, with one deviation for all classes."""
        events, classes = Spans.concatenate(self.training.spans), (self.n_classes, self.background)
        return LogNormalDurations.of(
            events, *classes, prior_deviation=0.5, prior_events=3, tied=True
        )

    @functools.cached_property
    def spread(self) -> Floats:
        return feature_spread(self.everything)

    def templates(
        self, default_sizes: list[tuple[int, int]], floor: float, tol: float
    ) -> list[Any]:
        """An unfitted HMM of each size to try. They all share their floors and alphabets."""
        base = GaussianHMM(tol=tol) if self.hmm is None else clone(self.hmm)
        if not isinstance(base, GaussianHMM):
            base = base.shared(self.everything)
        elif base.variance_floor is None or np.ndim(base.variance_floor) == 0:
            fraction = floor if base.variance_floor is None else base.variance_floor
            base.set_params(variance_floor=np.maximum(fraction, 1e-20) * self.spread)
        if base.random_state is None:
            base.set_params(random_state=self.seed)
        base.set_params(n_jobs=self.n_jobs, verbose=False, search=False)
        if self.hmm is not None and self.sizes is None:
            return [base]
        sizes = self.sizes or default_sizes
        if not isinstance(base, GaussianHMM):
            return [clone(base).set_params(n_states=states) for states, _ in sizes]
        return [clone(base).set_params(n_states=states, n_mix=mix) for states, mix in sizes]
