"""Stays with a distribution of their own: a hidden semi-Markov model.

The kernels see a sparse plain chain over (age, state), where the age is the frames that a stay has
lasted. Every age of a state shares its emission. The last age can repeat, so no stay is too long.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from adahmm import core
from adahmm._data.sequences import Sequences
from adahmm._support.resources import require_memory
from adahmm.emissions.base import Domain, Masks, Parameters, gradient_of_shares
from adahmm.emissions.prior import LEAST_PROBABILITY, Prior
from adahmm.kernels import CompressedRows, KernelChain
from adahmm.models.chains.plain import PlainChain
from adahmm.models.statistics import Statistics
from adahmm.storage import stored

# Each family's number of parameters, and the ratio of its chances of d + 1 and of d frames, as a
# logarithm. The chances themselves would lose their digits where a family nears its limit.
_FAMILIES: dict[str, tuple[int, Callable[..., np.ndarray]]] = {
    "gamma": (2, lambda d, mean, shape: (shape - 1) * np.log1p(1 / d) - shape / mean),
    "negative-binomial": (
        2,
        lambda d, mean, shape: np.log((d - 1 + shape) / (mean + shape) * mean / d),
    ),
    "poisson": (1, lambda d, mean: np.log(mean / d)),
}
DURATIONS = (*_FAMILIES, "free")
# The default max_duration: this many of the longest mean stay, within bounds that limit the cost.
_MEAN_STAYS, _FEWEST_AGES, _USUAL_AGES = 3, 8, 500
_MOST_CELLS = 10**9  # frames times states times ages, beyond the usual ages
_LEAST_LAST_HAZARD = 1e-6
_NUDGE = 1e-6  # of a parameter's logarithm, to find the slope


@stored("DurationChain")
@dataclass
class DurationChain(PlainChain):
    """`transmat` says where a stay leads, and `duration_probs` how long it lasts."""

    is_plain: ClassVar[bool] = False
    domains: ClassVar[Mapping[str, Domain]] = {**PlainChain.domains, "duration_probs": "unknown"}

    family: str
    max_duration: int | None

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        ages = self.max_duration or _USUAL_AGES
        require_memory(2000 * ages * n_states, f"a max_duration of {ages}")
        return super().shapes(n_states) | {"duration_probs": (n_states, ages + 1)}

    def accept(self, given: Mapping[str, np.ndarray]) -> None:
        if (chances := given.get("duration_probs")) is not None:
            core.native.check_distributions(chances, "duration_probs")
            self.max_duration = self.max_duration or max(chances.shape[-1] - 1, 1)

    def relax(self, transitions: np.ndarray) -> np.ndarray:
        return 0.1 * _switches(transitions) + 0.9 * np.eye(len(transitions))

    def start(self, plain: Parameters, lengths: np.ndarray) -> Parameters:
        switches, longest = _switches(plain["transmat"]), int(lengths.max())
        leaving = np.clip(1 - plain["transmat"].diagonal(), 1 / (longest + 1), 0.99)
        wanted = _MEAN_STAYS / leaving.min(initial=1, where=switches.diagonal() == 0)
        most = max(_USUAL_AGES, _MOST_CELLS // (lengths.sum() * len(switches)))
        ages = self.max_duration or min(int(np.clip(wanted, _FEWEST_AGES, most)), longest)
        # The plain chain's stays are geometric, which not every family can be.
        visits = (1 - leaving[:, None]) ** np.arange(ages)
        visits[:, -1] /= leaving
        chances = np.array(
            [
                self._fit(own * hazard, own * (1 - hazard), np.full(ages, hazard))
                for own, hazard in zip(visits, leaving, strict=True)
            ]
        )
        return plain | {"transmat": switches, "duration_probs": chances}

    def typical(self, p: Parameters) -> np.ndarray:
        leave, _ = _hazards(p["duration_probs"])
        survival = _survival(p["duration_probs"])[:, :-1]
        survival[:, -1] /= np.maximum(leave[:, -1], LEAST_PROBABILITY)
        leaving = 1 / survival.sum(axis=1)
        return leaving[:, None] * _switches(p["transmat"]) + np.diag(1 - leaving)

    def moves_into(self, p: Parameters, frames: np.ndarray) -> None:
        return None

    def held(self, p: Parameters) -> Masks:
        is_final = _switches(p["transmat"]).diagonal()[:, None] > 0
        return {"transmat": np.eye(len(is_final), dtype=bool), "duration_probs": is_final}

    def coordinates(self, p: Parameters, is_held: np.ndarray) -> "FamilyCoordinates | None":
        """Those of `duration_probs`, unless its entries are free."""
        if self.family not in _FAMILIES:
            return None
        return FamilyCoordinates(self.family, p["duration_probs"], ~is_held[:, 0])

    def gradient(self, p: Parameters, statistics: Statistics) -> Parameters:
        """A stay ends at age a with the chance c[a] / S[a], and goes on with S[a + 1] / S[a]."""
        leaves, stays = np.pad(statistics.chain, [(0, 0), (0, 0), (0, 1)]).swapaxes(0, 1)
        chances, powers = p["duration_probs"], np.roll(stays, 1, axis=1) - leaves - stays
        of_survival = gradient_of_shares(_survival(chances), powers).cumsum(axis=1)
        own = gradient_of_shares(chances, leaves) + of_survival
        return super().gradient(p, statistics) | {"duration_probs": own}

    def doubts(self, p: Parameters) -> list[str]:
        chances, can_end = p["duration_probs"], _switches(p["transmat"]).diagonal() == 0
        if not (states := np.flatnonzero(can_end & (chances[:, -1] > 0.5)).tolist()):
            return []
        return [
            f"most stays in the states {states} outlast max_duration={chances.shape[1] - 1}, "
            "beyond which their lengths are geometric: raise it, if the sequences are long enough"
        ]

    def for_kernels(self, p: Parameters, part: Sequences) -> KernelChain:
        """Each (age, state) has an entry for every other state's first age, then its next age."""
        switches, (leave, stay) = _switches(p["transmat"]), _hazards(p["duration_probs"])
        states, ages = leave.shape
        is_final = switches.diagonal() > 0
        leave[is_final], stay[is_final] = 0, 1
        values = np.dstack([leave.T[..., None] * switches, stay.T])
        targets = np.empty(values.shape, np.int64)
        targets[..., :-1] = np.arange(states)
        targets[..., -1] = np.minimum(np.arange(1, ages + 1), ages - 1)[
            :, None
        ] * states + np.arange(states)
        firsts = np.arange(0, values.size + 1, states + 1)
        rows = CompressedRows(values.ravel(), targets.ravel(), firsts)
        start = np.pad(p["startprob"], (0, (ages - 1) * states))
        return KernelChain(
            start, [rows], False, np.tile(np.arange(states), ages), part.known_states
        )

    def collect(
        self, p: Parameters, starts: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, Any]:
        states = len(p["startprob"])
        counts = counts.reshape(-1, states, states + 1)
        switches, stays = counts[..., :-1], counts[..., -1]
        by_age = np.stack([switches.sum(axis=2).T, stays.T], axis=1)
        return starts[:states], switches.sum(axis=0) + np.diag(stays.sum(axis=0)), by_age

    def maximise(
        self, p: Parameters, statistics: Statistics, names: Collection[str], prior: Prior
    ) -> Parameters:
        switches = _switches(p["transmat"])
        moves = replace(statistics, transitions=statistics.transitions * (switches > 0))
        new = super().maximise(p | {"transmat": switches}, moves, names, prior)
        if "duration_probs" in names:
            chances = new["duration_probs"] = p["duration_probs"].copy()
            hazards = _hazards(chances)[0]
            for state, (leaves, stays) in enumerate(statistics.chain):
                if leaves.sum() > prior.least_count:
                    chances[state] = self._fit(leaves, stays, hazards[state])
        return new

    def _fit(self, leaves: np.ndarray, stays: np.ndarray, old_hazards: np.ndarray) -> np.ndarray:
        """The likeliest distribution, given how many stays ended and went on at each age."""
        if self.family in _FAMILIES:
            logs = _fit_family(self.family, leaves, stays)
            chances = np.exp(_log_chances(self.family, len(leaves), logs[None])[0])
        else:
            visits = leaves + stays
            hazards = np.divide(leaves, visits, out=old_hazards.copy(), where=visits > 0)
            chances = np.append(hazards, 1) * np.append(1, np.cumprod(1 - hazards))
        return np.maximum(chances, LEAST_PROBABILITY)

    def draw(self, p: Parameters, n: int, rng: np.random.Generator, frames: Any) -> np.ndarray:
        states = super().draw(p | {"transmat": _switches(p["transmat"])}, n, rng, None)
        chances = p["duration_probs"]
        lengths = 1 + core.native.draw(chances, states, rng.random(n))
        last_hazards = np.maximum(_hazards(chances)[0][:, -1], 1e-15)
        lengths += (lengths == chances.shape[1]) * (rng.geometric(last_hazards[states]) - 1)
        ends = np.cumsum(np.minimum(lengths, n))
        return states[np.searchsorted(ends, np.arange(n), side="right")]


class FamilyCoordinates:
    """The logarithms of a family's parameters, for the states that are `is_free`."""

    def __init__(self, family: str, chances: np.ndarray, is_free: np.ndarray) -> None:
        self._family, self._chances, self._is_free = family, chances, is_free
        own = chances[is_free]
        each = zip(own[:, :-1], _survival(own)[:, 1:], strict=True)
        self.origin = np.array([_fit_family(family, *both) for both in each]).ravel()
        self.is_bounded = np.ones(len(self.origin), bool)

    def _logs(self, point: np.ndarray, shift: Any = 0) -> np.ndarray:
        logs = point.reshape(self._is_free.sum(), -1) + shift
        return _log_chances(self._family, self._chances.shape[1] - 1, logs)

    def values(self, point: np.ndarray) -> np.ndarray:
        """As a change, since the origin is found again only to some digits."""
        chances = self._chances.copy()
        own = chances[self._is_free] * np.exp(
            (self._logs(point) - self._logs(self.origin)).clip(max=600)
        )
        chances[self._is_free] = np.maximum(own / own.sum(axis=1, keepdims=True), LEAST_PROBABILITY)
        return chances

    def gradient(self, point: np.ndarray, value: np.ndarray, of_value: np.ndarray) -> np.ndarray:
        pulls, nudge = (value * of_value)[self._is_free], 1e-4
        shifts = nudge * np.eye(_FAMILIES[self._family][0])
        slopes = [(self._logs(point, s) - self._logs(point, -s)) / (2 * nudge) for s in shifts]
        return np.einsum("sa,ksa->sk", pulls, slopes).ravel()


def _switches(transmat: np.ndarray) -> np.ndarray:
    """Where a stay leads. A state that cannot be left leads to itself."""
    others = transmat * (1 - np.eye(len(transmat)))
    others += np.diag(~others.any(axis=1))
    return others / others.sum(axis=1, keepdims=True)


def _survival(chances: np.ndarray) -> np.ndarray:
    return np.cumsum(chances[:, ::-1], axis=1)[:, ::-1]


def _hazards(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(states, ages) chances of leaving and of staying."""
    survival = _survival(chances)
    is_reached = survival[:, :-1] > 0
    reached = np.where(is_reached, survival[:, :-1], 1)
    return np.where(is_reached, chances[:, :-1] / reached, 1), survival[:, 1:] / reached


def _log_chances(family: str, ages: int, logs: np.ndarray) -> np.ndarray:
    """(trials, ages + 1), for (trials, count) logarithms of the parameters."""
    steps = _FAMILIES[family][1](np.arange(1.0, ages + 1), *np.exp(logs).T[..., None])
    # Past the last age, the weights go on falling at the rate that they have there.
    fall = np.minimum(steps[:, -1], -_LEAST_LAST_HAZARD)
    steps[:, -1] = fall - np.log(-np.expm1(fall))
    weights = np.hstack([np.zeros((len(logs), 1)), steps.cumsum(axis=1)])
    weights -= weights.max(axis=1, keepdims=True)
    return weights - np.log(np.exp(weights).sum(axis=1, keepdims=True))


def _fit_family(family: str, leaves: np.ndarray, stays: np.ndarray) -> np.ndarray:
    """The logarithms of its likeliest parameters."""
    from scipy.optimize import minimize

    count, total = _FAMILIES[family][0], leaves.sum() + stays.sum()
    stencil = _NUDGE * np.vstack([np.zeros(count), np.eye(count), -np.eye(count)])

    def losses(logs: np.ndarray) -> np.ndarray:
        own = _log_chances(family, len(leaves), logs)
        survival = np.logaddexp.accumulate(own[:, ::-1], axis=1)[:, ::-1]
        return -((own - survival)[:, :-1] @ leaves + np.diff(survival) @ stays) / total

    def loss_and_slope(logs: np.ndarray) -> tuple[float, np.ndarray]:
        found = losses(logs + stencil)
        return found[0], (found[1 : 1 + count] - found[1 + count :]) / (2 * _NUDGE)

    mean = min(np.log(total / leaves.sum()), 12)
    guesses = np.array([(mean, shape)[:count] for shape in range(-2, 9, 2)])
    found = minimize(
        loss_and_slope,
        guesses[losses(guesses).argmin()],
        jac=True,
        method="L-BFGS-B",
        bounds=[(-12, 14)] * count,
        options={"ftol": 1e-13, "gtol": 1e-9},
    )
    return np.asarray(found.x)
