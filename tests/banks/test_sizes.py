"""A classifier that is given no model finds one that suits the data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import adahmm
from adahmm import BoostedHMMClassifier, HMMClassifier
from banks.clips import ramps

pytestmark = pytest.mark.filterwarnings("error")


def cycles(count, seed):
    """Three levels in turn, upwards or downwards, from any start. Only the order differs."""
    rng = np.random.default_rng(seed)
    y = np.arange(count) % 2
    steps = np.cumsum(rng.random((count, 120)) < 0.3, axis=1) + rng.integers(3, size=(count, 1))
    levels = steps * (2 * y[:, None] - 1) % 3
    return (levels + rng.normal(0, 0.2, levels.shape))[..., None], y


@pytest.mark.parametrize("kind", [HMMClassifier, BoostedHMMClassifier])
def test_movements_get_stages(kind, tmp_path):
    classifier = kind(random_state=0).fit(*ramps())
    X, y = ramps(seed=1)
    assert classifier.hmm is None
    assert (classifier.hmm_.topology, classifier.hmm_.n_states) == ("left-right", 6)
    assert classifier.score(X, y) == 1
    given = kind(classifier.hmm_, random_state=0).fit(*ramps())
    assert_array_equal(given.predict_proba(X), classifier.predict_proba(X))
    classifier.save(tmp_path / "bank")
    assert_array_equal(adahmm.load(tmp_path / "bank").predict_proba(X), classifier.predict_proba(X))


@pytest.mark.parametrize("kind", [HMMClassifier, BoostedHMMClassifier])
def test_what_repeats_gets_an_ergodic_chain(kind):
    classifier = kind(random_state=0).fit(*cycles(40, 0))
    assert classifier.hmm_.topology == "ergodic"
    assert classifier.score(*cycles(100, 1)) > 0.95


@pytest.mark.parametrize(("count", "length"), [(2, 1), (2, 9), (40, 1), (40, 3)])
def test_little_data_gets_a_small_model(count, length, rng):
    y = np.arange(count) % 2
    X, new = rng.normal(size=(2, count, length, 2)) + 20 * y[:, None, None]
    classifier = HMMClassifier(random_state=0).fit(X, y)
    assert (classifier.hmm_.n_states, classifier.hmm_.n_mix) == (1, 1)
    assert classifier.score(new, y) == 1
