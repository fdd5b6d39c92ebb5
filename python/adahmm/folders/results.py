"""What a job found, and the files that it makes of that."""

import codecs
import json
import shutil
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adahmm import tables
from adahmm._data.event import Event
from adahmm._data.event_table import EventTable
from adahmm._data.spans import run_bounds
from adahmm._support.atomic import replacing
from adahmm._support.types import FilePath
from adahmm.events import Evaluation, EventDetector, EventDiscoverer
from adahmm.folders import budgets, manifest
from adahmm.folders.label_files import LabelStyle
from adahmm.folders.notes import Assumption
from adahmm.folders.output import ResultsFolder, place_to_segment
from adahmm.folders.recordings import Recording
from adahmm.folders.report.page import render
from adahmm.folders.report.signal import Picture
from adahmm.folders.reported import AnyEstimator, background_of
from adahmm.io import times
from adahmm.io.labels.cells import guarded, quoted

_DECIMALS = 6
_BATCH = 50_000  # events
_CLOCK_COLUMNS = ("clock_start", "clock_end", "date")


@dataclass(frozen=True)
class Segmented:
    """One recording's `found` events, beside the user's `labels`."""

    recording: Recording
    found: EventTable
    labels: list[Event] | None
    picture: Picture
    style: LabelStyle

    @property
    def events(self) -> list[Event]:
        return list(self.found)

    @property
    def name(self) -> str:
        return self.recording.name

    @property
    def n_frames(self) -> int:
        return self.recording.n_frames


@dataclass(frozen=True, repr=False)
class Results:
    """The outcome of `run` or `segment`.

    Attributes:
        recognizer: The fitted model: a detector if labels overlap, and a discoverer if none exist.
        frame_rate: The frames a second in which `Event`s count.
        evaluation: The estimated accuracy on new recordings, or None.
        suggestions: The (recording's name, `Event`) pairs that are worth checking next.
        notes: The warnings that were given on the way.
        failures: A message for each file that could not be used.
        assumptions: What was read from the files, as (topic, text, the option that overrides it).
        events: Each recording's `Event`s, by its name.
        out: The folder that the job wrote to, if any.
    """

    recognizer: AnyEstimator
    frame_rate: float
    recordings: list[Segmented]
    suggestions: list[tuple[str, Event]]
    inputs: list[Path]
    evaluation: Evaluation | None = None
    notes: list[str] = field(default_factory=list)
    is_new_model: bool = False
    failures: list[str] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    group_by: str | None = None
    bin_length: float | None = None
    choices: dict[str, Any] = field(default_factory=dict)
    out: Path | None = None

    @cached_property
    def events(self) -> dict[str, list[Event]]:
        return {recording.name: recording.events for recording in self.recordings}

    @property
    def background(self) -> Hashable:
        return background_of(self.recognizer)

    @property
    def may_overlap(self) -> bool:
        return isinstance(self.recognizer, EventDetector)

    @property
    def is_discovered(self) -> bool:
        return isinstance(self.recognizer, EventDiscoverer)

    def table(self) -> pd.DataFrame:
        """The rows of `events.csv`: every event but the background, in seconds."""
        return pd.concat(map(self._event_rows, self._batches()), ignore_index=True)

    def summary(self) -> pd.DataFrame:
        """The rows of `summary.csv`: each recording's `tables.bouts`, in seconds."""
        return self._with_facts(self._bouts)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its file. Some need clock times, or groups."""
        small = {name: table.copy() for name, table in self.small_tables.items()}
        return {manifest.EVENTS: self.table(), **small}

    def write(self, out: FilePath) -> Path:
        """Write the tables, the label files, the report and a new model; return the folder.

        Results of `segment` go into a subfolder if `out` holds another job's.
        """
        names = {each.recording.path: each.name for each in self.recordings}
        place = (
            ResultsFolder(Path(out)) if self.is_new_model else place_to_segment(Path(out), names)
        )
        with place as folder:
            if self.is_new_model:
                refuse_others(folder, names)
            self.write_into(folder)
        return folder.path

    def write_into(self, folder: ResultsFolder) -> None:
        doubtful = defaultdict(list)
        for name, event in self.suggestions:
            doubtful[name].append(event)
        with folder.staging(self.inputs) as stage:
            _write_table(map(self._event_rows, self._batches()), stage / manifest.EVENTS)
            for name, table in self.small_tables.items():
                _write_table([table], stage / name)
            (stage / manifest.REPORT).write_text(render(self), "utf-8", errors="replace")
            if self.is_new_model:
                self.recognizer.save(stage / manifest.MODEL)
            for each in self.recordings:
                found = list(each.found.without(self.background))
                each.style.write(stage, manifest.PREDICTED, found, each.recording)
                if events := doubtful.get(each.name):
                    each.style.write(
                        stage / manifest.TO_CHECK, manifest.TO_CHECK, events, each.recording
                    )
            paths = folder.sizes_of([each.recording.path for each in self.recordings])
            (stage / manifest.JOB).write_text(
                json.dumps({"recordings": paths, "choices": self.choices})
            )

    @property
    def headline(self) -> str:
        found = sum(len(each.found.without(self.background)) for each in self.recordings)
        return f"{_counted(found, 'event')} in {_counted(len(self.recordings), 'recording')}"

    def __repr__(self) -> str:
        found = f"Found {self.headline}."
        if self.is_discovered and self.is_new_model:
            size = len(self.recognizer.classes_)
            found += f" With no labels, it discovered {size} class{'es' * (size > 1)}."
            found += " Name the examples in to-check, and run again."
        return found if self.evaluation is None else f"{found}\n\n{self.evaluation}"

    def _batches(self) -> Iterator[list[Segmented]]:
        """Tables are made a few recordings at a time, so that their memory stays bounded."""
        numbers = np.cumsum([len(each.found) for each in self.recordings]) // _BATCH
        for start, stop in pairwise(run_bounds(numbers)):
            yield self.recordings[start:stop]

    def _event_rows(self, batch: list[Segmented]) -> pd.DataFrame:
        events = {each.name: each.found for each in batch}
        rows = tables.event_table(events, self.frame_rate, background=self.background)
        return self._with_clock(rows.drop(columns="duration"))

    @cached_property
    def _bouts(self) -> pd.DataFrame:
        table = pd.concat(
            tables.bouts(
                {each.name: each.found for each in batch},
                self.frame_rate,
                n_frames=[each.n_frames for each in batch],
                missing=[each.recording.missing.edges.reshape(-1, 2) for each in batch],
            )
            for batch in self._batches()
        )
        names = pd.CategoricalDtype([each.name for each in self.recordings])
        table = table[table.groupby("label", observed=False)["bouts"].transform("sum") > 0]
        table = table.assign(label=table["label"].cat.remove_unused_categories())
        return table.astype({"recording": names}).reset_index(drop=True)

    @cached_property
    def small_tables(self) -> dict[str, pd.DataFrame]:
        """All but that of the events."""
        found = [(each.recording, each.found) for each in self.recordings]
        recordings, labels = [each for each, _ in found], self.recognizer.classes_.tolist()
        gaps = [
            (r.name, a / self.frame_rate, b / self.frame_rate)
            for r in recordings
            for a, b, _ in r.missing
        ]
        length = max(self.bin_length or budgets.round_bin(recordings), 1 / self.frame_rate)
        made = {
            manifest.SUMMARY: self.summary(),
            "by-recording.csv": self._with_facts(self._coverage()),
            "by-bin.csv": self._with_facts(self._with_clock(budgets.by_bin(found, labels, length))),
        }
        if gaps:
            made["missing.csv"] = self._with_clock(
                pd.DataFrame(gaps, columns=["recording", "start", "end"])
            )
        if (hours := budgets.by_hour(found, labels)) is not None:
            made["by-hour.csv"] = self._with_facts(hours)
            if hours["date"].notna().any():
                made["by-day.csv"] = self._with_facts(budgets.summed(hours, ["recording", "date"]))
        if self.group_by:
            groups = {r.name: r.facts.get(self.group_by, "(none)") for r in recordings}
            seen = {recording.name: recording.observed for recording in recordings}
            names = self._bouts["recording"].astype(object)
            rows = self._bouts.astype({"label": object}).assign(
                group=names.map(groups), observed=names.map(seen)
            )
            table = budgets.by_group(rows, "group")
            is_taken = self.group_by in table.columns[1:]
            made["by-group.csv"] = table.rename(
                columns={"group": "study " * is_taken + self.group_by}
            )
        return made

    def _coverage(self) -> pd.DataFrame:
        """Each recording's length, split into the missing, the labelled and the rest."""
        recordings = [each.recording for each in self.recordings]
        table = pd.DataFrame({"recording": [r.name for r in recordings], "start": 0.0})
        table["end"] = table["length"] = [recording.seconds for recording in recordings]
        table["observed"] = [recording.observed for recording in recordings]
        table["missing"] = table["length"] - table["observed"]
        labelled = self._bouts.groupby("recording", observed=False)["total"].sum().to_numpy()
        table["unlabelled"] = (table["observed"] - labelled).round(_DECIMALS).clip(lower=0)
        return self._with_clock(table).drop(
            columns=["start", "end"] + ["unlabelled"] * self.may_overlap
        )

    def _with_clock(self, table: pd.DataFrame) -> pd.DataFrame:
        starts = {each.name: each.recording.start for each in self.recordings}
        if not any(start is not None for start in starts.values()):
            return table
        for column in ("start", "end"):
            table[f"clock_{column}"] = [
                None
                if (start := starts[name]) is None
                else times.format_time(times.later(start, at))
                for name, at in zip(table["recording"], table[column].tolist(), strict=True)
            ]
        return table

    def _with_facts(self, table: pd.DataFrame) -> pd.DataFrame:
        facts = pd.DataFrame(
            [each.recording.facts for each in self.recordings],
            [each.name for each in self.recordings],
        )
        facts = facts.rename(columns={name: f"study {name}" for name in table.columns})
        return table.assign(
            **{name: table["recording"].astype(object).map(facts[name]) for name in facts}
        )


def refuse_others(folder: ResultsFolder, recordings: dict[Path, str]) -> None:
    if folder.holds_others(recordings, True):
        raise FileExistsError(
            f"{folder.path} holds the results of other recordings: move it, or give another out="
        )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _write_table(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """So that a spreadsheet takes names for text, and shows their accents."""
    is_ascii = True
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        for number, table in enumerate(parts):
            header = [[quoted(guarded(name)) for name in table]] * (number == 0)
            rows = zip(*(_cells(column) for _, column in table.items()), strict=True)
            file.write(text := "".join(",".join(row) + "\n" for row in chain(header, rows)))
            is_ascii &= text.isascii()
    if not is_ascii:
        with replacing(path) as marked, marked.open("wb") as target, path.open("rb") as source:
            target.write(codecs.BOM_UTF8)
            shutil.copyfileobj(source, target)


def _cells(column: pd.Series) -> list[str]:
    codes, values = pd.factorize(column.round(_DECIMALS) if column.dtype.kind == "f" else column)
    texts = list(map(str, values.tolist()))
    is_name = column.name in ("recording", "label") or column.dtype.kind == "O"
    if is_name and column.name not in _CLOCK_COLUMNS:
        texts = [quoted(guarded(text)) for text in texts]
    return np.array([*texts, ""], object)[codes].tolist()  # A missing value has the code -1.
