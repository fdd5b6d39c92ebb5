"""What a column's heading says: its name, and the unit of its times."""

import re
from functools import lru_cache
from typing import NamedTuple

SECONDS_IN = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "millisecond", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "\u03bcs", "usec", "micros", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nsec", "nanos", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600.0),
    **dict.fromkeys(["day", "days"], 86400.0),
}
FRAMES = ("frame", "frames")

# Columns whose values tell apart what must never be merged. Each also counts with "id" or "name".
RECORDING_NAMES = (
    *("recording", "observation", "file", "filename", "begin file", "begin path", "notated path"),
    *("audio path", "audio file", "audio filename", "sound files", "wav", "wav file", "audio"),
    *("video", "video file", "video path", "media", "media file", "media file path", "file path"),
    *("filepath", "path", "clip", "meeting", "session", "uri", "utterance"),
)
SUBJECT_NAMES = ("subject", "individual", "animal", "participant", "patient", "focal")

_OTHER_UNITS = ("sample", "samples", "tick", "ticks", "beat", "beats", "m", "pal", "ntsc")
_CLOCK_PATTERN = re.compile(
    r"\b(?:h\w*:)?m\w*:s\w*(?:[.,]\w+)?\b(?!:)|\bs+\.m?s\w*|\b(h+:m+)\b(?!:)"
)


class Heading(NamedTuple):
    """`name` is in small letters, without "time" or the unit. `unit` is "" if none is stated."""

    name: str
    unit: str
    says_time: bool

    @property
    def subject(self) -> str:
        """The name without a closing "id" or "name"."""
        return re.sub(r" ?id$| name$", "", self.name) or self.name


@lru_cache(4096)
def read_heading(cell: str) -> Heading:
    """Understands "Start (s)", "start_time", "StartTime", "Begin Time - ss.msec" and the like."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).casefold().replace("_", " ")
    text = _CLOCK_PATTERN.sub(lambda match: "h" if match[1] else "s", text)
    text = text.replace("time offset", "shift")  # Unlike an "offset time", it is not an end.
    text = re.sub(r"time ?stamps?|date ?time|times?", " time ", text)
    outside, _, bracketed = re.sub(r"[\[{]", "(", text).partition("(")
    words, notes = (re.findall(r"[^\W_]+", part) for part in (outside, bracketed))
    units = [w for w in words + notes if w in SECONDS_IN or w in FRAMES or w in _OTHER_UNITS]
    name = " ".join(word for word in words if word not in (*units, "time", "in"))
    return Heading(name, " ".join(dict.fromkeys(units or notes)), "time" in words)
