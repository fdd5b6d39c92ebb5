"""Each recording's labels, and the style in which to give labels back."""

import warnings
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from adahmm._data.columns import briefly
from adahmm._data.event import Event
from adahmm.folders import pairing, tiers
from adahmm.folders.notes import Failures, file_names, in_folder_terms
from adahmm.folders.recordings import Recording
from adahmm.folders.settings import Settings
from adahmm.folders.sorting import FolderFiles
from adahmm.io import LabelFile, read_labels, write_events
from adahmm.io.labels.spans import Span
from adahmm.io.times import DAY

_WITH_EMPTY_TIERS = ("textgrid", "elan")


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
    tiers: Sequence[str] = ()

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
        by_tier: dict[str | None, list[Event]] = {tier: [] for tier in self.tiers or (self.tier,)}
        named = () if format == "audacity" else self.tiers
        parts = {label: tiers.split(label, named) for label in {event.label for event in events}}
        for event in events:
            tier, label = parts[event.label]
            own = event if label == event.label else replace(event, label=label)
            by_tier.setdefault(tier or self.tier, []).append(own)
        if format in _WITH_EMPTY_TIERS and any(map(tiers.overlap, by_tier.values())):
            message = f"writing CSV files, since a {suffix} file cannot hold overlaps in one tier"
            warnings.warn(message, stacklevel=2)
            format, suffix = "csv", ".csv"
        for tier, of_tier in by_tier.items():
            if not of_tier and events and format not in _WITH_EMPTY_TIERS:
                continue  # Only those have a place for an empty tier.
            write_events(
                folder / f"{name}.{role}{suffix}",
                of_tier,
                recording.frame_rate,
                format=format,
                tier=tier,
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

    @property
    def tiers(self) -> list[str]:
        """The user's choice, or else all that this recording has events in."""
        own = self.file.tiers if self.tier is None else [self.tier]
        return own if len(own) < 2 else [tier for tier in own if self._spans_of(tier)]

    def spans(self) -> list[Span]:
        with in_folder_terms():
            spans = [span for tier in self.tiers or (None,) for span in self._spans_of(tier)]
        return [span._replace(label=self._renamed(span.label)) for span in spans]

    def events(self, recording: Recording, may_overlap: bool, named: Sequence[str]) -> list[Event]:
        """If the folder has `named` tiers, each label has its tier in front."""
        events = []
        with in_folder_terms():
            if recording.is_start_in_name and not self.settings.label_times:
                self._refuse_two_readings(recording)
            if not may_overlap and len(self.tiers) > 1:
                raise ValueError(
                    f"{self.file.path} has several tiers: choose one of {briefly(self.tiers, 20)} "
                    "with tier="
                )
            for tier in self.tiers or (None,):
                spans = self._spans_of(tier)
                is_free = may_overlap and (not named or tiers.count_clashes(spans) > 0)
                each = [[label] for label in sorted({span.label for span in spans})]
                for labels in each if is_free else [self._only(tier)]:
                    found = self._read(recording, tier, labels)
                    events += [replace(e, label=self._class(e.label, tier, named)) for e in found]
        return sorted(events, key=lambda event: (event.start, event.stop))

    def lacks(self, named: Sequence[str]) -> list[str]:
        """The tiers that it would show if they were empty. A table cannot show those."""
        shows_empty = self.file.format in _WITH_EMPTY_TIERS
        return [tier for tier in named if shows_empty and tier not in self.file.tiers]

    def _class(self, label: Hashable, tier: str | None, named: Sequence[str]) -> str:
        name = self._renamed(tiers.joined(tier if named else None, self._renamed(str(label))))
        if named and not self.file.tiers and tiers.split(name, named)[0] is None:
            raise ValueError(
                f"{self.file.path} does not say whose {name!r} it is: write it as "
                f"{tiers.joined(named[0], name)!r}"
            )
        return name if named else self._renamed(str(label))

    def _only(self, tier: str | None) -> list[str] | None:
        """The user may name a label, or a label of one tier."""
        front = tiers.joined(tier, "")
        return [name.removeprefix(front) for name in self.settings.only or []] or None

    def _read(
        self, recording: Recording, tier: str | None, labels: Collection[str] | None
    ) -> list[Event]:
        return self.file.events(
            recording.frame_rate,
            n_frames=recording.n_frames,
            recording=self.recording,
            tier=tier,
            labels=labels,
            overlaps="error",
            start=recording.start,
        )

    def _spans_of(self, tier: str | None) -> list[Span]:
        spans = self.file.spans(self.recording, tier, self._only(tier))
        return [span for span in spans if span.label]

    def style(self, recording: Recording) -> LabelStyle:
        file, spans = self.file, self.spans()
        with warnings.catch_warnings(action="ignore"):  # `events` has given them.
            on_clock = file.on_clock(spans, recording.start, recording.seconds)
        lasting = {span.label for span in spans if span.end > span.start}
        return LabelStyle(
            file.format,
            Path(file.path.name.removesuffix(".gz")).suffix,
            next(iter(self.tiers or file.tiers), None),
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
                [
                    *settings.only,
                    *(settings.rename or {}).values(),
                    settings.quiet,
                ]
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
