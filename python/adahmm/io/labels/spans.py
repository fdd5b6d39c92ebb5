"""Labelled stretches in seconds, as files hold them."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from adahmm.io.labels.source import Source, TimeBase
from adahmm.io.times import Start


class Span(NamedTuple):
    """An event in seconds. `where` says where it came from, for messages.

    `day` is the midnight of a date in another column, in case its times are times of day.
    """

    start: float
    end: float
    label: str
    where: str
    confidence: float | None = None
    day: float | None = None


class Track(NamedTuple):
    """The names of one list of spans in a file. A name is empty if the file gives none."""

    recording: str = ""
    tier: str = ""


Tracks = dict[Track, list[Span]]


@dataclass
class Contents:
    """What a reader found.

    A row that cannot be read is a fault of its own track, and does not block the others. An alias
    is another name for a recording, such as its video's. `offsets` are the seconds that
    have been taken off each recording's times.
    """

    format: str
    tracks: Tracks = field(default_factory=dict)
    faults: dict[Track, str] = field(default_factory=dict)
    aliases: dict[str, set[str]] = field(default_factory=dict)
    frame_rate: float | None = None
    may_start_early: bool = False
    base: TimeBase = TimeBase.ELAPSED
    offsets: dict[str, float] = field(default_factory=dict)
    label_column: str | None = None
    band: tuple[float, float] | None = None


class Output(NamedTuple):
    """What to write, and where. `earlier` is the file that this replaces, if there is one.

    `length` is the recording's seconds, and the rest are the options of `write_events`.
    """

    path: Path
    spans: list[Span]
    track: Track
    earlier: Source | None
    length: float
    media: Path | None
    start: Start | None
    offset: float
    band: tuple[float, float] | None
    label_column: str | None
    points: Collection[str]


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
