"""The bookkeeping of AdaBoost for banks: best rival scores, errors and member weights."""

from dataclasses import dataclass

import numpy as np

from adahmm._support.types import Floats, Integers

# Six weights of 1/12 need not add up to exactly one half.
ROUNDING = 1e-12


@dataclass
class Entry:
    """One member's record. Both arrays run over the samples of its own class."""

    own_scores: Floats
    distribution: Floats  # the sample weights that it was trained with; they sum to 1

    def error(self, best_rival: Floats) -> float:
        """The weight of the samples on which it does not beat the best rival. A tie is a miss."""
        return float(self.distribution[self.own_scores <= best_rival].sum())

    def weight(self, best_rival: Floats) -> float:
        """1/2 ln((1 - e) / e), and 0 from e = 1/2 on. No error counts as half the least one."""
        lightest = self.distribution[self.distribution > 0].min()
        error = max(self.error(best_rival), lightest / 2)
        return 0.0 if error >= 0.5 - ROUNDING else float(np.log((1 - error) / error) / 2)


class RivalScores:
    """Follows the banks as members join, from each member's scores on the training set alone.

    `first_scores` is (n, K): the score of every sample under each class's first member.
    """

    def __init__(self, labels: Integers, first_scores: Floats, sample_weight: Floats) -> None:
        self.samples = [np.flatnonzero(labels == k) for k in range(first_scores.shape[1])]
        self.entries = [
            [Entry(first_scores[own, k], sample_weight[own] / sample_weight[own].sum())]
            for k, own in enumerate(self.samples)
        ]
        is_own = labels[:, None] == np.arange(len(self.samples))
        self.best_rival = np.where(is_own, -np.inf, first_scores).max(axis=1)

    def errors(self, k: int) -> Floats:
        """The error of each member of class `k` against today's rivals."""
        best_rival = self.best_rival[self.samples[k]]
        return np.array([entry.error(best_rival) for entry in self.entries[k]])

    def weights(self, k: int) -> Floats:
        """The weight of each member of class `k` against today's rivals, before normalising."""
        best_rival = self.best_rival[self.samples[k]]
        return np.array([entry.weight(best_rival) for entry in self.entries[k]])

    def next_distribution(self, k: int) -> Floats | None:
        """Sample weights for the next member of class `k`, or None if it has nothing to learn."""
        latest, best_rival = self.entries[k][-1], self.best_rival[self.samples[k]]
        weight = latest.weight(best_rival)
        if weight == 0 or latest.error(best_rival) == 0:
            return None
        hit = latest.own_scores > best_rival
        distribution = latest.distribution * np.exp(np.where(hit, -weight, weight))
        return distribution / distribution.sum()

    def admit(self, k: int, scores: Floats, distribution: Floats) -> bool:
        """Add a member to class `k`, unless that takes its error or another's past one half.

        `scores` is (n,): the candidate's score on every sample.
        """
        own = self.samples[k]
        candidate = Entry(scores[own], distribution)
        best_rival = np.maximum(self.best_rival, scores)
        best_rival[own] = self.best_rival[own]
        if candidate.error(best_rival[own]) > 0.5 + ROUNDING:
            return False
        for samples, entries in zip(self.samples, self.entries, strict=True):
            before, after = self.best_rival[samples], best_rival[samples]
            # A first member that was past one half from the start would veto every candidate.
            if any(e.error(before) <= 0.5 + ROUNDING < e.error(after) for e in entries):
                return False
        self.entries[k].append(candidate)
        self.best_rival = best_rival
        return True
