"""Several models in one kernel call, which reads and expands each frame only once."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences
from adahmm._support.resources import kernel_threads, require_memory
from adahmm.emissions.covariances import covariance_type
from adahmm.emissions.factors import Factor, Gaussians
from adahmm.kernels import KernelChain
from adahmm.models.composed import HMM
from adahmm.models.estimator import EMEstimator
from adahmm.models.inference import sequence_scores
from adahmm.models.model import Model


def score_bank(
    models: Sequence[HMM], X: Any, n_jobs: int | None = None, *, lengths: ArrayLike | None = None
) -> np.ndarray:
    """(sequences, models) log-likelihoods. Models of one kind and size take one kernel call."""
    bank, corpus = _read(models, X, lengths)
    require_memory(8 * len(corpus) * len(bank), "a score for each sequence and model")
    return corpus.joined(functools.partial(_score_sequences, bank, n_jobs))


def score_states(
    models: Sequence[EMEstimator],
    X: Any,
    n_jobs: int | None = None,
    *,
    lengths: ArrayLike | None = None,
) -> Any:
    """(frames, states of all models) emission log-likelihoods. A mixture has one state."""
    bank, corpus = _read(models, X, lengths)
    sizes = [len(model.parameters.get("startprob", [1])) for model in bank]
    require_memory(8 * corpus.n_frames * sum(sizes), "a score for each frame and state")
    return corpus.like_input(corpus.joined(functools.partial(_score_frames, bank, sizes, n_jobs)))


def _score_sequences(bank: list[Model], n_jobs: int | None, part: Sequences, _: None) -> np.ndarray:
    if not all(model.chain.is_plain and not model.first_state for model in bank):
        return np.column_stack([sequence_scores(model, part) for model in bank])
    scores, threads = np.empty((len(part), len(bank))), kernel_threads(n_jobs)
    for indices, factors in _stack_alike(bank, part):
        each = [bank[index].parameters for index in indices]
        starts = np.concatenate([p["startprob"] for p in each])
        chain = KernelChain(starts, [p["transmat"] for p in each])
        scores[:, indices], _filtered = core.native.forward(
            part, factors, chain, threads, False, False
        )
    return scores


def _score_frames(
    bank: list[Model], sizes: list[int], n_jobs: int | None, part: Sequences, _: None
) -> np.ndarray:
    groups, threads = _stack_alike(bank, part), kernel_threads(n_jobs)
    blocks = [core.native.emission_scores(part, factors, threads) for _, factors in groups]
    if len(blocks) == 1:
        return blocks[0]
    owners = np.concatenate([np.repeat(indices, np.take(sizes, indices)) for indices, _ in groups])
    return np.hstack(blocks).take(np.argsort(owners, kind="stable"), axis=1)


def _read(
    estimators: Sequence[EMEstimator], X: Any, lengths: ArrayLike | None
) -> tuple[list[Model], Corpus]:
    if len(estimators) == 0:
        raise ValueError("models is empty")
    if len(set(map(_reading, estimators))) > 1:
        raise ValueError(
            "the models read different columns or categories: train them from one model's shared()"
        )
    bank = []
    for estimator in estimators:
        (model, X), lengths = estimator._read(X, lengths), None
        bank.append(model)
    return bank, X


def _reading(estimator: EMEstimator) -> Any:
    reader = getattr(estimator, "reader_", None)
    levels = getattr(getattr(estimator, "indicators_", None), "levels", {})
    labels = (*levels.items(), *(reader.categories.items() if reader else ()))
    return (
        reader and reader.names,
        getattr(estimator, "id_column", None),
        *((at, *own) for at, own in labels),
    )


def _stack_alike(bank: list[Model], part: Sequences) -> list[tuple[list[int], tuple[Factor, ...]]]:
    """Groups of models, each with the factors of all its states."""
    groups: dict[Any, dict[int, tuple[Factor, ...]]] = {}
    for index, model in enumerate(bank):
        factors = tuple(map(_untied, model.factors(part)))
        groups.setdefault(tuple(map(_outline, factors)), {})[index] = factors
    return [
        (list(group), tuple(map(_stack, zip(*group.values(), strict=True))))
        for group in groups.values()
    ]


def _untied(factor: Factor) -> Factor:
    if not isinstance(factor, Gaussians) or factor.covariance_type != "tied":
        return factor
    covariances, name = covariance_type("tied").untie(factor.covariances, factor.means.shape)
    return factor._replace(covariances=covariances, covariance_type=name)


def _outline(factor: Factor) -> tuple[Any, ...]:
    """What factors must have in common to be stacked."""
    return tuple(
        item.shape[1:]
        if type(item) is np.ndarray
        else _outline(item)
        if type(item) is Gaussians
        else item
        for item in factor
    )


def _stack(alike: Sequence[Any]) -> Any:
    """One factor, or one of its fields, with the states of all."""
    if isinstance(alike[0], np.ndarray):
        return np.concatenate(alike)
    if isinstance(alike[0], Factor):
        return type(alike[0])(*map(_stack, zip(*alike, strict=True)))
    return alike[0]
