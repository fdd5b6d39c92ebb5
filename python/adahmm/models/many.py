"""Several models in one kernel call, which reads and expands each frame only once."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences
from adahmm._support.resources import kernel_threads, require_memory
from adahmm.emissions.base import Factor
from adahmm.emissions.covariances import covariance_type
from adahmm.models.chain import ChainModel
from adahmm.models.emitting import EmittingModel


def score_bank(
    models: Sequence[ChainModel],
    X: Any,
    n_jobs: int | None = None,
    *,
    lengths: ArrayLike | None = None,
) -> np.ndarray:
    """(sequences, models) log-likelihoods. Models of one kind and size take one kernel call."""
    corpus = _read(models, X, lengths)
    require_memory(8 * len(corpus) * len(models), "a score for each sequence and model")
    return corpus.joined(functools.partial(_score_sequences, models, n_jobs))


def score_states(
    models: Sequence[EmittingModel],
    X: Any,
    n_jobs: int | None = None,
    *,
    lengths: ArrayLike | None = None,
) -> Any:
    """(frames, states of all models) emission log-likelihoods. A mixture has one state."""
    corpus = _read(models, X, lengths)
    sizes = [len(getattr(model, "startprob_", [1])) for model in models]
    require_memory(8 * corpus.n_frames * sum(sizes), "a score for each frame and state")
    score = functools.partial(_score_frames, models, sizes, n_jobs)
    return corpus.like_input(corpus.joined(score))


def _score_sequences(
    models: Sequence[ChainModel], n_jobs: int | None, part: Sequences, _: None
) -> np.ndarray:
    if not all(model._rule.is_plain for model in models):
        return np.hstack(
            [model._sequence_scores(model._get_parameters(), part) for model in models]
        )
    scores, threads = np.empty((len(part), len(models))), kernel_threads(n_jobs)
    for indices, emission in _stack_alike(models, part):
        starts = np.concatenate([models[index].startprob_ for index in indices])
        chain = starts, [models[index].transmat_ for index in indices], False
        scores[:, indices] = core.native.forward(part.data, emission, chain, threads, False, False)[
            0
        ]
    return scores


def _score_frames(
    models: Sequence[EmittingModel], sizes: list[int], n_jobs: int | None, part: Sequences, _: None
) -> np.ndarray:
    groups, threads = _stack_alike(models, part), kernel_threads(n_jobs)
    blocks = [core.native.emission_scores(part.data, emission, threads) for _, emission in groups]
    if len(blocks) == 1:
        return blocks[0]
    owners = np.concatenate([np.repeat(indices, np.take(sizes, indices)) for indices, _ in groups])
    return np.hstack(blocks).take(np.argsort(owners, kind="stable"), axis=1)


def _read(models: Sequence[EmittingModel], X: Any, lengths: ArrayLike | None) -> Corpus:
    if len(models) == 0:
        raise ValueError("models is empty")
    if len({_reading(model) for model in models}) > 1:
        raise ValueError(
            "the models read different columns or categories: train them from one model's shared()"
        )
    for model in models:
        X, lengths = model._read(X, lengths)[1], None
    return X


def _reading(model: EmittingModel) -> Any:
    reader = getattr(model, "reader_", None)
    return reader and (reader.names, *((at, *own) for at, own in reader.categories.items()))


def _stack_alike(
    models: Sequence[EmittingModel], part: Sequences
) -> list[tuple[list[int], tuple[Factor, ...]]]:
    """Groups of models, each with the emission argument for all its states."""
    groups: dict[Any, dict[int, tuple[Factor, ...]]] = {}
    for index, model in enumerate(models):
        factors = tuple(map(_untied, model._family.factors(model._get_parameters(), part)))
        key = tuple(
            item.shape[1:] if isinstance(item, np.ndarray) else item
            for factor in factors
            for item in factor
        )
        groups.setdefault(key, {})[index] = factors
    return [
        (list(group), tuple(map(_stack, zip(*group.values(), strict=True))))
        for group in groups.values()
    ]


def _untied(factor: Factor) -> Factor:
    if factor[0] != "gaussians":
        return factor
    *head, means, covariances, name = factor
    return *head, means, *covariance_type(name).untie(covariances, means.shape)


def _stack(alike: tuple[Factor, ...]) -> Factor:
    return tuple(
        np.concatenate(items) if isinstance(items[0], np.ndarray) else items[0]
        for items in zip(*alike, strict=True)
    )
