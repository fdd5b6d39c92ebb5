"""A folder as one project: its recordings, labels, features, model and results."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from adahmm._data.event import Event
from adahmm._data.event_table import EventTable
from adahmm._support.types import FilePath
from adahmm.events import Evaluation
from adahmm.events.estimates import choose_between
from adahmm.folders import manifest, pairing, recipes, tiers
from adahmm.folders.decoding import decode_all
from adahmm.folders.edits import (
    EVENT,
    Edited,
    Mark,
    as_read,
    as_spans,
    path_for,
    read_rows,
    with_edits,
)
from adahmm.folders.label_files import LabelStyle, read_sources
from adahmm.folders.learning import Learner
from adahmm.folders.notes import Assumption, Failures, file_names, noting, refuse_near_spellings
from adahmm.folders.own_labels import read_own_labels, spans_of
from adahmm.folders.recordings import Recording, assumptions_of, warn_of_left_out
from adahmm.folders.results import Results, Segmented
from adahmm.folders.settings import Settings
from adahmm.folders.sorting import sort_folder
from adahmm.folders.stored import StoredFeatures
from adahmm.folders.study import Study


class Project:
    """A folder's recordings and label files, read by one recipe of features.

    Args:
        out: The folder of its results. The choices of the run there are kept while they still suit.
        strict: Raise for a file that cannot be used, instead of going on without it.
        needs_labels: Raise if the options are about labels, and there are none.
        choices: Another project's `choices` of features, to keep in place of those in `out`.
        options: Those of `Settings`.

    Attributes:
        data: The features and the labels, as a `Folder`. Long features stay on disk.
        labels: Each recording's own labels, and the edits from the labelling page.
        failures: The error of each file that could not be used, by its path.
        notes: The warnings that have been given.
    """

    def __init__(
        self,
        folder: FilePath,
        out: FilePath | None = None,
        *,
        strict: bool = False,
        needs_labels: bool = True,
        choices: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self.path, self.settings = Path(folder), Settings(**options)
        self.failures, self.notes = Failures(strict), list[str]()
        results = None if out is None else Path(out)
        stored = manifest.read_job(results).get("choices", {}) if results else {}
        self._earlier, self._choices = choices or stored, dict[str, Any]()
        with noting(self.notes):
            self._files = sort_folder(self.path, self.settings, results, needs_labels)
            paths = self._files.recordings
            names = dict(zip(paths, pairing.recording_names(paths), strict=True))
            self._study = Study(self._files.study, names, self.settings)
            self._maker = recipes.FeatureMaker(self._files.kind, self.settings, self.failures)
            self._rows = {path: self._read_edits(path) for path in paths}
            made = self._make_features()
            zone, videos = self.settings.time_zone, self._files.videos
            self.recordings = [
                Recording.of(names[path], path, x, self._study, zone, videos.get(path))
                for path, x in made.items()
            ]
            warn_of_left_out(self.recordings)
            self.own, self._styles = read_own_labels(
                self.recordings,
                list(made.values()),
                (self._given, self._checked),
                self.settings,
                self.failures,
            )
            self.labels = list(map(self._with_edits, self.recordings, self.own.y))
            self.data = with_edits(self.own, self.labels, self.settings)
            if self._files.has_labels or any(self.data.y):
                self._check_labels(needs_labels)
            if self.data.overlap and self.settings.overlap is None:
                cause = "are in several tiers" if self.data.tiers else "overlap"
                if not self.own.overlap:
                    cause += f" in {file_names([e.path for e in self.labels if e.overlaps])}"
                warnings.warn(f"the labels {cause}, so events may occur at once", stacklevel=2)
            self.failures.warn()

    @property
    def inputs(self) -> list[Path]:
        """The files that it reads, which no result may replace."""
        files = self._files
        tables = [path for path in (files.table, files.study) if path]
        return [*files.recordings, *files.label_files, *files.corrections, *tables]

    @property
    def videos(self) -> dict[Path, Path]:
        """The video beside each recording that has one."""
        return self._files.videos

    @property
    def choices(self) -> dict[str, Any]:
        """The choices of features that are in force."""
        recipe = self.data.X[0].recipe
        names = {"audio": ["frame_rate"], "pose": ["detail"]}.get(self._files.kind, [])
        return {name: recipe[name] for name in names}

    def adopt(self, labels: list[Edited], overlap: bool = False) -> None:
        """Take up later edits, with the features as they are. With `overlap`, events may."""
        self._earlier = self.choices
        self.labels, self.data = labels, with_edits(self.own, labels, self.settings, overlap)

    def suits(self, labels: Sequence[Edited]) -> bool:
        """Whether the frame rate still resolves these `labels`."""
        if self._files.kind != "audio" or self.settings.frame_rate:
            return True
        rate = self.data.frame_rate
        return self._rate_of_sound([each.added for each in labels], rate) == rate

    @property
    def assumptions(self) -> list[Assumption]:
        """What was read from the files, as (topic, text, the option that overrides it)."""
        rate = f"{self.data.frame_rate:.6g} a second, {self._reason_for_rate}"
        found = [
            Assumption("frame rate", rate, "frame_rate"),
            *assumptions_of(self.recordings, self._study),
        ]
        if not any(self.data.y):
            text = "discovered, since there are no labels"
            found.append(Assumption("classes", text, "n_classes or event_length"))
        elif self.data.overlap:
            text = "may overlap" + f", in the tiers {', '.join(self.data.tiers)}" * bool(
                self.data.tiers
            )
            found.append(Assumption("classes", text, "tier or only or no_overlap"))
        for recording in self.recordings:
            for sources in (self._given, self._checked):
                if source := sources.get(recording.path):
                    text = f"{source.file.path.name} for {recording.path.name}"
                    is_clock = source.style(recording).has_clock_times
                    text += ", in clock times" if is_clock else ", timed from its start"
                    found.append(Assumption("labels", text, "labels or label_times"))
        if edited := [each.path for each in self.labels if each.rows]:
            text = f"with your edits from the labelling page, in {file_names(edited)}"
            found.append(Assumption("labels", text, "skip"))
        return found

    def run(self, evaluate: bool = True) -> Results:
        """Learn from the labels, and find the events in every recording."""
        settings = self.settings
        with noting(self.notes):
            evaluation = self._choose_detail(evaluate)
            data, learner = self.data, Learner(self.data, settings)
            learner.fit()
            if evaluate and self._files.kind != "pose":
                evaluation = learner.estimate()
            learner.release()
            given = {path: learner.given(index) for index, path in enumerate(data.paths)}
            recognizer, failures = learner.model, Failures()
            found = decode_all(recognizer, data.X[0].reader, given, settings, failures)
            if not found:
                failures.raise_any()
            failures.warn()
            tables = [found[p].events if p in found else EventTable.of([]) for p in data.paths]
            suggestions = learner.suggest(tables)
        plain = LabelStyle("audacity", ".txt") if self._files.kind == "audio" else LabelStyle()
        usual = next(iter(self._styles.values()), plain)._replace(offset=0.0)
        recognizer.recipe_, recognizer.label_style_ = data.X[0].recipe, usual._asdict()
        segmented = [
            Segmented(recording, own.events, labels, own.picture, self._styles.get(path, usual))
            for recording, path, labels in zip(self.recordings, data.paths, data.y, strict=True)
            if (own := found.get(path))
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
            failures=self.failures.messages() + failures.messages(),
            assumptions=self.assumptions + learner.excerpts.assumptions(data.X),
            group_by=self._study.group_by,
            bin_length=settings.bin_length,
            choices=self._choices,
        )

    def _make_features(self) -> dict[Path, StoredFeatures]:
        """Labels may state the frame rate or call for one, and may also count in its frames."""
        settings, paths, rate = self.settings, self._files.recordings, self.settings.frame_rate
        early = Failures()
        self._given, self._checked = read_sources(self._files, rate, settings, early)
        sources = [*self._given.values(), *self._checked.values()]
        self._reason_for_rate = "as you gave it" if rate else "as most files have it"
        if self._files.kind == "audio" and rate is None:
            read = ([as_read(row, settings) for row in rows] for rows in self._rows.values())
            added = [[mark for mark in marks if mark] for marks in read]
            rate = self._rate_of_sound(added, self._earlier.get("frame_rate"))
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

    def _rate_of_sound(self, added: list[list[Mark]], earlier: float | None) -> float | None:
        given, checked = (list(chain(*spans_of(each))) for each in (self._given, self._checked))
        checked += as_spans(mark for mark in chain(*added) if mark.kind == EVENT)
        return recipes.rate_of_sound(given, checked, self.settings.quiet, earlier)

    def _read_edits(self, recording: Path) -> list[Mark]:
        with self.failures.of(path := path_for(recording)):
            return read_rows(path) if path in self._files.edited else []
        return []

    def _with_edits(self, recording: Recording, given: list[Event] | None) -> Edited:
        edited = Edited(recording, given, self._rows[recording.path], self.settings)
        with self.failures.of(edited.path):
            edited.labels(self.settings.overlap is not False)
            edited.warn_of_strays()
            return edited
        return replace(edited, rows=[])

    def _check_labels(self, needs_labels: bool) -> None:
        settings, where = self.settings, self.settings.labels or self.path
        found = {event.label for events in self.data.y for event in events or []}
        if not found and (not needs_labels or any(each.rows for each in self.labels)):
            return
        if needs_labels and (settings.n_classes or settings.event_length):
            raise ValueError("n_classes= and event_length= are for a folder with no labels")
        renamed = [(settings.rename or {}).get(label, label) for label in settings.only or []]
        plain = {tiers.split(label, self.data.tiers)[1] for label in found}
        # Where one tier is left, its labels go without its name.
        absent = [
            name for name in renamed if not {name, name.rpartition(": ")[2]} & (plain | found)
        ]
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

    def _choose_detail(self, evaluate: bool) -> Evaluation | None:
        """Pose features with or without those of single parts, as the held-out labels prefer.

        Grooming needs the parts, but their many columns can drown the few that show a chase. The
        earlier run's choice, or else the smaller set, stays unless the other is clearly better.
        """
        if self._files.kind != "pose":
            return None
        data, detail = self.data, self.data.X[0].recipe["detail"]
        is_settled = "detail" in self._earlier
        self._choices |= {"detail": detail} if is_settled else {}
        learner = Learner(data, self.settings)
        if (is_settled and not evaluate) or not (first := learner.estimate()):
            return None
        made = self._maker.make(data.X[0].recipe | {"detail": not detail})
        other = replace(data, X=[made[path] for path in data.paths])
        rivals = [(data, first), (other, learner.estimate(other.X) or first)]
        rivals = rivals if is_settled else rivals[::-1]
        winner, evaluation = choose_between(rivals[0][1], rivals[1][1])
        self.data = rivals[winner][0]
        self.own = replace(self.own, X=self.data.X)
        self._choices["detail"] = self.data.X[0].recipe["detail"]
        return evaluation
