"""Any HMM can be a member: other families, labels for symbols, and richer chains."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import poisson

import adahmm
from adahmm import HMM, CategoricalHMM, HMMClassifier
from adahmm.emissions import (
    Categorical,
    Gamma,
    Gaussian,
    Multinomial,
    NegativeBinomial,
    Poisson,
    StudentT,
    VonMises,
)
from banks.clips import KINDS, classifier_of

Y = np.arange(16) % 2
STAGES = {"topology": "left-right", "max_iter": 10, "tol": 0}


def tables(seed):
    """Class 0 goes from low to high in every column, and class 1 from high to low."""
    rng = np.random.default_rng(seed)
    return [
        pd.DataFrame(
            {
                "count": rng.poisson(2 + 8 * high),
                "rest": rng.poisson(10 - 8 * high),
                "step": rng.gamma(4, 1 + 4 * high),
                "angle": rng.vonmises(2 * high, 6),
                "word": np.where(rng.random(20) < 0.1, f"um{label}", np.array(["lo", "hi"])[high]),
                "wind": rng.normal(size=20),
            }
        )
        for label in Y
        for high in [np.repeat([label, 1 - label], 10)]
    ]


MEMBERS = {
    "poisson": (HMM(3, Poisson(), **STAGES), ["count"]),
    "negative binomial": (HMM(2, NegativeBinomial(), **STAGES), ["count", "rest"]),
    "multinomial": (HMM(2, Multinomial(), **STAGES), ["count", "rest"]),
    "student": (HMM(2, StudentT(), **STAGES), ["step", "angle"]),
    "lags": (HMM(2, Gaussian(lags=1), **STAGES), ["step", "angle"]),
    "words": (CategoricalHMM(2, **STAGES), ["word"]),
    "by column": (
        HMM(2, {"step": Gamma(), "angle": VonMises(), "word": Categorical()}, **STAGES),
        ["count", "step", "angle", "word"],
    ),
    "covariates": (HMM(2, Gaussian(), transitions_on=["wind"], **STAGES), ["wind", "angle"]),
    "durations": (HMM(2, Gaussian(), durations="poisson", **STAGES), ["step", "angle"]),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", MEMBERS)
def test_members_classify_and_save(name, kind, tmp_path):
    hmm, columns = MEMBERS[name]
    X, new = ([table[columns] for table in tables(seed)] for seed in (0, 1))
    classifier = classifier_of(kind, hmm, **{} if kind == "single" else {"n_rounds": 2})
    assert classifier.fit(X, Y, groups=np.arange(16) // 8).score(new, Y) > 0.9
    classifier.save(tmp_path / "bank")
    loaded = adahmm.load(tmp_path / "bank")
    assert_array_equal(loaded.predict_proba(new), classifier.predict_proba(new))


def test_poisson_members_give_the_textbook_likelihoods(rng):
    X = rng.poisson(3 + 2 * Y[:, None, None], (16, 20, 1))
    expected = [[poisson.logpmf(x, X[k == Y].mean()).sum() for k in (0, 1)] for x in X]
    assert_allclose(HMMClassifier(HMM(1, Poisson())).fit(X, Y).log_likelihoods(X), expected)


def test_a_count_that_one_class_never_showed_does_not_rule_it_out(rng):
    X = rng.poisson(5 * Y[:, None, None], (16, 20, 1))
    assert HMMClassifier(HMM(2, Poisson())).fit(X, Y).predict([np.eye(20, 1)]) == [0]


def test_a_value_outside_the_family_is_named(rng):
    X = rng.poisson(3, (16, 20, 1)).astype(float)
    classifier = HMMClassifier(HMM(2, Poisson())).fit(X, Y)
    X[5, 7] = 0.5
    for call in classifier.predict, lambda X: classifier.fit(X, Y):
        with pytest.raises(ValueError, match=r"0\.5 in sequence 5, frame 7"):
            call(X)
