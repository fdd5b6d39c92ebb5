"""A recording as the results know it: its clock, its missing time, and what was assumed of it."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, Self

from adahmm._data.columns import briefly
from adahmm._data.spans import Spans
from adahmm.folders.notes import Assumption, gathered
from adahmm.folders.stored import StoredFeatures
from adahmm.folders.study import Study
from adahmm.io import times
from adahmm.io.names import stamp_of
from adahmm.io.recordings.columns import IS_COUNTER, IS_TIME

_IN_NAME = "from its file's name"
_OPTIONS = {
    "rate": "time_column or row_rate",
    "date": "date_order",
    "band": "band",
    "animals": "animals or one_animal",
    "body parts": "features",
    "fixed points": "arena",
}


@dataclass(frozen=True)
class Recording:
    """`missing` are the frames with no data, and `facts` its row of the study's table."""

    name: str
    path: Path
    n_frames: int
    recipe: dict[str, Any]
    missing: Spans
    start: times.Start | None
    is_start_in_name: bool
    facts: dict[str, str]
    media: Path | None
    left_out: dict[str, str]
    assumed: dict[str, str]

    @classmethod
    def of(
        cls,
        name: str,
        path: Path,
        x: StoredFeatures,
        study: Study,
        zone: str | None,
        video: Path | None = None,
    ) -> Self:
        start, origin = _start_of(path, x.start, study.starts.get(path))
        if isinstance(start, datetime) and start.tzinfo is None:
            start = start.replace(tzinfo=times.read_zone(zone))
        if getattr(start, "tzinfo", None) is times.UNIX_ZONE:
            origin += ", which has Unix times and is shown in UTC"
        media = path if x.recipe["kind"] == "audio" else video
        assumed = x.assumed | {"start": origin}
        in_name = origin == _IN_NAME
        return cls(
            name,
            path,
            len(x),
            x.recipe,
            x.missing,
            start,
            in_name,
            study.facts[path],
            media,
            x.left_out,
            assumed,
        )

    @property
    def frame_rate(self) -> float:
        return self.recipe["frame_rate"]

    @property
    def seconds(self) -> float:
        return self.n_frames / self.frame_rate

    @property
    def observed(self) -> float:
        """The seconds with data."""
        return (self.n_frames - int(self.missing.lengths.sum())) / self.frame_rate


def _start_of(
    path: Path, own: times.Start | None, given: times.Start | date | None
) -> tuple[times.Start | None, str]:
    """The study's, the file's own or its name's. A time of day takes its date from another."""
    stamp = stamp_of(path)
    starts = {"from the study's table": given, "from its own clock": own, _IN_NAME: stamp}
    timed = ((start, origin) for origin, start in starts.items() if isinstance(start, times.Start))
    start, origin = next(timed, (None, "not known"))
    day = next((each for each in starts.values() if isinstance(each, date)), None)
    if isinstance(start, time) and day is not None:
        start = datetime.combine(day, start)
    walls = [each.replace(tzinfo=None) for each in (own, start) if isinstance(each, datetime)]
    if len(walls) == 2 and abs((walls[1] - walls[0]).total_seconds()) > 60:
        message = f"{path.name} starts at {own} by its own clock, but at {start} in the study"
        warnings.warn(f"{message}, which is what counts", stacklevel=2)
    return start, origin


def warn_of_left_out(recordings: Sequence[Recording]) -> None:
    """Names each column once, with the first file that has it."""
    seen: set[str] = set()
    for recording in recordings:
        news = defaultdict(list)
        for name, reason in recording.left_out.items():
            if name not in seen and reason not in (IS_TIME, IS_COUNTER, "it is to be ignored"):
                news[reason].append(name)
        seen.update(recording.left_out)
        for reason, names in news.items():
            message = f"leaving out {briefly(names)} of {recording.path.name}: {reason}"
            warnings.warn(message, stacklevel=2)


def assumptions_of(recordings: Sequence[Recording], study: Study) -> list[Assumption]:
    found = []
    for topic, option in {"start": "study or time_zone", **_OPTIONS}.items():
        texts = ((recording.name, recording.assumed.get(topic, "")) for recording in recordings)
        found += gathered("clock" if topic == "rate" else topic, texts, option)
    if columns := recordings[0].recipe.get("columns"):
        found.append(Assumption("columns used", ", ".join(columns), "features or ignore"))
    reasons: dict[str, dict[str, None]] = defaultdict(dict)
    for recording in recordings:
        for name, reason in recording.left_out.items():
            reasons[reason][name] = None
    found += [
        Assumption("left out", f"{', '.join(n)}: {why}", "features") for why, n in reasons.items()
    ]
    if study.group_by:
        where = f"in {study.table.name}" if study.table else "of each recording"
        found.append(Assumption("groups", f"by the {study.group_by} {where}", "group_by or study"))
    return found
