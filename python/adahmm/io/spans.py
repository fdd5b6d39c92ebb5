"""Labelled stretches in seconds, as files hold them, and their rounding to frames."""

import math
import warnings
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, compress, pairwise
from typing import NamedTuple

from adahmm._data.event import Event


@dataclass(frozen=True)
class Span:
    """An event in seconds. `where` says where it came from, for messages."""

    start: float
    end: float
    label: str
    where: str

    def __post_init__(self) -> None:
        if self.start < 0:
            raise ValueError(f"{self.where}: {self.label!r} starts before the recording does")
        if self.end < self.start:
            raise ValueError(
                f"{self.where}: {self.label!r} ends at {self.end:g} s, "
                f"before its start at {self.start:g} s"
            )


class Track(NamedTuple):
    """The names of one list of spans in a file. A name is empty if the file gives none."""

    recording: str = ""
    tier: str = ""


Tracks = dict[Track, list[Span]]


def cut_at(n_frames: int, spans: Sequence[Span], frame_rate: float) -> list[Span]:
    """The spans within a recording's frames. A long overrun means a wrong frame rate."""
    end = n_frames / frame_rate
    for span in spans:
        if span.label and span.end > end + max(1, 2 / frame_rate):
            raise ValueError(
                f"{span.where}: {span.label!r} ends at {span.end:g} s, but {n_frames} frames at "
                f"{frame_rate:g} a second end at {end:g} s: check the frame rate"
            )
    is_late = [_nearest_edge(span.start, frame_rate) >= n_frames for span in spans]
    _warn_left_out(list(compress(spans, is_late)), "after the last frame")
    pairs = zip(spans, is_late, strict=True)
    return [replace(span, end=min(span.end, end)) for span, late in pairs if not late]


def round_to_frames(spans: Iterable[Span], frame_rate: float) -> list[Event]:
    """Events in order of time, with each end at the nearest frame edge."""
    events, whole, short, blank = [], [], [], []
    for span in sorted(spans, key=lambda span: (span.start, span.end)):
        start, stop = _nearest_edge(span.start, frame_rate), _nearest_edge(span.end, frame_rate)
        if not span.label:
            blank.append(span)
        elif start == stop:
            short.append(span)
        else:
            whole.append(span)
            events.append(Event(start, stop, span.label))

    seconds = _Cover([(span.start, span.end) for span in whole])
    frames = _Cover([(event.start, event.stop) for event in events])
    taken, crowded_out = set(), []
    for span in short:
        edge = _nearest_edge(span.start, frame_rate)
        own = math.floor((span.start + span.end) / 2 * frame_rate + 1e-9)
        if seconds.surrounds(span.start, span.end):
            room = [own]  # The overlap is the file's own, as when two people talk at once.
        else:
            room = [
                frame
                for frame in (own, edge, edge - 1)
                if frame >= 0 and frame not in taken and not frames.surrounds(frame + 0.5)
            ]
        if room:
            taken.add(room[0])
            events.append(Event(room[0], room[0] + 1, span.label))
        else:
            crowded_out.append(span)

    _warn_left_out(blank, "without a label")
    _warn_left_out(crowded_out, f"shorter than a frame ({1 / frame_rate:g} s) with no free frame")
    return sorted(events, key=lambda event: (event.start, event.stop))


def refuse_overlaps(spans: Sequence[Span], tool: str) -> None:
    """Check spans in order of time for a tool whose tiers hold one thing at a time."""
    for first, second in pairwise(spans):
        if second.start < first.end:
            raise ValueError(
                f"{second.where} overlaps {first.label!r}, and a tier in {tool} cannot hold "
                "overlaps: write CSV, Audacity labels or RTTM instead"
            )


def _nearest_edge(seconds: float, frame_rate: float) -> int:
    # Halves go up, also where floating point has left them a little short.
    return math.floor(seconds * frame_rate + 0.5 + 1e-9)


class _Cover:
    """Intervals in order of their starts, to ask what lies strictly inside one of them."""

    def __init__(self, intervals: Sequence[tuple[float, float]]) -> None:
        self.starts = [start for start, _ in intervals]
        self.reach = list(accumulate((end for _, end in intervals), max))

    def surrounds(self, *times: float) -> bool:
        earlier = bisect_left(self.starts, min(times))
        return earlier > 0 and self.reach[earlier - 1] > max(times)


def _warn_left_out(spans: Sequence[Span], reason: str) -> None:
    if spans:
        count = "1 event" if len(spans) == 1 else f"{len(spans)} events"
        warnings.warn(f"left out {count} {reason}; the first is at {spans[0].where}", stacklevel=4)
