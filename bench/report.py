"""Write the speed benchmarks' results into docs/benchmarks.md, and draw the README's chart.

Each result file comes from pytest's `--benchmark-json`. A table that no file covers stays as it is.
"""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

from pages import replace_section
from speed_tables import group, make_tables, split_sides, times_fastest_peer

DOCS = Path(__file__).resolve().parents[1] / "docs"
COLOURS = {"float64": "#1f5f9f", "float32": "#e08a2b"}


def describe_hardware(machine):
    setup = machine["adahmm"]
    processor = machine["cpu"].get("brand_raw", machine["machine"])
    return f"{processor}, {setup['threads']} threads, {setup['instruction_set']} kernels"


def describe_run(machine, records):
    """The command, the hardware, and the versions of what was timed."""
    setup = machine["adahmm"]
    used = {"adahmm", "numpy", *(record.get("library") for record in records)}
    versions = ", ".join(f"{name} {v}" for name, v in setup["versions"].items() if name in used)
    return (
        f"From `{setup['command']}` on {describe_hardware(machine)}; {machine['system']}, "
        f"Python {machine['python_version']}, {versions}."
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
            axes.bar_label(bar, [f"{ratio:.{int(ratio < 10)}f}x"], padding=3, fontsize=8)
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path)
    parser.add_argument("--docs", type=Path, default=DOCS, help="the folder of benchmarks.md")
    arguments = parser.parse_args()
    path = arguments.docs / "benchmarks.md"
    page = path.read_text(encoding="utf-8")
    for result in arguments.results:
        run = json.loads(result.read_text(encoding="utf-8"))
        records = [case["extra_info"] for case in run["benchmarks"]]
        kinds = group([record for record in records if "seconds" in record], "table")
        if not kinds:
            raise SystemExit(f"{result} has no results of the speed benchmarks")
        machine = run["machine_info"]
        for name, table in make_tables(records).items():
            page = replace_section(page, name, f"{table}\n\n{describe_run(machine, kinds[name])}")
        chart = arguments.docs / "images" / "speed.png"
        draw_chart(kinds.get("peers", []), describe_hardware(machine), chart)
    path.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
