import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from adahmm import Event, EventRecognizer, GaussianHMM
from adahmm.events import keep_labels
from adahmm.metrics import action_error_rate, frame_accuracy
from events.toy import FEW, METHODS, X_TEST, Y_TEST, X, Y, events_of, fit, recordings, render


@pytest.mark.parametrize("method", [*METHODS, "hybrid"])
@pytest.mark.parametrize("validation", [None, recordings(2, seed=2)], ids=["alone", "validated"])
def test_one_event_of_each_class_is_enough(method, validation):
    recognizer = fit(method, X, keep_labels(Y, events=1, random_state=1), validation)
    assert recognizer.score(X_TEST, Y_TEST) == 1
    assert frame_accuracy(Y_TEST, recognizer.predict(X_TEST)) > 0.97


def test_segments_labels_and_posteriors_agree(fitted):
    events, labels = fitted.segment(X_TEST[0]), fitted.predict(X_TEST[0])
    posteriors = fitted.predict_proba(X_TEST[0])
    assert events == events_of(labels) == fitted.segment(X_TEST)[0]
    assert posteriors.sum(axis=1) == pytest.approx(1)
    for event in events:
        column = list(fitted.classes_).index(event.label)
        assert event.confidence == pytest.approx(
            posteriors[event.start : event.stop, column].mean()
        )


def test_every_form_of_labels_gives_the_same_model():
    frames = [np.full(len(x), None) for x in X]
    for labels, events in zip(frames, FEW, strict=True):
        for event in events:
            labels[event.start : event.stop] = event.label
    numbers = [np.array([{"a": 0, "b": 1, "c": 2, None: -1}[v] for v in row]) for row in frames]
    expected = fit("auto", X, FEW).predict_proba(X_TEST[0])
    with_none = [events or None for events in FEW]
    for y in (frames, numbers, with_none):
        np.testing.assert_array_equal(fit("auto", X, y).predict_proba(X_TEST[0]), expected)
    joined = EventRecognizer(random_state=0)
    joined.fit(np.concatenate(X), np.concatenate(numbers), lengths=list(map(len, X)))
    np.testing.assert_array_equal(joined.predict_proba(X_TEST[0]), expected)


@pytest.mark.parametrize("method", METHODS)
def test_one_recording_needs_no_list(method):
    assert fit(method, X[0], events_of(Y[0])).score(X_TEST[0], Y_TEST[0]) == 1


@pytest.mark.parametrize("method", METHODS)
def test_training_on_cut_out_events(method):
    clips = [
        (x[e.start : e.stop], y[e.start : e.stop])
        for x, y in zip(X, Y, strict=True)
        for e in events_of(y)
    ]
    assert fit(method, *map(list, zip(*clips, strict=True))).score(X_TEST, Y_TEST) == 1


def test_adaptation_is_equation_7_from_a_model_of_all_frames():
    recognizer = fit("adapted", X, FEW, hmm=GaussianHMM(1))
    frames = [
        x[e.start : e.stop]
        for x, events in zip(X, FEW, strict=True)
        for e in events
        if e.label == "b"
    ]
    expected = 0.25 * np.concatenate(X).mean(axis=0) + 0.75 * np.concatenate(frames).mean(axis=0)
    model = recognizer.model_.scorer.models[0].hmms[1]
    assert model.means_.ravel() == pytest.approx(expected)
    assert model.covariances_.ravel() == pytest.approx(np.concatenate(X).var(axis=0))


@pytest.mark.parametrize("method", ["auto", "adapted"])
@pytest.mark.parametrize(
    "option",
    [{"alpha": 0.6}, {"update": ["covariances"]}, {"hmm": GaussianHMM(2, 2)}, {"penalty": 500}],
    ids=lambda option: next(iter(option)),
)
def test_a_given_setting_takes_effect(method, option):
    plain, changed = (fit(method, X, FEW, **o).predict_proba(X_TEST[0]) for o in ({}, option))
    assert np.abs(plain - changed).max() > 1e-3


@pytest.mark.parametrize("method", ["adapted", "supervised"])
def test_left_to_right_models_leave_their_last_state(method):
    rng = np.random.default_rng(0)

    def ramps(order):
        lengths = rng.integers(20, 30, len(order))
        slopes = {"up": 1, "down": -1}
        x = np.concatenate(
            [slopes[k] * np.linspace(-3, 3, n) for k, n in zip(order, lengths, strict=True)]
        )
        ends = np.cumsum(lengths).tolist()
        events = [Event(b - n, b, k) for b, n, k in zip(ends, lengths.tolist(), order, strict=True)]
        return x[:, None] + rng.normal(size=(len(x), 8)), events

    hmm = GaussianHMM(4, topology="left-right")
    recognizer = fit(method, *ramps(["up", "up", "down", "down"] * 3), hmm=hmm)
    order = rng.choice(["up", "down"], 200).tolist()
    found = [event.label for event in recognizer.segment(ramps(order)[0])]
    assert Levenshtein.distance(found, order) <= 10


def test_hybrid_takes_whichever_validation_prefers():
    # The classes differ only in variance, which adapting the means cannot capture.
    rng = np.random.default_rng(0)
    y = np.tile(np.repeat([0, 1], 50), 6)
    x, held_out = (rng.normal(size=(len(y), 2)) * (1 + 4 * y[:, None]) for _ in range(2))
    hybrid = fit("hybrid", x, y, (held_out, y), hmm=GaussianHMM(1))
    assert hybrid.settings_["method"] == "supervised"
    new = rng.normal(size=x.shape) * (1 + 4 * y[:, None])
    assert frame_accuracy(y, hybrid.predict(new)) > 0.95
    # Two frames of each class show a mean, but hardly a variance.
    (x, y), validation, (new, truth) = (recordings(4, seed, noise=2) for seed in range(3))
    few = keep_labels(y, frames=2, random_state=0)
    hybrid, supervised = (fit(method, x, few, validation) for method in ("hybrid", "supervised"))
    assert hybrid.settings_["method"] == "adapted"
    accuracies = [frame_accuracy(truth, each.predict(new)) for each in (hybrid, supervised)]
    assert accuracies[0] > accuracies[1] + 0.05


@pytest.mark.parametrize("validated", [False, True])
def test_the_size_that_the_classes_need_is_chosen(validated):
    rng = np.random.default_rng(0)
    y = np.tile(np.repeat([0, 1], 40), 6)

    def crossed():
        signs = rng.choice([-3, 3], len(y))
        return np.column_stack([signs, signs * (2 * y - 1)]) + rng.normal(size=(len(y), 2))

    validation = (crossed(), y) if validated else None
    recognizer = fit("supervised", crossed(), y, validation, sizes=[(1, 1), (1, 2)])
    assert (recognizer.settings_["n_mix"], recognizer.score(crossed(), y)) == (2, 1)


@pytest.mark.parametrize("method", METHODS)
def test_nothing_is_fitted_on_validation_labels(method):
    # They outnumber the training labels ten to one, so any model that saw them would follow them.
    def swapped(labels):
        return [np.select([y == "a", y == "b"], ["b", "a"], y) for y in labels]

    x, y = recordings(8, seed=2)
    predicted = np.concatenate(fit(method, X, FEW, (x, swapped(y))).predict(X_TEST))
    truth, wrong = np.concatenate(Y_TEST), np.concatenate(swapped(Y_TEST))
    assert np.mean(predicted == wrong, where=truth != "c") < 0.1


@pytest.mark.parametrize("method", METHODS)
def test_validation_decides_whether_a_short_burst_is_an_event(method, rng):
    pairs = [render("abacbc" * 2, [70, 8, 70] * 4, rng) for _ in range(4)]
    x, fine = map(list, zip(*pairs, strict=True))
    coarse = [np.repeat(list("acac"), 148)] * 4
    for labels, n_events in ((fine, 12), (coarse, 4)):
        recognizer = fit(method, X, FEW, (x[:3], labels[:3]))
        assert len(recognizer.segment(x[3])) == n_events


@pytest.mark.parametrize("method", METHODS)
def test_a_class_seen_only_in_validation_counts_as_an_error(method):
    recognizer = fit(method, X, FEW, recordings(3, seed=3, names="abcd"))
    assert list(recognizer.classes_) == ["a", "b", "c"]
    assert recognizer.score(X_TEST, Y_TEST) == 1
    assert recognizer.score(X_TEST[0], np.full(len(X_TEST[0]), "d")) <= 0


@pytest.mark.parametrize("method", METHODS)
def test_a_one_frame_event_is_an_example(method):
    x = X[0].copy()
    x[10] = [-3, -3, 0]
    first, *rest = events_of(Y[0])
    labels = [
        Event(0, 10, first.label),
        Event(10, 11, "d"),
        Event(11, first.stop, first.label),
        *rest,
    ]
    recognizer = fit(method, [x, *X[1:]], [labels, *Y[1:]])
    belief = recognizer.predict_proba(x)[:, list(recognizer.classes_).index("d")]
    assert belief[10] > 3 * belief[[7, 13]].max()
    assert frame_accuracy(Y_TEST, recognizer.predict(X_TEST)) > 0.97


@pytest.mark.parametrize("method", METHODS)
def test_events_much_shorter_than_the_labelled_ones_are_found(method):
    rng = np.random.default_rng(0)
    train, labels = recordings(4, seed=0, lengths=(150, 250), noise=0.5)
    recognizer = fit(method, train, keep_labels(labels, events=2, random_state=0))
    assert recognizer.score(*render("abcab", [200, 30, 900, 25, 200], rng, noise=0.5)) == 1


@pytest.mark.parametrize("method", ["auto", "adapted"])
def test_labels_may_be_excerpts_of_long_events(method):
    train, labels = recordings(6, seed=0, lengths=(300, 500), noise=3)
    excerpts = [
        [Event(e.start + 100, e.start + 130, e.label) for e in events_of(y)] for y in labels
    ]
    test = recordings(3, seed=1, lengths=(300, 500), noise=3)
    assert fit(method, train, excerpts).score(*test) > 0.9


def test_differences_between_recordings_are_not_taken_for_events():
    rng = np.random.default_rng(0)
    train, labels = recordings(24, seed=0)
    train = [np.hstack([x, rng.normal(size=6) + 0.3 * rng.normal(size=(len(x), 6))]) for x in train]
    recognizer = fit("auto", train[:16], keep_labels(labels[:16], events=1, random_state=0))
    assert recognizer.score(train[16:], labels[16:]) > 0.9


def test_place_tells_apart_events_that_look_alike():
    rng = np.random.default_rng(0)
    names = ["opening", "b", "c", "closing"]
    lengths = rng.integers(30, 60, (14, 4))
    x = [render("abca", row, rng)[0] for row in lengths]
    y = [np.repeat(names, row) for row in lengths]
    few = keep_labels(y[:10], events=2, random_state=0)
    assert fit("auto", x[:10], few).score(x[10:], y[10:]) == 1
    blind = fit("auto", x[:10], few, use_order=False, use_position=False)
    assert not blind.settings_["use_order"] and not blind.settings_["use_position"]
    assert not fit("auto", X, FEW).settings_["use_position"]


@pytest.mark.parametrize("classifier", [KNeighborsClassifier(), LinearSVC()])
def test_a_scikit_learn_classifier_joins_in(classifier):
    recognizer = fit("auto", X, FEW, classifier=classifier)
    plain = fit("auto", X, FEW).predict_proba(X_TEST[0])
    assert np.abs(recognizer.predict_proba(X_TEST[0]) - plain).max() > 1e-3
    assert recognizer.score(X_TEST, Y_TEST) == 1
    assert not hasattr(classifier, "classes_")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("validated", [False, True])
def test_background_stands_for_what_is_not_marked(method, validated):
    rng = np.random.default_rng(0)
    pairs = [render("abdacdba", [150, 90, 20, 120, 200, 25, 80, 60], rng) for _ in range(7)]
    x = [frames for frames, _ in pairs]
    coughs = [[e for e in events_of(labels) if e.label == "d"] for _, labels in pairs]
    validation = (x[4], coughs[4]) if validated else None
    recognizer = fit(method, x[:4], [coughs[0], None, None, None], validation, background="other")
    assert list(recognizer.classes_) == ["d", "other"]
    assert recognizer.score(x[5:], coughs[5:]) == 1
    assert frame_accuracy(coughs[5:], recognizer.predict(x[5:])) > 0.85


def test_scikit_learn_can_search_settings():
    search = GridSearchCV(
        EventRecognizer(GaussianHMM(1), method="adapted"), {"alpha": [1, 0.2]}, cv=2
    )
    assert search.fit(X, Y).best_params_ == {"alpha": 0.2}
    assert action_error_rate(Y_TEST, search.predict(X_TEST)) == 0


@pytest.mark.parametrize("validated", [False, True])
def test_clear_evidence_overrules_a_learnt_agenda(validated, rng):
    x, y = map(list, zip(*(render("abcabc", [40] * 6, rng) for _ in range(21)), strict=True))
    recognizer = fit("auto", x[:20], y[:20], (x[20], y[20]) if validated else None)
    assert recognizer.settings_["use_position"] and recognizer.settings_["use_order"]
    assert recognizer.score(X_TEST, Y_TEST) == 1


def test_classes_of_very_different_lengths(rng):
    def mixed(order):
        return render(order, [8 if label == "a" else 400 for label in order], rng)

    recognizer = fit("auto", *mixed("bcabacbcab"))
    assert recognizer.score(*mixed("cbcacbabc")) == 1
