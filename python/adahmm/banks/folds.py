"""Inner splits that keep groups whole and spread every class over the folds."""

from collections.abc import Iterator

import numpy as np

from adahmm._support.types import Integers

N_FOLDS = 4
# A handful of calibration numbers is well settled by this many held-out sequences.
ENOUGH_HELD_OUT = 300


def inner_splits(
    labels: Integers, groups: Integers, rng: np.random.Generator
) -> Iterator[tuple[Integers, Integers]]:
    """(kept, held out) indices for as many folds as it takes to hold out enough sequences.

    A held-out sequence whose class has no kept sequence cannot be judged, and is left out.
    """
    folds = _deal(labels, groups, rng)
    n_held_out = 0
    for fold in range(N_FOLDS):
        kept = np.flatnonzero(folds != fold)
        present = np.unique(labels[kept])
        held_out = np.flatnonzero((folds == fold) & np.isin(labels, present))
        if len(present) > 1 and len(held_out) and n_held_out < ENOUGH_HELD_OUT:
            n_held_out += len(held_out)
            yield kept, held_out


def _deal(labels: Integers, groups: Integers, rng: np.random.Generator) -> Integers:
    """Each sequence's fold. Groups are dealt in turn, ordered by the rarest class they hold."""
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
    _, groups = np.unique(groups, return_inverse=True)
    rarest = np.full(groups.max() + 1, len(rarity))
    np.minimum.at(rarest, groups, rarity[labels])
    order = np.lexsort((rng.random(len(rarest)), rarest))
    return np.argsort(order)[groups] % N_FOLDS
