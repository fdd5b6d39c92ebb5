"""Tables of features, as loggers and spreadsheets save them."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from adahmm.io import MissingFrameRate, file_kind, read_recording

VALUES = np.float32(np.random.default_rng(0).normal(0, 3, (40, 2)).round(3))
TABLE = pd.DataFrame(VALUES, columns=["x", "é"])
TIMED = pd.concat([pd.Series(np.arange(40) / 4, name="time"), TABLE], axis=1)
CLEAN = TIMED.to_csv(index=False, lineterminator="\n")
LINES = CLEAN.splitlines(keepends=True)


def with_times(name, times):
    return TABLE.assign(**{name: times}).to_csv(index=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        TIMED.to_csv(),
        TIMED.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
        TIMED.to_csv(index=False, sep="\t", decimal=",", quoting=1, lineterminator="\r"),
        TIMED.to_csv(index=False, decimal=","),
        TIMED.to_string(index=False),
        CLEAN.replace(",", ", ").replace("\n", ",\n"),
        "Logger 7, Tuesday,\nRate,4,\n,,\n" + CLEAN + "Total,3,4\n",
        "".join([LINES[0], "s,,\n", *LINES[1:9], "\n,,\n# paused\n", LINES[0], *LINES[9:], ",,\n"]),
        TIMED[::-1].to_csv(index=False),
        TIMED.assign(note="a; b; c").to_csv(index=False),
        "# " + CLEAN.replace(",", " "),
        'Note,"left open\n' + CLEAN,
        "Logger 7\r" + CLEAN,
        "".join([LINES[0], "-,-,-\n", re.sub(r"-([\d.]+)", r"(\1)", "".join(LINES[1:]))]),
    ],
    ids=range(15),
)
def test_each_way_of_saving_gives_the_same_features(saved, text, encoding):
    features = read_recording(path := saved(text, encoding=encoding))
    assert_array_equal(features.values, VALUES)
    assert (features.frame_rate, features.names[0], file_kind(path)) == (4, "x", "table")


@pytest.mark.parametrize(
    "options",
    [{}, {"header": False}, {"header": ["0", "1"]}, {"sep": ";", "decimal": ",", "header": False}],
)
def test_a_table_without_times_needs_a_frame_rate(saved, options):
    path = saved(TABLE.to_csv(index=False, **options))
    with pytest.raises(MissingFrameRate, match="frame_rate="):
        read_recording(path)
    assert_array_equal(read_recording(path, 5).values, VALUES)


def test_one_column_with_decimal_commas_is_not_two(saved):
    path = saved("level\n1,5\n2,25\n3,5\n")
    with pytest.raises(ValueError, match="one number or two"):
        read_recording(path, 5)
    assert read_recording(path, 5, decimal=",")["level"].tolist() == [1.5, 2.25, 3.5]


def test_binary_tables(tmp_path):
    np.save(tmp_path / "a.npy", VALUES.astype(">f8"))
    assert_array_equal(read_recording(tmp_path / "a.npy", 4).values, VALUES)
    pytest.importorskip("pyarrow")
    TABLE.set_index(pd.date_range("2024", periods=40, freq="250ms")).to_parquet(tmp_path / "a.pq")
    features = read_recording(tmp_path / "a.pq")
    assert_array_equal(features.values, VALUES)
    assert features.frame_rate == 4


MIDNIGHT = pd.date_range("2024-02-01 23:59:55", periods=40, freq="250ms")


@pytest.mark.parametrize(
    ("name", "times", "rate"),
    [
        ("Time (ms)", np.round(np.arange(40) * 1000 / 30), 30),
        ("t", np.arange(40) / 50 + 0.01, 50),
        ("Zeit (s)", np.arange(40) * 2, 0.5),
        ("time_min", np.arange(40) / 2, 1 / 30),
        ("timestamp", 1_700_000_000_000 + 20 * np.arange(40), 50),
        ("timestamp", 1.7e9 + (np.arange(40) + np.resize([0, 0.3, -0.1, 0.1, 0], 40)) / 4, 4),
        ("when", MIDNIGHT, 4),
        ("Time", MIDNIGHT.strftime("%H:%M:%S.%f"), 4),
        ("Time", MIDNIGHT.strftime("%d/%m/%Y %H:%M:%S.%f"), 4),
        ("Time", MIDNIGHT.strftime("%m/%d/%Y %H:%M:%S.%f"), 4),
        ("timestamp", (MIDNIGHT + pd.Timedelta("500ms")).floor("s"), 4),
    ],
)
def test_a_time_column_gives_the_rate_and_the_gaps(saved, name, times, rate):
    lines = with_times(name, times).splitlines(keepends=True)
    features = read_recording(saved("".join(lines[:11] + lines[19:])))
    expected = VALUES.copy()
    expected[10:18] = np.nan
    assert features.frame_rate == pytest.approx(rate, rel=0.011)
    assert_array_equal(features.values, expected)
    assert features.left_out == {name: "it is the time"}


def test_a_time_in_no_known_unit_is_not_guessed(saved):
    path = saved(with_times("time", 20 * np.arange(40)))
    with pytest.raises(MissingFrameRate, match="no known unit"):
        read_recording(path)
    assert read_recording(path, time_unit=1e-3).recipe == read_recording(path, 50).recipe


def test_a_spreadsheets_days_are_not_taken_for_seconds(saved):
    path = saved(with_times("timestamp", 45326.5 + np.arange(40) / 86400))
    with pytest.raises(MissingFrameRate):
        read_recording(path)
    assert_array_equal(read_recording(path, 1).values, VALUES)


def test_frames_follow_the_tables_own_clock_unless_it_started_long_before(saved):
    features = read_recording(saved(with_times("time", 1 + np.arange(40) / 4)))
    assert_array_equal(features.values, np.vstack([np.full((4, 2), np.nan), VALUES]))
    with pytest.warns(UserWarning, match="starts at 5000 s"):
        assert len(read_recording(saved(with_times("time", 5000 + np.arange(40) / 4)))) == 40


def test_rows_are_brought_to_another_rate(saved):
    path = saved(CLEAN)
    assert_allclose(read_recording(path, 1).values, VALUES.reshape(10, 4, 2).mean(1), atol=1e-6)
    assert_array_equal(read_recording(path, 12).values, VALUES.repeat(3, axis=0))


def test_blank_rows_never_shift_the_frames_silently(saved):
    path = saved("x,y\n1,2\n,\nNaN,NaN\n3,4\n")
    with pytest.raises(ValueError, match=r"row 2.*blank_rows="):
        read_recording(path, 5)
    assert len(read_recording(path, 5, blank_rows="skip")) == 3
    assert len(read_recording(path, 5, blank_rows="missing")) == 4
    assert len(read_recording(saved("x,y\n" + ",\n" * 400 + "3,4\n"), 5)) == 401
    assert len(read_recording(saved("note,x\na,1\nb,\nnote,2\n"), 5)) == 3
    assert len(read_recording(saved("100,200,400\n0.5,1.5,0.1\n"), 5)) == 1


def test_odd_cells_are_missing_and_other_columns_are_named(saved):
    text = (
        'frame,note,x,label,T\n0,hi,ERR,1,20\n1,,"1,234.5",2,19\n3,ho,\u22122.5,1,inf\n4,,1,1,21\n'
    )
    with pytest.warns(UserWarning, match="'ERR', in row 1"):
        features = read_recording(saved(text), 5)
    assert_array_equal(features["x"], [np.nan, 1234.5, np.nan, -2.5, 1])
    assert features.names == ("x", "T")
    assert list(features.left_out) == ["frame", "note", "label"]


def test_a_recipe_makes_the_same_columns_of_another_file(saved):
    recipe = json.loads(json.dumps(read_recording(saved(CLEAN)).recipe))
    other = read_recording(saved(TABLE.assign(z=1)[["z", "é", "x"]].to_csv()), recipe=recipe)
    assert_array_equal(other.values, VALUES)
    assert (other.recipe, other.left_out["z"]) == (recipe, "not in the recipe")
    with pytest.raises(ValueError, match=r"a.csv lacks the columns \['é'\]"):
        read_recording(saved(TABLE[["x"]].to_csv()), recipe=recipe)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "".join(LINES[1:]), "goes back at row 41"),
        (TIMED.assign(subject=["a", "b"] * 20).to_csv(), r"mixes .*\['a', 'b'\]"),
        (CLEAN + "99999999,1,2\n", "longest gap ends at row 41"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 2: 4 cells"),
        ("Dear diary\n", "no column of numbers"),
    ],
    ids=range(5),
)
def test_a_table_that_cannot_be_one_recording_is_refused(saved, text, message):
    with pytest.raises(ValueError, match=message):
        read_recording(saved(text), 4)


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.txt", "0.5\t1.5\ta\n\\\t100\t900\n2\t3\tb c\n", "labels"),
        ("a.txt", "0.5\t1.5\t1\n2\t3\t2\n", "labels"),
        ("a.txt", "", "labels"),
        ("a.txt", "mine\t\t1.0\t2.5\t1.5\ta\n", "labels"),
        ("a.csv", "von;bis;was\n0;1,5;a\n2;3;b\n", "labels"),
        ("a.csv", "time,label\n1.5,a\n", "labels"),
        ("a.csv", "recording,start,end,label,confidence\nx,0,1,a,0.5\n", "labels"),
        ("a.csv", TIMED.assign(label="a").to_csv(index=False), "table"),
        ("a.csv", TABLE.assign(label="a").to_csv(index=False), "table"),
        ("a.csv", TABLE.assign(start=TIMED.time, end=TIMED.time + 1).to_csv(index=False), "table"),
        ("a.txt", TIMED.to_csv(sep="\t", index=False, header=False), "table"),
        ("a.csv", TIMED[["time", "x"]].to_csv(index=False, header=["time", "value"]), "table"),
        ("README.txt", "Recorded in May 2024.\nAsk Ann about bird 3, or 4.\n", None),
        ("a.mp4", "", None),
    ],
    ids=range(14),
)
def test_label_files_are_told_from_tables(saved, name, text, kind):
    assert file_kind(saved(text, name)) == kind


def test_a_late_broken_row_and_a_wild_year_are_named(saved):
    rows = [f"2024-05-17 10:{i // 60:02}:{i % 60:02},{i % 7}\n" for i in range(400)]
    with pytest.raises(ValueError, match="in line 352,"):
        read_recording(saved("".join(["time,x\n", *rows[:350], "1,2,3\n", *rows[350:]])))
    rows[100] = rows[100].replace("2024", "1700")
    with pytest.raises(ValueError, match="goes back at row 101"):
        read_recording(saved("".join(["time,x\n", *rows])))
