"""A linear discriminant of classes and phases, steadied by the unlabelled frames."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from adahmm._support.types import Floats, Integers, Singles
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
        rows = self._centred(general)
        firsts, counts = np.unique(recordings, return_index=True, return_counts=True)[1:]
        means = np.add.reduceat(rows, firsts, axis=1) / np.sqrt(counts, dtype=np.float32)
        between = np.float32(np.sqrt(options.recording_share / max(options.general_share, 1e-9)))
        rows = np.hstack([rows, between * means])
        self._steadying = rows @ rows.T * np.float32(options.general_share / len(recordings))

    def fit(
        self, columns: Singles, labels: Integers, weights: Singles, subsets: list[Integers]
    ) -> list[tuple[Singles, Singles, Singles]]:
        """(weights, absent, bias) for each subset of the rows, and last for all of them."""
        rows, size = self._centred(columns).T, self._n_classes * N_PHASES
        roots = np.sqrt(weights)[:, None]
        members = np.eye(size, dtype=np.float32)[labels] * roots
        # Missing values take their class's mean, and so add no spread.
        if (is_missing := np.isnan(columns).T).any():
            seen = members.T @ (~is_missing * roots)
            rows += is_missing * (members.T @ (rows * roots) / seen.clip(1e-12))[labels]
        rows *= roots

        def sums(chosen: Integers) -> list[Singles]:
            own, marks = rows[chosen], members[chosen]
            return [own.T @ own, marks.T @ own, np.sum(marks**2, axis=0)]

        everything = np.arange(len(rows))
        hidden = [np.setdiff1d(everything, subset, assume_unique=True) for subset in subsets]
        parts = [
            sums(chosen) for chosen in (*hidden, np.setdiff1d(everything, np.concatenate(hidden)))
        ]
        totals = [np.sum(each, axis=0) for each in zip(*parts, strict=True)]
        rests = [
            [total - own for total, own in zip(totals, part, strict=True)] for part in parts[:-1]
        ]
        return [self._solve(*statistics) for statistics in (*rests, totals)]

    def _centred(self, columns: Singles) -> Singles:
        centred = columns - self._centre
        centred[centred != centred] = 0
        return centred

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
