"""Entries that are held fixed, parameters that states share, and a stationary start."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from adahmm._support.checks import as_floats, check_choice
from adahmm.emissions.base import Domain, Parameters, check_domain
from adahmm.emissions.prior import LEAST_PROBABILITY
from adahmm.models.chains.durations import DurationChain
from adahmm.models.chains.plain import long_run_shares
from adahmm.models.model import Model, in_order

ARGUMENTS = {"start": "free", "start_on": None, "fixed": None, "tied": None, "id_column": None}
"""An HMM's arguments for the analysis of one set of data, with their defaults."""


class Constraints(NamedTuple):
    fixed: Mapping[str, np.ndarray] = {}
    """In each parameter's shape, with NaN where an entry is free."""
    tied: Mapping[str, np.ndarray] = {}
    """(states,) the first state that has the same value as each."""
    is_stationary: bool = False

    @classmethod
    def of(cls, start: Any, fixed: Any, tied: Any, model: Model, allowed: np.ndarray) -> Self:
        """From an HMM's arguments. `allowed` are its transitions."""
        is_stationary = check_choice("start", start, ("free", "stationary")) == "stationary"
        own = cls(_read_fixed(fixed, model, len(allowed)), _read_tied(tied, model, len(allowed)))
        for name in own.fixed.keys() & own.tied.keys():
            if not np.array_equal(own.fixed[name], own.fixed[name][own.tied[name]], True):
                raise ValueError(f"states that share their {name} have different fixed values")
        if "transmat" in own.tied and (allowed != allowed[own.tied["transmat"]]).any():
            raise ValueError("states that share their transmat must have the same topology")
        if "transmat" in own.fixed:
            if (own.fixed["transmat"][~allowed] > 0).any():
                raise ValueError("fixed has a move in transmat that topology does not allow")
            allowed = allowed & (own.fixed["transmat"] != 0)
        if is_stationary:
            _require_stationary(model, own.fixed, allowed)
        return own._replace(is_stationary=is_stationary)

    @property
    def whole(self) -> Parameters:
        """The parameters that have no free entry."""
        return {name: v for name, v in self.fixed.items() if not np.isnan(v).any()}

    @property
    def suit_em(self) -> bool:
        """Whether the M-step can keep them exactly."""
        return not (self.tied or self.is_stationary or len(self.whole) < len(self.fixed))

    @property
    def treat_states_alike(self) -> bool:
        """Whether the states could be numbered in any order."""
        fixed = self.fixed.values()
        are_alike = all(np.array_equal(v[1:], v[:-1], equal_nan=True) for v in fixed)
        is_of_chain = {*self.fixed} & {"transmat", "transition_slopes"}
        return are_alike and not is_of_chain and not any(map(np.any, self.tied.values()))

    def roles(self, order: np.ndarray) -> bytes:
        """The same for any two orders of the states that leave each with the same constraints."""
        own = [in_order(n, v, order) for n, v in self.fixed.items() if len(v) == len(order)]
        own += [firsts[order, None] == firsts[order] for firsts in self.tied.values()]
        if "start_slopes" in self.fixed:
            own.append(order == 0)  # the reference
        return b"".join(each.tobytes() for each in own)

    def only(self, names: Collection[str]) -> Self:
        fixed, tied = ({n: v for n, v in each.items() if n in names} for each in self[:2])
        return self._replace(fixed=fixed, tied=tied)

    def impose(
        self, p: Parameters, domains: Mapping[str, Domain], counts: Any = None
    ) -> Parameters:
        """Values near `p` that meet them, for those parameters that must change.

        `counts` (..., states) weigh the states that share a value. Its leading axes are also those
        of each parameter.
        """
        new = {}
        for name in self.tied.keys() & p.keys():
            new[name] = _pooled(p[name], self.tied[name], counts, domains[name])
        for name in self.fixed.keys() & p.keys():
            new[name] = _with_fixed(new.get(name, p[name]), self.fixed[name], domains[name])
        if self.is_stationary:
            shares = long_run_shares((p | new)["transmat"]).mean(axis=-2)
            new["startprob"] = np.maximum(shares, LEAST_PROBABILITY)
        return new


def refuse_arguments(hmm: Any, purpose: str) -> None:
    for name, default in ARGUMENTS.items():
        if (value := getattr(hmm, name)) is not None and not (default and value == default):
            raise ValueError(f"an HMM with {name}= cannot be used {purpose}")


def _pooled(value: np.ndarray, firsts: np.ndarray, counts: Any, domain: Domain) -> Any:
    counts = np.ones(len(firsts)) if counts is None else counts + 1e-300
    shares = (firsts[:, None] == firsts) * counts[..., None, :]
    shares /= shares.sum(axis=-1, keepdims=True)
    flat = value.reshape(*counts.shape, -1)
    pooled = np.einsum(
        "...ij,...jk->...ik", shares, np.exp(1j * flat) if domain == "angle" else flat
    )
    return (np.angle(pooled) if domain == "angle" else pooled).reshape(value.shape)


def _with_fixed(value: np.ndarray, fixed: np.ndarray, domain: Domain) -> np.ndarray:
    is_free = np.isnan(fixed)
    if domain == "probabilities":
        room = np.maximum(1 - np.nansum(fixed, axis=-1, keepdims=True), 0)
        value = value * room / np.maximum((value * is_free).sum(axis=-1, keepdims=True), 1e-300)
    new = np.where(is_free, value, fixed)
    # Free covariances shrink, and free variances grow, until each matrix is valid again.
    for _ in range(64 * (domain == "matrix")):
        is_bad = np.linalg.eigvalsh(new)[..., :1, None] <= 0
        if not is_bad.any():
            break
        new = np.where(is_bad & is_free, new * np.where(np.eye(new.shape[-1]), 1.25, 0.7), new)
    return new


def _require_name(argument: str, name: Any, names: Collection[str]) -> None:
    if not isinstance(name, str) or name not in names:
        raise ValueError(f"{argument} takes names from {list(names)}, not {name!r}")


def _read_fixed(fixed: Any, model: Model, n_states: int) -> Parameters:
    if fixed is None:
        return {}
    if not isinstance(fixed, Mapping):
        raise ValueError(f"fixed must be a dict of values, with NaN for those left free: {fixed!r}")
    shapes, found = model.shapes(n_states), {}
    shapes.pop("duration_probs", None)
    for name, given in fixed.items():
        _require_name("fixed", name, shapes)
        value, shape, domain = as_floats(name, given), shapes[name], model.domains[name]
        if value.ndim and name in model.emission.domains:
            value = model.emission.conform({name: value})[name]
        if value.ndim and (value.ndim != len(shape) or any(map(_differ, value.shape, shape))):
            raise ValueError(f"fixed needs a number for {name}, or the shape {shape}: {given!r}")
        is_number, value = not value.ndim, np.broadcast_to(value, shape).copy()
        if is_number and name in ("transition_slopes", "start_slopes"):  # The references stay 0.
            value[np.eye(n_states, dtype=bool) if value.ndim == 3 else 0] = 0
        found[name] = value
        is_free = np.isnan(value)
        if domain == "probabilities":
            check_domain(name, np.where(is_free, 0, value), "fraction")
            excess = np.nansum(value, axis=-1) - 1
            if ((excess > 1e-9) | ((excess < -1e-9) & ~is_free.any(axis=-1))).any():
                raise ValueError(f"the fixed values keep a row of {name} from adding up to 1")
        elif domain == "matrix":
            found[name] = np.where(is_free, value.swapaxes(-1, -2), value)
            if not np.array_equal(found[name], found[name].swapaxes(-1, -2), equal_nan=True):
                raise ValueError(f"the fixed {name} must be symmetric matrices")
        else:
            check_domain(name, np.where(is_free, 0.5, value), domain)
    return {name: value for name, value in found.items() if not np.isnan(value).all()}


def _differ(given: int, needed: int) -> bool:
    return given not in (1, needed)


def _read_tied(tied: Any, model: Model, n_states: int) -> dict[str, np.ndarray]:
    if tied is None:
        return {}
    if not isinstance(tied, Mapping):
        names = [tied] if isinstance(tied, str) or not np.iterable(tied) else tied
        tied = {str(name): [range(n_states)] for name in names}
    by_state = [name for name in model.emission.domains if name not in model.emission.tied]
    found = {}
    for name, groups in tied.items():
        _require_name("tied", name, by_state + ["transmat"] * model.chain.is_plain)
        found[name] = np.arange(n_states)
        is_nested = np.iterable(groups) and all(map(np.iterable, groups))
        groups = [list(group) for group in groups] if is_nested else [[None]]
        states = [state for group in groups for state in group]
        if not all(s in range(n_states) and states.count(s) == 1 for s in states):
            raise ValueError(
                f"tied must give {name} separate groups of the states 0 to {n_states - 1}, such "
                f"as [[0, 1]], not {tied[name]!r}"
            )
        for group in filter(None, groups):
            found[name][np.array(group, int)] = min(group)
    return found


def _require_stationary(model: Model, fixed: Mapping[str, Any], allowed: np.ndarray) -> None:
    from scipy.sparse.csgraph import connected_components

    if model.first_state or "startprob" in fixed or isinstance(model.chain, DurationChain):
        raise ValueError('start="stationary" goes with no start_on, durations or fixed startprob')
    if not allowed.all() and connected_components(allowed, connection="strong")[0] > 1:
        raise ValueError('start="stationary" needs a topology in which all states reach each other')
