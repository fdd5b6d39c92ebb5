"""General models, trained on labelled and unlabelled frames alike, and what adapts from them."""

import itertools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np
from scipy.linalg import block_diag
from sklearn.base import clone

from adahmm._data.sequences import Corpus, Result, Sequences
from adahmm._support.types import Recording
from adahmm.emissions.covariances import covariance_type
from adahmm.events.decoding.network import log
from adahmm.kernels import viterbi
from adahmm.models import HMM, GaussianHMM
from adahmm.models.templates import join_states, with_values_of
from adahmm.models.topology import allowed_by, equal_slices, is_ordered

_REALIGNMENTS = 2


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

    def get(self, template: HMM, frames: Any, origin: Any = None) -> HMM:
        """`template` trained on `frames`. `origin` says how they were made from the recordings."""
        if has_direction(template):
            # Recordings hold many events, so no one pass through ordered states describes them.
            template = clone(template).set_params(n_states=1, topology="ergodic", init=None)
        # A user's own family need not pickle.
        plain = {"random_state": None, "emission": repr(getattr(template, "emission", None))}
        key = joblib.hash([template.get_params(deep=False) | plain, origin])
        if key not in self._trained:
            self._trained[key] = clone(template).fit(frames)
        return self._trained[key]


def has_direction(hmm: HMM) -> bool:
    return is_ordered(allowed_by(hmm))


def adapt_to(
    general: HMM,
    template: HMM,
    examples: list[Recording],
    update: Collection[str],
    **prior: float,
) -> HMM:
    """One event's model, shaped like `template`.

    Ordered states each adapt from the one-state general model, or from their values in the
    template's `init`: first to equal slices of the examples, and then to the frames that Viterbi
    gives them.
    """
    if not has_direction(template):
        return general.adapt(examples, update=update, **prior)  # type: ignore[arg-type]
    size, frames = template.n_states, np.concatenate(examples)
    ends = np.cumsum([len(x) for x in examples])
    onward = np.triu(allowed_by(template), 1)
    leaving = min(size * len(examples) / len(frames), 0.5) * onward.any(axis=1)
    transmat = np.diag(1 - leaving) + onward * (leaving / np.maximum(onward.sum(1), 1))[:, None]
    slices = equal_slices(np.array([len(x) for x in examples]), size)
    states, free = slices, log(1.0 * (transmat > 0))
    sources = [with_values_of(template, state, general) for state in range(size)]
    for _ in range(1 + _REALIGNMENTS):
        owned = ((states if state in states else slices) == state for state in range(size))
        adapted = [
            source.adapt(_runs(frames, mine, ends) or examples, update=update, **prior)  # type: ignore[arg-type]
            for source, mine in zip(sources, owned, strict=True)
        ]
        model = stack(adapted, transmat)
        scores = model.score_frames(examples)
        states = np.concatenate(viterbi(log(model.startprob_), free, scores, log=True).path)
    return model


def _runs(frames: Recording, is_chosen: np.ndarray, ends: np.ndarray) -> list[Recording]:
    """The unbroken runs of chosen frames, since a frame may depend on those before it."""
    edges = np.union1d(np.flatnonzero(np.diff(is_chosen)) + 1, [0, *ends])
    return [frames[start:stop] for start, stop in itertools.pairwise(edges) if is_chosen[start]]


def stack(models: list[Any], transmat: np.ndarray | None = None) -> HMM:
    """One model with the states of all `models`, which are of one size."""
    if transmat is None:
        transmat = block_diag(*[model.transmat_ for model in models])
    startprob = np.eye(1, len(transmat))[0]
    if not isinstance(models[0], GaussianHMM):
        states = [(model, state) for model in models for state in range(model.n_states)]
        return join_states(states, startprob, transmat)
    kind = covariance_type(models[0].covariance_type)
    untied = (kind.untie(model.covariances_, model.means_.shape) for model in models)
    covariances, names = zip(*untied, strict=True)
    return GaussianHMM.from_params(
        startprob,
        transmat,
        np.concatenate([model.weights_ for model in models]),
        np.concatenate([model.means_ for model in models]),
        np.concatenate(covariances),
        covariance_type=names[0],
        n_jobs=models[0].n_jobs,
    )
