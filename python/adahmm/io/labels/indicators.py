"""Tables with a row for each moment and a column of 0 and 1 for each behaviour."""

import numpy as np

from adahmm._data.spans import run_bounds
from adahmm.io.headings import read_heading
from adahmm.io.labels.cells import unguarded
from adahmm.io.labels.source import Source, TimeBase
from adahmm.io.labels.spans import Contents, Span, Track
from adahmm.io.numbers import is_value
from adahmm.io.recordings.clock import ClockOptions, find_clocks
from adahmm.io.recordings.layout import TextLayout, find_layout
from adahmm.io.recordings.table_files import load_text
from adahmm.io.times import DAY, seconds_of_day

_CELLS = {"0", "1", "0.0", "1.0", "0,0", "1,0", "true", "false", ""}


def is_table(layout: TextLayout) -> bool:
    """Whether its first rows have nothing but such columns, beside the time or frame."""
    if layout.header is None:
        return False
    rows = [row.cells for row in layout.body]
    are_flags = [
        all("".join(row[i : i + 1]).casefold() in _CELLS for row in rows)
        for i, name in enumerate(layout.header.cells)
        if not _is_timing(name)
    ]
    return bool(are_flags) and all(are_flags)


def read(source: Source) -> Contents | None:
    """One event for each run of ones, or None if the file has no such column."""
    layout = find_layout(source)
    if layout is None or layout.header is None:
        return None
    table = load_text(layout, "missing")
    flags = {
        name: column.eq(1).to_numpy()
        for name, column in table.rows.items()
        if column.dtype.kind in "biuf"
        and column.dropna().isin([0, 1]).all()
        and column.notna().any()
        if not _is_timing(name) and not is_value(name)
    }
    if not flags or not (is_table(layout) or len(table.rows) > 20):
        return None
    options = ClockOptions(table.units, date_order=source.date_order)
    clock = next(iter(find_clocks(table.rows, options, source.path)), None)
    contents = Contents("csv" if layout.delimiter != "\t" else "tsv")
    if clock is None or clock.is_counter:
        ticks = np.arange(len(table.rows)) if clock is None else clock.ticks
        starts = ticks * source.seconds_in("frame", "its rows")
    else:
        starts = clock.ticks * (clock.unit or source.time_unit or 1.0)
        if (zero := clock.zero) is not None:
            contents.base = TimeBase.HOURS
            starts = starts + seconds_of_day(zero)
            if hasattr(zero, "toordinal"):
                contents.base = TimeBase.UTC if zero.tzinfo else TimeBase.LOCAL
                shift = zero.utcoffset()
                starts += (zero.toordinal() - _EPOCH) * DAY - (
                    shift.total_seconds() if shift else 0
                )
    step = np.nanmedian(np.diff(starts)) if len(starts) > 1 else 0.0
    is_followed = np.r_[np.diff(starts) < 1.75 * step, False]  # and not by a gap
    ends = np.where(is_followed, np.roll(starts, -1), starts + step)
    stretches = np.r_[0, np.cumsum(~is_followed[:-1])]
    spans = contents.tracks[Track()] = []
    for name, is_on in flags.items():
        bounds = run_bounds(np.where(is_on, stretches, -1))
        for first, stop in zip(bounds[:-1], bounds[1:], strict=True):
            if is_on[first]:
                where = f"{source.path}, row {first + 1}"
                spans.append(
                    Span(float(starts[first]), float(ends[stop - 1]), unguarded(name), where)
                )
    return contents


_EPOCH = 719163  # the ordinal of 1 January 1970


def _is_timing(name: str) -> bool:
    heading = read_heading(name)
    return heading.name in ("", "t", "index", "idx", "number", "unnamed 0", "date")
