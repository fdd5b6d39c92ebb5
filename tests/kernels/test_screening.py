"""Models large enough that Viterbi scores only the states that may be on the best path."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import reference
from adahmm import GaussianHMM, kernels

pytestmark = pytest.mark.usefixtures("each_build")


def large_model(rng, states=37, parts=7, width=43, separation=1.0):
    return GaussianHMM.from_params(
        *reference.random_chain(rng, states),
        rng.dirichlet(np.ones(parts), states),
        separation * rng.normal(size=(states, parts, width)),
        rng.uniform(0.5, 1.5, (states, parts, width)),
    )


def assert_decodes_as_with_every_score(model, sequences, rtol=1e-12):
    scores = model.score_frames([x.astype(float) for x in sequences])
    expected = kernels.viterbi(model.startprob_, model.transmat_, scores)
    total, paths = model.decode(sequences)
    assert_array_equal(np.concatenate(paths), np.concatenate(expected.path))
    assert_allclose(total, expected.log_probability.sum(), rtol=rtol)


@pytest.mark.parametrize("separation", [0.1, 0.6, 0.8, 2])
@pytest.mark.parametrize("sizes", [(37, 7, 43), (21, 1, 500), (64, 24, 7)])
def test_states_that_overlap_or_not(rng, sizes, separation):
    model = large_model(rng, *sizes, separation * np.sqrt(43 / sizes[2]))
    assert_decodes_as_with_every_score(model, reference.draw(model, rng, [400, 5, 289, 1]))


def test_float32(rng):
    model = large_model(rng)
    sequences = [x.astype(np.float32) for x in reference.draw(model, rng, [400, 30])]
    assert_decodes_as_with_every_score(model, sequences, rtol=1e-6)


def test_a_sequence_cut_into_pieces(rng):
    model = large_model(rng)
    assert_decodes_as_with_every_score(model, reference.draw(model, rng, [21_000]))


def test_transitions_and_a_start_that_overrule_the_frames(rng):
    model = large_model(rng, separation=1.5)
    frames = reference.draw(model, rng, [600])
    wobbly = model.predict(frames)[0]
    transmat = np.eye(37) + np.exp(-rng.uniform(40, 45, (37, 37)))
    model.transmat_ = transmat / transmat.sum(axis=1, keepdims=True)
    model.startprob_ = np.eye(37)[wobbly[0] - 1]
    assert np.any(model.predict(frames)[0] != wobbly)
    assert_decodes_as_with_every_score(model, frames)


def test_rivals_closer_than_float32_can_tell(rng):
    model = large_model(rng, parts=1, width=300, separation=10)
    model.transmat_, model.startprob_ = np.full((37, 37), 1 / 37), np.full(37, 1 / 37)
    model.means_ += 1e4
    model.means_[1:36:2] = model.means_[:36:2] + 1e-6 * rng.normal(size=(18, 1, 300))
    model.covariances_[1:36:2] = model.covariances_[:36:2]
    assert_decodes_as_with_every_score(model, reference.draw(model, rng, [400]))


def test_gaps_outliers_and_a_weight_of_zero(rng):
    model = large_model(rng)
    model.weights_[3] = np.eye(7)[2]
    sequences = reference.draw(model, rng, [400] * 4)
    sequences[0][0, 5] = sequences[1][200, ::2] = np.nan
    sequences[2][300] += 1e3
    assert_decodes_as_with_every_score(model, sequences)
    sequences[3][150, 2] = np.inf
    with pytest.raises(ValueError, match="inf in sequence 3, frame 150, column 2"):
        model.predict(sequences)


def test_a_narrow_gaussian_far_from_the_centre(rng):
    model = large_model(rng)
    model.means_[5] += 1e5
    assert_decodes_as_with_every_score(model, reference.draw(model, rng, [400]))
