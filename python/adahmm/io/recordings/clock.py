"""A table's time column: which column it is, and what its cells mean."""

import re
import warnings
from collections.abc import Mapping
from datetime import datetime, time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from adahmm._support.types import Floats
from adahmm.io import times
from adahmm.io.headings import FRAMES, SECONDS_IN, Heading, read_heading

COUNTERS = (
    *("", "index", "idx", "number", "no", "nr", "num", "row", "unnamed 0", "counter", "fnum"),
    "record",
    *("packet", "packet number", "packet counter", "packet count", "seq", "sequence number"),
)
_PLAIN_TIMES = ("", "t", "elapsed", "unix", "epoch", "utc", "relative", "rel")
_NAMELESS = re.compile(r"(column )?\d+|index")
_SPREADSHEET_DAYS = (36_000, 51_000)  # 1998 to 2039
_ENOUGH_ROWS = 20  # for a column that only rises not to do so by chance


class Clock(NamedTuple):
    """A rising column. `unit` is the seconds in one step of it, if the file tells.

    A counter numbers the rows, and a calendar's zero is not the start of the recording. `zero` is
    what a clock on the wall showed at tick 0. `doubt` is a note for the user.
    """

    name: str
    ticks: Floats
    unit: float | None
    is_counter: bool = False
    is_calendar: bool = False
    zero: times.Start | None = None
    doubt: str = ""


class ClockOptions(NamedTuple):
    units: Mapping[str, str] = {}  # by column, from a row below the header
    time_column: str | None = None
    time_zone: str | None = None
    date_order: str | None = None


def find_clocks(table: pd.DataFrame, options: ClockOptions, path: Path) -> list[Clock]:
    """The columns that tell the time or count the rows, the most informative first."""
    columns = _with_dates_joined(table)
    found = (_clock(name, column, options, path) for name, column in columns.items())
    clocks = [clock for clock in found if clock is not None]
    if options.time_column is not None and options.time_column not in [c.name for c in clocks]:
        raise ValueError(f"{path}: the column {options.time_column!r} does not hold rising times")
    return sorted(
        clocks,
        key=lambda c: (
            *(c.name != options.time_column, c.unit is None, c.is_counter),
            -np.count_nonzero(np.abs(np.diff(c.ticks)) > 0),
        ),
    )


def _clock(name: str, column: pd.Series, options: ClockOptions, path: Path) -> Clock | None:
    heading = read_heading(name)
    if not heading.unit and name in options.units:
        heading = heading._replace(unit=options.units[name])
    if name == options.time_column:
        heading = heading._replace(name="", says_time=True)
    if column.dtype.kind in "iuf":
        ticks = column.to_numpy(float, na_value=np.nan)
        clock = _numeric_clock(name, np.where(np.isinf(ticks), np.nan, ticks), heading, options)
        is_plain = heading.name in _PLAIN_TIMES and (heading.says_time or heading.name == "t")
        is_plain |= not heading.name and heading.unit in FRAMES
    else:
        clock = _written_clock(name, column, heading, options, path)
        is_plain = heading.says_time or column.dtype.kind == "M"
    return clock if clock and _runs_one_way(clock, is_plain, path) else None


def _numeric_clock(
    name: str, ticks: Floats, heading: Heading, options: ClockOptions
) -> Clock | None:
    if name == "T" or name.startswith("T ") or not len(ticks):  # A temperature.
        return None
    is_plain, is_long = heading.name in _PLAIN_TIMES, len(ticks) > _ENOUGH_ROWS
    # In any language, a long column of seconds that only rises is the time.
    in_time = heading.unit in SECONDS_IN and (is_plain or is_long)
    is_named = heading.says_time or in_time or bool(is_plain and heading.name)
    if (is_named or _NAMELESS.fullmatch(name)) and (
        unix := _unix_clock(name, ticks, heading, options)
    ):
        return unix
    if is_named:
        clock = Clock(name, ticks, SECONDS_IN.get(heading.unit))
        return clock if heading.unit not in ("", "utc", "unix") else _with_evident_unit(clock)
    if heading.name in COUNTERS and heading.unit in ("", "sample", *FRAMES):
        is_whole = not np.nansum(ticks % 1)
        if is_whole and heading.unit not in FRAMES:
            ticks = _unwrapped(ticks)
        if is_whole:
            return Clock(name, ticks, None, is_counter=True)
    # Whatever its name, a column that nearly always rises by the same step measures nothing.
    if is_long and _is_steady(ticks[:_ENOUGH_ROWS], 0.5) and _is_steady(ticks := _unwrapped(ticks)):
        return Clock(name, ticks, None, is_counter=True)
    return None


def _is_steady(ticks: Floats, share: float = 0.9) -> bool:
    steps = np.diff(ticks)
    usual = np.median(steps)
    return bool(usual > 0 and np.mean(np.abs(steps - usual) < 1e-6 * usual) >= share)


def _unwrapped(ticks: Floats) -> Floats:
    """A counter of one or two bytes starts again from 0 when it is full."""
    period = 256 if np.fmax.reduce(ticks) < 256 else 65536
    return ticks + period * np.cumsum(np.diff(ticks, prepend=np.nan) < -0.9 * period)


def _unix_clock(name: str, ticks: Floats, heading: Heading, options: ClockOptions) -> Clock | None:
    unit = times.unix_unit(np.fmax.reduce(ticks))
    if unit is None or SECONDS_IN.get(heading.unit, unit) != unit:
        return None
    ticks = np.where(ticks == 0, np.nan, ticks)  # The clock was not set yet.
    first = np.nanmin(ticks)
    if times.unix_unit(first) != unit or not (
        heading.unit or _usual_step(ticks) * unit <= times.DAY
    ):
        return None
    zone = times.read_zone(options.time_zone) or times.UNIX_ZONE
    return Clock(name, ticks - first, unit, False, True, datetime.fromtimestamp(first * unit, zone))


def _with_evident_unit(clock: Clock) -> Clock:
    """Steps of 0.02 are seconds, but steps of 20 could be seconds or milliseconds."""
    step, first = _usual_step(clock.ticks), np.fmin.reduce(clock.ticks)
    if _SPREADSHEET_DAYS[0] < first < _SPREADSHEET_DAYS[1] and step < 0.005:
        return clock._replace(is_calendar=True)  # Days, or the seconds since midnight?
    return clock._replace(unit=1.0) if step < 1 and np.nansum(clock.ticks % 1) > 0 else clock


def _usual_step(ticks: Floats) -> float:
    """Over several rows, since stamps may come in bunches."""
    known = ticks[np.isfinite(ticks)]
    lag = min(_ENOUGH_ROWS, max(1, len(known) // 8))
    return float(np.median(np.abs(np.diff(known[::lag])))) / lag if len(known) > 1 else np.inf


def _runs_one_way(clock: Clock, is_plainly_time: bool, path: Path) -> bool:
    rows = np.flatnonzero(np.isfinite(clock.ticks))
    steps = np.diff(clock.ticks[rows])
    if 2 * len(rows) <= len(clock.ticks) or not steps.any():
        return False
    if steps.min() >= 0 and np.mean(steps > 0) >= (0.99 if clock.is_counter else 1):
        return True
    # Times of day are the time under any heading, but dates alone may only group the rows.
    has_hours = clock.zero is not None and (steps * (clock.unit or 1) % times.DAY).any()
    if not (is_plainly_time or (has_hours and min(np.mean(steps < 0), np.mean(steps > 0)) < 0.01)):
        return False
    if (steps >= 0).all() or (steps <= 0).all():  # The newest row may come first.
        return True
    # A logger may swap two neighbouring rows. A longer way back is another recording.
    is_back = steps < -2.5 * np.quantile(np.abs(steps[steps != 0]), 0.75, method="lower")
    if is_back.any():
        advice = "Put the rows in order, with one recording in each file"
        if _is_local(clock) and -3600 <= steps[is_back][0] <= -1800:
            advice = "If the clocks changed there, name the place with time_zone="
        row = rows[is_back.argmax() + 1]
        raise ValueError(f"{path}: the time in {clock.name!r} goes back at row {row + 1}. {advice}")
    return True


def _is_local(clock: Clock) -> bool:
    return isinstance(clock.zero, datetime) and clock.zero.tzinfo is None


def even_cells(column: pd.Series) -> list[object]:
    """Up to 100, one by one: a slice with a step would make Arrow copy the column."""
    return [column.iat[row] for row in range(0, len(column), len(column) // 100 + 1)]


def _example(column: pd.Series) -> str:
    """A cell from the middle, since the first may be a placeholder."""
    if column.dtype.kind != "O":
        return ""
    cells = [cell for cell in even_cells(column) if isinstance(cell, str)]
    return cells[len(cells) // 2].strip() if cells else ""


def _with_dates_joined(table: pd.DataFrame) -> dict[str, pd.Series]:
    """The columns, with the day from a column of dates put before the time of day."""
    columns = {str(name): column for name, column in table.items()}
    examples = {name: _example(column) for name, column in columns.items()}
    days = [name for name, cell in examples.items() if times.DATE.fullmatch(cell)]
    hours = [name for name, cell in examples.items() if times.sixtieths(cell) < times.DAY]
    if days and hours:
        day, hour = (columns[name].astype("string").str.strip() for name in (days[0], hours[0]))
        columns[hours[0]] = (day.ffill() + " " + hour).astype(object)
    return columns


def _written_clock(
    name: str, column: pd.Series, heading: Heading, options: ClockOptions, path: Path
) -> Clock | None:
    if column.dtype.kind == "m":
        return Clock(name, column.dt.total_seconds().to_numpy(), 1.0)
    if column.dtype.kind == "M":
        return _calendar(name, times.Dates(column, True), options, path)
    example = _example(column)
    if times.DATE.match(example):
        dates = times.read_dates(column, options.date_order, are_in_turn=True)
        return _calendar(name, dates, options, path)
    if not np.isnan(times.sixtieths(example)):
        return _time_of_day(name, column, example, heading)
    if times.split_unit(example)[1] and (
        heading.says_time or heading.name in _PLAIN_TIMES or _NAMELESS.fullmatch(name)
    ):
        numbers, units = zip(*(times.split_unit(str(cell).strip()) for cell in column), strict=True)
        plain = pd.to_numeric([number.replace(",", ".") for number in numbers], errors="coerce")
        return Clock(name, plain * np.array(units, float), 1.0)
    return None


def _calendar(name: str, dates: times.Dates, options: ClockOptions, path: Path) -> Clock | None:
    moments, zone = dates.moments, times.read_zone(options.time_zone)
    if moments.isna().all():
        return None
    if zone is not None:
        try:
            is_local = moments.dt.tz is None
            moments = moments.dt.tz_localize(zone, ambiguous="infer") if is_local else moments
        except Exception as error:  # Its class differs between versions of pandas.
            raise ValueError(
                f"{path}: {name!r} does not follow the clocks of {zone}, as time_zone= says: "
                + str(error).partition(". Try")[0].partition(", try")[0]
            ) from error
        moments = moments.dt.tz_convert(zone)
    first = moments.min()
    ticks = (moments - first).to_numpy() / np.timedelta64(1, "s")
    clock = Clock(name, ticks, 1.0, False, True, first.to_pydatetime(warn=False))
    if not dates.is_sure:
        doubt = 'its dates may be in another order: pass date_order="dmy", "mdy" or "ymd"'
        return clock._replace(zero=first.time(), doubt=doubt)
    if _is_local(clock):
        _warn_of_lost_hour(clock, moments, path)
    return clock


def _warn_of_lost_hour(clock: Clock, moments: pd.Series, path: Path) -> None:
    steps = np.diff(clock.ticks)
    long = np.flatnonzero(steps > 3600)
    step = _usual_step(clock.ticks) if len(long) else 0.0
    for row in long[np.abs(steps[long] - 3600 - step) <= max(step / 2, 1)]:
        # Clocks go forward on the hour, in the night.
        if (after := moments.iloc[row + 1]).hour <= 4 and _past_the_hour(after) <= max(step, 1):
            warnings.warn(
                f"{path}: {clock.name!r} skips the hour before {after:%Y-%m-%d %H:%M}, which "
                "counts as missing. If the clocks changed then, name the place with time_zone=",
                stacklevel=2,
            )
            return


def _past_the_hour(moment: datetime) -> float:
    return times.seconds_of_day(moment) % 3600


def _time_of_day(name: str, column: pd.Series, example: str, heading: Heading) -> Clock:
    """1:02:03.5 or 2:03.5. A bare 12:30 may be minutes or hours, so only its heading can tell."""
    ticks = np.array([times.sixtieths(str(cell).strip()) for cell in column.to_numpy()])
    unit: float | None = 1.0
    if re.fullmatch(r"\d+:\d\d", example) and not np.nansum(ticks % 1):
        unit = {"h": 60.0, "s": 1.0}.get(heading.unit)
    has_hours = example.count(":") > 1 or unit == 60 or bool(times.HALF_DAY.search(example))
    period = times.DAY / (unit or 1) if has_hours else 3600
    midnights = np.cumsum(np.diff(ticks, prepend=np.nan) < -0.9 * period)
    # Times from 0:00:00 are a stopwatch's.
    return Clock(
        name,
        ticks + period * midnights,
        unit,
        False,
        True,
        time() if has_hours and ticks[0] else None,
    )
