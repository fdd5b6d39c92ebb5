"""`adahmm.kernels` against path enumeration and the log-domain reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logsumexp

import reference
from adahmm import kernels

pytestmark = pytest.mark.usefixtures("each_build")


def assert_exact(start, transmat, scores):
    expected = reference.forward_backward(start, transmat, scores)
    filtered = kernels.forward(start, transmat, scores)
    smoothed = kernels.forward_backward(start, transmat, scores)
    decoded = kernels.viterbi(start, transmat, scores)
    totals = [filtered.log_likelihood, smoothed.log_likelihood]
    # Each frame adds its rounding, even where the total cancels to nearly nothing.
    assert_allclose(totals, expected.score, rtol=1e-11, atol=1e-15 * len(scores))
    assert_allclose(filtered.filtered, expected.filtered, atol=1e-9)
    assert_allclose(smoothed.posteriors, expected.posteriors, atol=1e-9)
    assert_allclose(smoothed.transition_counts, expected.counts, rtol=1e-9, atol=1e-9)
    found = [decoded.log_probability, reference.path_score(start, transmat, scores, decoded.path)]
    assert_allclose(found, reference.best_score(start, transmat, scores), rtol=1e-11)


@pytest.mark.parametrize("topology", reference.TOPOLOGIES)
@pytest.mark.parametrize(("states", "frames"), [(1, 4), (2, 1), (3, 6), (5, 5), (9, 4)])
def test_equals_the_sum_over_all_paths(rng, topology, states, frames):
    start, transmat = reference.random_chain(rng, states, topology)
    scores = 3 * rng.normal(size=(frames, states))
    paths, logs = reference.enumerate_paths(start, transmat, scores)
    chances = np.exp(logs - logsumexp(logs))
    visits = np.eye(states)[paths]

    smoothed = kernels.forward_backward(start, transmat, scores)
    assert_allclose(smoothed.log_likelihood, logsumexp(logs), rtol=1e-12)
    assert_allclose(smoothed.posteriors, np.einsum("p,pts->ts", chances, visits), atol=1e-12)
    pairs = np.einsum("p,pti,ptj->ij", chances, visits[:, :-1], visits[:, 1:])
    assert_allclose(smoothed.transition_counts, pairs, atol=1e-12)
    decoded = kernels.viterbi(start, transmat, scores)
    assert_allclose(decoded.log_probability, logs.max(), rtol=1e-12)
    assert_array_equal(decoded.path, paths[logs.argmax()])


@pytest.mark.parametrize("topology", reference.TOPOLOGIES)
@pytest.mark.parametrize("states", [2, 4, 6, 7, 8, 11, 16, 37, 61])
@pytest.mark.parametrize("contrast", [1, 1000])
def test_equals_the_log_domain(rng, topology, states, contrast):
    start, transmat = reference.random_chain(rng, states, topology)
    assert_exact(start, transmat, contrast * rng.normal(size=(130, states)))


@pytest.mark.parametrize(
    ("stay", "contrast"), [(0.5, 3), (0.999, 0.01), (1 - 1e-12, 0.3), (0.99, 0.5)]
)
def test_a_long_sequence_is_exact_whether_or_not_the_chain_forgets(rng, stay, contrast):
    transmat = np.full((3, 3), (1 - stay) / 2)
    np.fill_diagonal(transmat, stay)
    assert_exact(np.array([1.0, 0, 0]), transmat, contrast * rng.normal(size=(17_000, 3)))


@pytest.mark.parametrize("states", [1, 3, 5, 8])
@pytest.mark.parametrize(
    ("topology", "contrast"), [("ergodic", 0.1), ("ergodic", 300), ("left-right", 1)]
)
def test_a_sequence_shared_among_lanes(rng, states, topology, contrast):
    start, transmat = reference.random_chain(rng, states, topology)
    transmat = 0.01 * transmat + 0.99 * np.eye(states)
    assert_exact(start, transmat, contrast * rng.normal(size=(256 + states, states)))


@pytest.mark.parametrize("topology", ["left-right", "sparse"])
def test_a_sparse_sequence_too_long_for_one_workspace(rng, topology):
    start, transmat = reference.random_chain(rng, 70, topology)
    assert_exact(start, transmat, rng.normal(size=(6500, 70)))


def test_a_long_path_with_ties_is_still_a_best_path(rng):
    start, transmat = np.full(2, 0.5), np.array([[0.9, 0.1], [0.1, 0.9]])
    scores = np.log([[0.3, 0.7], [0.7, 0.3]])[rng.integers(2, size=30_000)]
    path = kernels.viterbi(start, transmat, scores).path
    best = reference.best_score(start, transmat, scores)
    assert_allclose(reference.path_score(start, transmat, scores, path), best, rtol=1e-11)


def test_tiny_probabilities_keep_their_digits():
    logs = -np.geomspace(1e-6, 690, 2000)
    even = np.full((2, 2), 0.5)
    posteriors = kernels.forward_backward(even[0], even, np.c_[np.zeros(2000), logs])[1]
    assert_allclose(posteriors[:, 1], expit(logs), rtol=5e-13)


def test_a_path_that_trails_by_800_nats_can_still_win():
    start, transmat = np.array([1.0, 0]), np.array([[0.5, 0.5], [0, 1]])
    scores = np.array([[0, 0], [-800, 0], *[[0, -100]] * 20], dtype=float)
    assert_allclose(kernels.forward(start, transmat, scores)[0], -800 + 21 * np.log(0.5))
    assert_exact(start, transmat, scores)


@pytest.mark.parametrize("weakest", [1e-45, 1e-49, 1e-51, 1e-200, 1e-300])
def test_barely_possible_transitions(rng, weakest):
    transmat = np.where(np.eye(4), 1, weakest)
    assert_exact(np.eye(4)[0], transmat, 500 * rng.normal(size=(200, 4)))


@pytest.mark.parametrize("topology", reference.TOPOLOGIES)
def test_a_huge_outlier_does_not_blur_later_frames(rng, topology):
    start, transmat = reference.random_chain(rng, 3, topology)
    scores = rng.normal(size=(40, 3))
    scores[10] = [-np.inf, 0, -np.inf]
    expected = reference.forward_backward(start, transmat, scores).posteriors
    path = kernels.viterbi(start, transmat, scores).path
    scores[10] = [-3e17, -1e17, -2e17]
    assert_allclose(
        kernels.forward_backward(start, transmat, scores).posteriors, expected, atol=1e-9
    )
    assert_array_equal(kernels.viterbi(start, transmat, scores).path, path)


@pytest.mark.parametrize("topology", reference.TOPOLOGIES)
def test_forbidden_states_get_exactly_no_mass(rng, topology):
    start, transmat = reference.random_chain(rng, 5, topology)
    scores = rng.normal(size=(30, 5))
    scores[20:, 1] = -np.inf
    assert not kernels.forward_backward(start, transmat, scores).posteriors[20:, 1].any()
    assert_exact(start, transmat, scores)


@pytest.mark.parametrize("topology", ["ergodic", "left-right"])
@pytest.mark.parametrize(("frames", "dead"), [(9, 0), (9, 6), (12_000, 4000), (12_000, 9001)])
def test_an_impossible_sequence_is_named(rng, topology, frames, dead):
    start, transmat = reference.random_chain(rng, 3, topology)
    scores = [rng.normal(size=(frames, 3)) for _ in range(2)]
    scores[1][dead] = -np.inf
    found = kernels.forward(start, transmat, scores).log_likelihood
    assert np.isfinite(found[0])
    assert found[1] == -np.inf
    for kernel in (kernels.viterbi, kernels.forward_backward):
        with pytest.raises(ValueError, match=f"sequence 1 .* frame {dead}$"):
            kernel(start, transmat, scores)


def test_log_weights_may_hold_penalties_that_no_probability_could():
    penalty = np.where(np.eye(2), 0, -5000.0)
    scores = np.repeat([[0, -100.0], [-100, 0]], [70, 60], axis=0)
    decoded = kernels.viterbi(np.zeros(2), penalty, scores, log=True)
    assert_array_equal(decoded.path, np.repeat([0, 1], [70, 60]))
    assert decoded.log_probability == -5000
    total = kernels.forward(np.zeros(2), penalty, scores, log=True).log_likelihood
    assert_allclose(total, -5000, rtol=1e-12)


def test_many_sequences_equal_each_alone(rng):
    start, transmat = reference.random_chain(rng, 5)
    scores = [rng.normal(size=(n, 5)).astype(np.float32) for n in [*range(1, 60), 9000, 3]]
    together = kernels.forward_backward(start, transmat, scores)
    paths = kernels.viterbi(start, transmat, scores).path
    filtered = kernels.forward(start, transmat, scores).filtered
    for one, total, posteriors, path, past in zip(
        scores, *together[:2], paths, filtered, strict=True
    ):
        assert_array_equal(kernels.viterbi(start, transmat, one).path, path)
        assert_array_equal(kernels.forward(start, transmat, one).filtered, past)
        alone = kernels.forward_backward(start, transmat, one)
        together.transition_counts[:] -= alone.transition_counts
        assert alone.log_likelihood == total
        assert_array_equal(alone.posteriors, posteriors)
    assert_allclose(together.transition_counts, 0, atol=1e-9)


@pytest.mark.parametrize("states", [2, 6, 8, 19])
@pytest.mark.parametrize("separation", [1, 30])
def test_scores_of_short_sequences_that_share_the_lanes(rng, states, separation):
    model = reference.random_hmm(rng, states, 1, topology="left-right")
    model.means_ *= separation
    lengths = [*rng.integers(20, 70, 20), 1, 255, 256, 2]
    sequences = [x[::-1].copy() for x in reference.draw(model, rng, lengths)]
    sequences[3][10] = 1e9
    expected = [reference.infer(model, x).score for x in sequences]
    assert_allclose(model.score_sequences(sequences), expected, rtol=1e-11)


def test_an_impossible_sequence_leaves_the_other_lanes(rng):
    model = reference.random_categorical(rng, 4, 3, "left-right")
    model.emissionprob_ = np.array([[0.5, 0.5, 0]] * 3 + [[0, 0.5, 0.5]])
    sequences = reference.draw(model, rng, [40] * 8)
    expected = [reference.infer(model, x).score for x in sequences]
    sequences[5][2], expected[5] = 2, -np.inf
    assert_allclose(model.score_sequences(sequences), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("start", "transmat", "scores", "message"),
    [
        ([1, 0], np.eye(2), [[0, np.nan]], "log_likelihoods has the value nan .* frame 0"),
        ([1, 0], np.eye(2), [[0, 0], [np.inf, 0]], "value inf .* frame 1"),
        ([1, 0], np.eye(2), [[0, 0, 0]], "2 states, but the emissions have 3"),
        ([1, 0, 0], np.eye(2), [[0, 0]], r"startprob must have the shape \(2,\)"),
        ([1.5, -0.5], np.eye(2), [[0, 0]], "startprob .* -0.5"),
        ([1, 0], np.ones((2, 2)), [[0, 0]], "transmat must add up to 1"),
        ([1, 0], np.ones((2, 3)) / 3, [[0, 0]], "transmat must have the shape"),
    ],
)
def test_bad_arguments(start, transmat, scores, message):
    with pytest.raises(ValueError, match=message):
        kernels.forward(start, transmat, scores)
