"""The emissions' half of a model: it owns their parameters, and a family does the work."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences
from adahmm.emissions.base import Emission, Factor, Parameters
from adahmm.emissions.gaussian import Gaussian
from adahmm.emissions.prior import Prior
from adahmm.models.em import EMModel
from adahmm.models.starts.rescalings import FAR
from adahmm.models.statistics import FullGaussianStatistics, GaussianStatistics, Statistics


class EmittingModel(EMModel):
    @property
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
    def _reads_integers(self) -> bool:
        return self._family.is_discrete

    def _bound(self, attributes: Mapping[str, Any] | None = None) -> tuple[Emission, Parameters]:
        """The family, and its parameters: the present ones, or those among `attributes`."""
        family, own = self._family, attributes or vars(self)
        return family, {name: np.asarray(own[f"{name}_"]) for name in family.domains}

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        return self._family.shapes(self._n_emitters)

    def _emission(self, part: Sequences) -> tuple[Factor, ...]:
        family, p = self._bound()
        return family.factors(p, part)

    def _check_parameters(self, parameters: Mapping[str, np.ndarray]) -> None:
        super()._check_parameters(parameters)
        family = self._family
        family.check({name: parameters[name] for name in family.domains if name in parameters})

    def _package(self, *sums: Any, emissions: list[np.ndarray], part: Sequences) -> Statistics:
        family, p = self._bound()
        return _statistics(family, sums, family.collect(p, iter(emissions), part))

    def _counts(self, statistics: Statistics) -> dict[str, Any]:
        retained = self._family.retain(statistics.emissions)
        return super()._counts(statistics) | {"emissions": retained}

    def _implied_statistics(self, counts: dict[str, Any]) -> Statistics:
        family, p = self._bound()
        starts, transitions = counts["starts"], counts["transitions"]
        sums = 0.0, starts.sum() + transitions.sum(), starts, transitions
        return _statistics(family, sums, family.implied(p, counts["emissions"]))

    def _apply_floors(self, names: Collection[str]) -> None:
        family, p = self._bound()
        self._set_parameters(family.floored(p, names, self._threads))

    def _maximise(self, statistics: Statistics, names: Collection[str], prior: Prior) -> None:
        family, p = self._bound()
        self._set_parameters(family.maximise(p, statistics.emissions, names, prior, self._threads))

    def _outran_float32(self, old: Mapping[str, Any]) -> bool:
        family, p = self._bound()
        return family.outran_float32(self._bound(old)[1], p)

    def _count_parameters(self) -> dict[str, int]:
        family, p = self._bound()
        return family.count(p)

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

        firsts: Iterator[np.ndarray] = corpus.map(find, lambda sequences, frames: frames.start)
        return np.concatenate(list(firsts))


def _statistics(family: Emission, sums: tuple[Any, ...], emissions: Any) -> Statistics:
    kind = Statistics
    if isinstance(family, Gaussian):
        kind = FullGaussianStatistics if family.kind.feature_axes == 2 else GaussianStatistics
    return kind(*sums, emissions=emissions)  # type: ignore[misc]
