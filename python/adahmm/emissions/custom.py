"""A user's own family, in plain Python."""

import functools
import inspect
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from adahmm._data.sequences import Sequences
from adahmm._support.resources import Threads, require_memory
from adahmm.emissions.base import Domain, Emission, Parameters, Training, emitted, with_inner_axes
from adahmm.emissions.factors import Factor, Table
from adahmm.emissions.marginals import Marginal
from adahmm.emissions.prior import Prior

# The draws from which a state's typical frame is found.
_DRAWS = 4096
# Of a parameter, by its range, to find the slope of the log-density.
_NUDGES = {"unknown": 1e-7, "positive": 1e-5, "fraction": 1e-6}


class Family:
    """The base class of your own family, which describes one column in one state.

    Write `log_density` and `estimate`. Each column gets parameters of its own, which the model
    keeps as (states, columns, ...) arrays. Missing values never reach your methods.

    Attributes:
        joint: Set it to true to describe all the columns together. `x` is then (frames, columns),
            parameters are kept as (states, ...), and a frame that is partly NaN does reach you.
        ranges: "positive" or "fraction" by a parameter's name, so that its intervals stay in range.
        discrete: Set it to true if the values are whole numbers.
    """

    joint = False
    discrete = False
    ranges: Mapping[str, Domain] = {}
    log_density: Any
    """`log_density(x, **parameters)` gives (frames,) values. Its arguments name the parameters."""
    estimate: Any
    """`estimate(x, weights)` gives a dict of the likeliest parameters. The weights add up to 1.

    If it also has an optional argument named like a parameter, it gets that parameter's value
    whenever `update` holds it fixed.
    """
    draw: Any = None
    """`draw(n, rng, **parameters)` gives `n` values. Samples and bootstraps need it."""
    cdf: Any = None
    """`cdf(x, **parameters)` gives the chances of at most `x`. Only model checks need it."""

    def supports(self, x: np.ndarray) -> np.ndarray:
        """Which values are possible. Any other gets an error that names its row and column."""
        return np.isfinite(x)

    def for_model(self) -> Emission:
        """The form in which a model works with it."""
        for method in ("log_density", "estimate"):
            if not callable(getattr(self, method, None)):
                raise ValueError(f"{self!r} needs a method {method}: see adahmm.emissions.Family")
        return Custom(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in vars(self).items())})"


@dataclass(frozen=True)
class WeighedFrames:
    """The statistics of a family that has no sums: the frames themselves."""

    frames: list[np.ndarray]
    weights: list[np.ndarray]
    """(states, frames) for each of `frames`."""
    earlier: Any = 0.0
    """(states, groups) the weight of frames that only the parameters remember."""

    def __add__(self, other: "WeighedFrames") -> "WeighedFrames":
        return WeighedFrames(
            self.frames + other.frames, self.weights + other.weights, self.earlier + other.earlier
        )

    def __mul__(self, factor: float) -> "WeighedFrames":
        return WeighedFrames(self.frames, [w * factor for w in self.weights], self.earlier * factor)

    def is_finite(self) -> bool:
        return all(np.isfinite(weights).all() for weights in self.weights)


class Custom(Emission):
    """Runs a `Family` for each state and each group of columns: one column, or all if joint."""

    pooled_: Parameters
    """(groups, ...) estimates from all the data."""

    def __init__(self, family: Family) -> None:
        self.family = family

    @functools.cached_property
    def domains(self) -> dict[str, Domain]:  # type: ignore[override]
        _, *names = inspect.signature(self.family.log_density).parameters.values()
        if not names or any(name.kind in (name.VAR_POSITIONAL, name.VAR_KEYWORD) for name in names):
            raise ValueError(f"log_density of {self.family!r} must name each parameter after x")
        ranges = self.family.ranges
        if ranges.keys() - {name.name for name in names} or set(ranges.values()) - _NUDGES.keys():
            raise ValueError(f"ranges must give parameters 'positive' or 'fraction', not {ranges}")
        return {name.name: ranges.get(name.name, "unknown") for name in names}

    def _groups(self, values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each group of columns, which frames have a value, and those values."""
        for own in [values] if self.family.joint else values.T:
            is_seen = ~np.isnan(own).reshape(len(own), -1).all(axis=1)
            yield is_seen, own[is_seen]

    def _at(self, state: int, group: int) -> tuple[int, ...]:
        return (state,) if self.family.joint else (state, group)

    def _pick(self, p: Parameters, state: int, group: int) -> Parameters:
        return {name: p[name][self._at(state, group)] for name in self.domains}

    def _values(self, part: Sequences, _: None = None) -> np.ndarray:
        values = emitted(self, part.concatenate()).astype(np.float64)
        for group, (is_seen, x) in enumerate(self._groups(values)):
            is_bad = np.isinf(x) | ~(np.isnan(x) | _as_column(self.family.supports(x), x))
            self._refuse(part, group, is_seen, is_bad, f"{self.family!r} does not support it")
        return values

    def _refuse(
        self, part: Sequences, group: int, is_seen: np.ndarray, is_bad: np.ndarray, reason: str
    ) -> None:
        if not is_bad.any():
            return
        at, *within = np.argwhere(is_bad)[0]
        row, column = np.flatnonzero(is_seen)[at], within[0] if within else group
        index = int(np.searchsorted(part.offsets, row, side="right")) - 1
        value = emitted(self, part.concatenate())[row, column]
        raise ValueError(
            f"{part.name} has the value {value:g} in sequence "
            f"{part.number(index)}, frame {row - part.offsets[index]}, column "
            f"{self.labels_[column]}: {reason}"
        )

    def _log_density(self, x: np.ndarray, own: Parameters) -> np.ndarray:
        with np.errstate(all="ignore"):
            scores = np.asarray(self.family.log_density(x, **own), dtype=np.float64)
        if scores.shape != (len(x),):
            raise ValueError(
                f"log_density of {self.family!r} must give one value for each of the {len(x)} "
                f"frames, not the shape {scores.shape}"
            )
        return scores

    def _estimate(self, x: np.ndarray, weights: np.ndarray, fixed: Parameters) -> Parameters:
        wanted = inspect.signature(self.family.estimate).parameters if fixed else ()
        fixed = {name: value for name, value in fixed.items() if name in wanted}
        with np.errstate(all="ignore"):
            found = self.family.estimate(x, weights / weights.sum(), **fixed)
        if not isinstance(found, Mapping) or found.keys() != self.domains.keys():
            raise ValueError(
                f"estimate of {self.family!r} must give a dict of {list(self.domains)}, "
                f"not {found!r}"
            )
        return {name: np.asarray(found[name], dtype=np.float64) for name in self.domains}

    def learn(self, training: Training) -> None:
        size = training.corpus.n_frames * (3 * training.n_states + 2 * self.width)
        require_memory(8 * size, f"the frames and weights that {self.family!r} learns from")
        list(training.corpus.map(self._values))
        estimates = []
        for group, (_, x) in enumerate(self._groups(emitted(self, training.some_frames()))):
            found = self._estimate(x, np.ones(len(x)), {}) if len(x) else {}
            if not found or not np.isfinite(self._log_density(x, found)).any():
                raise ValueError(
                    f"{self.family!r} has no usable estimate for column {self.labels_[group]}, "
                    f"from {len(x)} of its values: it gives {found}"
                )
            estimates.append(found)
        self.pooled_ = {name: np.stack([each[name] for each in estimates]) for name in self.domains}

    def assume(self, p: Parameters) -> None:
        self.pooled_ = {name: v[:1] if self.family.joint else v[0] for name, v in p.items()}

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        return {name: v.shape for name, v in self.rough(n_states, None).items()}

    def conform(self, p: Parameters) -> Parameters:
        if self.family.joint:
            return p
        return {name: with_inner_axes(value, 2) for name, value in p.items()}

    def width_of(self, p: Parameters) -> int:
        if self.family.joint:
            raise ValueError("from_params needs a joint family in a dict, which names its columns")
        return p[self.leading[0]].shape[1]

    def moments(self, p: Parameters) -> tuple[np.ndarray, np.ndarray]:
        """By simulation, if the family can draw."""
        n_states = len(p[self.leading[0]])
        drawn = np.full((n_states, self.width), np.nan)
        if self.family.draw is not None:
            drawn = self.draw(p, np.repeat(range(n_states), _DRAWS), np.random.default_rng(0), None)
        by_state = drawn.reshape(n_states, -1, self.width)
        return by_state.mean(axis=1), by_state.var(axis=1)

    def factors(self, p: Parameters, part: Sequences) -> tuple[Factor, ...]:
        scores = np.zeros((len(p[self.leading[0]]), part.n_frames), order="F")
        for group, (is_seen, x) in enumerate(self._groups(self._values(part))):
            for state in range(len(scores) if len(x) else 0):
                own = self._log_density(x, self._pick(p, state, group))
                reason = f"log_density of {self.family!r} gives NaN or infinity in state {state}"
                self._refuse(part, group, is_seen, ~(own < np.inf), reason)
                scores[state, is_seen] += own
        return (Table("scores", scores),)

    def collect(self, p: Parameters, sums: Iterator[np.ndarray], part: Sequences) -> WeighedFrames:
        return WeighedFrames([emitted(self, part.concatenate()).astype(np.float64)], [next(sums)])

    def maximise(
        self, p: Parameters, statistics: Any, names: Collection[str], prior: Prior, threads: Threads
    ) -> Parameters:
        new = {name: np.array(p[name], dtype=np.float64) for name in self.domains if name in names}
        counts, weights = self.retain(statistics), np.hstack(statistics.weights)
        fresh = counts - statistics.earlier
        shares = np.divide(fresh, counts, out=np.zeros_like(counts), where=counts > 0)
        shares *= 1 - prior.old_share(counts)
        for group, (is_seen, x) in enumerate(self._groups(np.concatenate(statistics.frames))):
            for state in np.flatnonzero(shares[:, group] > 0).tolist() if new else ():
                old, own = self._pick(p, state, group), weights[state, is_seen]
                moved = self._improve(old, x[own > 0], own[own > 0], new, shares[state, group])
                for name, value in new.items():
                    value[self._at(state, group)] = moved[name]
        return new

    def _improve(
        self,
        old: Parameters,
        x: np.ndarray,
        weights: np.ndarray,
        names: Collection[str],
        share: float,
    ) -> Parameters:
        """Go `share` of the way to the estimate, unless that is unusable or less likely."""
        found = self._estimate(x, weights, {name: old[name] for name in old if name not in names})
        new = old | {name: (1 - share) * old[name] + share * found[name] for name in names}
        with np.errstate(invalid="ignore"):
            gain = (weights * (self._log_density(x, new) - self._log_density(x, old))).sum()
        return new if 0 <= gain < np.inf else old

    def gradient(self, p: Parameters, statistics: Any) -> Parameters:
        """By central differences of the weighted log-densities."""
        found, weights = (
            {n: np.zeros(p[n].shape) for n in self.domains},
            np.hstack(statistics.weights),
        )
        for group, (is_seen, x) in enumerate(self._groups(np.concatenate(statistics.frames))):
            for state, shares in enumerate(weights[:, is_seen]):
                own, values = self._pick(p, state, group), x[shares > 0]
                for name, at in ((n, at) for n in own for at in np.ndindex(own[n].shape)):
                    domain, step = self.domains[name], np.zeros(own[name].shape)
                    step[at] = _NUDGES[domain] * (abs(own[name][at]) or 1e-3)
                    up, down = (
                        self._log_density(values, own | {name: own[name] + sign * step})
                        for sign in (1, -1)
                    )
                    slope = (shares[shares > 0] * (up - down)).sum() / (2 * step[at])
                    found[name][self._at(state, group) + at] = slope
        return found

    def marginals(self, p: Parameters, part: Sequences) -> list[Marginal]:
        if self.family.cdf is None or self.family.joint:
            raise ValueError(
                f"model checks need a family of one column with a method cdf(x, ...), "
                f"which {self.family!r} is not"
            )
        means = self.moments(p)[0]

        def below(group: int, x: np.ndarray) -> np.ndarray:
            x = np.nan_to_num(np.floor(x[:, 0]) if self.family.discrete else x[:, 0])
            each = (self._pick(p, state, group) for state in range(len(means)))
            return np.column_stack([self.family.cdf(x, **own) for own in each])

        each = (
            Marginal.of_cdf(functools.partial(below, at), own) for at, own in enumerate(means.T)
        )
        return [own._replace(is_discrete=self.family.discrete) for own in each]

    def floored(self, p: Parameters, names: Collection[str], threads: Threads) -> Parameters:
        return {}

    def retain(self, statistics: WeighedFrames) -> np.ndarray:
        weights, groups = np.hstack(statistics.weights), self._groups(np.vstack(statistics.frames))
        counts = np.stack([weights[:, is_seen].sum(axis=1) for is_seen, _ in groups], axis=1)
        return counts + statistics.earlier

    def implied(self, p: Parameters, retained: np.ndarray) -> WeighedFrames:
        return WeighedFrames([], [], retained)

    def rough(self, n_states: int, rng: np.random.Generator | None) -> Parameters:
        each = {name: v if self.family.joint else v[None] for name, v in self.pooled_.items()}
        return {name: np.repeat(value, n_states, axis=0) for name, value in each.items()}

    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        if self.family.draw is None:
            raise ValueError(f"{self.family!r} needs a method draw(n, rng, ...) to give samples")
        drawn = np.empty((len(states), self.width))
        for state in np.unique(states):
            rows = np.flatnonzero(states == state)
            for group in range(1 if self.family.joint else self.width):
                columns = slice(None) if self.family.joint else group
                drawn[rows, columns] = self.family.draw(
                    len(rows), rng, **self._pick(p, state, group)
                )
        return drawn


def _as_column(flags: Any, x: np.ndarray) -> np.ndarray:
    """Flags for each value of `x`, from those or from flags for each frame."""
    flags = np.asarray(flags, dtype=bool)
    return flags[:, None] if flags.ndim < x.ndim else flags
