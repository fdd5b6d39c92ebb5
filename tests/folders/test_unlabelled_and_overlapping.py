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


WALKS = [Event(0, 20, "walk"), Event(20, 40, "groom")]


def write_tiers(path, *tiers, events=WALKS):
    for tier in tiers:
        write_events(path, events, RATE, tier=tier)


def test_a_correction_wins_within_a_tier_whose_classes_exclude_each_other(tmp_path):
    write_mixtures(tmp_path)
    write_tiers(tmp_path / "r0.TextGrid", "A", "B")
    write_tiers(tmp_path / "r0.checked.TextGrid", "A", events=[Event(20, 40, "walk")])
    assert spans(folders.read_folder(tmp_path).y[0]) == {
        (0, 20, "A: walk"), (20, 40, "A: walk"), (0, 20, "B: walk"), (20, 40, "B: groom"),
    }  # fmt: skip


def test_options_and_corrections_name_a_class_as_the_results_do(tmp_path):
    write_mixtures(tmp_path)
    write_tiers(tmp_path / "r0.TextGrid", "A", "B")

    def classes(**options):
        return {event.label for event in folders.read_folder(tmp_path, **options).y[0]}

    assert classes(rename={"A: walk": "A: run"}) == {"A: run", "A: groom", "B: walk", "B: groom"}
    assert classes(only=["A: walk", "B: groom"]) == {"A: walk", "B: groom"}
    assert classes(only=["A: walk"]) == {"walk"}
    write_events(tmp_path / "r1.checked.txt", WALKS, RATE)
    with pytest.raises(ValueError, match="write it as 'A: walk'"):
        classes()


def test_subjects_with_other_names_in_each_file_are_refused(tmp_path):
    write_mixtures(tmp_path)
    write_tiers(tmp_path / "r0_labels.csv", "m1", "m2")
    write_tiers(tmp_path / "r1_labels.csv", "m3", "m4")
    with pytest.raises(ValueError, match="same names in every file"):
        folders.read_folder(tmp_path)


def test_a_tier_that_a_file_lacks_is_unknown_there(tmp_path):
    y = write_mixtures(tmp_path)
    for number, names in enumerate(["a", "abc", "abc"]):
        for name in names:
            own = [event for event in y[number] if event.label == name]
            write_tiers(tmp_path / f"r{number}.TextGrid", name.upper(), events=own)
    found = folders.run(tmp_path, complete="files", evaluate=False).events["r0"]
    found = [Event(event.start, event.stop, event.label[-1]) for event in found]
    assert detection_scores(y[0], found, complete=True)["frame_f1"].min() > 0.8


def test_a_new_class_that_covers_first_labels_gets_a_note(tmp_path):
    write_mixtures(tmp_path)
    write_events(tmp_path / "r0.txt", WALKS, RATE)
    write_events(tmp_path / "r0.checked.txt", [Event(2, 8, "call"), Event(10, 30, "call")], RATE)
    with pytest.warns(UserWarning, match="to keep both, pass overlap="):
        folders.read_folder(tmp_path)
    assert len(folders.read_folder(tmp_path, overlap=True).y[0]) == 4
