"""The published measures, in percent. They share no code with the library that they judge.

Frames with no true label are cut out before events are counted. `adahmm.metrics` leaves them in
place, so the two agree only on recordings that are labelled throughout.
"""

import numpy as np
from rapidfuzz.distance import Levenshtein
from sklearn.metrics import balanced_accuracy_score

from accuracy.corpora import UNKNOWN, runs


def event_f1(truth, predicted):
    """A hit is a true and a predicted event of one class that share half of their union."""
    hits = n_events = 0
    for true, found in _known_runs(truth, predicted):
        # The pairs that overlap are the pieces between the starts of both sides.
        cuts = np.union1d(true[:, 0], found[:, 0])
        owners = [np.searchsorted(side[:, 0], cuts, "right") - 1 for side in (true, found)]
        a, b = true[owners[0]], found[owners[1]]
        shared = np.minimum(a[:, 1], b[:, 1]) - cuts
        union = np.maximum(a[:, 1], b[:, 1]) - np.minimum(a[:, 0], b[:, 0])
        # Two runs of one class never touch, so no event can be in two hits.
        hits += np.sum((a[:, 2] == b[:, 2]) & (2 * shared >= union))
        n_events += len(true) + len(found)
    return float(200 * hits / n_events)


def frame_accuracy(truth, predicted):
    true, found = np.concatenate(truth), np.concatenate(predicted)
    return float(100 * np.mean(true == found, where=true != UNKNOWN))


def action_error_rate(truth, predicted):
    """The edits that turn the predicted order of events into the true one, per true event."""
    orders = [(a[:, 2].tolist(), b[:, 2].tolist()) for a, b in _known_runs(truth, predicted)]
    return (
        100 * sum(Levenshtein.distance(*pair) for pair in orders) / sum(len(a) for a, _ in orders)
    )


def events_found(truth, predicted):
    """How many events were predicted, right or wrong, for every hundred true ones."""
    n_true, n_found = np.sum([list(map(len, pair)) for pair in _known_runs(truth, predicted)], 0)
    return float(100 * n_found / n_true)


def false_rejection_rate(truth, predicted):
    """The share of a class's sequences that get another class, averaged over the classes."""
    return float(100 * (1 - balanced_accuracy_score(truth, predicted)))


def _known_runs(truth, predicted):
    for true, found in zip(truth, predicted, strict=True):
        is_known = true != UNKNOWN
        yield runs(true[is_known]), runs(np.asarray(found)[is_known])
