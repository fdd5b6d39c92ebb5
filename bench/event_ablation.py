"""What each stage of the default recogniser earns: the suite's mean event F1 without it.

It runs on the `valid` splits, and rewrites its table in docs/events-accuracy.md.
"""

import argparse
from pathlib import Path
from unittest import mock

import numpy as np

from adahmm import EventRecognizer
from adahmm.events.auto import fit
from adahmm.events.auto.options import Options
from event_suite import CORPORA, measure
from pages import replace_section

PAGE = Path(__file__).resolve().parents[1] / "docs" / "events-accuracy.md"
# The labelling that each stage is for, and the options that turn it off.
STAGES = {
    "Offsets of recordings": ("10 events", {"n_gaussians": 0}),
    "Windows beyond the narrowest": ("10 events", {"longest_window": 0}),
    "Trees": ("10 events", {"opinion_weights": (0, 1)}),
    "Linear discriminant": ("10 events", {"opinion_weights": (1, 0)}),
    "Beginnings and ends": ("10 events", {"phase_weight": 0}),
    "Boundary detector": ("10 events", {"n_boundary_trees": 0}),
    "Order and shares from unlabelled data": ("10 events", {"order_rounds": 0}),
    "Places": ("10 events", {"least_plan": np.inf}),
    "Consensus of drawn paths, against one draw": ("10 events", {"n_draws": 1, "least_chance": -1}),
    "Shares counted in labels that touch": ("stretches", {"fair_events": np.inf}),
    "Growing points into events": ("points", {"completion_rounds": 0}),
    "Finding the background": ("background", {"completion_rounds": 0}),
}


def scores(folder, labelling, seeds, **options):
    """(corpora, seeds) event F1."""
    with mock.patch.object(fit, "OPTIONS", Options(**options)):
        cells = [measure(EventRecognizer, folder, name, labelling, seeds=seeds) for name in CORPORA]
    return np.array([[draw["event_f1"] for draw in cell["draws"]] for cell in cells])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="see docs/corpora.md")
    parser.add_argument("--seeds", type=int, default=6)
    options = parser.parse_args()
    seeds, whole = tuple(range(options.seeds)), {}
    rows = ["| Stage | Labelling | Points of event F1 | Most on one corpus |", "|---|---|---|---|"]
    for stage, (labelling, off) in STAGES.items():
        if labelling not in whole:
            whole[labelling] = scores(options.data, labelling, seeds)
        gains = whole[labelling] - scores(options.data, labelling, seeds, **off)
        noise = np.sqrt(gains.var(axis=1, ddof=1).sum() / len(seeds)) / len(CORPORA)
        best = gains.mean(axis=1).argmax()
        most = f"{gains[best].mean():.1f} (`{CORPORA[best]}`)"
        rows.append(f"| {stage} | {labelling} | {gains.mean():.1f} ± {noise:.1f} | {most} |")
        print(rows[-1], flush=True)
    page = replace_section(PAGE.read_text(encoding="utf-8"), "ablation", "\n".join(rows))
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
