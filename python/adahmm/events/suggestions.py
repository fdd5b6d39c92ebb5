"""Which stretches are most worth labelling next."""

from collections import Counter
from collections.abc import Hashable

import numpy as np

from adahmm._data.event import Event
from adahmm._support.types import Spans


def most_doubtful(
    segmented: list[list[Event]], labelled: list[Spans], n: int
) -> list[tuple[int, Event]]:
    """Each class's event with the most frames in doubt, then each one's second, and so on.

    Taking classes in turn stops one hard class from using up the whole effort.
    """
    candidates = [
        (index, event)
        for index, (events, spans) in enumerate(zip(segmented, labelled, strict=True))
        for event in events
        if not np.any((spans[:, 0] < event.stop) & (event.start < spans[:, 1]))
    ]
    candidates.sort(key=lambda pair: -_doubtful_frames(pair[1]))
    taken: Counter[Hashable] = Counter()
    turns = []
    for _, event in candidates:
        turns.append(taken[event.label])
        taken[event.label] += 1
    return [candidates[at] for at in np.argsort(turns, kind="stable")[:n]]


def _doubtful_frames(event: Event) -> float:
    return (1 - (event.confidence or 0.0)) * (event.stop - event.start)
