"""Which event may come when, and the best segmentation that obeys that."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from adahmm import core
from adahmm._data.spans import UNKNOWN
from adahmm._support.types import Booleans, Floats, Integers
from adahmm.events.decoding.chain import Past
from adahmm.storage import stored


@stored("Grammar")
@dataclass(frozen=True)
class Grammar:
    """A weight of 0 forbids."""

    start: Floats  # (classes,)
    successions: Floats  # (classes, classes)
    end: Floats  # (classes,)
    min_duration: Integers  # (classes,)

    def along(self, order: Integers, optional: int | None) -> "Grammar":
        """The grammar whose only sentence is `order`, with one class for each of its places.

        Places that hold the class `optional` may be skipped, but not two in a row.
        """
        # The first row is the start, and the last column the end.
        steps = np.eye(len(order) + 1)
        steps[:-1, 1:] += np.diag(order == optional)
        return Grammar(steps[0, :-1], steps[1:, :-1], steps[1:, -1], self.min_duration[order])


class SegmentRules(NamedTuple):
    """The kernel's form of a grammar: see cpp/event_chain/segments.hpp."""

    start: Floats
    switches: Floats
    end: Floats
    shortest: Integers
    shortest_first: Integers
    open_end: bool


def best_segments(
    gains: Floats, switch_costs: Floats | float, grammar: Grammar, past: Past, is_final: bool
) -> Integers:
    """The class of each frame, for the most (frames, classes) `gains` less `switch_costs`.

    The grammar only allows or forbids here: its weights are already in the gains.
    """
    switches = np.where(grammar.successions > 0, -switch_costs, -np.inf)
    start = np.where(grammar.start > 0, 0, -np.inf)
    end = np.where((grammar.end > 0) | (not is_final), 0, -np.inf)
    shortest_first = grammar.min_duration.copy()
    if past.ongoing != UNKNOWN:
        owed = shortest_first[past.ongoing] - past.age
        start = np.full_like(start, -np.inf) if owed > 0 else switches[past.ongoing].copy()
        start[past.ongoing], shortest_first[past.ongoing] = 0, max(owed, 1)
    rules = SegmentRules(start, switches, end, grammar.min_duration, shortest_first, not is_final)
    if (path := core.native.best_segments(gains, rules)) is None:
        # A recording that ends too soon for any whole event gets one that is cut short.
        path = core.native.best_segments(gains, rules._replace(open_end=True))
    return path


def obey_rules(
    gains: Floats, begins: Booleans, grammar: Grammar, past: Past, is_final: bool
) -> tuple[Integers, Booleans]:
    """Each frame's class and where events begin, changed as little as `grammar` needs.

    Of `begins`, the repetitions stay that leave both events long enough.
    """
    codes = best_segments(gains, 1e-3, grammar, past, is_final)  # the cost only settles ties
    changes = np.diff(codes, prepend=past.ongoing) != 0
    bounds = np.append(np.flatnonzero(changes), len(codes))
    wanted = gains.argmax(axis=1)
    repeats = begins & ~changes & (wanted == codes)
    repeats[1:] &= wanted[:-1] == codes[1:]
    latest = -past.age
    for frame in np.flatnonzero(repeats).tolist():
        at = int(np.searchsorted(bounds, frame))
        latest = max(latest, bounds[at - 1]) if at else latest
        if min(frame - latest, bounds[at] - frame) >= grammar.min_duration[codes[frame]]:
            changes[frame], latest = True, frame
    return codes, changes
