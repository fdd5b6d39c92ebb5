"""One recipe for a folder, and a run that goes on past a bad file."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile

from adahmm import Event, EventRecognizer, folders
from adahmm.events import evaluate
from adahmm.events.estimates import choose_between
from adahmm.folders import Project, read_folder
from adahmm.io import read_events, write_events
from folders.logs import RATE, make_folder, simulate, write_log


def write_sound(path, rate, seconds=2):
    soundfile.write(path, np.random.default_rng(0).normal(0, 0.01, rate * seconds), rate)


def command(*line, **environment):
    line = [sys.executable, "-m", "adahmm", *map(str, line), "--no-evaluate"]
    return subprocess.run(line, capture_output=True, text=True, env=os.environ | environment)


@pytest.mark.parametrize("low", ["a", "z"])
def test_the_order_of_names_does_not_choose_the_band(tmp_path, low):
    for name in [low, "m", "n", "o"]:
        write_sound(tmp_path / f"{name}.wav", 8000 if name == low else 32000)
        (tmp_path / f"{name}.txt").write_text("0\t1\tcall\n")
    assert read_folder(tmp_path).X[0].recipe["high"] == 16000
    assert read_folder(tmp_path, band=(500, 3000)).X[0].recipe["low"] == 500


def test_the_rate_of_sound_resolves_every_class_and_ignores_slips(tmp_path):
    write_sound(tmp_path / "a.wav", 8000, 400)
    long = "".join(f"{13 * i}\t{13 * i + 12}\tsong\n" for i in range(30))
    extras = {"": 0.5, "395\t395.001\tsong\n396\t396.001\tsong\n": 0.5}
    extras["".join(f"{i}\t{i}.1\tclick\n" for i in (393, 395, 397))] = 100
    for more, rate in extras.items():
        (tmp_path / "a.txt").write_text(long + more)
        assert read_folder(tmp_path).frame_rate == rate


def test_the_rate_stays_when_labels_are_added_unless_a_class_needs_another(tmp_path):
    write_sound(tmp_path / "a.wav", 8000, 30)
    (tmp_path / "a.txt").write_text("0\t0.8\tcall\n2\t3\tcall\n4\t5\tcall\n")
    assert folders.run(tmp_path, tmp_path / "out", evaluate=False).frame_rate == 10
    (tmp_path / "a.checked.txt").write_text("6\t6.2\tcall\n7\t7.3\tcall\n8\t8.05\tother\n")
    assert read_folder(tmp_path).frame_rate == 10
    (tmp_path / "a.txt").write_text("0\t0.5\tcall\n2\t2.5\tcall\n4\t5\tcall\n")
    assert (
        read_folder(tmp_path).frame_rate,
        Project(tmp_path, tmp_path / "out").data.frame_rate,
    ) == (20, 10)
    (tmp_path / "a.checked.txt").write_text("6\t6.1\tchip\n")
    assert Project(tmp_path, tmp_path / "out").data.frame_rate == 100


@pytest.mark.parametrize("options", [{}, {"frame_rate": RATE}])
def test_a_clock_in_other_steps_is_never_taken_for_frames(tmp_path, options):
    for path in make_folder(tmp_path).glob("*.csv"):
        path.write_text(path.read_text().replace("time (s)", "time"))
    pd.DataFrame(simulate(5)[0], columns=["x", "y"]).to_csv(tmp_path / "d.csv", index_label="time")
    with pytest.raises(ValueError, match=r"d\.csv: 'time' rises by 1 a row"):
        read_folder(tmp_path, **options)
    assert len(read_folder(tmp_path, time_unit=1, **options).X[3]) == 240 * RATE


def test_a_frame_rate_may_not_contradict_boris(tmp_path):
    write_log(tmp_path / "a.csv", 0, timed=False)
    rows = "Subject,Behavior,Behavior type,Time,FPS\nm,dig,START,0,50\nm,dig,STOP,1,50\n"
    (tmp_path / "a.boris.csv").write_text(rows)
    assert (
        read_folder(tmp_path).y == read_folder(tmp_path, frame_rate=50).y == [[Event(0, 50, "dig")]]
    )
    with pytest.raises(ValueError, match="states 50 frames a second"):
        read_folder(tmp_path, frame_rate=25)
    assert read_folder(tmp_path, row_rate=25).y == [[Event(0, 25, "dig")]]


def test_columns_are_chosen_and_answers_are_named(tmp_path):
    for path in make_folder(tmp_path).glob("*.csv"):
        pd.read_csv(path).assign(Behavior=np.arange(240) // 20 % 3).to_csv(path, index=False)
    with pytest.warns(UserWarning, match=r"leaving out \['Behavior'\]"):
        project = Project(tmp_path)
    assert project.data.X[0].names == ("x", "y")
    assert ("left out", "Behavior: it holds labels", "features") in project.assumptions
    assert (
        "labels",
        "a.txt for a.csv, timed from its start",
        "labels or label_times",
    ) in project.assumptions
    with pytest.warns(UserWarning):
        assert read_folder(tmp_path, features=["Behavior"]).X[0].names == ("Behavior",)
        assert read_folder(tmp_path, ignore="x").X[0].names == ("y",)


@pytest.mark.parametrize("slip", ["Dig", "d\u200big"])
def test_labels_that_look_alike_are_refused_until_one_is_renamed(tmp_path, slip):
    (make_folder(tmp_path) / "c.txt").write_text(f"0\t2\t{slip}\n", "utf-8")
    with pytest.raises(ValueError, match=r"'dig'.*rename="):
        read_folder(tmp_path)
    assert read_folder(tmp_path, rename={slip: "dig"}).y[2] == [Event(0, 20, "dig")]


def test_labels_come_back_in_clock_times(tmp_path):
    for number, name in enumerate("ab"):
        moments = pd.date_range("2024-05-17 04:00", periods=240, freq="100ms", name="time")
        pd.DataFrame(simulate(number)[0], moments, ["x", "y"]).to_csv(tmp_path / f"{name}.csv")
    rows = (f"04:00:{e.start // 10:02},04:00:{e.stop // 10:02},{e.label}\n" for e in simulate(0)[1])
    (tmp_path / "a_labels.csv").write_text("start,end,label\n" + "".join(rows))
    assert folders.run(tmp_path, tmp_path / "out", evaluate=False).events["a"] == simulate(0)[1]
    assert pd.read_csv(tmp_path / "out/b.predicted.csv")["end"][0] == "2024-05-17 04:00:02"
    (tmp_path / "b.checked.csv").write_bytes((tmp_path / "out/b.predicted.csv").read_bytes())
    assert read_folder(tmp_path).y[1] == simulate(1)[1]


def test_one_of_a_videos_several_tracks_is_chosen_and_named(tmp_path, rng):
    levels = {"scorer": ["net"], "bodyparts": ["nose", "tail"], "coords": ["x", "y"]}
    columns = pd.MultiIndex.from_product(levels.values(), names=list(levels))
    for name in ["v1DLC_net.csv", "v1DLC_net_filtered.csv"]:
        pd.DataFrame(rng.normal(size=(50, 4)), columns=columns).to_csv(tmp_path / name)
    pd.DataFrame({"speed": rng.normal(size=50), "rear": np.arange(50) // 25}).to_csv(
        tmp_path / "v1.csv"
    )
    with pytest.warns(UserWarning, match=r"not using \['v1DLC_net.csv'\]: v1DLC_net_filtered"):
        data = read_folder(tmp_path, frame_rate=25)
    assert (data.names, data.y) == (["v1DLC_net_filtered"], [[Event(25, 50, "rear")]])


def test_switches_are_a_recording_where_they_label_none(tmp_path):
    (tmp_path / "a.csv").write_text(
        "time (s),door,kettle\n" + "".join(f"{i},{i % 2},{i // 20}\n" for i in range(40))
    )
    (tmp_path / "a.txt").write_text("0\t20\taway\n")
    assert read_folder(tmp_path).X[0].names == ("door", "kettle")


def test_choosing_between_two_estimates_takes_off_the_winners_luck():
    """Two equally good sets of features, whose estimates differ only by their errors."""
    X, y = zip(*map(simulate, range(3)), strict=True)
    real = evaluate(EventRecognizer(random_state=0), list(X), list(y))
    error, rng = 0.05, np.random.default_rng(0)

    def scoring(score):
        interval = real.frame_accuracy._make([score, score - 1.65 * error, score + 1.65 * error])
        return type(real)(
            **vars(real)
            | {"frame_accuracy": interval, "by_class": pd.DataFrame({"frame_f1": [score]})}
        )

    pairs = rng.normal(0.7, error / np.sqrt(2), (600, 2))
    chosen = [choose_between(*map(scoring, pair)) for pair in pairs]
    assert np.mean([pair[index] for pair, (index, _) in zip(pairs, chosen, strict=True)]) > 0.708
    assert np.mean([each.frame_accuracy.estimate for _, each in chosen]) == pytest.approx(
        0.7, abs=0.004
    )


@pytest.mark.parametrize(
    ("name", "text"), [("d.csv", "\0\0\0"), ("b.csv", ""), ("b.txt", "oops\n")]
)
def test_one_bad_file_is_named_and_the_others_are_done(tmp_path, name, text):
    (make_folder(tmp_path / "logs") / name).write_text(text)
    done = command("run", tmp_path / "logs", "--out", tmp_path / "out")
    assert done.returncode == 1 and name in done.stderr.splitlines()[-1]
    assert read_events(tmp_path / "out/c.predicted.txt", RATE) == simulate(2)[1]
    assert name in (tmp_path / "out/report.html").read_text()


def test_a_label_that_the_terminal_cannot_show_does_not_fail_the_run(tmp_path):
    make_folder(tmp_path / "logs", labels=("歩く", "休む", "走る"))
    line = [sys.executable, "-m", "adahmm", "run", tmp_path / "logs", "--out", tmp_path / "out"]
    done = subprocess.run(
        line, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert done.returncode == 0 and rb"\u6b69" in done.stdout


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such name")
def test_a_line_break_in_a_name_starts_no_row(tmp_path):
    make_folder(tmp_path, ["a", "b", "x\r=1+1"])
    folders.run(tmp_path, tmp_path / "out", evaluate=False)
    for table in (tmp_path / "out").glob("*.csv"):
        assert set(pd.read_csv(table)["recording"]) == {"a", "b", "x\r=1+1"}


def test_short_and_doubtful_events_are_left_out_but_not_the_users(tmp_path):
    folder = make_folder(tmp_path)
    own = [Event(0, 3, "dig")]
    write_events(folder / "c.checked.txt", own, RATE)
    results = folders.run(folder, evaluate=False, min_bout=2.5)
    assert results.events["c"][0] == own[0] and results.events["a"] == simulate(0)[1]
    assert min(event.stop - event.start for event in results.events["c"][1:]) >= 25
    model = folders.run(folder, evaluate=False).recognizer
    everything = folders.segment(model, folder / "c.csv").events["c"]
    least = np.median([event.confidence for event in everything])
    sure = folders.segment(model, folder / "c.csv", min_confidence=least)
    assert sure.events["c"] == [event for event in everything if event.confidence >= least]
    lost = sum(event.stop - event.start for event in everything if event.confidence < least)
    assert lost and sure.tables()["by-recording.csv"]["unlabelled"][0] == pytest.approx(lost / RATE)


def test_a_start_in_the_name_never_silently_decides_what_a_time_means(tmp_path):
    write_log(tmp_path / "r_20240517_000005.csv", 0)
    (tmp_path / "r_20240517_000005.txt").write_text("0:00:06\t0:00:08\tdig\n")
    with pytest.raises(ValueError, match="label_times="):
        read_folder(tmp_path)
    assert read_folder(tmp_path, label_times="clock").y == [[Event(10, 30, "dig")]]


@pytest.mark.filterwarnings("ignore")
def test_notes_are_kept_whatever_the_filters_and_slight_overlaps_stay_two_events(tmp_path):
    (make_folder(tmp_path) / "notes.pdf").touch()
    (tmp_path / "c.txt").write_text("10\t15.2\tdig\n15\t20\tdig\n")
    project = Project(tmp_path)
    assert project.notes == ["not using ['notes.pdf']: not recordings or labels"]
    assert project.data.y[2] == [Event(100, 151, "dig"), Event(151, 200, "dig")]
