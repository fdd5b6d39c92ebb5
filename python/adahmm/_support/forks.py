"""Telling a forked child from its parent. `import adahmm` loads this, long before the kernels."""

import os

_IMPORTING_PROCESS = os.getpid()


def is_forked_child() -> bool:
    return os.getpid() != _IMPORTING_PROCESS
