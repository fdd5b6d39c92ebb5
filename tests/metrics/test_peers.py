"""The measures beside scikit-learn's, mir_eval's and slow references."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from adahmm import Event, metrics


def random_events(rng, n_events, n_frames=600):
    edges = [0, *np.sort(rng.choice(np.arange(1, n_frames), n_events - 1, replace=False)), n_frames]
    return [Event(a, b, int(rng.integers(3)), rng.random()) for a, b in pairwise(edges)]


def frames_of(events):
    return np.concatenate([np.full(e.stop - e.start, e.label) for e in events])


def agree(a, b, overlap):
    shared = min(a.stop, b.stop) - max(a.start, b.start)
    union = max(a.stop, b.stop) - min(a.start, b.start)
    return a.label == b.label and shared > 0 and shared / union >= overlap


@pytest.mark.parametrize("overlap", [0, 0.1, 0.25, 0.5, 0.75, 1])
def test_hits_are_a_largest_matching(rng, overlap):
    truth, predicted = ([random_events(rng, n, 200) for _ in range(5)] for n in (50, 60))
    hits = 0
    for true, guess in zip(truth, predicted, strict=True):
        graph = csr_array([[agree(a, b, overlap) for b in guess] for a in true])
        hits += np.sum(maximum_bipartite_matching(graph) >= 0)
    scores = metrics.event_scores(truth, predicted, overlap=overlap)
    assert scores == metrics.EventScores(hits, 250, 300)
    assert (scores.precision, scores.recall, scores.f1) == (hits / 300, hits / 250, hits / 275)


def test_event_scores_equal_mir_evals_where_a_hit_is_beyond_doubt(rng):
    """mir_eval matches edges within a tolerance; here events are either close or far."""
    transcription = pytest.importorskip("mir_eval.transcription")
    true = np.c_[np.arange(200) * 100 + 10, np.arange(200) * 100 + 50, rng.integers(0, 4, 200)]
    guess = true + np.c_[rng.integers(-3, 4, (200, 2)), rng.random(200) < 0.2]
    guess[::7, :2] += 45
    true, guess = true[rng.random(200) < 0.9], guess[rng.random(200) < 0.8]
    notes = [x for t in (true, guess) for x in (t[:, :2] / 100, 110.0 * 2 ** t[:, 2])]
    expected = transcription.precision_recall_f1_overlap(*notes)[:3]
    truth, predicted = ([Event(*row) for row in t.tolist()] for t in (true, guess))
    scores = metrics.event_scores(truth, predicted, complete=True)
    assert (scores.precision, scores.recall, scores.f1) == pytest.approx(expected)

    i, j = np.array(transcription.match_notes(*notes)).T
    error = metrics.boundary_error(truth, predicted, complete=True, frame_rate=100)
    assert error == pytest.approx(np.abs(notes[0][i] - notes[2][j]).mean())


def test_frame_scores_and_confusions_equal_scikit_learns(rng):
    true, predicted = (frames_of(random_events(rng, n)) for n in (40, 50))
    true[rng.random(600) < 0.3] = -1
    known = true[true >= 0], predicted[true >= 0]
    table = metrics.class_scores(true, predicted)
    columns = ["frame_precision", "frame_recall", "frame_f1", "frames"]
    np.testing.assert_allclose(table[columns].T, precision_recall_fscore_support(*known))
    np.testing.assert_array_equal(metrics.confusions(true, predicted), confusion_matrix(*known))


def test_tables_name_their_classes_and_what_was_not_predicted():
    truth = [Event(0, 4, "b"), Event(4, 8, "a"), Event(8, 10, "a")]
    predicted = [Event(0, 3, "b"), Event(4, 8, "a"), Event(8, 10, "c")]
    assert metrics.confusions(truth, predicted).loc["b"].to_dict() == {
        "a": 0, "b": 3, "c": 0, "(no event)": 1,
    }  # fmt: skip
    table = metrics.class_scores(truth, predicted)
    assert table["events"].to_dict() == {"a": 2, "b": 1, "c": 0}
    np.testing.assert_allclose(table["event_f1"], [2 / 3, 1, 0])
    np.testing.assert_allclose(table["event_recall"], [0.5, 1, np.nan])


def test_reliability_of_frames_equals_scikit_learns(rng):
    probabilities, classes = rng.dirichlet([0.5] * 3, 2000), np.array(list("cab"))
    true = rng.choice(classes, 2000)
    is_right, confidence = classes[probabilities.argmax(1)] == true, probabilities.max(1)
    accuracy, mean = calibration_curve(is_right, confidence, n_bins=10)
    curve = metrics.reliability(np.split(true, 2), np.split(probabilities, 2), classes=classes)
    np.testing.assert_allclose(curve.accuracy[curve.counts > 0], accuracy)
    np.testing.assert_allclose(curve.confidence[curve.counts > 0], mean)
    expected = np.average(abs(accuracy - mean), weights=curve.counts[curve.counts > 0])
    assert metrics.calibration_error(true, probabilities, classes=classes) == pytest.approx(
        expected
    )


def test_calibration_of_events_leaves_out_those_in_gaps():
    truth = [Event(0, 10, "a"), Event(10, 20, "b"), Event(20, 30, "a")]
    predicted = [
        Event(30, 90, "b", 0.1), Event(0, 10, "a", 0.95), Event(10, 20, "c", 0.95),
        Event(20, 30, "a", 0.6),
    ]  # fmt: skip
    assert metrics.calibration_error(truth, predicted) == pytest.approx((2 * 0.45 + 0.4) / 3)
    with pytest.raises(ValueError, match="have a confidence"):
        metrics.calibration_error(truth, truth)
