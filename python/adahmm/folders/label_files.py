"""Each recording's labels, and the style in which to give labels back."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from adahmm._data.columns import briefly
from adahmm._data.event import Event
from adahmm.folders import pairing
from adahmm.folders.notes import Failures, file_names, in_folder_terms
from adahmm.folders.recordings import Recording
from adahmm.folders.settings import Settings
from adahmm.folders.sorting import FolderFiles
from adahmm.io import LabelFile, read_labels, write_events
from adahmm.io.labels.spans import Span
from adahmm.io.times import DAY


class LabelStyle(NamedTuple):
    """What it takes to write a label file like one of the user's."""

    format: str = "csv"
    suffix: str = ".csv"
    tier: str | None = None
    names_recording: bool = False
    label_column: str | None = None
    band: Sequence[float] | None = None
    points: Sequence[str] = ()
    has_clock_times: bool = False
    offset: float = 0.0

    def write(self, folder: Path, role: str, events: list[Event], recording: Recording) -> None:
        name, format, suffix, start = recording.name, self.format, self.suffix, recording.start
        # A time of day with no date would not say which day it means.
        if not self.has_clock_times or (not hasattr(start, "date") and recording.seconds >= DAY):
            start = None
        if "boris" in format:  # BORIS imports only workbooks.
            suffix = ".xlsx"
        elif start is not None and format == "audacity":
            format = "tsv"
        low, high = self.band or (recording.recipe.get("low"), recording.recipe.get("high"))
        joined = "_".join(name.split()) if format == "rttm" else name
        write_events(
            folder / f"{name}.{role}{suffix}",
            events,
            recording.frame_rate,
            format=format,
            tier=self.tier,
            recording=joined if self.names_recording else None,
            n_frames=recording.n_frames,
            media=recording.media,
            start=start,
            offset=self.offset * ("boris" in format),
            band=None if low is None or high is None else (low, high),
            label_column=self.label_column if format == "raven" else None,
            points=self.points,
        )


@dataclass(frozen=True)
class LabelSource:
    """The part of a label file that is about one recording."""

    file: LabelFile
    recording: str | None
    tier: str | None
    settings: Settings

    def spans(self) -> list[Span]:
        with in_folder_terms():
            spans = self.file.spans(self.recording, self.tier, self.settings.only or None)
        return [span._replace(label=self._renamed(span.label)) for span in spans if span.label]

    def events(self, recording: Recording) -> list[Event]:
        with in_folder_terms():
            if recording.is_start_in_name and not self.settings.label_times:
                self._refuse_two_readings(recording)
            events = self.file.events(
                recording.frame_rate,
                n_frames=recording.n_frames,
                recording=self.recording,
                tier=self.tier,
                labels=self.settings.only or None,
                overlaps="error",
                start=recording.start,
            )
        return [replace(event, label=self._renamed(str(event.label))) for event in events]

    def style(self, recording: Recording) -> LabelStyle:
        file, spans = self.file, self.spans()
        with warnings.catch_warnings(action="ignore"):  # `events` has given them.
            on_clock = file.on_clock(spans, recording.start, recording.seconds)
        lasting = {span.label for span in spans if span.end > span.start}
        return LabelStyle(
            file.format,
            Path(file.path.name.removesuffix(".gz")).suffix,
            self.tier or next(iter(file.tiers), None),
            bool(file.recordings),
            file.label_column,
            file.band and list(file.band),
            sorted({span.label for span in spans} - lasting),
            on_clock is not None,
            file.offset(self.recording),
        )

    def _renamed(self, label: str) -> str:
        return (self.settings.rename or {}).get(label, label)

    def _refuse_two_readings(self, recording: Recording) -> None:
        """A start that is only in the file's name may not be known to whoever labels it."""
        spans = self.spans()
        if all(0 <= span.start <= span.end <= recording.seconds + 1 for span in spans):
            on_clock = self.file.on_clock(spans, recording.start, recording.seconds)
            if on_clock and on_clock[0].start != spans[0].start:
                raise ValueError(
                    f"{self.file.path}: its times may be times of day, or count from the start: "
                    'pass times="clock" or times="elapsed"'
                )


Sources = dict[Path, LabelSource]


def read_sources(
    files: FolderFiles, frame_rate: float | None, settings: Settings, failures: Failures
) -> tuple[Sources, Sources]:
    """By recording: its labels, and the corrections to them."""
    given, checked = Sources(), Sources()
    if files.table:
        with failures.of(files.table), in_folder_terms():
            table = read_labels(files.table, frame_rate, **settings.of_labels)
            given = _share_out(table, files.recordings, settings)
    for recording, path in pairing.pair(files.label_files, files.recordings, failures).items():
        with failures.of(path), in_folder_terms():
            file = read_labels(path, frame_rate, **settings.of_labels)
            given[recording] = _source(file, recording, settings.tier, settings)
    for recording, path in pairing.pair(files.corrections, files.recordings, failures).items():
        with failures.of(path), in_folder_terms():
            # It began as one of ours, so the options for odd headers and units are not for it.
            options = {
                name: settings.of_labels[name] for name in ("encoding", "date_order", "times")
            }
            file = read_labels(path, frame_rate, **options)
            tier = settings.tier if len(file.tiers) > 1 else None
            names = (
                [*settings.only, *(settings.rename or {}).values(), settings.background or "other"]
                if settings.only
                else None
            )
            checked[recording] = _source(file, recording, tier, replace(settings, only=names))
    return given, checked


def _source(file: LabelFile, recording: Path, tier: str | None, settings: Settings) -> LabelSource:
    name = file.recording_for(recording)
    if name is None and len(file.recordings) > 1:
        raise ValueError(f"{file.path} labels {briefly(file.recordings)}, but not {recording.name}")
    source = LabelSource(file, name, tier, settings)
    source.spans()  # A broken row is this file's failure.
    return source


def _share_out(table: LabelFile, recordings: list[Path], settings: Settings) -> Sources:
    """The rows of one table, by the recording that they name."""
    owners: dict[str | None, Path] = {}
    for path in recordings:
        name = table.recording_for(path)
        if name is not None and (other := owners.setdefault(name, path)) != path:
            raise ValueError(f"{table.path}: {name!r} may be either {other} or {path}")
    if not owners and len(table.recordings) <= 1:
        namesakes = pairing.Owners(recordings).of(table.path) or recordings
        if len(namesakes) == 1:
            return {namesakes[0]: LabelSource(table, None, settings.tier, settings)}
    if not owners:
        has = briefly(table.recordings) if table.recordings else 'no column "recording"'
        raise ValueError(f"{table.path} names none of {file_names(recordings)}: it has {has}")
    if spare := [name for name in table.recordings if name not in owners]:
        message = (
            f"not using the labels of {briefly(spare)} in {table.path.name}: no such recording"
        )
        warnings.warn(message, stacklevel=2)
    return {
        path: LabelSource(table, name, settings.tier, settings) for name, path in owners.items()
    }
