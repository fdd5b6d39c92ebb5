"""A linear discriminant of classes and phases, steadied by the unlabelled frames."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from adahmm._support.types import Booleans, Floats, Integers, Singles
from adahmm.events.auto.options import Options
from adahmm.events.means import observed_mean
from adahmm.events.scoring.evidence import N_PHASES


class Discriminant:
    """Holds what every fold's model shares."""

    def __init__(
        self,
        general: Singles,
        recordings: Integers,
        ridge: Floats,
        n_classes: int,
        options: Options,
    ) -> None:
        """`general` is (columns, rows) from all the data, with the rows sorted by `recordings`."""
        self._centre = observed_mean(general, axis=1).astype(np.float32)[:, None]
        self._n_classes, self._options = n_classes, options
        self._diagonal = (options.diagonal_share + ridge).astype(np.float32)
        rows, _ = self._centred(general)
        firsts, counts = np.unique(recordings, return_index=True, return_counts=True)[1:]
        means = np.add.reduceat(rows, firsts, axis=1) / np.sqrt(counts, dtype=np.float32)
        between = np.float32(np.sqrt(options.recording_share / max(options.general_share, 1e-9)))
        rows = np.hstack([rows, between * means])
        self._steadying = rows @ rows.T * np.float32(options.general_share / len(recordings))

    def fit(
        self, columns: Singles, labels: Integers, weights: Singles, subsets: list[Integers]
    ) -> list[tuple[Singles, Singles, Singles]]:
        """(weights, absent, bias) for each subset of the rows, and last for all of them."""
        centred, is_missing = self._centred(columns)
        roots = np.sqrt(weights)
        members = np.eye(self._n_classes * N_PHASES, dtype=np.float32)[labels] * roots[:, None]
        centred *= roots
        # Missing values take their class's mean, and so add no spread.
        if (has_gap := is_missing.any(axis=0)).any():
            gaps, own_roots = is_missing[:, has_gap], roots[has_gap]
            seen = (roots * ~has_gap) @ members + (~gaps * own_roots) @ members[has_gap]
            means = centred @ members / seen.clip(1e-12)
            centred[:, has_gap] += gaps * own_roots * means[:, labels[has_gap]]

        def sums(chosen: Integers) -> list[Singles]:
            own, marks = centred.take(chosen, axis=1), members[chosen]
            return [own @ own.T, marks.T @ own.T, np.sum(marks**2, axis=0)]

        everything = np.arange(len(labels))
        hidden = [np.setdiff1d(everything, subset, assume_unique=True) for subset in subsets]
        parts = [
            sums(chosen) for chosen in (*hidden, np.setdiff1d(everything, np.concatenate(hidden)))
        ]
        totals = [np.sum(each, axis=0) for each in zip(*parts, strict=True)]
        rests = [
            [total - own for total, own in zip(totals, part, strict=True)] for part in parts[:-1]
        ]
        return [self._solve(*statistics) for statistics in (*rests, totals)]

    def _centred(self, columns: Singles) -> tuple[Singles, Booleans]:
        """With zeros for the missing values; and where those were."""
        centred = columns - self._centre
        is_missing = np.isnan(centred)
        np.copyto(centred, 0, where=is_missing)
        return centred, is_missing

    def _solve(
        self, squares: Singles, sums: Singles, counts: Singles
    ) -> tuple[Singles, Singles, Singles]:
        by_class = sums.reshape(self._n_classes, N_PHASES, -1).sum(axis=1)
        by_class /= counts.reshape(-1, N_PHASES).sum(axis=1, keepdims=True).clip(1e-12)
        is_seen = counts[:, None] > 1e-5 * counts.max()
        means = np.where(is_seen, sums / counts[:, None].clip(1e-12), by_class.repeat(N_PHASES, 0))
        covariance = (squares - sums.T @ means) / counts.sum() + self._steadying
        variances = covariance.diagonal().clip(0) + np.float32(self._options.least_variance)
        covariance *= np.float32(1 - self._options.diagonal_share)
        covariance[np.diag_indices(len(covariance))] += self._diagonal * variances
        factor = cho_factor(covariance.T, overwrite_a=True, check_finite=False)
        weights = np.ascontiguousarray(cho_solve(factor, means.T, check_finite=False).T)
        # A missing column takes no part: it leaves out its share of the bias too.
        absent = weights * (self._centre.T + means / 2)
        return weights, absent, -absent.sum(axis=1)
