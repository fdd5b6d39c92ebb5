"""General models, trained on labelled and unlabelled frames alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone

from adahmm._data.sequences import Corpus, Result, Sequences
from adahmm.models import HMM
from adahmm.models.topology import allowed_by, is_ordered


class Pooled(Corpus):
    """Two corpora as one, each left where it is."""

    def __init__(self, first: Corpus, second: Corpus) -> None:
        self._first, self._second = first, second
        self.lengths = np.concatenate([first.lengths, second.lengths])
        self.n_features, self.feature_names = first.n_features, None

    def map(
        self,
        function: Callable[[Sequences, Any], Result],
        argument: Callable[[slice, slice], Any] = lambda sequences, frames: None,
    ) -> Iterator[Result]:
        def shifted(sequences: slice, frames: slice) -> Any:
            count, total = len(self._first), self._first.n_frames
            return argument(
                slice(sequences.start + count, sequences.stop + count),
                slice(frames.start + total, frames.stop + total),
            )

        yield from self._first.map(function, argument)
        yield from self._second.map(function, shifted)


@dataclass
class GeneralModels:
    """Trains each general model of one set of recordings once, however the labels change."""

    _trained: dict[str, HMM] = field(default_factory=dict)

    def get(self, template: HMM, frames: Corpus) -> HMM:
        if has_direction(template):
            # Recordings hold many events, so no one pass through ordered states describes them.
            template = clone(template).set_params(n_states=1, topology="ergodic", init=None)
        # A user's own family need not pickle.
        plain = {"random_state": None, "emission": repr(getattr(template, "emission", None))}
        key = joblib.hash(template.get_params(deep=False) | plain)
        if key not in self._trained:
            self._trained[key] = clone(template).fit(frames)
        return self._trained[key]


def has_direction(hmm: HMM) -> bool:
    return is_ordered(allowed_by(hmm))
