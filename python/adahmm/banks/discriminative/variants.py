"""The Gaussian members of discriminative rounds, started from a state for each frame.

With one alignment behind every round, a member's states are stages of the movement. Left to
likelihood alone they often become speakers, which tells classes apart less well.
"""

from typing import Any

import numpy as np

from adahmm._support.resources import kernel_threads
from adahmm._support.types import Floats, Integers
from adahmm.banks.members import Trainer, TrainingSet
from adahmm.banks.templates import variant_of
from adahmm.emissions.covariances import covariance_type
from adahmm.models import GaussianHMM
from adahmm.models.starts.clustering import kmeans_within_states
from adahmm.models.topology import allowed_by, equal_slices, is_ordered, starts_in_first

EM_ITERATIONS = 6  # Discriminative training follows, so EM need not converge.
ALIGNED_EM_ITERATIONS = 2  # from a state for each frame
LARGEST_GROWN_MIXTURE = 16
FRAMES_PER_GAUSSIAN = 10
CLUSTERED_PER_GAUSSIAN = 100
ENOUGH_FRAMES_PER_GAUSSIAN = 200
RELEVANCE = 2.0  # the frames at which an adapted Gaussian is half its class's own
PRIOR_FRAMES = 3.0  # how strongly a variance is drawn towards its model's mean variance


def briefly_trained(template: Any) -> Any:
    """A copy of `template` that stops EM early, and does not warn of it."""
    return variant_of(template, max_iter=min(template.max_iter, EM_ITERATIONS), tol=0, search=False)


def first_states(template: GaussianHMM, lengths: Integers) -> Integers | None:
    """(frames,) states that share out each sequence evenly, if the states have an order."""
    return equal_slices(lengths, template.n_states) if is_ordered(allowed_by(template)) else None


def grown_members(
    trainer: Trainer, data: TrainingSet, states: Integers | None, growth: int
) -> list[GaussianHMM]:
    """A member trained on each class alone, with up to `growth` times the Gaussians."""
    frame_labels = np.repeat(data.labels, data.sequences.lengths)
    members = []
    for k, own in enumerate(data.by_class()):
        own_states = None if states is None else states[frame_labels == k]
        members.append(_fit(trainer, _grown(trainer.template, own, growth), own, own_states))
    return members


def adapted_members(
    trainer: Trainer, data: TrainingSet, states: Integers | None, growth: int
) -> list[GaussianHMM]:
    """One general model of all classes, adapted to each. A rare class borrows what it lacks."""
    general = _fit(trainer, _grown(trainer.template, data, growth), data, states)
    trainer.report(data.n_classes - 1)
    return [
        general.adapt(
            own.sequences,
            relevance=RELEVANCE,
            update=("means", "weights"),
            sample_weight=own.weights / own.weights.mean(),
        )
        for own in data.by_class()
    ]


def _grown(template: GaussianHMM, data: TrainingSet, growth: int) -> GaussianHMM:
    """Mixtures grow only as far as `data` supports them, and only with diagonal covariances."""
    variant = briefly_trained(template)
    if growth > 1:
        supported = data.sequences.n_frames // (FRAMES_PER_GAUSSIAN * template.n_states)
        n_mix = min(growth * template.n_mix, LARGEST_GROWN_MIXTURE, supported)
        variant.n_mix, variant.covariance_type = max(template.n_mix, n_mix), "diag"
    return variant


def _fit(
    trainer: Trainer, variant: GaussianHMM, own: TrainingSet, states: Integers | None
) -> GaussianHMM:
    enough = ENOUGH_FRAMES_PER_GAUSSIAN * variant.n_states * variant.n_mix
    if own.sequences.n_frames > enough:
        own, states = take_with_states(own, states, own.spread_evenly(enough))
    if states is not None:
        variant.init = _start_chain(variant, own, states) | _start(trainer, variant, own, states)
        variant.max_iter = min(variant.max_iter, ALIGNED_EM_ITERATIONS)
    member = trainer.fit(variant, own.sequences, own.weights / own.weights.mean())
    member.init = None
    trainer.cover_unseen_features(member, own.sequences)
    if covariance_type(member.covariance_type).is_diagonal and member.counts_:
        member.covariances_ = _smoothed(member.covariances_, member.counts_["emissions"][..., :1])
    return member


def take_with_states(data: TrainingSet, states: Any, indices: Integers) -> tuple[TrainingSet, Any]:
    """The sequences at sorted `indices`, and their frames' states, if there are any."""
    is_taken = np.repeat(np.isin(np.arange(len(data.labels)), indices), data.sequences.lengths)
    return data.take(indices), None if states is None else states[is_taken]


def _start_chain(variant: GaussianHMM, own: TrainingSet, states: Integers) -> dict[str, Floats]:
    """Starting values: the moves that `states` make, and one more of each that is allowed."""
    size, firsts = variant.n_states, own.sequences.offsets[:-1]
    moves = np.delete(states[:-1] * size + states[1:], firsts[1:] - 1)
    counts = (np.bincount(moves, minlength=size**2).reshape(size, size) + 1) * allowed_by(variant)
    starts = np.bincount(states[firsts], minlength=size) + (not starts_in_first(variant.topology))
    return {"startprob": starts / starts.sum(), "transmat": counts / counts.sum(axis=1)[:, None]}


def _start(
    trainer: Trainer, variant: GaussianHMM, own: TrainingSet, states: Integers
) -> dict[str, Floats]:
    """Starting values: k-means within each state, and the variance that it leaves."""
    standardise = trainer.pooled
    frames = standardise(own.sequences.concatenate(), missing=0)
    weights = np.repeat(own.weights, own.sequences.lengths)
    grid, most = (variant.n_states, variant.n_mix), CLUSTERED_PER_GAUSSIAN * variant.n_mix
    centres, shares, residuals = kmeans_within_states(
        frames, weights, states, grid, trainer.rng, kernel_threads(trainer.n_jobs), most
    )
    means, variances = standardise.restore(centres), (residuals + 1e-3) * standardise.scale**2
    return {
        "weights": shares,
        "means": means,
        "covariances": covariance_type(variant.covariance_type).from_variances(
            variances, means.shape
        ),
    }


def _smoothed(variances: Floats, counts: Floats) -> Floats:
    """(states, mix, features) variances. A geometric mean ignores a part that took an outlier."""
    usual = np.exp(np.sum(counts * np.log(variances), axis=(0, 1)) / counts.sum())
    return (counts * variances + PRIOR_FRAMES * usual) / (counts + PRIOR_FRAMES)
