"""One task for each file, on this machine's cores or on a Dask cluster."""

import gc
import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

from adahmm._support.extras import require
from adahmm._support.progress import Progress
from adahmm._support.resources import memory_limit, thread_count
from adahmm.folders.cache import code_stamp
from adahmm.folders.notes import Failures, recorded
from adahmm.folders.settings import Settings

Task = Callable[[Path, Any], Any]
Items = Mapping[Path, Any]

_WORTH_HELP = 3.0  # seconds of work left; a new process takes about half of that to be ready
_FIRST_LOOK = 0.2  # seconds of work, from which the rest is estimated
_PROCESS_BYTES, _BYTES_A_BYTE = 5e8, 4  # A process needs this much, and more by its file's size.
_PATIENCE = 15  # seconds for a scheduler to answer
_ONE_AT_A_TIME = threading.Lock()  # Python's filters of warnings are shared by all threads.
_own_task: list[Task] = []  # in a local worker


class Done(NamedTuple):
    value: Any
    notes: list[str]
    error: Exception | None = None


def run_tasks(
    task: Task, items: Items, title: str, settings: Settings
) -> Iterator[tuple[Path, Done]]:
    """`task(path, item)` for each, in any order. The `title` is the progress bar's."""
    if not items:
        return
    scheduler = settings.scheduler
    done = _locally(task, items) if scheduler is None else _on_cluster(task, items, scheduler)
    with Progress(settings.verbose, len(items), title, unit="files") as bar, closing(done):
        for each in done:
            yield each
            bar.update()


def settled(done: Mapping[Path, Done], paths: Items, failures: Failures) -> dict[Path, Any]:
    """The values in the order of `paths`. Their notes and errors are given in that order too."""
    values = {}
    for path in paths:
        for note in done[path].notes:
            warnings.warn(note, stacklevel=2)
        with failures.of(path):
            if error := done[path].error:
                raise error
            values[path] = done[path].value
    return values


def for_each(
    task: Task, items: Items, title: str, settings: Settings, failures: Failures
) -> dict[Path, Any]:
    return settled(dict(run_tasks(task, items, title, settings)), items, failures)


def _attempt(task: Task, path: Path, whole: Path, item: Any) -> Done:
    """A worker may have another current folder, so it is given the `whole` path."""

    def as_given(text: Any) -> Any:
        return text.replace(str(whole), str(path)) if isinstance(text, str) else text

    value = error = None
    with recorded() as notes:
        try:
            value = task(whole, item)
        except (ValueError, OSError) as caught:
            error, caught.args = caught.with_traceback(None), tuple(map(as_given, caught.args))
    return Done(value, list(map(as_given, notes)), error)


def _locally(task: Task, items: Items) -> Generator:
    """This process starts at once, and others join it if enough is left to pay for their start."""
    waiting, helped = deque(items), SimpleQueue[tuple[Path, Done | None]]()
    began, helpers, left = time.perf_counter(), 0, len(items)
    with ExitStack() as stack:
        while left:
            path, done = (None, None) if helped.empty() else helped.get()
            if path is None:
                try:
                    path = waiting.popleft()
                except IndexError:
                    path, done = helped.get()
            yield path, done or _attempt(task, path, path.absolute(), items[path])
            left, spent = left - 1, time.perf_counter() - began
            is_long = spent > _FIRST_LOOK and spent * left > _WORTH_HELP * (len(items) - left)
            if is_long and not helpers:
                helpers = _start_helpers(task, items, waiting, helped, stack) or -1


def _start_helpers(
    task: Task, items: Items, waiting: deque[Path], helped: SimpleQueue, stack: ExitStack
) -> int:
    """Each takes from `waiting`. A file that one could not finish comes back with None."""
    import loky
    from threadpoolctl import threadpool_limits

    cores, largest = thread_count(None), max(size_of(path) for path in waiting)
    affordable = int(memory_limit() / 2 // (_PROCESS_BYTES + _BYTES_A_BYTE * largest))
    if (count := min(cores, affordable, len(waiting)) - 1) < 1:
        return 0
    threads = cores // (count + 1)
    stack.callback(waiting.clear)
    stack.enter_context(threadpool_limits(threads, "openmp"))

    def feed(pool: Executor) -> None:
        with suppress(BrokenExecutor, IndexError, RuntimeError):
            # As an initializer's argument, a large task would block for ever on a dead process.
            pool.submit(_become_helper, task, os.getpid()).result()
            while True:
                path, done = waiting.popleft(), None
                with suppress(Exception):
                    done = pool.submit(_help, path, path.absolute(), items[path]).result()
                helped.put((path, done))
                if done is None:
                    return

    for _ in range(count):
        pool = loky.ProcessPoolExecutor(
            1,
            initializer=signal.signal,  # Ctrl-C is the parent's to answer.
            initargs=(signal.SIGINT, signal.SIG_IGN),
            env={"OMP_NUM_THREADS": str(threads)},
        )
        stack.callback(pool.shutdown, kill_workers=True)
        threading.Thread(target=feed, args=[pool], daemon=True).start()
    return count


def _become_helper(task: Task, parent: int) -> None:
    import psutil

    def end_with_parent() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    _own_task.append(task)
    gc.freeze()
    threading.Thread(target=end_with_parent, daemon=True).start()


def _help(path: Path, whole: Path, item: Any) -> Done:
    return _attempt(_own_task[0], path, whole, item)


def size_of(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def _on_cluster(task: Task, items: Items, scheduler: Any) -> Generator:
    """Dask itself runs a dead worker's tasks again."""
    dask = require("distributed", "dask")
    is_client = isinstance(scheduler, dask.Client)
    try:
        own = (
            nullcontext(scheduler)
            if is_client
            else dask.Client(scheduler, timeout=_PATIENCE, set_as_default=False)
        )
    except (OSError, ValueError) as error:
        raise ConnectionError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    with own as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(next, iter([task]), pure=False)  # so that it is sent only once
        calls = [_Call(path, path.absolute(), item, code_stamp()) for path, item in items.items()]
        futures = client.map(_on_worker, calls, task=shared, pure=False)
        paths = {future.key: path for future, path in zip(futures, items, strict=True)}
        try:
            for future in dask.as_completed(futures, loop=client.loop):
                path = paths[future.key]
                try:
                    done = future.result()
                except dask.KilledWorker:
                    done = Done(None, [], OSError(f"each worker that read {path} died"))
                future.release()
                yield path, done
        except CancelledError as error:
            raise ConnectionError(
                "the Dask scheduler has stopped or cancelled the job: run again to resume it"
            ) from error
        finally:
            with suppress(Exception):
                client.cancel([shared, *futures])


@dataclass(frozen=True)
class _Call:
    """Dask would look for tasks inside a tuple."""

    path: Path
    whole: Path
    item: Any
    stamp: str


def _on_worker(call: _Call, task: Task) -> Done:
    if call.stamp != code_stamp():
        raise ImportError("a Dask worker has another version of adahmm: install this one there")
    if not call.whole.parent.is_dir():
        raise FileNotFoundError(f"a Dask worker cannot see {call.whole.parent}: share that folder")
    with _ONE_AT_A_TIME:
        return _attempt(task, call.path, call.whole, call.item)
