"""Which frames fitting looks at."""

import numpy as np

from adahmm._support.types import Integers


def grid(start: int, stop: int, step: int) -> Integers:
    """The middle frame of every `step` frames, and at least one."""
    return np.arange(start + min(step, stop - start) // 2, stop, step)
