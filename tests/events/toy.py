"""Small recordings whose events are plain to see."""

from itertools import groupby

import numpy as np

from adahmm import Event, EventRecognizer
from adahmm.events import keep_labels

METHODS = ["auto", "adapted", "supervised"]
MEANS = {"a": [3, 0, 0], "b": [0, 3, 0], "c": [0, 0, 3], "d": [-3, -3, 0]}


def render(order, lengths, rng, noise=1.0):
    labels = np.repeat(list(order), lengths)
    means = np.repeat([MEANS[label] for label in order], lengths, axis=0)
    return means + noise * rng.normal(size=means.shape), labels


def recordings(count, seed, names="abc", n_events=8, lengths=(30, 60), noise=1.0):
    rng = np.random.default_rng(seed)
    pairs = []
    for _ in range(count):
        order = np.array(list(names))[np.cumsum(rng.integers(1, len(names), n_events)) % len(names)]
        pairs.append(render(order, rng.integers(*lengths, n_events), rng, noise))
    return [x for x, _ in pairs], [labels for _, labels in pairs]


def events_of(labels):
    events, start = [], 0
    for label, run in groupby(np.asarray(labels).tolist()):
        events.append(Event(start, start := start + len(list(run)), label))
    return events


def fit(method, X, y, validation=None, **options):
    options = {"random_state": 0} | options
    return EventRecognizer(method=method, **options).fit(X, y, validation=validation)


X, Y = recordings(5, seed=0)
FEW = keep_labels(Y, events=2, random_state=0)
X_TEST, Y_TEST = recordings(3, seed=1)


def mixtures(n, pauses=(80, 80, 120), strength=1.0, exclusive=False, length=600):
    """Recordings of three sources that add up, and their (frames, 3) labels."""
    rng = np.random.default_rng(0)
    sources, X, y = strength * rng.choice([-1, 1], (3, 10)), [], []
    for _ in range(n):
        on = np.zeros((length, 3), int)
        for k, pause in enumerate(pauses):
            at = rng.integers(pause)
            while at < length:
                on[at : (at := at + rng.integers(25, 50)), k] = 1
                at += rng.integers(pause // 4, 2 * pause)
        on[:, 1] &= ~(on[:, 0] * exclusive)
        X.append(on @ sources + rng.normal(size=(length, 10)))
        y.append(on)
    return X, y


def overlapping_events(on, names="abc"):
    edges = [np.flatnonzero(np.diff(own, prepend=0, append=0)).reshape(-1, 2) for own in on.T]
    return [
        Event(a, b, name) for name, own in zip(names, edges, strict=True) for a, b in own.tolist()
    ]
