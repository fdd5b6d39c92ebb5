"""One recipe of features for a whole folder, whatever the order of its files."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from adahmm.features.audio.mel import FRAMES_AN_EVENT
from adahmm.folders import stored
from adahmm.folders.cache import FeatureCache
from adahmm.folders.label_files import LabelSource
from adahmm.folders.notes import Failures, file_names
from adahmm.folders.settings import Settings
from adahmm.folders.stored import Reader, StoredFeatures
from adahmm.folders.workers import Done, run_tasks, settled, size_of
from adahmm.io import MissingFrameRate, audio_frame_rate
from adahmm.io.labels.spans import Span
from adahmm.io.rates import are_one_rate
from adahmm.io.recordings.files import Recipe, shared_recipe

_MOST_EXCESS = 5  # times the rate that the labels call for, at which an earlier one is still kept


class FeatureMaker:
    """Asks each file for its own recipe, and then makes every file's features by one."""

    def __init__(self, kind: str, settings: Settings, failures: Failures) -> None:
        self._failures, self._settings = failures, settings
        self._reader = Reader(FeatureCache(), settings.recipe(kind), settings.of_recordings)
        self._made: dict[Path, StoredFeatures] = {}
        self.recipes: dict[Path, Recipe] = {}

    def survey(self, paths: list[Path], frame_rate: float | None) -> dict[Path, MissingFrameRate]:
        """Returns the files that state no rate."""
        options = self._reader.options | {"frame_rate": frame_rate}
        self._reader, rateless = replace(self._reader, options=options), {}
        done = dict(run_tasks(self._reader.survey, _rooms(paths), "reading", self._settings))
        for path in paths:
            if isinstance(error := done[path].error, MissingFrameRate):
                rateless[path] = error
        timed = dict.fromkeys(path for path in paths if path not in rateless)
        for path, (recipe, x) in settled(done, timed, self._failures).items():
            self.recipes[path] = recipe
            self._made |= {path: x} if x is not None else {}
        return rateless

    def shared(self, labelled: Collection[Path]) -> Recipe:
        """Tables that have no column in common with a labelled one are of something else."""
        columns = {
            path: set(map(str.casefold, r.get("columns") or "")) for path, r in self.recipes.items()
        }
        wanted = {name for path in labelled for name in columns.get(path, ())}
        recipe = shared_recipe(
            [r for p, r in self.recipes.items() if columns[p] & wanted or not wanted]
        )
        if recipe.get("columns") == [] or recipe.get("parts") == []:
            raise ValueError(f"{file_names(self.recipes)} have no column or body part in common")
        return recipe

    def make(self, recipe: Recipe) -> dict[Path, StoredFeatures]:
        reader, rooms = replace(self._reader, recipe=recipe), _rooms(self.recipes)
        done = {p: Done(x, x.facts["notes"]) for p, x in self._made.items() if x.recipe == recipe}
        self._made, left = {}, {path: room for path, room in rooms.items() if path not in done}
        done.update(run_tasks(reader.describe, left, "making features", self._settings))
        made = settled(done, rooms, self._failures)
        is_small = sum(x.n_bytes for x in made.values()) <= stored.MOST_HELD
        return {
            path: StoredFeatures(
                path, reader, x.facts, x.held if is_small or not x.facts["key"] else None
            )
            for path, x in made.items()
        }


def _rooms(paths: Iterable[Path]) -> dict[Path, float]:
    """Each file's share of the memory for features, by its size."""
    sizes = {path: size_of(path) + 1 for path in paths}
    total = sum(sizes.values())
    return {path: stored.MOST_HELD * size / total for path, size in sizes.items()}


def rate_of_videos(sources: Iterable[LabelSource], given: float | None) -> float | None:
    """The frame rate that the label files state, which the user's must not contradict."""
    stated = {s.file.frame_rate: s.file.path for s in sources if s.file.frame_rate}
    for rate, path in stated.items():
        if given is not None and not are_one_rate(rate, given):
            raise ValueError(
                f"{path} states {rate:g} frames a second, but frame_rate= says {given:g}. Leave "
                "that out, or if the recordings do have another rate, give it with row_rate="
            )
    if stated and not are_one_rate(min(stated), max(stated)):
        raise ValueError(
            f"{file_names(stated.values())} state the frame rates {list(stated)}: "
            "run on the recordings of one rate at a time"
        )
    return given or min(stated, default=None)


def rate_of_sound(
    given: list[Span], corrections: list[Span], background: Any, earlier: float | None
) -> float | None:
    """A rate at which every class spans some frames.

    The `earlier` run's stays, or else the one that suits the first labels, unless a class's usual
    event would then have under half the frames that it should.
    """

    def lengths(spans: list[Span]) -> list[list[float]]:
        by_class = defaultdict(list)
        for span in spans:
            if span.end > span.start and span.label != background:
                by_class[span.label].append(span.end - span.start)
        return list(by_class.values())

    classes = lengths(given + corrections)
    first, needed = (
        max((audio_frame_rate(own) or 0 for own in each), default=0)
        for each in (lengths(given), classes)
    )
    shortest = min(map(median, classes), default=math.inf)
    for rate in (earlier, first):
        if (
            rate
            and rate * shortest >= FRAMES_AN_EVENT / 2
            and rate <= _MOST_EXCESS * max(needed, first)
        ):
            return rate
    return needed or earlier
