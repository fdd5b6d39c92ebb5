"""Maximum mutual information: trains one model per class to win, not merely to fit.

A sequence pulls its own class's model by its chance of false rejection, and pushes each rival
away by that rival's chance of false acceptance.
"""

from typing import Any

import numpy as np
from scipy.special import softmax

from adahmm._support.types import Floats
from adahmm.banks.calibration import behind_best, typical_margin
from adahmm.banks.discriminative.lbfgs import minimise
from adahmm.banks.discriminative.mmi_parameters import MmiParameters
from adahmm.banks.members import TrainingSet
from adahmm.models import score_bank

N_EVALUATIONS = 12
SHARPNESS = 3.0  # logits for one typical margin
HANDICAP = 1.0  # logits by which the right class must win
STIFFNESS = 0.05  # the pull back towards the maximum-likelihood model
HOPELESS = 0.01  # Below this chance of being right, a sequence fades out: it may be mislabelled.
NEGLIGIBLE = 3e-3  # Sequences that pull less than this are skipped.


def train_mmi(members: list[Any], data: TrainingSet, n_jobs: int | None) -> None:
    """Move the parameters of `members`, one for each class of `data`, in place."""
    sequences, labels, lengths = data.sequences, data.labels, data.sequences.lengths
    is_own = labels[:, None] == np.arange(len(members))
    weights = data.weights / np.bincount(labels, data.weights)[labels] * len(labels) / len(members)
    first_scores = score_bank(members, sequences, n_jobs)
    per_nat = SHARPNESS / (typical_margin(first_scores, labels, lengths) * lengths)

    shares = weights / lengths
    models = [
        MmiParameters(member, member.statistics(sequences.take(own), sample_weight=shares[own]))
        for member, own in zip(members, is_own.T, strict=True)
    ]
    counts = np.concatenate([model.counts for model in models])
    if counts.size == 0:
        return
    cuts = np.cumsum([len(model.counts) for model in models])[:-1]
    # Busy parts have steep gradients, so they take shorter steps.
    pace = (counts / counts.mean() + 0.1) ** -0.5

    def move(point: Floats) -> None:
        for model, own in zip(models, np.split(point * pace, cuts), strict=True):
            model.move(own)

    def objective(point: Floats) -> tuple[float, Floats]:
        move(point)
        scores = score_bank(members, sequences, n_jobs) if point.any() else first_scores
        proba = softmax(-behind_best(scores) * per_nat[:, None] - HANDICAP * is_own, axis=1)
        right = proba[is_own]
        pulls = (is_own - proba) * (right / (right + HOPELESS))[:, None]
        gradients = []
        for member, model, pull in zip(members, models, pulls.T, strict=True):
            active = np.flatnonzero(np.abs(pull) > NEGLIGIBLE)
            if len(active) == 0:
                gradients.append(np.zeros(len(model.counts)))
                continue
            signed = (pull * weights * per_nat)[active]
            statistics = member.statistics(sequences.take(active), sample_weight=signed)
            gradients.append(model.gradient(statistics))
        moved = point * pace
        loss = STIFFNESS / 2 * np.sum(moved**2) - np.sum(weights * np.log(right + HOPELESS))
        return float(loss), (STIFFNESS * moved - np.concatenate(gradients)) * pace

    move(minimise(objective, len(counts), N_EVALUATIONS))
