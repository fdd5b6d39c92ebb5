"""Folders with no labels, with labels that overlap, and with several tiers."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_mutual_info_score

from adahmm import Event, folders
from adahmm.io import read_events, read_labels, write_events
from adahmm.metrics import detection_scores
from events.toy import mixtures, overlapping_events
from folders.logs import RATE, make_folder, simulate

pytestmark = pytest.mark.filterwarnings("ignore:the labels (overlap|are in several tiers)")


def write_mixtures(folder, **options):
    X, y = mixtures(4, **options)
    for number, x in enumerate(X):
        table = pd.DataFrame(x, pd.Index(np.arange(len(x)) / RATE, name="time (s)"))
        table.add_prefix("band ").to_csv(folder / f"r{number}.csv")
    return [overlapping_events(own) for own in y]


def spans(events):
    return {(event.start, event.stop, event.label) for event in events}


def test_classes_are_discovered_and_naming_their_examples_teaches_a_recogniser(tmp_path):
    folder, out = make_folder(tmp_path / "logs", "abcdef", suffix=None), tmp_path / "out"
    results = folders.run(folder, out)
    assert "discovered 3 classes" in repr(results)
    assert "Examples to name" in (out / "report.html").read_text("utf-8")
    truth = [event.label for number in range(6) for event in simulate(number)[1]]

    def middles(results):
        at = range(10, 240, 20)
        return [
            next(e.label for e in own if e.stop > t) for own in results.events.values() for t in at
        ]

    assert adjusted_mutual_info_score(truth, middles(results)) == pytest.approx(1)
    assert folders.segment(out / "model.adahmm", folder).events == results.events
    names = dict(zip(middles(results), truth, strict=True))
    for path in (out / "to-check").iterdir():
        named = [Event(e.start, e.stop, names[e.label]) for e in read_events(path, RATE)]
        write_events(folder / path.name.replace("to-check", "checked"), named, RATE)
    assert middles(folders.run(folder, out, evaluate=False)) == truth


def test_labels_that_overlap_come_back_and_are_found_elsewhere(tmp_path):
    y, out = write_mixtures(tmp_path), tmp_path / "out"
    for number in range(3):
        write_events(tmp_path / f"r{number}.txt", y[number], RATE)
    with pytest.warns(UserWarning, match="events may occur at once"):
        results = folders.run(tmp_path, out, complete="files")
    assert spans(read_events(out / "r0.predicted.txt", RATE)) == spans(y[0])
    assert detection_scores(y[3], results.events["r3"], complete=True)["event_f1"].min() > 0.8
    assert results.evaluation.frame_f1.estimate > 0.85
    later = folders.segment(out / "model.adahmm", tmp_path / "r3.csv")
    assert later.events["r3"] == results.events["r3"]
    with pytest.raises(ValueError, match="overlap="):
        folders.run(tmp_path, overlap=False)


@pytest.mark.parametrize(
    ("format", "suffix", "written"),
    [
        ("textgrid", ".TextGrid", ".TextGrid"),
        ("elan", ".eaf", ".eaf"),
        ("boris", ".boris.csv", ".xlsx"),
    ],
)
def test_each_tier_keeps_its_own_classes(tmp_path, format, suffix, written):
    y, out = write_mixtures(tmp_path, exclusive=True), tmp_path / "out"
    tiers = {"mother": {"a": "groom", "b": "feed"}, "pup": {"c": "groom"}}

    def of_tier(events, names):
        own = [Event(e.start, e.stop, names[e.label]) for e in events if e.label in names]
        return sorted(own, key=lambda event: event.start)

    for number in range(3):
        for tier, names in tiers.items():
            path = tmp_path / f"r{number}{suffix}"
            write_events(
                path, of_tier(y[number], names), RATE, format=format, tier=tier, n_frames=600
            )
    results = folders.run(tmp_path, out, complete="files", evaluate=False)
    assert results.recognizer.classes_.tolist() == ["mother: feed", "mother: groom", "pup: groom"]
    for tier, names in tiers.items():
        given, new = (
            read_labels(out / f"r{n}.predicted{written}").events(RATE, tier=tier) for n in (0, 3)
        )
        assert spans(given) == spans(of_tier(y[0], names))
        assert detection_scores(of_tier(y[3], names), new, complete=True)["frame_f1"].min() > 0.85


def test_a_correction_changes_its_own_class_alone(tmp_path):
    y = write_mixtures(tmp_path)
    write_events(tmp_path / "r0.txt", y[0], RATE)
    first = y[0][0]
    longer = Event(first.start, first.stop + 5, "a")
    write_events(tmp_path / "r0.checked.txt", [longer], RATE)
    assert spans(folders.read_folder(tmp_path).y[0]) == spans([longer, *y[0][1:]])


def test_the_dawn_chorus_keeps_its_selections(shared_data, tmp_path):
    folder = shutil.copytree(shared_data / "folders" / "dawn", tmp_path / "dawn")
    results = folders.run(folder, tmp_path / "out", evaluate=False)
    (recording,) = results.recordings
    assert results.may_overlap
    assert spans(recording.labels) <= spans(recording.events)
