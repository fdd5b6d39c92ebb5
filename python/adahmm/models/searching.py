"""How an HMM finds its start, and the order in which it leaves its states."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from adahmm._data.sequences import Corpus
from adahmm._data.spread import Selection
from adahmm.emissions.base import Parameters
from adahmm.models.chain import ChainModel
from adahmm.models.em import Climb
from adahmm.models.starts.proposals import propose
from adahmm.models.starts.race import FIRST_HEAT, Race
from adahmm.models.starts.sample import Sample, sample_runs
from adahmm.models.topology import is_complete

# Up to this many frames, starts race on all of them. Beyond, they run one heat on a few.
_MOST_RACED, _FEW_RACED = 2**14, 2**11
# A model that needs a larger sample than this is too costly to race.
_LARGEST_NEED = 2**12
_MOST_STATES = 16


class SearchingModel(ChainModel):
    search: bool

    _steady = ("_family", "_rule", "_allowed")

    @property
    def _domains(self) -> Mapping[str, str]:
        return {**self._rule.domains, **super()._domains}

    def _states_are_alike(self) -> bool:
        """Whether nothing but the frames tells the states apart."""
        is_free = self.update is None and not self.init
        return is_free and self.n_states > 1 and is_complete(self._allowed)

    def _races(self) -> bool:
        return (
            bool(self.search)
            and self.tol > 0
            and self.max_iter >= FIRST_HEAT
            and self._states_are_alike()
            and not self._family.tied
            and self.n_states <= _MOST_STATES
            and self._least_sample() <= _LARGEST_NEED
        )

    def _sample(self, corpus: Corpus, counted: Selection, weights: np.ndarray | None) -> Sample:
        if counted.n_frames <= _MOST_RACED and self._races():
            return sample_runs(corpus, counted, weights, counted.n_frames, self._outliers)
        return super()._sample(corpus, counted, weights)

    def _propose(self, sample: Sample, rng: np.random.Generator) -> Iterator[Parameters]:
        family = self._family
        if any(name in (self.init or ()) for name in family.leading):
            yield self._start_chain(sample, None) | family.rough(self.n_states, rng)
            return
        for states, emissions in propose(family, sample, self._allowed, rng, self._threads):
            yield self._start_chain(sample, states) | emissions

    def _start(
        self, sample: Sample, given: Parameters, names: Collection[str], rng: np.random.Generator
    ) -> Parameters:
        start, is_whole = super()._start(sample, given, names, rng), sample.share == 1
        if not self._races():
            return start
        track = sample if is_whole else sample.thinned(max(_FEW_RACED, self._least_sample()))
        try:
            race = Race(self._family, track, rng, self._threads)
            winner = race.run(start, self.max_iter if is_whole else FIRST_HEAT)
        except ValueError:  # The full E-step reports a bad value, with its true place.
            return start
        if is_whole:
            return winner
        # The few frames may lack a rare cluster, so their winner must prove itself on the sample.
        weights, part = sample.weights, sample.sequences
        trials = (((weights * self._scores(p, part).T).sum(), p) for p in (start, winner))
        return self._clearly_best(trials, len(sample.frames))

    def _skips_lone_trial(self) -> bool:
        return self._races() or super()._skips_lone_trial()

    def _in_order(self, climb: Climb) -> Climb:
        if not self._states_are_alike():
            return climb
        family, p, counts = self._family, climb.parameters, climb.counts
        leading = p[family.leading[0]].reshape(self.n_states, -1)
        order = _rising_order(itertools.chain(family.expected(p).T, leading.T))
        tied = family.tied
        p = {name: value if name in tied else value.take(order, 0) for name, value in p.items()}
        p["transmat"] = p["transmat"].take(order, 1)
        if counts:
            counts = {name: _reorder(each, order) for name, each in counts.items()}
            counts["transitions"] = counts["transitions"].take(order, 1)
        return Climb(p, counts, climb.history, climb.converged)


def _rising_order(keys: Iterable[np.ndarray]) -> np.ndarray:
    """The order of the states by the first of the (states,) `keys` in which they differ."""
    for key in keys:
        order = key.argsort(kind="stable")
        least, most = key.item(order[0]), key.item(order[-1])
        # Rounding must not decide on a column in which the states agree, such as a constant one.
        if most - least > 1e-13 * max(-least, most):
            return order
    return np.arange(len(key))


def _reorder(retained: Any, order: np.ndarray) -> Any:
    if isinstance(retained, list):
        return type(retained)(_reorder(each, order) for each in retained)
    return retained.take(order, 0)
