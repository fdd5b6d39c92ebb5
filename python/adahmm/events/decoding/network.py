"""Joins one small model per event into the one HMM that a recording is decoded with."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.sparse.csgraph import connected_components

from adahmm._support.types import Floats, Integers
from adahmm.storage import stored


@stored("EventStates", "entry", "within", "exit", "columns")
@dataclass(frozen=True)
class EventStates:
    """One event's states. Values are probabilities."""

    entry: Floats  # (states,)
    within: Floats  # (states, states)
    exit: Floats  # (states,)
    columns: Integers  # (states,), where each state's score lies in a row of frame scores

    @classmethod
    def of_hmm(cls, transmat: Floats, allowed: NDArray[np.bool_], first_column: int) -> Self:
        """An HMM is entered where its topology begins and left where it ends.

        For an ergodic one that is anywhere. A left-to-right one would otherwise never leave its
        last state.
        """
        group = connected_components(allowed, connection="strong")[1]
        source, target = np.nonzero(allowed & (group[:, None] != group))
        entry, exit = ~np.isin(group, group[target]), ~np.isin(group, group[source])
        # Staying in a last state must cost what it does in the others, or it would swallow frames.
        within, last = transmat.copy(), np.flatnonzero(exit & ~entry & (allowed.sum(axis=1) == 1))
        if len(last):
            within[last, last] = max(transmat.diagonal()[~exit].mean(), 0.5)
        return cls(
            entry / entry.sum(), within, exit.astype(float), first_column + np.arange(len(group))
        )

    @classmethod
    def of_phases(cls, frames: Floats, columns: Integers) -> Self:
        """A first frame, and then phases in a row with these mean lengths.

        An event far shorter than they are may end in any of them, at a price.
        """
        leaving = np.append(1, 1 / np.maximum(frames, 1.5))
        within = np.diag(1 - leaving) + np.diag(leaving[:-1], 1)
        exit = leaving * np.append(np.full(len(frames), 1 / (1 + frames.sum()) ** 2), 1)
        return cls(np.eye(len(leaving))[0], within, exit, columns)


@stored("Grammar", "start", "successions", "end", "min_duration")
@dataclass(frozen=True)
class Grammar:
    """Which event may come when. A weight of 0 forbids."""

    start: Floats  # (events,)
    successions: Floats  # (events, events)
    end: Floats  # (events,)
    min_duration: Integers  # (events,)

    def along(self, order: Integers, optional: int | None) -> "Grammar":
        """The grammar whose only sentence is `order`, with one event for each of its places.

        Places that hold the event `optional` may be skipped, but not two in a row.
        """
        # The first row is the start, and the last column the end.
        steps = np.eye(len(order) + 1)
        steps[:-1, 1:] += np.diag(order == optional)
        return Grammar(steps[0, :-1], steps[1:, :-1], steps[1:, -1], self.min_duration[order])


@dataclass(frozen=True)
class Network:
    """The joined HMM. Values are logarithms, and need not be normalised."""

    start: Floats  # (states,)
    transitions: Floats  # (states, states)
    end: Floats  # (states,)
    crossing: NDArray[np.bool_]  # (states, states), true where one event ends and another starts
    columns: Integers  # (states,)
    owner: Integers  # (states,), the event of each state

    def emissions(self, scores: Floats, is_final: bool) -> Floats:
        """(frames, states) log-likelihoods from (frames, columns) scores."""
        emissions = np.take(scores, self.columns, axis=1).astype(np.float64, copy=False)
        if is_final:
            emissions[-1] += self.end
        return emissions

    def by_event(self, values: Floats) -> Floats:
        """Adds up the values of each event's states."""
        firsts = np.flatnonzero(np.diff(self.owner, prepend=-1))
        return np.add.reduceat(values, firsts, axis=-1)


def join(
    parts: list[EventStates], grammar: Grammar, penalty: float, unfinished_weight: float
) -> Network:
    """Link every exit to every entry that the grammar allows, at a cost of `penalty` nats."""
    owner = np.repeat(np.arange(len(parts)), [len(part.entry) for part in parts])
    entry = np.concatenate([part.entry for part in parts])
    exit = np.concatenate([part.exit for part in parts])
    within = block_diag(*[part.within for part in parts])
    between = exit[:, None] * grammar.successions[np.ix_(owner, owner)] * entry
    # An event can follow itself only if its states show where one ends and the next starts.
    has_no_direction = np.array([np.any(part.entry * part.exit) for part in parts])
    between[(owner[:, None] == owner) & has_no_direction[owner]] = 0
    crossing = between > 0
    return Network(
        start=log(grammar.start[owner] * entry),
        transitions=np.where(crossing, log(between) - penalty, log(within)),
        end=log(grammar.end[owner] * np.where(exit > 0, 1, unfinished_weight)),
        crossing=crossing,
        columns=np.concatenate([part.columns for part in parts]),
        owner=owner,
    )


def log(values: Floats) -> Floats:
    """The logarithm, with no warning at 0."""
    with np.errstate(divide="ignore"):
        return np.log(values)
