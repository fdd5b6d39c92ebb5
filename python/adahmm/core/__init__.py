"""The compiled kernels, in the best build that this processor can run.

Set the environment variable `ADAHMM_ISA` to one of `available()` to choose another.
"""

import importlib
import importlib.util
import os
from typing import TYPE_CHECKING

from adahmm.core.openmp import loading_a_runtime


def available() -> list[str]:
    """The builds that are installed and that this processor can run, slowest first."""
    levels = [level for level in ("baseline", "x86_64_v3", "x86_64_v4") if _is_usable(level)]
    if not levels:
        raise ImportError("adahmm's kernels are not built: install the package with pip")
    return levels


def _is_usable(level: str) -> bool:
    if importlib.util.find_spec(f"._{level}", __name__) is None:
        return False
    return level == "baseline" or getattr(importlib.import_module("._detect", __name__), level)()


def use(level: str) -> None:
    """Send all later calls to the build `level`."""
    if level not in available():
        raise ValueError(f"ADAHMM_ISA must be one of {available()}, not {level!r}")
    with loading_a_runtime():
        kernels = importlib.import_module(f"._{level}", __name__)
    globals().update(native=kernels, instruction_set=level)


if TYPE_CHECKING:
    from adahmm.core import _baseline as native  # noqa: F401

instruction_set: str
use(os.environ.get("ADAHMM_ISA") or available()[-1])
