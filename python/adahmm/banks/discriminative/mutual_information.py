"""Maximum mutual information: trains one model per class to win, not merely to fit.

A sequence pulls its own class's model by its chance of false rejection, and pushes each rival
away by that rival's chance of false acceptance. Each step looks at a random batch of sequences,
so that a few passes over the data are enough.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import softmax

from adahmm._data.sequences import Sequences
from adahmm._support.types import Floats, Integers
from adahmm.banks.calibration import behind_best, typical_margin
from adahmm.banks.discriminative.ascent import Ascent
from adahmm.banks.discriminative.mmi_parameters import MmiParameters
from adahmm.banks.members import Trainer, TrainingSet
from adahmm.models import score_bank

N_PASSES = 3
FEWEST_STEPS, MOST_STEPS = 8, 32
SMALLEST_BATCH, LARGEST_BATCH = 128, 512
FEWEST_PER_CLASS = 4  # in a batch, where there are very many classes
SHARPNESS = 2.0  # logits for one typical margin
HANDICAP = 1.0  # logits by which the right class must win
HOPELESS = 0.01  # Below this chance of being right, a sequence fades out: it may be mislabelled.
WEAK_PULL = 0.1  # Weaker pulls are sampled: a tenth as strong is one in ten, at this strength.


def train_mmi(trainer: Trainer, members: list[Any], data: TrainingSet) -> None:
    """Move the parameters of `members`, one for each class of `data`, in place."""
    models = [MmiParameters(member) for member in members]
    if not any(model.size for model in models):
        return
    batches = list(_batches(data, trainer.rng))
    batches = batches[: round(trainer.effort * len(batches))]
    ascent = Ascent([model.size for model in models], len(batches))
    margin = None
    for chosen, weights in batches:
        sequences, labels = data.sequences.take(chosen), data.labels[chosen]
        scores = score_bank(members, sequences, trainer.n_jobs)
        margin = margin or typical_margin(scores, labels, sequences.lengths)
        per_nat = SHARPNESS / (margin * sequences.lengths)
        is_own = labels[:, None] == np.arange(len(members))
        proba = softmax(-behind_best(scores) * per_nat[:, None] - HANDICAP * is_own, axis=1)
        right = proba[is_own]
        pulls = (is_own - proba) * (weights * right / (right + HOPELESS))[:, None]
        pulls = _thinned(pulls, trainer.rng) * per_nat[:, None]
        gradients = [
            _gradient(model, sequences, own) for model, own in zip(models, pulls.T, strict=True)
        ]
        loss = -np.sum(weights * np.log((right + HOPELESS) / (1 + HOPELESS)))
        for model, point in zip(models, ascent.step(gradients, float(loss)), strict=True):
            model.move(point)


def _batches(data: TrainingSet, rng: np.random.Generator) -> Iterator[tuple[Integers, Floats]]:
    """Sequences for each step, and weights near 1 under which all classes count equally."""
    labels, count = data.labels, len(data.labels)
    n_steps = int(np.clip(N_PASSES * count / SMALLEST_BATCH, FEWEST_STEPS, MOST_STEPS))
    size = int(np.clip(N_PASSES * count / n_steps, SMALLEST_BATCH, LARGEST_BATCH))
    size = min(count, max(size, FEWEST_PER_CLASS * data.n_classes))
    weights = data.weights / np.bincount(labels, data.weights)[labels] / data.n_classes
    # Halfway between seeing every sequence once and seeing every class equally often.
    chances = np.sqrt(weights) / np.sqrt(weights).sum()
    # Dealing the classes out in turn gives each batch its share of each.
    order = np.lexsort((rng.random(count), labels))
    marks = (np.arange(n_steps * size) + 0.5) / (n_steps * size)
    dealt = order[np.searchsorted(np.cumsum(chances[order]), marks)].reshape(size, n_steps)
    for chosen in rng.permutation(dealt.T):
        yield chosen, weights[chosen] / chances[chosen]


def _thinned(pulls: Floats, rng: np.random.Generator) -> Floats:
    """(n, K) pulls with the same expectation, most of them zero."""
    chances = np.minimum(np.abs(pulls) / WEAK_PULL, 1)
    totals = np.cumsum(chances, axis=0) + rng.random(pulls.shape[1])
    is_kept = np.diff(np.floor(totals), axis=0, prepend=0) > 0
    return np.divide(pulls, chances, out=np.zeros(pulls.shape), where=is_kept)


def _gradient(model: MmiParameters, sequences: Sequences, pulls: Floats) -> Floats:
    active = np.flatnonzero(pulls)
    if len(active) == 0:
        return np.zeros(model.size)
    return model.gradient(
        model.model.statistics(sequences.take(active), sample_weight=pulls[active])
    )
