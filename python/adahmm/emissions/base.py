"""What a model asks of a family of emissions."""

import copy
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences
from adahmm._data.spread import SAMPLE_FRAMES, Selection, centre_and_spread, even_positions
from adahmm._data.tables import TableReader
from adahmm._support.checks import check_number
from adahmm.emissions.layout import Column, Layout, Places
from adahmm.emissions.outlook import Future, Outlook
from adahmm.emissions.prior import Prior
from adahmm.storage import stored_fields

Parameters = dict[str, np.ndarray]
Domain = Literal["real", "positive", "fraction", "probabilities", "matrix", "angle", "unknown"]
Factor = tuple[Any, ...]
"""A kernel's name, its columns and its arguments: see cpp/bindings/emissions.cpp.

The first axis of an array is the state, except for tied covariances. The rest is hashable.
"""
Threads = tuple[int, bool]

VARIANCE_FLOOR = 1e-6
EMISSION_FLOOR = 1e-6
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

    def some_frames(self) -> np.ndarray:
        places = even_positions(self.counted.n_frames, SAMPLE_FRAMES)
        return self.corpus.frames_at(self.counted.locate(places))


@stored_fields("places_", "labels_", "centre_", "spread_", "shared_floors_", "reader_")
class Emission(BaseEstimator):
    """A family of distributions over some columns. It knows nothing of the chain.

    The model owns the parameters, and passes them in as a dict `p`. The first axis of each is the
    state, unless its name is in `tied`. In a step of EM, `p` has the chain's parameters too. No
    method changes `p`, and only `place` and `learn` change the family: the model calls those on a
    copy.
    """

    domains: Mapping[str, Domain]
    """Each parameter's name and kind. The first is the one that sets the states apart."""
    tied: Collection[str] = ()
    is_discrete = False
    """Whether all values are whole numbers."""
    start_rounds = 1
    """The M-steps that it takes to fit known groups of frames."""

    places_: Places | None = None
    """The columns that it emits; None for all."""
    labels_: tuple[str, ...]
    centre_: np.ndarray
    spread_: np.ndarray
    shared_floors_: tuple[float, float] | None = None
    """Default variance and emission floors, once it is settled on the data of several models."""
    reader_: TableReader | None = None

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)

    def for_model(self) -> "Emission":
        """A copy for one model to place and teach."""
        return copy.copy(self)

    # Columns

    @property
    def named_columns(self) -> tuple[Column, ...] | None:
        """All the columns that it reads, or None if it takes whichever there are."""
        return None

    @property
    def inputs(self) -> tuple[Column, ...]:
        """The columns that it depends on, but does not emit."""
        return ()

    @property
    def reach(self) -> int:
        """How many earlier frames a frame depends on."""
        return 0

    @property
    def reads_labels(self) -> bool:
        """Whether a column may hold text."""
        return False

    def place(self, layout: Layout, free: Places) -> None:
        """Find its columns among those that the chain has left `free`."""
        if not free:
            raise ValueError(f"X has no column left for {self!r}")
        self.places_, self.labels_ = free, tuple(map(layout.label, free))

    def labelled(self) -> dict[int, np.ndarray | None]:
        """By place, the columns that may hold labels, with those that were declared."""
        return {}

    @property
    def width(self) -> int:
        return len(self.places_ or self.centre_)

    @property
    def own_places(self) -> Places:
        return self.places_ or tuple(range(self.width))

    def own(self, frames: np.ndarray) -> np.ndarray:
        """Its columns of some (frames, features)."""
        return frames if self.places_ is None else frames[:, self.places_]

    def _kernel_columns(self) -> tuple[Places, tuple[str, ...]] | None:
        return None if self.places_ is None else (self.places_, self.labels_)

    # Before there are parameters

    def learn(self, training: Training) -> None:
        """Check the arguments and the values, and learn what `rough` and the floors rest on."""
        raise NotImplementedError

    def assume(self, p: Parameters) -> None:
        """In place of `learn`, for a model that has parameters but has seen no data."""
        raise NotImplementedError

    def share(self, variance_floor: float, emission_floor: float) -> None:
        """Keep what has been learnt for every model that is given this family."""
        self.shared_floors_ = (
            self._variance_fraction(variance_floor),
            self._emission_fraction(emission_floor),
        )

    def _variance_fraction(self, given: Any) -> float:
        if given is None:
            return self.shared_floors_[0] if self.shared_floors_ else VARIANCE_FLOOR
        # A variance of exactly zero has no density, so some floor always remains.
        return max(check_number("variance_floor", given), 1e-20)

    def _emission_fraction(self, given: Any) -> float:
        if given is None:
            return self.shared_floors_[1] if self.shared_floors_ else EMISSION_FLOOR
        return check_number("emission_floor", given, 0, 0.99)

    # Parameters

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        return dict.fromkeys(self.domains, (n_states, self.width))

    def conform(self, p: Parameters) -> Parameters:
        """Some of a user's starting values, with the axes that may be left out."""
        return p

    def width_of(self, p: Parameters) -> int:
        """The number of columns that these parameters emit."""
        return np.atleast_2d(p[self.leading[0]]).shape[-1]

    def check(self, p: Parameters) -> None:
        """Refuse values that the family cannot have. `p` may lack some parameters."""
        for name, value in p.items():
            check_domain(name, value, self.domains[name])

    def count(self, p: Parameters) -> dict[str, int]:
        """The number of free values in each parameter."""
        return {name: value.size for name, value in p.items()}

    @property
    def leading(self) -> tuple[str, ...]:
        """The parameters that set the states apart, which `adapt` moves by default."""
        return (next(iter(self.domains)),)

    def expected(self, p: Parameters) -> np.ndarray:
        """(states, its columns) the typical frame of each state; NaN where that is unknown."""
        return p[self.leading[0]]

    def variances(self, p: Parameters) -> np.ndarray:
        """The variance that goes with `expected`; NaN where that is unknown or has no meaning."""
        return np.full(self.expected(p).shape, np.nan)

    def outlook(self, p: Parameters, future: Future) -> Outlook:
        """Its columns' part of a forecast."""
        return future.mix(self.own_places, self.expected(p), self.variances(p))

    def collapsed(self, p: Parameters) -> np.ndarray:
        """(states,) where only a floor keeps the likelihood from growing without bound."""
        return np.zeros(len(p[self.leading[0]]), dtype=bool)

    def windfalls(self, p: Parameters, statistics: Any, counts: np.ndarray) -> np.ndarray:
        """(states,) the nats that states owe to collapsing, given each one's count of frames.

        Less these, the likelihood is as if such a state were as wide as all the data.
        """
        return self.collapsed(p) * counts * (-0.5 * np.log(VARIANCE_FLOOR))

    # The E-step and the M-step

    def factors(self, p: Parameters, part: Sequences) -> tuple[Factor, ...]:
        """The kernels' emission argument."""
        raise NotImplementedError

    def collect(self, p: Parameters, sums: Iterator[np.ndarray], part: Sequences) -> Any:
        """Take the kernels' sums for each of its factors, as statistics that add and scale."""
        return next(sums)

    def maximise(
        self, p: Parameters, statistics: Any, names: Collection[str], prior: Prior, threads: Threads
    ) -> Parameters:
        """New values, within the floors, for the parameters in `names`."""
        raise NotImplementedError

    def floored(self, p: Parameters, names: Collection[str], threads: Threads) -> Parameters:
        """New values for those of the parameters in `names` that lie beyond a floor."""
        raise NotImplementedError

    def cancellation(self, old: Parameters, new: Parameters) -> float:
        """How many times larger than a new variance the sums were that it is a difference of."""
        return 0.0

    def reweigh(
        self, old: Parameters, p: Parameters, part: Sequences, weights: np.ndarray, threads: Threads
    ) -> Any:
        """Like `weigh`, but whatever else is hidden within a state is inferred from `old`."""
        return self.weigh(p, part, weights, threads)

    def retain(self, statistics: Any) -> Any:
        """What `partial_fit` must remember beside the parameters, as arrays or lists of them."""
        return statistics

    def implied(self, p: Parameters, retained: Any) -> Any:
        """Statistics of which `p` is the best fit, from what was retained."""
        return retained

    # Starts and samples

    def least_sample(self, n_states: int) -> int:
        """The frames that it takes to choose starting values."""
        return 48 * n_states

    def usual_range(self, deviations: float) -> dict[int, tuple[float, float]]:
        """By place, the values beyond which a frame is an outlier that a start should see."""
        return {}

    def points(self, part: Sequences) -> np.ndarray:
        """(frames, any) values whose distances show which frames are alike; NaN if missing."""
        return self.own(part.concatenate())

    def rough(self, n_states: int, rng: np.random.Generator) -> Parameters:
        """Parameters under which every state describes all the data."""
        raise NotImplementedError

    def start(
        self, part: Sequences, memberships: np.ndarray, rng: np.random.Generator, threads: Threads
    ) -> Parameters:
        """Parameters for frames with these (frames, states) weights. A state may have none."""
        p = self.rough(memberships.shape[1], rng)
        for _ in range(self.start_rounds):
            statistics = self.weigh(p, part, memberships, threads)
            # The prior stops a state that has few frames from collapsing on them.
            p = p | self.maximise(p, statistics, self.domains, Prior(relevance=1.0), threads)
        return p

    def weigh(self, p: Parameters, part: Sequences, weights: np.ndarray, threads: Threads) -> Any:
        """The statistics of frames whose (frames, states) weights are known."""
        sums = core.native.weighted_statistics(part.data, self.factors(p, part), threads, weights)
        return self.collect(p, iter(sums), part)

    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        """(states, its columns) a frame for each of `states`. `frames` has the other columns."""
        raise NotImplementedError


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


def range_about(family: Emission, deviations: float) -> dict[int, tuple[float, float]]:
    """The `usual_range` of a family whose `centre_` and `spread_` are in the data's own units."""
    reach = deviations * np.sqrt(family.spread_)
    bounds = zip((family.centre_ - reach).tolist(), (family.centre_ + reach).tolist(), strict=True)
    return dict(zip(family.places_ or range(family.width), bounds, strict=False))
