"""The HMM over one column of labels or symbols."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from adahmm._support.checks import as_floats
from adahmm.emissions.categorical import Categorical
from adahmm.emissions.layout import Layout, Places
from adahmm.models.composed import HMM
from adahmm.models.reading import reader_for
from adahmm.storage import stored


class _OneColumn(Categorical):
    def place(self, layout: Layout, free: Places) -> None:
        super().place(layout, free)
        if len(free) != 1:
            raise ValueError(
                f"X must have one symbol for each frame, not {len(free)}: "
                "pass several sequences as a list of arrays"
            )


@stored("CategoricalHMM", "n_symbols_", "emissionprob_")
class CategoricalHMM(HMM):
    """A hidden Markov model over labels, such as strings, or the symbols 0 to `n_symbols - 1`.

    A sequence is a (frames,) or (frames, 1) array, in which NaN or None marks a missing value.
    Other arguments are those of `GaussianHMM`.

    Args:
        n_symbols: The size of the alphabet; by default, one more than the largest training symbol.
        categories: All the labels, in order; by default, those of the training data, sorted.
            Numbers count as labels only if they are given here.
        emission_floor: The least probability of a symbol, as a fraction of `1 / n_symbols`, so
            that an unseen symbol is not impossible. None is 1e-8, or more in a classifier. Zeros
            given in `init` stay zero.

    Attributes:
        emissionprob_: (states, symbols).
        categories_: (symbols,) the labels, if the data has some.
    """

    emissionprob_: np.ndarray

    def __init__(
        self,
        n_states: int = 1,
        n_symbols: int | None = None,
        *,
        categories: Sequence[Any] | None = None,
        topology: str | ArrayLike = "ergodic",
        start: str = "free",
        fixed: Mapping[str, ArrayLike] | None = None,
        tied: Any = None,
        id_column: str | None = None,
        max_iter: int = 300,
        tol: float = 1e-5,
        search: bool = True,
        n_init: int = 1,
        init: Mapping[str, ArrayLike] | None = None,
        update: Collection[str] | None = None,
        emission_floor: float | None = None,
        warm_start: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_states = n_states
        self.n_symbols = n_symbols
        self.categories = categories
        self.topology = topology
        self.start = start
        self.fixed = fixed
        self.tied = tied
        self.id_column = id_column
        self.max_iter = max_iter
        self.tol = tol
        self.search = search
        self.n_init = n_init
        self.init = init
        self.update = update
        self.emission_floor = emission_floor
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @classmethod
    def from_params(  # type: ignore[override]
        cls, startprob: ArrayLike, transmat: ArrayLike, emissionprob: ArrayLike, **options: Any
    ) -> Self:
        """A ready model. The values are kept in `init`, so each `fit` starts from them."""
        names = ("startprob", "transmat", "emissionprob")
        given = (startprob, transmat, emissionprob)
        init = {n: as_floats(n, v) for n, v in zip(names, given, strict=True)}
        shape = init["emissionprob"].shape
        if len(shape) != 2:
            raise ValueError(f"emissionprob must have the shape (states, symbols), not {shape}")
        model = cls(shape[0], shape[1], init=init, **options)
        model.n_symbols_ = shape[1]
        if reader := reader_for(model._new_emission(), Layout(None, 1), None):
            model.reader_ = reader
        return model._make_ready(1)

    def _new_emission(self) -> Categorical:
        floor = self.emission_floor
        return _OneColumn(self.n_symbols, categories=self.categories, emission_floor=floor)

    def _ask_for(self, family: Any) -> None:
        (self.n_symbols,) = family.sizes_
        if family.reader_ is not None:
            (self.categories,) = family.reader_.categories.values()
        if self.emission_floor is None:
            self.emission_floor = family.shared_floors_[1]

    def _emission(self) -> Categorical:
        family = self._new_emission()
        family.sizes_ = (getattr(self, "n_symbols_", 0),)
        return family

    def _keep(self, family: Any) -> None:
        (self.n_symbols_,) = family.sizes_
