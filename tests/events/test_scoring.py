"""The parts of a scorer, against slow and direct calculations."""

import numpy as np
from numpy.testing import assert_allclose

from adahmm.events import scoring
from adahmm.events.scoring import Context, Scorer, Standardise, Steps, Stretch, Windows


def test_windows_equal_their_definitions_and_skip_gaps(rng):
    x = rng.normal(size=(40, 2))
    x[10:12, 0] = np.nan
    summaries = (("mean", 2), ("slope", 3), ("spread", 4))
    frames = np.arange(0, 40, 3)
    rows = Windows(Standardise(1.0, 2.0), summaries, 1.5, 0.01).rows(x, frames, 1)
    z = (x - 1) / 2
    for row, t in zip(rows, frames, strict=True):
        mean = np.nanmean(z[max(t - 2, 0) : t + 3], axis=0)
        slope = np.nanmean(z[t : t + 4], axis=0) - np.nanmean(z[max(t - 3, 0) : t + 1], axis=0)
        spread = np.log(np.sqrt(np.nanvar(z[max(t - 4, 0) : t + 5], axis=0) + 0.01))
        assert_allclose(row, [*mean, *1.5 * slope, *spread], atol=1e-6)


def test_a_step_that_sees_guesses_counts_as_far_as_a_row_was_observed():
    step = scoring.FillMissing(
        tolerant=scoring.Columns(0, 1),
        guess=scoring.Linear(np.array([[0.0, 10.0]])),
        strict=scoring.Columns(1, 2),
        strict_weight=2.0,
    )
    found = step(np.array([[1, 4], [1, np.nan]]), Context())
    assert_allclose(found[:, 0], [(1 + 2 * 4) / 3, (1 + 10) / 2])


def test_each_row_keeps_its_place_across_recordings_and_blocks(rng):
    recordings = [rng.normal(size=(length, 1)) for length in (9000, 2, 8000)]
    scorer = Scorer(None, Steps([scoring.PlacePrior(np.array([[0.0], [100.0]]))]))
    found = scorer.score([Stretch.of(x) for x in recordings], 1)
    for scores, x in zip(found, recordings, strict=True):
        assert_allclose(scores[:, 0], x[:, 0] + np.repeat([0, 100], len(x) // 2))
