"""How many threads and how much memory a call may use."""

import contextlib
import functools
import math
import os
import sys
from collections.abc import Iterator
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from adahmm import core
from adahmm._support.forks import is_forked_child
from adahmm.core import openmp

OWN_GROUPS = Path("/proc/self/cgroup")
GROUP_ROOT = Path("/sys/fs/cgroup")


class Threads(NamedTuple):
    """The kernels' thread argument."""

    limit: int
    is_default: bool = False
    """Whether OpenMP's own limit, and calls on other threads, may lower it."""


ONE_THREAD = Threads(1)


class TooLargeError(MemoryError, ValueError):
    """The job cannot fit in memory. Nothing was started."""


def _group_limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in the files `names`, for each Linux control group that limits this process.

    A container sees its group as the root, but a Slurm job or a systemd service is further down.
    """
    folders = {GROUP_ROOT, GROUP_ROOT / controller}
    with contextlib.suppress(OSError, ValueError):
        for line in OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root, own = GROUP_ROOT / (controllers and controller), Path(path.lstrip("/"))
                folders.update(root / group for group in (own, *own.parents))
    for folder in folders:
        try:
            numbers = [int(word) for name in names for word in (folder / name).read_text().split()]
        except (OSError, ValueError):  # No such file, or "max".
            continue
        if numbers and min(numbers) > 0:
            yield numbers


@functools.cache
def _granted_cores(affinity: int) -> int:
    import joblib

    quotas = [
        *_group_limits("cpu", "cpu.max"),
        *_group_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    shares = [math.ceil(quota / period) for quota, period in quotas]
    return min(affinity, joblib.cpu_count(), *shares)


def _cores() -> int:
    # Affinity is read at each call, since a worker may be pinned after it has started.
    has_affinity = hasattr(os, "sched_getaffinity")
    with openmp.unbound():
        return _granted_cores(len(os.sched_getaffinity(0)) if has_affinity else sys.maxsize)


def kernel_threads(n_jobs: int | None) -> Threads:
    n_jobs = -1 if n_jobs is None else n_jobs
    if not isinstance(n_jobs, (int, Integral)) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}")
    if is_forked_child():  # GNU OpenMP waits for ever on the threads that a child no longer has.
        return ONE_THREAD
    if n_jobs > 0:
        return Threads(min(int(n_jobs), 1024))
    count = max(1, _cores() + 1 + int(n_jobs))
    if not core.native.has_openmp():
        count = min([count, *openmp.other_limits()])
    return Threads(count, True)


def thread_count(n_jobs: int | None) -> int:
    """The threads that a large call with `n_jobs` would get now."""
    return core.native.usable_threads(kernel_threads(n_jobs))


def memory_limit() -> int:
    """The bytes of memory that this process may have: the least of all limits on it."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for name in ("memory.max", "memory.limit_in_bytes"):
        limits += [numbers[0] for numbers in _group_limits("memory", name)]
    if sys.platform == "linux":
        import resource

        limits += [
            resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
        ]
    return min(limit for limit in limits if limit > 0)


def require_memory(n_bytes: float, what: str) -> None:
    """Refuse a job that needs more memory than there is."""
    if n_bytes > 2**26 and n_bytes > (limit := memory_limit()):
        raise TooLargeError(
            f"{what} would need {n_bytes / 2**30:,.1f} GiB of memory, "
            f"but there is {limit / 2**30:,.1f} GiB"
        )
