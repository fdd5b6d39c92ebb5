"""The default recogniser at its extremes, on simulated meetings: a frame at a time, and hours.

It rewrites its table in docs/benchmarks.md. Memory is the peak that numpy and the kernels add.
"""

import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

from adahmm import EventRecognizer
from adahmm.datasets import make_meetings
from adahmm.events import keep_labels
from pages import replace_section

PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"


def cost(job):
    process, peak, is_done = psutil.Process(), [], threading.Event()

    def watch():
        while not is_done.wait(0.002):
            peak.append(process.memory_info().rss)

    before, watcher, started = (
        process.memory_info().rss,
        threading.Thread(target=watch),
        time.perf_counter(),
    )
    watcher.start()
    job()
    seconds = time.perf_counter() - started
    is_done.set()
    watcher.join()
    return f"{seconds:.1f} s, {(max(peak) - before) / 1e6:.0f} MB"


def live_cost(recognizer, frames, delay):
    live, started = recognizer.live(delay), time.perf_counter()
    for at in range(len(frames)):
        live.feed(frames[at : at + 1])
    return f"{1e6 * (time.perf_counter() - started) / len(frames):.0f} µs a frame"


def main():
    X, y = make_meetings(40, random_state=0)
    recognizer = EventRecognizer(random_state=0).fit(X, keep_labels(y, events=10, random_state=0))
    frames, labels = np.concatenate(X), np.concatenate(y)
    hours = np.resize(frames, (8 * 3600 * 100, frames.shape[1]))
    firsts = np.flatnonzero(np.r_[True, labels[1:] != labels[:-1]])
    starts = np.resize(firsts[np.diff(firsts, append=len(labels)) >= 100], 2000)
    events = frames[(starts[:, None] + np.arange(100)).ravel()]
    with tempfile.TemporaryDirectory() as folder:
        recognizer.save(file := Path(folder, "model"))
        size = file.stat().st_size
    rows = {
        "`segment`, 8 hours at 100 frames a second": cost(lambda: recognizer.segment(hours)),
        "`align`, 2,000 events in 200,000 frames": cost(
            lambda: recognizer.align(events, labels[starts])
        ),
        "`live(25)`, fed one frame at a time": live_cost(recognizer, frames[:10_000], 25),
        "`live(250)`, the same": live_cost(recognizer, frames[:10_000], 250),
        "The saved recogniser, 10 events a class": f"{size / 1e6:.1f} MB",
    }
    table = "\n".join(["| Job | Cost |", "|---|---|", *(f"| {a} | {b} |" for a, b in rows.items())])
    print(table)
    page = replace_section(PAGE.read_text(encoding="utf-8"), "event limits", table)
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
