"""A model as a value: a chain, an emission and their parameters."""

from typing import Any

import numpy as np

from adahmm import core
from adahmm._data.sequences import Sequences
from adahmm._support.resources import Threads, kernel_threads
from adahmm.emissions.base import Domain, Emission, Masks, Parameters
from adahmm.emissions.factors import Factor
from adahmm.emissions.layout import Column
from adahmm.models.chains.first_state import FirstState
from adahmm.models.chains.plain import PlainChain
from adahmm.models.statistics import Statistics


class Model:
    """Functions take one, and give results or a new one. Nothing changes it.

    A mixture is a model whose chain is `NoChain`. Before a fit, `parameters` is empty.
    """

    __slots__ = ("_threads", "chain", "emission", "first_state", "n_jobs", "parameters")

    def __init__(
        self,
        chain: PlainChain,
        emission: Emission,
        parameters: Parameters,
        n_jobs: int | None,
        first_state: FirstState | None = None,
    ) -> None:
        self.chain, self.emission, self.parameters = chain, emission, parameters
        self.n_jobs, self.first_state = n_jobs, first_state
        self._threads: Threads | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker elsewhere must count its own threads.
        return Model, (self.chain, self.emission, self.parameters, self.n_jobs, self.first_state)

    @property
    def threads(self) -> Threads:
        self._threads = self._threads or kernel_threads(self.n_jobs)
        return self._threads

    @property
    def domains(self) -> dict[str, Domain]:
        """Every parameter's name, and the values that it may take."""
        first = self.first_state.domains if self.first_state else {}
        return {**self.chain.domains, **first, **self.emission.domains}

    @property
    def covariates(self) -> tuple[Column, ...]:
        """The columns that the states depend on."""
        first = self.first_state.covariates if self.first_state else ()
        return tuple(dict.fromkeys((*self.chain.covariates, *first)))

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        first = self.first_state.shapes(n_states) if self.first_state else {}
        return self.chain.shapes(n_states) | first | self.emission.shapes(n_states)

    def held(self) -> Masks:
        """The entries that no fit estimates."""
        p = self.parameters
        first = self.first_state.held(p) if self.first_state else {}
        return self.chain.held(p) | first | self.emission.held(p)

    def gradient(self, statistics: Statistics) -> Parameters:
        """See `Emission.gradient`."""
        p = self.parameters
        first = self.first_state.gradient(p, statistics.first_state) if self.first_state else {}
        return (
            self.chain.gradient(p, statistics)
            | first
            | self.emission.gradient(p, statistics.emissions)
        )

    def at(self, parameters: Parameters) -> "Model":
        """The same model, with these values in place of some or all of its own."""
        moved = Model(
            self.chain, self.emission, self.parameters | parameters, self.n_jobs, self.first_state
        )
        moved._threads = self.threads
        return moved

    def factors(self, part: Sequences) -> tuple[Factor, ...]:
        return self.emission.factors(self.parameters, part)

    def first_factors(self, part: Sequences) -> tuple[Factor, ...]:
        """Those that the chain needs beside the emission's."""
        return (self.first_state.factor(self.parameters, part),) if self.first_state else ()


def check_parameters(model: Model, allowed: np.ndarray, n_features: int) -> None:
    """Refuse any of its parameters, which may be only some, that it cannot have."""
    p, emission, size = model.parameters, model.emission, len(allowed)
    shapes = model.shapes(size)
    for name, value in p.items():
        if value.shape != shapes[name]:
            raise ValueError(
                f"{name} must have the shape {shapes[name]} for these arguments and "
                f"{n_features} features, not {value.shape}"
            )
        if name in PlainChain.domains:
            core.native.check_distributions(value, name)
    emission.check({name: p[name] for name in emission.domains if name in p})
    if "transmat" in p and (is_forbidden := (p["transmat"] > 0) & ~allowed).any():
        source, target = np.argwhere(is_forbidden)[0]
        raise ValueError(
            f"transmat goes from state {source} to {target}, which topology does not allow"
        )


def renumbered(model: Model, order: np.ndarray) -> Model:
    """The model in which state i is the old state `order[i]`."""
    p, tied = model.parameters, model.emission.tied
    return model.at({name: in_order(name, p[name], order) for name in p.keys() - tied})


def in_order(name: str, value: np.ndarray, order: np.ndarray) -> np.ndarray:
    """A parameter with the states in that order, on each axis that has them."""
    if name in ("covariate_centres", "start_centres"):
        return value
    value = value.take(order, 0)
    return value.take(order, 1) if name in ("transmat", "transition_slopes") else value
