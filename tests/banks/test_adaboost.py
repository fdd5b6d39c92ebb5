"""The paper's steps, on members whose scores are scripted so that they can be worked by hand."""

from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from sklearn.base import BaseEstimator

from adahmm import BoostedHMMClassifier, GaussianHMM
from adahmm.banks.adaboost import combine
from adahmm.banks.rival_scores import RivalScores
from adahmm.datasets import make_visemes

# Samples 0-3 are class a, and 4-7 class b. A member is looked up by its class and its weights.
SCRIPT = {
    ("a", (1 / 4, 1 / 4, 1 / 4, 1 / 4)): [5, 5, 5, 1, 0, 0, 0, 0],
    ("b", (1 / 4, 1 / 4, 1 / 4, 1 / 4)): [2, 2, 2, 2, 3, 3, 3, 3],
    ("a", (1 / 6, 1 / 6, 1 / 6, 1 / 2)): [1, 5, 5, 5, 4, 0, 0, 0],
    ("a", (1 / 2, 1 / 10, 1 / 10, 3 / 10)): [5, 5, 5, 5, 0, 4, 4, 0],
    ("b", (1 / 2, 1 / 6, 1 / 6, 1 / 6)): [0, 6, 0, 0, 5, 5, 5, 0],
    ("b", (3 / 10, 1 / 10, 1 / 10, 1 / 2)): [0, 0, 0, 0, 0, 5, 5, 0],
}
SAMPLES = [np.array([[float(i)]]) for i in range(8)]


class Scripted(BaseEstimator):
    def fit(self, X, sample_weight):
        label = "a" if X[0][0, 0] < 4 else "b"
        distribution = sample_weight / sample_weight.sum()
        (self.scores_,) = (
            np.array(scores, float)
            for (owner, weights), scores in SCRIPT.items()
            if owner == label and np.allclose(weights, distribution)
        )
        return self

    def score_sequences(self, X):
        return self.scores_[[int(x[0, 0]) for x in X]]


def boost_script(**options):
    classifier = BoostedHMMClassifier(Scripted(), algorithm="adaboost", n_rounds=5, **options)
    # The script has no members for inner folds.
    with mock.patch("adahmm.banks.base.split_anyhow", return_value=[]):
        return classifier.fit(SAMPLES, list("aaaabbbb"), groups=np.zeros(8))


def test_worked_case():
    """Any other sample weights than these have no script, and fail.

    a1 misses sample 3: e = 1/4, so the weights become (1, 1, 1, 3) / 6.
    a2 misses sample 0: e = 1/6, next (5, 1, 1, 3) / 10. It takes sample 4 from b1: e = 1/4.
    a3 is faultless, but would take samples 5 and 6 too, and b1 to 3/4. Class a stops.
    b2 trains on (3, 1, 1, 1) / 6. It ties on sample 7: e = 1/6, next (3, 1, 1, 5) / 10.
    It takes sample 1 from class a, so a1 rises to 1/2 and a2 to 1/3.
    b3 misses samples 4 and 7: e = 8/10. Class b stops.
    """
    classifier = boost_script()
    assert [len(bank) for bank in classifier.banks_] == [2, 2]
    assert_allclose(classifier.member_errors_, [[1 / 2, 1 / 3], [1 / 4, 1 / 6]])
    assert_allclose(classifier.committee_.weights, np.log([[1, 2], [3, 5]]) / 2)
    assert_allclose(classifier.member_weights_, [[0, 1], np.log([3, 5]) / np.log(15)])


@pytest.mark.parametrize(
    ("combiner", "expected"), [("log-likelihood", "aaaabbbb"), ("likelihood", "bbaabbbb")]
)
def test_worked_combiners(combiner, expected):
    """Class a is a2 alone; class b is 0.41 of b1 and 0.59 of b2.

    As log-likelihoods b scores 0.81 on sample 0, 4.38 on 1, 4.19 on 4 and 1.22 on 7.
    As likelihoods it scores 1.28, 5.49, 4.57 and 2.17. Class a scores 1, 5, 4 and 0.
    """
    first, last = boost_script(combiner=combiner).staged_predict(SAMPLES)
    assert "".join(first) == "aaabbbbb"
    assert "".join(last) == expected


def test_combiners_follow_their_formulas():
    scores, weights = np.log([[0.2, 0.6], [0.5, 0.1]]), np.array([1.0, 3.0])
    assert_allclose(np.exp(combine(scores, weights, "likelihood")), [0.5, 0.2])
    assert_allclose(combine(scores, weights, "log-likelihood"), scores @ [0.25, 0.75])
    far = scores - 1e5
    assert_allclose(combine(far, weights, "likelihood"), logsumexp(far, 1, b=[0.25, 0.75]))


def two_class_ledger(scores):
    return RivalScores(
        np.repeat([0, 1], len(scores) // 2), np.array(scores, float), np.ones(len(scores))
    )


def test_no_error_gives_a_finite_weight_and_ends_the_class():
    rivals = two_class_ledger([[1, 0]] * 4 + [[0, 1]] * 4)
    assert_allclose(rivals.weights(0), [np.log(7) / 2])
    assert rivals.next_distribution(0) is None


def test_first_member_past_one_half_stays_alone_and_vetoes_nothing():
    rivals = two_class_ledger([[0, 1]] * 3 + [[1, 0]] + [[0, 1]] * 3 + [[1, 0]])
    assert rivals.errors(0) == [0.75]
    assert rivals.next_distribution(0) is None
    assert rivals.admit(1, np.full(8, 2.0), rivals.next_distribution(1))
    assert rivals.errors(0) == [1.0]


def test_class_with_one_sample_keeps_one_member_of_full_weight():
    X, y = make_visemes(1, random_state=0)
    classifier = BoostedHMMClassifier(GaussianHMM(2), algorithm="adaboost").fit(X, y)
    assert_allclose(classifier.member_weights_, np.ones((14, 1)))
    assert classifier.score(X, y) == 1


@pytest.mark.parametrize("seed", range(5))
def test_bookkeeping_equals_a_full_recomputation(seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(3), 30)

    def member(k):
        return np.round(rng.normal(2.5 * (labels == k)), 1)  # rounded, so that ties occur

    banks = [[(member(k), np.full(30, 1 / 30))] for k in range(3)]
    rivals = RivalScores(labels, np.column_stack([bank[0][0] for bank in banks]), np.ones(90))

    def errors(banks, k):
        rivals = [scores for j in range(3) if j != k for scores, _ in banks[j]]
        hits = [np.all([scores > rival for rival in rivals], axis=0) for scores, _ in banks[k]]
        return [w[~hit[labels == k]].sum() for hit, (_, w) in zip(hits, banks[k], strict=True)]

    verdicts = set()
    for k in rng.integers(3, size=60):
        candidate = (member(k), rng.dirichlet(np.ones(30)))
        grown = [bank + [candidate] * int(j == k) for j, bank in enumerate(banks)]
        allowed = all(max(errors(grown, j)) <= 0.5 + 1e-12 for j in range(3))
        assert rivals.admit(k, *candidate) == allowed
        verdicts.add(allowed)
        banks = grown if allowed else banks
        for j in range(3):
            assert_allclose(rivals.errors(j), errors(banks, j))
    assert verdicts == {True, False}


def test_errors_of_real_members_equal_a_full_recomputation():
    X, y = make_visemes(15, in_context=True, random_state=0)
    hmm = GaussianHMM(3, topology="left-right")
    classifier = BoostedHMMClassifier(hmm, algorithm="adaboost", random_state=0).fit(X, y)
    scores = [np.array([m.score_sequences(X) for m in bank]) for bank in classifier.banks_]
    assert max(map(len, scores)) > 1
    for k, label in enumerate(classifier.classes_):
        best_rival = np.vstack(scores[:k] + scores[k + 1 :]).max(axis=0)
        first_error = np.mean((scores[k][0] <= best_rival)[y == label])
        assert classifier.member_errors_[k][0] == pytest.approx(first_error)
