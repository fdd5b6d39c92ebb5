"""A folder's recordings and label files, read as the `X` and `y` of a recogniser."""

import copy
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from adahmm._data.columns import briefly
from adahmm._data.event import Event
from adahmm._data.labels import LabelCodes, read_spans
from adahmm._data.spans import Spans
from adahmm._support.checks import check_choice
from adahmm._support.progress import Progress
from adahmm._support.types import FilePath
from adahmm.events import merge_labels
from adahmm.folders import pairing
from adahmm.folders.label_files import LabelSource, LabelStyle, read_sources
from adahmm.folders.sorting import sort_folder
from adahmm.io import FileFeatures, MissingFrameRate, audio_frame_rate, read_recording
from adahmm.io.recordings.columns import IS_COUNTER, IS_TIME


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
    styles: list[LabelStyle | None]
    label_files: list[Path]
    reader: "RecordingReader"

    @property
    def frame_rate(self) -> float:
        return self.X[0].frame_rate

    def with_recipe(self, **settings: Any) -> Self:
        """The same folder, with its features made again under other `settings`."""
        reader = copy.copy(self.reader)
        reader.recipe = self.X[0].recipe | settings
        return replace(self, X=[reader.read(path) for path in self.paths], reader=reader)

    def known(self, background: Hashable) -> list[list[Event] | None]:
        """`y`, with the `background` in its gaps wherever it is complete."""
        known = list(self.y)
        for i, stretches in enumerate(self.complete or []):
            if stretches:
                events = self.y[i] or []
                gaps = read_spans(events, LabelCodes(), "y").gaps(Spans.of(stretches))
                known[i] = events + [Event(start, stop, background) for start, stop, _ in gaps]
        return known


class RecordingReader:
    """Makes the same features of every file as of the first."""

    def __init__(self, recipe: Mapping[str, Any] | None = None, **options: Any) -> None:
        self.recipe, self.options = recipe, options
        self._left_out: set[str] = set()

    def read(self, path: Path) -> FileFeatures:
        features = read_recording(path, recipe=self.recipe, **self.options)
        self.recipe = self.recipe or features.recipe
        news = defaultdict(list)
        for name, reason in features.left_out.items():
            if name not in self._left_out and reason not in (IS_TIME, IS_COUNTER):
                news[reason].append(name)
        self._left_out.update(features.left_out)
        for reason, names in news.items():
            warnings.warn(f"leaving out {briefly(names)} of {path.name}: {reason}", stacklevel=2)
        return features


def read_folder(
    folder: FilePath,
    *,
    frame_rate: float | None = None,
    labels: FilePath | None = None,
    complete: str | None = None,
    tier: str | None = None,
    only: Collection[str] | None = None,
    columns: Mapping[str, str] | None = None,
    label_time_unit: float | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    verbose: bool | None = None,
    **options: Any,
) -> Folder:
    """Read each recording in `folder` as features, with the label file of the same name.

    Args:
        frame_rate: For tracks and tables whose files and labels do not state it. Sound gets a
            rate that resolves the labelled events.
        labels: One table for all the recordings, or a folder of label files.
        complete: Where every event is labelled: "to last label", from the start of each labelled
            recording, or "files", throughout them.
        tier, only: The tier or subject, and the labels, to read.
        columns, label_time_unit: The `columns` and `time_unit` of `io.read_events`.
        decimal, encoding, options: As for `io.read_recording`.
    """
    if complete is not None:
        check_choice("complete", complete, ("to last label", "files"))
    text: dict[str, Any] = {"decimal": decimal, "encoding": encoding}
    files = sort_folder(Path(folder), None if labels is None else Path(labels), encoding)
    names = pairing.recording_names(files.recordings)
    reader = RecordingReader(frame_rate=frame_rate, **text, **options)
    read: dict[Path, FileFeatures] = {}
    if files.kind != "audio":  # Its own rate comes first, and labels may count in its frames.
        with suppress(MissingFrameRate):
            read[files.first] = reader.read(files.first)
            frame_rate = read[files.first].frame_rate
    with _in_folder_terms():
        given, checked = read_sources(
            files, frame_rate, tier, columns=columns or None, time_unit=label_time_unit, **text
        )
    if frame_rate is None:
        reader.options["frame_rate"] = _rate_for(files.kind, [*given.values(), *checked.values()])
    with Progress(verbose, len(names), "reading", unit="files") as bar:
        for path in dict.fromkeys([files.first, *files.recordings]):
            if path not in read:
                read[path] = reader.read(path)
            bar.update()
    X = {path: read[path] for path in files.recordings}

    with _in_folder_terms():
        y, corrections = (
            [
                found[path].events(x, only or None) if path in found else None
                for path, x in X.items()
            ]
            for found in (given, checked)
        )
    stretches = [_complete_part(*pair, complete) for pair in zip(y, X.values(), strict=True)]
    y = [
        merge_labels([old or []], [new])[0] if new else old
        for old, new in zip(y, corrections, strict=True)
    ]
    _check_labels(y, only, labels or folder)
    sources = checked | given
    styles = [sources[path].style if path in sources else None for path in X]
    label_files = list({source.file.path for source in (*given.values(), *checked.values())})
    extent = stretches if complete else None
    return Folder(names, list(X), list(X.values()), y, extent, styles, label_files, reader)


def _rate_for(kind: str, sources: list[LabelSource]) -> float | None:
    """The frame rate that the labels call for, or state."""
    files = {source.file.path: source.file for source in sources}.values()
    if kind == "audio":
        return audio_frame_rate([seconds for file in files for seconds in file.durations])
    stated = {file.frame_rate: file.path for file in files if file.frame_rate}
    if len(stated) > 1:
        raise ValueError(
            f"{pairing.names(stated.values())} state the frame rates {list(stated)}: "
            "run on the recordings of one rate at a time"
        )
    return next(iter(stated), None)


def _complete_part(
    events: list[Event] | None, x: FileFeatures, complete: str | None
) -> list[tuple[int, int]]:
    if complete == "files":
        return [] if events is None else [(0, len(x))]
    return [(0, events[-1].stop)] if events else []


def _check_labels(
    y: list[list[Event] | None], only: Collection[str] | None, where: FilePath
) -> None:
    found = {event.label for events in y for event in events or []}
    if absent := [
        label for label in ([only] if isinstance(only, str) else only or []) if label not in found
    ]:
        raise ValueError(f"{where} has no event with the label {absent[0]!r}, which only= names")
    if not found:
        raise ValueError(f"the label files of {where} hold no event")


@contextmanager
def _in_folder_terms() -> Iterator[None]:
    """Two options of the label readers have other names here, so their advice must too."""
    try:
        yield
    except ValueError as error:
        advice = re.sub(r"(?<= )labels=", "only=", str(error))
        raise ValueError(re.sub(r"(?<= )time_unit=", "label_time_unit=", advice)) from error
