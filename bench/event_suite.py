"""The default recogniser, or the windowed forest, on 17 real corpora labelled in six ways.

No validation data is used. Each cell is event F1 / frame accuracy / action error rate in percent,
and the seconds to fit and decode. Develop on the `valid` split, and score `test` only to publish.
"""

import argparse
import functools
import json
import time
from pathlib import Path

import numpy as np

from accuracy import corpora, measures
from accuracy.forest import WindowedForest, usual_length
from accuracy.labellings import LABELLINGS, commonest
from adahmm import EventRecognizer

CORPORA = (
    "hapt",
    "ami_topics",
    "lund_gaze",
    "finch_song",
    "billboard_chords",
    "ludb_ecg",
    "rat_social",
    "sleep_edf",
    "gesture_phase",
    "force_lithology",
    "cattle_jaw",
    "daphnet_freeze",
    "myo_emg",
    "springer_heart",
    "arctic_phones",
    "cow_collar",
    "salads_video",
)
MEASURES = (
    measures.event_f1,
    measures.frame_accuracy,
    measures.action_error_rate,
    measures.events_found,
)
FOREST_LABELLINGS = [name for name in LABELLINGS if name != "background"]  # it has no such class
SEEDS = (0, 1, 2)


@functools.lru_cache(maxsize=2)
def load(folder, corpus, split):
    """`hapt` follows a script, which would give its events away, so they are shuffled."""
    X, y = corpora.load_events(folder, corpus, split)
    return corpora.shuffled(X, y) if corpus == "hapt" else (X, y)


def measure(make, folder, corpus, labelling, split="valid", seeds=SEEDS):
    """One cell: the mean of each measure over the seeds, and under "draws" each seed's own.

    `make(random_state=seed)` gives a recogniser. It also gets `background=` for that labelling.
    """
    (X, y), (new_X, truth) = load(folder, corpus, "train"), load(folder, corpus, split)
    options = {"background": commonest(y)} if labelling == "background" else {}
    if make is WindowedForest and labelling == "points":  # a user would know it
        options = {"event_length": usual_length(y)}
    draws = []
    for seed in seeds[:1] if labelling == "all" else seeds:  # with all labels, nothing is drawn
        labels = LABELLINGS[labelling](y, seed)
        started = time.perf_counter()
        recognizer = make(random_state=seed, **options).fit(X, labels)
        fitted = time.perf_counter()
        predicted = recognizer.predict(new_X)
        now = time.perf_counter()
        times = {"seconds": now - started, "predict_seconds": now - fitted}
        draws.append({f.__name__: f(truth, predicted) for f in MEASURES} | times)
    cell = {"corpus": corpus, "labelling": labelling, "split": split, "draws": draws}
    return cell | mean_of(draws)


def mean_of(cells):
    """The mean of each measure, and of the seconds."""
    names = [*(function.__name__ for function in MEASURES), "seconds", "predict_seconds"]
    return {name: float(np.mean([cell[name] for cell in cells])) for name in names}


def run(make, folder, names=CORPORA, labellings=tuple(LABELLINGS), split="valid", seeds=SEEDS):
    """Every cell, printed as a table while they are measured."""
    print(" " * 16, *(f"{labelling:>24} |" for labelling in labellings))
    rows = []
    for name in names:
        rows.append([measure(make, folder, name, each, split, seeds) for each in labellings])
        _print_row(name, rows[-1])
    _print_row("mean", map(mean_of, zip(*rows, strict=True)))
    return [cell for row in rows for cell in row]


def _print_row(title, cells):
    form = "{event_f1:5.1f}/{frame_accuracy:5.1f}/{action_error_rate:6.1f} {seconds:4.1f}s |"
    print(f"{title:16}", *(form.format_map(cell) for cell in cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="*", default=CORPORA, help="by default, all")
    parser.add_argument("--data", type=Path, required=True, help="see docs/corpora.md")
    parser.add_argument("--split", choices=["valid", "test"], default="valid")
    parser.add_argument("--labelling", choices=LABELLINGS, action="append", help="may be repeated")
    parser.add_argument("--forest", action="store_true", help="measure the baseline instead")
    parser.add_argument("--json", type=Path, help="write the results here, for event_report.py")
    options = parser.parse_args()
    make = WindowedForest if options.forest else EventRecognizer
    possible = FOREST_LABELLINGS if options.forest else list(LABELLINGS)
    labellings = options.labelling or possible
    if not set(labellings) <= set(possible):
        parser.error("the forest has no background class")
    cells = run(make, options.data, options.corpus, labellings, options.split)
    if options.json:
        results = {"method": make.__name__, "cells": cells}
        options.json.write_text(json.dumps(results, indent=1), encoding="utf-8")


if __name__ == "__main__":
    main()
