"""Transitions that are a multinomial logit in some columns of the data."""

import functools
import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from adahmm._data.sequences import Corpus, Sequences
from adahmm._data.spread import SAMPLE_FRAMES, Selection, even_positions
from adahmm._support.resources import require_memory
from adahmm.emissions.base import Domain, Masks, Parameters, check_domain, gradient_of_shares
from adahmm.emissions.layout import Column, Layout, Places
from adahmm.emissions.prior import Prior
from adahmm.kernels import KernelChain, Logit
from adahmm.models.chains.plain import PlainChain
from adahmm.models.statistics import Statistics
from adahmm.storage import stored

# The last axis of the kernels' sums: see `LogitMoves`.
_SEEN, _GRADIENT, _CURVATURE = 0, 1, slice(2, None)
# Logits may move this far, and a whole Newton step is still sure to gain.
_SAFE_REACH = 1.5
_LEAST_LOG = -600


@stored("CovariateChain")
@dataclass
class CovariateChain(PlainChain):
    """A move from i to j has the odds `transmat[i, j] * exp(slopes[i, j] @ (z - centres))`."""

    is_plain: ClassVar[bool] = False
    domains: ClassVar[Mapping[str, Domain]] = {
        **PlainChain.domains,
        "transition_slopes": "real",
        "covariate_centres": "real",
    }

    covariates: tuple[Column, ...]
    places: Places = ()
    labels: tuple[str, ...] = ()
    bounds: np.ndarray = field(default_factory=lambda: np.zeros((3, 0)))
    """The least, the median and the most of each covariate in the training data."""

    def place(self, layout: Layout) -> None:
        self.places = layout.find(self.covariates)
        self.labels = tuple(map(layout.label, self.places))

    def learn(self, corpus: Corpus, counted: Selection) -> None:
        is_counted = np.isin(corpus.offsets[:-1], counted.starts)
        find = functools.partial(_extremes, self.places)
        extremes = np.vstack(list(corpus.map(find, lambda sequences, _: is_counted[sequences])))
        positions = counted.locate(even_positions(counted.n_frames, SAMPLE_FRAMES))
        values = np.ma.masked_invalid(corpus.frames_at(positions)[:, self.places])
        low, high = np.fmin.reduce(extremes), np.fmax.reduce(extremes)
        self.bounds = np.nan_to_num([low, np.ma.median(values, axis=0).filled(np.nan), high])

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        width = len(self.covariates)
        own = {"transition_slopes": (n_states, n_states, width), "covariate_centres": (width,)}
        return super().shapes(n_states) | own

    def accept(self, given: Mapping[str, np.ndarray]) -> None:
        if "transition_slopes" in given and "covariate_centres" not in given:
            raise ValueError(
                "transition_slopes needs covariate_centres, the values at which transmat holds"
            )
        for name in given.keys() & {"transition_slopes", "covariate_centres"}:
            check_domain(name, given[name], "real")

    def start(self, plain: Parameters, lengths: np.ndarray) -> Parameters:
        slopes = np.zeros((*plain["transmat"].shape, len(self.covariates)))
        return plain | {"transition_slopes": slopes, "covariate_centres": self.bounds[1]}

    def held(self, p: Parameters) -> Masks:
        return {"transition_slopes": ~_has_logit(p)[..., None], "covariate_centres": True}

    def gradient(self, p: Parameters, statistics: Statistics) -> Parameters:
        of_logits = statistics.chain[..., _GRADIENT]
        return super().gradient(p, statistics) | {
            "transmat": gradient_of_shares(p["transmat"], of_logits[..., 0]),
            "transition_slopes": of_logits[..., 1:],
        }

    def for_kernels(self, p: Parameters, part: Sequences) -> KernelChain:
        logit = Logit(part, self.places, self.labels, p["covariate_centres"], _coefficients(p))
        return super().for_kernels(p, part)._replace(logit=logit)

    def collect(
        self, p: Parameters, starts: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, Any]:
        return starts, counts[:, :, 0, _SEEN].copy(), counts

    def retain(self, sums: Any) -> Any:
        return sums * (np.arange(sums.shape[-1]) != _GRADIENT)

    def maximise(
        self, p: Parameters, statistics: Statistics, names: Collection[str], prior: Prior
    ) -> Parameters:
        """One Newton step for each state, shortened so that it cannot lower the likelihood.

        A step that moves no frame's logits apart by more than r can raise the curvature by exp(r)
        at most, so the share log(1 + r) / r of it is safe (Bach, 2010).
        """
        new = super().maximise(p, statistics, {"startprob"} & set(names), prior)
        moving = ["transmat" in names] + ["transition_slopes" in names] * len(self.covariates)
        if not any(moving):
            return new
        steps, has_logit = np.zeros(statistics.chain.shape[:3]), _has_logit(p)
        for state in np.flatnonzero(statistics.transitions.sum(axis=1) > prior.least_count):
            steps[state] = _newton_step(statistics.chain[state], np.outer(has_logit[state], moving))
        reach = np.maximum(self._reach(p, steps), 1e-9)
        steps *= np.where(reach < _SAFE_REACH, 1, np.log1p(reach) / reach)[:, None, None]
        return new | {name: value for name, value in _moved(p, steps).items() if name in names}

    def longer_steps(self, old: Parameters, new: Parameters) -> list[Parameters]:
        # One far value of a covariate makes the safe step tiny, though a long one is seldom wrong.
        steps = _coefficients(new) - _coefficients(old)
        steps = np.where(old["transmat"][..., None] > 0, steps, 0)
        reach = np.maximum(self._reach(old, steps), 1e-9)
        whole = np.expm1(reach) / reach
        changed = [name for name in ("transmat", "transition_slopes") if new[name] is not old[name]]
        factors = 3.0 ** np.arange(1, np.log(whole.max()) / np.log(3) + 0.25)
        moved = (
            _moved(old, steps * np.minimum(factor, whole)[:, None, None]) for factor in factors
        )
        return [{name: p[name] for name in changed} for p in moved]

    def _reach(self, p: Parameters, steps: np.ndarray) -> np.ndarray:
        """(states,) the most by which these steps can move two logits of a frame apart."""
        low, _, high = self.bounds - p["covariate_centres"]
        is_target = p["transmat"] > 0
        gaps = steps[:, :, None] - steps[:, None]
        most = gaps[..., 0] + np.maximum(gaps[..., 1:] * low, gaps[..., 1:] * high).sum(axis=-1)
        return np.max(
            most, axis=(1, 2), initial=0, where=is_target[:, :, None] & is_target[:, None]
        )

    def matrices(self, p: Parameters, values: np.ndarray) -> np.ndarray:
        """(rows, states, states) for (rows, covariates) values."""
        require_memory(32 * len(values) * p["transmat"].size, "a transition matrix for each row")
        shifts = np.einsum("ijk,tk->tij", p["transition_slopes"], values - p["covariate_centres"])
        return softmax(
            np.where(p["transmat"] > 0, _coefficients(p)[..., 0] + shifts, -np.inf), axis=2
        )

    def moves_into(self, p: Parameters, frames: np.ndarray) -> np.ndarray:
        return self.matrices(p, frames[:, self.places])

    def draw(self, p: Parameters, n: int, rng: np.random.Generator, frames: Any) -> np.ndarray:
        values = frames[1:, self.places]
        for row, column in np.argwhere(~np.isfinite(values))[:1]:
            raise ValueError(
                f"covariates has the value {values[row, column]} in row {row + 1}, "
                f"column {self.labels[column]}"
            )
        totals = self.matrices(p, values).cumsum(axis=2)
        successors = (totals <= rng.random((n - 1, 1, 1)) * totals[..., -1:]).sum(axis=2)
        first = super().draw(p, 1, rng, None)[0]
        path = itertools.accumulate(
            successors.tolist(), lambda state, row: row[state], initial=first
        )
        return np.fromiter(path, np.int64, n)


def _extremes(places: Places, part: Sequences, is_counted: np.ndarray) -> np.ndarray:
    values = np.concatenate([frames[:, places] for frames in part], dtype=np.float64)
    values[~np.repeat(is_counted, part.lengths)] = np.nan
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])


def _has_logit(p: Parameters) -> np.ndarray:
    """(states, states) the possible moves but the reference: staying, or else the first."""
    is_target, states = p["transmat"] > 0, np.arange(len(p["transmat"]))
    is_target[states, np.where(is_target.diagonal(), states, is_target.argmax(axis=1))] = False
    return is_target


def _coefficients(p: Parameters) -> np.ndarray:
    """(states, states, 1 + covariates), finite even where there is no transition."""
    return np.dstack(
        [np.log(np.where(p["transmat"] > 0, p["transmat"], 1)), p["transition_slopes"]]
    )


def _moved(p: Parameters, steps: np.ndarray) -> Parameters:
    """`p` after the steps, cut short where an entry of `transmat` could underflow."""
    coefficients, is_target = _coefficients(p), p["transmat"] > 0
    room = np.maximum(coefficients[..., 0].min(axis=1) - _LEAST_LOG, 0)
    shares = room / np.maximum(np.ptp(steps[..., 0], axis=1), np.maximum(room, 1e-300))
    coefficients += steps * shares[:, None, None]
    return {
        "transmat": softmax(np.where(is_target, coefficients[..., 0], -np.inf), axis=1),
        "transition_slopes": coefficients[..., 1:].copy(),
    }


def _newton_step(sums: np.ndarray, is_free: np.ndarray) -> np.ndarray:
    """(targets, terms). Directions on which the data is silent get no step."""
    curvature = sums[..., _CURVATURE].reshape(is_free.size, -1)
    free = np.flatnonzero(is_free.ravel() & (curvature.diagonal() > 1e-280))
    # In these units, the step does not depend on those of the covariates.
    units = curvature.diagonal()[free] ** -0.5
    scaled = units[:, None] * curvature[np.ix_(free, free)] * units
    gradient = units * sums[..., _GRADIENT].ravel()[free]
    step = np.zeros(is_free.size)
    step[free] = units * np.linalg.lstsq(scaled, gradient, rcond=1e-10)[0]
    return step.reshape(is_free.shape)
