"""The unit of a segmentation."""

from collections.abc import Hashable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Event:
    """A labelled stretch of a recording: frames `start` up to, but not including, `stop`.

    `confidence` is set on predicted events, and takes no part in comparisons.
    """

    start: int
    stop: int
    label: Hashable
    confidence: float | None = field(default=None, compare=False, repr=False)
