"""How corrected events come back into the labels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from adahmm._data.event import Event
from adahmm._data.labels import LabelCodes, as_recordings, read_spans
from adahmm._data.spans import UNKNOWN, Spans


def merge_labels(y: Any, corrections: Any) -> list[list[Event]]:
    """The labels `y`, if any, with `corrections` added, which win wherever the two overlap.

    `corrections` has labels for each recording, as `y` does, or is a list of (recording's index,
    `Event`), as `EventRecognizer.suggest` gives. An `Event` that covers at least half of one of
    its class replaces it, so edges can move inward. One with the label `None` erases.
    """
    given = None if y is None else _by_recording(y, "y")
    new = _read_corrections(corrections, None if given is None else len(given))
    codes = LabelCodes()
    olds = [read_spans(old, codes, f"y[{i}]") for i, old in enumerate(given or [None] * len(new))]
    # A label file holds only text.
    numbers = {str(label): label for label in codes.labels if isinstance(label, int)}
    tables = []
    for i, (old, more) in enumerate(zip(olds, new, strict=True)):
        name, erased = f"corrections[{i}]", Spans.of()
        if are_events := isinstance(more, list | tuple) and all(isinstance(e, Event) for e in more):
            more = [replace(e, label=numbers.get(e.label, e.label)) for e in more]
            blanks = [(e.start, e.stop) for e in more if codes.code(e.label, name) == UNKNOWN]
            erased = Spans.of(blanks)
        spans = read_spans(more, codes, name)
        kept = old[~_are_replaced(old, spans, len(codes.labels))] if are_events else old
        tables.append(_overlaid(kept, spans, erased))
    names = codes.labels
    return [[Event(start, stop, names[code]) for start, stop, code in t] for t in tables]


def _by_recording(labels: Any, name: str) -> list[Any]:
    recordings = as_recordings(labels, name)
    return list(labels) if len(labels) and all(own is None for own in labels) else recordings


def _read_corrections(corrections: Any, count: int | None) -> list[Any]:
    """The corrections of each of `count` recordings, or of as many as they name."""
    if isinstance(corrections, Iterator):
        corrections = list(corrections)
    if hasattr(corrections, "__len__") and all(map(_is_pair, corrections)):
        if count is None:
            count = 1 + max((index for index, _ in corrections), default=-1)
        if strays := [index for index, _ in corrections if index not in range(count)]:
            raise ValueError(f"corrections names recording {strays[0]!r}, but y has {count}")
        return [[event for index, event in corrections if index == i] for i in range(count)]
    new = _by_recording(corrections, "corrections")
    if count not in (None, len(new)):
        raise ValueError(f"y has {count} recordings, but corrections has {len(new)}")
    return new


def _is_pair(item: Any) -> bool:
    is_two = isinstance(item, tuple) and len(item) == 2
    return is_two and isinstance(item[1], Event) and not isinstance(item[0], Event)


def _are_replaced(old: Spans, new: Spans, n_codes: int) -> np.ndarray:
    shared = new.frames_by_class(n_codes, old)[np.arange(len(old)), old.codes]
    return 2 * shared >= old.lengths


def _overlaid(old: Spans, new: Spans, erased: Spans) -> Spans:
    """`new`, and the parts of `old` that lie outside them and what is `erased`."""
    if len(cuts := Spans.concatenate([new, erased])) == 0:
        return old
    _, _, left = old.overlaps(cuts.gaps(Spans.of([(0, np.iinfo(np.intp).max)])))
    table = Spans.concatenate([left, new]).in_order()
    # What is left of an event belongs with a correction of its class: it is no repetition.
    is_cut = np.isin(table.starts, left.edges) & ~np.isin(table.starts, old.edges)
    return table.joined(table.repeats & is_cut[1:])[0]
