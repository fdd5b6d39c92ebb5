"""The emissions' half of a model: it owns their parameters, and a family does the work."""

import dataclasses
import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences
from adahmm.emissions.base import Emission, Parameters
from adahmm.emissions.collapse import passing_shares
from adahmm.emissions.gaussian import Gaussian
from adahmm.emissions.prior import Prior
from adahmm.models.em import EMModel
from adahmm.models.parameters import Derived
from adahmm.models.starts.rescalings import FAR
from adahmm.models.statistics import FullGaussianStatistics, GaussianStatistics, Statistics


class EmittingModel(EMModel):
    @Derived
    def _family(self) -> Emission:
        raise NotImplementedError

    @property
    def _n_emitters(self) -> int:
        """The number of states that the family sees."""
        raise NotImplementedError

    @property
    def _parameter_names(self) -> tuple[str, ...]:
        return self._adaptable

    @property
    def _adaptable(self) -> tuple[str, ...]:
        return tuple(self._family.domains)

    @property
    def _leading(self) -> tuple[str, ...]:
        return self._family.leading

    @property
    def _domains(self) -> Mapping[str, str]:
        return self._family.domains

    @property
    def _reads_integers(self) -> bool:
        return self._family.is_discrete

    def _bound(self) -> tuple[Emission, Parameters]:
        """The family, and its own parameters."""
        family, own = self._family, self.__dict__
        return family, {name: np.asarray(own[name + "_"]) for name in family.domains}

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        return self._family.shapes(self._n_emitters)

    def _emission_scores(self, p: Parameters, part: Sequences, _: None = None) -> np.ndarray:
        return core.native.emission_scores(part.data, self._family.factors(p, part), self._threads)

    def _check_parameters(self, parameters: Mapping[str, np.ndarray]) -> None:
        super()._check_parameters(parameters)
        family = self._family
        family.check({name: parameters[name] for name in family.domains if name in parameters})

    def _with_views(self, statistics: Statistics) -> Statistics:
        if not isinstance(family := self._family, Gaussian):
            return statistics
        kind = FullGaussianStatistics if family.kind.domain == "matrix" else GaussianStatistics
        return kind(**vars(statistics))

    def _counts(self, statistics: Statistics) -> dict[str, Any]:
        retained = self._family.retain(statistics.emissions)
        return super()._counts(statistics) | {"emissions": retained}

    def _implied_statistics(self, p: Parameters, counts: dict[str, Any]) -> Statistics:
        starts, transitions = counts["starts"], counts["transitions"]
        emissions = self._family.implied(p, counts["emissions"])
        frames = starts.sum() + transitions.sum()
        return Statistics(0.0, frames, starts, transitions, emissions, counts.get("chain", 0.0))

    def _floored(self, p: Parameters, names: Collection[str]) -> Parameters:
        return p | self._family.floored(p, names, self._threads)

    def _maximise(
        self, p: Parameters, statistics: Statistics, names: Collection[str], prior: Prior
    ) -> Parameters:
        return p | self._family.maximise(p, statistics.emissions, names, prior, self._threads)

    def _cancellation(self, old: Parameters, new: Parameters) -> float:
        return self._family.cancellation(old, new)

    def _resum(
        self, old: Parameters, p: Parameters, part: Sequences, weights: np.ndarray | None
    ) -> Statistics:
        part = part.in_float64()
        shares = self._state_weights(old, part, weights)
        sums = self._family.reweigh(old, p, part, shares, self._threads)
        return dataclasses.replace(self._expect_part(old, part, weights), emissions=sums)

    def _count_parameters(self) -> dict[str, int]:
        family, p = self._bound()
        return family.count(p)

    @property
    def n_parameters(self) -> int:
        """The number of free values that `fit` may change."""
        counts = self._count_parameters()
        return sum(counts[n] for n in self._check_names("update", self.update, list(counts)))

    def aic(self, X: Any, *, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion. Lower is better. See `bic` on collapsed states."""
        return -2 * self._earned(*self._read(X, lengths)) + 2 * self.n_parameters

    def bic(self, X: Any, *, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion, with frames as the sample size. Lower is better.

        A state that has collapsed on tied values could make the likelihood as high as the floor
        allows. For the first ten frames of each stay it counts as if it were as wide as the data,
        with a warning.
        """
        p, corpus = self._read(X, lengths)
        return float(-2 * self._earned(p, corpus) + np.log(corpus.n_frames) * self.n_parameters)

    def _earned(self, p: Parameters, corpus: Corpus) -> float:
        log_likelihood = self._log_likelihood(p, corpus)
        windfall = self._windfall(p, corpus, None) if np.isfinite(log_likelihood) else 0
        if windfall:
            warnings.warn(
                f"the model has collapsed on tied values, so {windfall:,.0f} nats of its "
                "likelihood are not counted: use fewer states, a family for counts, or a "
                "variance_floor that matches the data's resolution",
                stacklevel=3,
            )
        return log_likelihood - windfall

    def _windfall(self, p: Parameters, corpus: Corpus, weights: np.ndarray | None) -> float:
        family = self._family
        if not family.collapsed(p).any():
            return 0.0
        statistics = self._expect(p, corpus, weights)
        counts = statistics.starts + statistics.transitions.sum(axis=0)
        shares = passing_shares(counts, statistics.transitions.diagonal())
        return float((shares * family.windfalls(p, statistics.emissions, counts)).sum())

    def _least_sample(self) -> int:
        return self._family.least_sample(self._n_emitters)

    def _outliers(self, corpus: Corpus) -> np.ndarray:
        """An outlier that the start had not seen would drag a state off its cluster."""
        usual = self._family.usual_range(FAR)
        if not usual:
            return super()._outliers(corpus)
        bounds = np.repeat([[-np.inf], [np.inf]], corpus.n_features, axis=1)
        bounds[:, list(usual)] = np.transpose(list(usual.values()))
        threads = self._threads

        def find(part: Sequences, first: int) -> np.ndarray:
            return first + core.native.far_frames(part.data, bounds[0], bounds[1], threads)

        return corpus.joined(find, lambda sequences, frames: frames.start)
