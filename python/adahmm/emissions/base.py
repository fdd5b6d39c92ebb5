"""The protocol of a family of emissions."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences
from adahmm._data.spread import (
    SAMPLE_FRAMES,
    Selection,
    centre_and_spread,
    even_positions,
    resolutions,
)
from adahmm._data.tables import TableReader
from adahmm._support.checks import check_number
from adahmm._support.resources import Threads
from adahmm.emissions.factors import Factor, KernelColumns
from adahmm.emissions.forecasts import Forecast, Future
from adahmm.emissions.layout import Layout, Places, Reads
from adahmm.emissions.marginals import Marginal
from adahmm.emissions.prior import Prior
from adahmm.storage import stored_fields

Parameters = dict[str, np.ndarray]
Domain = Literal["real", "positive", "fraction", "probabilities", "matrix", "angle", "unknown"]
Masks = dict[str, Any]
"""For some parameters, Booleans that broadcast to their shapes."""
Ranges = dict[int, tuple[float, float]]

# Deviations from the centre, beyond which a value is an outlier.
FAR = 20
VARIANCE_FLOOR = 1e-6
# A variance this near its floor is on it, but for rounding.
ON_FLOOR = 1 + 1e-6


class Training(NamedTuple):
    """The data of a fit, before there are any parameters."""

    corpus: Corpus
    counted: Selection
    """The frames whose weight is not zero."""
    n_states: int
    given: Mapping[str, np.ndarray]
    """The starting values that are not to be found from the data."""
    threads: Threads
    is_search: bool = False
    """Whether many starts will be tried, of which some would close in on a rounded value."""

    def some_frames(self) -> np.ndarray:
        places = even_positions(self.counted.n_frames, SAMPLE_FRAMES)
        return self.corpus.frames_at(self.counted.locate(places))


@stored_fields(
    "places_", "labels_", "centre_", "spread_", "resolution_", "shared_floors_", "reader_"
)
class Emission(BaseEstimator, ABC):
    """A family of distributions over some columns. It knows nothing of the chain.

    A family sets `domains` and writes the abstract methods. The others have defaults, which suit
    parameters of the shape (states, columns). `Columnwise` writes most of the abstract ones.

    The model owns the parameters, and passes them in as a dict `p`, which may hold the chain's too.
    The first axis of each is the state, unless its name is in `tied`. No method changes `p`. Only
    `place`, `learn`, `assume` and `share` change the family, and a model calls those on a copy.
    """

    domains: Mapping[str, Domain]
    """Each parameter's name, and the values that it may take."""
    tied: Collection[str] = ()
    is_discrete = False
    """Whether all values are whole numbers."""
    _usual_emission_floor = 1e-6
    _start_rounds = 1
    """The M-steps that it takes to fit known groups of frames."""

    places_: Places | None = None
    """The columns that it emits; None for all."""
    labels_: tuple[str, ...]
    centre_: np.ndarray
    spread_: np.ndarray
    resolution_: Any = 0.0
    """The step to which each column is rounded, if a search is to respect that, or else 0."""
    shared_floors_: tuple[float, float] | None = None
    """Default variance and emission floors, once it is settled on the data of several models."""
    reader_: TableReader | None = None

    @abstractmethod
    def learn(self, training: Training) -> None:
        """Check the arguments and the values, and learn what `rough` and the floors rest on."""

    @abstractmethod
    def assume(self, p: Parameters) -> None:
        """In place of `learn`, for a model that has parameters but has seen no data."""

    @abstractmethod
    def rough(self, n_states: int, rng: np.random.Generator) -> Parameters:
        """Parameters under which every state describes all the data."""

    @abstractmethod
    def factors(self, p: Parameters, part: Sequences) -> tuple[Factor, ...]:
        """The log-density, in the form that the kernels evaluate and sum statistics for."""

    @abstractmethod
    def maximise(
        self, p: Parameters, statistics: Any, names: Collection[str], prior: Prior, threads: Threads
    ) -> Parameters:
        """The M-step: new values, within the floors, for the parameters in `names`."""

    @abstractmethod
    def gradient(self, p: Parameters, statistics: Any) -> Parameters:
        """The score: the log-likelihood's derivative by each entry, from an E-step under `p`.

        Entries count as unrelated, though they be probabilities or in a symmetric matrix.
        """

    @abstractmethod
    def marginals(self, p: Parameters, part: Sequences) -> list[Marginal]:
        """The distribution of each of its columns, at each frame of `part`."""

    @abstractmethod
    def floored(self, p: Parameters, names: Collection[str], threads: Threads) -> Parameters:
        """New values for those of the parameters in `names` that lie beyond a floor."""

    @abstractmethod
    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        """(states, its columns) a frame for each of `states`. `frames` has the other columns."""

    # Columns

    @property
    def reads(self) -> Reads:
        return Reads()

    @property
    def width(self) -> int:
        return len(self.places_ or self.centre_)

    def place(self, layout: Layout, free: Places) -> None:
        """Find its columns among those that the chain has left `free`."""
        if not free:
            raise ValueError(f"X has no column left for {self!r}")
        self.places_, self.labels_ = free, tuple(map(layout.label, free))

    # Parameters

    @property
    def leading(self) -> tuple[str, ...]:
        """The parameters that set the states apart, which `adapt` moves by default."""
        return (next(iter(self.domains)),)

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        return dict.fromkeys(self.domains, (n_states, self.width))

    def conform(self, p: Parameters) -> Parameters:
        """Some of a user's starting values, with the axes that may be left out."""
        return p

    def width_of(self, p: Parameters) -> int:
        """The number of columns that these parameters emit."""
        return np.atleast_2d(p[self.leading[0]]).shape[-1]

    def check(self, p: Parameters) -> None:
        """Refuse values that the family cannot have. `p` holds some of its own parameters."""
        for name, value in p.items():
            check_domain(name, value, self.domains[name])

    def held(self, p: Parameters) -> Masks:
        """The entries that no fit estimates. Probabilities of zero need no mention."""
        return {}

    def input_centres(self, p: Parameters) -> Parameters:
        """By the name of any coefficients, the (inputs,) usual values of what they multiply."""
        return {}

    def unseen(self, p: Parameters, retained: Any) -> Masks:
        """The entries for which the training data had no use, by what `retain` kept of it."""
        return {}

    def share(self, variance_floor: float, emission_floor: float) -> None:
        """Keep what has been learnt for every model that is given this family."""
        self.shared_floors_ = (
            self._variance_fraction(variance_floor),
            self._emission_fraction(emission_floor),
        )

    # The distribution

    def moments(self, p: Parameters) -> tuple[np.ndarray, np.ndarray]:
        """(states, its columns) means and variances; NaN where unknown or without meaning."""
        means = p[self.leading[0]]
        return means, np.full(means.shape, np.nan)

    def forecast(self, p: Parameters, future: Future) -> Forecast:
        """Its columns' part of a forecast."""
        return future.mix(emitted_places(self), *self.moments(p))

    def collapsed(self, p: Parameters) -> np.ndarray:
        """(states,) where only a floor keeps the likelihood from growing without bound."""
        return np.zeros(len(p[self.leading[0]]), dtype=bool)

    def collapse_penalties(self, p: Parameters, statistics: Any, counts: np.ndarray) -> np.ndarray:
        """(states,) the nats that states owe to collapsing, given each one's count of frames.

        Less these, the likelihood is as if such a state were as wide as all the data.
        """
        return self.collapsed(p) * counts * (-0.5 * np.log(VARIANCE_FLOOR))

    # Sufficient statistics

    def collect(self, p: Parameters, sums: Iterator[np.ndarray], part: Sequences) -> Any:
        """Take the kernels' sums for each of its factors, as statistics that add and scale."""
        return next(sums)

    def weigh(
        self,
        p: Parameters,
        part: Sequences,
        weights: np.ndarray,
        threads: Threads,
        old: Parameters | None = None,
    ) -> Any:
        """The statistics of frames whose (frames, states) weights are known.

        Whatever else is hidden within a state is inferred from `old`, if that is given.
        """
        sums = core.native.weighted_statistics(part, self.factors(p, part), threads, weights)
        return self.collect(p, iter(sums), part)

    def cancellation(self, old: Parameters, new: Parameters) -> float:
        """How many times larger than a new variance the sums were that it is a difference of."""
        return 0.0

    def retain(self, statistics: Any) -> Any:
        """What `partial_fit` must remember beside the parameters, as arrays or lists of them."""
        return statistics

    def implied(self, p: Parameters, retained: Any) -> Any:
        """Statistics of which `p` is the best fit, from what was retained."""
        return retained

    # Starting values

    def least_sample(self, n_states: int) -> int:
        """The frames that it takes to choose starting values."""
        return 48 * n_states

    def usual_ranges(self) -> Ranges:
        """By place, the values beyond which a frame is an outlier that a start should see."""
        return {}

    def points(self, part: Sequences) -> np.ndarray:
        """(frames, any) values whose distances show which frames are alike; NaN if missing."""
        return emitted(self, part.concatenate())

    def start(
        self, part: Sequences, memberships: np.ndarray, rng: np.random.Generator, threads: Threads
    ) -> Parameters:
        """Parameters for frames with these (frames, states) weights. A state may have none."""
        p = self.rough(memberships.shape[1], rng)
        for _ in range(self._start_rounds):
            statistics = self.weigh(p, part, memberships, threads)
            # The prior stops a state that has few frames from collapsing on them.
            p = p | self.maximise(p, statistics, self.domains, Prior(relevance=1.0), threads)
        return p

    # For subclasses

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)  # with what it has learnt, so that `shared` outlives a clone

    def _kernel_columns(self) -> KernelColumns | None:
        return None if self.places_ is None else KernelColumns(self.places_, self.labels_)

    def _variance_fraction(self, given: Any) -> float:
        if given is None:
            return self.shared_floors_[0] if self.shared_floors_ else VARIANCE_FLOOR
        # A variance of exactly zero has no density, so some floor always remains.
        return max(check_number("variance_floor", given), 1e-20)

    def _find_resolution(self, training: Training, given_floor: Any) -> None:
        self.__dict__.pop("resolution_", None)
        if training.is_search and given_floor is None:
            steps = resolutions(emitted(self, training.some_frames()))
            if steps.any():
                self.resolution_ = steps

    def _rounded(self, least_variances: np.ndarray) -> np.ndarray:
        """Any narrower, a Gaussian would make one rounded value more than certain."""
        return np.maximum(least_variances, self.resolution_**2 / (2 * np.pi))

    def _emission_fraction(self, given: Any) -> float:
        if given is None:
            return self.shared_floors_[1] if self.shared_floors_ else self._usual_emission_floor
        return check_number("emission_floor", given, 0, 0.99)


def emitted_places(family: Emission) -> Places:
    return family.places_ or tuple(range(family.width))


def emitted(family: Emission, frames: np.ndarray) -> np.ndarray:
    """The family's columns of some (frames, features)."""
    return frames if family.places_ is None else frames[:, family.places_]


def gradient_of_shares(probabilities: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """That of `counts * log(probabilities)`."""
    return counts / np.where(probabilities > 0, probabilities, np.inf)


def with_inner_axes(value: np.ndarray, rank: int) -> np.ndarray:
    """`value` with at least `rank` axes. New ones, of length 1, come after the states'."""
    return np.expand_dims(value, tuple(range(1, 1 + rank - value.ndim))) if value.ndim else value


def check_domain(name: str, value: np.ndarray, domain: Domain) -> None:
    if domain == "probabilities":
        core.native.check_distributions(value, name)
        return
    is_valid, needed = np.isfinite(value), "finite"
    if domain == "positive":
        is_valid, needed = is_valid & (value > 0), "positive and finite"
    elif domain == "fraction":
        is_valid, needed = (value >= 0) & (value <= 1), "from 0 to 1"
    if not is_valid.all():
        at = np.argwhere(~is_valid)[0].tolist()
        raise ValueError(f"{name} must be {needed}, but {name}{at} is {value[tuple(at)]}")


def own_centre_and_spread(
    training: Training, places: Sequence[int] | None
) -> tuple[np.ndarray, np.ndarray]:
    """Rough medians and variances of some columns, or of all."""
    centre, spread = centre_and_spread(training.corpus, training.counted, places)
    if min(spread.tolist()) < 1e-250:
        raise ValueError(f"X has a variance of {spread.min():g}, which is too small to use")
    return centre, spread


def range_about(family: Emission, deviations: float = FAR) -> Ranges:
    """The `usual_ranges` of a family whose `centre_` and `spread_` are in the data's own units."""
    reach = deviations * np.sqrt(family.spread_)
    bounds = zip((family.centre_ - reach).tolist(), (family.centre_ + reach).tolist(), strict=True)
    return dict(zip(emitted_places(family), bounds, strict=False))
