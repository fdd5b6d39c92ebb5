"""The ways in which people label, imitated by hiding most of a corpus's labels.

Draws come from `RandomState`, whose stream numpy never changes.
"""

import numpy as np

from accuracy.corpora import UNKNOWN, runs

EVENTS_IN_A_STRETCH = 20


def whole_events(y, seed, per_class):
    """A few events of each class, from anywhere."""
    return _paint(y, _draw(y, seed, per_class))


def stretches(y, seed, per_class):
    """Runs of neighbouring events, as many events in all as `whole_events` keeps.

    A class that lies in none of the runs gets one event.
    """
    events = _events(y)
    events = events[events[:, 3] != UNKNOWN]
    firsts = np.random.RandomState(seed).permutation(range(0, len(events), EVENTS_IN_A_STRETCH))
    in_turn = np.concatenate([events[first : first + EVENTS_IN_A_STRETCH] for first in firsts])
    kept, spare = in_turn[: per_class * len(np.unique(events[:, 3]))], _draw(y, seed, 1)
    return _paint(y, [*kept, *spare[~np.isin(spare[:, 3], kept[:, 3])]])


def points(y, seed, per_class):
    """One frame, somewhere in the middle half, of each of a few events."""
    # The unlabelled runs get a draw too, which paints nothing.
    marks = _events(whole_events(y, seed, per_class))
    shares = np.random.RandomState(seed).uniform(0.25, 0.75, len(marks))
    marks[:, 1] += (shares * (marks[:, 2] - marks[:, 1])).astype(int)
    marks[:, 2] = marks[:, 1] + 1
    return _paint(y, marks)


def without_commonest(y, seed, per_class):
    """A few events of every class but the commonest, which is left to be the background."""
    events = _draw(y, seed, per_class)
    return _paint(y, events[events[:, 3] != commonest(y)])


def commonest(y):
    """The class with the most frames."""
    classes, counts = np.unique(np.concatenate(y), return_counts=True)
    return int(classes[np.argmax(counts * (classes != UNKNOWN))])


# Each takes all the labels and a seed.
LABELLINGS = {
    "3 events": lambda y, seed: whole_events(y, seed, 3),
    "10 events": lambda y, seed: whole_events(y, seed, 10),
    "stretches": lambda y, seed: stretches(y, seed, 10),
    "points": lambda y, seed: points(y, seed, 10),
    "background": lambda y, seed: without_commonest(y, seed, 10),
    "all": lambda y, seed: y,
}


def _events(y):
    """(runs, 4): the recording, start, stop and label of every run, the unlabelled included."""
    return np.concatenate([np.insert(runs(row), 0, index, axis=1) for index, row in enumerate(y)])


def _draw(y, seed, per_class):
    events = np.random.RandomState(seed).permutation(_events(y))
    classes = np.setdiff1d(events[:, 3], UNKNOWN)
    return np.concatenate([events[events[:, 3] == label][:per_class] for label in classes])


def _paint(y, events):
    painted = [np.full_like(row, UNKNOWN) for row in y]
    for index, start, stop, label in events:
        painted[index][start:stop] = label
    return painted
