"""A two-state model of each family, with its log-density as scipy has it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from adahmm import HMM
from adahmm.emissions import (
    Family,
    Gamma,
    Gaussian,
    Multinomial,
    NegativeBinomial,
    Poisson,
    StudentT,
    VonMises,
)

START, MOVES = np.array([0.6, 0.4]), np.array([[0.9, 0.1], [0.2, 0.8]])


class Laplace(Family):
    def cdf(self, x, centre, width):
        return stats.laplace.cdf(x, centre, width)

    def log_density(self, x, centre, width):
        return -np.abs(x - centre) / width - np.log(2 * width)

    def estimate(self, x, weights, centre=None):
        if centre is None:
            order = np.argsort(x)
            centre = x[order][np.searchsorted(np.cumsum(weights[order]), 0.5)]
        return {"centre": centre, "width": weights @ np.abs(x - centre)}

    def draw(self, n, rng, centre, width):
        return rng.laplace(centre, width, n)


def by_column(log_density):
    """Add up the columns that are not missing."""
    return lambda X, **p: np.where(np.isnan(X), 0, log_density(X, **p)).sum(axis=1)


def gamma(X, means, shapes, zero_masses):
    positive = np.log1p(-zero_masses) + stats.gamma.logpdf(X + (X == 0), shapes, 0, means / shapes)
    return np.where(X == 0, np.log(zero_masses), positive)


def negative_binomial(X, means, dispersions):
    return stats.nbinom.logpmf(X, 1 / dispersions, 1 / (1 + means * dispersions))


def multinomial(X, emissionprob):
    scores = np.zeros(len(X))
    patterns, pattern_of = np.unique(~np.isnan(X), axis=0, return_inverse=True)
    for number, seen in enumerate(patterns):
        rows = (pattern_of.ravel() == number) & (np.nansum(X, axis=1) > 0)
        if seen.sum() > 1:
            counts, shares = X[rows][:, seen], emissionprob[seen] / emissionprob[seen].sum()
            scores[rows] = stats.multinomial.logpmf(counts, counts.sum(axis=1), shares)
    return scores


def regression(X, intercepts, coefficients, covariances):
    """Columns 0 and 1 on their last two values and on column 2."""
    padded = np.vstack([np.full((2, 2), np.nan), X[:, :2]])
    inputs = np.hstack([padded[1:-1], padded[:-2], X[:, 2:]])
    residuals = X[:, :2] - intercepts - inputs @ coefficients.T
    scores = np.zeros(len(X))
    for seen in np.array([[True, True], [True, False], [False, True]]):
        if (rows := (np.isnan(residuals) != seen).all(axis=1)).any():
            noise = stats.multivariate_normal(cov=covariances[seen][:, seen])
            scores[rows] = noise.logpdf(residuals[rows][:, seen])
    return scores


class Case(NamedTuple):
    family: Any
    truth: dict
    log_density: Callable
    """Of (frames, columns) values, given one state's parameters."""
    outside: float = np.inf
    """A value outside the support."""

    def model(self, **options):
        return HMM.from_params(START, MOVES, self.family, **self.truth, **options)

    def data(self, n, seed=0, missing=0.0):
        rng = np.random.default_rng(seed)
        X = self.model().sample(n, rng, covariates=rng.normal(5, size=n))[0].astype(float)
        X[rng.random(X.shape) < missing] = np.nan
        return X

    def parameters(self, model):
        return {name: getattr(model, f"{name}_") for name in self.truth}

    def scores(self, p, X):
        """(frames, states)."""
        each = [{name: value[s] for name, value in p.items()} for s in range(2)]
        return np.stack([self.log_density(X, **own) for own in each], axis=1)


CASES = {
    "poisson": Case(
        Poisson(),
        {"rates": [[0.5, 700], [6, 600]]},
        by_column(lambda X, rates: stats.poisson.logpmf(X, rates)),
        -1,
    ),
    "negative_binomial": Case(
        NegativeBinomial(),
        {"means": [[2, 5000], [40, 300]], "dispersions": [[0.8, 0.3], [0.2, 0.05]]},
        by_column(negative_binomial),
        2.5,
    ),
    "multinomial": Case(
        Multinomial(12), {"emissionprob": [[0.6, 0.3, 0.1], [0.1, 0.4, 0.5]]}, multinomial, 0.5
    ),
    "gamma": Case(
        Gamma(),
        {
            "means": [[1, 0.01], [8, 0.04]],
            "shapes": [[0.7, 30], [6, 9]],
            "zero_masses": [[0.3, 0.1], [0.1, 0.2]],
        },
        by_column(gamma),
        -0.5,
    ),
    "von_mises": Case(
        VonMises(),
        {"means": [[2.8, 1], [-0.3, -2]], "concentrations": [[1.5, 3], [9, 400]]},
        by_column(lambda X, means, concentrations: stats.vonmises.logpdf(X, concentrations, means)),
        90,
    ),
    "student_t": Case(
        StudentT(),
        {
            "means": [[1, 100], [7, 130]],
            "scales": [[1, 5], [0.5, 9]],
            "degrees_of_freedom": [[3, 2], [4, 2.5]],
        },
        by_column(
            lambda X, means, scales, degrees_of_freedom: stats.t.logpdf(
                X, degrees_of_freedom, means, scales
            )
        ),
    ),
    "regression": Case(
        Gaussian(lags=2, regressors=[2], covariance_type="full"),
        {
            "intercepts": [[1, -2], [6, 3]],
            "coefficients": [
                [[0.5, 0.1, -0.2, 0, 1], [0, 0.3, 0.1, 0.2, -1]],
                [[-0.4, 0, 0.1, 0.2, 0.5], [0.2, 0.6, 0, -0.1, 0]],
            ],
            "covariances": [[[1, 0.5], [0.5, 1]], [[0.5, -0.3], [-0.3, 0.8]]],
        },
        regression,
    ),
    "own": Case(
        Laplace(),
        {"centre": [[1, 10], [6, 14]], "width": [[1, 2], [0.5, 1]]},
        by_column(lambda X, centre, width: stats.laplace.logpdf(X, centre, width)),
    ),
}
