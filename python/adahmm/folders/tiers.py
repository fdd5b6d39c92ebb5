"""Labels that overlap, in one tier or in several.

A class of a named tier is called "tier: label", so that two animals' grooming are two classes.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from adahmm._data.event import Event
from adahmm._data.overlapping import ABSENT, Overlapping, read_overlapping
from adahmm._data.spans import Spans
from adahmm.events import merge_labels
from adahmm.io.labels.frames import SLIP
from adahmm.io.labels.spans import Span

Labels = list[list[Event] | None]


def joined(tier: str | None, label: str) -> str:
    return f"{tier}: {label}" if tier else label


def split(label: Hashable, tiers: Iterable[str]) -> tuple[str | None, str]:
    """The tier, if the label has one of these, and the rest."""
    name = str(label)
    tier = max((tier for tier in tiers if name.startswith(joined(tier, ""))), key=len, default=None)
    return tier, name.removeprefix(joined(tier, ""))


def mean_to_overlap(files: Sequence[list[Span]]) -> bool:
    """Whether different labels overlap too often for that to be one slip."""
    clashes = sum(map(count_clashes, files))
    return clashes > 1 or 10 * clashes > sum(map(len, files))


def count_clashes(spans: list[Span]) -> int:
    """The labels that start well within one of another class."""
    clashes, going_on = 0, list[Span]()
    for span in sorted(spans, key=lambda span: span.start):
        going_on = [other for other in going_on if other.end > span.start]
        clashes += any(_clash(other, span) for other in going_on)
        going_on.append(span)
    return clashes


def _clash(first: Span, second: Span) -> bool:
    shorter = min(first.end - first.start, second.end - second.start)
    return first.label != second.label and first.end - second.start > SLIP * shorter


def merged(
    given: list[Event],
    corrections: list[Event],
    tiers: Sequence[str],
    exclusive: Collection[str],
    background: str,
) -> list[Event]:
    """A correction wins over its own class's labels, or over its whole tier's if that is
    `exclusive` or the correction is the background."""
    events = []
    for tier in exclusive:
        old, new = (of_tier(each, tier, tiers) for each in (given, corrections))
        if not overlap(new):
            events += merge_labels([old], [new])[0]
            given, corrections = (
                [e for e in each if split(e.label, tiers)[0] != tier]
                for each in (given, corrections)
            )
    for label in dict.fromkeys(event.label for event in given + corrections):
        quiet = joined(split(label, tiers)[0], background)
        old = [event for event in given if event.label == label]
        erased = [replace(e, label=None) for e in corrections if e.label == quiet != label]
        for new in filter(None, [erased, [event for event in corrections if event.label == label]]):
            old = merge_labels([old], [new])[0]
        events += old
    return sorted(events, key=lambda event: (event.start, event.stop))


def of_tier(events: list[Event], tier: str | None, tiers: Sequence[str]) -> list[Event]:
    return [event for event in events if split(event.label, tiers)[0] == tier]


def by_class(
    y: Labels,
    lengths: list[int],
    complete: Sequence[list[tuple[int, int]]] | None,
    tiers: Sequence[str],
    lacking: Sequence[Collection[str]],
    background: str,
) -> Overlapping:
    """Each tier's background says only that its own classes are absent.

    Nothing is complete in a tier that a recording's label file is `lacking`.
    """
    found = {split(event.label, tiers)[0] for events in y for event in events or []}
    parts = []
    for tier in sorted(found, key=str):
        own = [events and of_tier(events, tier, tiers) for events in y]
        lacks = [i for i, left in enumerate(lacking) if tier in left]
        known = complete and [[] if i in lacks else each for i, each in enumerate(complete)]
        parts.append(read_overlapping(own, lengths, "y", None, joined(tier, background), known))
    classes = [label for part in parts for label in part.classes]
    return Overlapping(classes, [spans for part in parts for spans in part.spans], lengths)


def with_absences(given: Overlapping, absent: Sequence[list[Event]]) -> Overlapping:
    """With the class of each of the `absent` events known to be absent there."""
    spans = [list(own) for own in given.spans]
    for i, events in enumerate(absent):
        for label, own in zip(given.classes, spans, strict=True):
            if stretches := [(e.start, e.stop) for e in events if e.label == label]:
                own[i] = own[i].filled(Spans.of(stretches).merged(), ABSENT)
    return replace(given, spans=spans)


def exclusive(y: Labels, classes: list[Hashable], tiers: Sequence[str]) -> list[list[Hashable]]:
    """The classes of each named tier in which no labels overlap."""
    members = defaultdict(list)
    for label in classes:
        members[split(label, tiers)[0]].append(label)
    members.pop(None, None)
    return [
        own
        for own in members.values()
        if not any(overlap([e for e in events or [] if e.label in own]) for events in y)
    ]


def overlap(events: list[Event]) -> bool:
    return any(a.stop > b.start for a, b in pairwise(sorted(events, key=lambda e: e.start)))
