"""Labels in dates or times of day, brought to the seconds of their recording."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from adahmm.io import times
from adahmm.io.labels.source import TimeBase
from adahmm.io.labels.spans import Span, warn_left_out
from adahmm.io.times import DAY, Start

_LONGEST_NIGHT = 18 * 3600  # A label that would run past midnight for longer is a slip.
_EITHER = 'pass times="clock" or times="elapsed"'


def on_the_clock(
    spans: list[Span], base: TimeBase, start: Start | None, length: float, path: Path
) -> list[Span] | None:
    """The spans in seconds from `start`, within `length`; or None if they already count so."""
    if base is TimeBase.ELAPSED or not spans:
        return None
    if base in (TimeBase.MINUTES, TimeBase.HOURS) and not _are_times_of_day(
        spans, base, start, length, path
    ):
        return None
    is_dated = base in (TimeBase.LOCAL, TimeBase.UTC)
    if start is None or (is_dated and not isinstance(start, datetime)):
        raise ValueError(
            f"{spans[0].where}: the label has a {'date' if is_dated else 'time of day'}, but the "
            + ("recording's start is not known" if start is None else "recording has no sure date")
            + ": count seconds from its start, or give that in start="
            + ", or its dates' order in date_order=" * (start is not None)
        )
    is_zoned = start.tzinfo is not None
    if (not is_zoned) if base is TimeBase.UTC else start.tzinfo is times.UNIX_ZONE:
        raise ValueError(
            f"{path}: of these labels and their recording, one has local times and the other has "
            'not: name the place with time_zone=, such as "Europe/London" or "UTC"'
        )
    if isinstance(start, datetime) and is_dated:
        placed = [
            s._replace(start=_since(start, s.start, base), end=_since(start, s.end, base))
            for s in spans
        ]
    else:
        for span in spans:
            if 0 < span.start - span.end < DAY - _LONGEST_NIGHT:
                raise ValueError(f"{span.where}: {span.label!r} ends before it starts")
        placed = [_on_its_day(span, start, length) for span in spans]
    if wrong := [span for span in placed if span.end < span.start]:
        raise ValueError(f"{wrong[0].where}: {wrong[0].label!r} ends before it starts")
    inside = [
        s._replace(start=max(s.start, 0), end=min(s.end, length))
        for s in placed
        if _is_inside(s, length)
    ]
    if not inside:
        last = f" to {times.later(start, length):%X}" if length < DAY else ""
        raise ValueError(
            f"{path}: no label lies within the recording, which runs from {start}{last}"
        )
    warn_left_out(
        [span for span in placed if not _is_inside(span, length)], "outside the recording"
    )
    return inside


def _are_times_of_day(
    spans: list[Span], base: TimeBase, start: Start | None, length: float, path: Path
) -> bool:
    """04:17:41 is on the recording's clock if all the labels then lie within the recording."""
    scale = 60 if base is TimeBase.MINUTES else 1
    if start is None or any(scale * span.start >= DAY for span in spans):
        return False
    if start.tzinfo is times.UNIX_ZONE:  # Any hour but the first may be some zone's time of day.
        if base is TimeBase.HOURS and any(span.start >= 3600 for span in spans):
            raise ValueError(
                f"{path}: the recording has Unix times. If the labels are times of day, name the "
                'place with time_zone=. If they count from its start, pass times="elapsed"'
            )
        return False
    readings = [s._replace(start=scale * s.start, end=scale * s.end) for s in spans]
    n_inside = sum(bool(_days_of(span, start, length)) for span in readings)
    fits_as_elapsed = all(span.start <= span.end <= length + 1 for span in spans)
    if base is TimeBase.MINUTES and length == math.inf:
        return False
    if n_inside and (base is TimeBase.MINUTES or (fits_as_elapsed and n_inside < len(spans))):
        raise ValueError(
            f"{path}: its times may be times of day, or count from the start: {_EITHER}"
        )
    return n_inside > 0


def _days_of(span: Span, start: Start, length: float) -> list[Span]:
    """The span on each day on which it lies within the recording, in seconds from `start`."""
    end = span.end + DAY * (span.end < span.start)  # It runs past midnight.
    length = DAY - 1e-6 if length == math.inf else length
    first = -DAY  # Midnights count from 1970, or from the last one if the start has no date.
    if isinstance(start, datetime):
        first += int(datetime(start.year, start.month, start.day, tzinfo=UTC).timestamp())
    midnights: Iterable[float] = range(first, first + int(length) + 3 * DAY, DAY)
    if span.day is not None and isinstance(start, datetime):
        midnights = [span.day]
    found = [
        span._replace(start=_since(start, zero + span.start), end=_since(start, zero + end))
        for zero in midnights
    ]
    found = [each for each in found if _is_inside(each, length)]
    return [each for each in found if each.start >= 0] or found


def _on_its_day(span: Span, start: Start, length: float) -> Span:
    first, *others = _days_of(span, start, length) or [span._replace(start=-1, end=-1)]
    if others:
        raise ValueError(
            f"{span.where}: the recording passes this time of day on several days. Add the date, "
            'or if the times count from its start, pass times="elapsed"'
        )
    return first


def _since(start: Start, seconds: float, base: TimeBase = TimeBase.LOCAL) -> float:
    """From `start` to a moment in seconds since 1970, to the microsecond."""
    if not isinstance(start, datetime):
        return seconds - times.seconds_of_day(start)
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    if base is TimeBase.LOCAL:
        moment = moment.replace(tzinfo=start.tzinfo)
    if start.tzinfo is not None:  # Python would subtract two times of one zone as if by the wall.
        moment, start = moment.astimezone(UTC), start.astimezone(UTC)
    return (moment - start).total_seconds()


def _is_inside(span: Span, length: float) -> bool:
    return span.start < length and (span.end > 0 or span.start >= 0)
