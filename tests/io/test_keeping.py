"""Writing loses nothing: not the confidences, and nothing that the user had in the file."""

import csv
import os

import pytest

from adahmm import Event, GaussianMixture
from adahmm.io import read_events, read_labels, write_events

MINE = [Event(3, 9, "mine")]
PREDICTED = [Event(0, 7, "a", 0.25), Event(7, 20, "a", 0.875)]


@pytest.mark.parametrize(
    ("name", "format"),
    [
        *[("a.csv", "csv"), ("a.txt", "tsv"), ("a.csv", "boris"), ("a.tsv", "boris-aggregated")],
        *[("a.txt", "raven"), ("a.tsv", "bids"), ("a.rttm", "rttm"), ("a.lab", "htk")],
        ("a.mlf", "mlf"),
    ],
)
def test_format_and_confidence_come_back(tmp_path, name, format):
    write_events(tmp_path / name, PREDICTED, 5, format=format)
    file = read_labels(tmp_path / name)
    assert file.format == format
    assert file.events(5) == PREDICTED
    assert [event.confidence for event in file.events(5)] == [0.25, 0.875]


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_delimiters_in_a_label_are_quoted(tmp_path, suffix):
    labels = ["a,b\nc", "c\na,b,c,d", "a;=1+1"]
    events = [Event(i, i + 1, label) for i, label in enumerate(labels)]
    write_events(path := tmp_path / f"a{suffix}", events, 5)
    assert read_events(path, 5) == events
    assert '"a;=1+1"' in path.read_text()
    with path.open(newline="") as file:
        rows = csv.DictReader(file, delimiter="," if suffix == ".csv" else "\t")
        assert [row["label"] for row in rows] == labels


@pytest.mark.parametrize(
    ("suffix", "option"),
    [
        *[(suffix, "tier") for suffix in (".TextGrid", ".eaf", ".csv")],
        *[(suffix, "recording") for suffix in (".csv", ".rttm", ".mlf")],
    ],
)
def test_other_tiers_and_recordings_are_kept(tmp_path, suffix, option):
    path = tmp_path / f"a{suffix}"
    write_events(path, MINE, 5, **{option: "own"})
    for events in (MINE, PREDICTED):
        write_events(path, events, 5, **{option: "predicted"})
    assert read_events(path, 5, **{option: "own"}) == MINE
    assert read_events(path, 5, **{option: "predicted"}) == PREDICTED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "start,end,label,tier,notes\n0,1,a,own,keep me\n", "losing its other events"),
        ("a.TextGrid", "my notes", "not a TextGrid"),
        ("a.eaf", "<notes/>", "not an ELAN file"),
    ],
)
def test_a_file_that_cannot_be_kept_whole_is_left_alone(saved, name, text, message):
    with pytest.raises(ValueError, match=message):
        write_events(path := saved(text, name), PREDICTED, 5, tier="predicted")
    assert path.read_text() == text


def test_praat_sees_its_own_tiers_beside_ours(tmp_path):
    parselmouth = pytest.importorskip("parselmouth")
    ask, path = parselmouth.praat.call, str(tmp_path / "a.TextGrid")
    grid = ask("Create TextGrid", 0, 2, "words clicks", "clicks")
    ask(grid, "Set interval text", 1, 1, ' say "é" ')
    ask(grid, "Insert point", 2, 1 / 3, "x")
    grid.save(path)
    write_events(path, PREDICTED, 5, tier="predicted")
    grid = parselmouth.read(path)
    assert ask(grid, "Get label of interval", 1, 1) == ' say "é" '
    assert ask(grid, "Get time of point", 2, 1) == 1 / 3
    assert ask(grid, "Get end time of interval", 3, 2) == 4


def test_an_elan_file_keeps_its_tiers_and_its_medias_origin(tmp_path):
    pympi = pytest.importorskip("pympi")
    document, path = pympi.Eaf(), str(tmp_path / "a.eaf")
    document.add_linked_file("v.wav", time_origin="1000")
    document.add_annotation("default", 100, 900, "mine")
    document.add_linguistic_type("gloss", "Symbolic_Association", timealignable=False)
    document.add_tier("below", "gloss", parent="default")
    document.add_ref_annotation("below", "default", 500, "note")
    document.to_file(path)
    write_events(path, [Event(10, 15, "a")], 5, tier="predicted")
    document = pympi.Eaf(path)
    assert document.get_annotation_data_for_tier("predicted") == [(1000, 2000, "a")]
    assert document.get_annotation_data_for_tier("below") == [(100, 900, "note", "mine")]
    assert read_events(path, 5, tier="predicted") == [Event(10, 15, "a")]
    with pytest.raises(ValueError, match="tied to another"):
        write_events(path, [], 5, tier="default")


@pytest.mark.parametrize("obstacle", ["read-only", "pipe"])
def test_what_could_not_be_written_is_not_replaced(tmp_path, rng, obstacle):
    path = tmp_path / "a.csv"
    if obstacle == "read-only":
        path.write_text("mine")
        path.chmod(0o444)
    elif hasattr(os, "mkfifo"):
        os.mkfifo(path)
    else:
        pytest.skip("this system has no named pipes")
    before = path.stat()
    with pytest.raises(OSError, match=obstacle):
        write_events(path, MINE, 5)
    with pytest.raises(OSError, match=obstacle):
        GaussianMixture(1).fit(rng.normal(size=(9, 1))).save(path)
    assert path.stat() == before
    assert list(tmp_path.iterdir()) == [path]
