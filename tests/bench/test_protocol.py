"""The accuracy benchmarks hide what they say, score as they say, and publish only whole runs."""

import json
import shutil

import numpy as np
import pytest

import event_report
import event_suite
from accuracy import labellings, measures
from accuracy.corpora import runs
from accuracy.forest import WindowedForest
from adahmm import metrics

# Two recordings, each of 60 events of four classes. The commonest is 0.
Y = [
    np.tile(np.repeat(order, np.where(np.array(order) == 0, 12, 8)), 15)
    for order in ([0, 1, 2, 3], [3, 2, 0, 1])
]


@pytest.mark.parametrize(
    ("name", "frames_by_class"),
    [
        ("3 events", [36, 24, 24, 24]),
        ("stretches", [120, 80, 80, 80]),
        ("background", [0, 80, 80, 80]),
        ("points", [10, 10, 10, 10]),
    ],
)
def test_a_labelling_keeps_so_many_true_labels(name, frames_by_class):
    kept, truth = np.concatenate(labellings.LABELLINGS[name](Y, 1)), np.concatenate(Y)
    assert np.array_equal(kept[kept >= 0], truth[kept >= 0])
    assert np.bincount(kept[kept >= 0]).tolist() == frames_by_class


def test_measures_equal_the_librarys_where_every_frame_is_labelled(rng):
    truth, found = ([rng.integers(3, size=300).repeat(n)[:600]] for n in (4, 3))
    for name in ("event_f1", "frame_accuracy", "action_error_rate"):
        expected = 100 * getattr(metrics, name)(truth, found)
        assert getattr(measures, name)(truth, found) == pytest.approx(expected)


def test_unknown_frames_are_cut_out():
    truth, found = [np.array([0, 0, -1, 0, 1, 1]), np.array([-1])], [[0, 0, 1, 0, 0, 1], [0]]
    assert runs(truth[0]).tolist() == [[0, 2, 0], [2, 3, -1], [3, 4, 0], [4, 6, 1]]
    assert [measure(truth, found) for measure in event_suite.MEASURES] == [100, 80, 0, 100]


def test_a_corpus_goes_from_its_file_to_the_pages(tmp_path, rng):
    y = np.concatenate(Y)
    (tmp_path / "events" / "toy").mkdir(parents=True)
    arrays = {"X": rng.normal(y, 0.01)[:, None], "y": y, "lengths": [len(row) for row in Y]}
    np.savez(tmp_path / "events/toy/toy.npz", split=["train", "test"], **arrays)
    cell = event_suite.measure(WindowedForest, tmp_path, "toy", "all", "test")
    assert cell["frame_accuracy"] > 60

    files = [tmp_path / method for method in event_report.COVERS]
    for file, f1 in zip(files, (70, 50), strict=True):
        cells = [
            cell | {"corpus": corpus, "labelling": labelling, "event_f1": f1}
            for corpus in event_suite.CORPORA
            for labelling in event_report.COVERS[file.name]
        ]
        file.write_text(json.dumps({"method": file.name, "cells": cells}))
    with pytest.raises(SystemExit, match="WindowedForest has no result"):
        event_report.read_results(files[:1])
    (tmp_path / "docs").mkdir()
    for page in ("README.md", "docs/events-accuracy.md", "docs/benchmarks.md"):
        shutil.copy(event_report.ROOT / page, tmp_path / page)
    event_report.write_pages(event_report.read_results(files), tmp_path)
    assert "| Windowed forest | 50 / " in (tmp_path / "README.md").read_text("utf-8")
    assert "| `hapt` | 70.0 (50.0) |" in (tmp_path / "docs/events-accuracy.md").read_text("utf-8")
