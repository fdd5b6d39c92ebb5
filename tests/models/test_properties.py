"""What must hold for every model, tried on random sizes, covariance types and topologies."""

from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import adahmm
import reference
from adahmm import CategoricalHMM, GaussianHMM, GaussianMixture

seeded = settings(max_examples=60, derandomize=True, database=None, deadline=None)
OPTIONS = {"max_iter": 2, "tol": 0, "n_jobs": 1}


@st.composite
def problems(draw, families=(GaussianHMM, CategoricalHMM), gaps=True):
    """A random model, and sequences drawn from another one of the same shape."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    family = draw(st.sampled_from(families))
    states = 1 if family is GaussianMixture else draw(st.integers(1, 10))
    topology = draw(st.sampled_from(reference.TOPOLOGIES))
    if family is CategoricalHMM:
        make, shape = reference.random_categorical, (draw(st.integers(1, 6)),)
    else:
        kind = draw(st.sampled_from(reference.COVARIANCE_TYPES))
        make, shape = reference.random_hmm, (draw(st.integers(1, 3)), draw(st.integers(1, 4)), kind)
    model, source = (make(rng, states, *shape, topology, **OPTIONS) for _ in range(2))
    X = reference.draw(source, rng, draw(st.lists(st.integers(1, 150), min_size=1, max_size=4)))
    if family is not CategoricalHMM and gaps and draw(st.booleans()):
        for frames in X:
            frames[1:][rng.random(frames[1:].shape) < 0.15] = np.nan
    if family is GaussianMixture:
        covariances = model.covariances_ if kind == "tied" else model.covariances_[0]
        model = GaussianMixture.from_params(
            model.weights_[0], model.means_[0], covariances, covariance_type=kind, **OPTIONS
        )
    return SimpleNamespace(model=model, X=X, rng=rng)


any_problem = problems((GaussianHMM, CategoricalHMM, GaussianMixture))


def assert_same_fit(model, other):
    assert_allclose(model.history_, other.history_, rtol=1e-7, atol=1e-7)
    for name in model.init:
        assert_allclose(getattr(model, f"{name}_"), getattr(other, f"{name}_"), 1e-6, 1e-7)


@seeded
@given(problems())
def test_inference_agrees_with_the_reference(problem):
    model, X = problem.model, problem.X
    found = model.score_sequences(X), model.predict_proba(X), model.filter(X)
    for frames, score, posteriors, filtered in zip(X, *found, strict=True):
        expected = reference.infer(model, frames)
        assert_allclose(score, expected.score, rtol=1e-9, atol=1e-9)
        assert_allclose(posteriors, expected.posteriors, atol=1e-9)
        assert_allclose(filtered, expected.filtered, atol=1e-9)


@seeded
@given(any_problem, st.sampled_from([1, 30, 1000]), st.sampled_from([np.float32, np.float64]))
def test_posteriors_sum_to_one_however_badly_the_model_fits(problem, stretch, dtype):
    stretch = 1 if isinstance(problem.model, CategoricalHMM) else stretch
    X = [(stretch * frames).astype(dtype) for frames in problem.X]
    posteriors = np.concatenate(problem.model.predict_proba(X))
    assert posteriors.min() >= 0
    assert_allclose(posteriors.sum(axis=1), 1, rtol=1e-9 if dtype is np.float64 else 1e-6)


@seeded
@given(problems())
def test_the_viterbi_path_is_the_best_and_scores_no_higher_than_all_paths(problem):
    model, frames = problem.model, problem.X[0]
    score, path = model.decode(frames)
    chain = model.startprob_, model.transmat_, reference.state_scores(model, frames)
    expected = [reference.best_score(*chain), reference.path_score(*chain, path)]
    assert_allclose(expected, score, rtol=1e-9, atol=1e-9)
    assert score <= model.score(frames) + 1e-9 * (1 + abs(score))


@seeded
@given(any_problem, st.booleans(), st.data())
def test_the_objective_never_falls_whichever_parameters_are_trained(problem, from_scratch, data):
    model = problem.model
    update = data.draw(st.none() | st.sets(st.sampled_from(sorted(model.init)), min_size=1))
    model.set_params(max_iter=15, update=update, random_state=0)
    if from_scratch:
        model.set_params(init=None)
    history = model.fit(problem.X).history_
    assert (np.diff(history) >= -1e-8 * (1 + np.abs(history[1:]))).all(), history


@seeded
@given(any_problem)
def test_weights_equal_repeats(problem):
    X, counts = problem.X, problem.rng.integers(4, size=len(problem.X))
    counts[0] += 1
    is_by_row = isinstance(problem.model, GaussianMixture)
    weights = np.repeat(counts, [len(frames) for frames in X]) if is_by_row else counts
    if hasattr(problem.model, "means_"):  # A relative floor is measured on unweighted frames.
        problem.model.set_params(variance_floor=np.full(X[0].shape[1], 1e-3))
    repeated = [frames for frames, count in zip(X, counts, strict=True) for _ in range(count)]
    weighted = clone(problem.model).fit(X, sample_weight=weights)
    assert_same_fit(weighted, problem.model.fit(repeated))


@seeded
@given(any_problem, st.integers(-300, 300), st.sampled_from([np.float32, np.float64]))
def test_the_scale_of_the_weights_does_not_matter(problem, exponent, dtype):
    X = [frames.astype(dtype) for frames in problem.X]
    count = sum(map(len, X)) if isinstance(problem.model, GaussianMixture) else len(X)
    weights = problem.rng.uniform(0.5, 2, count)
    scaled = clone(problem.model).fit(X, sample_weight=weights * 2.0**exponent)
    scaled.history_ /= 2.0**exponent
    assert_same_fit(scaled, problem.model.fit(X, sample_weight=weights))


@seeded
@given(any_problem)
def test_the_order_of_sequences_does_not_matter(problem):
    shuffled = [problem.X[index] for index in problem.rng.permutation(len(problem.X))]
    assert_same_fit(clone(problem.model).fit(shuffled), problem.model.fit(problem.X))


@seeded
@given(problems((GaussianHMM, GaussianMixture)), st.integers(-12, 12), st.sampled_from([0, 1e4]))
def test_units_do_not_matter(problem, exponent, offset):
    model, X = problem.model, [*problem.X, problem.model.sample(20, random_state=0)[0]]
    shape = () if model.covariance_type == "spherical" else X[0].shape[1]
    unit = 10.0 ** (exponent + problem.rng.uniform(-3, 3, shape))
    squared = np.outer(unit, unit) if model.covariance_type in ("full", "tied") else unit**2
    moved = {"means": (model.means_ + offset) * unit, "covariances": model.covariances_ * squared}
    converted = [(frames + offset) * unit for frames in X]
    other = clone(model).set_params(init=model.init | moved).fit(converted)
    model.fit(X)
    assert_allclose(other.means_ / unit - offset, model.means_, atol=1e-6)
    assert_allclose(other.covariances_ / squared, model.covariances_, atol=1e-6)
    assert_allclose(other.predict_proba(converted)[0], model.predict_proba(X)[0], atol=1e-5)


@seeded
@given(problem=any_problem)
def test_a_saved_model_scores_and_trains_on_with_the_same_bits(tmp_path_factory, problem):
    model, X = problem.model.fit(problem.X), problem.X
    path = tmp_path_factory.getbasetemp() / "property.adahmm"
    model.save(path)
    loaded = adahmm.load(path)
    assert loaded.score(X) == model.score(X)
    assert_array_equal(loaded.predict_proba(X)[0], model.predict_proba(X)[0])
    assert loaded.partial_fit(X).score(X) == model.partial_fit(X).score(X)
