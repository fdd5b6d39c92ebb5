"""Times the readers and whole runs on simulated files. It rewrites docs/benchmarks.md's tables."""

import argparse
import contextlib
import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import librosa
import pandas as pd
import psutil
import soundfile

import files
from adahmm.io import read_recording
from pages import replace_section
from timing import settle, time_once

PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"
OPTIONS, SONGS_AN_HOUR, ROUNDS = ("--background", "silence"), 600, 5


def with_librosa(path):
    sound, rate = soundfile.read(path, dtype="float32", always_2d=True)
    recipe = {48_000: (1024, 600, 240), 16_000: (512, 400, 160)}[rate]
    sizes = dict(zip(("n_fft", "win_length", "hop_length"), recipe, strict=True))
    return librosa.feature.melspectrogram(y=sound.mean(axis=1), sr=rate, n_mels=40, **sizes)


def readers(place):
    dated = functools.partial(pd.read_csv, parse_dates=["timestamp"])
    one, two = (functools.partial(pd.read_csv, header=[*range(n)], index_col=0) for n in (3, 4))
    cases = {
        "30 minutes of WAV at 48 kHz": (files.noise, "a.wav", [30], with_librosa),
        "10 minutes of FLAC at 16 kHz": (files.noise, "a.flac", [10, 16_000], with_librosa),
        "A logger's CSV, 2 million rows": (files.logger, "a.csv", [2_000_000], dated),
        "A logger's CSV, 20,000 rows": (files.logger, "a.csv", [20_000, 9], dated),
        "An hour of DeepLabCut, 12 parts": (files.tracks, "a.csv", [108_000], one),
        "The same, two animals of 8 parts": (files.tracks, "a.csv", [108_000, 8, 2], two),
    }
    yield "| File | To features | The peer | Times as fast |\n|---|---|---|---|"
    for name, (write, file, sizes, peer) in cases.items():
        path, rate = write(place / file, *sizes), 30 if write is files.tracks else None
        calls = functools.partial(read_recording, path, rate), functools.partial(peer, path)
        rounds = [[settle() or time_once(call) for call in calls] for _ in range(ROUNDS)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        yield f"| {name} | {ours:.3f} s | {theirs:.3f} s | {theirs / ours:.2g} |"


def watched(process, is_done):
    """The seconds until it `is_done`, and the peak of all its processes' resident memory."""
    started, peak = time.perf_counter(), 0
    while not is_done():
        with contextlib.suppress(psutil.Error):
            family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.05)
    return f"{time.perf_counter() - started:.1f} s | {peak / 1e6:.0f} MB"


def run(folder):
    command = [sys.executable, "-m", "adahmm", "run", folder, "--out", f"{folder}-out", *OPTIONS]
    with subprocess.Popen([*command, "-q"]) as process:
        figures = watched(process, lambda: process.poll() is not None)
    assert process.returncode == 0
    return figures


def runs(place, hours):
    yield "| Command | Time | Peak memory |\n|---|---|---|"
    for size in (10, hours):
        folder = files.songs(place / f"{size}h", size, SONGS_AN_HOUR, n_different=2)
        yield f"| `run` on {size} hours | {run(folder)} |"
        (folder / "1.checked.txt").write_text("0\t0.03\tsilence\n")
        yield f"| Again, after one correction | {run(folder)} |"
        yield f"| Again, with no change | {run(folder)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=200, help="of the longer folder")
    arguments, page = parser.parse_args(), PAGE.read_text("utf-8")
    with tempfile.TemporaryDirectory() as place:
        os.environ["ADAHMM_CACHE"] = f"{place}/cache"
        tables = {"readers": readers(Path(place)), "runs": runs(Path(place), arguments.hours)}
        for name, rows in tables.items():
            print(table := "\n".join(rows))
            page = replace_section(page, name, table)
    PAGE.write_text(page, "utf-8")
