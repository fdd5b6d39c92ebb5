"""A family for each column or group of columns, independent given the state."""

import functools
import graphlib
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from adahmm._data.sequences import Sequences
from adahmm.emissions.base import Domain, Emission, Factor, Parameters, Threads, Training
from adahmm.emissions.gaussian import Gaussian
from adahmm.emissions.layout import Column, Layout, Places, as_columns
from adahmm.emissions.outlook import Future, Outlook
from adahmm.emissions.prior import Prior
from adahmm.emissions.regression import with_inputs
from adahmm.emissions.sums import Sums
from adahmm.storage import stored

Value = TypeVar("Value")


def as_emission(emission: Any) -> Emission:
    """The `emission` argument of a model, as a family that the model may change."""
    return ByColumn(emission).for_model() if isinstance(emission, Mapping) else _family(emission)


def _family(family: Any) -> Emission:
    if isinstance(family, type) or not hasattr(family, "for_model"):
        raise ValueError(
            "emission must be a family from adahmm.emissions, such as Poisson(), or a dict from "
            f"columns to families, not {family!r}"
        )
    own = family.for_model()
    return with_inputs(own) if isinstance(own, Gaussian) else own


@stored("ByColumn", "order_")
class ByColumn(Emission):
    """A parameter of the family of column "step" is `step_means`; of column 0, `x0_means`."""

    order_: tuple[int, ...]
    """The families, each after those whose columns it depends on."""

    def __init__(self, families: Mapping[Any, Any]) -> None:
        self.families = families

    def for_model(self) -> Emission:
        if self.shared_floors_:
            return super().for_model()
        if not self.families:
            raise ValueError("emission is an empty dict")
        copy = ByColumn({key: _family(family) for key, family in self.families.items()})
        if len(copy.domains) < sum(len(family.domains) for _, family in copy._members):
            raise ValueError(f"emission names a column twice: its keys are {list(self.families)}")
        return copy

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
        return list(zip(prefixes, self.families.values(), strict=True))

    def _split(self, p: Mapping[str, np.ndarray]) -> Iterator[tuple[str, Emission, Parameters]]:
        for prefix, family in self._members:
            own = {name: p[prefix + name] for name in family.domains if prefix + name in p}
            yield prefix, family, own

    def _merge(self, each: Callable[[Emission], Mapping[str, Value]]) -> dict[str, Value]:
        pairs = ((prefix, each(family)) for prefix, family in self._members)
        return {prefix + name: value for prefix, own in pairs for name, value in own.items()}

    @functools.cached_property
    def domains(self) -> dict[str, Domain]:  # type: ignore[override]
        return self._merge(lambda family: family.domains)

    @property
    def tied(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self._merge(lambda family: dict.fromkeys(family.tied)))

    @property
    def leading(self) -> tuple[str, ...]:
        return tuple(self._merge(lambda family: dict.fromkeys(family.leading)))

    @property
    def is_discrete(self) -> bool:  # type: ignore[override]
        return all(family.is_discrete for _, family in self._members)

    @property
    def reads_labels(self) -> bool:
        return any(family.reads_labels for _, family in self._members)

    @property
    def named_columns(self) -> tuple[Column, ...]:
        return tuple(dict.fromkeys([*(c for key in self._keys for c in key), *self.inputs]))

    @property
    def inputs(self) -> tuple[Column, ...]:
        return tuple(column for _, family in self._members for column in family.inputs)

    @property
    def reach(self) -> int:
        return max(family.reach for _, family in self._members)

    def place(self, layout: Layout, free: Places) -> None:
        owners: dict[int, int] = {}
        for number, (key, family) in enumerate(
            zip(self._keys, self.families.values(), strict=True)
        ):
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
        super().place(layout, tuple(place for _, f in self._members for place in f.places_ or ()))
        needs = {
            number: [owners[place] for place in layout.find(family.inputs) if place in owners]
            for number, family in enumerate(self.families.values())
        }
        try:
            self.order_ = tuple(graphlib.TopologicalSorter(needs).static_order())
        except graphlib.CycleError:
            raise ValueError("the regressors in emission make a column depend on itself") from None

    def labelled(self) -> dict[int, np.ndarray | None]:
        return {at: own for _, family in self._members for at, own in family.labelled().items()}

    def learn(self, training: Training) -> None:
        for _, family, given in self._split(training.given):
            family.learn(training._replace(given=given))

    def assume(self, p: Parameters) -> None:
        for _, family, own in self._split(p):
            family.assume(own)

    def share(self, variance_floor: float, emission_floor: float) -> None:
        super().share(variance_floor, emission_floor)
        for _, family in self._members:
            family.share(variance_floor, emission_floor)

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        return self._merge(lambda family: family.shapes(n_states))

    def conform(self, p: Parameters) -> Parameters:
        return {at + n: v for at, f, own in self._split(p) for n, v in f.conform(own).items()}

    def check(self, p: Parameters) -> None:
        for key, (_, family, own) in zip(self.families, self._split(p), strict=True):
            try:
                family.check(own)
            except ValueError as error:
                raise ValueError(f"for column {key!r}, {error}") from None

    def count(self, p: Parameters) -> dict[str, int]:
        return {at + n: v for at, f, own in self._split(p) for n, v in f.count(own).items()}

    def expected(self, p: Parameters) -> np.ndarray:
        return np.hstack([family.expected(own) for _, family, own in self._split(p)])

    def variances(self, p: Parameters) -> np.ndarray:
        return np.hstack([family.variances(own) for _, family, own in self._split(p)])

    def members(self, p: Parameters) -> list[tuple[Emission, Parameters]]:
        """Each family, with its own parameters."""
        return [(family, own) for _, family, own in self._split(p)]

    def outlook(self, p: Parameters, future: Future) -> Outlook:
        outlooks = (family.outlook(own, future) for family, own in self.members(p))
        return {key: values for outlook in outlooks for key, values in outlook.items()}

    def collapsed(self, p: Parameters) -> np.ndarray:
        return np.any([family.collapsed(own) for _, family, own in self._split(p)], axis=0)

    def windfalls(self, p: Parameters, statistics: Any, counts: np.ndarray) -> np.ndarray:
        pairs = zip(self._split(p), statistics, strict=True)
        return np.sum([f.windfalls(own, sums, counts) for (_, f, own), sums in pairs], axis=0)

    def factors(self, p: Parameters, part: Sequences) -> tuple[Factor, ...]:
        return tuple(f for _, family, own in self._split(p) for f in family.factors(own, part))

    def collect(self, p: Parameters, sums: Iterator[np.ndarray], part: Sequences) -> Sums:
        return Sums(family.collect(own, sums, part) for _, family, own in self._split(p))

    def maximise(
        self, p: Parameters, statistics: Any, names: Collection[str], prior: Prior, threads: Threads
    ) -> Parameters:
        new: Parameters = {}
        for (prefix, family, own), sums in zip(self._split(p), statistics, strict=True):
            moved = family.maximise(own, sums, _among(names, prefix, family), prior, threads)
            new |= {prefix + name: value for name, value in moved.items()}
        return new

    def floored(self, p: Parameters, names: Collection[str], threads: Threads) -> Parameters:
        return {
            prefix + name: value
            for prefix, family, own in self._split(p)
            for name, value in family.floored(own, _among(names, prefix, family), threads).items()
        }

    def cancellation(self, old: Parameters, new: Parameters) -> float:
        pairs = zip(self._split(old), self._split(new), strict=True)
        return max(family.cancellation(before, after) for (_, family, before), (*_, after) in pairs)

    def reweigh(
        self, old: Parameters, p: Parameters, part: Sequences, weights: np.ndarray, threads: Threads
    ) -> Sums:
        pairs = zip(self._split(old), self._split(p), strict=True)
        return Sums(
            family.reweigh(before, own, part, weights, threads)
            for (_, family, before), (*_, own) in pairs
        )

    def retain(self, statistics: Sums) -> list[Any]:
        return [f.retain(own) for (_, f), own in zip(self._members, statistics, strict=True)]

    def implied(self, p: Parameters, retained: list[Any]) -> Sums:
        pairs = zip(self._split(p), retained, strict=True)
        return Sums(family.implied(own, kept) for (_, family, own), kept in pairs)

    def least_sample(self, n_states: int) -> int:
        return max(family.least_sample(n_states) for _, family in self._members)

    def usual_range(self, deviations: float) -> dict[int, tuple[float, float]]:
        return {at: r for _, f in self._members for at, r in f.usual_range(deviations).items()}

    def points(self, part: Sequences) -> np.ndarray:
        return np.hstack([family.points(part) for _, family in self._members])

    def rough(self, n_states: int, rng: np.random.Generator) -> Parameters:
        return self._merge(lambda family: family.rough(n_states, rng))

    def start(
        self, part: Sequences, memberships: np.ndarray, rng: np.random.Generator, threads: Threads
    ) -> Parameters:
        return self._merge(lambda family: family.start(part, memberships, rng, threads))

    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        assert frames is not None
        frames, members = frames.copy(), list(self._split(p))
        for _, family, own in (members[number] for number in self.order_):
            frames[:, family.places_] = family.draw(own, states, rng, frames)
        return self.own(frames)


def _among(names: Collection[str], prefix: str, family: Emission) -> list[str]:
    return [name for name in family.domains if prefix + name in names]
