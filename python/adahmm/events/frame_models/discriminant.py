"""Linear discriminant analysis of classes and phases, regularised by the unlabelled frames.

The covariance is that within classes, plus shares of the covariance of all frames and of that
between recordings, shrunk toward its diagonal. So a direction in which the data varies for other
reasons than its class counts for little, even if the few labels do not show that.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from adahmm._support.types import Booleans, Floats, Integers, Singles
from adahmm.events.data.means import observed_mean
from adahmm.events.decoding.chain import N_PHASES
from adahmm.events.frame_models.coverage import Coverage, nearest_mixture, unlabelled_class
from adahmm.events.frame_models.training_set import TrainingSet
from adahmm.storage import stored


@stored("scoring.LinearModel")
@dataclass(frozen=True)
class LinearModel:
    """Output k is `bias[k] + weights[k] @ x`, in which a missing x[c] adds `absent[k, c]`."""

    weights: Singles  # (outputs, columns)
    absent: Singles
    bias: Singles

    def __call__(self, columns: Singles) -> Singles:
        """(rows, outputs), for the few (columns, rows) that training looks at."""
        is_missing = np.isnan(columns.T)
        seen = np.where(is_missing, 0, columns.T) @ self.weights.T + self.bias
        return seen + is_missing @ self.absent.T if is_missing.any() else seen


class Discriminants(NamedTuple):
    models: list[LinearModel]  # for each subset; the outputs of `coverage` follow the logits
    inverse_temperature: float
    coverage: Coverage
    shares: Floats  # (classes,) of all frames, by matching their mean


class _Solution(NamedTuple):
    model: LinearModel
    mixture: Floats  # (labels,), of the means, that is nearest to the mean of all frames


class _Moments(NamedTuple):
    """Weighted sums over some rows."""

    squares: Singles  # (columns, columns)
    sums: Singles  # (labels, columns)
    counts: Singles  # (labels,)


def fit_discriminants(training: TrainingSet) -> Discriminants:
    general = training.columns_at(training.anywhere)
    centre = observed_mean(general, axis=1).astype(np.float32)[:, None]
    regulariser = _unlabelled_covariance(training, general)
    solved = [_solve(each, centre, regulariser, training) for each in _moments(training, centre)]
    models, mixtures = zip(*solved, strict=True)
    shares = np.mean(mixtures, axis=0).reshape(training.task.n_classes, -1).sum(axis=1)
    inverse_temperature = training.inverse_temperature(
        lambda fold, rows: models[fold](training.columns[:, rows])
    )

    # The score of an unlabelled class points from the nearest mixture to the mean of all frames.
    away = np.array([-mixture @ model.weights for model, mixture in solved], np.float32)
    directions, bias, credence = _log_odds_along(away, general, centre, shares, training)
    lost = _lost_separations(training)
    extended = [
        LinearModel(
            np.vstack([model.weights, own, 0 * lost]),
            np.vstack([model.absent, own * centre.T, lost]),
            np.concatenate([model.bias, bias - own @ centre, 0 * lost[:, 0]]),
        )
        for model, own in zip(models, directions, strict=True)
    ]
    coverage = Coverage(credence, lost.sum(axis=1) + 1e-6, training.channels.pairs)
    return Discriminants(extended, inverse_temperature, coverage, shares)


def _log_odds_along(
    away: Singles, general: Singles, centre: Singles, shares: Floats, training: TrainingSet
) -> tuple[Singles, float, float]:
    """Each subset's direction, scaled to the log odds of an unlabelled class; the bias; and the
    credence in such a class. A background already is one."""
    if training.task.background is not None or not training.folds.is_hidden.any():
        return 0 * away, 0.0, 0.0
    anywhere = away @ _centred(general, centre)[0]
    scales = anywhere.std(axis=1, keepdims=True) + 1e-9
    away, anywhere, (rows, folds) = away / scales, anywhere / scales, training.judged_rows()
    held_out = (away @ _centred(training.columns[:, rows], centre)[0])[folds, np.arange(len(rows))]
    codes, events = training.codes[rows], training.examples.owners[rows]
    weights = (shares[codes] + 0.1 / len(shares)) / np.bincount(codes)[codes]
    groupings = [events]
    if len(training.timeline.recordings) > 1:
        groupings.append(training.timeline.recording_of(training.events.starts)[events])
    slope, bias, credence = unlabelled_class(
        anywhere[:-1], held_out, weights, groupings, training.options.unseen_log_odds
    )
    return slope * away, bias, credence


def _lost_separations(training: TrainingSet) -> Singles:
    """(pairs of classes, columns). A feature is lost as far as the means of its windows are."""
    windows, separations = training.channels.windows, training.channels.separations
    is_mean = windows.column_kinds == "mean"
    lost = np.zeros((len(separations), len(is_mean)), np.float32)
    by_window = np.pad(separations, [(0, 0), (0, len(windows.contrasts))])
    count = is_mean.sum() // by_window.shape[1]
    weights = np.arange(count) / np.arange(count).sum()  # a wide window bridges a brief gap
    lost[:, is_mean] = np.kron(weights, by_window)
    return lost


def _centred(columns: Singles, centre: Singles) -> tuple[Singles, Booleans]:
    """With zeros for the missing values; and where those were."""
    centred = columns - centre
    is_missing = np.isnan(centred)
    np.copyto(centred, 0, where=is_missing)
    return centred, is_missing


def _unlabelled_covariance(training: TrainingSet, general: Singles) -> Singles:
    """general_share * Cov(frames) + recording_share * Cov(their recordings' means).

    The frames keep their offsets, since a feature that needs a large one is never quite right.
    """
    options, timeline, windows = training.options, training.timeline, training.channels.windows
    recordings, general = timeline.recording_of(training.anywhere), general.copy()
    is_mean = windows.column_kinds == "mean"
    shifts = (timeline.offsets / timeline.scaling.scale).T[list(windows.features)]
    shifts = np.pad(shifts, [(0, len(windows.contrasts)), (0, 0)]).astype(np.float32)
    general[is_mean] += np.tile(shifts[:, recordings], (is_mean.sum() // len(shifts), 1))
    general = _centred(general, observed_mean(general, axis=1).astype(np.float32)[:, None])[0]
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
) -> _Solution:
    """weights = inverse(covariance) @ mean, for each class and phase."""
    (squares, sums, counts), options, channels = moments, training.options, training.channels
    by_class = sums.reshape(training.task.n_classes, N_PHASES, -1).sum(axis=1)
    by_class /= counts.reshape(-1, N_PHASES).sum(axis=1, keepdims=True).clip(1e-12)
    is_seen = counts[:, None] > 1e-5 * counts.max()
    means = np.where(is_seen, sums / counts[:, None].clip(1e-12), by_class.repeat(N_PHASES, 0))
    covariance = (squares - sums.T @ means) / counts.sum() + regulariser
    variances = covariance.diagonal().clip(0) + np.float32(channels.windows.least_variance)
    # Long windows and channels of little relevance are shrunk the most.
    ridge = channels.width_cost + options.least_relevance / channels.relevance
    covariance *= np.float32(1 - options.diagonal_share)
    diagonal = (options.diagonal_share + ridge).astype(np.float32) * variances
    covariance[np.diag_indices(len(covariance))] += diagonal
    factor = cho_factor(covariance.T, overwrite_a=True, check_finite=False)
    weights = np.ascontiguousarray(cho_solve(factor, means.T, check_finite=False).T)
    # A missing column takes no part: it leaves out its share of the bias too.
    absent = weights * (centre.T + means / 2)
    model = LinearModel(weights, absent, -absent.sum(axis=1))
    return _Solution(model, nearest_mixture((means @ weights.T).astype(np.float64)))
