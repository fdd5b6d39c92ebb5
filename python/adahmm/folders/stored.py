"""A recording's features, which are read from the cache only when and as far as they are needed."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from adahmm._data.spans import Spans, run_bounds
from adahmm.events.decoding.gaps import is_empty
from adahmm.folders.cache import NO_ROWS, Entry, FeatureCache
from adahmm.folders.notes import recorded
from adahmm.io import FileFeatures, times
from adahmm.io.recordings.files import Recipe, RecordingFile

MOST_HELD = 2**28  # bytes of features that a job has in memory, beside one recording's


@dataclass(frozen=True)
class Reader:
    """How files become features: by the `recipe`, or else each by its own.

    `chosen` has the settings that the user gave, and `options` those of `read_recording`.
    """

    cache: FeatureCache
    chosen: Recipe
    options: dict[str, Any]
    recipe: Recipe | None = None

    @property
    def settings(self) -> list[Any]:
        return [self.chosen, self.options, self.recipe]

    def survey(self, path: Path, room: float) -> tuple[Recipe, "StoredFeatures | None"]:
        """The file's own recipe. If that took reading it all, also the features by that recipe."""
        file = None

        def make() -> Entry:
            nonlocal file
            file = self._open(path)
            return {"recipe": file.own_recipe()}, np.empty(0)

        facts = self._entry(path, ["recipe", *self.settings], NO_ROWS, make)[0]
        _warn(facts["notes"])
        if file is not None and file.kind != "audio":
            with suppress(ValueError), recorded():  # The folder's recipe may be another.
                own = replace(self, recipe=facts["recipe"])
                return facts["recipe"], own.describe(path, room, file)
        return facts["recipe"], None

    def describe(
        self, path: Path, room: float, file: RecordingFile | None = None
    ) -> "StoredFeatures":
        """With the values in memory, if they take at most `room` bytes."""
        facts, values = self._features(path, NO_ROWS, file)
        _warn(facts["notes"])
        x = StoredFeatures(path, self, facts)
        if x.n_bytes > room:
            if facts["key"] is None and len(values):  # It may still be growing, so keep this much.
                facts["key"] = self.cache.one_off_key()
                self.cache.write(facts["key"], (facts, values))
            return x
        return StoredFeatures(path, self, facts, values if len(values) else self.read(path, x))

    def read(self, path: Path, x: "StoredFeatures", rows: Spans | None = None) -> NDArray:
        """All the values of `x`, or those `rows` end to end."""
        facts, values = self.cache.read(x.facts["key"], rows) or self._features(path, rows)
        if (facts["version"], facts["n_frames"]) != (x.facts["version"], len(x)):
            raise ValueError(f"{path} has changed since it was first read: run again")
        return values if len(values) < len(x) else _picked(values, rows)

    def _open(self, path: Path) -> RecordingFile:
        return RecordingFile(path, self.chosen, **self.options)

    def _features(self, path: Path, rows: Spans | None, file: RecordingFile | None = None) -> Entry:
        def make() -> Entry:
            own, status = file or self._open(path), path.stat()
            x = own.features(self.recipe or own.own_recipe())
            bounds = run_bounds(empty := is_empty(x.values))
            facts = {
                **{name: getattr(x, name) for name in ("names", "frame_rate", "recipe")},
                **{"left_out": x.left_out, "assumed": x.assumed, "start": _as_text(x.start)},
                **{"n_frames": len(x), "n_bytes": x.values.nbytes},
                "version": [status.st_size, status.st_mtime_ns],
                "missing": Spans(bounds[:-1], bounds[1:])[empty[bounds[:-1]]].edges.tolist(),
            }
            return facts, x.values

        return self._entry(path, self.settings, rows, make)

    def _entry(self, path: Path, what: Any, rows: Spans | None, make: Callable[[], Entry]) -> Entry:
        """One that had to be made has all its rows."""
        if not (entry := self.cache.read(key := self.cache.key(path, what), rows)):
            with recorded() as notes:
                facts, values = make()
            self.cache.write(key, entry := (facts | {"notes": notes, "key": key}, values))
        return entry


class StoredFeatures(FileFeatures):
    """Unless they are `held`, each use of `values` reads them. `missing` are the empty frames."""

    path: Path
    reader: Reader
    facts: dict[str, Any]
    held: NDArray | None
    missing: Spans
    n_bytes: int

    def __init__(
        self, path: Path, reader: Reader, facts: dict[str, Any], held: NDArray | None = None
    ) -> None:
        plain = ("frame_rate", "left_out", "recipe", "assumed", "n_bytes")
        vars(self).update(
            {name: facts[name] for name in plain},
            names=tuple(facts["names"]),
            start=facts["start"] and _as_start(*facts["start"]),
            missing=Spans.of(np.reshape(facts["missing"], (-1, 2))),
            path=path,
            reader=reader,
            facts=facts,
            held=held,
        )

    @property
    def values(self) -> NDArray:
        return self.read().values

    @property
    def shape(self) -> tuple[int, ...]:
        return self.facts["n_frames"], len(self.names)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<{self.shape} features of {self.path}>"

    def read(self, rows: Spans | None = None, path: Path | None = None) -> FileFeatures:
        """In memory: all the frames, or those `rows` end to end. A worker gives its own `path`."""
        if self.held is None:
            values = self.reader.read(path or self.path, self, rows)
        else:
            values = _picked(self.held, rows)
        own = self.names, self.frame_rate, self.left_out, self.recipe, self.start, self.assumed
        return FileFeatures(values, *own)


def _picked(values: NDArray, rows: Spans | None) -> NDArray:
    return values if rows is None else np.concatenate([values[a:b] for a, b, _ in rows])


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)


def _as_text(start: times.Start | None) -> list[Any] | None:
    if start is None:
        return None
    zone = "unix" if start.tzinfo is times.UNIX_ZONE else getattr(start.tzinfo, "key", "")
    return [start.isoformat(), zone, start.fold]


def _as_start(text: str, zone: str, fold: int) -> times.Start:
    start = (datetime if "T" in text else time).fromisoformat(text).replace(fold=fold)
    if zone:
        return start.replace(tzinfo=times.UNIX_ZONE if zone == "unix" else ZoneInfo(zone))
    return start
