"""Sparse transitions, transitions that change with time, and states that share scores."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logsumexp

import reference
from adahmm import kernels

pytestmark = pytest.mark.usefixtures("each_build")


def varying_chain(rng, frames, states):
    transmat = rng.dirichlet(np.ones(states), (frames, states))
    transmat *= (rng.random(transmat.shape) < 0.7) | np.eye(states, dtype=bool)
    return rng.dirichlet(np.ones(states)), transmat / transmat.sum(axis=2, keepdims=True)


def assert_equals_all_paths(start, given, dense, scores):
    """Returns the expected number of each move, and the kernel's counts."""
    paths, logs = reference.enumerate_paths(start, dense, scores)
    chances, visits = np.exp(logs - logsumexp(logs)), np.eye(len(start))[paths]
    smoothed = kernels.forward_backward(start, given, scores)
    totals = [smoothed.log_likelihood, kernels.forward(start, given, scores).log_likelihood]
    assert_allclose(totals, logsumexp(logs), rtol=1e-12)
    assert_allclose(smoothed.posteriors, np.einsum("p,pts->ts", chances, visits), atol=1e-12)
    decoded = kernels.viterbi(start, given, scores)
    assert_allclose(decoded.log_probability, logs.max(), rtol=1e-12)
    assert_array_equal(decoded.path, paths[logs.argmax()])
    moves = np.einsum("p,pti,ptj->tij", chances, visits[:, :-1], visits[:, 1:])
    return moves, smoothed.transition_counts


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
@pytest.mark.parametrize("topology", reference.TOPOLOGIES)
@pytest.mark.parametrize(("states", "frames"), [(1, 3), (3, 6), (9, 4)])
def test_sparse_transitions_equal_the_sum_over_all_paths(rng, form, topology, states, frames):
    start, transmat = reference.random_chain(rng, states, topology)
    scores = 3 * rng.normal(size=(frames, states))
    moves, counts = assert_equals_all_paths(start, form(transmat), transmat, scores)
    assert counts.nnz == np.count_nonzero(transmat)
    assert_allclose(counts.toarray(), moves.sum(axis=0), atol=1e-12)


def test_a_sparse_matrix_is_never_made_dense(rng):
    states = 300_000  # 720 GB if dense
    band = sparse.diags([0.5, 0.5, 0.5], [0, 1, 1 - states], shape=(states, states))
    scores = rng.normal(size=(4, states))
    found = kernels.forward_backward(np.eye(1, states)[0], band, scores)
    expected = reference.forward_backward(
        np.eye(4)[0], band.tocsr()[:4, :4].toarray(), scores[:, :4]
    )
    assert_allclose(found.log_likelihood, expected.score)
    assert_allclose(found.transition_counts[:4, :4].toarray(), expected.counts, atol=1e-12)


def test_a_stored_logarithm_of_zero_is_a_certain_move():
    logs = sparse.csr_array(([0.0, 0.0], ([0, 1], [1, 0])))
    path = kernels.viterbi([0, -np.inf], logs, np.zeros((4, 2)), log=True).path
    assert_array_equal(path, [0, 1, 0, 1])
    with pytest.raises(ValueError, match="stores minus infinity"):
        kernels.viterbi([0, 0], sparse.csr_array(reference.log(np.eye(2))), [[0, 0]], log=True)


@pytest.mark.parametrize(("states", "frames"), [(1, 3), (2, 1), (3, 6), (9, 4)])
def test_varying_transitions_equal_the_sum_over_all_paths(rng, states, frames):
    start, transmat = varying_chain(rng, frames, states)
    transmat[0] = np.nan
    scores = 3 * rng.normal(size=(frames, states))
    moves, counts = assert_equals_all_paths(start, transmat, transmat, scores)
    assert_allclose(counts[1:], moves, atol=1e-12)
    assert not counts[0].any()


def test_varying_transitions_across_the_cuts_of_a_long_sequence(rng):
    start, transmat = varying_chain(rng, 1500, 40)
    scores = rng.normal(size=(1500, 40))
    expected = reference.forward_backward(start, transmat, scores)
    found = kernels.forward_backward(start, transmat, scores)
    assert_allclose(found.log_likelihood, expected.score, rtol=1e-11)
    assert_allclose(found.transition_counts, expected.counts, atol=1e-9)
    assert_allclose(kernels.forward(start, transmat, scores).filtered, expected.filtered, atol=1e-9)
    path = kernels.viterbi(reference.log(start), reference.log(transmat), scores, log=True).path
    best = reference.best_score(start, transmat, scores)
    assert_allclose(reference.path_score(start, transmat, scores, path), best, rtol=1e-11)


def test_varying_transitions_are_arranged_as_the_scores_are(rng):
    start, transmat = varying_chain(rng, 10, 3)
    scores = rng.normal(size=(10, 3))
    moves, parts = transmat.reshape(2, 5, 3, 3), scores.reshape(2, 5, 3)
    expected = [reference.forward_backward(start, moves[n], parts[n]).counts for n in range(2)]
    for found in (
        kernels.forward_backward(start, list(moves), list(parts)),
        kernels.forward_backward(start, moves, parts),
        kernels.forward_backward(start, transmat, scores, lengths=[5, 5]),
    ):
        assert_allclose(np.reshape(found.transition_counts, moves.shape), expected, atol=1e-12)


@pytest.mark.parametrize(("topology", "frames"), [("sparse", 30), ("ergodic", 5000)])
def test_shared_columns_equal_repeated_ones(rng, topology, frames):
    start, transmat = reference.random_chain(rng, 11, topology)
    scores, columns = rng.normal(size=(frames, 3)), rng.integers(3, size=11)
    for kernel in (kernels.forward, kernels.forward_backward):
        shared = kernel(start, transmat, scores, columns=columns)
        repeated = kernel(start, transmat, scores[:, columns])
        assert shared.log_likelihood == repeated.log_likelihood
        assert_allclose(shared[1], repeated[1] @ np.eye(3)[columns], atol=1e-12)
    path = kernels.viterbi(start, transmat, scores, columns=columns).path
    assert_array_equal(path, kernels.viterbi(start, transmat, scores[:, columns]).path)


@pytest.mark.parametrize(
    ("transmat", "options", "message"),
    [
        (sparse.csr_array([[1.0, 0], [0, 0]]), {}, "row 1 adds up to 0"),
        (sparse.csr_array([[1.5, -0.5], [0, 1]]), {}, "row 0 has -0.5"),
        (sparse.csr_array(np.eye(2, 3)), {}, "must be square"),
        ([sparse.eye(2)] * 3, {}, "must be dense"),
        ([np.eye(2)] * 2, {}, r"shape \(3, 2, 2\), not \(2, 2, 2\): matrix t sets"),
        ([np.eye(2), np.eye(2), np.ones((2, 2))], {}, "row 0 does not in sequence 0, frame 2"),
        (np.eye(2), {"columns": [0, 2]}, "columns must be from 0 to 1, not 2"),
        (np.eye(2), {"columns": [0, 0.5]}, "columns must hold integers"),
    ],
)
def test_bad_chains(transmat, options, message):
    with pytest.raises(ValueError, match=message):
        kernels.forward([1, 0], transmat, np.zeros((3, 2)), **options)
