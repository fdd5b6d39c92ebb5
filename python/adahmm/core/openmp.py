"""Sharing a process with other packages' OpenMP runtimes, such as scikit-learn's."""

import ctypes
import functools
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

_BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY")
# The values of omp_proc_bind_t that do not spread threads over the places: false and primary.
_NOT_SPREAD = (0, 2)
_AS_IT_IS = nullcontext()


def _runtimes() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp").lib_controllers


@functools.cache
def _sklearn_runtimes() -> list[Any]:
    import sklearn  # noqa: F401  (It loads the runtime.)

    return _runtimes()


def other_limits() -> list[int]:
    """For kernels without OpenMP: the threads that `OMP_NUM_THREADS` and threadpoolctl allow."""
    return [runtime.num_threads for runtime in _sklearn_runtimes()]


@functools.cache
def _is_binding() -> bool:
    return hasattr(os, "sched_setaffinity") and any(map(os.environ.get, _BINDING_VARIABLES))


@functools.cache
def _bound_cores() -> frozenset[int]:
    """The cores over which the loaded runtimes bind their threads."""
    cores: set[int] = set()
    for library in (runtime.dynlib for runtime in _runtimes()):
        if library.omp_get_proc_bind() not in _NOT_SPREAD:
            for place in range(library.omp_get_num_places()):
                members = (ctypes.c_int * library.omp_get_place_num_procs(place))()
                library.omp_get_place_proc_ids(place, members)
                cores.update(members)
    return frozenset(cores)


def unbound() -> AbstractContextManager[None]:
    """Let this thread have all the bound cores for a while.

    A runtime that binds pins the calling thread to one place. Whatever reads the thread's
    affinity after that, another runtime included, takes that place for the whole machine.
    """
    return _on_bound_cores() if _is_binding() else _AS_IT_IS


@contextmanager
def _on_bound_cores() -> Iterator[None]:
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, before | _bound_cores())
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@contextmanager
def loading_a_runtime() -> Iterator[None]:
    """Show a new runtime all the cores, and leave them all to any that is loaded later."""
    with unbound():
        yield
        _bound_cores.cache_clear()
        if _is_binding():
            _bound_cores()  # LLVM's runtime reads the affinity only when it is first asked.
