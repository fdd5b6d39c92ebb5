"""Makes whole events of every class from labels that give only pieces, or no background."""

from dataclasses import replace

import numpy as np

from adahmm._data.labels import UNKNOWN
from adahmm._support.types import Spans
from adahmm.events.auto import background, pieces
from adahmm.events.auto.draft import Sample
from adahmm.events.auto.durations import Lengths
from adahmm.events.auto.workshop import Workshop
from adahmm.events.spans import covering, frames_by_class, merged, sample_regions
from adahmm.events.timeline import Grid


def complete(shop: Workshop, events: Spans, worth: float | None) -> tuple[Spans, Lengths, Spans]:
    """The events to learn from, their lengths, and all the events that were found on the way.

    `worth` is None if `events` are whole, and else the nats that each labelled frame is worth.
    Pieces grow into the decoded events that hold them, and the background is what no class claims.
    Models that never saw a guess at the background decode it, or they would only repeat it.
    """
    task, timeline, rng = shop.task, shop.timeline, shop.rng
    options = replace(shop.options, n_trees=shop.options.n_trees // 2, order_rounds=2)
    least = options.least_background
    code = UNKNOWN if task.background is None else task.background
    lengths, given, found = shop.lengths_of(events), events, events
    seeks_background = (
        code != UNKNOWN
        and not task.knows_background
        and len(background.unlabelled(timeline, events)) > 0
    )
    if worth is None and not seeks_background:
        return events, lengths, found
    if seeks_background:
        events = background.first_guess(timeline, given, code, lengths.typical, least, rng)
    is_whole = (covering(given, events[:, 0]) >= 0) & (worth is None)
    if worth is not None:
        lengths = lengths.times(1 / options.sure_share)
        lengths = replace(lengths, log_deviation=lengths.log_deviation.clip(1))
    for _ in range(options.completion_rounds):
        draft, survey = shop.draft(events, is_whole, lengths, options, shop.named(given))
        step, size = survey.grid.step, options.trial_rows * survey.grid.step
        regions = [
            sample_regions(
                timeline.around(given, int(2 * lengths.mean.max())), 4 * size, size, rng
            ),
            timeline.around(given[np.unique(given[:, 2], return_index=True)[1]], step),
            survey.grid.regions[: None if seeks_background else 0],
        ]
        grid = Grid(merged(np.concatenate(regions)), step)
        hints = pieces.hints(shop.labels, task.n_classes, grid, worth, options.label_worth)
        if seeks_background:
            sample = Sample(grid, draft.models.held_out(grid.positions))
            shares = draft.scores(sample)[:, -task.n_classes :]
            changes = background.corrections(shares, grid.positions, given, code, options)
            hints += changes * draft.pooling(step).class_weights
        else:
            sample = Sample(
                grid, draft.models.models.opinions(timeline, grid.positions, task.n_jobs)
            )
        found = draft.events_in(replace(sample, hints=hints))
        if seeks_background:
            found = background.without_slivers(
                found, sample, code, options.longest_sliver * lengths.typical
            )
        if worth is None:
            filled = background.if_complete(timeline, given, found, code, options)
            if filled is not None:
                return filled, shop.lengths_of(filled), filled
        else:
            given = _grown(found, given, shop.labels, task.n_classes)
        events, lengths = given, shop.lengths_of(given)
        if worth is not None:  # a grown event swallows short neighbours, where there are such
            lengths = lengths.times(np.exp(-options.overgrowth * np.mean(lengths.log_deviation**2)))
        if seeks_background and code in found[:, 2]:
            events = background.examples_among(found, given, code, least, rng)
            lengths = shop.lengths_of(np.r_[shop.named(given), found[found[:, 2] == code]])
        if seeks_background and code not in events[:, 2]:
            events = background.first_guess(
                timeline, shop.named(shop.labels), code, lengths.typical, least, rng
            )
        is_whole = np.ones(len(events), bool)
    return events, lengths, found


def _grown(found: Spans, earlier: Spans, labels: Spans, n_classes: int) -> Spans:
    """The `found` events that hold labels of their class, unless some class would be left out."""
    counts = frames_by_class(labels, n_classes, found[:, 0], found[:, 1])
    grown = found[counts[np.arange(len(found)), found[:, 2]] > 0]
    return grown if set(grown[:, 2]) >= set(earlier[:, 2]) else earlier
