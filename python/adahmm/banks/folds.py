"""Inner splits that keep groups whole and spread every class over the folds."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from adahmm._data.sequences import Sequences, as_sequences
from adahmm._support.types import Integers
from adahmm.banks.members import TrainingSet

N_FOLDS = 4
# A handful of calibration numbers is well settled by this many held-out sequences.
ENOUGH_HELD_OUT = 300
FOLD_EFFORT = 0.5  # Banks that only show how far to trust the real ones need not be as good.
RUNS_PER_SEQUENCE = 32  # when frames are held out


class Split(NamedTuple):
    """Sequences to train on, and the positions in `source` of those to judge."""

    kept: TrainingSet
    classes: Integers
    """The classes of `kept`, as `source` numbers them."""
    source: TrainingSet
    held_out: Integers


def group_repeats(sequences: Sequences) -> Integers:
    """A group for each sequence, shared by its exact copies. Symbols may well repeat by chance."""
    if sequences.dtype.kind != "f":
        return np.arange(len(sequences))
    firsts: dict[bytes, int] = {}
    digests = (hashlib.blake2b(frames.data).digest() for frames in sequences)
    return np.array([firsts.setdefault(digest, at) for at, digest in enumerate(digests)])


def split_by_group(data: TrainingSet, groups: Integers, rng: np.random.Generator) -> list[Split]:
    """No splits at all if there is one group, or each class lies in one."""
    return [
        Split(data.take(kept), np.unique(data.labels[kept]), data, held_out)
        for kept, held_out in inner_splits(data.labels, groups, rng)
    ]


def split_anyhow(data: TrainingSet, rng: np.random.Generator) -> list[Split]:
    """Splits that flatter a classifier: within groups or, failing that, within sequences."""
    splits = split_by_group(data, np.arange(len(data.labels)), rng)
    if splits or data.sequences.lengths.min() < N_FOLDS:
        return splits
    return [_split_frames(data, fold) for fold in range(N_FOLDS)]


def _split_frames(data: TrainingSet, fold: int) -> Split:
    kept, held_out = [], []
    for frames in data.sequences:
        run = max(1, len(frames) // RUNS_PER_SEQUENCE)
        is_held = np.arange(len(frames)) // run % N_FOLDS == fold
        kept.append(frames[~is_held])
        # Repeated, a few frames are enough to reach a left-to-right model's last states.
        held_out.append(np.repeat(frames[is_held], N_FOLDS if run == 1 else 1, axis=0))
    first, second = (
        replace(data, sequences=as_sequences(part, integers=True)) for part in (kept, held_out)
    )
    return Split(first, np.arange(data.n_classes), second, np.arange(len(data.labels)))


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
