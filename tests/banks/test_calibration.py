"""Probabilities mean what they say, under the chosen priors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from adahmm import BoostedHMMClassifier, GaussianHMM
from adahmm.banks.folds import inner_splits
from banks.clips import KINDS, classifier_of, ramps


def echoes(labels, seed):
    """Each clip repeats one draw 20 times, so a likelihood is 20 times too sure.

    The true log-odds of class 1 are twice the draw.
    """
    rng = np.random.default_rng(seed)
    draws = rng.normal(2 * labels - 1)
    return draws[:, None, None] + rng.normal(0, 0.05, (len(labels), 20, 1)), draws


@pytest.mark.parametrize(("class_prior", "log_odds"), [("uniform", 0), ("empirical", np.log(3))])
@pytest.mark.parametrize("kind", KINDS)
def test_probabilities_are_near_the_true_ones(kind, class_prior, log_odds):
    y = (np.arange(800) % 4 > 0).astype(int)
    classifier = classifier_of(kind, GaussianHMM(1), class_prior=class_prior)
    classifier.fit(echoes(y, 0)[0], y)
    X_new, draws = echoes(y, 1)
    errors = classifier.predict_proba(X_new)[:, 1] - expit(2 * draws + log_odds)
    assert np.abs(errors).mean() < 0.05


def test_priors_by_label_or_in_order():
    X, y = ramps()
    nothing_seen = np.full((5, 3), np.nan)
    for prior in [2, 0, 6], {2: 0.75, 0: 0.25, 1: 0}:
        classifier = classifier_of("single", class_prior=prior).fit(X, y)
        assert_allclose(classifier.predict_proba(nothing_seen), [[0.25, 0, 0.75]], atol=1e-9)
        assert 1 not in classifier.predict(X)


def test_copies_inflate_confidence_only_if_declared_independent():
    """The labels are random, and every clip comes four times."""
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 4)
    clips = rng.normal(size=(80, 6, 30))
    classifier = classifier_of("single", GaussianHMM(1))
    confidence = [
        classifier.fit(clips[groups], groups % 2, groups=given).predict_proba(clips[40:]).max(1)
        for given in (groups, None, np.arange(160))
    ]
    assert max(confidence[0].mean(), confidence[1].mean()) < 0.6 < confidence[2].mean()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n_per_class", "groups"), [(1, None), (2, None), (6, [0] * 18)])
def test_confidence_from_very_few_clips_follows_the_signal(kind, n_per_class, groups):
    def confidence(X, new):
        classifier = classifier_of(kind, **{} if kind == "single" else {"n_rounds": 2})
        return classifier.fit(X, y, groups=groups).predict_proba(new).max(axis=1).mean()

    X, y = ramps(n_per_class, noise=0.05)
    noises = np.random.default_rng(0).normal(size=(3, 60, 24, 3))
    assert np.mean([confidence(noise[: len(y)], noise[len(y) :]) for noise in noises]) < 0.45
    assert confidence(X, ramps(noise=0.05, seed=1)[0]) > 0.7


def test_no_round_learns_a_lone_clips_ends_by_heart(rng):
    for noise in rng.normal(size=(8, 32, 20, 1)):
        classifier = BoostedHMMClassifier(random_state=0).fit(noise[:2], [0, 1])
        assert classifier.predict_proba(noise[2:]).max(axis=1).mean() < 0.85


def test_inner_splits_keep_groups_whole():
    rng = np.random.default_rng(0)
    labels, groups = rng.integers(4, size=200), rng.integers(15, size=200)
    splits = list(inner_splits(labels, groups, rng))
    assert sorted(np.concatenate([held_out for _, held_out in splits])) == list(range(200))
    for kept, held_out in splits:
        assert not set(groups[kept]) & set(groups[held_out])
