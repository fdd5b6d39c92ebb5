import subprocess
import sys

import pytest
from click.testing import CliRunner

import adahmm
from adahmm.cli import main
from adahmm.io import read_events
from folders.logs import RATE, make_folder, simulate, write_log


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def test_the_module_is_the_command_and_starts_without_the_heavy_imports():
    call = [sys.executable, "-X", "importtime", "-m", "adahmm", "--version"]
    result = subprocess.run(call, capture_output=True, text=True, check=True)
    assert result.stdout == f"adahmm {adahmm.__version__}\n"
    assert "sklearn" not in result.stderr and "pandas" not in result.stderr


def test_run_and_then_segment(tmp_path):
    (make_folder(tmp_path / "logs") / "notes.pdf").touch()
    result = command("run logs --out first --no-evaluate")
    assert (result.exit_code, result.stdout.splitlines()[0]) == (
        0,
        "Found 36 events in 3 recordings.",
    )
    assert result.stderr == "Note: not using ['notes.pdf']: not recordings or labels\n"
    write_log(tmp_path / "new.csv", 9, timed=False)
    result = command("segment first/model.adahmm new.csv --out more --quiet")
    assert (result.exit_code, result.output) == (0, "")
    assert read_events("more/new.predicted.txt", RATE) == simulate(9)[1]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run nowhere", "nowhere does not exist"),
        ("run logs/a.csv", "a.csv is a file"),
        ("run . --skip logs", "has no sound file, pose track or table"),
        ("run logs", "--frame-rate"),
        ("run logs --frame-rate 5 --tier x", "a.txt has no tier 'x'"),
        ("run logs --frame-rate 40/2", "a.txt"),
        ("run logs --out logs/a.csv", "a.csv is a file: choose a folder with --out"),
        ("run logs --labels none.csv", "none.csv does not exist"),
        ("segment none.adahmm logs", "none.adahmm: No such file"),
        ("segment logs/a.csv logs", "cannot load logs/a.csv"),
        ("example logs", "logs already exists"),
    ],
)
def test_an_error_is_one_line_and_leaves_nothing_behind(tmp_path, line, words):
    folder = make_folder(tmp_path / "logs")
    for number, name in enumerate("abc"):
        write_log(folder / f"{name}.csv", number, timed=False)
    result = command(line)
    (message,) = result.stderr.splitlines()
    assert result.exit_code == 1 and message.startswith("Error: ") and words in message
    assert [path.name for path in tmp_path.iterdir()] == ["logs"]
