"""What `run` and `segment` write, and what they leave alone."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import adahmm
from adahmm import EventRecognizer, folders, metrics
from adahmm.io import read_events, read_labels, write_events
from folders.logs import RATE, contents, make_folder, simulate, write_log


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """A folder, the results of a run on it, and the folder of those."""
    folder, out = make_folder(tmp_path_factory.mktemp("logs")), tmp_path_factory.mktemp("out")
    before = contents(folder)
    results = folders.run(folder, out)
    assert contents(folder) == before
    return folder, results, out


def test_a_run_writes_the_events_in_seconds_and_a_summary(done):
    _, results, out = done
    events = pd.read_csv(out / "events.csv")
    assert list(events) == ["recording", "start", "end", "label", "confidence"]
    expected = [[e.start / RATE, e.stop / RATE, e.label] for e in simulate(2)[1]]
    assert events.query("recording == 'c'").iloc[:, 1:4].values.tolist() == expected
    assert events["confidence"].between(0.5, 1).all()
    summary = pd.read_csv(out / "summary.csv")
    assert summary[["bouts", "total", "mean"]].values.tolist() == [[4, 8, 2]] * 9
    assert read_events(out / "c.predicted.txt", RATE) == results.events["c"] == simulate(2)[1]
    assert results.evaluation.frame_accuracy[0] > 0.9
    assert read_events(out / "to-check" / "c.to-check.txt", RATE) == sorted(
        (event for _, event in results.suggestions), key=lambda event: event.start
    )


def test_a_correction_comes_back_as_given(tmp_path):
    folder, first = make_folder(tmp_path), simulate(2)[1][0]
    middle = (first.start + first.stop) // 2
    halves = [replace(first, stop=middle), replace(first, start=middle)]
    write_events(folder / "c.checked.txt", halves, RATE)
    assert folders.run(folder, evaluate=False).events["c"][:2] == halves


def test_a_saved_model_remembers_its_rate_and_its_columns(done, tmp_path):
    *_, out = done
    model = adahmm.load(out / "model.adahmm")
    assert isinstance(model, EventRecognizer) and model.frame_rate_ == RATE
    frames, events = simulate(7)
    for day in ("mon", "tue"):
        (tmp_path / day).mkdir()
    pd.DataFrame(frames, columns=["x", "y"])[["y", "x"]].to_csv(tmp_path / "mon/d.csv", index=False)
    faster = pd.DataFrame(frames.repeat(2, axis=0), np.arange(480) / 20, ["x", "y"])
    faster.to_csv(tmp_path / "tue/d.csv", index_label="time (s)")
    folders.segment(out / "model.adahmm", tmp_path.glob("*/d.csv"), tmp_path / "more")
    for name in ("mon_d", "tue_d"):
        assert read_events(tmp_path / "more" / f"{name}.predicted.txt", RATE) == events
    assert not (tmp_path / "more" / "model.adahmm").exists()


def test_a_recogniser_from_python_segments_tables(tmp_path):
    frames, events = simulate(0)
    write_log(tmp_path / "a.csv", 0, timed=False)
    recognizer = EventRecognizer(method="supervised", random_state=0).fit(frames, events)
    assert folders.segment(recognizer, tmp_path, frame_rate=RATE).events == {"a": events}


@pytest.mark.parametrize(
    ("suffix", "format"), [(".TextGrid", "textgrid"), (".boris.csv", "boris"), (".txt", "raven")]
)
def test_labels_come_back_in_the_users_format(tmp_path, suffix, format):
    make_folder(tmp_path, suffix=suffix, format=format, tier="pup")
    folders.run(tmp_path, tmp_path / "out", evaluate=False)
    (path,) = (tmp_path / "out").glob("c.predicted.*")
    file = read_labels(path)
    assert (file.format, file.tiers, file.events(RATE)) == (format, ["pup"], simulate(2)[1])


@pytest.mark.filterwarnings("error")
def test_a_second_run_in_place_takes_no_result_for_an_input(tmp_path):
    folders.run(make_folder(tmp_path), tmp_path, evaluate=False)
    first = contents(tmp_path)
    again = folders.run(tmp_path, tmp_path, evaluate=False)
    assert [recording.labels for recording in again.recordings][2:] == [None]
    assert contents(tmp_path) == first


@pytest.mark.parametrize("name", ["c.predicted.txt", "events.csv"])
def test_an_edited_result_is_never_replaced(done, tmp_path, name):
    _, results, out = done
    shutil.copytree(out, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_text("0\t1\tmine\n")
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match=f"{name} has been edited"):
        results.write(tmp_path)
    assert contents(tmp_path) == before


def test_neither_a_users_file_nor_an_input_is_replaced(done, tmp_path):
    folder, results, _ = done
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"summary\.csv is not from an earlier run"):
        folders.run(folder, tmp_path)
    results.write(tmp_path / "out")
    with pytest.warns(UserWarning), pytest.raises(FileExistsError, match="is an input"):
        folders.run(folder, tmp_path / "out", labels=tmp_path / "out/events.csv", evaluate=False)


def test_a_single_class_gets_a_background_that_is_no_event(tmp_path):
    make_folder(tmp_path)
    digs = [[event for event in simulate(n)[1] if event.label == "dig"] for n in range(3)]
    for name, events in zip("ab", digs, strict=False):
        write_events(tmp_path / f"{name}.txt", events, RATE)
    results = folders.run(tmp_path, complete="files", evaluate=False)
    assert set(results.table()["label"]) == {"dig"}
    assert set(results.summary()["label"]) == {"dig", "other"}
    assert metrics.event_f1(digs[2], results.events["c"], background="other", complete=True) == 1
    assert {name for name, _ in results.suggestions} == {"c"}


def test_names_stay_text_in_the_tables(tmp_path):
    labels = ("=1+1", 'a;b,"c"', "é")
    make_folder(tmp_path, ["a", "b", "@c"], labels=labels)
    folders.run(tmp_path, tmp_path / "out", evaluate=False)
    table = tmp_path / "out" / "events.csv"
    assert read_events(table, RATE, recording="@c") == simulate(2, labels)[1]
    cells = pd.read_csv(table)
    assert {*cells["label"], *cells["recording"]} == {"'=1+1", *labels[1:], "a", "b", "'@c"}
