"""Counts and sizes whose log means are linear in other columns."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from adahmm import core
from adahmm._data.sequences import Sequences
from adahmm._support.resources import Threads, require_memory
from adahmm.emissions.base import (
    Domain,
    Masks,
    Parameters,
    Ranges,
    Training,
    emitted_places,
    own_centre_and_spread,
    with_inner_axes,
)
from adahmm.emissions.columnwise import Scaled
from adahmm.emissions.factors import Factor, KernelColumns, Table
from adahmm.emissions.forecasts import Forecast, Future
from adahmm.emissions.layout import Layout, Places
from adahmm.emissions.linear import Linear
from adahmm.emissions.marginals import Marginal
from adahmm.emissions.prior import Prior
from adahmm.storage import stored

_OTHERS = 4  # as in cpp/emissions/families/log_linear.cpp
_USUAL_DEVIATIONS = 3
_MOST_LOG_MEAN = 150


@stored("LogLinear")
class LogLinear(Linear):
    """What `Poisson`, `NegativeBinomial` and `Gamma` become with regressors.

    Statistics are (states, columns, sums): see cpp/emissions/families/log_linear.cpp.
    """

    noise: Scaled

    @property
    def domains(self) -> dict[str, Domain]:  # type: ignore[override]
        _, *others = self.noise.domains.items()
        return {"intercepts": "real", "coefficients": "real", **dict(others)}

    def place(self, layout: Layout, free: Places) -> None:
        super().place(layout, free)
        self.noise.place(layout, emitted_places(self))

    def learn(self, training: Training) -> None:
        size = len(self.read_places_)
        require_memory(64 * training.n_states * self.width * size**2, f"{size} regressors")
        self.noise.learn(training)
        self._require_inputs(training.some_frames())
        self.centre_, self.spread_ = own_centre_and_spread(training, self.read_places_)
        self.centre_[: self.width] = 0

    def assume(self, p: Parameters) -> None:
        self.centre_, self.spread_ = (np.full(len(self.read_places_), v) for v in (0.0, 1.0))
        self.noise.assume(self._at_centre(p))

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        coefficients = n_states, self.width, len(self.regressors)
        return super().shapes(n_states) | {"coefficients": coefficients}

    def conform(self, p: Parameters) -> Parameters:
        return {n: with_inner_axes(value, 2 + (n == "coefficients")) for n, value in p.items()}

    def _with_means(self, p: Parameters, log_means: np.ndarray) -> Parameters:
        """The parameters of `noise`."""
        mean, *others = self.noise.domains
        own = {mean: np.exp(log_means.clip(-_MOST_LOG_MEAN, _MOST_LOG_MEAN))}
        return own | {name: p[name] for name in others}

    def _at_centre(self, p: Parameters) -> Parameters:
        return self._with_means(p, self._weights(p)[..., 0])

    def _from_noise(self, own: Parameters) -> Parameters:
        means = own.pop(self.noise.leading[0])
        slopes = np.zeros((*means.shape, len(self.regressors)))
        return {"intercepts": np.log(means), "coefficients": slopes, **own}

    def _split(self, statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each term's row of the information and then its score, and the other sums."""
        rows = statistics[..., :-_OTHERS].reshape(
            *statistics.shape[:2], 1 + len(self.regressors), -1
        )
        return rows, np.moveaxis(statistics[..., -_OTHERS:], -1, 0)

    def held(self, p: Parameters) -> Masks:
        return self.noise.held(p)

    def unseen(self, p: Parameters, retained: Any) -> Masks:
        return self._aliased(self._split(retained)[0][..., :-1].sum(axis=(0, 1)))

    def moments(self, p: Parameters) -> tuple[np.ndarray, np.ndarray]:
        """Where every regressor has its usual value."""
        return self.noise.moments(self._at_centre(p))

    def forecast(self, p: Parameters, future: Future) -> Forecast:
        design = self._design([future.ahead], np.zeros(len(future.ahead)))[1]
        own = self._with_means(p, self._predictors(p, design).transpose(1, 2, 0))
        return future.mix(emitted_places(self), *self.noise.moments(own))

    def marginals(self, p: Parameters, part: Sequences) -> list[Marginal]:
        own = self._with_means(p, self._predictors(p, self._design_of(part)[1]).transpose(1, 2, 0))
        return self.noise.marginals(own, part)

    def collapsed(self, p: Parameters) -> np.ndarray:
        return self.noise.collapsed(self._at_centre(p))

    def factors(self, p: Parameters, part: Sequences) -> tuple[Factor, ...]:
        weights, others, factors = self._weights(p), self.noise.beside_mean(p), []
        for at in range(self.width):
            table = np.zeros((len(weights), weights.shape[-1], 3))
            table[..., 0], table[:, 1:, 1] = weights[:, at], self._input_centres
            for number, values in enumerate(others, 1):
                table[:, 0, number] = values[:, at]
            places = self.read_places_[at], *self.read_places_[self.width :]
            labels = self.read_labels_[at], *self.read_labels_[self.width :]
            kind = f"log_linear_{self.noise.kernel}"
            factors.append(Table(kind, table, KernelColumns(places, labels)))
        return tuple(factors)

    def collect(self, p: Parameters, sums: Iterator[np.ndarray], part: Sequences) -> np.ndarray:
        return np.stack([next(sums) for _ in range(self.width)], axis=1)

    def gradient(self, p: Parameters, statistics: Any) -> Parameters:
        rows, others = self._split(statistics)
        return self._uncentred_gradient(rows[..., -1]) | self.noise.gradient_beside_mean(p, others)

    def maximise(
        self, p: Parameters, statistics: Any, names: Collection[str], prior: Prior, threads: Threads
    ) -> Parameters:
        """One step of Fisher scoring, which is a weighted regression on the scores."""
        rows, others = self._split(statistics)
        # So that the first product counts frames, as the prior expects.
        scaled = rows * (others[0] / np.maximum(rows[..., 0, 0], 1e-300))[..., None, None]
        products = np.pad(scaled, [(0, 0), (0, 0), (0, 1), (0, 0)])
        products[..., -1, :-1], spread = scaled[..., -1], self._design_spread()
        moves, _ = core.native.update_regressions(
            products.reshape(-1, *products.shape[2:]),
            spread,
            self._free_directions(names),
            prior,
            False,
            threads,
        )
        moves = moves.reshape(rows.shape[:-1])
        # As for the transitions' logits, the share log(1 + r) / r of a step of reach r is safe.
        reach = (
            np.abs(moves[..., 0]) + _USUAL_DEVIATIONS * np.abs(moves[..., 1:]) @ spread[1:] ** 0.5
        )
        moves *= (np.log1p(reach + 1e-12) / (reach + 1e-12))[..., None]
        kept, new = prior.old_share(others[0]), self._moved(p, moves, names)
        for name, value in self.noise.estimate_beside_mean(p, others).items():
            if name in names:
                new[name] = kept * p[name] + (1 - kept) * value
        return new | self.floored(p | new, names, threads)

    def floored(self, p: Parameters, names: Collection[str], threads: Threads) -> Parameters:
        return self.noise.floored(p, [name for name in names if name in self.domains], threads)

    def retain(self, statistics: np.ndarray) -> np.ndarray:
        retained = statistics.copy()
        size = 2 + len(self.regressors)
        # At the best fit, the scores are zero.
        retained[..., size - 1 : -_OTHERS : size] = retained[..., -1] = 0
        return retained

    def usual_ranges(self) -> Ranges:
        return self.noise.usual_ranges()

    def points(self, part: Sequences) -> np.ndarray:
        return self.noise.points(part)

    def rough(self, n_states: int, rng: np.random.Generator) -> Parameters:
        return self._from_noise(self.noise.rough(n_states, rng))

    def start(
        self, part: Sequences, memberships: np.ndarray, rng: np.random.Generator, threads: Threads
    ) -> Parameters:
        return self._from_noise(self.noise.start(part, memberships, rng, threads))

    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        assert frames is not None
        design = self._design([frames], np.zeros(len(frames)))[1]
        log_means = np.einsum("tdk,tk->td", self._weights(p)[states], design)
        own = self._with_means({n: p[n][states] for n in self.domains}, np.nan_to_num(log_means))
        drawn = self.noise.draw(own, np.arange(len(states)), rng, None)
        return np.where(np.isnan(log_means), np.nan, drawn)
