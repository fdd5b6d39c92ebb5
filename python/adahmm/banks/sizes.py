"""The model for a classifier that was given none."""

from collections.abc import Iterator

import numpy as np

from adahmm._support.types import Booleans
from adahmm.banks.folds import Split, group_repeats, split_by_group
from adahmm.banks.members import Trainer, TrainingSet, score_members
from adahmm.banks.templates import variant_of
from adahmm.models import GaussianHMM

USUAL_STATES, ERGODIC_STATES = 8, 6
FRAMES_PER_VISIT = 2  # the fewest that a typical sequence spends in a state
FRAMES_PER_STATE, FRAMES_PER_COMPONENT = 8, 100  # the fewest that a typical class must supply
TRIAL_FRAMES, TRIAL_ITERATIONS, TRIAL_HELD_OUT = 2**15, 8, 100
CLEAR_LEAD = 1.5  # standard errors
LEAST_GAIN = 0.05  # of the held-out sequences; mixtures and rounds make up for less


def choose_hmm(
    data: TrainingSet,
    n_gaussians: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> GaussianHMM:
    """Left-to-right stages, unless another chain clearly classifies held-out sequences better.

    The model has up to `n_gaussians` in all its states, as far as the data supports them.
    """
    class_frames = int(np.median(np.bincount(data.labels, data.sequences.lengths)))
    best, *others = _chains(int(np.median(data.sequences.lengths)), class_frames)
    trial = data.take(data.spread_evenly(TRIAL_FRAMES))
    # Holding out whole groups, such as a few speakers, would leave the choice to their quirks.
    splits = _first_few(split_by_group(trial, group_repeats(trial.sequences), rng))
    if splits and others:
        misses = _misses(best, splits, rng, n_jobs)
        for other in others:
            if _is_clear(misses, np.zeros_like(misses)):
                other_misses = _misses(other, splits, rng, n_jobs)
                if _is_clear(misses, other_misses):
                    best, misses = other, other_misses
    supported = class_frames // FRAMES_PER_COMPONENT
    return best.set_params(n_mix=max(1, min(n_gaussians, supported) // best.n_states))


def _chains(length: int, class_frames: int) -> Iterator[GaussianHMM]:
    """The usual chain, one for what repeats or comes in any order, and one for long movements."""
    most = max(1, min(length // FRAMES_PER_VISIT, class_frames // FRAMES_PER_STATE))
    yield GaussianHMM(min(most, USUAL_STATES), topology="left-right")
    if most >= ERGODIC_STATES:
        yield GaussianHMM(ERGODIC_STATES)
    if most >= 4 * USUAL_STATES:
        yield GaussianHMM(2 * USUAL_STATES, topology="left-right")


def _first_few(splits: list[Split]) -> list[Split]:
    totals = np.cumsum([len(split.held_out) for split in splits])
    return splits[: np.searchsorted(totals, TRIAL_HELD_OUT) + 1]


def _misses(
    hmm: GaussianHMM, splits: list[Split], rng: np.random.Generator, n_jobs: int | None
) -> Booleans:
    """Which held-out sequences a briefly trained model for each class gets wrong."""
    brief = variant_of(hmm, max_iter=TRIAL_ITERATIONS, tol=0, search=False)
    trainer = Trainer(brief, splits[0].source, rng, n_jobs, lambda _: None)
    misses = []
    for kept, classes, source, held_out in splits:
        members = [
            trainer.fit(trainer.template, own.sequences, own.weights) for own in kept.by_class()
        ]
        scores = score_members(members, source.sequences.take(held_out), n_jobs)
        misses.append(classes[scores.argmax(axis=1)] != source.labels[held_out])
    return np.concatenate(misses)


def _is_clear(misses: Booleans, fewer: Booleans) -> bool:
    """Whether the second classifier halves the errors, and not by chance (McNemar's test)."""
    lead = misses.sum() - fewer.sum()
    is_large = lead >= max(fewer.sum(), LEAST_GAIN * len(misses))
    return bool(is_large and lead > CLEAR_LEAD * np.sqrt(np.sum(misses != fewer)))
