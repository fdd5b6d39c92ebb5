"""Cuts a recording into the events of highest utility that obey a grammar."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from adahmm import core
from adahmm._support.types import Booleans, Floats, Integers
from adahmm.events.decoding.network import Grammar
from adahmm.storage import stored


class Ongoing(NamedTuple):
    """The event that a live recording is in, and for how many frames it has been."""

    event: int
    age: int


@stored("Utility", "frame", "switch")
@dataclass(frozen=True)
class Utility:
    """What a right frame of each event is worth, and what each switch costs."""

    frame: Floats  # (events,)
    switch: Floats  # (events, events)

    def along(self, order: Integers) -> "Utility":
        return Utility(self.frame[order], self.switch[np.ix_(order, order)])


def best_segments(
    posteriors: Floats, utility: Utility, grammar: Grammar, ongoing: Ongoing | None, is_final: bool
) -> Integers:
    """The event of each frame, from (frames, events) posteriors.

    The grammar only allows or forbids here: its weights are already in the posteriors.
    """
    switches = np.where(grammar.successions > 0, -utility.switch, -np.inf)
    start = np.where(grammar.start > 0, 0, -np.inf)
    end = np.where((grammar.end > 0) | (not is_final), 0, -np.inf)
    shortest_first = grammar.min_duration.copy()
    if ongoing is not None:
        owed = shortest_first[ongoing.event] - ongoing.age
        start = np.full_like(start, -np.inf) if owed > 0 else switches[ongoing.event].copy()
        start[ongoing.event], shortest_first[ongoing.event] = 0, max(owed, 1)
    rules = (posteriors * utility.frame, start, switches, end, grammar.min_duration, shortest_first)
    path = core.native.best_segments(*rules, not is_final)
    # A recording that ends too soon for any whole event gets one that is cut short.
    return core.native.best_segments(*rules, True) if path is None else path


def obey_rules(
    gains: Floats, begins: Booleans, grammar: Grammar, ongoing: Ongoing | None, is_final: bool
) -> tuple[Integers, Booleans]:
    """Each frame's event and where events begin, changed as little as `grammar` needs.

    Of `begins`, the repetitions stay that leave both events long enough.
    """
    size = gains.shape[1]
    utility = Utility(np.ones(size), np.full((size, size), 1e-3))
    events = best_segments(gains, utility, grammar, ongoing, is_final)
    changes = np.diff(events, prepend=-1 if ongoing is None else ongoing.event) != 0
    bounds = np.append(np.flatnonzero(changes), len(events))
    repeats = begins & ~changes & (gains.argmax(axis=1) == events)
    repeats[1:] &= gains[:-1].argmax(axis=1) == events[1:]
    latest = 0 if ongoing is None else -ongoing.age
    for frame in np.flatnonzero(repeats).tolist():
        at = int(np.searchsorted(bounds, frame))
        latest = max(latest, bounds[at - 1]) if at else latest
        if min(frame - latest, bounds[at] - frame) >= grammar.min_duration[events[frame]]:
            changes[frame], latest = True, frame
    return events, changes
