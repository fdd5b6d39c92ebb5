"""Other packages' use of OpenMP in the same process. Each case needs a new interpreter."""

import os
import subprocess
import sys

import pytest

from adahmm import core

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2 or not core.native.has_openmp(),
    reason="needs Linux, OpenMP and two cores",
)

DECODE = """
def decode(n_jobs=None):
    import numpy as np
    from adahmm import kernels

    scores = [np.tile([0.0, -9.0], (50_000, 1))] * 8
    assert not np.any(kernels.viterbi([0.5, 0.5], np.full((2, 2), 0.5), scores, n_jobs=n_jobs).path)
"""


def run(script, **variables):
    clean = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    command = [sys.executable, "-W", "ignore", "-c", DECODE + script]
    child = subprocess.run(command, env=clean | variables, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
    return child.stdout


@pytest.mark.parametrize("first", ["import adahmm", ""])
def test_a_fork_after_another_package_ran_openmp_does_not_hang(first):
    # One parallel region on the runtime that the kernels link to, as a PyTorch operation runs.
    script = f"""
import ctypes, os, signal
{first}
region = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
ctypes.CDLL("libgomp.so.1").GOMP_parallel(region, None, 2, 0)
if os.fork() == 0:
    signal.alarm(60)
    decode()
    decode(n_jobs=2)
    os._exit(0)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run(script) == "0\n"


@pytest.mark.parametrize(
    ("first", "variables"),
    [
        ("import sklearn", {"OMP_PROC_BIND": "true"}),
        ("import adahmm.kernels", {"OMP_PLACES": "threads"}),
    ],
)
def test_binding_threads_to_cores_leaves_us_all_of_them(first, variables):
    script = f"""
import os
two = sorted(os.sched_getaffinity(0))[:2]
os.sched_setaffinity(0, two)
{first}
import sklearn, threadpoolctl
decode()
held = [os.sched_getaffinity(int(thread)) for thread in os.listdir("/proc/self/task")]
print(all({{core}} in held for core in two))
print({{runtime["num_threads"] for runtime in threadpoolctl.threadpool_info()
       if runtime["user_api"] == "openmp"}})
"""
    assert run(script, **variables) == "True\n{2}\n"
