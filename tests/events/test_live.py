import pickle

import numpy as np
import pytest

from adahmm.metrics import action_error_rate, frame_accuracy
from events.toy import FEW, X_TEST, Y_TEST, X, fit, recordings, render


def stream(live, x, size):
    events = [e for start in range(0, len(x), size) for e in live.feed(x[start : start + size])]
    return events + live.finish()


@pytest.mark.parametrize("delay", [None, 10**6])
def test_an_unbounded_delay_equals_offline_decoding(fitted, delay):
    x = recordings(1, seed=5, noise=3)[0][0]
    live, offline = stream(fitted.live(delay), x, 7), fitted.segment(x)
    assert live == offline
    assert [e.confidence for e in live] == [e.confidence for e in offline]


def test_positions_count_when_the_length_is_known(rng):
    def scripted():
        """Only its half of the recording tells "early" from "late"."""
        x, labels = render("abc" * 4, rng.integers(30, 60, 12), rng)
        half = np.where(np.arange(len(x)) < np.flatnonzero(labels[1:] != labels[:-1])[5], 0, 1)
        return x, np.where(labels == "b", np.array(["early", "late"])[half], labels)

    (new, truth), *training = (scripted() for _ in range(9))
    recognizer = fit("auto", *map(list, zip(*training, strict=True)))
    assert stream(recognizer.live(), new, 50) == recognizer.segment(new)
    known, unknown = (stream(recognizer.live(100, n_frames=n), new, 50) for n in (len(new), None))
    assert frame_accuracy(truth, known) > 0.98
    assert frame_accuracy(truth, unknown) < 0.9


def test_events_arrive_in_time_whatever_the_chunks(fitted):
    live, events = fitted.live(delay=20), []
    buffer = np.empty((1, 3))
    for now, frame in enumerate(X_TEST[0], 1):
        buffer[:] = frame
        for event in live.feed(buffer):
            assert now - event.stop <= live.latency
            events.append(event)
    assert live.current.start == events[-1].stop
    events += live.finish()
    assert action_error_rate(Y_TEST[0], events) == 0
    assert events == stream(fitted.live(delay=20), X_TEST[0], 97)


def test_memory_stays_constant(fitted):
    live, sizes = fitted.live(delay=200), []
    for _ in range(20):
        live.feed(X_TEST[0][:300])
        sizes.append(len(pickle.dumps(live)))
    assert sizes[-1] < sizes[1] + 100


@pytest.mark.parametrize("method", ["auto", "adapted"])
def test_minimum_duration_outlasts_the_delay(method):
    live = fit(method, X, FEW, min_duration=70).live(delay=10)
    events = stream(live, X_TEST[0], 33)
    assert len(events) > 2
    assert min(event.stop - event.start for event in events[:-1]) >= 70


def test_a_bad_chunk_loses_nothing(fitted):
    live, x = fitted.live(), X_TEST[0]
    assert live.feed(x[:100]) == live.feed(x[:0]) == []
    with pytest.raises(ValueError, match="chunk has 2 features"):
        live.feed(x[:5, :2])
    assert live.feed(x[100:]) + live.finish() == fitted.segment(x)
    with pytest.raises(ValueError, match="finished"):
        live.feed(x)
