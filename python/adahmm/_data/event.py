"""The unit of a segmentation."""

from collections.abc import Hashable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Event:
    """A labelled stretch of a recording: frames `start` up to, but not including, `stop`.

    A predicted event has a `confidence`, the share of its frames that are expected to be right,
    and a `runner_up`, the next likeliest label. Neither takes part in comparisons.
    """

    start: int
    stop: int
    label: Hashable
    confidence: float | None = field(default=None, compare=False, repr=False)
    runner_up: Hashable = field(default=None, compare=False, repr=False)
