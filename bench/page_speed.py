"""Times the labelling page and the report in Chromium. It rewrites docs/labelling.md's table."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import files
from page_driver import LAPTOP, chromium, window_on
from pages import replace_section

PAGE = Path(__file__).resolve().parents[1] / "docs" / "labelling.md"
OPTIONS, CORRECTIONS = ("--background", "silence"), 10
PAINTED = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def corrections(browser, folder):
    """Seconds from Enter on a suggestion to the new model's events on screen."""
    times = []
    with window_on(browser, folder, f"{folder}-out", *OPTIONS) as window:
        window.learnt()
        window.press("n")
        for turn in range(CORRECTIONS):
            window.learnt()
            time.sleep(turn % 3 / 2)  # so that some come while the accuracy is being estimated
            edition, started = window("state.progress.edition"), time.perf_counter()
            window.press("Enter")
            window.until(f"state.recording.foundAt > {edition}")
            window(PAINTED)
            times.append(time.perf_counter() - started)
    return f"{statistics.median(times):.2f} s, at most {max(times):.2f} s"


def opening(browser, folder):
    started = time.perf_counter()
    with window_on(browser, folder, f"{folder}-out", *OPTIONS) as window:
        window.until("performance.getEntries().some((entry) => entry.name.includes('picture'))")
        window(PAINTED)
        shown = time.perf_counter() - started
        window.until("state.recording.foundAt >= 0")
        return f"{shown:.1f} s, and {time.perf_counter() - started:.1f} s to its events"


def report(browser, folder):
    command = [sys.executable, "-m", "adahmm", "run", folder, "--out", f"{folder}-out", *OPTIONS]
    subprocess.run([*command, "-q", "--no-evaluate"], check=True)
    path, tab = Path(f"{folder}-out", "report.html"), browser.new_page(viewport=LAPTOP)
    started = time.perf_counter()
    tab.goto(path.as_uri())
    tab.evaluate(PAINTED)
    return f"{time.perf_counter() - started:.1f} s, {path.stat().st_size / 1e6:.1f} MB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place, chromium() as browser:
        os.environ["ADAHMM_CACHE"] = f"{place}/cache"
        one, sixty, many, most = (
            files.songs(Path(place, "{}x{}".format(*shape)), *shape)
            for shape in ((1, 600), (60, 10), (1000, 1), (2000, 1))
        )
        times = {
            "From a correction to new events, in an hour of sound": corrections(browser, one),
            "The same, with the hour in 60 files": corrections(browser, sixty),
            "From the command to a view of 1,000 recordings": opening(browser, many),
            "The same, once their features are cached": opening(browser, many),
            "Opening `report.html` of 2,000 recordings": report(browser, most),
        }
    rows = ["| | Time |", "|---|---|", *(f"| {name} | {text} |" for name, text in times.items())]
    print(table := "\n".join(rows))
    PAGE.write_text(replace_section(PAGE.read_text("utf-8"), "speed", table), "utf-8")
