"""How far the labels speak for a frame. It lowers confidence, and never changes a decoding.

They do not if it is of a class that nobody labelled, or if what tells two classes apart is missing
there. Both are linear in the windows, so they are extra outputs of the discriminant.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit, softmax

from adahmm._support.types import Floats, Integers, Singles
from adahmm.events.decoding.chain import N_PHASES
from adahmm.storage import stored


@stored("scoring.Coverage")
@dataclass(frozen=True)
class Coverage:
    """(1 - P(unlabelled class)) * the least share of a separation of two classes that is left.

    Output 0 is the log odds of an unlabelled class. Each other one is the separation, in squared
    deviations, that two classes lose to missing values. A separation s is worth s / (s + ample),
    and its loss counts as far as the frame is of one of those two classes.
    """

    credence: float  # that there is an unlabelled class at all
    separations: Singles  # (pairs,), with nothing missing
    pairs: Integers  # (2, pairs) of classes
    ample: float = 4.0

    def __call__(self, outputs: Singles, logits: Singles, inverse_temperature: float) -> Singles:
        covered = 1 - np.float32(self.credence) * expit(outputs[0])
        if (gaps := np.flatnonzero(outputs[1:].any(axis=0))).size:
            whole = self.separations[:, None]
            left = (whole - outputs[1:, gaps]).clip(0)
            kept = left / (left + self.ample) * (whole + self.ample) / whole
            shares = softmax(inverse_temperature * logits[:, gaps], axis=0)
            of_pairs = shares.reshape(-1, N_PHASES, len(gaps)).sum(axis=1)[self.pairs].sum(axis=0)
            covered[gaps] *= 1 - np.max(of_pairs * (1 - kept), axis=0)
        return covered.clip(0.01)  # so that the likeliest class stays the likeliest


def nearest_mixture(gram: Floats) -> Floats:
    """The weights, adding up to 1, under which some vectors with these products add up to least.

    For the classes' means less that of all frames, no mixture comes near 0 if a class is missing.
    """
    size = gram.trace() / len(gram) + 1e-9
    values, vectors = np.linalg.eigh((gram + gram.T) / (2 * size))
    roots = np.vstack([np.sqrt(values.clip(1e-6))[:, None] * vectors.T, np.ones(len(gram))])
    weights = nnls(roots, np.eye(len(roots))[-1], maxiter=100 * len(gram))[0]
    return weights / weights.sum()


def unlabelled_class(
    anywhere: Floats,
    held_out: Floats,
    weights: Floats,
    groupings: list[Integers],
    log_odds: float,
) -> tuple[float, float, float]:
    """The slope and bias of a score's log odds for an unlabelled class, and the credence in one.

    The scores of frames from `anywhere` are a mixture of two Gaussians of one variance. One is that
    of the `held_out` frames, and its share is twice that of the scores below its median (Storey,
    2002). The credence is from a t-test of the two means, with these prior `log_odds`. Its error
    is the largest under any of the `groupings` of the held-out frames, by event or by recording.
    A single group shows nothing of how groups differ, so its error has no bound.
    """
    weights = weights / weights.sum()
    mean = weights @ held_out
    residuals, gap = held_out - mean, anywhere.mean() - mean
    order = np.argsort(held_out)
    median = held_out[order[np.searchsorted(np.cumsum(weights[order]), 0.5)]]
    share = min(1 - 2 * np.mean(anywhere <= median), 0.99)
    if gap <= 0 or share <= 0:
        return 0.0, 0.0, 0.0
    variance, errors = weights @ residuals**2 + 1e-6, []
    for groups in groupings:
        sums, overlap = (
            np.bincount(groups, weights * residuals),
            np.sum(np.bincount(groups, weights) ** 2),
        )
        errors.append((sums @ sums + variance * overlap**2) / max(1 - overlap, 1e-9))
    slope = gap / share / variance
    bias = np.log(share / (1 - share)) - slope * (mean + gap / share / 2)
    t_squared = gap**2 / max(errors)
    # Those odds are for one frame alone, and a doubtful frame had better count as uncovered.
    return float(2 * slope), float(2 * bias + 1), float(expit(t_squared / 2 + log_odds))
