"""Awkward data gives a usable classifier under default settings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from adahmm import CategoricalHMM, GaussianHMM
from banks.clips import KINDS, classifier_of, ramps

X, y = ramps()
X_new, y_new = ramps(seed=1)
ONE_GROUP = np.zeros(len(y))  # Leaves nothing to hold out, which makes a fit quick.

pytestmark = [
    pytest.mark.parametrize("kind", KINDS),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]


def fit(kind, sequences, hmm=None, **options):
    return classifier_of(kind, hmm, **options).fit(sequences, y, groups=ONE_GROUP)


def with_gaps(sequences, share, seed=0):
    rng = np.random.default_rng(seed)
    return [np.where(rng.random(x.shape) < share, np.nan, x) for x in sequences]


CHANGES = {
    "constant column": lambda x: np.c_[x, np.full(len(x), 7.0)],
    "doubled column": lambda x: np.c_[x, 2 * x[:, 0]],
    "column never observed": lambda x: np.c_[x, np.full(len(x), np.nan)],
    "run of zeros": lambda x: np.r_[x, np.zeros((6, 3))],
    "float32 at an offset": lambda x: (x + 1e4).astype(np.float32),
    "one feature": lambda x: x[:, 0],
}


@pytest.mark.parametrize("covariance_type", ["diag", "full"])
@pytest.mark.parametrize("change", CHANGES)
def test_degenerate_features(kind, change, covariance_type):
    hmm = GaussianHMM(4, topology="left-right", covariance_type=covariance_type)
    classifier = fit(kind, list(map(CHANGES[change], X)), hmm)
    assert classifier.score(list(map(CHANGES[change], X_new)), y_new) >= 0.9


@pytest.mark.parametrize("covariance_type", ["tied", "spherical"])
def test_shared_covariances_and_ergodic_states(kind, covariance_type):
    classifier = fit(kind, X, GaussianHMM(3, covariance_type=covariance_type))
    assert classifier.score(X_new, y_new) >= 0.9


@pytest.mark.parametrize("width", [20, 500])
def test_more_parts_than_data(kind, width):
    rng = np.random.default_rng(0)
    (short, new), labels = rng.normal(size=(2, 6, 3, width)) + [[[0]], [[3]]] * 3, [0, 1] * 3
    hmm = GaussianHMM(8, 2, topology="left-right", covariance_type="full" if width < 99 else "diag")
    assert classifier_of(kind, hmm).fit(short, labels, groups=[0] * 6).score(new, labels) == 1


def test_two_distinct_values(kind):
    flat, labels = [np.zeros(5), np.ones(5)] * 3, [0, 1] * 3
    assert classifier_of(kind, GaussianHMM(5)).fit(flat, labels).score(flat, labels) == 1


def test_identical_classes_are_a_toss_up(kind):
    classifier = classifier_of(kind).fit(np.zeros((8, 5, 2)), [0, 1] * 4)
    assert_allclose(classifier.predict_proba(np.zeros((1, 5, 2))), 0.5, atol=0.05)


def test_classes_of_one_sequence_or_one_group(kind):
    for sequences, labels, groups in [(X[:3], y[:3], None), (X[:5], y[:5], None), (X, y, y)]:
        classifier = classifier_of(kind).fit(sequences, labels, groups=groups)
        assert classifier.score(sequences, labels) == 1
        assert classifier.score(X_new, y_new) >= 2 / 3


def test_all_classes_share_one_floor(kind):
    still_class = [x * [1, 1, label > 0] for x, label in zip(X, y, strict=True)]
    firsts = [bank[0] for bank in fit(kind, still_class).banks_]
    floor = 0.01 * np.vstack(still_class).var(axis=0)
    assert_allclose([member.variance_floor for member in firsts], [floor] * 3)
    assert_allclose(firsts[0].covariances_[..., 2], floor[2], rtol=0.1)


@pytest.mark.parametrize(("scale", "offset"), [(1e-4, 0), (1, 1e9), ([1e6, 1, 1e-6], 0)])
def test_units_do_not_matter(kind, scale, offset):
    moved = fit(kind, [x * scale + offset for x in X])
    proba = moved.predict_proba([x * scale + offset for x in X_new])
    assert_allclose(proba, fit(kind, X).predict_proba(X_new), atol=1e-3)


@pytest.mark.parametrize("levels", [[0], [0, 10, 0]])
def test_the_floor_hides_no_difference_between_quiet_classes(kind, levels):
    labels = np.arange(120) % 3
    noise = np.random.default_rng(0).normal(size=(120, 30, 1))
    clips = (
        np.repeat(levels, 30 // len(levels))[:, None]
        + noise * np.array([0.01, 0.03, 1])[labels, None, None]
    )
    classifier = classifier_of(kind).fit(clips[:30], labels[:30])
    assert classifier.score(clips[30:], labels[30:]) > 0.95


def test_a_time_column_in_clips_recorded_class_by_class(kind):
    def timed(clips, start):
        times = start + np.cumsum([0] + [len(x) + 40 for x in clips])
        return [
            np.c_[(time + np.arange(len(x))) / 30, x] for time, x in zip(times, clips, strict=False)
        ]

    order = np.argsort(y, kind="stable")
    clips, labels = [X[at] for at in order], y[order]
    with pytest.warns(UserWarning, match=r"ignoring the columns \[0\]"):
        classifier = classifier_of(kind).fit(timed(clips, 0), labels, groups=ONE_GROUP)
    clean = classifier_of(kind).fit(clips, labels, groups=ONE_GROUP)
    assert_array_equal(classifier.predict_proba(timed(X_new, 5000)), clean.predict_proba(X_new))


def test_an_outlier_inflates_no_floor(kind):
    spoilt = [x.copy() for x in X]
    spoilt[0][5] = 1e6
    classifier = fit(kind, spoilt, GaussianHMM(3, 2, topology="left-right"))
    assert (classifier.banks_[1][0].variance_floor < 0.01).all()
    assert classifier.score(X_new, y_new) >= 0.9


def test_missing_values(kind):
    classifier = classifier_of(kind).fit(with_gaps(X, 0.25), y)
    assert classifier.score(with_gaps(X_new, 0.25, seed=1), y_new) >= 0.9
    assert classifier.score([x * [np.nan, 1, 1] for x in X_new], y_new) >= 0.9
    assert_allclose(classifier.predict_proba(np.full((9, 3), np.nan)), 1 / 3, atol=0.05)


def test_a_feature_that_one_class_never_showed(kind):
    blind = [
        x + np.array([100, 0, 0]) * (1 if k else np.array([np.nan, 0, 0]))
        for x, k in zip(X, y, strict=True)
    ]
    assert fit(kind, blind).score([x + np.array([100, 0, 0]) for x in X_new], y_new) >= 0.9


def test_frozen_parameters_keep_their_bits(kind):
    transmat = [[0.8, 0.2, 0], [0, 0.8, 0.2], [0, 0, 1]]
    init = {"transmat": transmat, "covariances": np.full((3, 1, 3), 0.3)}
    hmm = GaussianHMM(3, topology="left-right", init=init, update=["means"])
    classifier = fit(kind, X, hmm)
    for bank in classifier.banks_:
        for member in bank:
            assert_array_equal(member.transmat_, init["transmat"])
            assert_array_equal(member.covariances_, init["covariances"])
    assert classifier.score(X_new, y_new) >= 0.9


def test_a_sequence_impossible_for_every_class_is_named(kind):
    hmm = CategoricalHMM(1, init={"emissionprob": [[0.5, 0.5, 0.0]]})
    classifier = classifier_of(kind, hmm).fit([np.array([0, 0, 1]), np.array([1, 1, 0])], [0, 1])
    with pytest.raises(ValueError, match="sequence 1 of X is impossible"):
        classifier.predict([np.array([0]), np.array([2])])


def test_running_out_of_iterations_warns_unless_more_training_follows(kind, recwarn):
    fit(kind, X, GaussianHMM(3, max_iter=1))
    assert any(w.category is ConvergenceWarning for w in recwarn) == (kind != "discriminative")


def test_threads_change_no_bit_and_the_global_generator_is_untouched(kind):
    rng = np.random.default_rng(0)
    wide = with_gaps(rng.normal(size=(24, 150, 40)) + 0.05 * y[:, None, None], 0.001)
    hmm = GaussianHMM(3, topology="left-right", max_iter=3, tol=0)
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    results = []
    for threads in 1, 3:
        with threadpool_limits(threads):
            results.append(fit(kind, wide, hmm, n_jobs=threads).predict_proba(wide))
    assert_array_equal(*results)
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002
