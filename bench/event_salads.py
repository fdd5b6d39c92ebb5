"""The default recogniser on fold 2 of 50Salads, by the measures of Lea et al. (2017).

Each is a mean over the fold's ten test videos, and class 0 is left out of all but the accuracy. It
rewrites its row in docs/events-accuracy.md.
"""

import argparse
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from accuracy.corpora import load_events, runs
from adahmm import EventRecognizer
from pages import replace_section

PAGE = Path(__file__).resolve().parents[1] / "docs" / "events-accuracy.md"
PUBLISHED = """\
| Method | Folds | F1@10 | F1@25 | F1@50 | Edit | Accuracy |
|---|---|---|---|---|---|---|
| DiffAct (Liu et al., 2023), on I3D features; read second-hand | All five | 90.1 | 89.2 | 83.7 | 85.0 | 88.9 |
| ED-TCN (Lea et al., 2017), on these features | All five | 68.0 | 63.9 | 52.6 | 59.8 | 64.7 |"""  # noqa: E501


def scores(truth, predicted):
    true, found = (own[own[:, 2] != 0] for own in (runs(truth), runs(predicted)))
    (starts, stops, codes), (firsts, ends, guesses) = true.T, found.T[:, :, None]
    shared = np.minimum(stops, ends) - np.maximum(starts, firsts)
    overlaps = shared / (np.maximum(stops, ends) - np.minimum(starts, firsts)) * (codes == guesses)
    hits = [len(set(overlaps.argmax(axis=1)[overlaps.max(axis=1) >= k])) for k in (0.1, 0.25, 0.5)]
    edit = Levenshtein.normalized_similarity(codes.tolist(), guesses.ravel().tolist())
    return [*(2 * n / (len(true) + len(found)) for n in hits), edit, np.mean(truth == predicted)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="see docs/corpora.md")
    data = parser.parse_args().data
    train, *rest = (load_events(data, "salads_video", s) for s in ("train", "valid", "test"))
    videos = [video for X, y in rest for video in zip(X, y, strict=True)]
    fits = [EventRecognizer(random_state=seed).fit(*train) for seed in range(3)]
    means = 100 * np.mean([scores(y, fit.predict(x)) for fit in fits for x, y in videos], axis=0)
    print(row := f"| adahmm | Fold 2 only | {' | '.join(f'{mean:.1f}' for mean in means)} |")
    text = replace_section(PAGE.read_text("utf-8"), "salads", f"{PUBLISHED}\n{row}")
    PAGE.write_text(text, "utf-8")
