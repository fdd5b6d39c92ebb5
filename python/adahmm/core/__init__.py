"""The compiled kernels, in the best build that this processor can run.

Set the environment variable `ADAHMM_ISA` to one of `available()` to choose another.
"""

import importlib
import importlib.util
import os
from typing import TYPE_CHECKING

from adahmm.core.openmp import loading_a_runtime

_LEVELS = ("baseline", "x86_64_v3", "x86_64_v4")


def available() -> list[str]:
    """The builds that are installed and that this processor can run, slowest first."""
    built = [level for level in _LEVELS if importlib.util.find_spec(f"._{level}", __name__)]
    if not built:
        raise ImportError("adahmm's kernels are not built: install the package with pip")
    best = 0 if built == ["baseline"] else importlib.import_module("._detect", __name__).best_level
    if usable := [level for level in built if _LEVELS.index(level) <= best]:
        return usable
    raise ImportError(
        f"adahmm was built for {built[0]} processors, and this one can only run {_LEVELS[best]}. "
        "Install it again here, with pip's options --force-reinstall --no-deps --no-cache-dir; "
        "add -C cmake.define.ADAHMM_LEVELS=all for a build that runs anywhere"
    )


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
