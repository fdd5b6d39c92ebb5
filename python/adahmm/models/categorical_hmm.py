"""The HMM over discrete symbols."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences
from adahmm._data.spread import Selection
from adahmm._support.checks import as_floats, check_integer, check_number
from adahmm._support.resources import require_memory
from adahmm.models.em import LEAST_PROBABILITY, EMModel, Prior
from adahmm.models.hmm import HMM
from adahmm.models.starts.clustering import LARGEST_SPECTRAL, group_by_neighbours, pair_counts
from adahmm.models.starts.sample import Sample
from adahmm.models.statistics import Statistics
from adahmm.models.topology import arrange, equal_slices, is_ordered
from adahmm.storage import stored, stored_fields


def _largest_symbol(part: Sequences, _: None) -> int:
    """The E-step reports any value that is not a symbol."""
    values = part.concatenate()
    return int(values.max(initial=0, where=np.isfinite(values)))


@stored_fields("n_symbols_", "emissionprob_")
class SymbolModel(EMModel):
    """The emissions' half of `CategoricalHMM`."""

    n_states: int
    n_symbols: int | None
    emission_floor: float
    emissionprob_: np.ndarray

    _adaptable = ("emissionprob",)
    _reads_integers = True

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        return {"emissionprob": (self.n_states, self.n_symbols_)}

    def _emission(self) -> tuple[Any, ...]:
        return (self.emissionprob_,)

    def _prepare(self, corpus: Corpus, counted: Selection) -> None:
        if corpus.n_features != 1:
            raise ValueError(
                f"X must have one symbol for each frame, not {corpus.n_features}: "
                "pass several sequences as a list of arrays"
            )
        resumes = self.warm_start and self.__sklearn_is_fitted__()
        if self.n_symbols is not None:
            self.n_symbols_ = check_integer("n_symbols", self.n_symbols)
        elif (resumes or "emissionprob" in (self.init or ())) and self.emissionprob_.ndim > 0:
            self.n_symbols_ = self.emissionprob_.shape[-1]
        else:
            self.n_symbols_ = max(corpus.map(_largest_symbol)) + 1
        require_memory(100 * (self.n_states + 4) * self.n_symbols_, f"{self.n_symbols_} symbols")
        self._floor()

    def _floor(self) -> float:
        fraction = check_number("emission_floor", self.emission_floor, 0, 0.99)
        return max(fraction / self.n_symbols_, LEAST_PROBABILITY)

    def _package(self, *sums: Any, emissions: np.ndarray) -> Statistics:
        return Statistics(*sums, emissions=emissions)  # type: ignore[misc]

    def _counts(self, statistics: Statistics) -> dict[str, np.ndarray]:
        return super()._counts(statistics) | {"emissions": statistics.emissions}

    def _implied_statistics(self, counts: dict[str, np.ndarray]) -> Statistics:
        return Statistics(0.0, counts["emissions"].sum(), **counts)

    def _apply_floors(self, names: Collection[str]) -> None:
        if "emissionprob" in names:
            self._move_symbols(self.emissionprob_, Prior())

    def _maximise(self, statistics: Statistics, names: Collection[str], prior: Prior) -> None:
        if "emissionprob" in names:
            self._move_symbols(statistics.emissions, prior)

    def _move_symbols(self, counts: np.ndarray, prior: Prior) -> None:
        self.n_symbols_ = self.emissionprob_.shape[-1]
        self.emissionprob_ = core.native.update_distributions(
            self.emissionprob_, counts, prior, False, self._floor()
        )

    def _count_parameters(self) -> dict[str, int]:
        return {"emissionprob": int(np.count_nonzero(self.emissionprob_)) - len(self.emissionprob_)}

    def _least_sample(self) -> int:
        return min(8 * self.n_states * self.n_symbols_, 2**18)

    def _draw(self, states: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        symbols = core.native.draw(self.emissionprob_, states, rng.random(len(states)))
        return symbols[:, None], states


@stored("CategoricalHMM")
class CategoricalHMM(HMM, SymbolModel):
    """A hidden Markov model over the symbols 0 to `n_symbols - 1`.

    A sequence is a (frames,) or (frames, 1) array. Other arguments are those of `GaussianHMM`.

    Args:
        n_symbols: The size of the alphabet; by default, one more than the largest training symbol.
        emission_floor: The least probability of a symbol, as a fraction of `1 / n_symbols`, so
            that an unseen symbol is not impossible. Zeros given in `init` stay zero.

    Attributes:
        emissionprob_: (states, symbols).
    """

    _parameter_names = ("startprob", "transmat", "emissionprob")

    def __init__(
        self,
        n_states: int = 1,
        n_symbols: int | None = None,
        *,
        topology: str | ArrayLike = "ergodic",
        max_iter: int = 300,
        tol: float = 1e-5,
        n_init: int = 1,
        init: Mapping[str, ArrayLike] | None = None,
        update: Collection[str] | None = None,
        emission_floor: float = 1e-6,
        warm_start: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_states = n_states
        self.n_symbols = n_symbols
        self.topology = topology
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.init = init
        self.update = update
        self.emission_floor = emission_floor
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @classmethod
    def from_params(
        cls, startprob: ArrayLike, transmat: ArrayLike, emissionprob: ArrayLike, **options: Any
    ) -> Self:
        """A ready model. The values are kept in `init`, so each `fit` starts from them."""
        given = (startprob, transmat, emissionprob)
        init = {n: as_floats(n, v) for n, v in zip(cls._parameter_names, given, strict=True)}
        shape = init["emissionprob"].shape
        if len(shape) != 2:
            raise ValueError(f"emissionprob must have the shape (states, symbols), not {shape}")
        model = cls(shape[0], shape[1], init=init, **options)
        model.n_symbols_ = shape[1]
        return model._make_ready(1)

    def _propose(self, sample: Sample, rng: np.random.Generator) -> Iterator[dict[str, np.ndarray]]:
        size, alphabet, allowed = self.n_states, self.n_symbols_, self._allowed()
        symbols = np.clip(np.nan_to_num(sample.frames[:, 0]), 0, alphabet - 1).astype(np.int64)
        overall = np.bincount(symbols, sample.frame_weights, alphabet) + 0.5
        overall /= overall.sum()

        def start_from(states: np.ndarray) -> dict[str, np.ndarray]:
            counts = np.bincount(states * alphabet + symbols, sample.frame_weights, size * alphabet)
            # The noise tells apart states that would otherwise start alike.
            shared = overall * rng.uniform(0.5, 1.5, (size, alphabet))
            counts = counts.reshape(size, alphabet)
            counts = counts + (1 + 0.2 * counts.sum(axis=1, keepdims=True)) * shared
            emissionprob = counts / counts.sum(axis=1, keepdims=True)
            return self._start_chain(sample, states) | {"emissionprob": emissionprob}

        if "emissionprob" in (self.init or ()):
            yield self._start_chain(sample, None)
        elif is_ordered(allowed):
            yield start_from(equal_slices(sample, size))
        else:
            if alphabet <= LARGEST_SPECTRAL:
                groups = group_by_neighbours(
                    pair_counts(symbols, sample.followed, alphabet), size, rng
                )
                yield start_from(arrange(groups[symbols], sample, allowed))
            # A sticky start, for states that share their symbols.
            stretch = np.arange(len(symbols)) // 8
            yield start_from(rng.integers(size, size=alphabet)[symbols[8 * stretch]])
