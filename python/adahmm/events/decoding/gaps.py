"""Where there is no data for longer than an event lasts, there is no event."""

from dataclasses import dataclass

import numpy as np

from adahmm._data.spans import UNKNOWN, run_bounds
from adahmm._support.types import Booleans, Recording
from adahmm.events.decoding.chain import Segmentation
from adahmm.storage import stored


def is_empty(recording: Recording) -> Booleans:
    """(frames,), true where every feature is missing."""
    found = np.isnan(recording[:, 0])
    if found.any():
        found[found] = np.isnan(recording[found]).all(axis=1)
    return found


@stored("decoding.Gaps")
@dataclass(frozen=True)
class Gaps:
    longest: int  # empty frames in a row that an event may be carried across
    background: int | None

    def find(self, empty: Booleans, before: int | None = None) -> Booleans:
        """Which frames lie in a gap.

        `before` counts the empty frames just before these. None means that these are all there are.
        """
        if not empty.any() or (before is None and empty.all()):
            return empty
        lengths = np.diff(run_bounds(empty))
        totals = lengths + np.eye(1, len(lengths), dtype=int)[0] * (before or 0)
        return empty & (totals > self.longest).repeat(lengths)

    def blank(self, result: Segmentation, is_gap: Booleans, follows_gap: bool) -> Segmentation:
        """`result` with the background in the gaps, or else with no class."""
        code = UNKNOWN if self.background is None else self.background
        codes = np.where(is_gap, code, result.codes)
        is_edge = np.diff(is_gap, prepend=follows_gap)
        begins = (result.begins & ~is_gap) | is_edge
        begins[1:] &= (codes[1:] != code) | (codes[:-1] != code)
        if (posteriors := result.posteriors) is not None:
            size = posteriors.shape[1]
            nothing = np.full(size, 1 / size) if self.background is None else np.eye(size)[code]
            posteriors = np.where(is_gap[:, None], nothing, posteriors)
        return result._replace(codes=codes, begins=begins, posteriors=posteriors)
