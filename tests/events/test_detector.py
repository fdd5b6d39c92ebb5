"""Classes that overlap, on simulated sources whose signals add up."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import f1_score

import adahmm
from adahmm import Event, EventDetector, plot, tables
from adahmm.events import evaluate
from adahmm.metrics import detection_scores
from events.toy import mixtures, overlapping_events


def few(y, count=5):
    events = [(i, event) for i, own in enumerate(y) for event in overlapping_events(own)]
    kept = [
        pair for name in "abc" for pair in [p for p in events if p[1].label == name][::3][:count]
    ]
    return [[event for i, event in kept if i == index] or None for index in range(len(y))]


def f1(truth, found):
    return f1_score(np.concatenate(truth), np.concatenate(found), average=None)


@pytest.fixture(scope="module")
def task():
    X, y = mixtures(10)
    return EventDetector(random_state=0).fit(X[:6], y[:6]), X[6:], y[6:]


def test_whole_labels_find_events_that_overlap(task):
    model, X, y = task
    found = model.predict(X)
    assert found[0].dtype == bool
    assert f1(y, found).min() > 0.9
    both = np.concatenate(y)[:, :2].all(axis=1)
    assert np.concatenate(found)[both, :2].mean() > 0.9
    assert np.abs(np.concatenate(model.predict_proba(X)) - np.concatenate(y)).mean() < 0.05
    assert model.score(X, y) > 0.85


UNSEEN = pytest.mark.xfail(strict=True, reason="a mixture that no label shows is missed")


@pytest.mark.parametrize("count", [10, pytest.param(5, marks=UNSEEN)])
def test_what_is_unlabelled_is_not_absent(count):
    X, y = mixtures(10)
    found = EventDetector(random_state=0).fit(X, few(y, count)).predict(X)
    assert f1(y, found).min() > 0.85


def test_a_rare_class_does_not_fire_too_often():
    X, y = mixtures(12, pauses=(80, 80, 1500))
    found = EventDetector(random_state=0).fit(X, few(y, 3)).predict(X)
    assert np.concatenate(found)[:, 2].sum() < 1.3 * np.concatenate(y)[:, 2].sum()
    assert f1(y, found)[2] > 0.8


def test_events_arrays_and_data_frames_say_the_same():
    X, y = mixtures(3)
    forms = [
        (y, None),
        ([pd.DataFrame(own, columns=list("abc")) for own in y], None),
        ([overlapping_events(own) for own in y], True),
    ]
    models = [EventDetector(0).fit(X, labels, complete=complete) for labels, complete in forms]
    assert [model.classes_.tolist() for model in models] == [[0, 1, 2], list("abc"), list("abc")]
    for model in models[1:]:
        assert_array_equal(model.predict_proba(X[0]), models[0].predict_proba(X[0]))


def test_the_classes_of_a_tier_exclude_each_other():
    X, y = mixtures(6, exclusive=True)
    found = EventDetector(0, tiers=[[0, 1]]).fit(X[:4], y[:4]).predict(X[4:])
    assert not np.concatenate(found)[:, :2].all(axis=1).any()
    assert f1(y[4:], found).min() > 0.85
    with pytest.raises(ValueError, match="their labels overlap"):
        EventDetector(tiers=[[0, 1]]).fit(*mixtures(2))


def test_segment_agrees_with_predict_and_keeps_what_is_known(task):
    model, X, _ = task
    events, painted = model.segment(X[0]), np.zeros((len(X[0]), 3), bool)
    for event in events:
        painted[event.start : event.stop, event.label] = True
        assert 0 <= event.confidence <= 1
    assert_array_equal(painted, model.predict(X[0]))
    known = np.full(painted.shape, -1)
    known[:, 0], known[100:107, 0] = 0, 1
    own = [(e.start, e.stop) for e in model.segment(X[0], known=known) if e.label == 0]
    assert own == [(100, 107)]


def test_no_event_is_shorter_than_the_least_duration():
    X, y = mixtures(4)
    events = EventDetector(0, min_duration=45).fit(X, y).segment(X[0])
    assert min(e.stop - e.start for e in events if e.start > 0 and e.stop < len(X[0])) >= 45


def test_suggestions_cover_the_classes_and_avoid_the_labels():
    X, y = mixtures(6)
    labels = few(y)
    picks = EventDetector(0).fit(X, labels).suggest(X, labels, 6)
    assert sorted(event.label for _, event in picks) == list("aabbcc")
    for index, event in picks:
        alike = [own for own in labels[index] or [] if own.label == event.label]
        assert all(own.stop <= event.start or event.stop <= own.start for own in alike)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_estimate_is_near_the_accuracy_on_new_recordings(is_sparse):
    X, y = mixtures(14, strength=0.35)
    labels = few(y[:8], 12) if is_sparse else y[:8]
    estimate = evaluate(EventDetector(0), X[:8], labels).frame_f1
    actual = f1(y[8:], EventDetector(0).fit(X[:8], labels).predict(X[8:])).mean()
    assert estimate.low <= actual <= estimate.high


def test_threads_saving_and_live_decoding_change_nothing(task, tmp_path):
    model, X, _ = task
    model.save(tmp_path / "model")
    serial = EventDetector(0, n_jobs=1).fit(*(part[:6] for part in mixtures(10)))
    for other in (adahmm.load(tmp_path / "model"), serial):
        assert_array_equal(other.predict_proba(X[0]), model.predict_proba(X[0]))
    live = model.live()
    events = [e for part in np.array_split(X[0], 7) for e in live.feed(part)] + live.finish()
    assert {(e.start, e.stop, e.label) for e in events} == {
        (e.start, e.stop, e.label) for e in model.segment(X[0])
    }


def test_scores_match_scikit_learn_and_a_count_by_hand(task):
    model, X, y = task
    assert_allclose(detection_scores(y, model.predict(X))["frame_f1"], f1(y, model.predict(X)))
    true = [Event(0, 10, "a"), Event(5, 15, "b"), Event(20, 30, "a")]
    found = [Event(1, 10, "a"), Event(5, 15, "b"), Event(40, 50, "b")]
    assert_allclose(detection_scores(true, found, complete=True)["event_f1"], [2 / 3, 2 / 3])


def test_tables_and_plots_take_events_that_overlap():
    events = [Event(0, 10, "a"), Event(5, 15, "b"), Event(20, 30, "a")]
    assert tables.bouts(events, 10, n_frames=40)["share"].tolist() == [0.5, 0.25]
    assert tables.event_table(events, 10)["start"].tolist() == [0, 0.5, 2]
    pytest.importorskip("matplotlib")
    assert len(plot.ethogram(events).figure.axes) == 1


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([None], {}, "no event"),
        ([np.full((600, 2), 2)], {}, "1, 0"),
        ([np.ones((599, 2))], {}, "599"),
        ([np.ones((600, 1))], {}, "every frame"),
        ([[Event(590, 700, "a")]], {}, "700"),
        ([[Event(5, 9, "a")]], {"tiers": ["a"]}, "lists of classes"),
        ([[Event(5, 9, "a")]], {"tiers": [["a", "z"]]}, "'z'"),
    ],
)
def test_bad_input_names_its_cause(y, options, message):
    with pytest.raises(ValueError, match=message):
        EventDetector(**options).fit(mixtures(1)[0], y)


def two_sources():
    time = np.arange(3000)
    on = np.column_stack([time % 100 < 30, time % 170 < 60])
    x = on @ [[2, 0, 2], [0, 2, 2]] + np.random.default_rng(0).normal(size=(3000, 3))
    labels = [Event(100 * k, 100 * k + 30, "wren") for k in range(5)]
    return x, on, labels + [Event(170 * k, 170 * k + 60, "thrush") for k in range(5)]


def test_a_long_class_leaves_the_short_ones_as_they_were():
    x, _, labels = two_sources()
    alone = EventDetector(random_state=0).fit(x, labels).predict(x)
    beside = EventDetector(random_state=0).fit(x, [*labels, Event(2000, 2800, "zephyr")])
    assert (beside.predict(x)[:, :2] == alone).mean() > 0.99


def test_columns_keep_their_order_and_are_not_mixed_up():
    x, on, labels = two_sources()
    table = pd.DataFrame(on, columns=["wren", "thrush"])
    model = EventDetector(random_state=0).fit(x, table.assign(owl=False))
    assert (model.predict(x)[:, :2] == on).mean() > 0.97
    with pytest.raises(ValueError, match="unnamed columns"):
        EventDetector().fit([x, x], [labels, on])
    with pytest.raises(ValueError, match="'owl', of which y had no event"):
        model.segment(x, known=[Event(40, 60, "owl")])
    with pytest.raises(ValueError, match="pass the events"):
        tables.time_budgets(model.predict(x))
