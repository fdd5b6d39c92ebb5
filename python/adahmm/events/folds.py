"""Deals labelled events into folds, so that a model can be judged on events that it never saw."""

import numpy as np

from adahmm._support.types import Booleans, Integers


def deal_folds(recordings: Integers, codes: Integers, n_folds: int) -> tuple[Integers, Booleans]:
    """Each event's fold, and whether its class is left in the others. Events are in order of time.

    Whole recordings stay together if there are enough, and else runs of neighbouring events do.
    """
    names, units = np.unique(recordings, return_inverse=True)
    totals = np.bincount(codes)
    if len(names) < min(n_folds, 3):
        units = np.arange(len(codes)) * min(len(codes), 2 * n_folds) // len(codes)
    shares = np.zeros((units.max() + 1, len(totals)))
    np.add.at(shares, (units, codes), 1 / totals[codes])
    dealt, fold_of = np.zeros((n_folds, len(totals))), np.zeros(len(shares), np.intp)
    for unit in np.argsort(-shares.sum(axis=1), kind="stable"):
        fold_of[unit] = np.argmin(np.sum(dealt * (shares[unit] + 1e-3), axis=1))
        dealt[fold_of[unit]] += shares[unit]
    folds = fold_of[units]
    return folds, dealt[folds, codes] < 1 - 1e-9
