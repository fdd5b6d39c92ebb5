"""Finds examples of the background among frames that have no label."""

import numpy as np

from adahmm._data.spans import Spans
from adahmm._data.spread import even_positions
from adahmm._support.types import Booleans, Singles
from adahmm.events.data.means import class_scatter
from adahmm.events.recipes.candidate import Candidate, ScoredGrid
from adahmm.events.recipes.training_data import TrainingData, TrainingEvents
from adahmm.events.task import Task

_CLEAREST = 0.05  # the share of a class's held-out frames that no background resembles
_BIMODAL = 0.85  # a split of evenly spread values explains 0.75, and of normal ones 0.64


def is_missing(data: TrainingData, events: Spans) -> bool:
    """Whether there is a background without fair examples, and room to look for some."""
    task = data.task
    is_wanted = task.background is not None and not task.knows_background
    return is_wanted and len(events.gaps(data.timeline.bounds)) > 0


def first_guess(data: TrainingData, events: Spans, typical: float) -> Spans:
    """`events`, and as background what borders on them and twice as much from anywhere.

    Some of that is other events, but never as purely as those events' own examples are.
    """
    gaps, rng = events.gaps(data.timeline.bounds), data.rng
    sizes, near = (np.minimum(gaps.lengths, max(1, round(typical / n))) for n in (4, 8))
    ends = [Spans(gaps.starts, gaps.starts + near), Spans(gaps.stops - near, gaps.stops)]
    flanks = Spans.concatenate(ends)[np.isin(np.r_[gaps.starts, gaps.stops], events.edges)]
    flanks = flanks.shuffled(rng)
    count = max(data.options.least_background, min(len(flanks), 2 * len(events)))
    owners = rng.choice(len(gaps), count, p=gaps.lengths / gaps.lengths.sum())
    starts = rng.integers(gaps.starts[owners], gaps.stops[owners] - sizes[owners] + 1)
    guesses = Spans.concatenate([flanks[: count // 2], Spans(starts, starts + sizes[owners])])
    return events.filled(guesses[_are_unlike(data, events, guesses)], _code(data.task))


def _are_unlike(data: TrainingData, events: Spans, guesses: Spans) -> Booleans:
    """Reliable negatives: the far guesses, if their distances from the classes form two groups.

    That is so if Otsu's split explains most of the distances' variance. Otherwise all are kept.
    """
    events = events[even_positions(len(events), data.options.most_judged)]
    frames, codes = data.timeline.frames(events.spread(4).ravel()), events.codes.repeat(4)
    centres, _, within = class_scatter(np.nan_to_num(frames), codes)
    gaps = data.timeline.frames(guesses.middles)[:, None] - centres
    distances = np.sqrt(np.nansum(gaps**2 / (within + within.mean() + 1e-3), axis=2).min(axis=1))
    ordered, near = np.sort(distances), np.arange(1, len(distances))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (near * near[::-1])
    split = int(between.argmax())
    is_far = distances > ordered[split]
    return is_far | (between[split] <= _BIMODAL * ordered.var() or is_far.mean() < 0.15)


def leak_corrections(candidate: Candidate, rows: ScoredGrid, events: Spans) -> Singles:
    """(rows, classes) changes to held-out scores, for learning from positive and unlabelled data.

    The background's examples are partly other events. A class's clearest frames show how much of
    it they hold, and that much of the background's share goes back to it (Elkan and Noto, 2008).
    """
    options, code = candidate.options, _code(candidate.task)
    shares = candidate.scores(rows).probabilities
    floor = options.probability_floor / shares.shape[1]
    codes = np.append(events.codes, code)[events.covering(rows.grid.positions)]
    leaks = np.zeros(shares.shape[1], np.float32)
    for own in np.setdiff1d(codes, code):
        mine = shares[codes == own]
        leaks[own] = np.quantile(mine[:, code] / (mine[:, own] + floor), _CLEAREST)
    leaks /= 2  # the overlap that they show is an upper bound
    cleaned = shares * (1 + leaks)
    cleaned[:, code] = (shares[:, code] - np.sum(shares * leaks, axis=1)).clip(0)
    scales = candidate.fusion(candidate.step).acoustic_scales
    return np.log((cleaned + floor) / (shares + floor)) * scales


def without_slivers(candidate: Candidate, rows: ScoredGrid, found: Spans) -> Spans:
    """`found`, less the brief runs of background whose own frames are more like a neighbour's.

    Windows blur, so any change of class resembles the labelled events' flanks.
    """
    totals = np.cumsum(np.pad(rows.outputs.log_likelihoods.T, [(1, 0), (0, 0)]), 0, float)
    firsts, lasts = np.searchsorted(rows.grid.rows.starts, [found.starts, found.stops])
    fits, each, code = totals[lasts] - totals[firsts], np.arange(len(found)), _code(candidate.task)
    rivals = np.maximum(*(fits[each, np.roll(found.codes, side)] for side in (-1, 1)))
    longest = candidate.options.longest_sliver * candidate.durations.typical
    return found[~((found.codes == code) & (found.lengths <= longest) & (rivals > fits[:, code]))]


def add_examples(data: TrainingData, given: TrainingEvents, found: Spans) -> TrainingEvents:
    """`given`, and some of the background that was `found`: all beside them, and a sample."""
    events, durations, code = given.events, given.durations, _code(data.task)
    if len(runs := found.of_class(code)):
        durations = data.durations_of(Spans.concatenate([data.named(events), runs]))
        # A run that ends with its decoded region was cut short, and is no sign of an event.
        cut_short = len(runs) / max(np.isin(runs.stops, found.starts).sum(), 1)
        durations.median[code] = min(
            durations.median[code] * cut_short, data.timeline.bounds.lengths.max()
        )
        borders = (events.covering(runs.starts - 1) >= 0) | (events.covering(runs.stops) >= 0)
        others = runs[~borders].shuffled(data.rng)[
            : max(data.options.least_background, len(events))
        ]
        events = events.filled(Spans.concatenate([runs[borders], others]), code)
    if code not in events.codes:
        events = first_guess(data, data.named(data.labels), durations.typical)
    return TrainingEvents(events, durations)


def if_complete(data: TrainingData, events: Spans, found: Spans) -> Spans | None:
    """`events` with the gaps between them as background, if hardly an event was `found` there."""
    labelled, _ = events.joined(np.diff(data.timeline.recording_of(events.starts)) == 0)
    named = data.named(found[labelled.covering(found.starts) >= 0])
    unlabelled = named[events.covering(named.middles) < 0]
    filled, options = events.filled(labelled, _code(data.task)), data.options
    is_complete = unlabelled.lengths.sum() < options.most_unlabelled * named.lengths.sum()
    return filled if is_complete and len(filled) - len(events) >= options.least_events else None


def _code(task: Task) -> int:
    assert task.background is not None
    return task.background
