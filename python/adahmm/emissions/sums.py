"""Statistics that do not fit in one array."""

import itertools
from typing import Any

import numpy as np

from adahmm import core


class Sums(list[Any]):
    """Statistics side by side, which add and scale as one. Those that are absent count as zero."""

    def __add__(self, other: Any) -> "Sums":
        return Sums(a + b for a, b in itertools.zip_longest(self, other, fillvalue=0))

    def __mul__(self, factor: Any) -> "Sums":
        return Sums(each * factor for each in self)

    def is_finite(self) -> bool:
        return all(map(is_finite, self))


def is_finite(sums: Any) -> bool:
    return core.native.is_finite(sums) if isinstance(sums, np.ndarray) else sums.is_finite()
