"""The frame rate, which some files state and others leave to the user."""

import math
import re
from numbers import Real

from adahmm.io.headings import SECONDS_IN
from adahmm.io.times import sixtieths

_HERTZ = {"hz": 1.0, "khz": 1e3, "fps": 1.0, "": 1.0}
_SETTING = r"\W*?(?:[(\[]([^)\]]*)[)\]])?[^\w\n]*(\d+(?:[.,:]\d+)*) ?([a-z]*)"
_KIND = r"(?:sampl\w*?|frames?|measurement|acquisition|recording|logging|data|output|export)[ _-]?"
_INTERVAL = re.compile(rf"(?:(?:{_KIND}|epoch )(?:period|interval|length)|\bepoch){_SETTING}")
_RATE = re.compile(
    rf"(?:{_KIND}(?:rate|freq[a-z]*)|^\W*rate|\b(?:fps|fs|srate|sfreq)\b){_SETTING}", re.MULTILINE
)
_TITLE = re.compile(r"\A(?:(?!filter|notch|pass|cut|stim).)* at ()(\d+(?:\.\d+)?) ?(hz)")


class MissingFrameRate(ValueError):
    """The file cannot be read without `frame_rate`, since it does not state one."""

    def __init__(self, message: str) -> None:  # A signature for the API reference to show.
        super().__init__(message)


def check_positive(name: str, value: object) -> None:
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise ValueError(f"{name} must be a positive number, not {value!r}")


def are_one_rate(first: float, second: float) -> bool:
    """People write 30 for 29.97."""
    return math.isclose(first, second, rel_tol=0.002)


def rate_in_settings(text: str) -> float | None:
    """The rows a second that the lines above a table state, if they state just one.

    An interval comes first, since a logger that stores epochs may also state its sensor's rate.
    """
    for pattern in (_INTERVAL, _RATE, _TITLE):
        found = (_rate(pattern is _INTERVAL, *match) for match in pattern.findall(text.casefold()))
        if rates := {rate for rate in found if 0 < rate < math.inf}:
            return rates.pop() if len(rates) == 1 else None
    return None


def _rate(is_interval: bool, bracketed: str, number: str, suffix: str) -> float:
    unit = suffix or bracketed
    if number.count(":") == 2:
        seconds = sixtieths(number)
    elif not re.fullmatch(r"\d+(\.\d+|,\d\d?)?", number):
        return math.nan
    elif unit in SECONDS_IN:
        seconds = float(number.replace(",", ".")) * SECONDS_IN[unit]
    else:
        return math.nan if is_interval else float(number.replace(",", ".")) * _HERTZ.get(unit, 0)
    return 1 / seconds if seconds else math.nan
