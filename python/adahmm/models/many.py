"""Several models in one kernel call, which reads and expands each frame only once."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences, join
from adahmm._support.resources import kernel_threads, require_memory
from adahmm.models.covariances import covariance_type
from adahmm.models.em import EMModel
from adahmm.models.hmm import HMM


def score_bank(
    models: Sequence[HMM], X: Any, n_jobs: int | None = None, *, lengths: ArrayLike | None = None
) -> np.ndarray:
    """(sequences, models) log-likelihoods. Models of one kind and size take one kernel call."""
    corpus = _read(models, X, lengths)
    require_memory(8 * len(corpus) * len(models), "a score for each sequence and model")
    scores = np.empty((len(corpus), len(models)))
    for indices, emission in _stack_alike(models):
        starts = np.concatenate([models[index].startprob_ for index in indices])
        chain = starts, [models[index].transmat_ for index in indices], False
        score = functools.partial(_score_part, emission, chain, n_jobs)
        scores[:, indices] = join(list(corpus.map(score)))
    return scores


def score_states(
    models: Sequence[EMModel],
    X: Any,
    n_jobs: int | None = None,
    *,
    lengths: ArrayLike | None = None,
) -> Any:
    """(frames, states of all models) emission log-likelihoods. A mixture has one state."""
    corpus = _read(models, X, lengths)
    sizes = [len(model._emission()[0]) for model in models]
    require_memory(8 * corpus.n_frames * sum(sizes), "a score for each frame and state")
    groups = _stack_alike(models)
    blocks = [
        join(list(corpus.map(functools.partial(_score_frames, emission, n_jobs))))
        for _, emission in groups
    ]
    if len(blocks) == 1:
        return corpus.like_input(blocks[0])
    owners = np.concatenate([np.repeat(indices, np.take(sizes, indices)) for indices, _ in groups])
    return corpus.like_input(np.hstack(blocks).take(np.argsort(owners, kind="stable"), axis=1))


def _score_part(
    emission: Any, chain: Any, n_jobs: int | None, part: Sequences, _: None
) -> np.ndarray:
    return core.native.forward(part.data, emission, chain, kernel_threads(n_jobs), False)[0]


def _score_frames(emission: Any, n_jobs: int | None, part: Sequences, _: None) -> np.ndarray:
    return core.native.emission_scores(part.data, emission, kernel_threads(n_jobs))


def _read(models: Sequence[EMModel], X: Any, lengths: ArrayLike | None) -> Corpus:
    if len(models) == 0:
        raise ValueError("models is empty")
    for model in models:
        X, lengths = model._read(X, lengths), None
    return X


def _stack_alike(models: Sequence[EMModel]) -> list[tuple[list[int], tuple[Any, ...]]]:
    """Groups of models, each with the emission argument for all its states."""
    groups: dict[Any, dict[int, tuple[Any, ...]]] = {}
    for index, model in enumerate(models):
        emission = model._emission()
        if len(emission) > 1 and (kind := covariance_type(emission[3])).is_shared:
            emission = (*emission[:2], kind.expand(emission[2], emission[1].shape), "full")
        key = tuple(np.shape(part)[1:] for part in emission[:3]) + emission[3:]
        groups.setdefault(key, {})[index] = emission
    stacked = []
    for group in groups.values():
        columns = list(zip(*group.values(), strict=True))
        names = [column[0] for column in columns[3:]]
        stacked.append((list(group), (*map(np.concatenate, columns[:3]), *names)))
    return stacked
