"""The parts of the default algorithm, each against an independent answer, and its gain."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import rosen, rosen_der
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from accuracy.corpora import load_sequences
from adahmm import BoostedHMMClassifier, CategoricalHMM, GaussianHMM, HMMClassifier
from adahmm._data.sequences import as_sequences
from adahmm._support.lbfgs import minimise
from adahmm.banks.discriminative.context import learn_context
from adahmm.banks.discriminative.mmi_parameters import MmiParameters
from adahmm.banks.discriminative.windows import fill_gaps, window_blocks
from adahmm.banks.members import TrainingSet
from adahmm.datasets import make_visemes
from banks.clips import classifier_of, ramps, symbol_clips


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("kind", ["diag", "full", "tied", "spherical", "symbols"])
def test_gradients_match_finite_differences(kind, gaps):
    rng = np.random.default_rng(0)
    options = {"max_iter": 3, "tol": 0, "random_state": 0}
    if kind == "symbols":
        X, model = symbol_clips()[0], CategoricalHMM(2, **options)
    else:
        X = [np.where(rng.random(x.shape) < 0.2 * gaps, np.nan, x) for x in ramps()[0]]
        model = GaussianHMM(2, 2, covariance_type=kind, variance_floor=np.full(3, 1e-6), **options)
    coordinates = MmiParameters(model.fit(X))
    weights = rng.normal(size=len(X))
    point, direction = rng.normal(0, 0.2, (2, coordinates.size))

    def value(step):
        coordinates.move(point + step * direction)
        return weights @ model.score_sequences(X)

    slope = (value(1e-5) - value(-1e-5)) / 2e-5
    coordinates.move(point)
    gradient = coordinates.gradient(model.statistics(X, sample_weight=weights))
    assert gradient @ direction == pytest.approx(slope, rel=1e-5)


def test_minimiser_finds_the_bottom_of_rosenbrocks_valley():
    assert_allclose(minimise(lambda x: (rosen(x), rosen_der(x)), 4, 200), 1, atol=1e-3)


def test_windows_stop_at_their_own_sequence():
    ((_, windows),) = window_blocks(np.arange(6.0)[:, None], np.array([4, 2]), 2)
    assert_array_equal(windows, [[0, 0, 2], [0, 1, 3], [0, 2, 3], [1, 3, 3], [4, 4, 5], [4, 5, 5]])


def test_gaps_get_their_conditional_means():
    rng = np.random.default_rng(0)
    covariance = np.cov(rng.normal(size=(5, 9)))
    rows = np.where(rng.random((60, 5)) < 0.5, np.nan, rng.normal(size=(60, 5)))
    for row, filled in zip(rows, fill_gaps(rows, np.linalg.inv(covariance)), strict=True):
        seen = ~np.isnan(row)
        expected = covariance[:, seen] @ np.linalg.solve(covariance[seen][:, seen], row[seen])
        assert_allclose(filled, expected, atol=1e-10)


def test_context_leads_with_fishers_direction():
    rng = np.random.default_rng(0)
    states = rng.integers(2, size=3000)
    frames = rng.normal(size=(3000, 2)) @ [[1, 0.7], [0, 0.7]] + np.outer(states, [1, 0])
    sequences = as_sequences(frames)
    data = TrainingSet(sequences, np.zeros(1, int), np.ones(1))
    leading = learn_context(data, states, 1)(sequences)[0][:, 0]
    fisher = LinearDiscriminantAnalysis().fit_transform(frames, states)[:, 0]
    assert abs(np.corrcoef(leading, fisher)[0, 1]) > 0.99


def test_one_round_beats_likelihood_where_the_model_is_wrong():
    """The classes differ across two correlated features, which diagonal Gaussians cannot fit."""
    rng = np.random.default_rng(0)
    y = np.arange(800) % 2
    X = rng.normal(size=(800, 1, 1)) + rng.normal(0, 0.3, (800, 4, 2))
    X[:, :, 0] += y[:, None]
    scores = [
        classifier.fit(X[:400], y[:400]).score(X[400:], y[400:])
        for classifier in (
            classifier_of("single", GaussianHMM(1)),
            classifier_of("discriminative", GaussianHMM(1), n_rounds=1),
        )
    ]
    assert scores[0] < 0.75
    assert scores[1] > 0.9


def test_a_glitch_decides_nothing_but_a_habitual_spike_does():
    (X, y), (X_new, y_new) = ramps(), ramps(seed=1)
    for x in [X[0], *X_new]:
        x[5] = 1e6
    assert classifier_of("discriminative").fit(X, y).score(X_new, y_new) == 1

    spiky, labels = np.random.default_rng(0).normal(size=(40, 60, 1)), np.arange(40) % 2
    spiky[labels == 1, 30] = 1e4
    classifier = classifier_of("discriminative", GaussianHMM(2)).fit(spiky[:20], labels[:20])
    assert classifier.score(spiky[20:], labels[20:]) == 1


def test_a_glitch_does_not_mislead_the_single_models_either():
    (X, y), (X_new, y_new) = ramps(), ramps(seed=1)
    classifier = HMMClassifier(GaussianHMM(3), random_state=0).fit(X, y)
    with_gaps = [x.copy() for x in X_new]
    for x, gapped in zip(X_new, with_gaps, strict=True):
        x[5], gapped[5] = 1e6, np.nan
    assert classifier.score(X_new, y_new) == 1
    assert_allclose(classifier.predict_proba(X_new), classifier.predict_proba(with_gaps))
    raw = classifier.models_[0].score_sequences(X_new)
    assert_allclose(classifier.log_likelihoods(X_new)[:, 0], raw)


def test_working_memory_is_of_the_order_of_the_input():
    X = np.random.default_rng(0).normal(size=(40, 2000, 10))
    classifier = classifier_of("discriminative", GaussianHMM(2, covariance_type="full"), n_rounds=2)
    tracemalloc.start()
    classifier.fit(X, np.arange(40) % 2, groups=np.zeros(40))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * X.nbytes


def test_default_beats_one_model_on_simulated_visemes():
    train = make_visemes(25, in_context=True, random_state=0)
    test = make_visemes(50, in_context=True, random_state=1)
    single, boosted = (
        1
        - kind(GaussianHMM(3, topology="left-right"), random_state=0)
        .fit(*train, groups=np.zeros(350))
        .score(*test)
        for kind in (HMMClassifier, BoostedHMMClassifier)
    )
    assert boosted < 0.85 * single


def test_default_beats_one_model_on_real_lips(shared_data):
    X, y, groups = load_sequences(shared_data, "grid_visemes", "train")
    single, boosted = (
        1
        - kind(GaussianHMM(3, 2, topology="left-right"), random_state=0)
        .fit(X[:1500], y[:1500], groups=np.zeros(1500))
        .score(X[-1500:], y[-1500:])
        for kind in (HMMClassifier, BoostedHMMClassifier)
    )
    assert not set(groups[:1500]) & set(groups[-1500:])
    assert boosted < 0.8 * single
