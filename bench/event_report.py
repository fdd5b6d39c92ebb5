"""Write the event suite's results into the README and the manual.

The result files come from `event_suite.py --split test --json`. Together they must cover the whole
suite, for the recogniser and for the forest.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from event_suite import CORPORA, FOREST_LABELLINGS, LABELLINGS, mean_of
from pages import replace_section

ROOT = Path(__file__).resolve().parents[1]
OURS, FOREST = "EventRecognizer", "WindowedForest"
COVERS = {OURS: list(LABELLINGS), FOREST: FOREST_LABELLINGS}
TITLES = {
    "event_f1": "Event F1",
    "frame_accuracy": "Frame accuracy",
    "action_error_rate": "Action error rate",
    "events_found": "Events found, % of the true ones",
}


def read_results(paths):
    """The cells by (method, labelling) and corpus, with their mean as one more corpus."""
    results = {(method, labelling): {} for method in COVERS for labelling in COVERS[method]}
    for path in paths:
        run = json.loads(path.read_text(encoding="utf-8"))
        for cell in run["cells"]:
            if cell["split"] != "test":
                raise SystemExit(f"{path} has results on {cell['split']}: use --split test")
            results[run["method"], cell["labelling"]][cell["corpus"]] = cell
    for (method, labelling), cells in results.items():
        if absent := [corpus for corpus in CORPORA if corpus not in cells]:
            raise SystemExit(f"{method} has no result with {labelling!r} on {', '.join(absent)}")
        cells["mean"] = mean_of([cells[corpus] for corpus in CORPORA])
    return results


def summary(results):
    """Both methods' means, and the cases in which the forest does better."""

    def cell(method, labelling):
        if labelling not in COVERS[method]:
            return ""
        return "{event_f1:.0f} / {frame_accuracy:.0f}".format_map(
            results[method, labelling]["mean"]
        )

    rows = [
        [title, *(cell(method, labelling) for labelling in LABELLINGS)]
        for method, title in ((OURS, "adahmm"), (FOREST, "Windowed forest"))
    ]
    verdicts = []
    for measure, name in (("event_f1", "event F1"), ("frame_accuracy", "frame accuracy")):
        gaps = [
            results[FOREST, each][corpus][measure] - results[OURS, each][corpus][measure]
            for each in FOREST_LABELLINGS
            for corpus in CORPORA
        ]
        behind = [gap for gap in gaps if gap > 0]
        verdict = f"The forest has the higher {name} in {len(behind)} of the {len(gaps)} cases"
        verdicts.append(verdict + (f", by at most {max(behind):.1f} points." if behind else "."))
    table = _table(["Event F1 / frame accuracy, %", *LABELLINGS], rows)
    return "\n".join([table, "", *verdicts])


def by_corpus(results, measure):
    """One measure of the recogniser, with the forest's in brackets."""

    def cell(corpus, labelling):
        ours = f"{results[OURS, labelling][corpus][measure]:.1f}"
        forest = results.get((FOREST, labelling))
        return f"{ours} ({forest[corpus][measure]:.1f})" if forest else ours

    titles = {corpus: f"`{corpus}`" for corpus in CORPORA} | {"mean": "**Mean**"}
    rows = [[title, *(cell(name, each) for each in LABELLINGS)] for name, title in titles.items()]
    return _table([TITLES[measure], *LABELLINGS], rows)


def speeds(results):
    """Seconds beside the forest's, and the geometric mean of their ratios."""
    jobs = {
        "Fit and decode, 10 events": ("10 events", "seconds"),
        "Fit and decode, all labels": ("all", "seconds"),
        "`predict`, 10 events": ("10 events", "predict_seconds"),
    }
    times = np.array(
        [
            [
                [results[method, each][name][key] for method in (OURS, FOREST)]
                for each, key in jobs.values()
            ]
            for name in CORPORA
        ]
    )
    rows = [
        [f"`{name}`", *(f"{ours:.2g} ({forest:.2g})" for ours, forest in row)]
        for name, row in zip(CORPORA, times, strict=True)
    ]
    ratios = np.exp(np.log(times[..., 1] / times[..., 0]).mean(axis=0))
    return _table(["Seconds", *jobs], [*rows, ["**Times as fast**", *(f"{r:.1f}" for r in ratios)]])


def _table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def write_pages(results, root=ROOT):
    tables = "\n\n".join(by_corpus(results, measure) for measure in TITLES)
    sections = (
        ("README.md", "event suite", summary(results)),
        ("docs/events-accuracy.md", "event suite", tables),
        ("docs/benchmarks.md", "event speed", speeds(results)),
    )
    for name, section, text in sections:
        page = replace_section((root / name).read_text(encoding="utf-8"), section, text)
        (root / name).write_text(page, encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path)
    write_pages(read_results(parser.parse_args().results))
