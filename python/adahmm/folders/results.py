"""What a run found, and the files that it makes of that."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from adahmm import tables
from adahmm._data.event import Event
from adahmm._support.types import FilePath
from adahmm.events import Evaluation, EventRecognizer
from adahmm.folders import output
from adahmm.folders.label_files import LabelStyle
from adahmm.folders.report.page import render
from adahmm.folders.report.signal import Picture
from adahmm.io.labels.cells import guarded, quoted

_DECIMALS = 6


@dataclass(frozen=True)
class Segmented:
    """One recording's predicted `events`, beside the user's `labels`."""

    name: str
    n_frames: int
    events: list[Event]
    labels: list[Event] | None
    picture: Picture
    style: LabelStyle


@dataclass(frozen=True, repr=False)
class Results:
    """The outcome of `run` or `segment`.

    Attributes:
        recognizer: The fitted model.
        frame_rate: The frames a second in which `Event`s count.
        evaluation: The estimated accuracy on new recordings, or None.
        suggestions: The (recording's name, `Event`) pairs that are worth checking next.
        notes: The warnings that were given on the way.
        events: Each recording's `Event`s, by its name.
    """

    recognizer: EventRecognizer
    frame_rate: float
    recordings: list[Segmented]
    suggestions: list[tuple[str, Event]]
    inputs: list[Path]
    evaluation: Evaluation | None = None
    notes: list[str] = field(default_factory=list)
    is_new_model: bool = False

    @property
    def events(self) -> dict[str, list[Event]]:
        return {recording.name: recording.events for recording in self.recordings}

    def table(self) -> pd.DataFrame:
        """The rows of `events.csv`: every event but the background, in seconds."""
        rows = tables.event_table(
            self.events, self.frame_rate, background=self.recognizer.background
        )
        return rows.drop(columns="duration")

    def summary(self) -> pd.DataFrame:
        """The rows of `summary.csv`: each recording's `tables.bouts`, in seconds."""
        lengths = [recording.n_frames for recording in self.recordings]
        return tables.bouts(self.events, self.frame_rate, n_frames=lengths)

    def write(self, out: FilePath) -> None:
        """Write the tables, the label files, the report and a new model into the folder `out`."""
        with output.staging(Path(out), self.inputs) as stage:
            _write_table(self.table(), stage / output.EVENTS)
            _write_table(self.summary(), stage / output.SUMMARY)
            (stage / output.REPORT).write_text(render(self), "utf-8", errors="replace")
            if self.is_new_model:
                self.recognizer.save(stage / output.MODEL)
            (stage / output.TO_CHECK).mkdir()
            for recording in self.recordings:
                self._write_labels(recording, stage)

    def _write_labels(self, recording: Segmented, folder: Path) -> None:
        name, style = recording.name, recording.style
        found = [event for event in recording.events if event.label != self.recognizer.background]
        style.write(folder, name, output.PREDICTED, found, self.frame_rate)
        if doubtful := [event for where, event in self.suggestions if where == name]:
            style.write(folder / output.TO_CHECK, name, output.TO_CHECK, doubtful, self.frame_rate)

    @property
    def headline(self) -> str:
        background = self.recognizer.background
        found = sum(e.label != background for events in self.events.values() for e in events)
        return f"{_counted(found, 'event')} in {_counted(len(self.recordings), 'recording')}"

    def __repr__(self) -> str:
        found = f"Found {self.headline}."
        return found if self.evaluation is None else f"{found}\n\n{self.evaluation}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _write_table(table: pd.DataFrame, path: Path) -> None:
    """So that a spreadsheet takes names for text, and shows their accents."""
    cells = table.round(_DECIMALS).astype(str).where(table.notna(), "")
    for column in ("recording", "label"):
        cells[column] = cells[column].map(
            {name: quoted(guarded(name)) for name in set(cells[column])}
        )
    text = "".join(",".join(row) + "\n" for row in [list(cells), *cells.to_numpy().tolist()])
    path.write_text(text, "utf-8" if text.isascii() else "utf-8-sig", "replace", newline="")
