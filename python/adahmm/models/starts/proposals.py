"""Candidate starts: groupings of a sample's frames, each with a family's parameters for it."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from adahmm._data.spread import spread_of_points
from adahmm._support.resources import Threads
from adahmm.emissions.base import Parameters, emitted
from adahmm.emissions.categorical import Categorical
from adahmm.emissions.gaussian import Gaussian
from adahmm.models.em import Problem
from adahmm.models.model import Model
from adahmm.models.starts.clustering import (
    LARGEST_SPECTRAL,
    cluster,
    group_by_neighbours,
    kmeans_within_states,
)
from adahmm.models.starts.rescalings import LUMP, Rescaling, rescalings
from adahmm.models.starts.sample import Sample
from adahmm.models.topology import arrange, equal_slices, is_ordered


def propose(model: Model, sample: Sample, problem: Problem) -> Iterator[Parameters]:
    """Yield candidate values for every parameter."""
    family, topology, size = model.emission, problem.topology, problem.topology.n_states
    is_mixture = model.chain.is_mixture
    if has_own_start(model, problem):
        yield ({} if is_mixture else topology.start()) | family.rough(size, problem.rng)
        return
    for states, emissions in _groupings(model, sample, topology.allowed, problem.rng):
        yield ({} if is_mixture else topology.start(sample.pair_counts(states, size))) | emissions


def has_own_start(model: Model, problem: Problem) -> bool:
    """Whether the given values tell the states apart, or the parts of a mixture."""
    given = (problem.given[name] for name in model.emission.leading if name in problem.given)
    return any(len(value) == 1 or (value != value[0]).any() for value in given)


def _groupings(
    model: Model, sample: Sample, allowed: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, Parameters]]:
    """Yield a state for each frame, and the emission's parameters that go with those."""
    family, threads, size = model.emission, model.threads, len(allowed)

    def start(states: np.ndarray, rescaling: Rescaling | None = None) -> Parameters:
        if rescaling is not None and isinstance(family, Gaussian):
            shape = family.shapes(size)["means"]
            return _start_gaussians(family, shape, sample, rescaling, states, rng, threads)
        memberships = np.eye(size)[states] * sample.frame_weights[:, None]
        return family.start(sample.sequences, memberships, rng, threads)

    if isinstance(family, Categorical) and family.width == 1:
        for states in _group_symbols(family, sample, allowed, rng):
            yield states, start(states)
        return
    points = family.points(sample.sequences)
    if isinstance(family, Gaussian):
        centre, spread, parts = family.centre_, family.spread_, family.n_mix
    else:
        (centre, spread), parts = spread_of_points(points), 1
    lengths = None if model.chain.is_mixture else sample.sequences.lengths
    for number, rescaling in enumerate(rescalings(points, centre, spread, lengths)):
        groupings: Iterable[np.ndarray] = [np.zeros(len(points), dtype=np.int64)]
        if not model.chain.is_mixture:
            points = rescaling.points
            groupings = _group_points(points, sample, allowed, parts, number == 0, rng, threads)
        for states in groupings:
            yield states, start(states, rescaling)


def _group_points(
    points: np.ndarray,
    sample: Sample,
    allowed: np.ndarray,
    parts: int,
    is_first: bool,
    rng: np.random.Generator,
    threads: Threads,
) -> Iterator[np.ndarray]:
    """Yield a state for each frame: by time, by neighbours in time, and by distance."""

    def nearest(count: int) -> np.ndarray:
        return cluster(points, sample.frame_weights, count, rng, threads)[1]

    size, count = len(allowed), len(allowed) * parts
    if is_first and is_ordered(allowed):
        yield equal_slices(sample.sequences.lengths, size)
    by_neighbours = size > 1 and parts > 1 and count <= LARGEST_SPECTRAL
    if by_neighbours:
        labels = nearest(count)
        pairs = sample.pair_counts(labels, count)
        yield arrange(group_by_neighbours(pairs, size, rng)[labels], sample, allowed)
    if not by_neighbours or (is_first and not is_ordered(allowed)):
        yield arrange(nearest(size), sample, allowed)


def _group_symbols(
    family: Categorical, sample: Sample, allowed: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    size, symbols = len(allowed), family.symbols(sample.frames)[:, 0]
    if is_ordered(allowed):
        yield equal_slices(sample.sequences.lengths, size)
        return
    # A missing value is one more symbol, the last.
    alphabet = family.sizes_[0] + bool((symbols < 0).any())
    symbols %= alphabet
    if alphabet <= LARGEST_SPECTRAL:
        groups = group_by_neighbours(sample.pair_counts(symbols, alphabet), size, rng)
        yield arrange(groups[symbols], sample, allowed)
    # A sticky start, for states that share their symbols.
    stretch = np.arange(len(symbols)) // 8
    yield rng.integers(size, size=alphabet)[symbols[8 * stretch]]


def _start_gaussians(
    family: Gaussian,
    shape: tuple[int, ...],
    sample: Sample,
    rescaling: Rescaling,
    states: np.ndarray,
    rng: np.random.Generator,
    threads: Threads,
) -> Parameters:
    """Cluster the points of each state into its Gaussians, whose means have this `shape`."""
    grid = math.prod(shape[:-2]), shape[-2]
    centres, weights, residuals = kmeans_within_states(
        rescaling.points, sample.frame_weights, states, grid, rng, threads
    )
    places = centres.reshape(shape)
    means = rescaling.units.restore(places)
    # An outlier that has no cluster of its own must not widen every Gaussian.
    variances = np.minimum(residuals * rescaling.units.scale**2, family.spread_)
    variances = np.maximum(variances, 1e-3 * family.spread_)
    if rescaling.lumped is not None:
        frames = emitted(family, sample.frames)
        far = np.where(np.isnan(frames), rescaling.units.centre, frames)[rescaling.lumped]
        is_lump = (places > LUMP / 10).all(axis=-1, keepdims=True)
        means = np.where(is_lump, far.mean(axis=0), means)
        variances = variances + is_lump * far.var(axis=0)
    return {
        "weights": weights.reshape(shape[:-1]),
        "means": means,
        "covariances": family.kind.from_variances(variances, shape),
    }
