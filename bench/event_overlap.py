"""`EventDetector` beside one recogniser for each class. It rewrites its table in docs/overlap.md.

It scores the test splits, so develop on folds of the training split instead.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np

from accuracy.corpora import load_events
from accuracy.labellings import whole_events
from adahmm import EventDetector, EventRecognizer
from adahmm.metrics import detection_scores
from pages import replace_section

PAGE = Path(__file__).resolve().parents[1] / "docs" / "overlap.md"


def together(X, y, new, seed):
    return EventDetector(seed).fit(X, y).predict(new)


def apart(X, y, new, seed):
    model = EventRecognizer(background=0, random_state=seed)
    found = [model.fit(X, [on[:, k] for on in y]).predict(new) for k in range(y[0].shape[1])]
    return [np.column_stack(columns) for columns in zip(*found, strict=True)]


def ten_events(y, seed):
    columns = [
        whole_events([np.where(on[:, k] == 1, 1, -1) for on in y], seed, 10)
        for k in range(y[0].shape[1])
    ]
    return [np.column_stack(own) for own in zip(*columns, strict=True)]


def cell(method, X, y, new, truth, is_sparse):
    rows = []
    for seed in range(3 if is_sparse else 1):
        labels, started = ten_events(y, seed) if is_sparse else y, time.perf_counter()
        found = method(X, labels, new, seed)
        seconds, table = time.perf_counter() - started, detection_scores(truth, found)
        means = table.loc[table["events"] > 0, ["event_f1", "frame_f1"]].fillna(0).mean()
        rows.append([*100 * means, seconds])
    return "{:.1f} / {:.1f}, {:.1f} s".format(*np.mean(rows, axis=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="see docs/corpora.md")
    data = parser.parse_args().data
    warnings.simplefilter("ignore")
    rows = ["| Corpus | Labels | Detector | One recogniser a class |", "|---" * 4 + "|"]
    for name in ("bach10", "redd"):
        (X, y), (new, truth) = (load_events(data, name, s, "overlap") for s in ("train", "test"))
        is_seen = (np.concatenate(y) == 1).any(axis=0)
        y, truth = ([on[:, is_seen] for on in each] for each in (y, truth))
        for labels in ("10 events", "all"):
            cells = [cell(m, X, y, new, truth, labels != "all") for m in (together, apart)]
            rows.append(f"| `{name}` | {labels} | {' | '.join(cells)} |")
    print(table := "\n".join(rows))
    PAGE.write_text(replace_section(PAGE.read_text("utf-8"), "accuracy", table), "utf-8")
