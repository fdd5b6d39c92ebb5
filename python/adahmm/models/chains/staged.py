"""Fits that begin with a simpler fit: richer chains, and states that are partly known."""

import copy
import functools
from collections.abc import Callable, Collection, Iterator
from typing import Self

import numpy as np

from adahmm._data.sequences import Corpus, Sequences
from adahmm._data.spread import Selection
from adahmm.emissions.base import Parameters
from adahmm.models.chains.known_states import UNKNOWN, PartlyKnown
from adahmm.models.chains.plain import PlainChain
from adahmm.models.em import Climb
from adahmm.models.searching import SearchingModel
from adahmm.models.starts.sample import Sample
from adahmm.models.statistics import Statistics
from adahmm.models.steps import Update
from adahmm.models.topology import allowed_transitions

# For the simpler fit, which is only a start: the model's own limits are for what follows.
_START_ITERATIONS, _START_TOL = 300, 1e-5


class StagedModel(SearchingModel):
    def _train(
        self,
        corpus: Corpus,
        weights: np.ndarray | None,
        counted: Selection,
        given: Parameters,
        names: Collection[str],
        rng: np.random.Generator,
    ) -> Climb:
        is_simple = self._rule.is_plain and not isinstance(corpus, PartlyKnown)
        if is_simple or given.keys() >= set(self._parameter_names):
            return super()._train(corpus, weights, counted, given, names, rng)

        def fit_plain(data: Corpus) -> Parameters:
            draft, values = self._as_plain(given)
            if missing := set(draft._parameter_names) - set(values):
                free = missing & set(names)
                return draft._train(data, weights, counted, values, free, rng).parameters
            return values

        if self._rule.is_plain and isinstance(corpus, PartlyKnown):
            starts = self._starts_from_known(corpus, counted, not given, fit_plain, rng)
        else:
            starts = iter([self._rule.start(fit_plain(corpus), int(corpus.lengths.max()))])
        climbs = (self._train(corpus, weights, counted, p | given, names, rng) for p in starts)
        return max(climbs, key=lambda climb: climb.history[-1:])

    def _as_plain(self, given: Parameters) -> tuple[Self, Parameters]:
        """A copy with a plain chain, and those of the `given` values that it takes."""
        draft, rule = copy.copy(self), self._rule
        draft.chain_, draft.max_iter, draft.tol = PlainChain(), _START_ITERATIONS, _START_TOL
        values = {name: given[name] for name in draft._parameter_names if name in given}
        if "transmat" in values:
            values["transmat"] = rule.relax(values["transmat"])
        if not isinstance(self.topology, str):
            draft.topology = rule.relax(allowed_transitions(self.topology, self.n_states) * 1.0) > 0
        draft.init = values
        return draft, values

    def _starts_from_known(
        self,
        corpus: PartlyKnown,
        counted: Selection,
        may_renumber: bool,
        fit_plain: Callable[[Corpus], Parameters],
        rng: np.random.Generator,
    ) -> Iterator[Parameters]:
        """The known frames alone may be too few, and a fit without them may find other states."""
        positions, states = corpus.examples(counted, self.n_states)
        memberships = np.eye(self.n_states)[states]
        if len(positions):
            frames = corpus.frames_at(positions)
            breaks = (np.diff(positions) > 1) | np.isin(positions[1:], corpus.offsets)
            runs = Sequences([frames], np.diff(np.flatnonzero(np.r_[True, breaks, True])))
            sample = Sample(frames, runs, np.ones(len(runs)), np.ones(len(frames)), 1)
            chain = self._start_chain(sample, states)
            yield chain | self._family.start(runs, memberships, rng, self._threads)
        if len(positions) and UNKNOWN not in corpus.states:
            return
        p = fit_plain(corpus.corpus)
        if may_renumber and self._allowed.all():
            from scipy.optimize import linear_sum_assignment

            def within(sequences: slice, frames: slice) -> np.ndarray:
                return (
                    positions[(positions >= frames.start) & (positions < frames.stop)]
                    - frames.start
                )

            found = corpus.corpus.joined(functools.partial(self._smooth_at, p), within)
            order = linear_sum_assignment(memberships.T @ found, maximize=True)[1]
            p = {name: p[name] if name in self._family.tied else p[name][order] for name in p}
            p["transmat"] = p["transmat"][:, order]
        # A move that the free fit had no use for may be one that the known states need.
        flat = self._start_chain(None, None)
        yield p | {name: 0.99 * p[name] + 0.01 * flat[name] for name in flat}

    def _smooth_at(self, p: Parameters, part: Sequences, positions: np.ndarray) -> np.ndarray:
        return self._state_weights(p, part, None)[positions]

    def _step(
        self, p: Parameters, corpus: Corpus, weights: np.ndarray | None, update: Update
    ) -> tuple[Parameters, Statistics]:
        new, statistics = super()._step(p, corpus, weights, update)
        if steps := self._rule.bolder_steps(p, new):
            new = self._boldest(new, steps, corpus, weights)
        return new, statistics

    def _boldest(
        self, p: Parameters, steps: list[Parameters], corpus: Corpus, weights: np.ndarray | None
    ) -> Parameters:
        """`p` after as many of the ever longer `steps` as raise the likelihood."""

        def objective(p: Parameters) -> float:
            scores = self._scores(p, corpus)[:, 0]
            return scores.sum() if weights is None else weights[weights > 0] @ scores[weights > 0]

        best = objective(p)
        for step in steps:
            if not (score := objective(p | step)) > best:
                break
            p, best = p | step, score
        return p
