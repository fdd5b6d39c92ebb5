"""Jobs in several processes and on a Dask cluster, and jobs that are interrupted."""

import functools
import os
import socket
import threading
import time
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from adahmm import folders
from adahmm._support.resources import thread_count
from adahmm.cli import main
from adahmm.folders import Settings, cache, decoding, stored, workers
from adahmm.folders.notes import Failures
from cluster import local_client
from folders.logs import contents, make_folder, settle

pytestmark = pytest.mark.filterwarnings("ignore:going on without a file", "ignore:.*has text in")
NAMES = [f"r{number}" for number in range(12)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With a broken file and an odd one, by a path that a worker elsewhere could not follow."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ADAHMM_CACHE", str(tmp_path / "cache"))
    folder = make_folder(Path("logs"), NAMES)
    for name, line in (("r5", "9,9,9,9,9,9\n"), ("r6", "24,oops,1\n")):
        with (folder / f"{name}.csv").open("a") as file:
            file.write(line)
    return settle(folder)


@pytest.fixture(scope="module")
def client():
    pytest.importorskip("distributed")
    with local_client(2) as client:
        yield client


def files_of(out):
    return {path.relative_to(out): data for path, data in contents(Path(out)).items()}


@pytest.mark.parametrize("held", [2**28, 8000])
def test_a_cluster_writes_the_same_files(folder, client, monkeypatch, held):
    monkeypatch.setattr(stored, "MOST_HELD", held)
    monkeypatch.setenv("ADAHMM_CACHE_GB", "0")
    for job in (["run", "logs"], ["segment", "run-here/model.adahmm", "logs"]):
        here = CliRunner().invoke(main, [*job, "--out", f"{job[0]}-here"])
        with monkeypatch.context() as patch:
            patch.delattr(stored.RecordingFile, "_open")  # Only the workers may read.
            far = ["--out", f"{job[0]}-far", "--scheduler", client.scheduler.address]
            there = CliRunner().invoke(main, [*job, *far])
        assert ": logs/r5.csv, line 242" in here.stderr
        assert b"oops" in Path(f"{job[0]}-here/report.html").read_bytes()
        assert there.stderr == here.stderr
        assert files_of(f"{job[0]}-far") == files_of(f"{job[0]}-here")


def test_a_workers_death_loses_nothing(folder, client, monkeypatch):
    monkeypatch.setenv("ADAHMM_CACHE_GB", "0")
    expected, run_tasks, killed = folders.run(folder), decoding.run_tasks, []

    def with_a_death(*arguments):
        victim = min(client.run(os.getpid).values())
        for each in run_tasks(*arguments):
            if not killed:
                killed.append(psutil.Process(victim).kill())
            yield each

    monkeypatch.setattr(decoding, "run_tasks", with_a_death)
    found = folders.run(folder, scheduler=client)
    assert killed and found.failures == expected.failures
    assert found.table().equals(expected.table())
    client.wait_for_workers(2)


def test_an_absent_scheduler_and_a_folder_that_is_not_shared_are_named(folder, client, monkeypatch):
    with pytest.raises(FileNotFoundError, match="a Dask worker cannot see"):
        dict(workers.run_tasks(max, {folder / "no" / "a": 0}, "", Settings(scheduler=client)))
    monkeypatch.setattr(workers, "code_stamp", str)
    with pytest.raises(ImportError, match="another version of adahmm"):
        folders.run(folder, scheduler=client)
    monkeypatch.setattr(workers, "_PATIENCE", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(ConnectionError, match="no Dask scheduler answers"):
            folders.run(folder, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")


def test_a_scheduler_that_stops_is_named(tmp_path):
    pytest.importorskip("distributed")

    def task(path, seconds):
        time.sleep(seconds)

    with local_client(1) as client:
        items = {tmp_path / str(number): 0.2 for number in range(20)}
        done = workers.run_tasks(task, items, "", Settings(scheduler=client))
        next(done)
        client.cluster.close()
        with pytest.raises(ConnectionError, match="run again to resume"):
            list(done)


@pytest.mark.parametrize(("is_run", "features_fit"), [(True, True), (False, True), (True, False)])
def test_an_interrupted_job_resumes_and_a_new_model_does_not(
    folder, monkeypatch, is_run, features_fit
):
    if not features_fit:
        monkeypatch.setitem(cache._SHARES, ".features", 0)
    with monkeypatch.context() as patch:
        patch.setenv("ADAHMM_CACHE_GB", "0")
        model = folders.run(folder, "first").out / "model.adahmm"
        job = functools.partial(*[folders.run] if is_run else [folders.segment, model], folder)
        job("whole")
    find_events, decoded = decoding.find_events, []

    def counted(model, x, *rest):
        decoded.append(x.path.stem)
        if len(decoded) == 8:
            raise KeyboardInterrupt
        return find_events(model, x, *rest)

    monkeypatch.setattr(decoding, "find_events", counted)
    with pytest.raises(KeyboardInterrupt):
        job("resumed")
    job("resumed")
    assert len(decoded) == 11 + 1 and files_of("resumed") == files_of("whole")
    job(min_confidence=0.5)
    assert len(decoded) == 12 + 11
    (folder / "r2.checked.txt").write_text("0\t2\tdig\n")
    folders.run(folder, "first")
    assert len(decoded) == 23 + 11


@pytest.mark.parametrize("dies", [False, True])
def test_other_processes_join_long_work_and_may_die(tmp_path, monkeypatch, dies):
    if thread_count(None) < 2:
        pytest.skip("there is one core")
    monkeypatch.setattr(workers, "_WORTH_HELP", 0)
    monkeypatch.setattr(workers, "_FIRST_LOOK", 0)
    parent, sign = os.getpid(), tmp_path / "helped"

    def task(path, number):
        if os.getpid() != parent:
            sign.touch()
            if dies:
                os._exit(1)
        for _ in range(600 * (number > 0)):
            time.sleep(0.1 * (not sign.exists()))
        if number == 5:
            raise ValueError(f"{path} is bad")
        return number, os.getpid()

    before, failures = threading.active_count(), Failures()
    done = workers.for_each(task, {Path(str(n)): n for n in range(9)}, "", Settings(), failures)
    assert [number for number, _ in done.values()] == [0, 1, 2, 3, 4, 6, 7, 8]
    assert failures.messages() == ["5 is bad"] and sign.exists()
    assert ({pid for _, pid in done.values()} == {parent}) == dies
    time.sleep(0.5)
    assert threading.active_count() <= before


def test_a_process_that_dies_as_it_starts_holds_nothing_up(monkeypatch):
    if thread_count(None) < 2:
        pytest.skip("there is one core")
    monkeypatch.setattr(workers, "_WORTH_HELP", 0)
    monkeypatch.setattr(workers, "_FIRST_LOOK", 0)
    large, killed = bytes(2_000_000), []

    def task(path, number):
        for _ in range(1000 * (number > 0 and not killed)):
            children = psutil.Process().children()
            if starting := [each for each in children if "LokyProcess" in str(each.cmdline())]:
                killed.extend(each.kill() for each in starting)
                break
            time.sleep(0.01)
        return len(large)

    done = workers.for_each(task, {Path(str(n)): n for n in range(4)}, "", Settings(), Failures())
    assert killed and list(done.values()) == [2_000_000] * 4
