"""The labels of a project while they are edited. Each edit is on disk before it counts."""

import threading
import unicodedata
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import NamedTuple

from adahmm._support.atomic import replacing
from adahmm.folders import edits, tiers
from adahmm.folders.edits import ABSENT, BACKGROUND, COMPLETE, EVENT, Edited, Mark
from adahmm.folders.notes import refuse_near_spellings
from adahmm.folders.project import Project

_MOST_UNDOS, _LONGEST_NAME = 500, 100


class Stale(ValueError):
    """The edit is of labels that have changed since the page showed them."""


class Change(NamedTuple):
    removed: Sequence[Mark]
    added: Sequence[Mark]
    is_merge: bool = False


class Book:
    """`labels` has each recording's by its name. Any edit replaces it, and raises the `edition`."""

    def __init__(self, project: Project) -> None:
        self.labels = {each.recording.name: each for each in project.labels}
        self.overlap, self.edition = project.data.overlap, 0
        self.counts = {name: _counted(each) for name, each in self.labels.items()}
        self.unread: dict[str, str] = {}
        """Why a recording's file of edits cannot be used."""
        self._settings, self._own = project.settings, project.own
        self._lock = threading.RLock()
        self._history: dict[str, dict[str, tuple[Sequence[Mark], Sequence[Mark]]]] = {}

    def edit(self, changes: Mapping[str, Change]) -> str:
        """What is added wins over what lay there. Returns a ticket for `undo`."""
        with self._lock:
            self._check_names({mark.label for c in changes.values() for mark in c.added}, changes)
            before = {name: self._reread(name) for name in changes}
            return self._save(before, {n: self._changed(before[n], changes[n]) for n in changes})

    def rename(self, old: str, new: str) -> str:
        """If a class has the `new` name, the two are merged."""
        with self._lock:
            self.reread()
            changes = {}
            for name, each in self.labels.items():
                if own := [m for m in each.marks if m.label == old and m.kind != BACKGROUND]:
                    changes[name] = Change(own, [mark._replace(label=new) for mark in own], True)
            return self.edit(changes)

    def undo(self, ticket: str) -> str:
        """The ticket that it returns will redo."""
        with self._lock:
            rows = self._history.get(ticket, {})
            now = {name: self._reread(name) for name in rows}
            if not rows or any(Counter(now[n].rows) != Counter(rows[n][1]) for n in rows):
                raise Stale("those labels have been changed since, perhaps in another tab")
            return self._save(now, {n: replace(now[n], rows=rows[n][0]) for n in rows})

    def place_of(self, ticket: str) -> tuple[str, Mark] | None:
        """A recording that an edit changed, and its first row that did."""
        for name, (old, new) in self._history.get(ticket, {}).items():
            if rows := set(old) ^ set(new):
                return name, min(rows)
        return None

    def reread(self) -> None:
        """Take up the files that were changed or deleted by hand."""
        with self._lock:
            for name in list(self.labels):
                with suppress(ValueError, OSError):
                    self._reread(name)

    def allow_overlap(self, overlap: bool) -> None:
        with self._lock:
            if self._settings.overlap not in (None, overlap):
                raise ValueError("the command's --overlap or --no-overlap has settled that")
            if not overlap and (self._own.overlap or any(e.overlaps for e in self.labels.values())):
                raise ValueError("some labels overlap, or are of one class's absence: delete those")
            self.overlap = overlap
            self.edition += 1

    def move_to(self, project: Project) -> None:
        """Go on with the same edits in a project that has been read again."""
        with self._lock:
            rows = {name: each.rows for name, each in self.labels.items()}
            fresh = {each.recording.name: each for each in project.labels}
            self._keep({n: replace(e, rows=rows.get(n, e.rows)) for n, e in fresh.items()}, {})

    def _reread(self, name: str) -> Edited:
        """So that neither a change by hand nor a damaged file is written over."""
        known = self.labels[name]
        try:
            now = replace(known, rows=edits.read_rows(known.path))
            if Counter(now.rows) != Counter(known.rows):
                now.labels(self.overlap)
                self._keep({name: now}, self.labels)
        except (ValueError, OSError) as error:
            self.unread = self.unread | {name: str(error)}
            raise
        if name in self.unread:
            self.unread = {other: why for other, why in self.unread.items() if other != name}
        return now

    def _changed(self, labels: Edited, change: Change) -> Edited:
        recording, before = labels.recording, Counter(labels.marks)
        if Counter(change.removed) - before:
            raise Stale("that label has been changed since, perhaps in another tab")
        marks = list((before - Counter(change.removed)).elements())
        for new in change.added:
            # The last frame may end a little before the sound does.
            if not 0 <= new.start <= new.end <= recording.seconds + 1e-6:
                raise ValueError(f"{new.start:g} to {new.end:g} s is not within {recording.name}")
            if new.kind == ABSENT and not self.overlap:
                raise Stale("events no longer overlap")
            marks = _placed(marks, new, self._exclude, 1 / recording.frame_rate, change.is_merge)
        after = Counter(marks)
        changed = labels.changed((before - after).elements(), (after - before).elements())
        if Counter(changed.marks) != after:
            raise ValueError("the command's --rename would read it back under another name")
        return changed

    def _exclude(self, first: Mark, second: Mark) -> bool:
        kinds = {first.kind, second.kind}
        if COMPLETE in kinds:
            return len(kinds) == 1
        if not self.overlap or BACKGROUND in kinds or first.label == second.label:
            return True
        tier, other = (tiers.split(m.label, self._own.exclusive)[0] for m in (first, second))
        return kinds == {EVENT} and tier is not None and tier == other

    def _save(self, before: dict[str, Edited], after: dict[str, Edited]) -> str:
        with ExitStack() as files:  # None is replaced until all have been written.
            for each in after.values():
                each.labels(self.overlap)
                if each.rows:
                    edits.write_rows(file := files.enter_context(replacing(each.path)), each.rows)
                    if Counter(edits.read_rows(file)) != Counter(each.rows):
                        raise ValueError(f"{each.path.name} could not hold that label as it is")
        for each in after.values():
            if not each.rows:
                each.path.unlink(missing_ok=True)
        self._keep(after, self.labels)
        self._history[ticket := uuid.uuid4().hex] = {
            name: (before[name].rows, after[name].rows) for name in after
        }
        if len(self._history) > _MOST_UNDOS:
            del self._history[next(iter(self._history))]
        return ticket

    def _keep(self, changed: dict[str, Edited], others: dict[str, Edited]) -> None:
        counts = {name: self.counts[name] for name in others}
        self.counts = counts | {name: _counted(each) for name, each in changed.items()}
        self.labels = others | changed
        if self._settings.overlap is None:
            self.overlap |= any(each.overlaps for each in changed.values())
        self.edition += 1

    def _check_names(self, names: set[str], changes: Mapping[str, Change]) -> None:
        totals = sum(self.counts.values(), Counter())
        totals -= Counter(mark.label for change in changes.values() for mark in change.removed)
        for name in names - {*totals, "", self._settings.quiet}:
            if len(name) > _LONGEST_NAME or not name.isprintable():
                raise ValueError(f"a name has up to {_LONGEST_NAME} characters, and no unseen ones")
            if prefix := edits.PREFIX.match(name):
                raise ValueError(f"a name cannot start with {prefix[0].strip()}")
            if edits.as_read(mark := Mark(0, 0, name), self._settings) != mark:
                raise ValueError(f"the command's --only, --tier or --rename rules out {name!r}")
            refuse_near_spellings([*totals, *names], "the names", "choose the one that you have")


def tidy(name: str) -> str:
    """As a label file would give it back."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def _counted(labels: Edited) -> Counter[str]:
    return Counter(mark.label for mark in labels.marks if mark.kind in (EVENT, BACKGROUND))


def _placed(
    marks: list[Mark],
    new: Mark,
    exclude: Callable[[Mark, Mark], bool],
    frame: float,
    is_merge: bool,
) -> list[Mark]:
    """With `new`, and without what it contradicts."""
    placed = []
    for old in marks:
        if not (old.meets(new) and exclude(old, new)):
            placed.append(old)
        elif old[2:] != new[2:]:
            placed += _outside(old, new, frame)
        elif new.kind == EVENT and not is_merge and _mostly_coincide(old, new):
            continue  # It is the same event, drawn again.
        elif new.kind != EVENT or is_merge or old.start <= new.start <= new.end <= old.end:
            new = new._replace(start=min(old.start, new.start), end=max(old.end, new.end))
        else:
            placed += _outside(old, new, frame)
    return [*placed, new]


def _mostly_coincide(first: Mark, second: Mark) -> bool:
    both = min(first.end, second.end) - max(first.start, second.start)
    return 2 * both > max(first.end, second.end) - min(first.start, second.start)


def _outside(old: Mark, new: Mark, frame: float) -> Iterable[Mark]:
    """A point takes its frame. What is left of under a frame would count as a point, and goes."""
    start, end = new[:2]
    if start == end:
        start, end = start // frame * frame, (start // frame + 1) * frame
    parts = (old.start, min(start, old.end)), (max(end, old.start), old.end)
    return [Mark.of(a, b, *old[2:]) for a, b in parts if b - a >= frame - 1e-6]
