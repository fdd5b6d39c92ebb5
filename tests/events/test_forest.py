from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from adahmm.events.auto.forest import Forest


def test_votes_equal_scikit_learns(rng, each_build):
    rows = rng.normal(size=(1500, 5)).astype(np.float32)
    labels = rng.integers(3, size=200)
    forest = Forest.grow(rows[:200], labels, seed=4, n_jobs=1)
    theirs = ExtraTreesClassifier(len(forest.roots), class_weight="balanced", random_state=4)
    expected = theirs.fit(rows[:200], labels).predict_proba(rows)
    np.testing.assert_allclose(forest.probabilities(rows, 2), expected)


@pytest.mark.parametrize("root", [(9, 1, 2), (0, 0, 1), (0, 1, 10**6), (-1, 7, 0)])
def test_a_damaged_tree_is_refused(rng, root):
    rows = rng.normal(size=(20, 2)).astype(np.float32)
    forest = Forest.grow(rows, np.arange(20) % 2, seed=0, n_jobs=1)
    with pytest.raises(ValueError, match="node 0"):
        replace(forest, nodes=np.vstack([root, forest.nodes[1:]])).probabilities(rows, 1)
