"""Time and memory as a corpus grows, on the meeting model: 5 states x 8 Gaussians x 40 features.

`ADAHMM_BENCH_FRAMES` sets the size of the large corpus. Needs Linux, 4 GB of memory and of disk.
"""

import ctypes
import json
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import reference
from adahmm import GaussianHMM
from adahmm._support.resources import thread_count
from cluster import bytes_per_iteration, local_client

LARGE = int(os.environ.get("ADAHMM_BENCH_FRAMES", 10_000_000))
LENGTH, WIDTH, MB = 1000, 40, 10**6
CAP = 50 * max(LARGE, 8_000_000)  # Bytes. Python and the libraries take about 200 MB of it.


def meeting_model(iterations):
    return GaussianHMM(5, 8, max_iter=iterations, tol=0, random_state=0)


def simulate(frames, seed=0):
    """(sequences, LENGTH, WIDTH) float32. A block is repeated, since drawing is the slow part."""
    source = reference.random_hmm(np.random.default_rng(0), 5, 8, WIDTH)
    block = source.sample(25 * LENGTH, random_state=seed)[0].astype(np.float32)
    return block.reshape(-1, LENGTH, WIDTH)[np.arange(frames // LENGTH) % 25]


def memory(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(model, X, **arguments):
    """The seconds of a fit, and its peak resident bytes beyond those in use before it."""
    Path("/proc/self/clear_refs").write_text("5")  # Restarts the peak.
    before, started = memory("VmRSS"), time.perf_counter()
    model.fit(X, **arguments)
    return time.perf_counter() - started, memory("VmHWM") - before


def report(benchmark, title, **figures):
    benchmark.extra_info.update(figures)
    print(f"\n{title}:", ", ".join(f"{name} {value:.4g}" for name, value in figures.items()))


@pytest.mark.parametrize("form", ["many sequences", "one sequence"])
@pytest.mark.parametrize("frames", [LARGE // 10, LARGE])
def test_time_and_memory(benchmark, frames, form):
    X = simulate(frames)
    X = list(X) if form == "many sequences" else X.reshape(-1, WIDTH)
    ctypes.CDLL(None).malloc_trim(0)  # Or the fit could reuse freed memory unseen.
    seconds, extra = benchmark.pedantic(measure, (meeting_model(5), X))
    report(benchmark, f"{frames:,} frames, {form}", seconds=seconds, extra_mb=extra / MB)
    assert extra <= 100 * MB


def test_dask_against_local_threads(benchmark):
    bags = pytest.importorskip("dask.bag")
    # Workers cannot import this file.
    pytest.importorskip("cloudpickle").register_pickle_by_value(sys.modules[__name__])
    workers = thread_count(None)
    seeds = range(8 * workers)

    def bag_of(frames):
        partitions = bags.from_sequence(seeds, npartitions=len(seeds))
        return partitions.map(lambda seed: list(simulate(frames // len(seeds), seed))).flatten()

    X = [frames for seed in seeds for frames in simulate(LARGE // len(seeds), seed)]
    local, remote = meeting_model(10), meeting_model(10)
    local_seconds = measure(local, X)[0]
    del X
    with local_client(workers) as client:
        small = bytes_per_iteration(client, remote, bag_of(LARGE // 10))
        bag = bag_of(LARGE).persist()
        bag.count().compute()
        most = max(map(len, client.has_what().values()))  # Dask may deal them out unevenly.
        seconds = benchmark.pedantic(measure, (remote, bag))[0]
        large = bytes_per_iteration(client, remote, bag)
    report(
        benchmark,
        f"{LARGE:,} frames, {workers} workers",
        local_seconds=local_seconds,
        dask_seconds=seconds,
        overhead_percent=100 * (seconds / local_seconds - 1),
        most_partitions_on_a_worker=most,
        kb_per_iteration=large / 1000,
        kb_per_iteration_on_a_tenth=small / 1000,
    )
    np.testing.assert_allclose(remote.history_, local.history_, rtol=1e-6)  # float32
    assert large < 1.5 * small


class OnDemand:
    """Reads each sequence from the file when it is asked for."""

    def __init__(self, path):
        self.path, self.size = path, LENGTH * WIDTH

    def __len__(self):
        return os.path.getsize(self.path) // (4 * self.size)

    def __getitem__(self, index):
        values = np.fromfile(self.path, np.float32, self.size, offset=4 * self.size * index)
        return values.reshape(LENGTH, WIDTH)


def fit_under_cap(path, form):
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    with pytest.raises(MemoryError):
        np.fromfile(path, np.float32)
    mapped = np.memmap(path, np.float32, "r").reshape(-1, LENGTH, WIDTH)
    model = meeting_model(3)
    seconds, extra = measure(model, mapped if form == "memory-mapped" else OnDemand(path))
    return seconds, extra, model.history_.tolist()


def test_a_corpus_four_times_the_memory_cap(benchmark, tmp_path):
    path, block = tmp_path / "corpus.f32", simulate(100 * LENGTH)
    with path.open("wb") as file:
        while file.tell() < 4 * CAP:
            block.tofile(file)
    size = path.stat().st_size

    def run(form):
        paths = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, __file__, path, form]
        return json.loads(subprocess.check_output(command, env=os.environ | paths))

    try:
        mapped, lazy = benchmark.pedantic(lambda: (run("memory-mapped"), run("on demand")))
    finally:
        path.unlink()
    report(
        benchmark,
        f"{size / MB:,.0f} MB on disk under a cap of {CAP / MB:,.0f} MB",
        mapped_seconds=mapped[0],
        on_demand_seconds=lazy[0],
        on_demand_extra_mb=lazy[1] / MB,
    )
    assert (np.diff(lazy[2]) > 0).all()
    np.testing.assert_allclose(lazy[2], mapped[2], rtol=1e-6)  # float32


if __name__ == "__main__":
    print(json.dumps(fit_under_cap(*sys.argv[1:])))
