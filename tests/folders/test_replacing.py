"""Results are replaced whole or not at all, and no job destroys another's."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from adahmm import folders
from adahmm.folders import output
from folders.logs import make_folder, write_log


def visible(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {p.as_posix(): (folder / p).read_bytes() for p in paths if not str(p).startswith(".")}


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    """Two runs' results, which differ in their recordings and formats, and the files of each."""
    root, runs = tmp_path_factory.mktemp("runs"), []
    for names, suffix in [("abcd", ".txt"), ("abe", ".TextGrid")]:
        shutil.rmtree(root / "logs", ignore_errors=True)
        results = folders.run(make_folder(root / "logs", names, suffix=suffix), evaluate=False)
        runs.append((results, visible(results.write(root / f"{names}-out"))))
    return runs


@pytest.mark.parametrize("is_shared", [False, True])
def test_only_the_new_results_remain_beside_the_users_files(two, tmp_path, is_shared):
    (old, _), (new, expected) = two
    old.write(tmp_path)
    if is_shared:
        (tmp_path / "notes.md").write_bytes(b"mine")
    new.write(tmp_path)
    assert visible(tmp_path) == expected | ({"notes.md": b"mine"} if is_shared else {})
    assert {path.name for path in tmp_path.glob(".*")} == {
        ".adahmm-job.json",
        ".adahmm-results.json",
    }


@pytest.mark.parametrize("stop", [PermissionError, KeyboardInterrupt, "kill"])
def test_a_failure_at_any_move_leaves_the_old_results(two, tmp_path, monkeypatch, stop):
    (old, before), (new, after) = two
    (tmp_path / "notes.md").touch()  # So the files must move one by one.
    move, recover = Path.replace, output.ResultsFolder._recover
    for failing in count():
        old.write(tmp_path)
        moves = count()

        def replace(source, target, failing=failing, moves=moves):
            if source.name[0] != "." and next(moves) == failing:
                if stop == "kill":
                    patch.setattr(output.ResultsFolder, "_recover", lambda _: None)
                raise KeyboardInterrupt if stop == "kill" else stop
            return move(source, target)

        with monkeypatch.context() as patch, suppress(PermissionError, KeyboardInterrupt):
            patch.setattr(Path, "replace", replace)
            new.write(tmp_path)
            break
        if stop == "kill":
            recover(output.ResultsFolder(tmp_path))
        assert visible(tmp_path) == before | {"notes.md": b""}
    assert failing > 20 and visible(tmp_path) == after | {"notes.md": b""}


@pytest.mark.skipif(sys.platform != "linux", reason="it forks, and swaps folders")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_fifty_kills_each_leave_the_old_results_or_the_new(two, tmp_path):
    (old, before), (new, after), out, seen = *two, tmp_path / "out", set()
    began = time.perf_counter()
    old.write(out)
    for delay in np.random.default_rng(0).uniform(0, 3 * (time.perf_counter() - began), 50):
        if (child := os.fork()) == 0:
            try:
                while True:
                    new.write(out), old.write(out)
            finally:
                os._exit(1)
        time.sleep(delay)
        os.kill(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        seen.add([before, after].index(visible(out)))
        assert visible(old.write(out)) == before
    assert 0 in seen and [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_second_job_is_refused_while_the_first_writes(two, tmp_path):
    with output.ResultsFolder(tmp_path / "out"):
        line = [sys.executable, "-m", "adahmm", "run", make_folder(tmp_path / "logs")]
        done = subprocess.run([*line, "--out", tmp_path / "out"], capture_output=True, text=True)
    assert done.returncode == 1 and "another job is writing" in done.stderr


def test_a_read_only_folder_is_found_before_anything_is_read(tmp_path):
    (tmp_path / "out").mkdir(0o555)
    with pytest.raises(PermissionError, match="cannot write to"):
        folders.run(tmp_path / "no such folder", tmp_path / "out")


def test_results_keep_the_folders_usual_rights(two, tmp_path):
    (tmp_path / "plain").mkdir()
    for results, _ in two:
        modes = {
            path.stat().st_mode
            for path in [results.write(tmp_path / "out"), *tmp_path.glob("*/to-check")]
        }
        assert modes == {(tmp_path / "plain").stat().st_mode}


def test_segment_keeps_the_results_of_a_run_and_of_other_files(two, tmp_path):
    (old, before), (new, after) = two
    out = old.write(tmp_path / "out")
    for number, name in enumerate(["x", "y"]):
        write_log(tmp_path / f"{name}.csv", number)
    places = [folders.segment(out / "model.adahmm", tmp_path / f"{n}.csv", out).out for n in "xyx"]
    assert [place.name for place in places] == ["segmented", "segmented-2", "segmented"]
    assert visible(out).items() > before.items()
    more = {name: data for name, data in visible(out).items() if name.startswith("segmented")}
    assert visible(new.write(out)) == after | more


def test_a_run_keeps_the_results_of_other_recordings(two, tmp_path):
    (old, before), _ = two
    out = old.write(tmp_path / "out")
    with pytest.raises(FileExistsError, match="results of other recordings"):
        folders.run(make_folder(tmp_path / "logs", "ayz"), out)
    assert visible(out) == before


def test_an_edited_suggestion_is_kept_and_one_saved_as_a_correction_may_go(tmp_path):
    folder, out = make_folder(tmp_path / "logs"), tmp_path / "out"
    folders.run(folder, out, evaluate=False)
    for name in ["to-check/c.to-check.txt", "c.predicted.txt"]:
        (out / name).write_text("0\t1\tdig\n")
    shutil.copy(out / "c.predicted.txt", folder / "c.checked.txt")
    (out / "to-check/c.to-check.txt").write_text("0\t2\tdig\n")
    with pytest.warns(UserWarning, match="keeping .*c.to-check.txt"):
        folders.run(folder, out, evaluate=False)
    assert (out / "to-check/c.to-check.txt").read_text() == "0\t2\tdig\n"
    assert (out / "c.predicted.txt").read_text().count("\n") > 5


def test_results_with_only_a_manifest_are_known_as_a_runs(two, tmp_path):
    """That is all that the first release recorded."""
    (old, _), (new, after) = two
    record = old.write(tmp_path / "out") / ".adahmm-results.json"
    (tmp_path / "out/.adahmm-job.json").unlink()
    record.write_text(
        json.dumps({k: v for k, v in json.loads(record.read_text()).items() if k[0] != "."})
    )
    assert visible(new.write(tmp_path / "out")) == after


def test_segment_keeps_the_results_of_a_card_that_has_been_emptied(two, tmp_path):
    model, card, places = two[0][0].recognizer, tmp_path / "card", []
    for names in ["xy", "x", "z"]:
        shutil.rmtree(card, ignore_errors=True)
        make_folder(card, names, suffix=None)
        places.append(folders.segment(model, card, tmp_path / "out").out.name)
    assert places == ["out", "out", "segmented"]
    assert [path.name for path in tmp_path.glob("out/*.predicted.*")] == ["x.predicted.txt"]
