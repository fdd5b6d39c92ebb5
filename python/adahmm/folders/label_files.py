"""Each recording's labels, and the style in which to give labels back."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from adahmm._data.columns import briefly
from adahmm._data.event import Event
from adahmm.folders import pairing
from adahmm.folders.sorting import FolderFiles
from adahmm.io import FileFeatures, LabelFile, read_labels, write_events


class LabelStyle(NamedTuple):
    """What it takes to write a label file like one of the user's."""

    format: str = "csv"
    suffix: str = ".csv"
    tier: str | None = None
    names_recording: bool = False

    def write(self, folder: Path, name: str, role: str, events: list[Event], rate: float) -> None:
        recording = "_".join(name.split()) if self.format == "rttm" else name
        write_events(
            folder / f"{name}.{role}{self.suffix}",
            events,
            rate,
            format=self.format,
            tier=self.tier,
            recording=recording if self.names_recording else None,
        )


@dataclass(frozen=True)
class LabelSource:
    """The part of a label file that is about one recording."""

    file: LabelFile
    recording: str | None
    tier: str | None

    @property
    def style(self) -> LabelStyle:
        tier = self.tier or next(iter(self.file.tiers), None)
        return LabelStyle(self.file.format, self.file.path.suffix, tier, bool(self.file.recordings))

    def events(self, x: FileFeatures, only: Collection[str] | None) -> list[Event]:
        return self.file.events(
            x.frame_rate,
            n_frames=len(x),
            recording=self.recording,
            tier=self.tier,
            labels=only,
            overlaps="error",
        )


Sources = dict[Path, LabelSource]


def read_sources(
    files: FolderFiles, frame_rate: float | None, tier: str | None, **options: Any
) -> tuple[Sources, Sources]:
    """By recording: its labels, and the corrections to them."""
    given, checked = Sources(), Sources()
    if files.table:
        given = _share_out(read_labels(files.table, frame_rate, **options), files.recordings, tier)
    for recording, path in pairing.pair(files.label_files, files.recordings).items():
        given[recording] = _source(read_labels(path, frame_rate, **options), recording, tier)
    for recording, path in pairing.pair(files.corrections, files.recordings).items():
        # It began as one of ours, so the options for odd headers and units are not for it.
        file = read_labels(path, frame_rate, encoding=options["encoding"])
        checked[recording] = _source(file, recording, tier if len(file.tiers) > 1 else None)
    return given, checked


def _source(file: LabelFile, recording: Path, tier: str | None) -> LabelSource:
    name = file.recording_for(recording)
    if name is None and len(file.recordings) > 1:
        raise ValueError(f"{file.path} labels {briefly(file.recordings)}, but not {recording.name}")
    return LabelSource(file, name, tier)


def _share_out(table: LabelFile, recordings: list[Path], tier: str | None) -> Sources:
    """The rows of one table, by the recording that they name."""
    owners: dict[str | None, Path] = {}
    for path in recordings:
        name = table.recording_for(path)
        if name is not None and (other := owners.setdefault(name, path)) != path:
            raise ValueError(f"{table.path}: {name!r} may be either {other.name} or {path.name}")
    if not owners and len(table.recordings) <= 1:
        namesakes = pairing.owners(recordings)(table.path) or recordings
        if len(namesakes) == 1:
            return {namesakes[0]: LabelSource(table, None, tier)}
    if not owners:
        has = briefly(table.recordings) if table.recordings else 'no column "recording"'
        raise ValueError(f"{table.path} names none of {pairing.names(recordings)}: it has {has}")
    if spare := [name for name in table.recordings if name not in owners]:
        message = (
            f"not using the labels of {briefly(spare)} in {table.path.name}: no such recording"
        )
        warnings.warn(message, stacklevel=2)
    return {path: LabelSource(table, name, tier) for name, path in owners.items()}
