from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import event_review
from accuracy.corpora import load_events, runs, shuffled
from accuracy.labellings import LABELLINGS, commonest, whole_events
from accuracy.measures import action_error_rate, event_f1, events_found, frame_accuracy
from adahmm import Event, EventRecognizer, folders, metrics
from adahmm.events import evaluate
from adahmm.io import read_events
from events.toy import fit


@pytest.mark.parametrize(
    ("method", "most_errors", "least_accuracy"), [("auto", 12, 90), ("adapted", 47, 72)]
)
def test_phone_recordings_from_three_events_a_class(
    shared_data, method, most_errors, least_accuracy
):
    (X, y), (new, truth) = (load_events(shared_data, "hapt", split) for split in ("train", "valid"))
    predicted = fit(method, X, whole_events(y, seed=0, per_class=3)).predict(new)
    assert action_error_rate(truth, predicted) <= most_errors
    assert frame_accuracy(truth, predicted) >= least_accuracy


def test_the_second_half_of_a_scripted_recording_needs_no_first_half(shared_data):
    (X, y), (new, truth) = (load_events(shared_data, "hapt", split) for split in ("train", "valid"))
    recognizer = fit("auto", X, whole_events(y, seed=0, per_class=10))
    assert recognizer.settings_["use_position"]

    def halves(arrays):
        return [array[len(array) // 2 :] for array in arrays]

    in_context = frame_accuracy(halves(truth), halves(recognizer.predict(new)))
    assert frame_accuracy(halves(truth), recognizer.predict(halves(new))) > in_context - 3


def test_models_of_one_example_do_not_flood_a_meeting_with_events(shared_data):
    (X, y), (new, truth) = (load_events(shared_data, "ami_topics", s) for s in ("train", "valid"))
    predicted = fit("supervised", X, whole_events(y, seed=0, per_class=1)).predict(new)
    assert action_error_rate(truth, predicted) < 110


def test_doubled_syllables_are_counted(shared_data):
    def count_doubles(songs):
        syllables = ([e.label for e in song if e.label != "silence"] for song in songs)
        return sum(pair == ("e", "e") for song in syllables for pair in pairwise(song))

    songs = folders.read_folder(shared_data / "media" / "finch")
    found = fit("auto", songs.X[:6], songs.y[:6], background="silence").segment(songs.X[6:])
    assert count_doubles(songs.y[6:]) == 15
    assert count_doubles(found) == pytest.approx(15, abs=2)


@pytest.fixture(params=[6, 10])
def mice(shared_data, request):
    """Whether two mice interact in each frame: in truth, and as found in raw coordinates."""
    folder = shared_data / "media" / "mice"
    table = pd.read_csv(folder / "pair.dlc.csv", header=[0, 1, 2, 3], index_col=0)
    x = table.loc[:, [name[-1] != "likelihood" for name in table.columns]].to_numpy()
    bouts, truth = read_events(folder / "pair.boris.csv", 30), np.zeros(len(x), bool)
    for bout in bouts:
        truth[bout.start : bout.stop] = True
    return truth, fit("auto", x, bouts[: request.param], background="other").predict(x) != "other"


def test_raw_coordinates_find_bouts_twice_as_well_as_chance(mice):
    truth, found = mice
    assert truth[found].mean() > 2 * truth.mean()
    assert found[truth].mean() > 0.5


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="it finds 25 to 31%, for a true 12%")
def test_raw_coordinates_give_the_share_of_time(mice):
    truth, found = mice
    assert found.mean() == pytest.approx(truth.mean(), rel=0.4)


def test_unlabelled_days_of_cows_do_not_turn_grazing_into_walking(shared_data):
    folder, _, classes, truth = event_review.load(shared_data, "cows")
    predicted = event_review.as_codes(fit("auto", folder.X, folder.y).predict(folder.X), classes)
    grazing = classes.index("Grazing")
    assert frame_accuracy(truth, predicted) >= 81
    assert np.mean(np.concatenate(predicted)[np.concatenate(truth) == grazing] == grazing) > 0.8


def test_an_activity_with_no_labels_is_doubted_counted_and_suggested(shared_data):
    (X, y), (new, truth) = (
        shuffled(*load_events(shared_data, "hapt", s)) for s in ("train", "valid")
    )
    unseen = commonest(y)
    labels = [np.where(own == unseen, -1, own) for own in whole_events(y, seed=0, per_class=10)]
    recognizer = fit("auto", X, labels)
    confidence = np.concatenate(recognizer.predict_proba(new)).max(axis=1)
    assert confidence[np.concatenate(truth) == unseen].mean() < 0.5
    _, low, high = evaluate(recognizer, X, labels).frame_accuracy
    assert low <= frame_accuracy(truth, recognizer.predict(new)) / 100 <= high
    first = recognizer.suggest(X, labels, n=10)
    assert any(np.mean(y[i][event.start : event.stop] == unseen) > 0.5 for i, event in first)


@pytest.fixture(scope="module")
def piha(shared_data):
    return event_review.load(shared_data, "piha")


def test_suggested_calls_are_long_enough_to_judge(piha):
    folder, background, _, _ = piha
    suggestions = fit("auto", folder.X, folder.y, background=background).suggest(folder.X, folder.y)
    assert len(suggestions) == 10
    assert min(event.stop - event.start for _, event in suggestions) / folder.frame_rate >= 0.3


def test_the_interval_holds_with_three_files_of_calls_labelled(piha):
    folder, background, _, truth = piha
    calls = [[Event(a, b, "piha") for a, b, code in runs(own).tolist() if code] for own in truth]
    y = [own if given else None for own, given in zip(calls, folder.y, strict=True)]
    recognizer = EventRecognizer(background=background, random_state=0)
    evaluation = evaluate(recognizer, folder.X, y, complete=True)
    rest = [index for index, own in enumerate(y) if own is None]
    found = recognizer.fit(folder.X, y, complete=True).segment([folder.X[i] for i in rest])
    f1 = metrics.event_f1([calls[i] for i in rest], found, background=background)
    assert evaluation.event_f1.low <= f1 <= evaluation.event_f1.high


@pytest.mark.parametrize("name", event_review.FOLDERS)
def test_corrections_help(shared_data, name):
    f1, _, change = event_review.review(*event_review.load(shared_data, name), seed=0).T
    assert f1[-1] > f1[0] + 5 and change.min() > -2


def test_sleep_stages_of_a_frame_or_two_are_counted(shared_data):
    (X, y), (new, truth) = (load_events(shared_data, "sleep_edf", s) for s in ("train", "valid"))
    assert events_found(truth, fit("auto", X, y).predict(new)) == pytest.approx(100, abs=30)


@pytest.mark.parametrize("seed", range(3))
def test_features_that_are_cleaner_in_training_do_not_shatter_new_videos(shared_data, seed):
    (X, y), (new, truth) = (load_events(shared_data, "salads_video", s) for s in ("train", "valid"))
    predicted = fit("auto", X, LABELLINGS["stretches"](y, seed)).predict(new)
    assert event_f1(truth, predicted) > 45 and events_found(truth, predicted) < 130
