"""A simulated review of three real folders: check the suggestions, fit again, and measure the rest.

The authors' labels stand in for the person. This rewrites its table in docs/events-accuracy.md.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from accuracy import measures
from accuracy.corpora import UNKNOWN, runs
from adahmm import Event, EventRecognizer, folders
from adahmm.events import merge_labels
from pages import replace_section

PAGE = Path(__file__).resolve().parents[1] / "docs" / "events-accuracy.md"
OTHER = "other"
# The background, and the options of `read_folder`.
FOLDERS = {
    "piha": (OTHER, {}),
    "rears": (OTHER, {"frame_rate": 25, "complete": "files"}),
    "cows": (None, {}),
}
ROUNDS, SUGGESTIONS, SEEDS = 5, 10, range(5)


def load(data, name):
    """The folder, its background, its classes, and the true class numbers of each recording."""
    background, options = FOLDERS[name]
    folder = folders.read_folder(Path(data, "folders", name), verbose=False, **options)
    table = pd.read_csv(Path(data, "folders", "truth", f"{name}.csv"))
    table = table[table.rater == 1] if "rater" in table else table
    classes = sorted(
        {event.label for own in folder.y for event in own or []} | {background} - {None}
    )
    truth = [
        np.full(len(x), classes.index(background) if background else UNKNOWN) for x in folder.X
    ]
    names = [own.split("DLC")[0] for own in folder.names]
    for row in table[table.label.isin(classes)].itertuples():
        index = names.index(row.recording)
        start, stop = (round(seconds * folder.frame_rate) for seconds in (row.start, row.end))
        truth[index][start:stop] = classes.index(row.label)
    return folder, background, classes, truth


def as_codes(predicted, classes):
    codes = {label: code for code, label in enumerate(classes)} | {None: UNKNOWN}
    return [np.array([codes[label] for label in own.tolist()]) for own in predicted]


def checked(suggestion, truth, classes, background):
    """What a person sees in a suggested stretch: each event whole, and the background within it."""
    events = []
    for start, stop, code in runs(truth).tolist():
        if code != UNKNOWN and start < suggestion.stop and suggestion.start < stop:
            if classes[code] == background:
                start, stop = max(start, suggestion.start), min(stop, suggestion.stop)
            events.append(Event(start, stop, classes[code]))
    return events


def review(folder, background, classes, truth, seed):
    """Before each round and after the last: event F1, and the change of accuracy on the rest."""
    known, labels, rows, before = folder.known(background), folder.y, [], None
    for _ in range(ROUNDS + 1):
        recognizer = EventRecognizer(background=background, random_state=seed, verbose=False)
        recognizer.fit(folder.X, labels, complete=folder.complete)
        found = as_codes(recognizer.predict(folder.X, known=known), classes)
        rest = [own.copy() for own in truth]
        for own, events in zip(rest, known, strict=True):
            for event in events or []:
                own[event.start : event.stop] = UNKNOWN
        change = np.diff([measures.frame_accuracy(rest, own) for own in (before or found, found)])
        rows.append(
            [measures.event_f1(truth, found), measures.frame_accuracy(truth, found), *change]
        )
        before = found
        for index, event in recognizer.suggest(folder.X, known, SUGGESTIONS):
            answers = [(index, own) for own in checked(event, truth[index], classes, background)]
            known, labels = merge_labels(known, answers), merge_labels(labels, answers)
    return np.array(rows)


def table(data):
    rows = [
        "| Folder | Event F1, round by round | Frame accuracy | Worst round on the rest |",
        "|---|---|---|---|",
    ]
    for name in FOLDERS:
        case = load(data, name)
        f1, accuracy, change = np.transpose([review(*case, seed) for seed in SEEDS])
        cells = [", ".join(f"{value:.0f}" for value in own.mean(axis=1)) for own in (f1, accuracy)]
        rows.append(f"| `{name}` | {' | '.join(cells)} | {change[1:].min():+.1f} |")
        print(rows[-1], flush=True)
    return "\n".join(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="see docs/corpora.md")
    text = table(parser.parse_args().data)
    PAGE.write_text(replace_section(PAGE.read_text("utf-8"), "folders", text), "utf-8")
