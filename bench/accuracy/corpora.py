"""Reads the third-party corpora from a folder. Labels are integers, and -1 is unknown."""

from pathlib import Path

import numpy as np

from adahmm.datasets import load_recordings

UNKNOWN = -1


def load_events(folder, name, split, kind="events"):
    """The (frames, features) array and the per-frame labels of each recording."""
    return load_recordings(Path(folder, kind, name, f"{name}.npz"), split)


def load_states(folder, name):
    """Each series' frames, states and change points."""
    with np.load(Path(folder, "states", name, f"{name}.npz")) as file:
        numbers = range(len(file["names"]))
        return [[file[f"{array}_{number}"] for array in ("X", "y", "cps")] for number in numbers]


def load_sequences(folder, name, split):
    """The sequences, their labels, and their groups, which no two folds may share."""
    with np.load(Path(folder, "sequences", name, f"{name}.npz")) as file:
        chosen = np.flatnonzero(file["split"] == split)
        sequences = np.split(file["X"], file["lengths"].cumsum()[:-1])
        groups = file["utterance"] if "utterance" in file else file["groups"]
        return [sequences[index] for index in chosen], file["y"][chosen], groups[chosen]


def runs(labels):
    """(runs, 3): the start, stop and label of each stretch of one label."""
    labels = np.asarray(labels, dtype=np.intp)
    starts = np.flatnonzero(np.diff(labels, prepend=labels[:1] - 1))
    return np.column_stack([starts, np.append(starts, len(labels))[1:], labels[starts]])


def shuffled(X, y):
    """The same recordings with their events in random order, so that only the features help."""
    rng, new_X, new_y = np.random.RandomState(0), [], []
    for x, labels in zip(X, y, strict=True):
        frames = np.concatenate([np.arange(a, b) for a, b, _ in rng.permutation(runs(labels))])
        new_X.append(x[frames])
        new_y.append(labels[frames])
    return new_X, new_y
