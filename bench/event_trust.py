"""Whether confidences, `evaluate`'s intervals and `suggest` keep their promises on the suite.

With `--split test` it rewrites its tables in docs/events-accuracy.md.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from accuracy import measures
from accuracy.labellings import LABELLINGS, whole_events
from adahmm import EventRecognizer, metrics
from adahmm.events import evaluate
from event_suite import CORPORA, SEEDS, load
from pages import replace_section

PAGE = Path(__file__).resolve().parents[1] / "docs" / "events-accuracy.md"
TITLES = (
    "Calibration error of frames, points",
    "Calibration error of events, points",
    "Frame accuracy within its interval, % of runs",
    "Width of that interval, points",
    "Event F1 within its interval, % of runs",
    "Width of that interval, points",
    "Time of `evaluate`, in fits",
)
ROUNDS = 4
REVIEW_SEEDS = range(4)


def one_run(X, labels, new, truth, seed):
    recognizer, started = EventRecognizer(random_state=seed), time.perf_counter()
    recognizer.fit(X, labels)
    fitted = time.perf_counter()
    evaluation = evaluate(recognizer, X, labels)
    ratio = (time.perf_counter() - fitted) / (fitted - started)

    known, predicted = np.concatenate(truth), recognizer.predict(new)
    shares = np.concatenate(recognizer.predict_proba(new))[known >= 0]
    frames = shares.max(axis=1), shares.argmax(axis=1) == known[known >= 0]
    pairs = [
        (event.confidence, np.mean(own[own >= 0] == event.label))
        for events, true in zip(recognizer.segment(new), truth, strict=True)
        for event in events
        if np.mean((own := true[event.start : event.stop]) >= 0) > 0.5
    ]
    row = [100 * metrics.Reliability.of(*both).error for both in (frames, np.transpose(pairs))]
    for (_, low, high), measure in (
        (evaluation.frame_accuracy, measures.frame_accuracy),
        (evaluation.event_f1, measures.event_f1),
    ):
        row += [100 * (low <= measure(truth, predicted) / 100 <= high), 100 * (high - low)]
    return [*row, ratio]


def trust_table(folder, split):
    columns = []
    for labelling in ("10 events", "stretches"):
        runs = []
        for corpus in CORPORA:
            (X, y), new = load(folder, corpus, "train"), load(folder, corpus, split)
            runs += [one_run(X, LABELLINGS[labelling](y, seed), *new, seed) for seed in SEEDS]
        columns.append(np.nanmean(runs, axis=0))
    rows = [f"| {t} | {a:.1f} | {b:.1f} |" for t, a, b in zip(TITLES, *columns, strict=True)]
    return "\n".join(["| Mean over the suite | 10 events | stretches |", "|---|---|---|", *rows])


def reveal(labels, truth, frame):
    """Label the true event that holds `frame`, as a person would who was sent there.

    Returns whether that made a new label.
    """
    is_new = labels[frame] != truth[frame]
    edges = np.flatnonzero(np.diff(truth, prepend=-2, append=-2))
    at = np.searchsorted(edges, frame, "right")
    labels[edges[at - 1] : edges[at]] = truth[frame]
    return is_new


def review(X, y, seed, per_class, follows_suggestions):
    """From 2 events a class up to `per_class`, by suggestions or by events drawn at random.

    Returns the labels, and the places that were looked at for each new one.
    """
    labels, n_looks = whole_events(y, seed, 2), 0
    n_more = int((per_class - 2) * len(np.setdiff1d(np.concatenate(y), -1)))
    if follows_suggestions:
        for wanted in map(len, np.array_split(np.arange(n_more), ROUNDS)):
            recognizer = EventRecognizer(random_state=seed).fit(X, labels)
            for index, event in recognizer.suggest(X, labels, 8 * wanted):
                n_looks += 1
                wanted -= reveal(labels[index], y[index], (event.start + event.stop) // 2)
                if wanted == 0:
                    break
        return labels, n_looks / n_more
    starts = [
        (index, frame)
        for index, (true, own) in enumerate(zip(y, labels, strict=True))
        for frame in np.flatnonzero((np.diff(true, prepend=-2) != 0) & (true != own))
    ]
    for index, frame in np.random.default_rng(seed).permutation(starts)[:n_more]:
        reveal(labels[index], y[index], frame)
    return labels, 1.0


def review_table(folder, split):
    rows = [
        "| Labels | Events a class | Mean event F1 | Looks for each label |",
        "|---|---|---|---|",
    ]
    for per_class, follows in ((10, False), (20 / 3, False), (20 / 3, True)):
        scores = []
        for corpus in CORPORA:
            (X, y), (new, truth) = load(folder, corpus, "train"), load(folder, corpus, split)
            for seed in REVIEW_SEEDS:
                labels, looks = review(X, y, seed, per_class, follows)
                predicted = EventRecognizer(random_state=seed).fit(X, labels).predict(new)
                scores.append([measures.event_f1(truth, predicted), looks])
        title = "Suggested" if follows else "Drawn at random"
        by_seed = np.reshape(scores, (len(CORPORA), -1, 2)).mean(axis=0)
        (f1, looks), error = by_seed.mean(axis=0), by_seed[:, 0].std(ddof=1) / len(by_seed) ** 0.5
        rows.append(f"| {title} | {per_class:.3g} | {f1:.1f} ± {error:.1f} | {looks:.1f} |")
    return "\n".join(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="see docs/corpora.md")
    parser.add_argument("--split", choices=["valid", "test"], default="valid")
    options = parser.parse_args()
    for name, make in (("trust", trust_table), ("review", review_table)):
        print(table := make(options.data, options.split), flush=True)
        if options.split == "test":
            page = replace_section(PAGE.read_text(encoding="utf-8"), name, table)
            PAGE.write_text(page, encoding="utf-8")
