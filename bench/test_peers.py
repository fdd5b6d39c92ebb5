"""adahmm beside the other libraries, in one run."""

import functools

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from peers import Adahmm, Hmmlearn, Pomegranate, ScikitLearn, Statsmodels
from peers_jax import Dynamax, Gmmx
from timing import best_time
from workloads import WORKLOADS

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore::DeprecationWarning:tensorflow_probability",
)

PEERS = [Hmmlearn, Pomegranate, Dynamax, ScikitLearn, Gmmx]
# The workload, the job, and the peers that can be the fastest: the others take over twice as long.
JOBS = [
    ("meeting", "EM", [Pomegranate, Dynamax]),
    ("meeting", "score", [Pomegranate]),
    ("viseme", "EM", [Pomegranate, Dynamax]),
    ("viseme", "score", [Pomegranate]),
    ("viseme-left-right", "EM", [Pomegranate, Dynamax]),
    ("viseme-left-right", "score", [Pomegranate]),
    ("decode", "Viterbi", [Pomegranate]),
    ("regime", "EM", [Hmmlearn, Dynamax]),
    ("regime", "Viterbi", [Hmmlearn, Dynamax]),
    ("three-regimes", "EM", [Hmmlearn, Dynamax]),
    ("three-regimes", "Viterbi", [Hmmlearn, Dynamax]),
    ("wide", "EM", [Hmmlearn, Dynamax]),
    ("wide", "Viterbi", [Hmmlearn, Pomegranate]),
    ("full", "EM", [Pomegranate, Dynamax]),
    ("discrete", "EM", [Hmmlearn, Pomegranate, Dynamax]),
    ("counts", "EM", [Hmmlearn, Pomegranate, Dynamax]),
    ("spikes", "EM", [Pomegranate, Dynamax]),
    ("regression", "EM", [Dynamax]),
    ("columns", "EM", [Pomegranate]),
    ("mixture", "EM", [ScikitLearn]),
    ("mixture-full", "EM", [Pomegranate, ScikitLearn, Gmmx]),
]
CLIPS = [("one-clip", "score", [Hmmlearn]), ("one-plain-clip", "score", [Hmmlearn])]
FITS = [
    *((name, "fit", [Hmmlearn]) for name in ("small", "small-mixed", "full", "meeting")),
    *((f"mixture-{size}", "fit", [ScikitLearn]) for size in ("small", "medium", "full")),
    ("series", "default fit", [Hmmlearn]),
    ("switching", "default fit", [Statsmodels]),
    ("switching", "errors and fit", [Statsmodels]),
]
FIT_ITERATIONS = 10
EXCERPT = 4_000  # Frames on which a peer is checked and its mode is chosen.


def entries(workload, rivals, peers):
    """Yield (label, kind, mode, BLAS threads, is a rival): adahmm, then each peer that can run."""
    for precision in workload.precisions:
        yield precision, Adahmm, precision, None, True
    for peer in peers:
        if peer.supports(workload):
            yield peer.name, peer, None, None, peer in rivals
            # Full covariances alternate between numpy's BLAS and scipy's, whose threads compete.
            if peer.uses_blas and workload.covariance == "full":
                yield f"{peer.name}-serial", peer, None, 1, peer in rivals


def cases(table, jobs, others=()):
    found = [
        pytest.param(table, name, job, *entry, id=f"{name}-{job}-{label}")
        for name, job, rivals in jobs
        for label, *entry in entries(WORKLOADS[name], rivals, others or rivals)
    ]
    names = "table, workload, job, kind, mode, blas_threads, is_rival"
    return pytest.mark.parametrize(names, found, indirect=["workload"])


def check_agreement(contender, job):
    """Nobody is timed on a different model: the likelihood, and any path, must be ours."""
    exact = Adahmm(contender.workload, "float64")
    assert contender.score() == pytest.approx(exact.score(), rel=1e-4)
    if job == "Viterbi":
        assert np.mean(np.hstack(contender.viterbi()) == np.hstack(exact.viterbi())) > 0.99


def fastest_mode(kind, excerpt, job):
    if len(kind.modes) == 1:
        return kind.modes[0]
    return min(kind.modes, key=lambda mode: best_time(kind(excerpt, mode).call(job), 0.05))


@pytest.fixture(autouse=True)
def skip_peer(kind, is_rival, request):
    if not (is_rival or request.config.option.all_peers):
        pytest.skip("peers that are far slower than the fastest run only with --all-peers")
    pytest.importorskip(kind.module, reason=f"{kind.name} is not installed")


@pytest.fixture
def contender(table, stopwatch, workload, job, kind, mode, blas_threads):
    stopwatch.record.update(table=table, job=job, library=kind.name)
    excerpt = workload.limited(EXCERPT)
    with threadpool_limits(blas_threads, "blas"):
        # A whole fit repeats the EM step, so the mode that wins the one wins the other.
        mode = mode or fastest_mode(kind, excerpt, "EM" if job.endswith("fit") else job)
        check_agreement(kind(excerpt, mode), job)
        stopwatch.record["mode"] = mode
        yield kind(workload, mode)


@pytest.fixture
def budget(kind):
    """Seconds of repeats."""
    return 0.3 if kind is Adahmm else 0.6


@cases("peers", JOBS, PEERS)
def test_job(stopwatch, contender, job, budget):
    if job == "EM" and contender.iteration_counts:
        stopwatch.time_iteration(contender.em, contender.iteration_counts, budget)
    else:
        stopwatch.time(contender.call(job), budget)


@cases("clips", CLIPS)
def test_one_clip(stopwatch, contender):
    stopwatch.time(contender.score, 0.2)


@cases("fits", FITS)
def test_fit_from_scratch(stopwatch, contender, job, budget):
    fit = functools.partial(contender.fit, FIT_ITERATIONS if job == "fit" else None)
    fitted = stopwatch.time(contender.fit_with_errors if job == "errors and fit" else fit, budget)
    stopwatch.record["likelihood"] = contender.likelihood(fitted)
