"""Re-estimates the chain on unlabelled data: the classes' shares, order and positions."""

from dataclasses import replace

import numpy as np

from adahmm._data.spans import Spans
from adahmm._support.types import Floats
from adahmm.events.recipes.candidate import Candidate
from adahmm.events.recipes.training_data import TrainingData
from adahmm.events.scoring.positions import PositionProfiles

_NEVER = 1e-9


def learn_order(candidate: Candidate, data: TrainingData, known: Spans, rounds: int) -> Candidate:
    """Baum-Welch. The unlabelled sample stands for all the frames outside the `known` events."""
    task, size, sample = data.task, data.task.n_classes, candidate.unlabelled_sample
    known_counts, touches = np.zeros((size, size)), known.pauses == 0
    np.add.at(known_counts, (known.codes[:-1][touches], known.codes[1:][touches]), 1)
    known_shares = (
        np.bincount(known.codes, known.lengths, size) / data.timeline.bounds.lengths.sum()
    )
    unknown, allowed = max(1 - known_shares.sum(), 0), candidate.grammar.successions

    def m_step(counts: Floats, shares: Floats) -> Candidate:
        cap = min(1, candidate.options.most_decoded_events * size / max(counts.sum(), 1))
        counts = known_counts + unknown * counts * cap
        if task.use_order is False:
            counts = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
        shares = known_shares + unknown * shares + 0.1 / size
        successions = _smoothed(counts, allowed)
        return replace(candidate, successions=successions, decoded_shares=shares / shares.sum())

    current = m_step(np.zeros((size, size)), candidate.decoded_shares)
    for _ in range(int(np.ceil(rounds * unknown - 0.5))):
        found = current.smooth(current.scores(sample), sample.grid)
        frames = np.sum([region.posteriors.sum(axis=0, dtype=float) for region in found], axis=0)
        counts = np.sum([region.successions for region in found], axis=0)
        current = m_step(counts, frames / frames.sum())
    return current


def _smoothed(counts: Floats, allowed: Floats) -> Floats:
    """A bigram with a Dirichlet prior: classes / 2 more successions, shared as in the unigram."""
    totals = counts.sum(axis=0) + 2
    weights = (counts + len(counts) / 2 * totals / totals.sum()) * allowed
    return weights / weights.sum(axis=1, keepdims=True).clip(_NEVER) + _NEVER


def learn_positions(candidate: Candidate, data: TrainingData, known: Spans) -> Candidate:
    """If each recording's events lie where the others' do, learns that and the order in turns."""
    task, options, timeline = data.task, data.options, data.timeline
    if task.use_position is False or (len(timeline.recordings) < 3 and not task.use_position):
        return candidate
    sample = candidate.unlabelled_sample
    positions, probabilities = sample.grid.positions, candidate.scores(sample).probabilities

    def profiles_of(found: Spans) -> PositionProfiles:
        tables = [known, found[known.covering(found.middles) < 0]]
        return PositionProfiles.of(timeline, tables, task.n_classes, options.position_blur)

    def using(candidate: Candidate, profiles: PositionProfiles) -> Candidate:
        placed = replace(sample, log_position_ratios=np.log(profiles.at(timeline, positions)))
        weight = options.position_weight[0]
        return replace(
            candidate, profiles=profiles, position_weight=weight, unlabelled_sample=placed
        )

    t, _ = profiles_of(candidate.events_in(sample)).agreement(timeline, positions, probabilities)
    if t < options.least_position_t and not task.use_position:
        return candidate
    profiles = profiles_of(Spans.of())
    for _ in range(options.position_rounds):
        candidate = learn_order(using(candidate, profiles), data, known, 2)
        profiles = profiles_of(candidate.events_in(candidate.unlabelled_sample))
    _, threshold = profiles.agreement(timeline, positions, probabilities)
    return replace(using(candidate, profiles), least_agreement=threshold)
