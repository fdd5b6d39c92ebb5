"""Turns the banks' log-likelihoods into class probabilities, as held-out sequences dictate."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, log_softmax, softmax

from adahmm._support.lbfgs import minimise
from adahmm._support.types import Floats, Integers
from adahmm.storage import stored

# What is believed before any held-out sequence is seen, and how firmly (as precisions).
USUAL_SHARPNESS = 6.0
FIRMNESS_OF_SHARPNESS = 1.0
FIRMNESS_OF_LENGTH_POWER = 10.0
FIRMNESS_OF_SHARES = 4.0
FIRMNESS_OF_BIASES = 10.0

IMPOSSIBLE = 1e250  # nats; a finite stand-in for infinity
# The chance that a label is simply wrong. It bounds what one held-out sequence can decide.
STRAY = 1e-4
# Even votes that seem worthless keep enough say to break a tie.
LEAST_TRUST = 0.02


def typical_margin(scores: Floats, labels: Integers, lengths: Integers) -> float:
    """The usual distance a frame between a sequence's own class and its best rival. (n, K) in."""
    is_own = labels[:, None] == np.arange(scores.shape[1])
    with np.errstate(invalid="ignore"):
        margins = np.abs(scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1)) / lengths
    margins = margins[np.isfinite(margins) & (margins > 1e-9)]
    return float(np.median(margins)) if len(margins) else 1.0


def behind_best(scores: Floats, furthest: float = IMPOSSIBLE) -> Floats:
    """(n, K) how far each class is behind the best. It is finite even for impossible classes."""
    best = scores.max(axis=1, keepdims=True)
    behind = np.subtract(best, scores, out=np.zeros(scores.shape), where=scores != best)
    return np.minimum(behind, furthest)


def as_vote(
    scores: Floats, lengths: Integers, margin: float, furthest_behind: float = IMPOSSIBLE
) -> Floats:
    """(n, K) scores as a vote: 0 for the best class, and negative for the rest, in the same order.

    The logarithm keeps one bank, misled by an outlier, from outvoting all the others.
    """
    return -np.log1p(behind_best(scores, furthest_behind) / (lengths[:, None] * margin))


@dataclass
class HeldOut:
    """Votes (V, n, K) on sequences that the voters never saw, and those sequences' facts (n,)."""

    votes: Floats
    lengths: Integers
    labels: Integers
    weights: Floats


@stored("Calibration")
@dataclass
class VoteCalibration:
    """logit = sharpness (length / usual_length) ** length_power (shares . votes) + bias + prior."""

    sharpness: float
    length_power: float
    usual_length: float
    shares: Floats  # (V,), sum to 1
    biases: Floats  # (K,)
    prior: Floats  # (K,)
    least_log_prior: float = -IMPOSSIBLE

    def evidence(self, votes: Floats, lengths: Integers) -> Floats:
        """(n, K) the part of the logits that the first few votes, or all, supply."""
        shares = self.shares[: len(votes)]
        pooled = np.einsum("v,vnk->nk", shares / shares.sum(), votes)
        return pooled * self.scale(lengths)[:, None]

    def scale(self, lengths: Integers) -> Floats:
        return self.sharpness * (lengths / self.usual_length) ** self.length_power

    def log_proba(self, votes: Floats, lengths: Integers) -> Floats:
        """(n, K) log-probabilities. They stay finite, even under a prior of zero."""
        with np.errstate(divide="ignore"):
            log_prior = np.maximum(np.log(self.prior), self.least_log_prior)
        return log_softmax(self.evidence(votes, lengths) + self.biases + log_prior, axis=1)


def calibrate(
    held_out: HeldOut, prior: Floats, usual_length: float, *, learn_biases: bool
) -> VoteCalibration:
    """The most probable calibration, with the held-out classes reweighted to follow `prior`."""
    n_votes, n_sequences, n_classes = held_out.votes.shape
    votes, lengths, labels = held_out.votes, held_out.lengths, held_out.labels
    is_own = labels[:, None] == np.arange(n_classes)
    class_weights = np.bincount(labels, held_out.weights, n_classes)
    weights = held_out.weights * prior[labels] / class_weights[labels]
    if weights.any():
        weights *= weights.sum() / np.sum(weights**2)  # to sum to the effective sample size
    firmness = np.repeat(
        [FIRMNESS_OF_SHARPNESS, FIRMNESS_OF_LENGTH_POWER, FIRMNESS_OF_SHARES, FIRMNESS_OF_BIASES],
        [1, 1, n_votes, n_classes],
    )

    def calibration_at(point: Floats) -> VoteCalibration:
        sharpness = float(USUAL_SHARPNESS * np.exp(point[0]))
        shares, biases = softmax(point[2:-n_classes]), point[-n_classes:]
        return VoteCalibration(sharpness, float(point[1]), usual_length, shares, biases, prior)

    def objective(point: Floats) -> tuple[float, Floats]:
        calibration = calibration_at(point)
        proba = np.exp(calibration.log_proba(votes, lengths))
        right = proba[is_own]
        by_logit = (proba - is_own) * (weights * right / (right + STRAY))[:, None]
        # (V, n): the slope of the loss along each vote's own contribution to each sequence.
        by_vote = np.einsum("vnk,nk->vn", votes, by_logit) * calibration.scale(lengths)
        by_vote *= calibration.shares[:, None]
        gradient = np.r_[
            by_vote.sum(),
            np.sum(by_vote * np.log(lengths / usual_length)),
            by_vote.sum(axis=1) - calibration.shares * by_vote.sum(),
            by_logit.sum(axis=0) * learn_biases,
        ]
        loss = np.sum(firmness * point**2) / 2 - np.sum(weights * np.log(right + STRAY))
        return float(loss), gradient + firmness * point

    point = minimise(objective, len(firmness), 100 if n_sequences else 1)
    # The votes may be worth nothing at all, which a few held-out sequences cannot rule out.
    loss_of_guessing = -np.sum(weights * np.log(prior[labels] + STRAY))
    trust = max(float(expit(loss_of_guessing - objective(point)[0])), LEAST_TRUST)
    best = calibration_at(point)
    return replace(best, sharpness=trust * best.sharpness, biases=trust * best.biases)


def calibrate_warily(
    held_out: HeldOut, prior: Floats, usual_length: float, n_votes: int
) -> VoteCalibration:
    """From a trial that flatters the voters. It may lower the usual sharpness, and nothing more."""
    trial = calibrate(held_out, prior, usual_length, learn_biases=False)
    return replace(
        trial,
        sharpness=min(trial.sharpness, USUAL_SHARPNESS),
        length_power=0.0,
        shares=np.full(n_votes, 1 / n_votes),
    )
