"""The kernels that look at a sample before EM starts, against plain numpy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from adahmm import core
from adahmm._data.scaling import Standardiser
from adahmm.models import kmeans


@pytest.mark.parametrize("count", [1, 5, 97, 1003])
@pytest.mark.parametrize("width", [1, 3, 8, 19])
@pytest.mark.parametrize("n_clusters", [1, 4, 40])
def test_kmeans_ends_on_the_weighted_means_of_the_nearest_points(rng, count, width, n_clusters):
    points, weights = rng.normal(size=(count, width)), rng.uniform(0.1, 2, count)
    centres, labels = kmeans(points, n_clusters, sample_weight=weights, random_state=0)
    for label in set(labels):
        own = labels == label
        assert_allclose(centres[label], np.average(points[own], 0, weights[own]), atol=1e-12)
    distances = ((points[:, None] - centres) ** 2).sum(axis=2)
    assert np.mean(distances[range(count), labels] < distances.min(axis=1) + 1e-12) > 0.98


@pytest.mark.parametrize("limit", [1.5, np.inf, np.array([0.5, 1, np.inf])])
@pytest.mark.parametrize("missing", [np.nan, 0])
def test_standardising(rng, limit, missing):
    frames = np.asfortranarray(rng.normal(size=(5, 11, 3)), np.float32)
    frames[1, 2, 0], frames[4, 10, 1] = np.nan, -np.inf
    centre, scale = np.array([1, -0.5, np.nan]), np.array([2, 0.3, 1])
    expected = np.clip((frames - centre) / scale, -limit, limit)
    found = Standardiser(centre, scale, limit)(frames, missing)
    assert_array_equal(found, np.where(np.isnan(expected), missing, expected))


@pytest.mark.parametrize("count", [2, 20, 127])
def test_the_centre_of_few_values_is_their_median(rng, count):
    values = np.column_stack([rng.normal(size=count), rng.integers(3, size=count), range(count)])
    centres, _ = core.native.centres_and_spreads(np.vstack([values, np.full(3, np.nan)]))
    assert_array_equal(centres, np.sort(values, axis=0)[(count - 1) // 2])


def test_widths_come_from_quantiles_and_from_steps_within_sequences(rng):
    clumped = rng.choice([-1, 1], 499) + rng.normal(0, 0.2, 499)
    slow = np.sort(rng.normal(size=499))
    points = np.column_stack([clumped, slow, rng.standard_t(1, 499), np.zeros(499)])
    edges = np.sort(points, axis=0)[(np.linspace(0.02, 0.98, 25) * 499).astype(int)]
    by_gaps = (np.exp(np.log(np.diff(edges, axis=0) + 1e-3).mean(axis=0)) / 0.153) ** 2
    by_steps = np.delete(np.abs(np.diff(points, axis=0)), 199, axis=0).clip(0, 4).mean(axis=0)
    found = core.native.cluster_widths(points, np.array([200, 299]))
    assert_allclose(found, np.clip([by_gaps, by_steps], 0.05, 1.2))
    assert core.native.cluster_widths(rng.normal(size=(2000, 3)), np.array([2000])) == []


def test_pairs_do_not_cross_from_one_sequence_to_the_next():
    counts = core.native.pair_counts(np.array([0, 1, 1, 2, 0, 0]), np.array([3, 1, 2]), 3)
    assert counts.tolist() == [[1, 1, 0], [0, 1, 0], [0, 0, 0]]
