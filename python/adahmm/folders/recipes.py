"""One recipe of features for a whole folder, whatever the order of its files."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from adahmm._support.progress import Progress
from adahmm.features.audio.mel import FRAMES_AN_EVENT
from adahmm.folders.cache import FeatureCache
from adahmm.folders.label_files import LabelSource
from adahmm.folders.notes import Failures, file_names
from adahmm.folders.settings import Settings
from adahmm.io import FileFeatures, MissingFrameRate, audio_frame_rate
from adahmm.io.labels.spans import Span
from adahmm.io.rates import are_one_rate
from adahmm.io.recordings.files import Recipe, RecordingFile, shared_recipe

_MOST_HELD = 200_000_000  # bytes of files that stay open until the recipe is settled
_MOST_EXCESS = 5  # times the rate that the labels call for, at which an earlier one is still kept


class FeatureMaker:
    """Asks each file for its own recipe, and then makes every file's features by one."""

    def __init__(self, kind: str, settings: Settings, failures: Failures) -> None:
        self._failures, self._verbose = failures, settings.verbose
        self._chosen, self._options = settings.recipe(kind), settings.of_recordings
        self._held: dict[Path, RecordingFile] = {}
        self._cache, self._room = FeatureCache(), _MOST_HELD
        self.recipes: dict[Path, Recipe] = {}

    def survey(self, paths: list[Path], frame_rate: float | None) -> dict[Path, MissingFrameRate]:
        """Returns the files that state no rate."""
        self._options["frame_rate"], rateless = frame_rate, {}
        with Progress(self._verbose, len(paths), "reading", unit="files") as bar:
            for path in paths:
                with self._failures.of(path):
                    try:
                        survey = partial(self._survey, path)
                        self.recipes[path] = self._cache.recipe(path, self._asked, survey)
                    except MissingFrameRate as error:
                        rateless[path] = error
                bar.update()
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

    def make(self, recipe: Recipe) -> dict[Path, FileFeatures]:
        made = {}
        with Progress(self._verbose, len(self.recipes), "making features", unit="files") as bar:
            for path in self.recipes:
                with self._failures.of(path):
                    make = partial(self._make, path, recipe)
                    made[path] = self._cache.features(path, self._asked, recipe, make)
                bar.update()
        self._cache.trim()
        return made

    def release(self) -> None:
        self._held, self._room = {}, _MOST_HELD

    @property
    def _asked(self) -> tuple[Recipe, dict[str, Any]]:
        return self._chosen, self._options

    def _survey(self, path: Path) -> Recipe:
        recipe = (file := self._open(path)).own_recipe()
        self._room -= path.stat().st_size
        if self._room > 0:
            self._held[path] = file
        return recipe

    def _make(self, path: Path, recipe: Recipe) -> FileFeatures:
        return (self._held.get(path) or self._open(path)).features(recipe)

    def _open(self, path: Path) -> RecordingFile:
        return RecordingFile(path, self._chosen, **self._options)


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
