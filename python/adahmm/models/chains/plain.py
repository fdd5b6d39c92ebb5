"""The Markov chain with one transition matrix, on which the richer chains build."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import numpy as np

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences
from adahmm._data.spread import Selection
from adahmm.emissions.base import Domain, Masks, Parameters, gradient_of_shares
from adahmm.emissions.layout import Column, Layout
from adahmm.emissions.prior import LEAST_PROBABILITY, Prior
from adahmm.kernels import KernelChain
from adahmm.models.statistics import Statistics


class PlainChain:
    """Like a family of emissions, a chain is given the model's parameters as a dict `p`."""

    is_plain: ClassVar[bool] = True
    """Whether it has no parameters beyond these two."""
    is_mixture: ClassVar[bool] = False
    domains: ClassVar[Mapping[str, Domain]] = {
        "startprob": "probabilities",
        "transmat": "probabilities",
    }
    covariates: tuple[Column, ...] = ()

    def place(self, layout: Layout) -> None:
        """Find the columns that it reads."""

    def learn(self, corpus: Corpus, counted: Selection) -> None:
        """Learn from the data what precedes any parameter."""

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        return {"startprob": (n_states,), "transmat": (n_states, n_states)}

    def accept(self, given: Mapping[str, np.ndarray]) -> None:
        """Check some starting values, and take from them any size that is still open."""

    def relax(self, transitions: np.ndarray) -> np.ndarray:
        """Transition weights like these, for the plain chain that is fitted first."""
        return transitions

    def start(self, plain: Parameters, lengths: np.ndarray) -> Parameters:
        """Its parameters, from those of a plain chain that was fitted to such sequences."""
        return plain

    def typical(self, p: Parameters) -> np.ndarray:
        """The transition matrix of the plain chain that is most like it."""
        return p["transmat"]

    def moves_into(self, p: Parameters, frames: np.ndarray) -> np.ndarray | None:
        """(frames, states, states) transitions, or None if they depend on more than the state."""
        return np.broadcast_to(p["transmat"], (len(frames), *p["transmat"].shape))

    def held(self, p: Parameters) -> Masks:
        return {}

    def gradient(self, p: Parameters, statistics: Statistics) -> Parameters:
        counts = {"startprob": statistics.starts, "transmat": statistics.transitions}
        return {name: gradient_of_shares(p[name], own) for name, own in counts.items()}

    def for_kernels(self, p: Parameters, part: Sequences) -> KernelChain:
        return KernelChain(p["startprob"], [p["transmat"]], False, None, part.known_states)

    def collect(
        self, p: Parameters, starts: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, Any]:
        """The kernels' counts, as the `starts`, `transitions` and `chain` of `Statistics`."""
        return starts, counts, 0.0

    def retain(self, sums: Any) -> Any:
        """Its own sums, made into those of which the present parameters are the best fit."""
        return sums

    def maximise(
        self, p: Parameters, statistics: Statistics, names: Collection[str], prior: Prior
    ) -> Parameters:
        new, update = {}, core.native.update_distributions
        for name, counts in ("startprob", statistics.starts), ("transmat", statistics.transitions):
            if name in names:
                new[name] = update(p[name], counts, prior, False, LEAST_PROBABILITY)
        return new

    def doubts(self, p: Parameters) -> list[str]:
        """What a user must be told of fitted parameters."""
        return []

    def longer_steps(self, old: Parameters, new: Parameters) -> list[Parameters]:
        """Ever longer steps from `old`, worth trying where the M-step had to stop at `new`."""
        return []

    def draw(self, p: Parameters, n: int, rng: np.random.Generator, frames: Any) -> np.ndarray:
        """(n,) states. `frames` has the covariates, if it reads any."""
        return core.native.draw(np.vstack([p["transmat"], p["startprob"]]), None, rng.random(n))


class NoChain(PlainChain):
    """A mixture's: there is one state, and the frames are independent."""

    is_mixture = True
    domains: ClassVar[Mapping[str, Domain]] = {}


def long_run_shares(moves: np.ndarray) -> np.ndarray:
    """The limit of the powers of (..., states, states) matrices, by repeated squaring."""
    # Half a step has the same limit, and has one even if the chain runs in a cycle.
    steps = (moves + np.eye(moves.shape[-1])) / 2
    for _ in range(32):
        before, square = steps, steps @ steps
        steps = square @ square
        steps /= steps.sum(axis=-1, keepdims=True)
        if not (np.abs(steps - before) > 1e-13 * steps + 1e-18).any():
            break
    return steps


def mean_stays(moves: np.ndarray) -> np.ndarray:
    """1 / P(leaving). A chance that is only kept possible counts as none."""
    leaving = (moves * (1 - np.eye(moves.shape[-1]))).sum(axis=-1)
    with np.errstate(divide="ignore"):
        return 1 / np.where(leaving < 1e-30, 0, np.minimum(leaving, 1))
