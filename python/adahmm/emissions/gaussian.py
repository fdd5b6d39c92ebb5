"""A mixture of Gaussians in each state."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from adahmm import core
from adahmm._data.sequences import Sequences
from adahmm._support.checks import as_floats, check_integer
from adahmm._support.resources import Threads, require_memory
from adahmm.emissions.base import (
    Domain,
    Emission,
    Parameters,
    Ranges,
    Training,
    gradient_of_shares,
    own_centre_and_spread,
    range_about,
    with_inner_axes,
)
from adahmm.emissions.collapse import count_on_floor, gaussian_collapse_penalties
from adahmm.emissions.covariances import CovarianceType, covariance_type
from adahmm.emissions.factors import Factor, Gaussians
from adahmm.emissions.marginals import Marginal
from adahmm.emissions.prior import LEAST_PROBABILITY, Prior
from adahmm.storage import stored


@stored("Gaussian")
class Gaussian(Emission):
    """Real values, with `n_mix` Gaussians in each state.

    The arguments and the parameters `weights`, `means` and `covariances` are `GaussianHMM`'s.

    With lags or regressors, a state has one Gaussian whose mean is linear in those inputs. The
    parameters are then `intercepts` (states, columns), `coefficients` (states, columns, inputs) and
    `covariances`, which has no axis for the mixture. A frame with a missing input says nothing of
    its state, and neither do the first `lags` frames of a sequence.

    Args:
        lags: How many earlier frames of these columns are inputs. The inputs are all the columns
            one frame back, then two frames back, and so on, then the regressors.
        regressors: Other columns of `X` that are inputs.
    """

    _start_rounds = 2

    def __init__(
        self,
        n_mix: int = 1,
        *,
        lags: int = 0,
        regressors: Any = None,
        covariance_type: str = "diag",
        variance_floor: float | ArrayLike | None = None,
    ) -> None:
        self.n_mix = n_mix
        self.lags = lags
        self.regressors = regressors
        self.covariance_type = covariance_type
        self.variance_floor = variance_floor

    @property
    def kind(self) -> CovarianceType:
        return covariance_type(self.covariance_type)

    @property
    def domains(self) -> dict[str, Domain]:  # type: ignore[override]
        return {"weights": "probabilities", "means": "real", "covariances": self.kind.domain}

    @property
    def tied(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("covariances",) if self.kind.is_shared else ()

    @property
    def leading(self) -> tuple[str, ...]:
        return ("means",)

    def learn(self, training: Training) -> None:
        width = len(self.places_ or range(training.corpus.n_features))
        count = training.n_states * check_integer("n_mix", self.n_mix)
        size = 8 * count * self.kind.expanded_size(width)
        require_memory(8 * size, f"{count} Gaussians of {width} features")
        self.centre_, self.spread_ = own_centre_and_spread(training, self.places_)
        self._find_resolution(training, self.variance_floor)
        self.floor({})

    def assume(self, p: Parameters) -> None:
        self.centre_ = p["means"].reshape(-1, p["means"].shape[-1]).mean(axis=0)
        self.spread_ = self._least_variances(p)

    def _least_variances(self, p: Parameters) -> np.ndarray:
        variances = self.kind.variances(p["covariances"], p["means"].shape)
        return variances.reshape(-1, variances.shape[-1]).min(axis=0)

    def floor(self, p: Parameters) -> np.ndarray:
        """(features,) least variances."""
        return self._rounded(self.bare_floor(p))

    def bare_floor(self, p: Parameters) -> np.ndarray:
        """Those without the data's resolution. A Gaussian that reaches them has collapsed."""
        spread = self.spread_ if hasattr(self, "spread_") else self._least_variances(p)
        if self.variance_floor is None or np.ndim(self.variance_floor) == 0:
            return self._variance_fraction(self.variance_floor) * spread
        floor = as_floats("variance_floor", self.variance_floor)
        if floor.shape != spread.shape or not ((floor > 0) & (floor < np.inf)).all():
            raise ValueError(
                "variance_floor must be a fraction, or a positive variance for each of the "
                f"{len(spread)} features, not {self.variance_floor!r}"
            )
        return floor

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        return self.shapes_for((n_states, check_integer("n_mix", self.n_mix), self.width))

    def shapes_for(self, means: tuple[int, ...]) -> dict[str, tuple[int, ...]]:
        return {"weights": means[:-1], "means": means, "covariances": self.kind.shape(means)}

    def conform(self, p: Parameters) -> Parameters:
        """A lone Gaussian needs no weight and no axis, and neither does a lone column."""
        if self.n_mix != 1:
            return p
        shapes = self.shapes_for((1, 1, 1))
        p = {n: v if n in self.tied else with_inner_axes(v, len(shapes[n])) for n, v in p.items()}
        if p.keys() == {"means", "covariances"}:
            p["weights"] = np.ones(p["means"].shape[:2])
        return p

    def check(self, p: Parameters) -> None:
        super().check({name: p[name] for name in p.keys() & {"weights"}})
        if "covariances" in p:
            self.kind.require_symmetric(p["covariances"])
        if len(p) == len(self.domains):
            core.native.check_gaussians(self.gaussians(p))

    def moments(self, p: Parameters) -> tuple[np.ndarray, np.ndarray]:
        weights = p["weights"][..., None]
        means = (weights * p["means"]).sum(axis=-2)
        within = self.kind.variances(p["covariances"], p["means"].shape)
        between = (p["means"] - means[..., None, :]) ** 2
        return means, (weights * (within + between)).sum(axis=-2)

    def collapsed(self, p: Parameters) -> np.ndarray:
        return count_on_floor(self.gaussians(p), self.bare_floor(p)).sum(axis=1) > 0

    def collapse_penalties(self, p: Parameters, statistics: Any, counts: np.ndarray) -> np.ndarray:
        return gaussian_collapse_penalties(
            self.gaussians(p), statistics, self.bare_floor(p), self.spread_
        )

    def gaussians(self, p: Parameters) -> Gaussians:
        """The parameters as the kernels take them."""
        arrays = p["weights"], p["means"], p["covariances"]
        return Gaussians(*arrays, self.covariance_type, self._kernel_columns())

    def factors(self, p: Parameters, part: Sequences) -> tuple[Factor, ...]:
        return (self.gaussians(p),)

    def collect(self, p: Parameters, sums: Iterator[np.ndarray], part: Sequences) -> np.ndarray:
        """(states, parts, moments): see `GaussianStatistics`."""
        moments = next(sums)
        return moments.reshape(-1, p["weights"].shape[-1], moments.shape[-1])

    def maximise(
        self, p: Parameters, statistics: Any, names: Collection[str], prior: Prior, threads: Threads
    ) -> Parameters:
        weights, means, covariances = core.native.update_gaussians(
            self.gaussians(p),
            statistics,
            prior,
            LEAST_PROBABILITY if "weights" in names and p["weights"].shape[-1] > 1 else None,
            "means" in names,
            self.floor(p) if "covariances" in names else None,
            threads,
        )
        return {"weights": weights, "means": means, "covariances": covariances}

    def gradient(self, p: Parameters, statistics: Any) -> Parameters:
        width, precisions = self.width, self.kind.precisions(p["covariances"], p["means"].shape)
        counts, observed, first, second = np.split(statistics, [1, 1 + width, 1 + 2 * width], -1)
        return {
            "weights": gradient_of_shares(p["weights"], counts[..., 0]),
            "means": self.kind.multiply(precisions, first),
            "covariances": self.kind.gradient(precisions, observed, second),
        }

    def marginals(self, p: Parameters, part: Sequences) -> list[Marginal]:
        weights, means = p["weights"], p["means"]
        deviations = np.sqrt(self.kind.variances(p["covariances"], means.shape))

        def mixed(at: int) -> Marginal:
            parts = Marginal.of("norm", means, loc=means[..., at], scale=deviations[..., at])
            return Marginal(
                lambda x: (weights * parts.below(x[..., None])).sum(axis=-1),
                lambda x: (weights * parts.above(x[..., None])).sum(axis=-1),
                (weights * means[..., at]).sum(axis=-1),
            )

        return list(map(mixed, range(self.width)))

    def floored(self, p: Parameters, names: Collection[str], threads: Threads) -> Parameters:
        if "covariances" not in names:
            return {}
        floor = self.floor(p)
        if self.kind.is_surely_above(p["covariances"], p["means"].shape, floor):
            return {}
        moments = self.implied(p, np.ones((*self.gaussians(p).weights.shape, 1 + len(floor))))
        return self.maximise(p, moments, ["covariances"], Prior(), threads)

    def cancellation(self, old: Parameters, new: Parameters) -> float:
        return core.native.gaussian_cancellation(self.gaussians(old), self.gaussians(new))

    def weigh(
        self,
        p: Parameters,
        part: Sequences,
        weights: np.ndarray,
        threads: Threads,
        old: Parameters | None = None,
    ) -> Any:
        if old is None:
            return super().weigh(p, part, weights, threads)
        scores = core.native.emission_scores(part, (self.as_states(old),), threads)
        with np.errstate(divide="ignore"):
            scores = scores.reshape(*weights.shape, -1) + np.log(old["weights"])
        each = (softmax(scores, axis=-1) * weights[..., None]).reshape(len(weights), -1)
        sums = core.native.weighted_statistics(part, (self.as_states(p),), threads, each)
        return self.collect(p, iter(sums), part)

    def as_states(self, p: Parameters) -> Gaussians:
        """The same Gaussians, each alone in a state."""
        mixtures = self.gaussians(p)

        def apart(array: np.ndarray) -> np.ndarray:
            return array.reshape(-1, 1, *array.shape[2:])

        return mixtures._replace(
            weights=np.ones((mixtures.weights.size, 1)),
            means=apart(mixtures.means),
            covariances=mixtures.covariances if self.tied else apart(mixtures.covariances),
        )

    def retain(self, statistics: np.ndarray) -> np.ndarray:
        """(states, parts, 1 + features) counts."""
        return statistics[..., : 1 + self.width].copy()

    def implied(self, p: Parameters, retained: np.ndarray) -> np.ndarray:
        observed = retained[..., 1:]
        second = self.kind.expand(p["covariances"], p["means"].shape).reshape(*observed.shape, -1)
        second = (second * observed[..., None]).reshape(*observed.shape[:-1], -1)
        return np.concatenate([retained, np.zeros_like(observed), second], axis=-1)

    def least_sample(self, n_states: int) -> int:
        each = max(48, 8 * self.kind.expanded_size(self.width) // self.width)
        return each * n_states * self.n_mix

    def usual_ranges(self) -> Ranges:
        return range_about(self)

    def rough(self, n_states: int, rng: np.random.Generator) -> Parameters:
        shapes = self.shapes(n_states)
        # The parts of a mixture would never separate if they started alike.
        apart = rng.normal(0, 0.5, shapes["means"]) if self.n_mix > 1 else np.zeros(shapes["means"])
        return {
            "weights": np.full(shapes["weights"], 1 / self.n_mix),
            "means": self.centre_ + apart * np.sqrt(self.spread_),
            "covariances": self.kind.from_variances(self.spread_, shapes["means"]),
        }

    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        return self.draw_parts(p, states, rng)[0]

    def draw_parts(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A frame for each of `states`, and the Gaussian that made it."""
        width, parts = p["means"].shape[-1], p["weights"].shape[-1]
        require_memory(8 * len(states) * (width + 3), f"{len(states)} frames")
        chosen = states * parts
        if parts > 1:
            chosen += core.native.draw(
                p["weights"].reshape(-1, parts), states, rng.random(len(states))
            )
        frames = rng.standard_normal((len(states), width))
        core.native.colour(self.gaussians(p), chosen, frames)
        return frames, chosen
