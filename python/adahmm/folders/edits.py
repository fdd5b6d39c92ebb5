"""What a user changes in the labelling page, kept apart from their own label files.

NAME.adahmm.csv lies beside its recording, and is a plain label file. Its rows are the labels that
were added, and those of the user's own files that were deleted.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from adahmm._data.event import Event
from adahmm._data.spans import Spans
from adahmm.events import merge_labels
from adahmm.folders import tiers
from adahmm.folders.learning import Folder
from adahmm.folders.recordings import Recording
from adahmm.folders.settings import Settings
from adahmm.io import read_labels, write_events
from adahmm.io.labels.frames import cut_at, one_at_a_time, round_to_frames
from adahmm.io.labels.spans import Span
from adahmm.io.text import split_name

SUFFIX = ".adahmm.csv"
EVENT, BACKGROUND, COMPLETE, ABSENT, DELETED = "event", "background", "complete", "not", "deleted"
PREFIX = re.compile(rf"\(\s*({BACKGROUND}|{COMPLETE}|{ABSENT}|{DELETED})\s*\)\s*", re.IGNORECASE)
_TICKS = 1_000_000  # a second; a point is written as one tick


class Mark(NamedTuple):
    """A label in seconds. A point ends where it starts. A `COMPLETE` stretch has no label."""

    start: float
    end: float
    label: str
    kind: str = EVENT

    @classmethod
    def of(cls, start: float, end: float, label: str, kind: str = EVENT) -> Self:
        """With the times that a file gives back."""
        first, last = round(start * _TICKS), round(end * _TICKS)
        return cls(first / _TICKS, (last if last > first + 1 else first) / _TICKS, label, kind)

    def meets(self, other: "Mark") -> bool:
        if self.start == self.end or other.start == other.end:
            point, whole = sorted((self, other), key=lambda mark: mark.end - mark.start)
            return whole.start <= point.start < whole.end or point.start == whole.start
        return self.start < other.end and other.start < self.end


class Labels(NamedTuple):
    """In frames: the events, where all are labelled, and where a class is known to be absent."""

    events: list[Event] | None
    complete: list[tuple[int, int]]
    absent: list[Event]


def path_for(recording: Path) -> Path:
    return recording.with_name(split_name(recording)[0] + SUFFIX)


def read_rows(path: Path) -> list[Mark]:
    if not path.exists():
        return []
    try:
        spans = read_labels(path, times="elapsed").spans()
    except ValueError as error:
        if isinstance(error.__cause__ or error.__context__, UnicodeError):
            raise ValueError(f"{path} is no longer UTF-8: save it again as CSV UTF-8") from None
        raise
    rows = []
    for span in spans:
        label, kind = span.label, EVENT
        if prefix := PREFIX.match(label):
            label, kind = label[prefix.end() :], prefix[1].lower()
        if span.end < span.start:
            raise ValueError(f"{span.where}: the row ends before it starts")
        if not label and kind not in (BACKGROUND, COMPLETE):
            raise ValueError(f"{span.where}: the row has no label")
        rows.append(Mark.of(span.start, span.end, label, kind))
    return list(dict.fromkeys(rows))


def write_rows(path: Path, rows: Iterable[Mark]) -> None:
    events = []
    for start, end, label, kind in rows:
        first, text = round(start * _TICKS), label if kind == EVENT else f"({kind}) {label}"
        events.append(Event(first, max(round(end * _TICKS), first + 1), text.strip()))
    write_events(path, events, _TICKS)


def as_read(row: Mark, settings: Settings) -> Mark | None:
    """The row under the options that choose and rename labels, or None if they leave it out."""
    if row.kind in (BACKGROUND, COMPLETE):
        return row._replace(label=settings.quiet if row.kind == BACKGROUND else "")
    label, names = row.label, settings.rename or {}
    if settings.tier:
        if ": " in label and not label.startswith(tiers.joined(settings.tier, "")):
            return None
        label = label.removeprefix(tiers.joined(settings.tier, ""))
    tier, _, name = label.rpartition(": ")
    label = names.get(label) or tiers.joined(tier, names.get(name, name))
    wanted = {names.get(each, each) for each in settings.only or []}
    if wanted and not wanted & {label, names.get(name, name)}:
        return None
    return row._replace(label=label)


@dataclass(frozen=True)
class Edited:
    """One recording's labels: those `given` in the user's files, and the `rows` of its edits."""

    recording: Recording
    given: list[Event] | None
    rows: Sequence[Mark]
    settings: Settings

    @property
    def path(self) -> Path:
        return path_for(self.recording.path)

    @property
    def added(self) -> list[Mark]:
        read = (as_read(row, self.settings) for row in self.rows if row.kind != DELETED)
        return list(filter(None, read))

    @property
    def marks(self) -> list[Mark]:
        """All that are in force."""
        deleted = self._deleted().values()
        return sorted([*(mark for mark in self._own() if mark not in deleted), *self.added])

    @property
    def overlaps(self) -> bool:
        """Whether the edits say that classes occur at once."""
        added = self.added
        if not added or any(mark.kind == ABSENT for mark in added):
            return bool(added)
        events = [mark for mark in self.marks if mark.kind == EVENT]
        own = set(events) - set(added)
        return tiers.count_clashes(as_spans(events)) > tiers.count_clashes(as_spans(own))

    def changed(self, removed: Iterable[Mark], added: Iterable[Mark]) -> Self:
        gone, rows = Counter(removed), list[Mark]()
        for row in self.rows:
            if (mark := as_read(row, self.settings)) and gone[mark] > 0:
                gone[mark] -= 1
            else:
                rows.append(row)
        deletions = {mark: row for row, mark in self._deleted().items()}
        rows += [mark._replace(kind=DELETED) for mark in gone.elements()]
        for mark in added:
            if mark in deletions:
                rows.remove(deletions.pop(mark))
            else:
                rows.append(mark._replace(label="") if mark.kind == BACKGROUND else mark)
        return replace(self, rows=rows)

    def labels(self, may_overlap: bool) -> Labels:
        if not self.rows:
            return Labels(self.given, [], [])
        deleted, added = set(self._deleted().values()), self.added
        kept = [event for mark, event in self._own().items() if mark not in deleted]
        if may_overlap:
            for label in sorted({mark.label for mark in added}):
                kept += self._in_frames([m for m in added if m.label == label], EVENT, BACKGROUND)
            events = sorted(kept, key=lambda event: (event.start, event.stop))
        else:
            new = self._in_frames(added, EVENT, BACKGROUND)
            new = one_at_a_time(new, self.recording.frame_rate, self.path)
            (events,) = merge_labels([kept], [new])
        # Time with no data is not background.
        marked = Spans.of([(event.start, event.stop) for event in self._in_frames(added, COMPLETE)])
        complete = [span[:2] for span in self.recording.missing.gaps(marked.merged())]
        return Labels(events, complete, self._in_frames(added, ABSENT))

    def warn_of_strays(self) -> None:
        matched = self._deleted()
        for row in self.rows:
            if row.kind == DELETED and row not in matched and as_read(row, self.settings):
                message = f"{self.path.name} deletes {row.label!r} at {row.start:g} s"
                warnings.warn(f"{message}, but your own labels have none there", stacklevel=2)

    def _own(self) -> dict[Mark, Event]:
        rate = self.recording.frame_rate
        return {Mark.of(e.start / rate, e.stop / rate, str(e.label)): e for e in self.given or []}

    def _deleted(self) -> dict[Mark, Mark]:
        """Each deleting row's label. Its edges move a little if the frame rate has changed."""
        rows = [row for row in self.rows if row.kind == DELETED]
        own, found = dict.fromkeys(self._own() if rows else ()), {}
        for row in rows:
            if not (mark := as_read(row._replace(kind=EVENT), self.settings)):
                continue
            if mark not in own:
                like = {m: _shared(m, mark) for m in own if m.label == mark.label and m.meets(mark)}
                mark = max((m for m in like if like[m] >= 0.5), key=like.__getitem__, default=mark)
            if mark in own:
                found[row] = mark
                del own[mark]
        return found

    def _in_frames(self, marks: list[Mark], *kinds: str) -> list[Event]:
        rate, size = self.recording.frame_rate, self.recording.n_frames
        spans = as_spans((mark for mark in marks if mark.kind in kinds), str(self.path))
        return round_to_frames(cut_at(size, spans, rate), rate, size)


def with_edits(
    own: Folder, labels: Sequence[Edited], settings: Settings, overlap: bool = False
) -> Folder:
    """The folder of the user's `own` labels, once it is edited."""
    overlap |= own.overlap or (settings.overlap is None and any(e.overlaps for e in labels))
    read = [each.labels(overlap) for each in labels]
    y, marked, complete = [r.events for r in read], [r.complete for r in read], own.complete
    # With no gap, a complete stretch says nothing, and must not call for a background.
    if complete or (any(marked) and (overlap or replace(own, y=y, complete=marked).known("") != y)):
        both = zip(complete or [[]] * len(y), marked, strict=True)
        complete = [[span[:2] for span in Spans.of(a + b).merged()] for a, b in both]
    has_background = any(row.kind == BACKGROUND for each in labels for row in each.rows)
    return replace(
        own,
        y=y,
        complete=complete,
        overlap=overlap,
        absent=[each.absent for each in read],
        background=settings.quiet if has_background else None,
    )


def as_spans(marks: Iterable[Mark], where: str = "") -> list[Span]:
    return [Span(mark.start, mark.end, mark.label or mark.kind, where) for mark in marks]


def _shared(first: Mark, second: Mark) -> float:
    """The share of the shorter that lies in the other."""
    shorter = min(first.end - first.start, second.end - second.start)
    return (min(first.end, second.end) - max(first.start, second.start)) / shorter if shorter else 1
