"""Makes whole events of every class from labels that give only pieces, or no background.

This is self-training: fit a light model, decode around the labels, and learn from what it found.
Each round may do two things, which pieces.py and background.py hold: grow each piece into the event
around it, and take examples of the background from what no class claims. Whole labels that are
only few get one round, which adds events from elsewhere.
"""

from dataclasses import replace

import numpy as np

from adahmm._data.spans import Spans
from adahmm.events.data.timeline import Grid
from adahmm.events.options import Options
from adahmm.events.recipes import background, pieces
from adahmm.events.recipes.candidate import Candidate, ScoredGrid
from adahmm.events.recipes.order import learn_order
from adahmm.events.recipes.training_data import TrainingData, TrainingEvents


def complete_labels(data: TrainingData, seeds: pieces.Seeds) -> tuple[TrainingEvents, Spans]:
    """The events to learn from, and all those that were found on the way."""
    options = _light(data.options)
    own = found = seeds.events  # what the labels stand for, without any guess at the background
    current = TrainingEvents(own, data.durations_of(own), seeds.are_whole)
    seeks_background = background.is_missing(data, own)
    if seeds.are_whole and not seeks_background:
        return _topped_up(data, current, own), found

    if seeks_background:
        guessed = background.first_guess(data, own, current.durations.typical)
        is_whole = (own.covering(guessed.starts) >= 0) & seeds.are_whole
        current = TrainingEvents(guessed, current.durations, is_whole)
    if not seeds.are_whole:
        current = current._replace(durations=pieces.guess_durations(current.durations, options))

    for _ in range(options.completion_rounds):
        candidate = Candidate.fit(data, current, data.named(own), options)
        candidate = learn_order(candidate, data, data.named(own), 2)
        found = _decode_near(own, data, candidate, seeds, seeks_background)
        if not seeds.are_whole:
            current = pieces.grow(data, own, found)
        elif (filled := background.if_complete(data, own, found)) is not None:
            return TrainingEvents(filled, data.durations_of(filled)), filled
        else:
            current = TrainingEvents(own, data.durations_of(own))
        own = current.events
        if seeks_background:
            current = background.add_examples(data, current, found)
    return current._replace(is_whole=True), found


def _light(options: Options) -> Options:
    """For a model that only serves to find more examples."""
    return replace(
        options, n_trees=2 * options.n_trees // 3, weights=options.weights._replace(hmms=0)
    )


def _topped_up(data: TrainingData, given: TrainingEvents, known: Spans) -> TrainingEvents:
    """`given`, and for each class that is short of `least_events`, some that a first model finds.

    They are drawn at random, since the surest ones would teach nothing new. Three stand in for each
    missing label, so their influence fades as labels are added.
    """
    events, size, options = given.events, data.task.n_classes, data.options
    wanted = (options.least_events - np.bincount(events.codes, minlength=size)).clip(0)
    unknown = data.timeline.bounds.lengths.sum() - events.lengths.sum()
    if min(wanted.sum(), unknown / given.durations.typical) < 0.15 * len(events):
        return given
    light = replace(_light(options), unlabelled_rows=options.unlabelled_rows // 2)
    candidate = learn_order(Candidate.fit(data, given, known, light), data, known, 2)
    sample = candidate.unlabelled_sample
    found = candidate.events_in(sample)
    owners, scores = found.covering(sample.grid.positions), candidate.scores(sample)
    own = scores.probabilities[np.arange(len(owners)), found.codes[owners]]
    # An event must be like the labels, and its class twice as likely as the average other one.
    is_fit = np.bincount(owners, scores.covered - 0.5) > 0
    is_fit &= np.bincount(owners, own - 2 / (size + 1)) > 0
    free = found[is_fit & ~events.frames_by_class(size, found).any(axis=1)].shuffled(data.rng)
    guessed = Spans.concatenate([free.of_class(k)[: 3 * count] for k, count in enumerate(wanted)])
    return given._replace(
        events=Spans.concatenate([events, guessed]).in_order(), guessed=guessed.in_order()
    )


def _decode_near(
    own: Spans,
    data: TrainingData,
    candidate: Candidate,
    seeds: pieces.Seeds,
    seeks_background: bool,
) -> Spans:
    """The events around a sample of `own`, held to the labels; for a background, elsewhere too."""
    timeline, step, models = data.timeline, candidate.step, candidate.frame_models
    size = data.options.held_out_rows * step
    near = timeline.around(own, int(2 * candidate.durations.mean.max()))
    one_of_each = own[np.unique(own.codes, return_index=True)[1]]
    regions = [near.sample(4 * size, size, data.rng), timeline.around(one_of_each, step)]
    if seeks_background:
        regions.append(candidate.unlabelled_sample.grid.regions)
    grid = Grid(Spans.concatenate(regions).merged(), step)
    label_scores = pieces.label_scores(data, grid, seeds.nats)
    if not seeks_background:
        return candidate.events_in(
            ScoredGrid(grid, models.outputs(grid.positions), None, label_scores)
        )
    # Models that saw a guess at the background would only repeat it.
    rows = ScoredGrid(grid, models.held_out(grid.positions))
    label_scores += background.leak_corrections(candidate, rows, own)
    found = candidate.events_in(replace(rows, label_scores=label_scores))
    return background.without_slivers(candidate, rows, found)
