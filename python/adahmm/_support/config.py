"""What is installed, for bug reports and benchmarks."""

import platform
from importlib.metadata import version

from adahmm import core
from adahmm._support.resources import thread_count


def show_config() -> None:
    """Print the version, the instruction set and the threads in use."""
    print(f"adahmm {version('adahmm')}")
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    print(f"numpy {version('numpy')}, scikit-learn {version('scikit-learn')}")
    print(f"instruction set: {core.instruction_set} (available: {', '.join(core.available())})")
    print(f"threads: {thread_count(None)} ({'OpenMP' if core.native.has_openmp() else 'plain'})")
