"""2,000 seeded fits on awkward data. Each ends in a usable model or an error that says why."""

import re
import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from adahmm import CategoricalHMM, GaussianHMM, GaussianMixture
from reference import COVARIANCE_TYPES, random_chain

BATCHES, FITS_IN_A_BATCH = 20, 100


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def spoil(rng, frames):
    """Apply one of the things that go wrong in real recordings."""
    count, width = frames.shape
    row, column, rows = rng.integers(count), rng.integers(width), rng.random(count)
    match rng.integers(13):
        case 0:
            frames[:, column] = pick(rng, 0, 1, -3e7)
        case 1:
            frames[:, column] = 2 * frames[:, 0]
        case 2:
            frames[row:] = 0
        case 3:
            frames[row] = pick(rng, 1e3, -1e6, 1e12)
        case 4:
            frames[:] = frames[rng.integers(min(2, count), size=count)]
        case 5:
            frames *= 10.0 ** rng.integers(-8, 9, width)
        case 6:
            frames += pick(rng, 1e4, -1e9)
        case 7:
            frames[:] = np.round(frames)
        case 8:
            frames[rng.random(frames.shape) < pick(rng, 0.05, 0.5, 0.95)] = np.nan
        case 9:
            frames[pick(rng, np.s_[row:], np.s_[:, column])] = np.nan
        case 10:
            frames[rows < 0.95, column] = 0
        case 11:
            frames *= rng.standard_cauchy(frames.shape)
        case 12:
            frames[rows < 0.5] = 5 + 1e-9 * frames[rows < 0.5]


def awkward_frames(rng, count):
    """Frames, and a pattern for the error that they may earn (None if they must be fitted)."""
    width = pick(rng, 1, 2, 3, 5, 12)
    frames = rng.normal(size=(count, width)) + 4 * rng.integers(3, size=(count, 1))
    for _ in range(rng.integers(4)):
        spoil(rng, frames)
    if rng.random() < 0.02:
        frames[rng.integers(count), 0] = pick(rng, np.inf, -np.inf, 1e200)
        return frames, r"X.* (-?inf|1e\+200)"
    if rng.random() < 0.02:
        return frames * pick(
            rng, 1e-200, 1e-140, 1e140, 1e200
        ), r"X.* (too small|too large|small enough)"
    with np.errstate(over="ignore"):
        frames = frames.astype(pick(rng, np.float32, np.float64))
    return frames, r"X.* -?inf" if np.isinf(frames).any() else None


def awkward_symbols(rng, count):
    alphabet = pick(rng, 1, 2, 5, 300)
    symbols = rng.choice(alphabet, count, p=rng.dirichlet(np.full(alphabet, pick(rng, 0.05, 5))))
    symbols = pick(rng, symbols, np.sort(symbols)).astype(pick(rng, np.int16, np.int64, np.float32))
    if rng.random() < 0.03:
        symbols = symbols.astype(float)
        symbols[rng.integers(count)] = pick(rng, -2, 0.5, np.inf, 1e15)
        return symbols, "symbol|X has the value inf"
    return symbols, None


def awkward_weights(rng, count):
    weights = pick(rng, np.ones(count), rng.integers(3, size=count), rng.lognormal(0, 8, count))
    weights[rng.integers(count)] = 1
    return pick(rng, None, None, weights, weights * pick(rng, 1e-30, 1e30))


def awkward_case(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, pick(rng, 2, 4, 30, 120), size=pick(rng, 1, 2, 7))
    family = pick(rng, GaussianMixture, GaussianHMM, GaussianHMM, CategoricalHMM)
    size = pick(rng, 1, 2, 3, 8)
    options = {"max_iter": pick(rng, 1, 5, 25), "random_state": seed, "n_jobs": 1}
    if family is not GaussianMixture:
        sparse = random_chain(rng, size, "sparse")[1] > 0
        options["topology"] = pick(rng, "ergodic", "ergodic", "left-right", "left-right", sparse)
    if family is not CategoricalHMM:
        options["covariance_type"] = pick(rng, *COVARIANCE_TYPES)
    if family is GaussianHMM:
        options["n_mix"] = pick(rng, 1, 1, 2, 4)
    make = awkward_symbols if family is CategoricalHMM else awkward_frames
    X, refusal = make(rng, lengths.sum())
    weights = awkward_weights(rng, len(X) if family is GaussianMixture else len(lengths))
    return family(size, **options), X, lengths, weights, refusal


def assert_usable(model, X, lengths, weights):
    for name in ("startprob_", "transmat_", "weights_", "emissionprob_"):
        if hasattr(model, name):
            assert (getattr(model, name) >= 0).all(), name
            np.testing.assert_allclose(getattr(model, name).sum(axis=-1), 1, rtol=1e-9)
    if hasattr(model, "means_"):
        assert np.isfinite(model.means_).all()
        assert np.isfinite(model.covariances_).all()
        if model.covariance_type in ("full", "tied"):
            np.linalg.cholesky(model.covariances_)
        else:
            assert (model.covariances_ > 0).all()
    assert np.isfinite(model.history_).all()
    if weights is not None:  # Nothing is promised about data that had no weight.
        is_counted = weights > 0
        if isinstance(model, GaussianMixture):
            X, lengths = X[is_counted], None
        else:
            X, lengths = X[np.repeat(is_counted, lengths)], lengths[is_counted]
    assert np.isfinite(model.score(X, lengths=lengths))
    np.testing.assert_allclose(model.predict_proba(X, lengths=lengths).sum(axis=1), 1, rtol=1e-5)
    assert model.predict(X, lengths=lengths).shape == (len(X),)
    assert np.isfinite(model.sample(5)[0]).all()


def run_case(seed):
    model, X, lengths, weights, refusal = awkward_case(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", ".*(free parameters, but X has only|just one frame)")
        try:
            model.fit(X, lengths=lengths, sample_weight=weights)
        except ValueError as error:
            if refusal is None or not re.search(refusal, str(error)):
                raise
            assert not hasattr(model, "n_features_in_")
        else:
            assert_usable(model, X, lengths, weights)


@pytest.mark.parametrize("batch", range(BATCHES))
def test_a_fit_ends_in_a_usable_model_or_a_clear_error(batch):
    for seed in range(batch * FITS_IN_A_BATCH, (batch + 1) * FITS_IN_A_BATCH):
        try:
            run_case(seed)
        except Exception as error:
            error.add_note(f"To repeat: run_case({seed})")
            raise
