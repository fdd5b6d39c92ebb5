"""Slow, obvious versions of the kernels, in the log domain, and random models to try them on."""

import itertools
from types import SimpleNamespace

import numpy as np
from scipy.special import logsumexp

from adahmm import CategoricalHMM, GaussianHMM

COVARIANCE_TYPES = ("diag", "full", "spherical", "tied")
TOPOLOGIES = ("ergodic", "left-right", "sparse")


def log(values):
    with np.errstate(divide="ignore"):
        return np.log(values)


def each_move(transmat, scores):
    """(frames, states, states) log weights of the move into each frame."""
    return np.broadcast_to(log(transmat), (*scores.shape, scores.shape[1]))


def enumerate_paths(startprob, transmat, scores):
    """Every path with its log-probability."""
    frames, states = scores.shape
    paths = np.array(list(itertools.product(range(states), repeat=frames)))
    steps = each_move(transmat, scores)[range(1, frames), paths[:, :-1], paths[:, 1:]].sum(axis=1)
    return paths, log(startprob)[paths[:, 0]] + steps + scores[np.arange(frames), paths].sum(axis=1)


def forward_backward(startprob, transmat, scores):
    add = np.logaddexp.reduce
    steps = each_move(transmat, scores)
    ahead, behind = np.empty_like(scores), np.zeros_like(scores)
    total = 0.0
    for t in range(len(scores)):
        ahead[t] = scores[t] + (add(ahead[t - 1][:, None] + steps[t]) if t else log(startprob))
        total += add(ahead[t])
        ahead[t] -= add(ahead[t])
    counts = np.zeros(np.shape(transmat))
    for t in reversed(range(len(scores) - 1)):
        onward = steps[t + 1] + scores[t + 1] + behind[t + 1]
        behind[t] = add(onward, axis=1) - onward.max()
        pairs = ahead[t][:, None] + onward
        counts[t + 1 if counts.ndim == 3 else ...] += np.exp(pairs - add(pairs.ravel()))
    both = ahead + behind
    posteriors = np.exp(both - add(both, axis=1, keepdims=True))
    return SimpleNamespace(
        score=total, filtered=np.exp(ahead), posteriors=posteriors, counts=counts
    )


def best_score(startprob, transmat, scores):
    best, steps = log(startprob) + scores[0], each_move(transmat, scores)
    for step, row in zip(steps[1:], scores[1:], strict=True):
        best = (best[:, None] + step).max(axis=0) + row
    return best.max()


def path_score(startprob, transmat, scores, path):
    steps = each_move(transmat, scores)[range(1, len(path)), path[:-1], path[1:]].sum()
    return log(startprob)[path[0]] + steps + scores[np.arange(len(path)), path].sum()


def full_covariances(model):
    states, parts, width = model.means_.shape
    covariances = model.covariances_
    if model.covariance_type in ("diag", "spherical"):
        covariances = covariances.reshape(states, parts, -1, 1) * np.eye(width)
    return np.broadcast_to(covariances, (states, parts, width, width))


def gaussian_scores(model, frames):
    """(frames, states, parts) log(weight * density) of the values that are not NaN."""
    frames = np.asarray(frames, float)
    scores = np.zeros((len(frames), *model.weights_.shape))
    patterns, pattern_of = np.unique(~np.isnan(frames), axis=0, return_inverse=True)
    for number, seen in enumerate(patterns):
        rows = pattern_of.ravel() == number
        for at in np.ndindex(model.weights_.shape):
            root = np.linalg.cholesky(full_covariances(model)[at][np.ix_(seen, seen)])
            units = np.linalg.solve(root, (frames[rows] - model.means_[at])[:, seen].T)
            volume = np.log(np.sqrt(2 * np.pi) * np.diag(root)).sum()
            scores[rows, *at] = -0.5 * (units**2).sum(axis=0) - volume
    return scores + log(model.weights_)


def state_scores(model, frames):
    if isinstance(model, CategoricalHMM):
        return log(model.emissionprob_).T[np.ravel(frames)]
    return logsumexp(gaussian_scores(model, frames), axis=2)


def infer(model, frames):
    return forward_backward(model.startprob_, model.transmat_, state_scores(model, frames))


def em_step(model, sequences, weights=None):
    """One Baum-Welch step on complete data, with no floors. Covariances are full, one each."""
    weights = np.ones(len(sequences)) if weights is None else weights
    passes = [infer(model, frames) for frames in sequences]
    starts = sum(w * one.posteriors[0] for w, one in zip(weights, passes, strict=True))
    counts = sum(w * one.counts for w, one in zip(weights, passes, strict=True))
    step = SimpleNamespace(
        startprob=starts / starts.sum(), transmat=counts / counts.sum(axis=1, keepdims=True)
    )
    frames = np.concatenate(sequences)
    states = np.concatenate([w * one.posteriors for w, one in zip(weights, passes, strict=True)])
    if isinstance(model, CategoricalHMM):
        seen = states.T @ np.eye(model.emissionprob_.shape[1])[frames.ravel()]
        step.emissionprob = seen / seen.sum(axis=1, keepdims=True)
        return step
    scores = gaussian_scores(model, frames)
    shares = states[..., None] * np.exp(scores - logsumexp(scores, axis=2, keepdims=True))
    step.counts = shares.sum(axis=0)
    step.weights = step.counts / step.counts.sum(axis=1, keepdims=True)
    step.means = np.einsum("tsm,td->smd", shares, frames) / step.counts[..., None]
    offsets = frames[:, None, None] - step.means
    scatter = np.einsum("tsm,tsmd,tsme->smde", shares, offsets, offsets)
    step.covariances = scatter / step.counts[..., None, None]
    return step


def constrain(covariances, counts, covariance_type):
    """Separate full covariances, reduced to a covariance type."""
    variances = np.diagonal(covariances, axis1=-2, axis2=-1)
    return {
        "full": covariances,
        "diag": variances,
        "spherical": variances.mean(axis=-1),
        "tied": np.einsum("sm,smde->de", counts, covariances) / counts.sum(),
    }[covariance_type]


def random_chain(rng, states, topology="ergodic"):
    transmat = rng.dirichlet(np.ones(states), states) + 2 * np.eye(states)
    startprob = rng.dirichlet(np.ones(states))
    if topology == "left-right":
        transmat *= np.eye(states) + np.eye(states, k=1)
        startprob = np.eye(states)[0]
    elif topology == "sparse":
        transmat *= (rng.random((states, states)) < 0.3) | np.roll(np.eye(states, dtype=bool), 1, 1)
    return startprob, transmat / transmat.sum(axis=1, keepdims=True)


def random_hmm(rng, states=3, parts=2, width=3, kind="diag", topology="ergodic", **options):
    roots = rng.normal(size=(states, parts, width, width)) / np.sqrt(width)
    covariances = roots @ roots.swapaxes(-1, -2) + 0.5 * np.eye(width)
    return GaussianHMM.from_params(
        *random_chain(rng, states, topology),
        rng.dirichlet(np.full(parts, 5), states),
        rng.normal(size=(states, parts, width)) * 1.5,
        constrain(covariances, np.ones((states, parts)), kind),
        covariance_type=kind,
        **options,
    )


def random_categorical(rng, states=3, symbols=5, topology="ergodic", **options):
    emissionprob = rng.dirichlet(np.ones(symbols), states)
    return CategoricalHMM.from_params(*random_chain(rng, states, topology), emissionprob, **options)


def draw(model, rng, lengths):
    return [model.sample(int(length), random_state=rng)[0] for length in lengths]
