"""The throughput of each kernel, called through the public API."""

import functools

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from adahmm import kernels
from adahmm._support.resources import thread_count
from workloads import PRECISIONS

RECURSIONS = {
    "forward": kernels.forward,
    "forward-backward": kernels.forward_backward,
    "Viterbi": kernels.viterbi,
}
# How many matrix products of the size of the scoring one a kernel does.
PRODUCTS = {"Gaussian scoring": 1, "EM step": 2}
CASES = [
    *(
        (name, kernel)
        for name in ("meeting", "viseme", "regime", "wide", "small")
        for kernel in ("Gaussian scoring", *RECURSIONS, "EM step")
    ),
    *(("mixture", kernel) for kernel in PRODUCTS),
]
BUDGET = 0.1

pytestmark = [
    pytest.mark.parametrize("threads", sorted({1, thread_count(None)})),
    pytest.mark.parametrize("precision", PRECISIONS),
]


def test_matrix_multiply(stopwatch, precision, threads):
    size = 1_536
    left, right, product = np.random.default_rng(0).random((3, size, size), dtype=precision)
    stopwatch.record.update(
        table="multiply", precision=precision, threads=threads, operations=2 * size**3
    )
    with threadpool_limits(threads, "blas"):
        stopwatch.time(functools.partial(np.matmul, left, right, out=product), 0.5)


@pytest.mark.parametrize("workload, kernel", CASES, indirect=["workload"])
def test_kernel(stopwatch, workload, kernel, precision, threads):
    stopwatch.record.update(table="kernels", job=kernel, precision=precision, threads=threads)
    if kernel in PRODUCTS:
        stopwatch.record["operations"] = PRODUCTS[kernel] * workload.scoring_operations
    model, X = workload.model(n_jobs=threads), workload.data(precision)

    def em(iterations):
        return functools.partial(workload.model(max_iter=iterations, tol=0, n_jobs=threads).fit, X)

    if kernel == "EM step":
        stopwatch.time_iteration(em, (1, 5), BUDGET)
    elif kernel == "Gaussian scoring":
        score = model.score_samples if workload.is_mixture else model.score_frames
        stopwatch.time(lambda: score(X), BUDGET)
    else:
        scores = [part.astype(precision) for part in model.score_frames(X)]
        chain = model.startprob_, model.transmat_
        stopwatch.time(lambda: RECURSIONS[kernel](*chain, scores, n_jobs=threads), BUDGET)
