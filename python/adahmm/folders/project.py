"""A folder as one project: its recordings, labels, features, model and results."""

import math
import warnings
from collections.abc import Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from adahmm._data.event import Event
from adahmm._data.labels import LabelCodes, read_spans
from adahmm._data.spans import Spans
from adahmm._support.types import FilePath
from adahmm.events import Evaluation, FileRecognizer, merge_labels
from adahmm.events import evaluate as estimate
from adahmm.events.estimates import choose_between
from adahmm.folders import manifest, pairing, recipes
from adahmm.folders.label_files import LabelStyle, Sources, read_sources
from adahmm.folders.notes import Assumption, Failures, noting, refuse_near_spellings
from adahmm.folders.recordings import Recording, assumptions_of, warn_of_left_out
from adahmm.folders.report.signal import draw
from adahmm.folders.reported import as_reported
from adahmm.folders.results import Results, Segmented
from adahmm.folders.settings import Settings
from adahmm.folders.sorting import sort_folder
from adahmm.folders.study import Study
from adahmm.io import FileFeatures

UNNAMED_BACKGROUND = "other"


@dataclass(frozen=True, repr=False)
class Folder:
    """`X`, `y` and `complete` are the arguments of `EventRecognizer.fit`.

    They have an entry for each of the recordings' `names` and `paths`.
    """

    names: list[str]
    paths: list[Path]
    X: list[FileFeatures]
    y: list[list[Event] | None]
    complete: list[list[tuple[int, int]]] | None

    @property
    def frame_rate(self) -> float:
        return self.X[0].frame_rate

    def known(self, background: Hashable) -> list[list[Event] | None]:
        """`y`, with the `background` in its gaps wherever it is complete."""
        known = list(self.y)
        for i, stretches in enumerate(self.complete or []):
            if stretches:
                events = self.y[i] or []
                gaps = read_spans(events, LabelCodes(), "y").gaps(Spans.of(stretches))
                known[i] = events + [Event(start, stop, background) for start, stop, _ in gaps]
        return known


class Project:
    """A folder's recordings and label files, read by one recipe of features.

    Args:
        out: The folder of its results. The choices of the run there are kept while they still suit.
        strict: Raise for a file that cannot be used, instead of going on without it.
        options: Those of `Settings`.

    Attributes:
        data: The features and the labels, as a `Folder`.
        failures: The error of each file that could not be used, by its path.
        notes: The warnings that have been given.
    """

    def __init__(
        self, folder: FilePath, out: FilePath | None = None, *, strict: bool = False, **options: Any
    ) -> None:
        self.path, self.settings = Path(folder), Settings(**options)
        self.failures, self.notes = Failures(strict), list[str]()
        results = None if out is None else Path(out)
        self._earlier = manifest.read_job(results).get("choices", {}) if results else {}
        self._choices: dict[str, Any] = {}
        with noting(self.notes):
            self._files = sort_folder(self.path, self.settings, results)
            paths = self._files.recordings
            names = dict(zip(paths, pairing.recording_names(paths), strict=True))
            self._study = Study(self._files.study, names, self.settings)
            self._maker = recipes.FeatureMaker(self._files.kind, self.settings, self.failures)
            made = self._make_features()
            zone, videos = self.settings.time_zone, self._files.videos
            self.recordings = [
                Recording.of(names[path], path, x, self._study, zone, videos.get(path))
                for path, x in made.items()
            ]
            warn_of_left_out(self.recordings)
            self.data = self._with_labels(list(made.values()))
            for message in self.failures.messages():
                warnings.warn(f"going on without a file: {message}", stacklevel=2)

    @property
    def inputs(self) -> list[Path]:
        """The files that it reads, which no result may replace."""
        files = self._files
        tables = [path for path in (files.table, files.study) if path]
        return [*files.recordings, *files.label_files, *files.corrections, *tables]

    @property
    def assumptions(self) -> list[Assumption]:
        """What was read from the files, as (topic, text, the option that overrides it)."""
        rate = f"{self.data.frame_rate:.6g} a second, {self._reason_for_rate}"
        found = [
            Assumption("frame rate", rate, "frame_rate"),
            *assumptions_of(self.recordings, self._study),
        ]
        for recording in self.recordings:
            for sources in (self._given, self._checked):
                if source := sources.get(recording.path):
                    text = f"{source.file.path.name} for {recording.path.name}"
                    is_clock = source.style(recording).has_clock_times
                    text += ", in clock times" if is_clock else ", timed from its start"
                    found.append(Assumption("labels", text, "labels or label_times"))
        return found

    def run(self, evaluate: bool = True) -> Results:
        """Learn from the labels, and find the events in every recording."""
        settings = self.settings
        with noting(self.notes):
            recognizer = self._recognizer()
            evaluation = self._choose_detail(recognizer, evaluate)
            self._maker.release()
            data, background = self.data, recognizer.background
            recognizer.fit(data.X, data.y, complete=data.complete)
            if evaluate and self._files.kind != "pose":
                evaluation = _estimate(recognizer, data)
            usual = next(iter(self._styles.values()))._replace(offset=0.0)
            recognizer.recipe_, recognizer.label_style_ = data.X[0].recipe, usual._asdict()
            known = data.known(background)
            found = recognizer.segment(data.X, known=known)
            suggestions = recognizer.suggest(data.X, known, settings.n_suggestions, found=found)
        segmented = [
            Segmented(
                recording,
                as_reported(events, labels, recording, background, settings),
                labels,
                draw(x, len(data.X)),
                self._styles.get(recording.path, usual),
            )
            for recording, x, events, labels in zip(
                self.recordings, data.X, found, data.y, strict=True
            )
        ]
        return Results(
            recognizer=recognizer,
            frame_rate=data.frame_rate,
            recordings=segmented,
            suggestions=[(data.names[index], event) for index, event in suggestions],
            inputs=self.inputs,
            evaluation=evaluation,
            notes=list(self.notes),
            is_new_model=True,
            failures=self.failures.messages(),
            assumptions=self.assumptions,
            group_by=self._study.group_by,
            bin_length=settings.bin_length,
            choices=self._choices,
        )

    def _make_features(self) -> dict[Path, FileFeatures]:
        """Labels may state the frame rate or call for one, and may also count in its frames."""
        settings, paths, rate = self.settings, self._files.recordings, self.settings.frame_rate
        early = Failures()
        self._given, self._checked = read_sources(self._files, rate, settings, early)
        sources = [*self._given.values(), *self._checked.values()]
        self._reason_for_rate = "as you gave it" if rate else "as most files have it"
        if self._files.kind == "audio" and rate is None:
            given, checked = map(self._spans, (self._given, self._checked))
            background = settings.background or UNNAMED_BACKGROUND
            rate = recipes.rate_of_sound(
                given, checked, background, self._earlier.get("frame_rate")
            )
            self._choices["frame_rate"] = rate
            self._reason_for_rate = "to resolve your labels" if rate else "as suits the sound"
        rateless = self._maker.survey(paths, rate)
        are_untimed = self._files.kind != "audio" and not self._maker.recipes
        if are_untimed and (stated := recipes.rate_of_videos(sources, None)):
            self._reason_for_rate = "as the label files state"
            rateless = self._maker.survey(list(rateless), stated)
        for path, error in rateless.items():
            with self.failures.of(path):
                raise error
        made = {}
        if self._maker.recipes:
            recipe = self._maker.shared({*self._given, *self._checked})
            if "detail" in recipe:
                recipe["detail"] = self._earlier.get("detail", True)
            made = self._maker.make(recipe)
        if not made:
            self.failures.raise_any()
        is_stated = any(x.assumed.get("rate") for x in made.values())
        if rate and not (is_stated or settings.row_rate or self._files.kind == "audio"):
            recipes.rate_of_videos(sources, rate)
        if early:
            # Sound has no frames of its own for labels to count.
            rate = settings.frame_rate if self._files.kind == "audio" else recipe["frame_rate"]
            self._given, self._checked = read_sources(self._files, rate, settings, self.failures)
        return made

    def _spans(self, sources: Sources) -> list:
        spans = []
        for source in sources.values():
            with Failures().of(source.file.path):  # It is reported when its events are read.
                spans += source.spans()
        return spans

    def _with_labels(self, X: list[FileFeatures]) -> Folder:
        y: list[list[Event] | None] = []
        stretches, self._styles = [], dict[Path, LabelStyle]()
        for recording in self.recordings:
            given, checked = (
                self._events(each, recording) for each in (self._given, self._checked)
            )
            if self.settings.complete == "files":
                stretches.append([] if given is None else [(0, recording.n_frames)])
            else:
                stretches.append([(0, given[-1].stop)] if given else [])
            y.append(merge_labels([given or []], [checked])[0] if checked else given)
        self._check_labels({event.label for events in y for event in events or []})
        names, paths = [r.name for r in self.recordings], [r.path for r in self.recordings]
        return Folder(names, paths, X, y, stretches if self.settings.complete else None)

    def _events(self, sources: Sources, recording: Recording) -> list[Event] | None:
        if source := sources.pop(recording.path, None):
            with self.failures.of(source.file.path):
                events = source.events(recording)
                self._styles.setdefault(recording.path, source.style(recording))
                sources[recording.path] = source
                return events
        return None

    def _check_labels(self, found: set[Hashable]) -> None:
        settings, where = self.settings, self.settings.labels or self.path
        renamed = [(settings.rename or {}).get(label, label) for label in settings.only or []]
        absent = [label for label in renamed if label not in found]
        if absent or not found:
            self.failures.raise_any()
        if absent:
            raise ValueError(
                f"{where} has no event with the label {absent[0]!r}, which only= names"
            )
        if not found:
            raise ValueError(f"the label files of {where} hold no event")
        names = {*found, *filter(None, [settings.background])}
        refuse_near_spellings(
            names, "the labels", "correct one, or merge or part them with rename="
        )

    def _recognizer(self) -> FileRecognizer:
        settings, data = self.settings, self.data
        classes = {event.label for events in data.y for event in events or []}
        if classes == {settings.background or UNNAMED_BACKGROUND}:
            raise ValueError(f"the only label is {classes.pop()!r}: give background= another name")
        needs_one = len(classes - {UNNAMED_BACKGROUND}) == 1 or data.complete is not None
        background = settings.background or (UNNAMED_BACKGROUND if needs_one else None)
        least = settings.min_bout and math.ceil(settings.min_bout * data.frame_rate - 1e-6)
        return FileRecognizer(
            background=background,
            min_duration=dict.fromkeys(sorted(classes - {background}, key=str), int(least))
            if least
            else None,
            random_state=settings.random_state,
            verbose=settings.verbose,
        )

    def _choose_detail(self, recognizer: FileRecognizer, evaluate: bool) -> Evaluation | None:
        """Pose features with or without those of single parts, as the held-out labels prefer.

        Grooming needs the parts, but their many columns can drown the few that show a chase. The
        earlier run's choice, or else the smaller set, stays unless the other is clearly better.
        """
        if self._files.kind != "pose":
            return None
        data, detail = self.data, self.data.X[0].recipe["detail"]
        self._choices["detail"] = detail
        if ("detail" in self._earlier and not evaluate) or not (
            first := _estimate(recognizer, data)
        ):
            return None
        made = self._maker.make(data.X[0].recipe | {"detail": not detail})
        other = replace(data, X=[made[path] for path in data.paths])
        rivals = [
            (data, first),
            (other, estimate(recognizer, other.X, other.y, complete=other.complete)),
        ]
        rivals = rivals if "detail" in self._earlier else rivals[::-1]
        winner, evaluation = choose_between(rivals[0][1], rivals[1][1])
        self.data = rivals[winner][0]
        self._choices["detail"] = self.data.X[0].recipe["detail"]
        return evaluation


def _estimate(recognizer: FileRecognizer, data: Folder) -> Evaluation | None:
    try:
        return estimate(recognizer, data.X, data.y, complete=data.complete)
    except ValueError as error:
        warnings.warn(f"the accuracy was not estimated: {error}", stacklevel=3)
        return None
