"""Tables with a row for each moment and a column of 0 and 1 for each behaviour."""

from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pandas as pd

from adahmm._data.spans import run_bounds
from adahmm._support.types import Booleans
from adahmm.io.headings import read_heading
from adahmm.io.labels.cells import unguarded
from adahmm.io.labels.source import Source, TimeBase
from adahmm.io.labels.spans import Contents, Span, Track
from adahmm.io.numbers import is_value
from adahmm.io.recordings.clock import ClockOptions, find_clocks
from adahmm.io.recordings.layout import TextLayout, find_layout
from adahmm.io.recordings.table_files import load_text
from adahmm.io.times import seconds_of_day

_CELLS = {"0", "1", "0.0", "1.0", "0,0", "1,0", "true", "false", ""}
_FEWEST_ROWS = 20  # Beside other columns, fewer may be 0 and 1 by chance.


def is_table(layout: TextLayout, are_all: bool = True) -> bool:
    """Whether all its columns but the time are such, or else whether any is."""
    names, judge = layout.header.cells if layout.header else [], all if are_all else any
    are_flags = [
        all("".join(row.cells[i : i + 1]).casefold() in _CELLS for row in layout.body)
        for i, name in enumerate(names)
        if not _is_timing(name)
    ]
    if not (are_flags and judge(are_flags)):
        return False
    rows = load_text(layout, "missing").rows  # A sensor's counts may start with many zeros.
    flags = _flags(rows)
    return bool(flags) and judge(name in flags for name in rows if not _is_timing(name))


def read(source: Source) -> Contents | None:
    """One event for each run of ones, or None if the file has no such column."""
    layout = find_layout(source)
    if layout is None or layout.header is None:
        return None
    table = load_text(layout, "missing")
    flags = _flags(table.rows)
    if not flags or not (len(table.rows) > _FEWEST_ROWS or is_table(layout)):
        return None
    options = ClockOptions(table.units, date_order=source.date_order)
    clock = next(iter(find_clocks(table.rows, options, source.path)), None)
    contents = Contents("csv" if layout.delimiter != "\t" else "tsv")
    if clock is None or clock.is_counter:
        ticks = np.arange(len(table.rows)) if clock is None else clock.ticks
        starts = ticks * source.seconds_in("frame", "its rows")
    else:
        starts = clock.ticks * (clock.unit or source.time_unit or 1.0)
        if isinstance(zero := clock.zero, datetime):
            contents.base = TimeBase.UTC if zero.tzinfo else TimeBase.LOCAL
            starts += zero.replace(tzinfo=zero.tzinfo or UTC).timestamp()
        elif zero is not None:
            contents.base = TimeBase.HOURS
            starts += seconds_of_day(zero)
    step = np.nanmedian(np.diff(starts)) if len(starts) > 1 else 0.0
    is_followed = np.r_[np.diff(starts) < 1.75 * step, False]  # and not by a gap
    ends = np.where(is_followed, np.roll(starts, -1), starts + step)
    stretches = np.r_[0, np.cumsum(~is_followed[:-1])]
    spans = contents.tracks[Track()] = []
    for name, is_on in flags.items():
        bounds = run_bounds(np.where(is_on, stretches, -1))
        for first, stop in pairwise(bounds):
            if is_on[first]:
                where = f"{source.path}, row {first + 1}"
                spans.append(
                    Span(float(starts[first]), float(ends[stop - 1]), unguarded(name), where)
                )
    return contents


def _flags(rows: pd.DataFrame) -> dict[str, Booleans]:
    return {
        name: column.eq(1).to_numpy()
        for name, column in rows.items()
        if not _is_timing(name) and not is_value(name) and column.notna().any()
        if column.dropna().isin([0, 1]).all()
    }


def _is_timing(name: str) -> bool:
    heading = read_heading(name)
    return heading.name in ("", "t", "index", "idx", "number", "unnamed 0", "date")
