"""How an HMM finds its start, and the order in which it leaves its states."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Self

import numpy as np

from adahmm._data.sequences import Corpus
from adahmm._data.spread import Selection
from adahmm.emissions.base import Parameters
from adahmm.models.chain import ChainModel
from adahmm.models.emitting import EmittingModel
from adahmm.models.starts.proposals import propose
from adahmm.models.starts.race import FIRST_HEAT, Race
from adahmm.models.starts.sample import Sample, sample_runs

# Up to this many frames, starts race on all of them. Beyond, they run one heat on a few.
_MOST_RACED, _FEW_RACED = 2**14, 2**11
# A model that needs a larger sample than this is too costly to race.
_LARGEST_NEED = 2**12
_MOST_STATES = 16


class SearchingModel(ChainModel, EmittingModel):
    search: bool

    _steady = ("_family", "_rule")

    @property
    def _domains(self) -> Mapping[str, str]:
        return {**self._rule.domains, **super()._domains}

    def _states_are_alike(self) -> bool:
        """Whether nothing but the frames tells the states apart."""
        is_free = self.update is None and not self.init
        return is_free and self.n_states > 1 and bool(self._allowed().all())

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
        for states, emissions in propose(family, sample, self._allowed(), rng, self.n_jobs):
            yield self._start_chain(sample, states) | emissions

    def _start(
        self,
        sample: Sample,
        given: Parameters,
        names: Collection[str],
        rng: np.random.Generator,
    ) -> Self:
        model = super()._start(sample, given, names, rng)
        if not self._races():
            return model
        start, is_whole = model._get_parameters(), sample.share == 1
        track = sample if is_whole else sample.thinned(max(_FEW_RACED, self._least_sample()))
        try:
            race = Race(self._family, track, rng, self._threads)
            winner = race.run(start, self.max_iter if is_whole else FIRST_HEAT)
        except ValueError:  # The full E-step reports a bad value, with its true place.
            return model
        if is_whole:
            return self._at(winner)
        # The few frames may lack a rare cluster, so their winner must prove itself on the sample.
        weights, part = sample.weights, sample.sequences
        rivals = (self._at(p) for p in (start, winner))
        trials = (((weights * each._sequence_scores(part).T).sum(), each) for each in rivals)
        return self._clearly_best(trials, len(sample.frames))

    def _skips_lone_trial(self) -> bool:
        return self._races() or super()._skips_lone_trial()

    def _order_states(self) -> None:
        if not self._states_are_alike():
            return
        family, p = self._bound()
        keys = np.hstack([family.expected(p), p[family.leading[0]].reshape(self.n_states, -1)])
        # Rounding must not decide on a column in which the states agree, such as a constant one.
        differs = np.abs(keys - keys[0]).max(axis=0) > 1e-13 * np.abs(keys).max(axis=0)
        order = np.argsort(keys[:, differs.argmax()], kind="stable")
        self._set_parameters({name: p[name][order] for name in p if name not in family.tied})
        self.startprob_, self.transmat_ = self.startprob_[order], self.transmat_[order][:, order]
        if self.counts_:
            self.counts_ = {
                "starts": self.counts_["starts"][order],
                "transitions": self.counts_["transitions"][order][:, order],
                "emissions": _reorder(self.counts_["emissions"], order),
            }


def _reorder(retained: Any, order: np.ndarray) -> Any:
    if isinstance(retained, list):
        return type(retained)(_reorder(each, order) for each in retained)
    return retained[order]
