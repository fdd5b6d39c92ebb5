"""A family for each column or group of columns, independent given the state."""

import copy
import functools
import graphlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, Self, TypeVar

import numpy as np

from adahmm import core
from adahmm._data.sequences import Sequences
from adahmm._support.checks import check_integer
from adahmm._support.resources import ONE_THREAD, Threads
from adahmm.emissions.base import Domain, Emission, Masks, Parameters, Ranges, Training, emitted
from adahmm.emissions.columnwise import Scaled
from adahmm.emissions.custom import Family
from adahmm.emissions.factors import Factor
from adahmm.emissions.forecasts import Forecast, Future
from adahmm.emissions.gaussian import Gaussian
from adahmm.emissions.layout import Column, Layout, Places, Reads, as_columns
from adahmm.emissions.log_linear import LogLinear
from adahmm.emissions.marginals import Marginal
from adahmm.emissions.prior import Prior
from adahmm.emissions.regression import Regression
from adahmm.emissions.sums import Sums
from adahmm.storage import stored

Value = TypeVar("Value")


Expand = Callable[[tuple[Column, ...]], tuple[Column, ...]]


def as_emission(emission: Any, expand: Expand = tuple) -> Emission:
    """The `emission` argument of a model, as a family that the model may change.

    `expand` replaces each regressor that holds categories with its indicators.
    """
    if isinstance(emission, Mapping):
        return ByColumn.of(emission, expand)
    return _family(emission, expand)


def emits(family: Emission, column: Column) -> bool:
    """Whether the column is one that a dict of families names."""
    keys = family.families if isinstance(family, ByColumn) else ()
    return any(column in as_columns("emission", key) for key in keys)


def _family(family: Any, expand: Expand) -> Emission:
    if isinstance(family, Family):
        return family.for_model()
    if not isinstance(family, Emission):
        raise ValueError(
            "emission must be a family from adahmm.emissions, such as Poisson(), or a dict from "
            f"columns to families, not {family!r}"
        )
    if isinstance(family, ByColumn) and not family.shared_floors_:
        return ByColumn.of(family.families, expand)
    own = copy.copy(family)
    if not isinstance(own, Gaussian | Scaled):
        return own
    regressors = expand(as_columns("regressors", own.regressors))
    if isinstance(own, Scaled):
        return LogLinear(0, regressors, own.set_params(regressors=None)) if regressors else own
    if not (check_integer("lags", own.lags, 0) or regressors):
        return own
    if own.n_mix != 1:
        raise ValueError(f"n_mix must be 1 with lags or regressors, not {own.n_mix!r}")
    return Regression(int(own.lags), regressors, own.set_params(lags=0, regressors=None))


@stored("ByColumn", "order_")
class ByColumn(Emission):
    """The product of some families' densities. Each method asks every member in turn.

    A parameter of the family of column "step" is `step_means`; of column 0, `x0_means`.
    """

    order_: tuple[int, ...]
    """The members, each after those whose columns it depends on."""

    def __init__(self, families: Mapping[Any, Emission]) -> None:
        self.families = families

    @classmethod
    def of(cls, families: Mapping[Any, Any], expand: Expand) -> Self:
        if not families:
            raise ValueError("emission is an empty dict")
        product = cls({key: _family(family, expand) for key, family in families.items()})
        if len(product.domains) < sum(len(family.domains) for family in product._families):
            raise ValueError(f"emission names a column twice: its keys are {list(families)}")
        return product

    @property
    def _families(self) -> Collection[Emission]:
        return self.families.values()

    @functools.cached_property
    def _keys(self) -> list[tuple[Column, ...]]:
        return [as_columns("emission", key) for key in self.families]

    @functools.cached_property
    def _members(self) -> list[tuple[str, Emission]]:
        """Each family, with the prefix of its parameters."""
        prefixes = (
            "".join(f"{column}_" if isinstance(column, str) else f"x{column}_" for column in key)
            for key in self._keys
        )
        return list(zip(prefixes, self._families, strict=True))

    @functools.cached_property
    def _names(self) -> list[dict[str, str]]:
        """For each member, the model's name for each of its parameters."""
        return [{name: prefix + name for name in own.domains} for prefix, own in self._members]

    def split(
        self, *given: Mapping[str, Any], beside: Iterable[Any] | None = None
    ) -> Iterator[Any]:
        """Each member, with its share of each of the `given` dicts and of the list `beside`."""
        shares = (
            [{name: p[full] for name, full in names.items() if full in p} for names in self._names]
            for p in given
        )
        return zip(self._families, *shares, *([] if beside is None else [beside]), strict=True)

    def _join(self, each: Iterable[Mapping[str, Value]]) -> dict[str, Value]:
        """One dict with the model's names, from a dict for each member."""
        pairs = zip(self._names, each, strict=True)
        return {names[name]: value for names, own in pairs for name, value in own.items()}

    @functools.cached_property
    def domains(self) -> dict[str, Domain]:  # type: ignore[override]
        return self._join(family.domains for family in self._families)

    @property
    def tied(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self._join(dict.fromkeys(family.tied) for family in self._families))

    @property
    def leading(self) -> tuple[str, ...]:
        return tuple(self._join(dict.fromkeys(family.leading) for family in self._families))

    @property
    def is_discrete(self) -> bool:  # type: ignore[override]
        return all(family.is_discrete for family in self._families)

    @property
    def reads(self) -> Reads:
        each = [family.reads for family in self._families]
        inputs = tuple(column for own in each for column in own.inputs)
        return Reads(
            named=tuple(
                dict.fromkeys([*(column for key in self._keys for column in key), *inputs])
            ),
            inputs=inputs,
            lags=max(own.lags for own in each),
            categories={at: labels for own in each for at, labels in own.categories.items()},
        )

    def place(self, layout: Layout, free: Places) -> None:
        owners: dict[int, int] = {}
        for number, (family, key) in enumerate(self.split(beside=self._keys)):
            places = layout.find(key)
            for place in places:
                if place in owners:
                    raise ValueError(f"column {layout.label(place)} is named twice in emission")
                if place not in free:
                    raise ValueError(
                        f"column {layout.label(place)} is emitted, so it cannot also set the move "
                        "into its own row: give transitions_on a copy that is shifted down a row"
                    )
                owners[place] = number
            family.place(layout, places)
        super().place(layout, tuple(place for f in self._families for place in f.places_ or ()))
        needs = {
            number: [owners[place] for place in layout.find(family.reads.inputs) if place in owners]
            for number, family in enumerate(self._families)
        }
        try:
            self.order_ = tuple(graphlib.TopologicalSorter(needs).static_order())
        except graphlib.CycleError:
            raise ValueError("the regressors in emission make a column depend on itself") from None

    def learn(self, training: Training) -> None:
        for family, given in self.split(training.given):
            family.learn(training._replace(given=given))

    def assume(self, p: Parameters) -> None:
        for family, own in self.split(p):
            family.assume(own)

    def share(self, variance_floor: float, emission_floor: float) -> None:
        super().share(variance_floor, emission_floor)
        for family in self._families:
            family.share(variance_floor, emission_floor)

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        return self._join(family.shapes(n_states) for family in self._families)

    def conform(self, p: Parameters) -> Parameters:
        return self._join(family.conform(own) for family, own in self.split(p))

    def check(self, p: Parameters) -> None:
        for family, own, key in self.split(p, beside=self.families):
            try:
                family.check(own)
            except ValueError as error:
                raise ValueError(f"for column {key!r}, {error}") from None

    def held(self, p: Parameters) -> Masks:
        return self._join(family.held(own) for family, own in self.split(p))

    def input_centres(self, p: Parameters) -> Parameters:
        return self._join(family.input_centres(own) for family, own in self.split(p))

    def unseen(self, p: Parameters, retained: list[Any]) -> Masks:
        return self._join(f.unseen(own, kept) for f, own, kept in self.split(p, beside=retained))

    def gradient(self, p: Parameters, statistics: Any) -> Parameters:
        return self._join(
            f.gradient(own, sums) for f, own, sums in self.split(p, beside=statistics)
        )

    def marginals(self, p: Parameters, part: Sequences) -> list[Marginal]:
        """A member with regressors is also given the members that it may depend on."""
        members, found, earlier = list(self.split(p)), {}, list[Factor]()
        for number in self.order_:
            family, own = members[number]
            found[number] = family.marginals(own, part)
            if set(getattr(family, "read_places_", ())[family.width :]) & set(self.places_ or ()):
                scores = core.native.emission_scores(part, tuple(earlier), ONE_THREAD)
                found[number] = [each._replace(evidence=scores) for each in found[number]]
            earlier += family.factors(own, part)
        return [each for number in sorted(found) for each in found[number]]

    def moments(self, p: Parameters) -> tuple[np.ndarray, np.ndarray]:
        means, variances = zip(*(family.moments(own) for family, own in self.split(p)), strict=True)
        return np.hstack(means), np.hstack(variances)

    def forecast(self, p: Parameters, future: Future) -> Forecast:
        each = (family.forecast(own, future) for family, own in self.split(p))
        return {key: values for forecast in each for key, values in forecast.items()}

    def collapsed(self, p: Parameters) -> np.ndarray:
        return np.any([family.collapsed(own) for family, own in self.split(p)], axis=0)

    def collapse_penalties(self, p: Parameters, statistics: Any, counts: np.ndarray) -> np.ndarray:
        each = self.split(p, beside=statistics)
        return np.sum([f.collapse_penalties(own, sums, counts) for f, own, sums in each], axis=0)

    def factors(self, p: Parameters, part: Sequences) -> tuple[Factor, ...]:
        return tuple(factor for f, own in self.split(p) for factor in f.factors(own, part))

    def collect(self, p: Parameters, sums: Iterator[np.ndarray], part: Sequences) -> Sums:
        return Sums(family.collect(own, sums, part) for family, own in self.split(p))

    def maximise(
        self, p: Parameters, statistics: Any, names: Collection[str], prior: Prior, threads: Threads
    ) -> Parameters:
        each = self.split(p, dict.fromkeys(names), beside=statistics)
        return self._join(
            f.maximise(own, sums, free, prior, threads) for f, own, free, sums in each
        )

    def floored(self, p: Parameters, names: Collection[str], threads: Threads) -> Parameters:
        each = self.split(p, dict.fromkeys(names))
        return self._join(family.floored(own, free, threads) for family, own, free in each)

    def cancellation(self, old: Parameters, new: Parameters) -> float:
        return max(f.cancellation(before, after) for f, before, after in self.split(old, new))

    def weigh(
        self,
        p: Parameters,
        part: Sequences,
        weights: np.ndarray,
        threads: Threads,
        old: Parameters | None = None,
    ) -> Any:
        each = self.split(p, old or {})
        return Sums(f.weigh(own, part, weights, threads, before or None) for f, own, before in each)

    def retain(self, statistics: Sums) -> list[Any]:
        return [family.retain(sums) for family, sums in self.split(beside=statistics)]

    def implied(self, p: Parameters, retained: list[Any]) -> Sums:
        return Sums(f.implied(own, kept) for f, own, kept in self.split(p, beside=retained))

    def least_sample(self, n_states: int) -> int:
        return max(family.least_sample(n_states) for family in self._families)

    def usual_ranges(self) -> Ranges:
        return {at: own for family in self._families for at, own in family.usual_ranges().items()}

    def points(self, part: Sequences) -> np.ndarray:
        return np.hstack([family.points(part) for family in self._families])

    def rough(self, n_states: int, rng: np.random.Generator) -> Parameters:
        return self._join(family.rough(n_states, rng) for family in self._families)

    def start(
        self, part: Sequences, memberships: np.ndarray, rng: np.random.Generator, threads: Threads
    ) -> Parameters:
        return self._join(
            family.start(part, memberships, rng, threads) for family in self._families
        )

    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        assert frames is not None
        frames, members = frames.copy(), list(self.split(p))
        for family, own in (members[number] for number in self.order_):
            frames[:, family.places_] = family.draw(own, states, rng, frames)
        return emitted(self, frames)
