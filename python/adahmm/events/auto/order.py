"""How common each class is and what follows what, which only the unlabelled data can tell."""

from dataclasses import replace

import numpy as np

from adahmm._support.types import Floats, Spans
from adahmm.events.auto.draft import Draft, Sample
from adahmm.events.spans import lengths_of

_NEVER = 1e-9


def labelled_successions(events: Spans, n_classes: int) -> Floats:
    counts = np.zeros((n_classes, n_classes))
    touches = events[1:, 0] == events[:-1, 1]
    np.add.at(counts, (events[:-1, 2][touches], events[1:, 2][touches]), 1)
    return counts


def smoothed(counts: Floats, allowed: Floats) -> Floats:
    """Probabilities of successions, drawn toward how often each class occurs at all."""
    totals = counts.sum(axis=0) + 2
    weights = (counts + len(counts) / 2 * totals / totals.sum()) * allowed
    return weights / weights.sum(axis=1, keepdims=True).clip(_NEVER) + _NEVER


def learn_order(draft: Draft, survey: Sample, labelled: Spans, n_frames: int, rounds: int) -> Draft:
    """EM. The decoded `survey` stands for those of the `n_frames` that are not `labelled`."""
    size, task = len(draft.shares), draft.task
    known = labelled_successions(labelled, size)
    frames = np.bincount(labelled[:, 2], lengths_of(labelled), size) / n_frames
    unknown = max(1 - frames.sum(), 0)
    allowed = draft.decoder(draft.stages).grammar.successions

    def updated(counts: Floats, shares: Floats) -> Draft:
        counts = known + unknown * counts * min(
            1, draft.options.most_decoded_events * size / max(counts.sum(), 1)
        )
        if task.use_order is False:
            counts = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
        shares = frames + unknown * shares + 0.1 / size
        return replace(draft, successions=smoothed(counts, allowed), shares=shares / shares.sum())

    current = updated(np.zeros_like(known), draft.shares)
    for _ in range(int(np.ceil(rounds * unknown - 0.5))):
        found = current.smooth(survey, draws=False)
        frames_found = np.sum([part.posteriors.sum(axis=0, dtype=float) for part in found], axis=0)
        counts = np.sum([part.successions for part in found], axis=0)
        current = updated(counts, frames_found / frames_found.sum())
    return current
