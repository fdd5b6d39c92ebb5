"""The default method, stage by stage. docs/method.md has its equations."""

import numpy as np

from adahmm._data.spans import Spans
from adahmm._support.blas import serial_blas
from adahmm._support.progress import Progress
from adahmm.events.decoding.stages import Stages
from adahmm.events.frame_models.hmms import general_models
from adahmm.events.model import PIECES, WHOLE, EventModel
from adahmm.events.options import Options
from adahmm.events.recipes.candidate import Candidate
from adahmm.events.recipes.completion import complete_labels
from adahmm.events.recipes.order import learn_order, learn_positions
from adahmm.events.recipes.pieces import seed_events
from adahmm.events.recipes.training_data import TrainingData
from adahmm.events.recipes.tuning import HeldOutEvents, tune
from adahmm.events.scoring.positions import PositionPrior
from adahmm.events.scoring.scorer import FrameScorer
from adahmm.events.task import Task

OPTIONS = Options()


def fit_auto(task: Task, bar: Progress) -> EventModel:
    bar.reset(4)
    with serial_blas():
        # Normalise.
        data = TrainingData.of(task, OPTIONS)
        seeds = seed_events(data)
        data = data.without_offsets(seeds.events)
        bar.update()

        # Complete the labels.
        events, found = complete_labels(data, seeds)
        known = data.labels if seeds.are_whole else data.named(events.events)
        bar.update()

        # Cross-fit the frame models, and re-estimate the chain.
        candidate = Candidate.fit(data, events, known, OPTIONS)
        candidate = learn_order(candidate, data, known, OPTIONS.order_rounds)
        candidate = learn_positions(candidate, data, known)
        bar.update()

        # Weigh the evidence, and calibrate.
        held_out = HeldOutEvents(data, candidate)
        candidate = tune(held_out.with_their_rate(candidate), held_out)
        confidence = held_out.calibrate(candidate)
        bar.update()

        scorer = _scorer(data, candidate)
        chain = candidate.chain(Stages.lasting(candidate.durations, 1, OPTIONS), confidence)
    settings = {
        "method": "auto",
        "penalty": candidate.durations.typical / candidate.acoustic_scale,
        "use_order": task.use_order is not False,
        "use_position": scorer.position_prior is not None,
        "labels": WHOLE if seeds.are_whole else PIECES,
        "event_length": candidate.durations.typical,
        "key_features": candidate.frame_models.key_features,
    }
    converged = all(general.converged_ for general, _ in general_models(task, OPTIONS))
    return EventModel(scorer, chain, settings | _label_rate(data, found), converged)


def _scorer(data: TrainingData, candidate: Candidate) -> FrameScorer:
    """For every frame, where the candidate's was for the rows of a grid."""
    options, prior = data.options, None
    if candidate.profiles is not None and candidate.position_weight:
        ratios, least = candidate.profiles.of_all, candidate.least_agreement
        weight = candidate.position_weight / candidate.durations.typical
        prior = PositionPrior(ratios, weight, least, options.offset_frames)
    frames = candidate.step * options.steps_per_event
    stride = min(frames // options.scores_per_event + 1, options.longest_stride)
    stride = min(stride, int(1 / max(candidate.likelihood_weight, 1e-3)))  # no frame counts twice
    models = candidate.frame_models.models
    return FrameScorer(models, candidate.fusion(1), data.offsets, prior, stride)


def _label_rate(data: TrainingData, found: Spans) -> dict[str, float]:
    """The labels per frame, if the labelled recordings turn out to hold many more events."""
    timeline, labels = data.timeline, data.named(data.labels)
    labelled = np.unique(timeline.recording_of(labels.starts))
    n_found = np.isin(timeline.recording_of(data.named(found).starts), labelled).sum()
    if data.task.background is None or n_found <= 2 * len(labels):
        return {}
    return {"label_rate": float(len(labels) / timeline.bounds.lengths[labelled].sum())}
