"""The tables for a study, against sums over single frames."""

import numpy as np
import pandas as pd
import pytest

from adahmm import Event, folders, tables
from adahmm.io import write_events
from folders.logs import make_folder, simulate

STARTS = {"ill/m1": "2024-05-17 22:30", "ill/m2": "2024-05-18 08:15", "well/m1": "2024-05-17 23:00"}
ABSENT = np.arange(70, 150)  # rows of the last recording, which has one a minute


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The results' folder, and a row for each observed minute."""
    root, minutes = tmp_path_factory.mktemp("study"), []
    for number, (name, start) in enumerate(STARTS.items()):
        (root / name).parent.mkdir(exist_ok=True)
        frames, events = simulate(number)
        table = pd.DataFrame(frames, pd.date_range(start, periods=240, freq="min", name="time"))
        labels = np.repeat([event.label for event in events], 20)
        table = table.set_axis(["x", "y"], axis=1).assign(label=labels, minute=np.arange(240))
        table = table.drop(table.index[ABSENT]) if number == 2 else table
        table[["x", "y"]].to_csv(root / f"{name}.csv")
        if number < 2:
            write_events(root / f"{name}.txt", events, 1 / 60)
        minutes.append(
            table.reset_index().assign(recording=name.replace("/", "_"), folder=name[:-3])
        )
    (root / "recordings.csv").write_text("My mice\nFile;Sex\nill/m1.csv;f\nm2;m\nwell;f\n")
    return folders.run(root, root / "out", evaluate=False, group_by="folder").out, pd.concat(
        minutes
    )


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("summary.csv", ["recording"]),
        ("by-group.csv", ["folder"]),
        ("by-day.csv", ["recording", "date"]),
        ("by-hour.csv", ["recording", "date", "hour"]),
        ("by-bin.csv", ["recording", "bin"]),
    ],
)
def test_totals_and_shares_are_of_the_observed_time(study, name, keys):
    out, minutes = study
    clock = minutes["time"].dt
    minutes = minutes.assign(
        date=clock.strftime("%F"), hour=clock.hour, bin=minutes["minute"] // 10 + 1
    )
    table = pd.read_csv(out / name).query("total > 0").set_index([*keys, "label"]).sort_index()
    counts = minutes.groupby([*keys, "label"]).size()
    assert table["total"].to_dict() == pytest.approx((60 * counts).to_dict())
    assert table["share"].to_dict() == pytest.approx(
        (counts / counts.groupby(keys).transform("sum")).to_dict(), abs=1e-6
    )
    assert pd.read_csv(out / name)["bouts"].sum() == len(pd.read_csv(out / "events.csv"))


def test_missing_time_is_listed_with_its_clock_times(study):
    out, _ = study
    (gap,) = pd.read_csv(out / "missing.csv").values.tolist()
    assert gap == ["well_m1", 4200, 9000, "2024-05-18 00:10:00", "2024-05-18 01:30:00"]
    rows = pd.read_csv(out / "by-recording.csv")[["observed", "missing", "Sex", "folder"]]
    assert rows.values.tolist() == [
        [14400, 0, "f", "ill"],
        [14400, 0, "m", "ill"],
        [9600, 4800, "f", "well"],
    ]
    report = (out / "report.html").read_text()
    assert all(
        words in report for words in ["80.0 min missing", "By folder", "By hour of", "By day"]
    )


def test_absent_rows_are_not_background(tmp_path):
    make_folder(tmp_path)
    lines = (tmp_path / "c.csv").read_text().splitlines(keepends=True)
    (tmp_path / "c.csv").write_text("".join(lines[:61] + lines[181:]))
    summary = folders.run(tmp_path, background="rest", evaluate=False).summary()
    events = simulate(2)[1]
    rest = 2 * sum(event.label == "rest" for event in events[:3] + events[9:])
    row = summary.set_index(["recording", "label"]).loc["c", "rest"]
    assert (row["total"], row["share"]) == pytest.approx((rest, rest / 12))


def test_a_start_comes_from_the_study_or_from_a_recorders_name(tmp_path):
    make_folder(tmp_path, ["a", "b", "site_20240517_043000"])
    (tmp_path / "study.csv").write_text("recording,start\na,17/05/2024 06:00\n")
    with pytest.warns(UserWarning, match="no row for"):
        rows = folders.run(tmp_path, evaluate=False).tables()["by-recording.csv"]
    assert rows["clock_start"].fillna("").tolist() == [
        "2024-05-17 06:00:00",
        "",
        "2024-05-17 04:30:00",
    ]


def test_labels_pair_within_their_own_subfolder_or_a_mirror_of_it(tmp_path):
    for day, name in [("mon", "a"), ("tue", "b")]:
        make_folder(tmp_path / day, "ab", suffix=None)
        (tmp_path / "labels" / day).mkdir(parents=True)
        (tmp_path / "labels" / day / f"{name}.txt").write_text(f"0\t1\t{day}\n")
    (tmp_path / "tue/tue_a.checked.txt").write_text("0\t1\tfix\n")
    data = folders.read_folder(tmp_path)
    found = {name: y and y[0].label for name, y in zip(data.names, data.y, strict=True)}
    assert found == {"mon_a": "mon", "mon_b": None, "tue_a": "fix", "tue_b": "tue"}
    assert folders.read_folder(tmp_path, skip="tue").names == ["a", "b"]


def test_bouts_count_only_observed_frames():
    events = [Event(0, 10, "a"), Event(10, 20, "b")]
    table = tables.bouts([events], 2, missing=[[(4, 6), (18, 20)]], background="b")
    assert table[["total", "share", "mean"]].values.tolist() == [[4, 0.5, 5]]


@pytest.mark.parametrize(
    "text",
    [
        "recording,group,start,\na,ill,2024-05-17 04:30,note\nb,well,NA\nc,well,\n",
        "Mice, May\nFile,Group,Date,Start time\nz,ill,,\na,ill,17.05.2024,4:30\nb,well\nc,well\n",
        "file;group;start\nlogs;well;\na.csv;ill;2024-05-17 04:30\nb;;\n",
    ],
)
def test_a_study_as_people_type_it(tmp_path, text):
    (make_folder(tmp_path / "logs") / "study.csv").write_text(text)
    found = folders.Project(tmp_path / "logs").recordings
    assert [[*each.facts.values()] for each in found] == [["ill"], ["well"], ["well"]]
    assert [str(each.start) for each in found] == ["2024-05-17 04:30:00", "None", "None"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,group\nx,ill\n", "names none of"),
        ("file,group\na,ill\nb,Ill\nc,ill\n", "letter case"),
    ],
)
def test_a_study_that_cannot_be_right_is_refused(tmp_path, text, message):
    (make_folder(tmp_path) / "study.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        folders.Project(tmp_path)
