from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from accuracy.corpora import load_events
from accuracy.labellings import whole_events
from accuracy.measures import action_error_rate, frame_accuracy
from adahmm import folders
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
