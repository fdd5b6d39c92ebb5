"""Run the speed benchmarks, and rewrite docs/benchmarks.md and the README's figures and chart."""

import argparse
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from pages import replace_section
from speed_tables import OURS, group, is_failed_peer, make_tables, split_sides, times_fastest_peer

ROOT = Path(__file__).resolve().parents[1]
FILES = ["bench/test_peers.py", "bench/test_kernels.py", "bench/test_calls.py"]
COLOURS = {"float64": "#1f5f9f", "float32": "#e08a2b"}


def describe_hardware(machine):
    setup = machine["adahmm"]
    processor = machine["cpu"].get("brand_raw", machine["machine"])
    return f"{processor}, {setup['threads']} threads, {setup['instruction_set']} kernels"


def describe_run(machine):
    versions = ", ".join(f"{name} {v}" for name, v in machine["adahmm"]["versions"].items())
    return (
        f"The tables of peers, kernels and calls are from one run on {describe_hardware(machine)}; "
        f"{machine['system']}, Python {machine['python_version']}, {versions}."
    )


def span_of_leads(records):
    """Such as "9 to 68": the least and the most times that we are as fast, in float64."""
    leads = [
        ratio
        for timed in group(records, "workload", "job").values()
        for record, ratio in times_fastest_peer(timed)
        if record["mode"] == "float64"
    ]
    return " to ".join(dict.fromkeys(map(times, (min(leads), max(leads)))))


def times(ratio):
    return f"{ratio:.{int(ratio < 10)}f}"


def summarise(kinds, threads):
    """The README's figures. Every row that is compared with a peer counts in one of them."""
    subjects = {
        "peers": "an EM iteration, scoring or decoding",
        "fits": "a whole fit",
        "clips": "scoring one short sequence",
    }
    spans = [
        f"{span_of_leads(kinds[name])} times for {subject}"
        for name, subject in subjects.items()
        if name in kinds
    ]
    return (
        f"On {threads} cores, in float64, adahmm's speed beside the fastest other library is "
        f"{'; '.join(spans)}. [Benchmarks](docs/benchmarks.md) has the method and its noise."
    )


def draw_chart(records, hardware, path):
    """A bar for each job and precision: how many times faster we are than the fastest peer."""
    jobs = [
        timed for timed in group(records, "workload", "job").values() if all(split_sides(timed))
    ]
    if not jobs:
        return
    figure = Figure(figsize=(8, 1.3 + 0.36 * len(jobs)), layout="constrained")
    axes = figure.subplots()
    labels, legend = [], {}
    for row, timed in enumerate(jobs):
        rival = split_sides(timed)[1][0]
        labels.append(f"{rival['workload']}, {rival['job']} (vs {rival['library']})")
        ratios = times_fastest_peer(timed)
        for index, (record, ratio) in enumerate(ratios):
            place = row + 0.4 * (index - (len(ratios) - 1) / 2)
            bar = axes.barh(place, ratio, height=0.38, color=COLOURS[record["mode"]])
            axes.bar_label(bar, [f"{times(ratio)}x"], padding=3, fontsize=8)
            legend[record["mode"]] = bar
    legend["fastest peer"] = axes.axvline(1, color="black", linewidth=0.8, linestyle="--")
    axes.set_yticks(range(len(jobs)), labels, fontsize=9)
    axes.set_ylim(len(jobs) - 0.4, -0.6)
    axes.margins(x=0.08)
    axes.set_xlabel("Times the speed of the fastest peer")
    axes.set_title(f"Simulated data; {hardware}", fontsize=8, color="dimgray", loc="right")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(legend.values(), legend, loc="outside lower right", ncols=3, frameon=False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=130)


def run_benchmarks(results):
    # Settings of threads and instruction sets would hold some of the libraries back.
    settings = ("OPENBLAS_", "OMP_", "MKL_")
    plain = {name: value for name, value in os.environ.items() if not name.startswith(settings)}
    results.parent.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "pytest", "-q", *FILES, f"--benchmark-json={results}"]
    results.unlink(missing_ok=True)
    status = subprocess.run([*command, "--benchmark-quiet"], cwd=ROOT, env=plain).returncode
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        raise SystemExit("the run did not reach its end, so nothing was rewritten")


def rewrite(path, sections):
    page = path.read_text(encoding="utf-8")
    for name, text in sections.items():
        page = replace_section(page, name, text)
    path.write_text(page, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, help="a finished run's JSON, in place of a new run")
    parser.add_argument("--root", type=Path, default=ROOT, help="the folder of README.md and docs/")
    arguments = parser.parse_args()
    results, root = arguments.results or ROOT / "build" / "speed.json", arguments.root
    if arguments.results is None:
        run_benchmarks(results)
    run = json.loads(results.read_text(encoding="utf-8"))
    machine, records = run["machine_info"], run["records"]
    kinds = group([record for record in records if "seconds" in record], "table")
    if not any("library" in record and record["library"] != OURS for record in records):
        raise SystemExit("no other library was timed: pip install --group peers")
    setting = textwrap.fill(describe_run(machine), 100)
    figures = textwrap.fill(summarise(kinds, machine["adahmm"]["threads"]), 100)
    rewrite(root / "docs" / "benchmarks.md", make_tables(records) | {"run": setting})
    rewrite(root / "README.md", {"speed": figures})
    draw_chart(kinds.get("peers", []), describe_hardware(machine), root / "docs/images/speed.png")
    if lost := [r["failed"] for r in records if "failed" in r and not is_failed_peer(r)]:
        raise SystemExit(f"the tables lack these cases of ours, which failed: {', '.join(lost)}")


if __name__ == "__main__":
    main()
