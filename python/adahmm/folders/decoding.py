"""Each recording's events and picture. Both are kept in the cache, so that a job can resume."""

import copy
import functools
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import joblib

from adahmm._data.event import Event
from adahmm._data.event_table import EventTable
from adahmm.folders.cache import FeatureCache
from adahmm.folders.notes import Failures, recorded
from adahmm.folders.report.signal import Picture, draw, width_among
from adahmm.folders.reported import AnyEstimator, Limits, as_reported, background_of
from adahmm.folders.settings import Settings
from adahmm.folders.stored import Reader, StoredFeatures
from adahmm.folders.workers import Done, run_tasks, settled


@dataclass(frozen=True)
class Given:
    """What a run has of a recording: its features, and its labels as `known` takes them too."""

    x: StoredFeatures | None = None
    labels: list[Event] | None = None
    known: Any = None
    picture: Picture | None = None


@dataclass(frozen=True)
class Decoded:
    x: StoredFeatures
    events: EventTable
    picture: Picture


def find_events(model: AnyEstimator, x: StoredFeatures, given: Given, limits: Limits) -> EventTable:
    """The events to report in one recording."""
    frames = x.read()
    with recorded() as notes:
        try:
            (events,) = model.segment([frames], known=given.known)
        except ValueError as error:
            raise ValueError(f"{x.path} does not suit the model: {error}") from error
    for note in notes:
        warnings.warn(
            note.replace("the recordings [0] (counted from 0)", x.path.name), stacklevel=2
        )
    events = as_reported(events, given.labels, x, background_of(model), limits)
    return EventTable.of(events, model.classes_.tolist())


def decode_all(
    model: AnyEstimator,
    reader: Reader,
    recordings: Mapping[Path, Given],
    settings: Settings,
    failures: Failures,
) -> dict[Path, Decoded]:
    """Of those that the model has not been through before, and from the cache for the rest."""
    model, cache, limits = copy.copy(model), FeatureCache(".events"), Limits.of(settings)
    model.verbose, width, classes = False, width_among(len(recordings)), model.classes_.tolist()
    stamp, done, left, marks = joblib.hash([model, limits]), {}, {}, {}
    for path, given in recordings.items():
        version = given.x and given.x.facts["version"]  # The file may have changed since then.
        key = cache.key(path, [width, version, *reader.settings])
        mark = joblib.hash([stamp, given.labels, given.known]) if given.known else stamp
        facts, rows = cache.read(key) or ({}, None)
        picture = Picture(**facts["picture"]) if facts else None
        if picture and rows is not None and facts["mark"] == mark:
            found = facts["features"], EventTable(rows, classes), picture
            done[path] = Done(found, facts["notes"])
        else:
            left[path], marks[path] = (
                Given(given.x, given.labels, given.known, picture),
                (key, mark),
            )
    task = functools.partial(_decode, model, reader, limits, width)
    for path, each in run_tasks(task, left, "segmenting", settings):
        done[path], (key, mark) = each, marks[path]
        if each.error is None:
            features, events, picture = each.value
            facts = {"mark": mark, "features": features, "picture": asdict(picture)}
            cache.write(key, (facts | {"notes": each.notes}, events.rows))
    return {
        path: Decoded(StoredFeatures(path, reader, features), events, picture)
        for path, (features, events, picture) in settled(done, recordings, failures).items()
    }


def _decode(
    model: AnyEstimator, reader: Reader, limits: Limits, width: int, path: Path, given: Given
) -> tuple[dict[str, Any], EventTable, Picture]:
    x = given.x or reader.describe(path, float("inf"))
    x = StoredFeatures(path, reader, x.facts, x.read(None, path).values)
    return x.facts, find_events(model, x, given, limits), given.picture or draw(x, width)
