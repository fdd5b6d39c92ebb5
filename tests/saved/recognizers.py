"""Recognisers that between them use every stored part, and all the answers that they give.

The files in `format1/` were written by version 0.1.0 from these recipes, on simulated data.
"""

import warnings

import numpy as np

from adahmm import EventRecognizer, GaussianHMM
from adahmm.events import keep_labels

CENTRES = {"a": [0, 0], "b": [2.5, 0], "c": [0, 2.5], "rest": [-1.5, -1.5]}
PLAN = ["a", "b", "c", "b"]


def simulate(order, n_recordings, seed, noise=1.0):
    """Recordings that all follow `order`, and a label for each frame."""
    rng = np.random.default_rng(seed)
    y = [np.repeat(order, rng.integers(18, 30, len(order))) for _ in range(n_recordings)]
    means = [np.array([CENTRES[label] for label in labels]) for labels in y]
    return [x + noise * rng.normal(size=x.shape) for x in means], y


def with_clock(x):
    return np.column_stack([np.arange(len(x)) / 25, x])


def recipes():
    """By name: an unfitted recogniser, the arguments of its `fit`, and a new recording."""
    X, y = simulate(PLAN, 8, seed=0, noise=0.8)
    few = keep_labels(y, events=1, random_state=0)
    paused, labels = simulate(["rest", "a", "rest", "b", "rest", "c"], 1, seed=1, noise=0.6)
    named = keep_labels([np.where(k == "rest", None, k) for k in labels], events=1, random_state=0)
    # Noisy, and off the plan, so that the answers depend on every prior and constant.
    new = simulate(["a", "rest", "c", "b", "a", "b"], 1, seed=2, noise=1.8)[0][0]
    plain = {"use_order": False, "use_position": False, "sizes": [(1, 2)]}
    planned = {"use_order": True, "use_position": True, "sizes": [(1, 2)]}
    shortest = {"min_duration": {"a": 30, "b": 12}}
    ordered = GaussianHMM(3, topology="left-right", covariance_type="full")
    found = {
        "background": (plain | {"background": "rest"}, paused, named, new),
        "places-and-order": (planned, X[:2], y[:2], new),
        "self-trained": (planned, X, few, new),
        "minimum-durations": (plain | shortest, X[:2], y[:2], new),
        "clock": ({}, [with_clock(X[0])], y[:1], with_clock(new)),
        "adapted-background": ({"method": "adapted", "background": "rest"}, paused, named, new),
        "supervised-rules": (
            {"method": "supervised", "hmm": ordered, "penalty": 9.0}
            | shortest
            | {"successions": [("a", "b"), ("b", "c"), ("c", "b"), ("b", "a")]},
            X,
            y,
            new,
        ),
    }
    return {
        name: (EventRecognizer(random_state=0, n_jobs=1, **options), (X, y), new)
        for name, (options, X, y, new) in found.items()
    }


def fit(name):
    recognizer, arguments, new = recipes()[name]
    with warnings.catch_warnings(action="ignore"):
        return recognizer.fit(*arguments), new


def answers(recognizer, x):
    """What each method gives, on `x` and on a copy with gaps and a wild frame."""
    damaged = x.copy()
    damaged[20:45, -1] = damaged[70:74, -2:] = damaged[90::7, -2] = np.nan
    damaged[110, -1] = 1e4
    found = {}
    for case, frames in (("whole", x), ("damaged", damaged)):
        found[f"{case} predict"] = recognizer.predict(frames)
        found[f"{case} predict_proba"] = recognizer.predict_proba(frames)
        events = {
            "segment": recognizer.segment(frames),
            "align": recognizer.align(frames, ["a", "c", "b"]),
            "live": _stream(recognizer.live(16), frames),
            "live with n_frames": _stream(recognizer.live(16, n_frames=len(x)), frames),
        }
        for method, rows in events.items():
            found[f"{case} {method}"] = np.array([f"{e.start} {e.stop} {e.label}" for e in rows])
            found[f"{case} {method} confidence"] = np.array([e.confidence for e in rows])
    return found


def _stream(live, x):
    return [event for chunk in np.array_split(x, 9) for event in live.feed(chunk)] + live.finish()
