"""Columns that only drift with time are found, and real features never are."""

import runpy

import numpy as np
import pytest

from adahmm._data.clocks import find_clocks, find_clocks_in_clips
from adahmm._data.labels import LabelCodes, read_spans
from adahmm._data.sequences import as_sequences
from adahmm._data.spans import Spans

SEEDS = range(5)


def falling(t):
    return 100 - 30 * t / len(t)


def with_gaps(values, rng):
    return np.where(rng.random(len(values)) < 0.2, np.nan, values)


# Each takes the frames' numbers and a generator.
CLOCKS = {
    "index": lambda t, rng: t,
    "countdown": lambda t, rng: -t,
    "rounded seconds": lambda t, rng: np.round(1.7e9 + t / 30, 2),
    "whole seconds": lambda t, rng: t // 30,
    "jitter": lambda t, rng: t + rng.normal(0, 0.6, len(t)),
    "irregular": lambda t, rng: np.cumsum(rng.exponential(size=len(t))),
    "dropouts": lambda t, rng: np.cumsum(1 + 200 * (rng.random(len(t)) < 0.01)),
    "one long dropout": lambda t, rng: t + 1e5 * (t > len(t) / 3),
    "gaps": lambda t, rng: with_gaps(t, rng),
    "battery": lambda t, rng: falling(t),
    "curved battery": lambda t, rng: np.exp(-2 * t / len(t)),
    "noisy battery": lambda t, rng: falling(t) + rng.normal(0, 2, len(t)),
    "quiet battery": lambda t, rng: falling(t) + rng.normal(0, 0.05, len(t)),
    "quantised battery": lambda t, rng: np.round(falling(t) / 3),
    "flickering battery": lambda t, rng: np.round(falling(t) + rng.normal(0, 0.3, len(t))),
    "quantised, then noisy": lambda t, rng: np.round(falling(t)) + rng.normal(0, 0.2, len(t)),
}
# Each takes the frames' classes, their numbers and noise.
FEATURES = {
    "noise": lambda y, t, noise: noise,
    "constant": lambda y, t, noise: 0 * t,
    "never seen": lambda y, t, noise: np.nan * t,
    "level": lambda y, t, noise: 3 * y + noise,
    "clean level": lambda y, t, noise: y,
    "level on a drift": lambda y, t, noise: 3 * (y % 2) + noise + falling(t),
    "spread on a drift": lambda y, t, noise: (0.2 + y % 2) * noise + falling(t),
    "distance": lambda y, t, noise: np.cumsum(1 + 2 * (y % 2)),
    "noisy distance": lambda y, t, noise: np.cumsum(1 + 2 * (y % 2)) + noise,
}


def beside_noise(column, rng):
    return np.column_stack([rng.normal(size=len(column)), column])


def classes_of(order, rng):
    labels = np.cumsum(rng.integers(1, 3, 20)) % 3 if order == "mixed" else np.arange(10)
    return np.repeat(labels, rng.integers(40, 80, len(labels)))


@pytest.mark.parametrize("n_recordings", [1, 3])
@pytest.mark.parametrize("name", CLOCKS)
def test_clocks_in_recordings(name, n_recordings):
    for rng in map(np.random.default_rng, SEEDS):
        y = [classes_of("mixed", rng) for _ in range(n_recordings)]
        X = [beside_noise(CLOCKS[name](np.arange(len(each)), rng), rng) for each in y]
        assert find_clocks(
            as_sequences(X), [read_spans(each, LabelCodes(), "y")[:3] for each in y]
        ) == [1]


def test_a_battery_that_moves_only_a_little_in_each_recording(rng):
    X = np.split(beside_noise(np.round(falling(np.arange(6000))), rng), 12)
    assert find_clocks(as_sequences(X), [Spans.of([(0, 50, 0), (50, 90, 1)])] * 12) == [1]


@pytest.mark.parametrize("order", ["mixed", "one after another"])
@pytest.mark.parametrize("name", FEATURES)
def test_features_in_recordings(name, order):
    for rng in map(np.random.default_rng, SEEDS):
        y = classes_of(order, rng)
        column = FEATURES[name](y, np.arange(len(y)), rng.normal(size=len(y)))
        assert (
            find_clocks(as_sequences(beside_noise(column, rng)), [read_spans(y, LabelCodes(), "y")])
            == []
        )


def clocks_in_clips(column, labels, rng, shuffled=False):
    order = rng.permutation(len(labels)) if shuffled else np.arange(len(labels))
    clips = np.array(np.split(np.column_stack([rng.normal(size=len(column)), column]), len(labels)))
    return find_clocks_in_clips(as_sequences(clips[order]), labels[order])


@pytest.mark.parametrize("name", CLOCKS)
def test_clocks_in_clips_recorded_class_by_class(name):
    labels, t = np.repeat(range(3), 20), np.arange(900)
    for rng in map(np.random.default_rng, SEEDS):
        column = CLOCKS[name](t, rng)
        assert clocks_in_clips(column, labels, rng) == [1]
        assert clocks_in_clips(np.c_[t, column], labels, rng, shuffled=True) == [1, 2]


def test_clocks_of_clips_that_overlap_or_come_from_several_sessions(rng):
    labels, within = np.repeat(range(3), 20), np.tile(np.arange(15), 60)
    for starts in 3 * np.arange(60), 1000 * labels + 20 * (np.arange(60) % 4):
        assert clocks_in_clips(np.repeat(starts, 15) + within, labels, rng, shuffled=True) == [1]


@pytest.mark.parametrize("n_per_class", [1, 2, 20])
def test_pens_and_levels_in_clips_are_kept(n_per_class):
    labels = np.repeat(range(10), n_per_class)
    y, along = np.repeat(labels, 30), np.tile(np.linspace(0, 1, 30), len(labels))
    for rng in map(np.random.default_rng, SEEDS):
        noise, anywhere = rng.normal(size=len(y)), np.repeat(rng.normal(0, 9, len(labels)), 30)
        columns = {
            "the same stroke": along,
            "a speed for each class": along * (1 + y),
            "a shape for each class, anywhere": along ** (1 + y % 3) + anywhere,
            "a speed for each class, anywhere": along * (1 + y % 3) + anywhere,
            "a place for each class": along + y / 5 + noise / 200,
            "a level": y + noise / 3,
            "a clean level": y,
        }
        for name, column in columns.items():
            assert clocks_in_clips(column, labels, rng) == [], name


def test_no_real_corpus_has_a_clock(shared_data):
    protocol = runpy.run_path(str(shared_data.parent / "corpora.py"))
    for name in "pendigits", "avletters":
        X, y = protocol["load_sequences"](name, "train")
        labels = np.unique(y, return_inverse=True)[1]
        for chosen in np.arange(len(y)), np.argsort(labels), np.unique(y, return_index=True)[1]:
            assert find_clocks_in_clips(as_sequences(X).take(chosen), labels[chosen]) == []
