"""The models that the speed benchmarks time, and data drawn from them."""

import functools
from dataclasses import dataclass, replace

import numpy as np

import adahmm
from adahmm import emissions

PRECISIONS = ("float64", "float32")


@dataclass(frozen=True)
class Workload:
    """A shape. A Gaussian mixture has no states, and a discrete model has symbols."""

    name: str
    states: int
    mix: int
    features: int
    sequences: int
    length: int
    covariance: str = "diag"
    topology: str = "ergodic"
    symbols: int = 0
    ragged: bool = False
    family: str = ""
    """Other than Gaussian mixtures: "poisson", "regression" (on every feature but the first) or
    "columns" (a Gaussian one and a Poisson one)."""

    @property
    def precisions(self):
        return PRECISIONS[:1] if self.symbols or self.family == "poisson" else PRECISIONS

    @property
    def is_mixture(self):
        return self.states == 0

    @property
    def frames(self):
        return self.sequences * self.length

    @property
    def scoring_operations(self):
        """Multiplications and additions to score every frame under every diagonal Gaussian."""
        return 2 * self.frames * max(self.states, 1) * self.mix * (2 * self.features + 1)

    def describe(self):
        full = ", full" if self.covariance == "full" else ""
        if self.is_mixture:
            return f"{self.mix} x {self.features}{full}; {self.frames:,}"
        emitted = (
            f", {self.symbols} symbols" if self.symbols else f" x {self.mix} x {self.features}"
        )
        ragged = ", ragged" if self.ragged else ""
        return f"{self.states}{emitted}{full}; {self.sequences:,} x {self.length:,}{ragged}"

    def nearby(self, seed):
        """Every size above 1 moved by up to a quarter, and by at least 1, with ragged lengths."""
        rng = np.random.default_rng([seed, *self.name.encode()])

        def move(size):
            step = rng.integers(1, max(size // 4, 1), endpoint=True) * rng.choice([-1, 1])
            return max(size + int(step), 2) if size > 1 else size

        sizes = ("states", "mix", "features", "sequences", "symbols")
        moved = {size: move(getattr(self, size)) for size in sizes}
        if self.family == "columns":
            del moved["features"]
        return replace(self, **moved, length=move(self.length) | 1, ragged=self.sequences > 1)

    def limited(self, frames):
        """The same model with at most this many frames: fewer sequences first, then shorter."""
        sequences = min(max(frames // self.length, 1), self.sequences)
        return replace(self, sequences=sequences, length=min(self.length, frames))

    def parameters(self):
        """The true values, by the names that `from_params` takes."""
        rng = np.random.default_rng(0)
        chain = {} if self.is_mixture else self._chain(rng)
        if self.symbols:
            return chain | {"emissionprob": rng.dirichlet(np.ones(self.symbols), self.states)}
        if self.family:
            return chain | self._family_parameters(rng)
        states = () if self.is_mixture else (self.states,)
        shape = (*states, self.mix, self.features)
        weights, means = rng.dirichlet(np.full(self.mix, 10.0), states), rng.normal(size=shape)
        if self.covariance == "full":
            roots = rng.normal(size=(*shape, self.features)) / np.sqrt(2 * self.features)
            covariances = roots @ roots.swapaxes(-1, -2) + np.eye(self.features) / 2
        else:
            covariances = rng.uniform(0.5, 1.5, shape)
        return chain | {"weights": weights, "means": means, "covariances": covariances}

    def _family_parameters(self, rng):
        ones = np.ones((self.states, 1))
        if self.family == "poisson":
            return {"rates": rng.uniform(1, 20, (self.states, self.features))}
        if self.family == "regression":
            slopes = rng.normal(size=(self.states, 1, self.features - 1))
            return {"intercepts": rng.normal(ones), "coefficients": slopes, "covariances": ones}
        gaussian = {"x0_means": rng.normal(ones)[:, None], "x0_covariances": ones[:, None]}
        return gaussian | {"x0_weights": ones, "x1_rates": rng.uniform(ones, 20)}

    def _emission(self):
        return {
            "poisson": emissions.Poisson(),
            "regression": emissions.Gaussian(regressors=list(range(1, self.features))),
            "columns": {0: emissions.Gaussian(), 1: emissions.Poisson()},
        }[self.family]

    def _chain(self, rng):
        stay = np.eye(self.states)
        if self.topology == "left-right":
            transmat = 0.8 * stay + 0.2 * np.eye(self.states, k=1)
            transmat[-1, -1] = 1
            return {"startprob": stay[0], "transmat": transmat}
        transmat = 0.9 * stay + 0.1 * rng.dirichlet(np.ones(self.states), self.states)
        if self.family == "regression":  # statsmodels starts in the stationary distribution.
            return {"startprob": np.linalg.matrix_power(transmat, 4096)[0], "transmat": transmat}
        return {"startprob": np.full(self.states, 1 / self.states), "transmat": transmat}

    def untrained(self, **options):
        """An estimator of this shape."""
        if self.family:
            return adahmm.HMM(self.states, self._emission(), **options)
        if self.symbols:
            return adahmm.CategoricalHMM(self.states, self.symbols, **options)
        options["covariance_type"] = self.covariance
        if self.is_mixture:
            return adahmm.GaussianMixture(self.mix, **options)
        return adahmm.GaussianHMM(self.states, self.mix, topology=self.topology, **options)

    def model(self, **options):
        """The true model. Each `fit` starts from it."""
        if not self.is_mixture:
            options["topology"] = self.topology
        if self.family:
            options["emission"] = self._emission()
        return type(self.untrained()).from_params(**self.parameters(), **options)

    def data(self, precision="float64"):
        """A list of (frames, features) arrays; for a mixture, one array. Counts stay integers."""
        drawn = [
            part if len(self.precisions) == 1 else part.astype(precision) for part in _draw(self)
        ]
        return drawn[0] if self.is_mixture else drawn


@functools.lru_cache(maxsize=4)
def _draw(workload):
    rng = np.random.default_rng(1)
    lengths = np.full(workload.sequences, workload.length)
    if workload.ragged:
        # Pairs trade frames, so the total stays the same.
        traded = rng.integers(2 * workload.length // 3 + 1, size=workload.sequences // 2)
        lengths[: 2 * len(traded)] += rng.permutation(np.concatenate([traded, -traded]))
    model = workload.model()

    def sample(length):
        if workload.family != "regression":
            return model.sample(length, rng)[0]
        return model.sample(length, rng, covariates=rng.normal(size=(length, workload.features)))[0]

    return [sample(int(length)) for length in lengths]


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("meeting", 5, 8, 40, 27, 1_500),
        Workload("viseme", 6, 4, 26, 2_000, 40),
        Workload("viseme-left-right", 6, 4, 26, 2_000, 40, topology="left-right"),
        Workload("decode", 80, 10, 40, 29, 1_500),
        Workload("regime", 4, 1, 3, 1, 1_000_000),
        Workload("three-regimes", 3, 1, 1, 1, 1_000_000),
        Workload("wide", 64, 1, 13, 50, 1_000),
        Workload("full", 8, 1, 20, 50, 1_000, "full"),
        Workload("discrete", 6, 1, 1, 2_000, 40, symbols=128),
        Workload("counts", 4, 1, 3, 100, 1_000, family="poisson"),
        Workload("spikes", 8, 1, 50, 200, 250, family="poisson"),
        Workload("regression", 3, 1, 5, 100, 1_000, family="regression"),
        Workload("columns", 3, 1, 2, 500, 200, family="columns"),
        Workload("series", 3, 1, 2, 1, 3_000),
        Workload("switching", 2, 1, 3, 1, 1_000, family="regression"),
        Workload("mixture", 0, 256, 40, 1, 100_000),
        Workload("mixture-full", 0, 16, 20, 1, 100_000, "full"),
        Workload("mixture-medium", 0, 64, 20, 1, 50_000),
        Workload("mixture-small", 0, 4, 5, 1, 1_000),
        Workload("small", 3, 1, 4, 10, 100),
        Workload("small-mixed", 3, 2, 8, 20, 100),
        Workload("one-clip", 6, 4, 26, 1, 40),
        Workload("one-plain-clip", 4, 1, 3, 1, 40),
        Workload("tiny", 2, 1, 2, 1, 30),
        Workload("ragged", 7, 3, 13, 301, 77, ragged=True),
        Workload("large", 8, 4, 24, 100, 2_000),
    )
}
