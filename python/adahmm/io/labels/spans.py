"""Labelled stretches in seconds, as files hold them."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from adahmm.io.labels.source import Source


class Span(NamedTuple):
    """An event in seconds. `where` says where it came from, for messages."""

    start: float
    end: float
    label: str
    where: str
    confidence: float | None = None


class Track(NamedTuple):
    """The names of one list of spans in a file. A name is empty if the file gives none."""

    recording: str = ""
    tier: str = ""


Tracks = dict[Track, list[Span]]


@dataclass
class Contents:
    """What a reader found.

    A row that cannot be read is a fault of its own track, and does not block the others. An alias
    is another name for a recording, such as its video's.
    """

    format: str
    tracks: Tracks = field(default_factory=dict)
    faults: dict[Track, str] = field(default_factory=dict)
    aliases: dict[str, set[str]] = field(default_factory=dict)
    frame_rate: float | None = None
    may_start_early: bool = False


class Output(NamedTuple):
    """What to write, and where. `earlier` is the file that this replaces, if there is one."""

    path: Path
    spans: list[Span]
    track: Track
    earlier: Source | None


def from_zero(spans: Iterable[Span]) -> list[Span]:
    """The parts of the spans from time 0 on."""
    kept, early = [], []
    for span in spans:
        if span.start >= 0:
            kept.append(span)
        elif span.end > 0:
            kept.append(span._replace(start=0.0))
        else:
            early.append(span)
    warn_left_out(early, "before the start")
    return kept


def refuse_overlaps(spans: Sequence[Span], tool: str) -> None:
    """Check spans in order of time for a tool whose tiers hold one thing at a time."""
    for first, second in pairwise(spans):
        if second.start < first.end:
            raise ValueError(
                f"{second.where} overlaps {first.label!r}, and a tier in {tool} cannot hold "
                "overlaps: write CSV, Audacity labels or RTTM instead"
            )


def warn_left_out(spans: Sequence[Span], reason: str) -> None:
    if spans:
        count = "1 event" if len(spans) == 1 else f"{len(spans)} events"
        warnings.warn(f"left out {count} {reason}; the first is at {spans[0].where}", stacklevel=5)
