"""How much of the old parameters an update keeps, and the floors that it respects."""

from typing import NamedTuple

import numpy as np

# What is possible stays possible, so training never makes a new sequence impossible.
LEAST_PROBABILITY = 1e-40


class Prior(NamedTuple):
    """How much of the old parameters an update keeps. The default is maximum likelihood."""

    alpha: float = 0.0
    relevance: float = 0.0
    least_count: float = 0.0
    """A part that has seen no more frames than this is left as it is."""

    def keeps_any(self, counts: np.ndarray) -> bool:
        """Whether the old value has a share in any of the parts."""
        return bool(self.alpha or self.relevance or np.count_nonzero(counts <= self.least_count))

    def old_share(self, counts: np.ndarray) -> np.ndarray:
        """The old value's share in each part that has seen `counts` frames."""
        share = self.relevance / (self.relevance + counts) if self.relevance else self.alpha
        return np.where(counts > self.least_count, share, 1.0)
