"""F1 after simulated answers to the page's suggestions. It rewrites docs/labelling.md's table."""

import argparse
import os
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from adahmm import Event
from adahmm.metrics import detection_scores
from page_driver import client_of
from pages import replace_section

PAGE = Path(__file__).resolve().parents[1] / "docs" / "labelling.md"
FOLDERS = {
    "piha": {"background": "other"},
    "rears": {"frame_rate": 25, "complete": "files"},
    "cows": {},
}
ANSWERS, SEEDS, TICKS = (0, 10, 20, 40), range(3), 100


def read_truth(path, names):
    table = pd.read_csv(path).query("rater == 1") if path.stem == "rears" else pd.read_csv(path)
    own = {name: table[table["recording"] == name.split("DLC")[0]] for name in names}
    return {n: [*t[["start", "end", "label"]].itertuples(False, None)] for n, t in own.items()}


def answer(pick, truth, seconds, has_background):
    """Labels the true event that shares most with the suggestion, with its true edges."""
    start, end = pick["start"], pick["end"]
    met = [(a, min(b, seconds), label) for a, b, label in truth if a < end and start < b]
    if not met:
        return [(start, end, "", "background")] * has_background
    return [max(met, key=lambda event: min(event[1], end) - max(event[0], start))]


def respond(client, progress, truth):
    """To the first suggestion that it has something new to say of."""
    for pick in progress["suggestions"]:
        name = pick["recording"]
        recording = client.get("state", recording=name).json["recording"]
        # A sliver beside a label is not a part of that event.
        labelled = [(a + b) / 2 for a, b, *_ in client.marks(name)]
        left = [e for e in truth[name] if not any(e[0] < at < e[1] for at in labelled)]
        if marks := answer(pick, left, recording["seconds"], bool(progress["background"])):
            assert client.edit(name, marks).status_code == 200
            return


def f1(client, truth, classes):
    def events(rows):
        ticks = ((round(a * TICKS), round(b * TICKS), label) for a, b, label in rows)
        return [Event(a, b, label) for a, b, label in ticks if a < b and label in classes]

    found = [events(client.found(name)) for name in truth]
    table = detection_scores([*map(events, truth.values())], found, complete=True)
    return 100 * table[["frame_f1", "event_f1"]].fillna(0).mean().to_numpy()


def simulate(data, name, seed):
    with tempfile.TemporaryDirectory() as place:
        folder = shutil.copytree(data / name, Path(place, name), copy_function=shutil.copyfile)
        folder.chmod(0o755)
        with client_of(folder, Path(place, "out"), random_state=seed, **FOLDERS[name]) as client:
            progress, scores = client.learnt(), []
            truth = read_truth(data / "truth" / f"{name}.csv", dict(progress["recordings"]))
            classes = dict(progress["classes"])
            for count in range(max(ANSWERS) + 1):
                if count in ANSWERS:
                    scores.append(f1(client, truth, classes))
                if count < max(ANSWERS):
                    respond(client, progress, truth)
                progress = client.learnt()
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="see docs/corpora.md")
    data = parser.parse_args().data / "folders"
    warnings.simplefilter("ignore")
    os.environ["ADAHMM_CACHE_GB"] = "0"
    rows = [f"| Answers | {' | '.join(map(str, ANSWERS))} |", "|---" * (1 + len(ANSWERS)) + "|"]
    for name in FOLDERS:
        means = np.mean([simulate(data, name, seed) for seed in SEEDS], axis=0)
        rows.append(f"| `{name}` | {' | '.join(f'{a:.0f} / {b:.0f}' for a, b in means)} |")
    print(table := "\n".join(rows))
    PAGE.write_text(replace_section(PAGE.read_text("utf-8"), "answers", table), "utf-8")
