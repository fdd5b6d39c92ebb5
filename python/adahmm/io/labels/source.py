"""A label file to read, and the ways in which people write times in one."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from adahmm.io.headings import FRAMES, SECONDS_IN
from adahmm.io.numbers import NUMBER, Notation
from adahmm.io.rates import MissingFrameRate
from adahmm.io.text import read_text

_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:\.\d+)?)")
_WITH_UNIT = re.compile(r"(.*\d)\s?([a-z]+)")
_ORDINARY = re.compile(r"\d{1,15}(?:\.\d+)?")


@dataclass(frozen=True)
class Source:
    """A label file and the options that it is read with."""

    path: Path
    frame_rate: float | None = None
    encoding: str | None = None
    decimal: str | None = None
    time_unit: float | None = None
    columns: Mapping[str, str] | None = None

    @cached_property
    def text(self) -> str:
        return read_text(self.path, self.encoding)

    def lines(self, comment: str | tuple[str, ...]) -> Iterator[tuple[str, str]]:
        """Each line that is neither blank nor a comment, stripped, after its place."""
        for number, line in enumerate(map(str.strip, self.text.split("\n")), 1):
            if line and not line.startswith(comment):
                yield self.at(number), line

    def at(self, line: int) -> str:
        return f"{self.path}, line {line}"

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
    """Reads the times of one file. It sees them all first, to settle the decimal mark."""

    def __init__(self, source: Source, times: Iterable[str], delimiter: str = "") -> None:
        self._notation = Notation(times, source.decimal, delimiter)
        self._unit = source.time_unit or 1.0

    def seconds(self, time: str, where: str, unit: float | None = None) -> float:
        """`unit` is the seconds in one step of a bare number."""
        unit = unit or self._unit
        if self._notation.mark == "." and _ORDINARY.fullmatch(time):
            return float(time) * unit
        number = time
        if (suffix := _WITH_UNIT.fullmatch(time)) and suffix[2] in SECONDS_IN:
            number, unit = suffix[1], SECONDS_IN[suffix[2]]
        number = self._notation.plain(number, where)
        if clock := _CLOCK.fullmatch(number):
            seconds = 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
            return 60 * seconds if unit == SECONDS_IN["h"] and not clock[1] else seconds
        if not NUMBER.fullmatch(number) or not math.isfinite(float(number)):
            raise ValueError(f"{where}: expected a time such as 83.5 or 1:23.5, not {time[:80]!r}")
        return float(number) * unit


def read_confidence(cell: str) -> float | None:
    """A probability, or None for anything else: a confidence is never worth refusing a file."""
    number = cell.replace(",", ".")
    return float(number) if NUMBER.fullmatch(number) and 0 <= float(number) <= 1 else None


def stated_rate(cells: Iterable[str]) -> float | None:
    """The frame rate in a column, if all its rows agree on one."""
    rates = {cell.replace(",", ".") for cell in cells if cell}
    is_one = len(rates) == 1 and NUMBER.fullmatch(rate := rates.pop())
    return float(rate) if is_one and float(rate) > 0 else None


def format_seconds(seconds: float) -> str:
    """Plain decimals, fine enough to tell audio samples apart."""
    return np.format_float_positional(seconds, precision=9, trim="0")


def format_confidence(confidence: float | None, missing: str = "") -> str:
    return missing if confidence is None else np.format_float_positional(confidence, 6, trim="0")
