"""Trains and scores the members of a bank: adahmm's own HMMs, or any estimator like them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from adahmm._data.scaling import Standardiser
from adahmm._data.sequences import Sequences
from adahmm._data.spread import even_positions
from adahmm._support.checks import check_number
from adahmm._support.types import Floats, Integers
from adahmm.banks.floors import EMISSION_FLOOR, VARIANCE_FLOOR, shared_floor
from adahmm.banks.templates import is_native, variant_of
from adahmm.emissions.covariances import covariance_type
from adahmm.models import HMM, GaussianHMM, score_bank

FURTHEST = 12.0  # deviations, within which outliers are held for clustering and projecting


@dataclass
class TrainingSet:
    """Sequences with (n,) class numbers, none of them unused, and (n,) weights."""

    sequences: Sequences
    labels: Integers
    weights: Floats

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    def take(self, indices: Integers) -> "TrainingSet":
        """Some of the sequences. The classes that remain are numbered anew, in the same order."""
        labels = np.unique(self.labels[indices], return_inverse=True)[1]
        return TrainingSet(self.sequences.take(indices), labels, self.weights[indices])

    def by_class(self) -> list["TrainingSet"]:
        return [self.take(np.flatnonzero(self.labels == k)) for k in range(self.n_classes)]

    def spread_evenly(self, n_frames: int) -> Integers:
        """The indices of sequences with about `n_frames` frames in all, from every class."""
        count = math.ceil(len(self.labels) * n_frames / self.sequences.n_frames)
        by_class = np.argsort(self.labels, kind="stable")
        firsts = np.unique(self.labels, return_index=True)[1]
        return np.union1d(firsts, by_class[even_positions(len(by_class), count)])


def unseen_features(sequences: Sequences) -> Integers:
    """The features that are NaN in every frame."""
    unseen = np.flatnonzero(np.isnan(sequences[0]).all(axis=0))
    return (
        unseen[np.isnan(sequences.concatenate()[:, unseen]).all(axis=0)] if len(unseen) else unseen
    )


class Trainer:
    """Fits members that share a floor and an alphabet, drawn from all classes' `data`.

    Each member gets a seed of its own. `report` is told how many more members are done.
    `effort` is the share of the usual steps for which members are trained against their rivals.
    """

    effort = 1.0

    def __init__(
        self,
        hmm: Any,
        data: TrainingSet,
        rng: np.random.Generator,
        n_jobs: int | None,
        report: Callable[[int], Any],
    ) -> None:
        self.rng, self.n_jobs, self.report = rng, n_jobs, report
        sequences = data.sequences
        self.pooled = Standardiser.of(sequences, FURTHEST)
        self.template = template = clone(hmm, safe=False)
        if isinstance(hmm, GaussianHMM) and hmm.variance_floor is None:
            classes = [own.sequences for own in data.by_class()]
            template.variance_floor = shared_floor(classes, self.pooled.scale**2)
        elif isinstance(hmm, GaussianHMM) and np.ndim(template.variance_floor) == 0:
            fraction = check_number("variance_floor", hmm.variance_floor)
            template.variance_floor = max(fraction, 1e-20) * self.pooled.scale**2
        elif isinstance(hmm, HMM) and not isinstance(hmm, GaussianHMM):
            self.template = hmm.shared(sequences, emission_floor=EMISSION_FLOOR)

    def for_features(self, data: TrainingSet) -> "Trainer":
        """A trainer of Gaussian members on other features, which need a floor of their own."""
        template = variant_of(self.template, variance_floor=VARIANCE_FLOOR)
        return Trainer(template, data, self.rng, self.n_jobs, self.report)

    def fit(self, template: Any, sequences: Sequences, weights: Floats) -> Any:
        member = variant_of(template) if is_native(template) else clone(template, safe=False)
        if hasattr(member, "random_state"):
            member.random_state = int(self.rng.integers(2**31))
        if is_native(member):
            # A bank fits many members, and their likeliest fit is not what tells classes apart.
            member.n_jobs, member.verbose, member.search = self.n_jobs, False, False
        member.fit(sequences if is_native(member) else list(sequences), sample_weight=weights)
        if isinstance(member, GaussianHMM) and not member.init:
            self.cover_unseen_features(member, sequences)
        self.report(1)
        return member

    def cover_unseen_features(self, member: GaussianHMM, sequences: Sequences) -> None:
        """Where a class never showed a feature, expect of it what all classes show."""
        unseen = unseen_features(sequences)
        member.means_[..., unseen] = np.nan_to_num(self.pooled.centre[unseen])
        kind = covariance_type(member.covariance_type)
        kind.set_variances(member.covariances_, unseen, self.pooled.scale[unseen] ** 2)


def score_members(members: Sequence[Any], sequences: Sequences, n_jobs: int | None) -> Floats:
    """(n, members) log-likelihoods."""
    if is_native(members[0]):
        return score_bank(members, sequences, n_jobs)
    arrays = list(sequences)
    scores = np.array([member.score_sequences(arrays) for member in members], np.float64).T
    if scores.shape != (len(arrays), len(members)) or not (scores < np.inf).all():
        raise ValueError(
            f"score_sequences of hmm must give a log-likelihood for each of the {len(arrays)} "
            f"sequences, and neither NaN nor +inf, but gave {scores.T}"
        )
    return scores
