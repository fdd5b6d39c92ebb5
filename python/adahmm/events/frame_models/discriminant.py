"""Linear discriminant analysis of classes and phases, regularised by the unlabelled frames.

The covariance is that within classes, plus shares of the covariance of all frames and of that
between recordings, shrunk toward its diagonal. So a direction in which the data varies for other
reasons than its class counts for little, even if the few labels do not show that.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax

from adahmm._support.types import Booleans, Integers, Singles
from adahmm.events.data.means import observed_mean
from adahmm.events.decoding.chain import N_PHASES
from adahmm.events.frame_models.training_set import TrainingSet
from adahmm.storage import stored

_INVERSE_TEMPERATURES = 2 ** np.arange(-7, 2, 0.5)
_MOST_JUDGED = 600  # held-out rows


@stored("scoring.LinearModel")
@dataclass(frozen=True)
class LinearModel:
    """Output k is `bias[k] + weights[k] @ x`, in which a missing x[c] adds `absent[k, c]`."""

    weights: Singles  # (outputs, columns)
    absent: Singles
    bias: Singles


class _Moments(NamedTuple):
    """Weighted sums over some rows."""

    squares: Singles  # (columns, columns)
    sums: Singles  # (labels, columns)
    counts: Singles  # (labels,)


def fit_discriminants(training: TrainingSet) -> list[LinearModel]:
    general = training.columns_at(training.anywhere)
    centre = observed_mean(general, axis=1).astype(np.float32)[:, None]
    regulariser = _unlabelled_covariance(_centred(general, centre)[0], training)
    return [_solve(each, centre, regulariser, training) for each in _moments(training, centre)]


def best_inverse_temperature(training: TrainingSet, models: list[LinearModel]) -> float:
    """The factor on the logits under which the classes of held-out examples are likeliest."""
    folds, owners = training.folds, training.examples.owners
    is_hidden = folds.is_hidden[owners]
    rows = np.flatnonzero(is_hidden | (not is_hidden.any()))
    rows = rows[:: -(-len(rows) // _MOST_JUDGED)]
    logits = np.empty((len(rows), training.phase_shares.size), np.float32)
    for fold, model in enumerate(models[: folds.count]):
        mine = folds.fold[owners[rows]] == fold
        x = training.columns[:, rows[mine]].T
        logits[mine] = (
            np.nan_to_num(x) @ model.weights.T + np.isnan(x) @ model.absent.T + model.bias
        )
    shares = softmax(_INVERSE_TEMPERATURES.astype(np.float32)[:, None, None] * logits, axis=2)
    by_class = shares.reshape(len(shares), len(rows), -1, N_PHASES)
    own = by_class[:, np.arange(len(rows)), training.codes[rows]].sum(axis=2)
    likelihoods = np.log(own + 0.02 / training.task.n_classes).sum(axis=1)
    best = float(_INVERSE_TEMPERATURES[likelihoods.argmax()])
    return best if is_hidden.any() else min(best, training.options.blind_inverse_temperature)


def _centred(columns: Singles, centre: Singles) -> tuple[Singles, Booleans]:
    """With zeros for the missing values; and where those were."""
    centred = columns - centre
    is_missing = np.isnan(centred)
    np.copyto(centred, 0, where=is_missing)
    return centred, is_missing


def _unlabelled_covariance(general: Singles, training: TrainingSet) -> Singles:
    """general_share * Cov(frames) + recording_share * Cov(their recordings' means)."""
    options, recordings = training.options, training.timeline.recording_of(training.anywhere)
    _, firsts, counts = np.unique(recordings, return_index=True, return_counts=True)
    means = np.add.reduceat(general, firsts, axis=1) / np.sqrt(counts, dtype=np.float32)
    between = np.float32(np.sqrt(options.recording_share / max(options.general_share, 1e-9)))
    rows = np.hstack([general, between * means])
    return rows @ rows.T * np.float32(options.general_share / len(recordings))


def _moments(training: TrainingSet, centre: Singles) -> list[_Moments]:
    """For each subset. A fold's are those of all rows, less those of the rows hidden from it."""
    labels, roots = training.examples.labels, np.sqrt(training.weights)
    centred, is_missing = _centred(training.columns, centre)
    members = np.eye(training.phase_shares.size, dtype=np.float32)[labels] * roots[:, None]
    centred *= roots
    # Missing values take their class's mean, and so add no spread.
    if (has_gap := is_missing.any(axis=0)).any():
        gaps, own_roots = is_missing[:, has_gap], roots[has_gap]
        seen = (roots * ~has_gap) @ members + (~gaps * own_roots) @ members[has_gap]
        means = centred @ members / seen.clip(1e-12)
        centred[:, has_gap] += gaps * own_roots * means[:, labels[has_gap]]

    def moments(rows: Integers) -> _Moments:
        own, marks = centred.take(rows, axis=1), members[rows]
        return _Moments(own @ own.T, marks.T @ own.T, np.sum(marks**2, axis=0))

    *subsets, everything = training.subsets
    hidden = [np.setdiff1d(everything, subset, assume_unique=True) for subset in subsets]
    parts = [moments(rows) for rows in hidden]
    never_hidden = moments(np.setdiff1d(everything, np.concatenate(hidden)))
    total = _Moments(*(np.sum(each, axis=0) for each in zip(*parts, never_hidden, strict=True)))
    return [*(_Moments(*map(np.subtract, total, part)) for part in parts), total]


def _solve(
    moments: _Moments, centre: Singles, regulariser: Singles, training: TrainingSet
) -> LinearModel:
    """weights = inverse(covariance) @ mean, for each class and phase."""
    (squares, sums, counts), options, channels = moments, training.options, training.channels
    by_class = sums.reshape(training.task.n_classes, N_PHASES, -1).sum(axis=1)
    by_class /= counts.reshape(-1, N_PHASES).sum(axis=1, keepdims=True).clip(1e-12)
    is_seen = counts[:, None] > 1e-5 * counts.max()
    means = np.where(is_seen, sums / counts[:, None].clip(1e-12), by_class.repeat(N_PHASES, 0))
    covariance = (squares - sums.T @ means) / counts.sum() + regulariser
    variances = covariance.diagonal().clip(0) + np.float32(options.least_variance)
    # Long windows and channels of little relevance are shrunk the most.
    ridge = channels.width_cost + options.least_relevance / channels.relevance
    covariance *= np.float32(1 - options.diagonal_share)
    diagonal = (options.diagonal_share + ridge).astype(np.float32) * variances
    covariance[np.diag_indices(len(covariance))] += diagonal
    factor = cho_factor(covariance.T, overwrite_a=True, check_finite=False)
    weights = np.ascontiguousarray(cho_solve(factor, means.T, check_finite=False).T)
    # A missing column takes no part: it leaves out its share of the bias too.
    absent = weights * (centre.T + means / 2)
    return LinearModel(weights, absent, -absent.sum(axis=1))
