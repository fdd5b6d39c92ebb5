"""A label file to read, and its times as seconds."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from adahmm.io import times
from adahmm.io.headings import FRAMES, SECONDS_IN
from adahmm.io.numbers import NUMBER, Notation
from adahmm.io.rates import MissingFrameRate
from adahmm.io.text import TextFile

_ORDINARY = re.compile(r"\d{1,15}(?:\.\d+)?")


class TimeBase(Enum):
    """What a file's times count from, from the least to the most telling."""

    ELAPSED = auto()  # the start of the recording
    MINUTES = auto()  # 4:17, which is minutes from the start unless it is a time of day
    HOURS = auto()  # 4:17:41, which may be either
    DAY = auto()  # midnight
    LOCAL = auto()  # 1970, on a clock in no stated zone
    UTC = auto()  # 1970


@dataclass(frozen=True)
class Source(TextFile):
    """A label file and the options that it is read with."""

    frame_rate: float | None = None
    time_unit: float | None = None
    columns: Mapping[str, str] | None = None
    times: str | None = None
    date_order: str | None = None
    offset: float | None = None

    def lines(self, comment: str | tuple[str, ...]) -> Iterator[tuple[str, str]]:
        """Each line that is neither blank nor a comment, stripped, after its place."""
        for number, line in enumerate(map(str.strip, self.text.split("\n")), 1):
            if line and not line.startswith(comment):
                yield self.at(number), line

    def seconds_in(self, unit: str, heading: str) -> float:
        """The length of a column's unit. Where none is stated, times are in seconds."""
        if known := self.time_unit or SECONDS_IN.get(unit or "s"):
            return known
        if unit not in FRAMES:
            raise ValueError(
                f"{self.path}: the unit of {heading!r} is not known. Give the seconds in one step "
                "with time_unit=, such as 1 / 16000 for samples"
            )
        if self.frame_rate is None:
            raise MissingFrameRate(f"{self.path} counts frames in {heading!r}: pass frame_rate=")
        return 1 / self.frame_rate


class TimeReader:
    """Reads the times of one file. It sees them all first, to settle the decimal mark and dates.

    `base` is what the times that it has read so far count from.
    """

    def __init__(self, source: Source, cells: Iterable[str], delimiter: str = "") -> None:
        cells = set(cells)
        dated = sorted(filter(times.DATE.match, cells))
        self._notation = Notation(cells.difference(dated), source.decimal, delimiter)
        self._source, self.base = source, TimeBase.ELAPSED
        self._dates, self._dates_base = _read_dates(dated, source) if dated else ({}, self.base)

    def seconds(self, time: str, where: str, unit: float | None = None) -> float:
        """A moment. `unit` is the seconds in one step of a bare number."""
        seconds, base = self._read(time, where, unit, self._source.times == "clock")
        self.base = max(self.base, base, key=lambda each: each.value)
        return seconds

    def duration(self, time: str, where: str, unit: float | None = None) -> float:
        return self._read(time, where, unit, False)[0]

    def _read(
        self, time: str, where: str, unit: float | None, is_clock: bool
    ) -> tuple[float, TimeBase]:
        unit = unit or self._source.time_unit or 1.0
        if self._notation.mark == "." and _ORDINARY.fullmatch(time):
            return _of_number(float(time), unit)
        if time in self._dates:
            return self._dates[time], self._dates_base
        number, stated = times.split_unit(time)
        number, unit = self._notation.plain(number, where), stated or unit
        if not math.isnan(seconds := times.sixtieths(number)):
            if times.HALF_DAY.search(number):
                return seconds, TimeBase.DAY
            lacks_hours = number.count(":") == 1
            if lacks_hours and not is_clock and unit != SECONDS_IN["h"]:
                return seconds, TimeBase.ELAPSED if "." in number else TimeBase.MINUTES
            return seconds * (
                60 if lacks_hours else 1
            ), TimeBase.DAY if is_clock else TimeBase.HOURS
        if not NUMBER.fullmatch(number) or not math.isfinite(float(number)):
            raise ValueError(
                f"{where}: expected a time such as 83.5, 1:23.5 or 2024-05-17 04:17:41, "
                f"not {time[:80]!r}"
            )
        return _of_number(float(number), unit)


def _of_number(number: float, unit: float) -> tuple[float, TimeBase]:
    unix = times.unix_unit(number) if number > 1e8 else None
    return (
        (number * unix, TimeBase.UTC)
        if unix and unit in (1, unix)
        else (number * unit, TimeBase.ELAPSED)
    )


def _read_dates(cells: list[str], source: Source) -> tuple[dict[str, float], TimeBase]:
    import pandas as pd  # Here, since most label files have no dates.

    moments, is_sure = times.read_dates(pd.Series(cells), source.date_order, are_in_turn=False)
    if not is_sure:
        raise ValueError(
            f"{source.path}: in dates such as {cells[0]!r}, day and month may be either way round: "
            'pass date_order="dmy" or date_order="mdy"'
        )
    seconds = {c: m.timestamp() for c, m in zip(cells, moments, strict=True) if m is not pd.NaT}
    return seconds, TimeBase.LOCAL if moments.dt.tz is None else TimeBase.UTC


def read_confidence(cell: str) -> float | None:
    """A probability, or None for anything else: a confidence is never worth refusing a file."""
    number = cell.replace(",", ".")
    return float(number) if NUMBER.fullmatch(number) and 0 <= float(number) <= 1 else None


def stated_rate(cells: Iterable[str]) -> float | None:
    """The frame rate in a column, if all its rows agree on one. BORIS lists one for each video."""
    rates = {rate.replace(",", ".") for cell in set(cells) for rate in re.split("[|;]", cell)}
    numbers = {float(rate) for rate in rates if NUMBER.fullmatch(rate)} - {0}
    return numbers.pop() if len(numbers) == 1 and min(numbers) > 0 else None


def format_seconds(seconds: float) -> str:
    """Plain decimals, fine enough to tell audio samples apart."""
    if 1e-4 <= abs(seconds) < 1e15:  # where Python writes no exponent, five times as fast
        return repr(round(float(seconds), 9))
    return np.format_float_positional(seconds, precision=9, trim="0")


def format_confidence(confidence: float | None, missing: str = "") -> str:
    return missing if confidence is None else np.format_float_positional(confidence, 6, trim="0")
