"""Folders whose features are not held in memory, with that limit made tiny."""

import os
import shutil
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from adahmm import Event, folders
from adahmm._data.event_table import EventTable
from adahmm.folders import project as project_module
from adahmm.folders import results as results_module
from adahmm.folders import stored
from adahmm.folders.report import page
from adahmm.folders.report.timeline import summed_up
from adahmm.io import write_events
from adahmm.metrics import detection_scores
from events.toy import mixtures, overlapping_events
from folders.logs import RATE, contents, make_folder, settle

FRAMES, LENGTH = 6000, 20
CENTRES = {"dig": (8, 0), "run": (0, 8), "rare": (8, 8)}


@pytest.fixture(autouse=True)
def little_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("ADAHMM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(stored, "MOST_HELD", 8 * 8000)  # 8,000 frames of two features


def write_season(folder, n_files, frames=FRAMES, labelled=2, width=2):
    """An event every 100 frames. The rare class has two in each file, near its end."""
    folder.mkdir()
    truth = {}
    for number in range(n_files):
        rng = np.random.default_rng(number)
        starts = np.arange(40, frames, 100) + rng.integers(20, size=frames // 100)
        labels = [*rng.choice(["dig", "run"], len(starts) - 2).tolist(), "rare", "rare"]
        events = [Event(a, a + LENGTH, k) for a, k in zip(starts.tolist(), labels, strict=True)]
        x = rng.normal(size=(frames, width)).astype(np.float32)
        for event in events:
            x[event.start : event.stop, :2] += CENTRES[event.label]
        np.save(folder / f"r{number}.npy", x)
        truth[f"r{number}"] = events
        if number < labelled:
            write_events(folder / f"r{number}.txt", events, RATE)
    settle(folder)
    return truth


def found_in(results):
    return {name: [e for e in own if e.label != "other"] for name, own in results.events.items()}


@pytest.mark.parametrize("labelled", [1, 6])
def test_excerpts_teach_every_class_and_labels_come_back(tmp_path, labelled):
    truth = write_season(tmp_path / "in", 8, labelled=labelled)
    results = folders.run(tmp_path / "in", frame_rate=RATE, complete="files")
    found = found_in(results)
    assert all(found[f"r{n}"] == truth[f"r{n}"] for n in range(labelled))
    assert detection_scores(truth["r7"], found["r7"], complete=True)["event_f1"].min() > 0.95
    assert results.evaluation.event_f1.estimate > 0.9
    assert "learnt from" in [topic for topic, *_ in results.assumptions]
    assert len(results.suggestions) == 10
    for name, event in results.suggestions:
        assert event in results.events[name] and int(name[1:]) >= labelled


def test_classes_are_discovered_from_excerpts(tmp_path):
    folder = settle(make_folder(tmp_path / "in", [f"r{n}" for n in range(60)], suffix=None))
    results = folders.run(folder)
    assert len(results.recognizer.classes_) == 3 and len(results.recordings) == 60
    assert all(event in results.events[name] for name, event in results.suggestions)


@pytest.mark.filterwarnings("ignore:the labels overlap")
def test_overlapping_classes_are_learnt_from_excerpts(tmp_path, monkeypatch):
    X, y = mixtures(8)
    y = [overlapping_events(own) for own in y]
    for number, x in enumerate(X):
        np.save(tmp_path / f"r{number}.npy", x.astype(np.float32))
        if number < 6:
            write_events(tmp_path / f"r{number}.txt", y[number], RATE)
    monkeypatch.setattr(stored, "MOST_HELD", 4 * 4 * X[0].size)
    results = folders.run(tmp_path, frame_rate=RATE, complete="files")
    assert set(results.events["r5"]) == set(y[5])
    assert detection_scores(y[7], results.events["r7"], complete=True)["event_f1"].min() > 0.8


def test_memory_does_not_follow_the_length_of_the_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "MOST_HELD", 2_000_000)

    def peak(n_files):
        write_season(folder := tmp_path / f"in{n_files}", n_files, width=40)  # 1 MB a file
        tracemalloc.start()
        folders.run(folder, frame_rate=RATE, complete="files", evaluate=False)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(4) + 10_000_000 > peak(40)


def test_the_cache_may_go_at_any_moment_unless_a_file_has_changed_too(tmp_path):
    write_season(folder := tmp_path / "in", 4)
    options = {"frame_rate": RATE, "complete": "files"}
    expected, project = folders.run(folder, **options).events, folders.Project(folder, **options)
    shutil.rmtree(tmp_path / "cache")
    assert project.run().events == expected
    np.save(folder / "r0.npy", np.load(folder / "r0.npy")[::-1])
    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(ValueError, match=r"r0\.npy has changed since it was first read"):
        project.run()


@pytest.mark.parametrize("held", [64_000, 2**28])
@pytest.mark.parametrize("is_new", [False, True])
def test_a_file_that_changes_during_a_run_counts_as_it_was(tmp_path, monkeypatch, held, is_new):
    monkeypatch.setattr(stored, "MOST_HELD", held)
    truth = write_season(folder := tmp_path / "in", 4)["r3"]
    if is_new:
        (folder / "r3.npy").touch()
    options = {"frame_rate": RATE, "complete": "files"}
    project = folders.Project(folder, **options)
    np.save(folder / "r3.npy", np.load(folder / "r3.npy")[::-1])
    os.utime(folder / "r3.npy", (1.1e9, 1.1e9))
    before, after = project.run(False), folders.run(folder, evaluate=False, **options)
    assert found_in(before)["r3"][0].label == truth[0].label != "rare"
    assert found_in(after)["r3"][0].label == "rare"
    assert before.recordings[3].picture.lines != after.recordings[3].picture.lines


def test_events_that_are_found_outlive_their_features(tmp_path, monkeypatch):
    truth, decode_all = write_season(folder := tmp_path / "in", 4), project_module.decode_all

    def then_lost(*arguments):
        found = decode_all(*arguments)
        shutil.rmtree(tmp_path / "cache")
        shutil.rmtree(folder)
        return found

    monkeypatch.setattr(project_module, "decode_all", then_lost)
    with pytest.warns(UserWarning, match="nothing is suggested for checking"):
        results = folders.run(folder, frame_rate=RATE, complete="files")
    assert [e.label for e in found_in(results)["r3"]] == [e.label for e in truth["r3"]]


def test_tables_in_batches_are_the_same(tmp_path, monkeypatch):
    folder = make_folder(tmp_path / "in", ["a", "b", "c", "é"])
    results = folders.run(folder, tmp_path / "out", evaluate=False)
    whole = contents(tmp_path / "out")
    monkeypatch.setattr(results_module, "_BATCH", 5)
    again = folders.run(folder, tmp_path / "out", evaluate=False)
    assert contents(tmp_path / "out") == whole
    pd.testing.assert_frame_equal(again.summary(), results.summary())


def test_a_report_of_very_many_events_keeps_each_classes_time(tmp_path, monkeypatch):
    events = [Event(10 * i, 10 * i + 1 + i % 3, "abc"[i % 3]) for i in range(3000)]
    few = list(summed_up(EventTable.of(events), 30_000, 60))
    assert len(few) == 60
    assert [sum(e.stop - e.start for e in few if e.label == k) for k in "abc"] == [1000, 2000, 3000]
    monkeypatch.setattr(page, "_MOST_EVENTS", 18)
    folders.run(make_folder(tmp_path / "in"), tmp_path / "out", evaluate=False)
    assert "over 6 events shows only" in (tmp_path / "out" / "report.html").read_text("utf-8")
