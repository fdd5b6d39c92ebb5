"""The default method, stage by stage.

Training works on a few dozen rows for each event; the model that it returns decodes every frame.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from adahmm._support.blas import serial_blas
from adahmm._support.types import Spans
from adahmm.events.auto import pieces
from adahmm.events.auto.completion import complete
from adahmm.events.auto.draft import Draft, Sample
from adahmm.events.auto.offsets import learn_offsets
from adahmm.events.auto.options import Options
from adahmm.events.auto.order import learn_order
from adahmm.events.auto.places import Plan
from adahmm.events.auto.tuning import Trial, tune
from adahmm.events.auto.workshop import Workshop
from adahmm.events.model import EventModel
from adahmm.events.scoring.evidence import Evidence, Places
from adahmm.events.scoring.offsets import Offsets
from adahmm.events.spans import covering, lengths_of, middles_of, sample_regions
from adahmm.events.task import Task
from adahmm.events.timeline import Grid, Timeline

OPTIONS = Options()


def fit_auto(task: Task, bar: Any) -> EventModel:
    bar.reset(4)
    with serial_blas():
        return _fit(Workshop(task, OPTIONS), bar)


def _fit(shop: Workshop, bar: Any) -> EventModel:
    task, options, events, worth = shop.task, shop.options, shop.labels, None
    if pieces.are_pieces(shop.timeline, shop.named(events), options):
        width = pieces.time_scale(shop.timeline, events, options, task.n_jobs)
        sure = int(width * options.sure_share) | 1
        events, worth = pieces.widened(shop.timeline, events, task.n_classes, sure)
    typical = shop.lengths_of(events).typical
    offsets = learn_offsets(shop.timeline, events, typical, options, task.seed, task.n_jobs)
    shop.timeline = _levelled(shop.timeline, offsets)
    bar.update()

    events, lengths, found = complete(shop, events, worth)
    bar.update()

    known = shop.labels if worth is None else shop.named(events)
    draft, survey = shop.draft(events, np.ones(len(events), bool), lengths, options, known)
    draft, survey, plan, least_agreement = _with_plan(shop, draft, survey, known)
    bar.update()

    trial = _trial(shop, draft, events, plan, offsets)
    draft = tune(draft, trial, survey)
    bar.update()

    places = None
    if plan is not None and draft.place_weight:
        weight = draft.place_weight / lengths.typical
        places = Places(plan.ratios[-1], weight, least_agreement, options.offset_frames)
    stride = 1 if draft.frame_weight else lengths.stride(options)
    scorer = Evidence(
        **vars(draft.models.models),
        pooling=draft.pooling(1),
        offsets=offsets,
        places=places,
        stride=stride,
    )
    decoder = draft.decoder(lengths.stages(1, options), trial.confidence(draft))
    settings = {
        "method": "auto",
        "penalty": lengths.typical / draft.observations,
        "use_order": task.use_order is not False,
        "use_position": places is not None,
        "labels": "whole events" if worth is None else "pieces of events",
        "event_length": lengths.typical,
    }
    return EventModel(scorer, decoder, settings | _sparseness(shop, found), draft.models.converged)


def _levelled(timeline: Timeline, offsets: Offsets | None) -> Timeline:
    if offsets is None:
        return timeline
    return replace(
        timeline, offsets=offsets(timeline.recordings, lengths_of(timeline.bounds).tolist())
    )


def _with_plan(
    shop: Workshop, draft: Draft, survey: Sample, known: Spans
) -> tuple[Draft, Sample, Plan | None, float]:
    """If each recording's events lie where the others' do, learns that and the order in turns."""
    task, options, timeline = shop.task, shop.options, shop.timeline
    positions = survey.grid.positions
    if task.use_position is False or (
        len(timeline.recordings) < options.least_recordings and not task.use_position
    ):
        return draft, survey, None, 0.0
    shares = draft.scores(survey)[:, -task.n_classes :]

    def plan_of(found: Spans) -> Plan:
        unlabelled = found[covering(known, middles_of(found)) < 0]
        return Plan.of(timeline, known, unlabelled, task.n_classes, options)

    plan = plan_of(draft.events_in(survey))
    if (
        plan.agreement(timeline, positions, shares)[0] < options.least_plan
        and not task.use_position
    ):
        return draft, survey, None, 0.0
    draft, plan = replace(draft, place_weight=options.place_weight[0]), plan_of(known[:0])
    for _ in range(options.plan_rounds):
        survey = replace(survey, log_places=np.log(plan.at(timeline, positions)))
        draft = learn_order(draft, survey, known, shop.n_frames, 2)
        plan = plan_of(draft.events_in(survey))
    survey = replace(survey, log_places=np.log(plan.at(timeline, positions)))
    return draft, survey, plan, plan.agreement(timeline, positions, shares)[1]


def _trial(
    shop: Workshop, draft: Draft, events: Spans, plan: Plan | None, offsets: Offsets | None
) -> Trial:
    """The validation recordings if there are any, and else the held-out labels."""
    task, lengths, models = shop.task, draft.lengths, draft.models
    step, timeline, is_honest = lengths.step(shop.options), shop.timeline, True
    if task.validation is not None:
        timeline = _levelled(Timeline.of(task.validation.recordings, timeline.scaling), offsets)
        events = timeline.table(task.validation.spans)
    elif is_honest := bool(models.folds.is_hidden.sum() > task.n_classes):
        events = events[models.folds.is_hidden]
    n_frames = shop.options.trial_rows * step
    longest = max(n_frames // 16, int(8 * lengths.mean.max()))
    regions = timeline.around(events, int(1.5 * lengths.typical) + 1)
    grid = Grid(sample_regions(regions, n_frames, longest, shop.rng), step)
    if is_new := task.validation is not None:
        opinions = models.models.opinions(timeline, grid.positions, task.n_jobs)
    else:
        opinions = models.held_out(grid.positions)
    log_places = None if plan is None else np.log(plan.at(timeline, grid.positions, is_new))
    return Trial(Sample(grid, opinions, log_places), events, draft.shares, is_honest)


def _sparseness(shop: Workshop, found: Spans) -> dict[str, float]:
    """The labels per frame, if the labelled recordings turn out to hold many more events."""
    timeline, labels = shop.timeline, shop.named(shop.labels)
    labelled = np.unique(timeline.recording_of(labels[:, 0]))
    n_found = np.isin(timeline.recording_of(shop.named(found)[:, 0]), labelled).sum()
    if shop.task.background is None or n_found <= 2 * len(labels):
        return {}
    return {"label_rate": float(len(labels) / lengths_of(timeline.bounds)[labelled].sum())}
