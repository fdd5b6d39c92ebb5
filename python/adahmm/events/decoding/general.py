"""The general event chain: any small HMM for each class, joined into one and decoded by Viterbi."""

import functools
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.sparse.csgraph import connected_components
from scipy.special import logsumexp

from adahmm import kernels
from adahmm._support.types import Floats, Integers
from adahmm.events.decoding.chain import NO_PAST, FrameScores, Past, Segmentation
from adahmm.events.decoding.rules import Grammar, obey_rules
from adahmm.storage import stored


@stored("EventStates")
@dataclass(frozen=True)
class EventStates:
    """One event's states. Values are probabilities."""

    entry: Floats  # (states,)
    within: Floats  # (states, states)
    exit: Floats  # (states,)
    columns: Integers  # (states,), each state's column of `FrameScores.states`

    @property
    def has_direction(self) -> bool:
        """Whether no state is both an entry and an exit."""
        return not np.any(self.entry * self.exit)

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


@dataclass(frozen=True)
class Network:
    """The joined HMM. Values are logarithms, and need not be normalised."""

    start: Floats  # (states,)
    transitions: Floats  # (states, states)
    end: Floats  # (states,)
    crossing: NDArray[np.bool_]  # (states, states), true where one event ends and another starts
    columns: Integers  # (states,)
    owner: Integers  # (states,), the class of each state

    def emissions(self, scores: Floats, is_final: bool) -> Floats:
        """(frames, states) log-likelihoods from (frames, columns) scores."""
        emissions = np.take(scores, self.columns, axis=1).astype(np.float64, copy=False)
        if is_final:
            emissions[-1] += self.end
        return emissions

    def by_class(self, values: Floats) -> Floats:
        """Adds up the values of each class's states."""
        firsts = np.flatnonzero(np.diff(self.owner, prepend=-1))
        return np.add.reduceat(values, firsts, axis=-1)


@stored("Decoder")
@dataclass(frozen=True)
class GeneralChain:
    """An `EventChain` in which every exit leads to every entry that the grammar allows."""

    parts: list[EventStates]
    grammar: Grammar
    penalty: float = 0.0  # nats, for each new event
    # Frames are far from independent, which is why penalties reach thousands. Posteriors are taken
    # from scores scaled down until the penalty is these few nats.
    posterior_penalty_cap: float = 4.0
    unfinished_weight: float = 0.02  # of a recording that stops in the middle of an event

    look_ahead: ClassVar[None] = None
    is_calibrated: ClassVar[bool] = False

    @property
    def column_classes(self) -> Integers:
        network = self._network
        return network.owner[np.unique(network.columns, return_index=True)[1]]

    def decode(
        self,
        scores: list[FrameScores],
        n_jobs: int | None,
        with_posteriors: bool = False,
        past: Past = NO_PAST,
        is_final: bool = True,
    ) -> list[Segmentation]:
        """The Viterbi path, which is changed only to meet minimum durations."""
        posteriors: list[Any] = [None] * len(scores)
        if with_posteriors:
            posteriors = self.posteriors(scores, n_jobs, past, is_final)
        network, results = self._network, []
        start = network.start if past.state is None else network.transitions[past.state]
        emissions = [network.emissions(own.states, is_final) for own in scores]
        paths = kernels.viterbi(start, network.transitions, emissions, log=True, n_jobs=n_jobs).path
        for states, soft in zip(paths, posteriors, strict=True):
            codes = network.owner[states]
            if self.grammar.min_duration.max() > 1:
                gains, no_repeats = np.eye(len(self.parts))[codes], np.zeros(len(codes), bool)
                codes, begins = obey_rules(gains, no_repeats, self.grammar, past, is_final)
            else:
                first = past.state is None or network.crossing[past.state, states[0]]
                begins = np.append(first, network.crossing[states[:-1], states[1:]])
            results.append(Segmentation(codes, begins, soft, states))
        return results

    def posteriors(
        self,
        scores: list[FrameScores],
        n_jobs: int | None,
        past: Past = NO_PAST,
        is_final: bool = True,
    ) -> list[Floats]:
        job = self._tempered(scores, past, is_final)
        found = kernels.forward_backward(*job, log=True, n_jobs=n_jobs)
        return list(map(self._network.by_class, found.posteriors))

    def advance(
        self, past: Past, scores: FrameScores, decided: Segmentation, n_jobs: int | None
    ) -> Past:
        start, transitions, emissions = self._tempered([scores], past, False)
        (filtered,) = kernels.forward(
            start, transitions, emissions, log=True, n_jobs=n_jobs
        ).filtered
        return decided.as_past(logsumexp(log(filtered[-1])[:, None] + transitions, axis=0), past)

    def as_general(self, scores: FrameScores) -> tuple[Self, FrameScores]:
        return self, scores

    def along(self, order: Integers, optional: int | None) -> Self:
        """The chain that must go through `order`. Its classes are the places in that list."""
        parts = [self.parts[code] for code in order]
        return replace(self, parts=parts, grammar=self.grammar.along(order, optional))

    def fewest_frames(self) -> Integers:
        """What going through an event of each class takes, at the most."""
        states = [len(part.entry) if part.has_direction else 1 for part in self.parts]
        return np.maximum(states, self.grammar.min_duration)

    def _tempered(
        self, scores: list[FrameScores], past: Past, is_final: bool
    ) -> tuple[Floats, Floats, list[Floats]]:
        """The arguments of forward-backward."""
        network, cap = self._tempered_network, self.posterior_penalty_cap
        scale = cap / max(self.penalty, cap)
        emissions = [network.emissions(scale * own.states, is_final) for own in scores]
        return network.start if past.belief is None else past.belief, network.transitions, emissions

    @functools.cached_property
    def _network(self) -> Network:
        return self._join(self.penalty)

    @functools.cached_property
    def _tempered_network(self) -> Network:
        return self._join(min(self.penalty, self.posterior_penalty_cap))

    def _join(self, penalty: float) -> Network:
        parts, grammar = self.parts, self.grammar
        owner = np.repeat(np.arange(len(parts)), [len(part.entry) for part in parts])
        entry = np.concatenate([part.entry for part in parts])
        exit = np.concatenate([part.exit for part in parts])
        within = block_diag(*[part.within for part in parts])
        between = exit[:, None] * grammar.successions[np.ix_(owner, owner)] * entry
        # An event can follow itself only if its states show where one ends and the next starts.
        may_repeat = np.array([part.has_direction for part in parts])
        between[(owner[:, None] == owner) & ~may_repeat[owner]] = 0
        crossing = between > 0
        return Network(
            start=log(grammar.start[owner] * entry),
            transitions=np.where(crossing, log(between) - penalty, log(within)),
            end=log(grammar.end[owner] * np.where(exit > 0, 1, self.unfinished_weight)),
            crossing=crossing,
            columns=np.concatenate([part.columns for part in parts]),
            owner=owner,
        )


def log(values: Floats) -> Floats:
    """The logarithm, with no warning at 0."""
    with np.errstate(divide="ignore"):
        return np.log(values)
