"""Which files of a folder are read, and as what."""

import numpy as np
import pytest

from adahmm import Event
from adahmm.folders import read_folder
from adahmm.io import write_events
from folders.logs import RATE, make_folder, simulate, write_log

pytestmark = pytest.mark.filterwarnings("error")
TRUTH = [simulate(0)[1], simulate(1)[1], None]


@pytest.fixture
def folder(tmp_path):
    return make_folder(tmp_path / "logs")


@pytest.mark.parametrize(
    "suffix", [".txt", ".TextGrid", "_labels.csv", ".boris.csv", "_events.tsv", ".csv.txt"]
)
def test_labels_are_paired_by_name(tmp_path, suffix):
    data = read_folder(make_folder(tmp_path, ["day.2", "day.10", "day.11"], suffix=suffix))
    assert (data.names, data.frame_rate, data.y) == (["day.2", "day.10", "day.11"], RATE, TRUTH)
    np.testing.assert_allclose(data.X[2].values, simulate(2)[0], rtol=1e-6)


def test_one_table_labels_many_recordings(tmp_path):
    make_folder(tmp_path, suffix=None)
    for name, events in [("videos/b.avi", TRUTH[1]), ("a", TRUTH[0]), ("gone", TRUTH[0])]:
        write_events(tmp_path / "all.csv", events, RATE, recording=name)
    with pytest.warns(UserWarning, match="labels of .'gone'. in all.csv"):
        assert read_folder(tmp_path, labels=tmp_path / "all.csv").y == TRUTH
    with pytest.raises(ValueError, match=r"all\.csv.*labels="):
        read_folder(tmp_path)


def test_labels_can_have_a_folder_of_their_own(folder, tmp_path):
    for path in list(folder.glob("*.txt")):
        path.rename(tmp_path / path.name)
    assert read_folder(folder, labels=tmp_path).y == TRUTH


def test_what_is_not_used_is_named(folder):
    (folder / "._a.csv").write_bytes(b"\0\5")
    (folder / "README.txt").write_text("My recordings, 3 of them\nfrom 2024\n")
    (folder / "d.mp4").write_bytes(b"")
    (folder / "cc.txt").write_text("0\t1\tdig\n")
    (folder / "c.predicted.txt").write_text("0\t1\tdig\n")
    with pytest.warns(UserWarning) as notes:
        assert read_folder(folder).y == TRUTH
    assert [str(note.message).split(":")[0] for note in notes] == [
        "not using ['c.predicted.txt']",
        "not using ['README.txt', 'd.mp4']",
        "not using ['cc.txt']",
    ]


def test_labels_are_complete_up_to_the_last_but_not_to_a_correction(folder):
    write_events(folder / "a.txt", TRUTH[0][1:4:2], RATE)
    corrections = [Event(20, 40, "new"), Event(200, 210, "new")]
    write_events(folder / "a.checked.txt", corrections, RATE)
    write_events(folder / "c.checked.txt", corrections, RATE)
    data = read_folder(folder, complete="to last label")
    assert data.y == [[corrections[0], TRUTH[0][3], corrections[1]], TRUTH[1], corrections]
    assert data.complete == [[(0, 80)], [(0, 240)], []]
    assert [e.start for e in data.known("none")[0] if e.label == "none"] == [0, 40]
    assert read_folder(folder, complete="files").complete == [[(0, 240)], [(0, 240)], []]


def test_overlapping_behaviours_are_chosen_by_the_option_that_the_error_names(folder):
    write_events(folder / "a.txt", [*TRUTH[0], Event(0, 200, "light")], RATE)
    with pytest.raises(ValueError, match=r"a\.txt.* only="):
        read_folder(folder, overlap=False)
    assert read_folder(folder, only=["dig", "rest", "run"]).y == TRUTH
    with pytest.raises(ValueError, match="no event with the label 'dgi'"):
        read_folder(folder, only=["dgi"])


def test_a_table_with_no_times_needs_the_frame_rate(folder):
    for number, name in enumerate("abc"):
        write_log(folder / f"{name}.csv", number, timed=False)
    with pytest.raises(ValueError, match=r"a\.csv.*frame_rate="):
        read_folder(folder)
    assert read_folder(folder, frame_rate=RATE).y == TRUTH


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a_labels.txt", "0\t1\tdig\n", r"a\.txt and .*a_labels\.txt both label a\.csv"),
        ("c.txt", "some notes\n", r"c\.txt"),
        ("c.txt", "0\t99\tdig\n", r"c\.txt"),
        ("c.tsv", "x\ty\n1\t2\n3\t1\n", r"c\.csv and .*c\.tsv are recordings of one name"),
        ("a.csv", "", r"a\.csv has no column"),
        ("0.csv", "id,weight\na,20\nb,23\nc,21\n", r"0\.csv has no time column"),
        ("0.csv", "time (s),weight\n0,20\n1,23\n2,21\n", r"0\.csv lacks the columns"),
        ("d.csv", "u,v\n1,2\n3,1\n", r"d\.csv"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(folder, name, text, message):
    (folder / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        read_folder(folder)


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace(",", ";").replace(".", ","), "utf-8"),
        (lambda text: "Logger 7, cage é\n\n" + text, "cp1252"),
        (lambda text: text.replace("\n", "\n\n", 30) + ",,\n", "utf-8-sig"),
        (lambda text: text.replace(",", "\t"), "utf-16"),
    ],
)
def test_a_table_as_spreadsheets_save_it_gives_the_same_frames(folder, change, encoding):
    clean = read_folder(folder)
    for path in folder.glob("*.csv"):
        path.write_text(change(path.read_text()), encoding)
    data = read_folder(folder)
    assert data.y == clean.y
    np.testing.assert_array_equal([x.values for x in data.X], [x.values for x in clean.X])
