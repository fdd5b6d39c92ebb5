"""Ctrl-C stops a long call within about a second, and leaves the estimator as it was."""

import pickle
import signal
import threading
import time

import numpy as np
import pytest

import reference
from adahmm import (
    BoostedHMMClassifier,
    CategoricalHMM,
    EventRecognizer,
    GaussianHMM,
    GaussianMixture,
    kernels,
)

ENDLESS = {"max_iter": 10**6, "tol": 0}


def assert_stops(call, estimator=None, after=0.25):
    """Times are the caller's processor time, which a busy machine does not stretch."""
    before = pickle.dumps(estimator)
    clock = time.pthread_getcpuclockid(threading.get_ident())
    started, sent, is_over = time.thread_time(), [], threading.Event()

    def press_ctrl_c():
        while not is_over.wait(0.005):
            if time.clock_gettime(clock) > started + after:
                sent.append(time.clock_gettime(clock))
                return signal.raise_signal(signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    keyboard = threading.Thread(target=press_ctrl_c)
    try:
        with pytest.raises(KeyboardInterrupt):
            keyboard.start()
            call()
    finally:
        is_over.set()
        keyboard.join()
        signal.signal(signal.SIGINT, handler)
    assert time.thread_time() - sent[0] < 1
    assert pickle.dumps(estimator) == before


pytestmark = pytest.mark.skipif(
    not hasattr(time, "pthread_getcpuclockid"), reason="needs another thread's clock"
)


@pytest.fixture(scope="module")
def noise():
    return np.random.default_rng(0).standard_normal(2**22, dtype=np.float32)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("method", ["fit", "adapt", "score", "predict", "predict_proba", "filter"])
def test_one_long_sequence_under_many_states(method, n_jobs, noise, rng):
    model = reference.random_hmm(rng, 1000, 1, 1, n_jobs=n_jobs)
    X = noise[: 50_000 if method in ("predict_proba", "filter") else 500_000]
    assert_stops(lambda: getattr(model, method)(X), model)


@pytest.mark.parametrize("method", ["fit", "score"])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_full_covariances(method, has_gaps, noise, rng):
    model = reference.random_hmm(rng, 8, 4, 128, "full")
    frames = noise.reshape(-1, 128)[:4000].copy()
    frames[has_gaps & (rng.random(frames.shape) < 0.1)] = np.nan
    assert_stops(lambda: getattr(model, method)([frames] * 1000), model)


def test_left_right_models_and_short_sequences(noise, rng):
    model = reference.random_hmm(rng, 300, 1, 1, topology="left-right")
    assert_stops(lambda: model.fit([noise] * 4), model)
    assert_stops(lambda: model.score([noise[:200]] * 100_000), model)


@pytest.mark.parametrize(
    "model", [GaussianMixture(4000), GaussianHMM(2, 2000), GaussianHMM(3, n_init=10**6)], ids=repr
)
def test_initialisation(model, noise):
    assert_stops(lambda: model.fit(noise.reshape(-1, 32)), model, after=0.6)


@pytest.mark.parametrize("family", [GaussianMixture, GaussianHMM, CategoricalHMM])
def test_a_second_fit_of_many_quick_iterations_keeps_the_first(family, rng):
    first, second = rng.integers(5, size=(2, 300, 1))
    model = family(2, tol=1).fit(first).set_params(warm_start=True, **ENDLESS)
    assert_stops(lambda: model.fit(second), model)


def test_banks_and_recognisers(noise):
    X, hmm = list(noise[:8000].reshape(40, 100, 2)), GaussianHMM(2, **ENDLESS)
    bank = BoostedHMMClassifier(hmm, n_rounds=10**4, n_jobs=1)
    assert_stops(lambda: bank.fit(X, [0, 1] * 20), bank)
    recognizer = EventRecognizer(hmm, method="adapted", n_jobs=1)
    assert_stops(lambda: recognizer.fit(X, [np.arange(100) // 50] * 40), recognizer)


def test_the_bare_kernels(noise, rng):
    chain, scores = reference.random_chain(rng, 1024), [noise.reshape(-1, 1024)] * 16
    assert_stops(lambda: kernels.viterbi(*chain, scores))
