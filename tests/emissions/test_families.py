"""What every family must do, against scipy's densities and path enumeration."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.base import clone

import adahmm
import reference
from adahmm import HMM, BoostedHMMClassifier, HMMClassifier
from adahmm.models import score_bank, score_states
from emissions.cases import CASES, MOVES, START

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


def assert_same(case, found, expected, rtol=1e-7):
    for name, value in case.parameters(expected).items():
        assert_allclose(getattr(found, f"{name}_"), value, rtol, 1e-12, err_msg=name)


def test_scores_are_scipys(case, each_build):
    model, X = case.model(), case.data(300, missing=0.1)
    expected = case.scores(case.parameters(model), X)
    assert_allclose(model.score_frames(X), expected, 1e-10, 1e-10)
    rounded = X.astype(np.float32)
    expected = case.scores(case.parameters(model), rounded.astype(float))
    assert_allclose(model.score_frames(rounded), expected, 1e-10, 1e-10)


def test_inference_is_that_of_all_paths(case):
    model, X = case.model(), case.data(9, missing=0.1)
    paths, scores = reference.enumerate_paths(START, MOVES, case.scores(case.parameters(model), X))
    assert model.score(X) == pytest.approx(logsumexp(scores), rel=1e-10)
    assert_array_equal(model.predict(X), paths[scores.argmax()])
    in_second = np.exp(scores - logsumexp(scores)) @ paths
    assert_allclose(model.predict_proba(X)[:, 1], in_second, atol=1e-9)


@pytest.mark.parametrize("frozen", [None, 0, 1])
def test_em_rises_to_a_maximum_of_scipys_likelihood(case, frozen, rng):
    """At a fixed point, no small move of a free parameter may raise the expected log-density."""
    X = case.data(400, missing=0.05)
    free = [name for at, name in enumerate(case.truth) if at != frozen]
    model = case.model(tol=1e-11, max_iter=2000, update=free).fit(X)
    assert np.diff(model.history_).min() > -1e-8
    p, weights = case.parameters(model), model.predict_proba(X)
    best = (weights * case.scores(p, X)).sum()
    for name in case.truth:
        if name not in free:
            assert_array_equal(p[name], case.truth[name])
            continue
        for _ in range(3):
            step = rng.normal(0, 1e-4, p[name].shape)
            if name == "covariances":
                step += step.swapaxes(1, 2)
            for moved in (p[name] * (1 + step), p[name] * (1 - step)):
                if name == "emissionprob":
                    moved /= moved.sum(axis=1, keepdims=True)
                assert (weights * case.scores(p | {name: moved}, X)).sum() < best + 1e-7


def test_a_default_fit_finds_the_model_that_drew_the_data(case):
    X, truth = case.data(4000), case.model()
    model = HMM(2, case.family, random_state=0).fit(X)
    assert 0 < model.score(X) - truth.score(X) < 2 * model.n_parameters
    means, variances = truth.emission_.moments(p := truth._model().parameters)
    frames, states = truth.sample(20000, 0, covariates=np.zeros(20000))
    if np.isfinite(variances).all() and "intercepts" not in p:
        for state in range(2):
            own = frames[states == state]
            assert_allclose(own.mean(axis=0), means[state], 0.08)
            assert_allclose(own.var(axis=0), variances[state], 0.2)


def test_a_weight_counts_like_a_repeat(case):
    a, b, c = (case.data(70, seed, 0.1) for seed in range(3))
    model = case.model(tol=0, max_iter=3)
    repeated = clone(model).fit([a, a, b])
    assert_same(case, clone(model).fit([a, b, c], sample_weight=[2e9, 1e9, 0]), repeated)


def test_threads_and_partitions_change_nothing(case):
    import dask.bag

    X = [case.data(n, n, 0.02) for n in (9000, 30, 1, 500)]
    one, three = (case.model(tol=0, max_iter=2, n_jobs=n).fit(X) for n in (1, 3))
    assert_same(case, one, three, 0)
    with dask.config.set(scheduler="synchronous"):
        assert_same(case, clone(one).fit(dask.bag.from_sequence(X, npartitions=3)), one)


def test_adaptation_goes_part_of_the_way(case):
    model, X = case.model().fit(case.data(500)), case.data(60, seed=1)
    names = list(case.truth)
    scores = [model.adapt(X, alpha=alpha, update=names).score(X) for alpha in (1, 0.7, 0.3, 0)]
    assert scores[0] == model.score(X) and scores == sorted(set(scores))
    assert model.score(X) < model.adapt(X).score(X) < scores[-1]
    stepped = pickle.loads(pickle.dumps(model))
    stepped.set_params(warm_start=True, update=names, tol=0, max_iter=1).fit(X)
    assert_same(case, model.adapt(X, alpha=0, update=names), stepped, 1e-5)
    assert_same(case, model.adapt(np.full_like(X, np.nan), update=names), model, 0)
    for prior in ({"alpha": 0}, {}):
        assert np.isfinite(model.adapt(X[:1], update=names, **prior).score(X))


def test_batches_come_near_one_fit(case):
    X = [case.data(500, seed) for seed in range(4)]
    online = case.model(update=list(case.truth))
    whole = clone(online).fit(X)
    first = online.partial_fit(X[0]).score(X)
    for batch in X[1:]:
        online.partial_fit(batch)
    assert whole.score(X) - online.score(X) < 0.5 * (whole.score(X) - first)


def test_a_saved_model_carries_on(case, tmp_path):
    X, path = case.data(200), tmp_path / "model.adahmm"
    model = HMM(2, case.family, random_state=0).fit(X)
    if case is CASES["own"]:
        with pytest.raises(ValueError, match="pickle"):
            model.save(path)
        loaded = pickle.loads(pickle.dumps(model))
    else:
        model.save(path)
        loaded = adahmm.load(path)
    assert_same(case, loaded.partial_fit(X[:50]), model.partial_fit(X[:50]), 0)


def test_a_value_outside_the_support_is_named(case):
    good = case.data(3000)
    bad = good.copy()
    bad[2345, 1] = case.outside
    model = case.model()
    for method in (model.score, model.adapt, HMM(2, case.family).fit):
        with pytest.raises(ValueError, match="in sequence 1, frame 2345, column 1: "):
            method([good, bad])
    if case is not CASES["regression"]:
        with pytest.raises(ValueError, match="frame 2345, column 'b': "):
            HMM(2, case.family).fit(pd.DataFrame(bad, columns=list("abc")[: bad.shape[1]]))


def test_a_bank_is_scored_like_its_models(case):
    X = [case.data(40, seed, 0.1) for seed in range(3)]
    models = [case.model(), case.model().adapt(X[0]), HMM(3, case.family, tol=1).fit(X)]
    assert_allclose(score_bank(models, X).T, [model.score_sequences(X) for model in models])
    assert_allclose(score_states(models, X[0]), np.hstack([m.score_frames(X[0]) for m in models]))


@pytest.mark.parametrize("boosts", [False, True])
def test_a_classifier_takes_it(case, boosts):
    def clips(state, seed):
        model = HMM.from_params(np.eye(2)[state], np.eye(2), case.family, **case.truth)
        rng = np.random.default_rng(seed)
        return [model.sample(20, rng, covariates=rng.normal(size=20))[0] for _ in range(4)]

    hmm, y = HMM(2, case.family, tol=1e-2), ["a"] * 4 + ["b"] * 4
    classifier = BoostedHMMClassifier(hmm, n_rounds=2) if boosts else HMMClassifier(hmm)
    classifier.set_params(random_state=0).fit(clips(0, 0) + clips(1, 1), y)
    assert classifier.score(clips(0, 2) + clips(1, 3), y) == 1
