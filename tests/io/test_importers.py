"""The labelling tools open what we write, and we read what they add to it."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest

from adahmm import Event
from adahmm.io import file_kind, read_events, read_labels, write_events

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
AB = [Event(10, 25, "a"), Event(30, 40, "=b")]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
# BORIS's importer, with a stand-in for its window.
BORIS_IMPORT = """
import json, sys
from unittest.mock import MagicMock
sys.modules["boris.utilities"] = sys.modules["boris.dialog"] = MagicMock()
from boris import import_observations as importer
importer.QMessageBox = MagicMock()
window = MagicMock(observationId="o", pj={"observations": {"o": {"events": []}}})
importer.load_observations_from_spreadsheet(window, sys.argv[1])
print(json.dumps(window.pj["observations"]["o"]["events"]))
"""


def boris(*rows, clips="a.mp4", lengths="80.000", offset="0", fps="25.000", variables=""):
    header = "Observation id,Source,Time offset (s),Media duration (s),FPS,"
    header += variables + "Subject,Behavior,Behavior type,Time,Media file name\n"
    shared = f"o,player #1:{clips},{offset},{lengths},{fps}," + "7," * variables.count(",")
    return header + "".join(
        f"{shared}{who},{what},{status},{at},Not found\n"
        for who, what, *times in rows
        for status, at in zip(("START", "STOP"), times, strict=True)
    )


@pytest.fixture
def for_boris(tmp_path):
    path = tmp_path / "a.xlsx"
    events = [*AB, Event(50, 51, "peck")]
    write_events(path, events, 10, format="boris", tier="m", offset=100, points=["peck"])
    assert read_events(path, 10) == events
    rows = [(101, "a"), (102.5, "a"), (103, "=b"), (104, "=b"), (105, "peck")]
    return path, [[at, "m", code, "", ""] for at, code in rows]


def test_a_workbook_for_boris_has_its_five_columns_and_the_offset(for_boris):
    path, expected = for_boris
    table = pd.read_excel(path, keep_default_na=False)
    assert table[["time", "subject", "code", "modifier", "comment"]].values.tolist() == expected


def test_boris_imports_that_workbook(for_boris):
    """BORIS needs Python 3.13, so BORIS_PYTHON may name another interpreter."""
    python = os.environ.get("BORIS_PYTHON") or (pytest.importorskip("boris") and sys.executable)
    path, expected = for_boris
    done = subprocess.run([python, "-c", BORIS_IMPORT, path], capture_output=True, check=True)
    assert json.loads(done.stdout) == expected


def test_each_clip_of_an_observation_has_its_own_time(saved):
    clips = {"clips": "v/a.mp4;v/b.mp4", "lengths": "20.000;60.000", "fps": "25.000;25.000"}
    file = read_labels(saved(boris(("m", "x", 22, 25), **clips)))
    assert (file.events(1), file.recording_for("a.csv")) == ([Event(2, 5, "x")], None)
    file = read_labels(saved(boris(("m", "x", 118, 125), offset="100", **clips)))
    first, second = map(file.recording_for, ["a.csv", "bDLC_resnet50.h5"])
    assert file.events(1, recording=first) == [Event(18, 20, "x")]
    assert file.events(1, recording=second) == [Event(0, 5, "x")]
    assert (file.offset(second), file.frame_rate) == (120, 25)
    with pytest.raises(ValueError, match="lengths are not listed"):
        read_events(saved(boris(("m", "x", 22, 25), **clips | {"lengths": "NA"})), 1)


def test_boris_own_columns_win_over_variables_of_the_same_name(saved):
    file = read_labels(saved(boris(("m", "x", 2, 5), ("f", "x", 6, 9), variables="subject,time,")))
    assert (file.tiers, file.events(1, tier="f")) == (["m", "f"], [Event(6, 9, "x")])


def test_boris_offsets_and_players(saved):
    two = {"clips": "a.mp4|player #2:side.mp4", "lengths": "80|80", "fps": "25.000|25.000"}
    file = read_labels(saved(boris(("m", "x", 502, 505), offset="500", **two)))
    assert (file.frame_rate, file.recording_for("side.h5")) == (25, "o")
    assert file.events(1, recording="a") == [Event(2, 5, "x")]
    with pytest.raises(ValueError, match="creation date"):
        read_events(saved(boris(("m", "x", 1715941502, 1715941505))), 1)
    path = saved(boris(("m", "x", 12, 15)).replace("Time offset (s)", "Description"))
    with pytest.warns(UserWarning, match="does not export.*offset="):
        read_labels(path)
    assert read_events(path, 1, offset=10) == [Event(2, 5, "x")]


@pytest.mark.parametrize("first", ["time", "frame", None])
def test_a_column_of_ones_for_each_behaviour_is_labels(saved, first):
    table = pd.DataFrame({e.label: [int(e.start <= i < e.stop) for i in range(50)] for e in AB})
    table.index = table.index / 10 if first == "time" else table.index
    path = saved(table.to_csv(index=first is not None, index_label=first))
    assert (file_kind(path), read_events(path, 10)) == ("labels", AB)


def test_counts_that_start_with_zeros_are_no_labels(saved):
    assert file_kind(saved("x,y\n" + "0,1\n" * 500 + "7,1\n")) == "table"


def test_a_raven_table_of_one_species_needs_no_labels(read):
    assert read("a.txt", f"{RAVEN}\n1\tS\t1\t1\t2.5\t0\t900\n") == [Event(10, 25, "event")]


@pytest.mark.parametrize("tier", ["2", "pup"])
def test_a_selection_added_to_our_raven_table_is_kept(tmp_path, tier):
    write_events(path := tmp_path / "a.txt", AB[:1], 10, format="raven", tier=tier)
    assert ("Tier" in path.read_text()) == (tier == "pup")
    with path.open("a") as file:
        file.write(f"2\tSpectrogram 1\t{2 if tier == '2' else 1}\t3\t4\t0\t900\t=b\n")
    assert read_events(path, 10) == read_events(path, 10, tier=tier) == AB


def test_crowsetta_reads_our_raven_table_under_the_users_heading(tmp_path):
    raven = pytest.importorskip("crowsetta").formats.bbox.Raven
    options = {"format": "raven", "band": (1000, 5500), "label_column": "Species", "tier": "1"}
    write_events(tmp_path / "a.txt", [Event(10, 25, "piha", 0.5)], 10, **options)
    (box,) = raven.from_file(tmp_path / "a.txt", annot_col="Species").to_bbox()
    assert (box.onset, box.offset, box.low_freq, box.high_freq, box.label) == (
        1,
        2.5,
        1000,
        5500,
        "piha",
    )


def test_praat_can_add_an_event_after_our_last(tmp_path):
    parselmouth = pytest.importorskip("parselmouth")
    write_events(tmp_path / "a.TextGrid", AB, 10, n_frames=600)
    grid = parselmouth.read(str(tmp_path / "a.TextGrid"))
    parselmouth.praat.call(grid, "Insert boundary", 1, 59.0)
    assert grid.xmax == 60


def test_an_elan_file_links_its_sound(tmp_path):
    write_events(tmp_path / "a.eaf", AB, 10, media=tmp_path / "my song.wav")
    (media,) = pytest.importorskip("pympi").Eaf(str(tmp_path / "a.eaf")).get_linked_files()
    assert media == {"MEDIA_URL": (tmp_path / "my song.wav").as_uri(), "MIME_TYPE": "audio/x-wav"}
    assert read_events(tmp_path / "a.eaf", 10) == AB
