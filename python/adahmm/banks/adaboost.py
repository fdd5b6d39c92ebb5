"""AdaBoost for banks of classifiers, after Foo, Lian and Dong (2004).

The numbered steps are those of docs/paper-visemes.md.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp

from adahmm._data.sequences import Sequences
from adahmm._support.types import Floats, Integers
from adahmm.banks.calibration import IMPOSSIBLE, as_vote, typical_margin
from adahmm.banks.members import Trainer, TrainingSet, score_members
from adahmm.banks.rival_scores import RivalScores
from adahmm.storage import stored

COMBINERS = ("log-likelihood", "likelihood")


@stored("WeightedBanks")
@dataclass
class WeightedBanks:
    """A bank of members for each class, with each member's error and unnormalised weight."""

    banks: list[list[Any]]
    errors: list[Floats]
    weights: list[Floats]
    combiner: str
    margin: float
    furthest_behind: float = IMPOSSIBLE

    def scores(self, sequences: Sequences, n_jobs: int | None) -> Floats:
        """(R, n, K) each bank's combined log-likelihood, from its first 1, 2... R members."""
        sizes = [len(bank) for bank in self.banks]
        members = [member for bank in self.banks for member in bank]
        by_bank = np.split(score_members(members, sequences, n_jobs), np.cumsum(sizes)[:-1], axis=1)
        stages = [
            [
                combine(scores[:, :size], weights[:size], self.combiner)
                for scores, weights in zip(by_bank, self.weights, strict=True)
            ]
            for size in range(1, max(sizes) + 1)
        ]
        return np.array(stages).transpose(0, 2, 1)

    def staged_votes(self, scores: Floats, lengths: Integers) -> list[Floats]:
        """For each round, the one vote (1, n, K) of the banks as far as that round."""
        return [
            as_vote(stage, lengths, self.margin, self.furthest_behind)[None] for stage in scores
        ]


def normalised(weights: Floats) -> Floats:
    """Weights that sum to 1. If no member has earned any, all count alike."""
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))


def combine(scores: Floats, weights: Floats, combiner: str) -> Floats:
    """(n,) one bank's log-likelihood from its members' (n, members)."""
    weights = normalised(weights)
    scores, weights = scores[:, weights > 0], weights[weights > 0]
    if combiner == "likelihood":
        return logsumexp(scores + np.log(weights), axis=1)
    return np.sum(scores * weights, axis=1)


def train_adaboost(
    trainer: Trainer, data: TrainingSet, n_rounds: int = 1, combiner: str = COMBINERS[0]
) -> WeightedBanks:
    """Banks of up to `n_rounds` members. One round is the classifier with one model per class."""
    template = trainer.template
    classes = data.by_class()
    banks = [[trainer.fit(template, own.sequences, own.weights)] for own in classes]  # step 1
    first_scores = score_members([bank[0] for bank in banks], data.sequences, trainer.n_jobs)
    rivals = RivalScores(data.labels, first_scores, data.weights)
    for k, (bank, own) in enumerate(zip(banks, classes, strict=True)):
        while len(bank) < n_rounds:
            distribution = rivals.next_distribution(k)  # steps 4 and 5
            if distribution is None:
                break
            member = trainer.fit(template, own.sequences, distribution * own.weights.sum())  # 2
            scores = score_members([member], data.sequences, trainer.n_jobs)[:, 0]
            if not rivals.admit(k, scores, distribution):  # step 3
                break
            bank.append(member)
    return WeightedBanks(
        banks,
        [rivals.errors(k) for k in range(len(banks))],
        [rivals.weights(k) for k in range(len(banks))],
        combiner,
        typical_margin(first_scores, data.labels, data.sequences.lengths),
    )
