"""A table's time column: finding it, reading it, and laying the rows on even frames."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adahmm._support.types import Floats
from adahmm.io.headings import FRAMES, SECONDS_IN, read_heading

_COUNTERS = ("", "index", "idx", "number", "no", "nr", "num", "row", "unnamed 0")
_PLAIN_TIMES = ("", "t", "elapsed", "unix", "epoch", "utc", "relative", "rel")
_TIME_OF_DAY = r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?"
_DAY = 86400
_SPREADSHEET_DAYS = (36_000, 51_000)  # 1998 to 2039
_UNIX_YEARS = (9e8, 2.2e9)  # 1998 to 2039, in seconds


class Clock(NamedTuple):
    """A rising column. `unit` is the seconds in one step of it, if the file tells.

    A counter numbers the rows, and a calendar's zero is not the start of the recording.
    """

    name: str
    ticks: Floats
    unit: float | None
    is_counter: bool = False
    is_calendar: bool = False

    @property
    def step(self) -> float:
        """The usual ticks from row to row, unmoved by gaps, jitter and rounding."""
        steps = np.abs(np.diff(self.ticks[np.isfinite(self.ticks)]))
        usual = np.quantile(steps[steps > 0], 0.5, method="lower")
        # Times rounded to 2, 3, 2, 3 have no gaps, but a counter's 1, 2, 1, 1 has one.
        return float(steps[steps < 1.75 * usual].mean())


def find_clocks(table: pd.DataFrame, path: Path) -> list[Clock]:
    """The columns that tell the time or count the rows, the most informative first."""
    found = [_clock(str(name), column, path) for name, column in _with_dates_joined(table).items()]
    clocks = [clock for clock in found if clock is not None]
    return sorted(clocks, key=lambda c: (c.unit is None, c.is_counter, -len(np.unique(c.ticks))))


def on_even_frames(
    values: NDArray[np.float32], clock: Clock, unit: float, frame_rate: float, path: Path
) -> NDArray[np.float32]:
    """Each frame is the mean of its rows, or else the nearest row. In a gap it is NaN."""
    timed = np.flatnonzero(np.isfinite(clock.ticks))
    order = timed[np.argsort(clock.ticks[timed], kind="stable")]
    step = clock.step * unit * frame_rate  # From here on, times are in frames.
    times = (clock.ticks[order] - clock.ticks[order[0]]) * unit * frame_rate
    times += _first_frame(
        clock, clock.ticks[order[0]] * unit, times[-1] / frame_rate, frame_rate, path
    )
    frames = np.floor(times + min(step, 1) / 2).astype(np.intp)
    n_frames = max(frames[-1] + 1, round(times[-1] + step))
    if n_frames > 100 * len(values) and n_frames * values.shape[1] > 1e7:
        row = order[np.diff(times).argmax() + 1]
        raise ValueError(
            f"{path}: by its column {clock.name!r}, {len(values)} rows would spread over "
            f"{n_frames} frames. The longest gap ends at row {row + 1}: correct it, or split "
            "the file there"
        )
    if np.array_equal(frames, np.arange(n_frames)):
        return values[order]
    means = pd.DataFrame(values[order]).groupby(frames).mean().reindex(range(n_frames))
    result = means.to_numpy(np.float32, copy=True)
    empty = np.setdiff1d(np.arange(n_frames), frames)
    middles = times + (max(step, 1) - 1) / 2
    nearest = np.searchsorted((middles[1:] + middles[:-1]) / 2, empty)
    is_near = np.abs(middles[nearest] - empty) < 0.75 * step
    result[empty[is_near]] = values[order[nearest[is_near]]]
    return result


def _first_frame(clock: Clock, start: float, length: float, frame_rate: float, path: Path) -> int:
    """Labels are taken to be on the table's own clock, unless that was running long before."""
    if clock.is_calendar or clock.is_counter or abs(start * frame_rate) < 1 - 1e-6:
        return 0
    if 0 < start <= length:
        return round(start * frame_rate)
    warnings.warn(
        f"{path}: {clock.name!r} starts at {start:g} s. Labels and results count from that row",
        stacklevel=2,
    )
    return 0


def _clock(name: str, column: pd.Series, path: Path) -> Clock | None:
    heading = read_heading(name)
    is_plain = heading.name in _PLAIN_TIMES and not re.match(r"T\b", name)  # A temperature.
    if column.dtype.kind not in "iuf":
        clock = _written_times(name, column)
        is_plain = heading.says_time or column.dtype.kind == "M"
    else:
        ticks = column.to_numpy(float, na_value=np.nan)
        ticks = np.where(np.isinf(ticks), np.nan, ticks)
        # In any language, a long column of seconds that only rises is the time.
        in_time = heading.unit in SECONDS_IN and (is_plain or len(ticks) > 20)
        if heading.says_time or in_time or (is_plain and heading.name):
            clock = Clock(name, ticks, SECONDS_IN.get(heading.unit))
            is_plain &= heading.says_time or heading.name == "t"
        elif heading.name in _COUNTERS and heading.unit in ("", "sample", *FRAMES):
            clock = Clock(name, ticks, None, is_counter=True)
            is_plain = heading.unit in FRAMES
            if np.nansum(ticks % 1):
                return None
        else:
            return None
    if clock is None or not _runs_one_way(clock, is_plain, path):
        return None
    if clock.unit is None and not clock.is_counter and heading.unit in ("", "utc", "unix"):
        clock = _with_evident_unit(clock)
    return _with_ties_spread(clock)


def _runs_one_way(clock: Clock, is_plainly_time: bool, path: Path) -> bool:
    rows = np.flatnonzero(np.isfinite(clock.ticks))
    steps = np.diff(clock.ticks[rows])
    if 2 * len(rows) <= len(clock.ticks) or not steps.any():
        return False
    if not is_plainly_time:
        return bool((steps > 0).all())
    if (steps <= 0).all():  # The newest row comes first.
        return True
    # A logger may swap two neighbouring rows. A longer way back is another recording.
    is_back = steps < -2.5 * np.median(np.abs(steps[steps != 0]))
    if is_back.any():
        row = rows[is_back.argmax() + 1]
        raise ValueError(
            f"{path}: the time in {clock.name!r} goes back at row {row + 1}. "
            "Put the rows in order, with one recording in each file"
        )
    return True


def _with_evident_unit(clock: Clock) -> Clock:
    """Unix times show their unit by their size. Steps of 20 could be seconds or milliseconds."""
    for unit in (1, 1e-3, 1e-6, 1e-9):
        if _UNIX_YEARS[0] < np.nanmin(clock.ticks) * unit < _UNIX_YEARS[1]:
            return (
                clock._replace(unit=unit, is_calendar=True) if clock.step * unit <= 900 else clock
            )
    if _SPREADSHEET_DAYS[0] < np.nanmin(clock.ticks) < _SPREADSHEET_DAYS[1] and clock.step < 0.005:
        return clock._replace(is_calendar=True)  # Days, or the seconds since midnight?
    is_fractional = np.nansum(clock.ticks % 1) > 0
    return clock._replace(unit=1.0) if is_fractional and clock.step < 1 else clock


def _with_ties_spread(clock: Clock) -> Clock | None:
    """A logger that stamps whole seconds writes many rows with one time. Space those evenly."""
    rows = pd.Series(clock.ticks).groupby(clock.ticks)
    sizes = rows.size()
    if sizes.median() < 2:
        return clock
    if len(sizes) < 3:  # No whole tick shows how many rows it holds.
        return None
    size, rank = rows.transform("size").to_numpy(), rows.cumcount().to_numpy()
    full = np.maximum(size, sizes.iloc[1:-1].median())
    rank = rank + np.where(clock.ticks == sizes.index[0], full - size, 0)  # It began mid-second.
    return clock._replace(ticks=clock.ticks + rank / full * np.median(np.diff(sizes.index)))


def _with_dates_joined(table: pd.DataFrame) -> dict[str, pd.Series]:
    """The columns, with the day from a "Date" column put before the time of day."""
    columns = {str(name): column for name, column in table.items()}
    text = {name.casefold(): name for name, column in columns.items() if column.dtype.kind == "O"}
    if "date" in text and "time" in text:
        day, time = (columns[text[name]].astype("string") for name in ("date", "time"))
        if time.dropna().str.match(_TIME_OF_DAY).all():
            columns[text["time"]] = day + " " + time
    return columns


def _written_times(name: str, column: pd.Series) -> Clock | None:
    if column.dtype.kind == "m":
        return Clock(name, column.dt.total_seconds().to_numpy(), 1.0)
    if column.dtype.kind == "M":
        return Clock(name, _elapsed(column), 1.0, is_calendar=True)
    text = column.astype("string").str.strip()
    first = next((cell for cell in text if isinstance(cell, str)), "")
    if re.fullmatch(_TIME_OF_DAY, first):
        return _time_of_day(name, text, first)
    if not re.match(r"\d+[-/. ]\w+[-/. ]\d+|\d+:\d\d|\w+ \d+,? \d{4}|\d{8}T", first):
        return None
    if re.search(r":\d\d,", first):
        text = text.str.replace(r"(?<=:\d\d),", ".", regex=True)
    if re.match(r"\d{4}-", first):
        return Clock(name, _dates(text, {"format": "ISO8601"}), 1.0, is_calendar=True)

    def oddness(order: dict[str, bool]) -> tuple[int, float]:
        """With day and month the wrong way round, dates are impossible or a night lasts a month."""
        ticks = _dates(text.iloc[np.linspace(0, len(text) - 1, 1000).astype(int)], order)
        return np.isnan(ticks).sum(), np.nansum(np.abs(np.diff(ticks)))

    order = min([{"dayfirst": False}, {"dayfirst": True}], key=oddness)
    return Clock(name, _dates(text, order), 1.0, is_calendar=True)


def _dates(text: pd.Series, options: Mapping[str, object]) -> Floats:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # pandas remarks on the order that it tries.
        return _elapsed(pd.to_datetime(text, errors="coerce", utc=True, **options))


def _time_of_day(name: str, text: pd.Series, first: str) -> Clock:
    """1:02:03.5 or 2:03.5. A bare 12:30 may be minutes or hours, so only its heading can tell."""
    ticks = np.fromiter(map(_sixtieths, text.to_numpy()), float, len(text))
    unit: float | None = 1.0
    if re.fullmatch(r"\d+:\d\d", first) and not np.nansum(ticks % 1):
        unit = {"h": 60.0, "s": 1.0}.get(read_heading(name).unit)
    period = _DAY if first.count(":") == 2 else _DAY / 60 if unit == 60 else 3600
    midnights = np.cumsum(np.diff(ticks, prepend=np.nan) < -0.9 * period)
    return Clock(name, ticks + period * midnights, unit, is_calendar=True)


def _sixtieths(cell: object) -> float:
    total = 0.0
    try:
        for part in str(cell).replace(",", ".").split(":"):
            total = 60 * total + float(part)
    except ValueError:
        return np.nan
    return total


def _elapsed(moments: pd.Series) -> Floats:
    return (moments - moments.min()).dt.total_seconds().to_numpy(float, na_value=np.nan)
