"""Progress bars, and a way to stop the work that they count."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

_DELAY = 1.0  # seconds
_IS_STALE: ContextVar[Callable[[], bool]] = ContextVar("is_stale", default=bool)


class Interrupted(Exception):
    """The result of the work is no longer wanted."""


@contextmanager
def interruptible(is_stale: Callable[[], bool]) -> Iterator[None]:
    """Work in this block raises `Interrupted` at its next step once it `is_stale`."""
    token = _IS_STALE.set(is_stale)
    try:
        yield
    finally:
        _IS_STALE.reset(token)


class Progress:
    """A bar to use in a `with` block.

    With `verbose=None` it appears once the work has taken a second, in a terminal or a notebook.
    It is not made before then, since that would take a good part of a small fit's time.
    """

    def __init__(
        self, verbose: bool | None, total: float | None, description: str, unit: str = "it"
    ) -> None:
        self.n = 0
        self._verbose, self._total, self._description = verbose, total, description
        self._unit, self._due = unit, time.monotonic() + _DELAY
        self._bar: Any = self._open() if verbose else None
        self._lock = threading.Lock()
        self._is_stale = _IS_STALE.get()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def update(self, n: int = 1) -> None:
        """Count `n` more units of work as done. Any thread may."""
        if self._is_stale():
            raise Interrupted
        with self._lock:
            self.n += n
            if self._bar is not None:
                self._bar.update(n)
            elif self._verbose is None and time.monotonic() > self._due:
                self._bar = self._open()

    def reset(self, total: float) -> None:
        """Start again, toward a new total."""
        self.n, self._total = 0, total
        if self._bar is not None:
            self._bar.reset(total)

    def _open(self) -> Any:
        from tqdm.auto import tqdm

        return tqdm(
            total=self._total,
            initial=self.n,
            desc=self._description,
            unit=self._unit,
            disable=False if self._verbose else None,
            leave=bool(self._verbose),
        )
