"""What each stage of the default recogniser earns: the suite's means without it.

It runs on the `valid` splits, and rewrites its table in docs/events-accuracy.md.
"""

import argparse
from pathlib import Path
from unittest import mock

import numpy as np

from adahmm import EventRecognizer
from adahmm.events.options import Options, Weights
from adahmm.events.recipes import auto
from event_suite import CORPORA, measure
from pages import replace_section

PAGE = Path(__file__).resolve().parents[1] / "docs" / "events-accuracy.md"
# The labelling that each stage is for, and the options that turn it off.
STAGES = {
    "Offsets of recordings": ("10 events", {"offset_steps": 0}),
    "Windows beyond the narrowest": ("10 events", {"longest_window": 0}),
    "Trees": ("10 events", {"weights": Weights(trees=0)}),
    "Linear discriminant": ("10 events", {"weights": Weights(discriminant=0)}),
    "Adapted HMMs": ("10 events", {"weights": Weights(hmms=0)}),
    "Beginnings and ends": ("10 events", {"phase_floor": 100}),
    "Boundary detector": ("10 events", {"n_boundary_trees": 0}),
    "Order from unlabelled data": ("10 events", {"order_rounds": 0}),
    "Shares from unlabelled data": ("10 events", {"share_error": 1e9}),
    "Self-training of classes with few labels": ("3 events", {"least_events": 0}),
    "Positions in the recording": ("10 events", {"least_position_t": np.inf}),
    "Consensus of drawn paths, against one draw": ("10 events", {"n_draws": 1, "event_cost": -1}),
    "Shares and rates counted in labels that touch": ("all", {"fair_events": np.inf}),
    "Growing points into events": ("points", {"completion_rounds": 0}),
    "Finding the background": ("background", {"completion_rounds": 0}),
}


def scores(folder, labelling, seeds, **options):
    """(corpora, seeds, 2): event F1 and frame accuracy."""
    with mock.patch.object(auto, "OPTIONS", Options(**options)):
        cells = [
            [measure(EventRecognizer, folder, name, labelling, seeds=(seed,)) for seed in seeds]
            for name in CORPORA
        ]
    return np.array([[(c["event_f1"], c["frame_accuracy"]) for c in row] for row in cells])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="see docs/corpora.md")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    seeds, whole = tuple(range(options.seeds)), {}
    rows = [
        "| Stage | Labelling | Event F1 | Frame accuracy | Most F1 on one corpus |",
        "|---" * 5 + "|",
    ]
    for stage, (labelling, off) in STAGES.items():
        if labelling not in whole:
            whole[labelling] = scores(options.data, labelling, seeds)
        gains = whole[labelling] - scores(options.data, labelling, seeds, **off)
        noise = np.sqrt(gains.var(axis=1, ddof=1).sum(axis=0) / len(seeds)) / len(CORPORA)
        cells = [f"{a:.1f} ± {b:.1f}" for a, b in zip(gains.mean(axis=(0, 1)), noise, strict=True)]
        by_corpus = gains[..., 0].mean(axis=1)
        most = f"{by_corpus.max():.1f} (`{CORPORA[by_corpus.argmax()]}`)"
        rows.append(f"| {' | '.join([stage, labelling, *cells, most])} |")
        print(rows[-1], flush=True)
    page = replace_section(PAGE.read_text(encoding="utf-8"), "ablation", "\n".join(rows))
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
