"""`EventDiscoverer` with its defaults. It rewrites its tables in docs/discovery.md.

A corpus of states has a task for each series. A corpus of events is one task, of its training
recordings. Develop with `--develop`, which takes every other series and writes nothing.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from accuracy.corpora import load_events, load_states, runs
from adahmm import EventDiscoverer
from pages import replace_section

PAGE = Path(__file__).resolve().parents[1] / "docs" / "discovery.md"
PUBLISHED = {
    "tssb": "CLaP 85.5 / 77.1; HDP-HSMM 44.9 / 17.0",
    "skab_states": "HDP-HSMM 84.2 / 60.8; CLaP 63.4 / 35.4",
    "mocap": "Time2State, a Rand index of about 78",
}
EVENTS = ("finch_song", "hapt", "myo_emg", "cow_collar")


def covering(changes, found):
    edges, (starts, stops, _) = np.r_[0, changes, len(found)][:, None], runs(found).T
    shared = (np.minimum(edges[1:], stops) - np.maximum(edges[:-1], starts)).clip(0)
    best = np.max(shared / (np.diff(edges, axis=0) + stops - starts - shared), axis=1)
    return np.average(best, weights=np.diff(edges[:, 0]))


def scores(X, y, changes):
    found = EventDiscoverer(random_state=0).fit_predict(X)
    true, guess = np.concatenate(y), np.concatenate(found)
    pair = true[true >= 0], guess[true >= 0]
    covered = np.mean(list(map(covering, changes, found)))
    return covered, adjusted_mutual_info_score(*pair), adjusted_rand_score(*pair)


def accuracy(data, step):
    rows = ["| Corpus | Covering | Mutual information | Rand index | Published |", "|---" * 5 + "|"]
    for name in (*PUBLISHED, *EVENTS):
        if name in EVENTS:
            X, y = load_events(data, name, "train")
            tasks = [(X, y, [runs(labels)[1:, 0] for labels in y])]
        else:
            tasks = [([x], [y], [changes]) for x, y, changes in load_states(data, name)[::step]]
        means = 100 * np.mean([scores(*task) for task in tasks], axis=0)
        cells = " | ".join(f"{mean:.1f}" for mean in means)
        rows.append(f"| `{name}` | {cells} | {PUBLISHED.get(name, '')} |")
    return "\n".join(rows)


def seconds(job, inputs):
    job(inputs[0])  # claspy compiles here.
    started = time.perf_counter()
    for x in inputs:
        job(x)
    return (time.perf_counter() - started) / len(inputs)


def speed(data):
    from claspy.segmentation import BinaryClaSPSegmentation

    series, find = [x for x, *_ in load_states(data, "tssb")[::5]], EventDiscoverer().fit_predict
    ours = seconds(find, series)
    peer = seconds(lambda x: BinaryClaSPSegmentation().fit_predict(x.ravel().astype(float)), series)
    tenfold = seconds(find, [np.tile(x, (10, 1)) for x in series])
    return (
        f"On every fifth series of `tssb`, finding the classes and decoding takes {ours:.3f} s a\n"
        f"series, and claspy's `BinaryClaSPSegmentation` {peer:.1f} s once it has compiled: "
        f"{peer / ours:.0f} times as long.\nEach series repeated ten times takes {tenfold:.2f} s."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="see docs/corpora.md")
    parser.add_argument("--develop", action="store_true")
    parser.add_argument("--speed", action="store_true", help="time it instead, beside claspy")
    given = parser.parse_args()
    print(text := speed(given.data) if given.speed else accuracy(given.data, 1 + given.develop))
    if not given.develop:
        section = "speed" if given.speed else "accuracy"
        PAGE.write_text(replace_section(PAGE.read_text("utf-8"), section, text), "utf-8")
