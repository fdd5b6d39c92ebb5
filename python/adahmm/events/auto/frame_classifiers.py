"""The members of the default method's ensemble. Each gives (rows, classes) probabilities."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from adahmm._support.resources import thread_count
from adahmm._support.types import Integers, Rows
from adahmm.events.scoring import (
    Average,
    Columns,
    Log,
    LogSumGroups,
    Softmax,
    Standardise,
    StateScores,
    Step,
    Steps,
    Trees,
)
from adahmm.models import GaussianHMM

# Features are correlated and models are rough, so raw likelihoods are far too sure of themselves.
_TEMPERATURE = 4.0
_TOWARDS_SPHERE = 0.3
_LEAST_VARIANCE = 1e-3
_N_TREES = 40


def bank_votes(banks: list[GaussianHMM], columns: tuple[int, int], n_classes: int) -> Step:
    """The mean vote of banks that each hold the states of every class in turn."""
    by_class: list[Step] = [LogSumGroups(n_classes), Softmax(_TEMPERATURE)]
    votes = Average([Steps([StateScores([bank]), *by_class]) for bank in banks])
    return Steps([Columns(*columns), votes])


def fit_discriminant(groups: list[Rows], own_share: float, freedom: float | None) -> Step:
    """One full-covariance density per class, over the leading columns that `groups` have.

    Each covariance is `own_share` its own, and the rest shared by all. With degrees of `freedom`,
    the densities have the heavy tails of Student's t.
    """
    means = np.array([rows.mean(axis=0, dtype=np.float64) for rows in groups])
    centred = [rows - mean for rows, mean in zip(groups, means, strict=True)]
    own = np.array([np.einsum("ni,nj->ij", rows, rows) / len(rows) for rows in centred])
    shared = np.average(own, axis=0, weights=np.sqrt([len(rows) for rows in groups]))
    sphere = max(shared.diagonal().mean(), _LEAST_VARIANCE) * np.eye(len(shared))
    shared += _TOWARDS_SPHERE * (sphere - shared)
    size, width = means.shape
    gaussians = GaussianHMM.from_params(
        np.full(size, 1 / size),
        np.eye(size),
        np.ones((size, 1)),
        means[:, None],
        (shared + own_share * (own - shared))[:, None],
        covariance_type="full",
    )
    steps: list[Step] = [Columns(0, width), StateScores([gaussians])]
    if freedom is not None:
        peaks, power = gaussians.score_frames(means).diagonal(), (width + freedom) / 2
        steps += [Standardise(peaks.copy(), -freedom / 2), Log(1.0)]
        steps += [Standardise(peaks / power, -1 / power)]
    return Steps([*steps, Softmax(_TEMPERATURE)])


def grow_forest(rows: Rows, labels: Integers, seed: int, n_jobs: int | None) -> Trees:
    """Extremely randomised trees. Every class from 0 up must be among `labels`."""
    forest = ExtraTreesClassifier(
        _N_TREES, class_weight="balanced", random_state=seed, n_jobs=thread_count(n_jobs)
    )
    return Trees.of(forest.fit(rows, labels))
