import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score

from adahmm.datasets import make_visemes
from adahmm.visemes import VISEMES


def test_every_viseme_comes_equally_often_and_seeds_repeat():
    X, y = make_visemes(3, random_state=0)
    assert sorted(y) == sorted(3 * [viseme.name for viseme in VISEMES])
    assert_array_equal(np.vstack(X), np.vstack(make_visemes(3, random_state=0)[0]))
    with pytest.raises(ValueError, match="n_per_class"):
        make_visemes(0)


def test_context_makes_visemes_harder():
    def accuracy(in_context):
        X, y = make_visemes(40, in_context=in_context, random_state=0)
        middles = [x[len(x) // 2] for x in X]
        return cross_val_score(LinearDiscriminantAnalysis(), middles, y).mean()

    assert 0.5 < accuracy(True) < accuracy(False) - 0.1
