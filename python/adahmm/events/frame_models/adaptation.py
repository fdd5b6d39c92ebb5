"""MAP adaptation of a general model to one class."""

import itertools
from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from adahmm._support.types import Recording
from adahmm.emissions.covariances import covariance_type
from adahmm.events.data.general_models import has_direction
from adahmm.events.decoding.general import log
from adahmm.kernels import viterbi
from adahmm.models import HMM, GaussianHMM
from adahmm.models.templates import join_states, with_values_of
from adahmm.models.topology import allowed_by, equal_slices

_REALIGNMENTS = 2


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
