"""From frame scores to events, for whole recordings and for the window of a live one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from adahmm import kernels
from adahmm._support.types import Floats, Integers, Spans
from adahmm.events.decoding.network import EventStates, Grammar, Network, join, log
from adahmm.events.decoding.segments import Ongoing, Utility, best_segments
from adahmm.storage import stored


@dataclass(frozen=True)
class Past:
    """All that the decided frames of a live recording mean for the next ones."""

    belief: Floats | None = None  # (states,), log weights for the next frame
    state: int | None = None  # of the last frame, on the Viterbi path
    ongoing: Ongoing | None = None


NO_PAST = Past()


@dataclass(frozen=True)
class Segmentation:
    """One recording's result."""

    events: Integers  # (frames,)
    begins: NDArray[np.bool_]  # (frames,), true at the first frame of each event
    posteriors: Floats  # (frames, events); None unless they were asked for
    states: Integers | None  # (frames,), the Viterbi path

    @property
    def sureness(self) -> Floats:
        """(frames,), the posterior of the event that each frame was given."""
        return self.posteriors[np.arange(len(self.events)), self.events]

    @property
    def spans(self) -> Spans:
        """The events, from the first frame on."""
        starts = np.flatnonzero(np.r_[True, self.begins[1:]])
        return np.column_stack(
            [starts, np.append(starts[1:], len(self.events)), self.events[starts]]
        )

    def first(self, n_frames: int) -> "Segmentation":
        parts = self.events, self.begins, self.posteriors, self.states
        return Segmentation(*(None if part is None else part[:n_frames] for part in parts))  # type: ignore[arg-type]

    def ongoing_at(self, n_frames: int, earlier: Ongoing | None) -> Ongoing:
        """The event that the first `n_frames` end in. `earlier` is the one before them."""
        begins = np.flatnonzero(self.begins[:n_frames])
        age = n_frames - begins[-1] if len(begins) else n_frames + getattr(earlier, "age", 0)
        return Ongoing(int(self.events[n_frames - 1]), int(age))


@stored(
    "Decoder",
    "parts",
    "grammar",
    "penalty",
    "utility",
    "posterior_penalty_cap",
    "unfinished_weight",
    "repair_cost",
)
@dataclass(frozen=True)
class Decoder:
    """Takes the Viterbi path or, given a `utility`, the events of highest expected utility."""

    parts: list[EventStates]
    grammar: Grammar
    penalty: float = 0.0
    utility: Utility | None = None
    # Frames are far from independent, which is why penalties reach thousands. Posteriors are taken
    # from scores scaled down until the penalty is these few nats.
    posterior_penalty_cap: float = 4.0
    unfinished_weight: float = 0.02  # of a recording that stops in the middle of an event
    repair_cost: float = 1e-3  # of a switch, in frames, when a path must meet minimum durations

    def decode(
        self,
        scores: list[Floats],
        n_jobs: int | None,
        *,
        with_posteriors: bool = False,
        past: Past = NO_PAST,
        is_final: bool = True,
    ) -> list[Segmentation]:
        """Decode each (frames, columns) matrix of scores."""
        posteriors: list[Any] = [None] * len(scores)
        if with_posteriors or self.utility is not None:
            posteriors = self.posteriors(scores, n_jobs, past, is_final)
        if self.utility is None:
            paths: list[Any] = self._viterbi(scores, n_jobs, past, is_final)
        else:
            paths = [None] * len(scores)
        network = self._network
        pairs = zip(posteriors, paths, strict=True)
        return [self._cut(network, soft, states, past, is_final) for soft, states in pairs]

    def posteriors(
        self,
        scores: list[Floats],
        n_jobs: int | None,
        past: Past = NO_PAST,
        is_final: bool = True,
    ) -> list[Floats]:
        """The probability of each event in each frame, (frames, events)."""
        result = kernels.forward_backward(
            *self._soft(scores, past, is_final), log=True, n_jobs=n_jobs
        )
        return list(map(self._network.by_event, result.posteriors))

    def after(self, past: Past, scores: Floats, decoded: Segmentation, n_jobs: int | None) -> Past:
        """The past once the frames of `scores`, the first of those in `decoded`, are decided."""
        n_frames = len(scores)
        result = kernels.forward(*self._soft([scores], past, False), log=True, n_jobs=n_jobs)
        last = log(result.filtered[0][-1])
        belief = logsumexp(last[:, None] + self._soft_network.transitions, axis=0)
        state = None if decoded.states is None else int(decoded.states[n_frames - 1])
        return Past(belief, state, decoded.ongoing_at(n_frames, past.ongoing))

    def along(self, order: Integers, optional: int | None = None) -> "Decoder":
        """The decoder that must go through `order`. Its events are the places in that list."""
        utility = None if self.utility is None else self.utility.along(order)
        parts = [self.parts[event] for event in order]
        return replace(
            self, parts=parts, grammar=self.grammar.along(order, optional), utility=utility
        )

    def fewest_frames(self) -> Integers:
        """What going through each event takes, at the most."""
        states = [1 if np.any(part.entry * part.exit) else len(part.entry) for part in self.parts]
        return np.maximum(states, self.grammar.min_duration)

    @property
    def _network(self) -> Network:
        return join(self.parts, self.grammar, self.penalty, self.unfinished_weight)

    @property
    def _soft_network(self) -> Network:
        penalty = min(self.penalty, self.posterior_penalty_cap)
        return join(self.parts, self.grammar, penalty, self.unfinished_weight)

    def _soft(
        self, scores: list[Floats], past: Past, is_final: bool
    ) -> tuple[Floats, Floats, list[Floats]]:
        """The arguments of forward-backward."""
        network = self._soft_network
        weight = self.posterior_penalty_cap / max(self.penalty, self.posterior_penalty_cap)
        emissions = [network.emissions(weight * matrix, is_final) for matrix in scores]
        return network.start if past.belief is None else past.belief, network.transitions, emissions

    def _viterbi(
        self, scores: list[Floats], n_jobs: int | None, past: Past, is_final: bool
    ) -> list[Integers]:
        network = self._network
        start = network.start if past.state is None else network.transitions[past.state]
        emissions = [network.emissions(matrix, is_final) for matrix in scores]
        return kernels.viterbi(start, network.transitions, emissions, log=True, n_jobs=n_jobs).path

    def _cut(
        self, network: Network, posteriors: Floats, states: Integers, past: Past, is_final: bool
    ) -> Segmentation:
        """Choose the events. A Viterbi path is changed only to meet minimum durations."""
        n_events = len(self.parts)
        if self.utility is not None:
            events = best_segments(posteriors, self.utility, self.grammar, past.ongoing, is_final)
        elif self.grammar.min_duration.max() > 1:
            agreement = np.eye(n_events)[network.owner[states]]
            utility = Utility(np.ones(n_events), np.full((n_events, n_events), self.repair_cost))
            events = best_segments(agreement, utility, self.grammar, past.ongoing, is_final)
        else:
            first = past.state is None or network.crossing[past.state, states[0]]
            begins = np.append(first, network.crossing[states[:-1], states[1:]])
            return Segmentation(network.owner[states], begins, posteriors, states)
        before = -1 if past.ongoing is None else past.ongoing.event
        return Segmentation(events, np.diff(events, prepend=before) != 0, posteriors, states)
