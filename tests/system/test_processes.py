"""Forks, workers, threads, limits and very large sizes. Ctrl-C is in test_interrupts.py."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import reference
from adahmm import CategoricalHMM, GaussianHMM, GaussianMixture, core
from adahmm._support import resources
from adahmm._support.resources import thread_count

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
needs_threads = pytest.mark.skipif(thread_count(None) < 2, reason="needs two threads")


@pytest.fixture
def model(rng):
    return reference.random_hmm(rng, 4, 3, 5, max_iter=2, tol=0, n_jobs=2)


@pytest.fixture
def X(model, rng):
    """Enough work for several threads."""
    return reference.draw(model, rng, [2000] * 16)


def run_python(script):
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=300
    )


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_after_a_fit_gets_the_same_bits(model, X):
    expected = clone(model).fit(X)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found = pool.apply_async(model.fit, (X,)).get(timeout=120)
    assert_array_equal(found.means_, expected.means_)
    assert_array_equal(model.fit(X).means_, expected.means_)


def test_joblib_workers_share_the_cores_and_get_the_same_bits(model, X):
    model.set_params(n_jobs=None)

    def work(model, X):
        return model.fit(X).means_, thread_count(None)

    # With so small a limit, joblib hands the arrays over as read-only memory maps.
    with joblib.parallel_config("loky", n_jobs=2, inner_max_num_threads=1, max_nbytes=1000):
        results = joblib.Parallel()(joblib.delayed(work)(model, X) for _ in range(2))
    for means, threads in results:
        assert_array_equal(means, model.fit(X).means_)
        assert threads == 1


@needs_threads
def test_threadpoolctl_limits_the_default_but_not_a_given_count():
    before = thread_count(None)
    with threadpool_limits(1):
        assert (thread_count(None), thread_count(-1), thread_count(2)) == (1, 1, 2)
    assert thread_count(None) == before


@needs_threads
def test_kernels_without_openmp_follow_the_limit_on_scikit_learn(monkeypatch):
    monkeypatch.setattr(core.native, "has_openmp", lambda: False)
    assert resources.kernel_threads(None)[0] > 1
    with threadpool_limits(1):
        assert resources.kernel_threads(None)[0] == 1


@linux_only
@needs_threads
def test_pinning_a_running_process_takes_effect():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert thread_count(None) == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.fixture
def control_groups(tmp_path, monkeypatch):
    """Stand-ins for the kernel's files, on a machine of 64 cores."""

    def write(membership, files):
        for name, content in {"own": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(resources, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(resources, "GROUP_ROOT", tmp_path)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    monkeypatch.setattr(resources.openmp, "other_limits", lambda: [64])
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    resources._granted_cores.cache_clear()
    yield write
    resources._granted_cores.cache_clear()


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/job/step", {"job/cpu.max": "50000 100000", "job/step/cpu.max": "max 100000"}, 1),
        ("3:cpu,cpuacct:/docker/a", {"cpu/cpu.cfs_quota_us": 400, "cpu/cpu.cfs_period_us": 100}, 4),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, 64),
    ],
)
def test_a_cpu_quota_sets_the_default_threads(membership, files, cores, control_groups):
    control_groups(membership, files)
    assert resources.kernel_threads(None) == (cores, True)


@pytest.mark.parametrize(
    ("membership", "name"),
    [
        ("0::/", "memory.max"),
        ("0::/job/step", "job/memory.max"),
        ("4:memory:/job", "memory/job/memory.limit_in_bytes"),
    ],
)
def test_a_memory_quota_is_respected(membership, name, control_groups, model):
    control_groups(membership, {name: 2**29})
    with pytest.raises(ValueError, match=r"but there is 0\.5 GiB"):
        model.sample(10**8)


def test_python_threads_can_share_one_model(model, X):
    model.set_params(n_jobs=None)
    calls = [
        model.score,
        model.predict,
        model.predict_proba,
        lambda X: model.adapt(X).means_,
        lambda X: model.fit(X).means_,  # Each fit has the same start, and so the same end.
    ]
    model.fit(X)
    expected, before = [call(X) for call in calls], thread_count(None)
    with ThreadPoolExecutor(5) as pool:
        for found, wanted in zip(
            pool.map(lambda call: call(X), calls * 4), expected * 4, strict=True
        ):
            assert_array_equal(found, wanted)
    assert thread_count(None) == before


@needs_threads
def test_a_default_call_leaves_cores_to_one_that_is_running(model, X):
    model.set_params(n_jobs=1)
    before, is_over = thread_count(None), threading.Event()

    def keep_scoring():
        while not is_over.is_set():
            model.score(X * 10)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_scoring)
        deadline = time.monotonic() + 60
        while (during := thread_count(None)) == before and time.monotonic() < deadline:
            time.sleep(0.001)
        is_over.set()
    assert during == before - 1


def test_python_can_exit_while_daemon_threads_are_in_kernels():
    child = run_python("""
import threading, time, numpy as np, adahmm
model = adahmm.GaussianMixture.from_params([1 / 999] * 999, np.zeros((999, 4)), np.ones((999, 4)))
def score(rows):
    while True:
        model.score(np.zeros((rows, 4)))
for rows in (1000, 2_000_000):
    threading.Thread(target=score, args=(rows,), daemon=True).start()
time.sleep(0.3)
""")
    assert (child.returncode, child.stderr) == (0, "")


@pytest.mark.parametrize("n_jobs", [1, 2, 7])
@pytest.mark.parametrize("method", ["fit", "score", "predict", "predict_proba", "score_frames"])
def test_the_first_error_among_threads_is_raised_and_does_no_harm(method, n_jobs, model, X):
    expected, threads = model.set_params(n_jobs=n_jobs).score(X), thread_count(None)
    spoilt = [frames.copy() for frames in X]
    for frames in spoilt[9:]:
        frames[1234] = np.inf
    with pytest.raises(ValueError, match=r"inf in sequence \d+, frame 1234") as caught:
        getattr(model, method)(spoilt)
    assert method == "fit" or "sequence 9," in str(caught.value)  # A fit reads a sample first.
    assert (model.score(X), thread_count(None)) == (expected, threads)


def test_the_callers_floating_point_mode_is_restored(model, X):
    model.score(X)
    assert (np.array([sys.float_info.min]) / 4).view(np.int64) == 2**50


@pytest.mark.parametrize(
    "call",
    [
        lambda big: GaussianHMM(10**7).fit(np.eye(3)),
        lambda big: GaussianHMM(2, 10**13).fit(np.eye(3)),
        lambda big: GaussianMixture(10**13).fit(np.eye(3)),
        lambda big: GaussianMixture(10**5, covariance_type="full").fit(np.zeros((2, 10**4))),
        lambda big: CategoricalHMM(2).fit([0, 10**14]),
        lambda big: big.sample(10**14),
        lambda big: big.predict_proba([np.zeros(10**6)] * 10**5),
        lambda big: big.filter([np.zeros(10**6)] * 10**5),
        lambda big: big.score_frames([np.zeros(10**6)] * 10**5),
    ],
)
def test_sizes_that_cannot_fit_are_refused_before_they_are_allocated(call, rng):
    big = reference.random_hmm(rng, 100, 1, 1)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"would need [\d,.]+ GiB of memory"):
            call(big)
        assert tracemalloc.get_traced_memory()[1] < 10**8
    finally:
        tracemalloc.stop()


@linux_only
def test_an_array_of_more_than_2_to_the_31_values():
    rows, width = 2**25 + 1000, 64
    try:
        X = np.zeros((rows, width), np.float32)  # Pages that are only read take no memory.
    except MemoryError:
        pytest.skip("needs 8 GiB of address space")
    X[-1] = 3
    model = GaussianMixture.from_params([1], np.zeros((1, width)), np.ones((1, width)))
    scores = model.score_samples(X)
    assert_allclose(scores[[0, -2, -1]], width * norm.logpdf([0, 0, 3]), rtol=1e-6)
