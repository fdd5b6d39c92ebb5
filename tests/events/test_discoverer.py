"""Classes from no labels, on simulated series whose states are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_mutual_info_score as agreement

import adahmm
from adahmm import EventDiscoverer, EventRecognizer
from adahmm._data.scaling import Standardiser
from adahmm.events.data.timeline import Timeline
from adahmm.events.frame_models.words import Vocabulary


def waves(seed=0, plan=(0, 1, 2, 0, 1), length=1500):
    """One channel, whose states have the same level and spread, and differ only in shape."""
    rng, phase = np.random.default_rng(seed), np.arange(length) / 40
    shapes = [np.sin(2 * np.pi * phase), 2 * (phase % 1) - 1, np.sin(6 * np.pi * phase)]
    x = np.concatenate([shapes[k] / shapes[k].std() for k in plan])
    return (x + 0.2 * rng.normal(size=len(x)))[:, None], np.repeat(plan, length)


def syllables(seed=0, n=12):
    """Recordings of 16 features, in which four classes last 8 to 15 frames."""
    rng = np.random.default_rng(seed)
    means = 1.5 * rng.normal(size=(4, 16))
    y = [(rng.integers(1, 4, 40).cumsum() % 4).repeat(rng.integers(8, 16, 40)) for _ in range(n)]
    return [means[codes] + rng.normal(size=(len(codes), 16)) for codes in y], y


@pytest.fixture(scope="module")
def fitted():
    X, y = syllables()
    return EventDiscoverer(random_state=0).fit(X), X, y


@pytest.mark.parametrize("seed", range(3))
def test_long_states_of_a_raw_series_are_found_and_recur(seed):
    x, truth = waves(seed)
    model = EventDiscoverer(random_state=seed).fit(x)
    assert len(model.classes_) == 3
    assert len(model.segment(x)) == 5
    assert agreement(truth, model.predict(x)) > 0.9


def test_short_events_have_the_same_classes_in_new_recordings(fitted):
    X, y = syllables(n=16)
    assert len(fitted[0].classes_) == 4
    assert agreement(np.concatenate(y[12:]), np.concatenate(fitted[0].predict(X[12:]))) > 0.9
    assert_allclose(fitted[0].predict_proba(X[12]).sum(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("shape", [(300, 1), (5000, 1), (3000, 4), (2000, 30)])
def test_noise_has_one_class(shape):
    x = np.random.default_rng(0).normal(size=shape)
    assert EventDiscoverer(random_state=0).fit(x).classes_.tolist() == [0]


@pytest.mark.parametrize("x", [np.ones((500, 2)), np.ones((1, 1)), waves(plan=[0], length=6000)[0]])
def test_one_state_has_one_class(x):
    assert not EventDiscoverer(random_state=0).fit_predict(x).any()


@pytest.mark.parametrize("n", [1, 2, 6])
def test_the_number_of_classes_can_be_given(n):
    assert len(EventDiscoverer(n, random_state=0).fit(syllables()[0]).classes_) == n


def test_the_length_of_events_chooses_between_two_time_scales():
    rng = np.random.default_rng(0)
    slow = np.repeat([0, 1, 0, 1], 3000)
    fast = 2 * slow + (np.arange(len(slow)) // 30) % 2
    x = 3 * np.eye(12)[fast] + rng.normal(size=(len(slow), 12))
    for length, truth in ((30, fast), (3000, slow)):
        assert agreement(truth, EventDiscoverer(None, length, 0).fit_predict(x)) > 0.85


def test_units_missing_values_and_a_time_column_do_not_matter():
    X, y = syllables()
    rng = np.random.default_rng(1)
    X = [np.where(rng.random(x.shape) < 0.05, np.nan, 1e4 + x * np.logspace(-3, 3, 16)) for x in X]
    X = [np.column_stack([np.arange(len(x)), x]) for x in X]
    with pytest.warns(UserWarning, match="ignoring"):
        found = EventDiscoverer(random_state=0).fit_predict(X)
    assert agreement(np.concatenate(y), np.concatenate(found)) > 0.9


def test_examples_are_events_of_one_true_class_each(fitted):
    model, X, y = fitted
    examples = model.examples(X, 3)
    assert [event.label for _, event in examples] == np.repeat(range(4), 3).tolist()
    truths = [np.bincount(y[i][event.start : event.stop]).argmax() for i, event in examples]
    assert agreement(truths, [event.label for _, event in examples]) == pytest.approx(1)


def test_named_and_merged_classes_teach_a_recogniser(fitted):
    model, X, _ = fitted
    names = np.array(["a", "b", "c", "c"])
    labels = model.labels(X, dict(enumerate(names.tolist())))
    found = EventRecognizer(random_state=0).fit(X, labels).predict(X)
    assert np.mean(np.concatenate(found) == names[np.concatenate(model.predict(X))]) > 0.9
    with pytest.raises(ValueError, match="names"):
        model.labels(X, {9: "a"})


def test_threads_saving_and_live_decoding_change_nothing(fitted, tmp_path):
    model, X, _ = fitted
    model.save(tmp_path / "model")
    for other in (adahmm.load(tmp_path / "model"), EventDiscoverer(None, None, 0, n_jobs=1).fit(X)):
        assert_array_equal(other.predict_proba(X[0]), model.predict_proba(X[0]))
    live = model.live()
    events = [e for part in np.array_split(X[0], 7) for e in live.feed(part)] + live.finish()
    assert [(e.start, e.label) for e in events] == [(e.start, e.label) for e in model.segment(X[0])]


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"n_classes": 0}, np.zeros((9, 1)), "n_classes"),
        ({"n_classes": 20}, np.zeros((9, 1)), "9 frames"),
        ({"event_length": -1}, np.zeros((9, 1)), "event_length"),
        ({}, np.full((9, 1), np.nan), "missing|NaN"),
        ({}, np.full((9, 1), np.inf), "inf at frame 0"),
    ],
)
def test_bad_input_names_its_cause(options, X, message):
    with pytest.raises(ValueError, match=message):
        EventDiscoverer(**options).fit(X)


def test_each_word_is_the_nearest_exemplar(each_build):
    x = np.random.default_rng(0).normal(size=(700, 2)).cumsum(axis=0)
    scaling = Standardiser(x.mean(axis=0), x.std(axis=0), np.full(2, 9.0))
    timeline = Timeline.of([x], scaling)
    vocabulary = Vocabulary.of(timeline, 32, np.random.default_rng(0), 1)
    words = vocabulary.counts(timeline.stretches(np.arange(700)), 1).indices.reshape(700, -1)
    channels = np.pad(scaling(x) @ vocabulary.projection.T, ((32, 32), (0, 0)), "symmetric")
    firsts = np.cumsum(vocabulary.sizes) - vocabulary.sizes
    assert {book.width for book in vocabulary.codebooks} == {1, 4, 8, 16, 32}
    for book, found in zip(vocabulary.codebooks, (words - firsts).T, strict=True):
        size = book.exemplars.shape[1]
        vectors = channels[32:-32, book.channel : book.channel + size]
        if book.width > 1:
            at = 32 + np.arange(700)[:, None] - book.width // 2 + np.arange(book.width)
            cuts = np.arange(size + 1) * book.width // size
            vectors = np.add.reduceat(channels[at, book.channel], cuts[:-1], 1) / np.diff(cuts)
            vectors -= vectors.mean(axis=1, keepdims=True)
            vectors /= np.sqrt(vectors.var(axis=1, keepdims=True) + book.floor)
        distances = np.sum((vectors[:, None] - book.exemplars) ** 2, axis=2)
        assert_allclose(distances[np.arange(700), found], distances.min(axis=1), atol=1e-3)


@pytest.mark.parametrize(("period", "noise"), [(100, 0.05), (400, 0.05), (100, 1), (400, 1)])
@pytest.mark.parametrize("parts", [1, 2])
def test_a_regular_duty_cycle_has_two_states(period, noise, parts):
    on = np.arange(3000) % period < 0.3 * period
    x = on[:, None] * [2, 0, 2] + noise * np.random.default_rng(0).normal(size=(3000, 3))
    found = EventDiscoverer(random_state=0).fit_predict(np.split(x, parts))
    assert agreement(on, np.concatenate(found)) > 0.7


def test_a_coarse_clock_is_no_feature():
    x, truth = waves()
    with pytest.warns(UserWarning, match="only drift"):
        found = EventDiscoverer(random_state=0).fit_predict(np.c_[x, np.arange(len(x)) // 50])
    assert agreement(truth, found) > 0.9
