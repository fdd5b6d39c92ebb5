"""Trains and scores the members of a bank: adahmm's own HMMs, or any estimator like them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from adahmm._data.scaling import Standardiser
from adahmm._data.sequences import Sequences
from adahmm._support.checks import check_number
from adahmm._support.types import Floats, Integers
from adahmm.emissions.covariances import covariance_type
from adahmm.models import CategoricalHMM, GaussianHMM, GaussianMixture, score_bank

# A class model meets other classes' data, and needs wider floors than a model on its own.
VARIANCE_FLOOR = 1e-2
EMISSION_FLOOR = 5e-2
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


def unseen_features(sequences: Sequences) -> Integers:
    """The features that are NaN in every frame."""
    return np.flatnonzero(np.isnan(sequences.concatenate()).all(axis=0))


def is_native(model: Any) -> bool:
    """Whether the kernels may stand in for the model's methods. A subclass may override those."""
    return type(model) in (GaussianHMM, CategoricalHMM)


def check_template(hmm: Any) -> None:
    if isinstance(hmm, GaussianMixture):
        raise ValueError(f"hmm is {hmm!r}: for a mixture per class, write GaussianHMM(1, n_mix)")
    if isinstance(hmm, type) or not (hasattr(hmm, "fit") and hasattr(hmm, "score_sequences")):
        raise ValueError(
            "hmm must be a model with fit(X, sample_weight=) and score_sequences(X), such as "
            f"adahmm.GaussianHMM(3), not {hmm!r}"
        )


class Trainer:
    """Fits members that share a floor and an alphabet, drawn from all classes' `sequences`.

    Each member gets a seed of its own. `report` is told how many more members are done.
    """

    def __init__(
        self,
        hmm: Any,
        sequences: Sequences,
        rng: np.random.Generator,
        n_jobs: int | None,
        report: Callable[[int], Any],
    ) -> None:
        self.rng, self.n_jobs, self.report = rng, n_jobs, report
        self.pooled = Standardiser.of(sequences, FURTHEST)
        self.template = template = clone(hmm, safe=False)
        if isinstance(hmm, GaussianHMM) and np.ndim(hmm.variance_floor) == 0:
            fraction = check_number("variance_floor", hmm.variance_floor)
            if fraction == GaussianHMM().variance_floor:
                fraction = VARIANCE_FLOOR
            template.variance_floor = max(fraction, 1e-20) * self.pooled.scale**2
        if isinstance(hmm, CategoricalHMM):
            if hmm.emission_floor == CategoricalHMM().emission_floor:
                template.emission_floor = EMISSION_FLOOR
            if hmm.n_symbols is None and "emissionprob" not in (hmm.init or ()):
                template.n_symbols = int(np.nanmax(sequences.concatenate(), initial=0)) + 1

    def for_features(self, sequences: Sequences) -> "Trainer":
        """A trainer of Gaussian members on other features, which need a floor of their own."""
        template = clone(self.template).set_params(variance_floor=VARIANCE_FLOOR)
        return Trainer(template, sequences, self.rng, self.n_jobs, self.report)

    def fit(self, template: Any, sequences: Sequences, weights: Floats) -> Any:
        member = clone(template, safe=False)
        if hasattr(member, "random_state"):
            member.random_state = int(self.rng.integers(2**31))
        if is_native(member):
            member.n_jobs, member.verbose = self.n_jobs, False
        member.fit(sequences if is_native(member) else list(sequences), sample_weight=weights)
        if isinstance(member, GaussianHMM) and not member.init:
            self.cover_unseen_features(member, sequences)
        self.report(1)
        return member

    def cover_unseen_features(self, member: GaussianHMM, sequences: Sequences) -> None:
        """Where a class never showed a feature, expect of it what all classes show."""
        unseen = unseen_features(sequences)
        member.means_[..., unseen] = np.nan_to_num(self.pooled.centre[unseen])
        feature_axes = covariance_type(member.covariance_type).feature_axes
        if feature_axes:
            diagonal: Any = (..., *[unseen] * feature_axes)
            member.covariances_[diagonal] = self.pooled.scale[unseen] ** 2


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
