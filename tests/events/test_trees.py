from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from adahmm.events.scoring import Context, Trees


def test_votes_equal_scikit_learns(rng, each_build):
    rows = rng.normal(size=(1500, 5)).astype(np.float32)
    labels = rng.integers(3, size=200)
    theirs = ExtraTreesClassifier(40, random_state=4).fit(rows[:200], labels)
    np.testing.assert_allclose(Trees.of(theirs)(rows, Context(2)), theirs.predict_proba(rows))


@pytest.mark.parametrize("root", [(9, 1, 2), (0, 0, 1), (0, 1, 10**6), (-1, 7, 0)])
def test_a_damaged_tree_is_refused(rng, root):
    rows = rng.normal(size=(20, 2)).astype(np.float32)
    forest = Trees.of(ExtraTreesClassifier(5, random_state=0).fit(rows, np.arange(20) % 2))
    with pytest.raises(ValueError, match="node 0"):
        replace(forest, nodes=np.vstack([root, forest.nodes[1:]]))(rows, Context(1))
