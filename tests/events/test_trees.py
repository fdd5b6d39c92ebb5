import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from adahmm import core
from adahmm._support.resources import Threads
from adahmm.events.frame_models.trees import Trees, TreeTraining


def grow(rows, labels, n_trees=40, threads=1, least=0):
    weights, everything, columns = np.ones(len(rows)), np.arange(len(rows)), np.arange(5)
    job = TreeTraining(rows.T, labels, weights, [everything], columns, n_trees, least, 2, 0)
    return Trees(*core.native.grow_trees(job, Threads(threads))[0], 3)


def votes_of(forest, rows, threads=1):
    return core.native.forest_votes(rows, forest, Threads(threads)).T


@pytest.fixture
def data(rng):
    rows = rng.normal(size=(3000, 5)).astype(np.float32)
    return rows, (rows[:, 0] * rows[:, 1] > 0) + 1 * (rows[:, 2] + 0.3 * rng.normal(size=3000) > 0)


def test_votes_equal_a_walk_down_each_tree(data, each_build):
    rows, labels = data
    rows[::3, 1] = np.nan
    forest, expected = (
        Trees.together([grow(rows[:300], labels[:300], n) for n in (2, 3)]),
        np.zeros((101, 3)),
    )
    for row, votes in zip(rows[-101:], expected, strict=True):
        for node in forest.roots:
            while (child := forest.nodes[node, 1]) >= 0:
                column, threshold = forest.nodes[node, 0], forest.nodes[node].view(np.float32)[2]
                node = child + ((row[column] if column >= 0 else -row[~column]) > threshold)
            votes[~child] += 1 / 5
    np.testing.assert_allclose(votes_of(forest, rows[-101:], 2), expected, atol=1e-6)


def test_trees_learn_as_well_as_scikit_learns(data, each_build):
    rows, labels = data
    ours = grow(rows[:1000], labels[:1000])
    theirs = ExtraTreesClassifier(40, random_state=0).fit(rows[:1000], labels[:1000])
    guesses = votes_of(ours, rows).argmax(axis=1)
    assert (guesses == labels)[:1000].all()
    assert (guesses == labels)[1000:].mean() > theirs.score(rows[1000:], labels[1000:]) - 0.02
    np.testing.assert_array_equal(grow(rows[:1000], labels[:1000], threads=3).nodes, ours.nodes)


def test_light_leaves_vote_as_the_mixture_in_them(rng):
    rows, labels = rng.normal(size=(2000, 5)).astype(np.float32), 1 * (rng.random(2000) < 0.3)
    light, pure = grow(rows, labels, 200, least=50), grow(rows, labels, 200)
    assert len(light.nodes) < len(pure.nodes) / 5
    votes = votes_of(light, rows)[:, 1]
    assert (
        votes.mean() == pytest.approx(labels.mean(), abs=0.02) and votes.std() < 0.15
    )  # pure: 0.46


@pytest.mark.parametrize("root", [(9, 1, 0), (~9, 1, 0), (0, 0, 0), (0, 10**6, 0), (0, ~7, 0)])
def test_a_damaged_tree_is_refused(data, root):
    forest = grow(data[0][:50], data[1][:50], 2)
    forest.nodes[0] = root
    with pytest.raises(ValueError, match="damaged"):
        votes_of(forest, data[0])
