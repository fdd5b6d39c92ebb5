"""From spans in seconds to events in frames."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from adahmm._data.columns import briefly
from adahmm._data.event import Event
from adahmm.io.labels.spans import Span, warn_left_out

SLIP = 0.25  # An overlap of up to this share of the shorter event is a slip of the mouse.


def cut_at(n_frames: int, spans: Sequence[Span], frame_rate: float) -> list[Span]:
    """The spans within a recording's frames. A long overrun means a wrong frame rate."""
    end = n_frames / frame_rate
    kept, late = [], []
    for span in spans:
        if span.label and span.end > end + max(1, 2 / frame_rate):
            raise ValueError(
                f"{span.where}: {span.label!r} ends at {span.end:g} s, but {n_frames} frames at "
                f"{frame_rate:g} a second end at {end:g} s: check the frame rate"
            )
        if span.end <= end and span.start < end:
            kept.append(span)
        elif _nearest_edge(span.start, frame_rate) < n_frames:
            kept.append(span._replace(end=end))
        else:
            late.append(span)
    warn_left_out(late, "after the last frame")
    return kept


def round_to_frames(spans: Iterable[Span], frame_rate: float, n_frames: float) -> list[Event]:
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
            events.append(Event(start, stop, span.label, span.confidence))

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
                if 0 <= frame < n_frames
                and frame not in taken
                and not frames.surrounds(frame + 0.5)
            ]
        if room:
            taken.add(room[0])
            events.append(Event(room[0], room[0] + 1, span.label, span.confidence))
        else:
            crowded_out.append(span)

    warn_left_out(blank, "without a label")
    warn_left_out(crowded_out, f"shorter than a frame ({1 / frame_rate:g} s) with no free frame")
    return sorted(events, key=lambda event: (event.start, event.stop))


def one_at_a_time(events: Sequence[Event], frame_rate: float, path: Path) -> list[Event]:
    """Share out slight overlaps, join others of one label, and refuse the rest."""
    result = list(events[:1])
    for event in events[1:]:
        last = result[-1]
        overlap = last.stop - event.start
        if overlap <= 0:
            result.append(event)
        elif overlap <= SLIP * min(last.stop - last.start, event.stop - event.start):
            middle = event.start + overlap // 2
            result[-1:] = [replace(last, stop=middle), replace(event, start=middle)]
        elif event.label == last.label:
            result[-1] = replace(last, stop=max(last.stop, event.stop))
        else:
            labels = list(dict.fromkeys(each.label for each in events))
            raise ValueError(
                f"{path}: {last.label!r} and {event.label!r} overlap at "
                f"{event.start / frame_rate:g} s, and a frame can have one label. Correct one, or "
                "choose some of "
                f"{briefly(labels, 20)} that exclude each other with labels="
            )
    return result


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
