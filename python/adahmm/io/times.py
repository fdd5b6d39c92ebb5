"""The ways in which people write a time, in label files and recordings alike."""

import math
import re
import warnings
from contextlib import suppress
from datetime import datetime, time, timedelta, timezone, tzinfo
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from adahmm.io.headings import SECONDS_IN

if TYPE_CHECKING:
    from pandas import Series

# When a recording's first frame was. It is only a time of day if the file has no date.
Start = datetime | time

DAY = 86400
DATE_ORDERS = ("dmy", "mdy", "ymd")
# UTC under another name, since Unix times do not tell what the clock on the wall showed.
UNIX_ZONE = timezone(timedelta(0), "Unix time")
DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{2,4}|\d{8}(?=T)"
    r"|\d\d?[- /][^\W\d]{3,9}\.?[- /]\d{2,4}|[^\W\d]{3,9}\.? \d\d?,? \d{4}"
)
HALF_DAY = re.compile(r" ?([ap])\.?m\.?$", re.I)

_UNIX_YEARS = (9e8, 2.2e9)  # 1998 to 2039, in seconds
_SIXTIETHS = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d)(?:[.,](\d+)|:(\d{3}))?")
_WITH_UNIT = re.compile(r"(.*\d)\s?([a-z\u03bc]+)")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{2,4})")
# What pandas does not read: a comma or a colon before the fraction, and a zone's name in brackets.
_RESPELLINGS = {r"(?<=:\d\d),(?=\d)|(?<=:\d\d:\d\d):(?=\d{3})": ".", r" ?\[[\w/+-]+\]$": ""}
_SAMPLE = 1000


class Dates(NamedTuple):
    """`is_sure` is false if day and month may be the other way round."""

    moments: "Series"
    is_sure: bool


def sixtieths(cell: str) -> float:
    """The seconds in 1:02:03.5, 1:02:03:500, 2:03.5 or 1:02 pm, or else NaN."""
    half = HALF_DAY.search(cell)
    if not (match := _SIXTIETHS.fullmatch(cell[: half.start()] if half else cell)):
        return math.nan
    fraction = match[4] or match[5] or 0
    seconds = 3600 * int(match[1] or 0) + 60 * int(match[2]) + float(f"{match[3]}.{fraction}")
    if not half:
        return seconds
    return seconds * (1 if match[1] else 60) % (DAY / 2) + DAY / 2 * (half[1] in "pP")


def split_unit(cell: str) -> tuple[str, float | None]:
    """The number in "20 ms", and the seconds in its unit."""
    match = _WITH_UNIT.fullmatch(cell)
    return (match[1], SECONDS_IN[match[2]]) if match and match[2] in SECONDS_IN else (cell, None)


def unix_unit(number: float) -> float | None:
    """The seconds in one step of a Unix time, which its size shows; or None if it is not one."""
    units = (1, 1e-3, 1e-6, 1e-9)
    return next((unit for unit in units if _UNIX_YEARS[0] < number * unit < _UNIX_YEARS[1]), None)


def seconds_of_day(start: Start) -> float:
    return 3600 * start.hour + 60 * start.minute + start.second + start.microsecond / 1e6


def later(start: Start, seconds: float) -> Start:
    """What the clock shows that many seconds on, even across a change of the clocks."""
    if isinstance(start, time):
        return (datetime(2000, 1, 1) + timedelta(seconds=seconds_of_day(start) + seconds)).time()
    if start.tzinfo is None:
        return start + timedelta(seconds=seconds)
    return datetime.fromtimestamp(start.timestamp() + seconds, start.tzinfo)


def format_time(moment: Start) -> str:
    """As ISO 8601 has it, with no needless zeros."""
    text = moment.isoformat(" ") if isinstance(moment, datetime) else moment.isoformat()
    return re.sub(r"(\.\d*[1-9])0+\b", r"\1", text)


def read_zone(name: str | None) -> tzinfo | None:
    try:
        return None if name is None else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ValueError(
            f'time_zone must be a name such as "Europe/London" or "UTC", not {name!r}'
        ) from error


def read_dates(cells: "Series", order: str | None, *, are_in_turn: bool) -> Dates:
    """Dates with or without times, and NaT for other text. They keep the first one's zone.

    If the cells `are_in_turn`, their steps help to tell the day from the month.
    """
    import pandas as pd

    filled = cells.dropna() if cells.hasnans else cells
    places = np.linspace(0, len(filled) - 1, min(len(filled), _SAMPLE if are_in_turn else 10**9))
    sample = [str(cell).strip() for cell in filled.iloc[places.astype(int)]]
    sample = [cell for cell in sample if DATE.match(cell)]
    for pattern, replacement in _RESPELLINGS.items():
        if any(re.search(pattern, cell) for cell in sample):
            cells = cells.astype("string").str.strip().str.replace(pattern, replacement, regex=True)
            sample = [re.sub(pattern, replacement, cell) for cell in sample]
    order = _evident_order(sample, order, are_in_turn)
    if order == "ymd":  # pandas finds no format for a year of two digits.
        cells = cells.astype("string").str.replace(r"^\s*(?=\d\d\D)", "20", regex=True)
        sample = [re.sub(r"^(?=\d\d\D)", "20", cell) for cell in sample]
    options = {"errors": "coerce", "dayfirst": order == "dmy"}
    is_iso = bool(sample and re.match(r"\d{4}-\d\d-|\d{8}T", sample[0]))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # on the order it tries
        zone = pd.to_datetime(sample[0], **options).tzinfo if sample else None
        moments = _strictly_iso(cells, zone) if is_iso else None
        if moments is None:
            form = "ISO8601" if is_iso else None
            moments = pd.to_datetime(cells, utc=True, format=form, **options)
        # pandas holds every cell to the first one's form, but some have a fraction and some none.
        if (is_odd := moments.isna() & cells.notna()).any():
            odd = cells[is_odd].astype("string").str.strip()
            odd = pd.to_datetime(odd[odd.str.match(DATE)], utc=True, format="mixed", **options)
            moments = moments.dt.as_unit("ns").fillna(odd.dt.as_unit("ns"))
    return Dates(moments.dt.tz_convert(zone), order is not None)


def _strictly_iso(cells: "Series", zone: tzinfo | None) -> "Series | None":
    """By Arrow, which is seven times as fast as pandas. None if it refuses any cell."""
    with suppress(ImportError, TypeError, ValueError):
        import pyarrow as pa

        moments = pa.array(cells, pa.large_string()).cast(pa.timestamp("us", zone and "UTC"))
        return moments.cast(pa.timestamp("us", "UTC")).to_pandas().set_axis(cells.index)
    return None


def _evident_order(cells: list[str], given: str | None, are_in_turn: bool) -> str | None:
    found = [match for match in map(_DAY_AND_MONTH.match, cells) if match]
    if not found:
        return "mdy"  # The year comes first, or the month is a word.
    first, second, years = (np.array([int(match[i]) for match in found]) for i in (1, 3, 4))
    if not given and found[0][2] == "-" and years.max() < 100:  # 24-05-17 may start with the year.
        is_day = len(set(years)) > 1, len(set(first)) > 1
        if not are_in_turn or (is_day[0] == is_day[1] and len(set(second)) == 1):
            return None
        if is_day == (True, False):
            return "ymd"
    if given or first.max() > 12 or second.max() > 12 or found[0][2] == ".":
        return given or ("mdy" if second.max() > 12 else "dmy")
    # With day and month the wrong way round, a night lasts a month.
    as_dmy, as_mdy = (
        np.abs(np.diff(372 * years + 31 * months + days)).sum()
        for days, months in ((first, second), (second, first))
    )
    if (first == second).all() or (are_in_turn and as_dmy != as_mdy):
        return "dmy" if as_dmy < as_mdy else "mdy"
    return None
