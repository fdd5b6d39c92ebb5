"""How far single frames can be believed, which lets the briefest events be found."""

import numpy as np

from adahmm._data.spans import Spans
from adahmm._data.spread import even_positions
from adahmm.events.frame_models.base import FrameModel
from adahmm.events.frame_models.prototypes import LIKELIHOOD_FLOOR
from adahmm.events.frame_models.training_set import TrainingSet


def likelihood_weight(training: TrainingSet, model: FrameModel, typical: float) -> float:
    """From 0 to 1: the clarity of single frames, times the most weight that cuts no label in two.

    The clarity is 1 / (1 + (their error / clear_frame_error) ** 4). A label is cut where some run
    of its frames prefers another class by more than a change of class costs.
    """
    options, timeline, n_jobs = training.options, training.timeline, training.task.n_jobs
    scores = model.outputs(timeline.stretches(training.examples.positions), n_jobs).log_likelihoods
    weights = training.weights * ~training.is_guessed[training.examples.owners]
    error = np.average(scores.argmax(axis=0) != training.codes, weights=weights)
    clarity = 1 / (1 + (error / options.clear_frame_error) ** 4)
    if clarity < 0.01:
        return 0.0
    events = training.events[~training.is_guessed]
    events = events[even_positions(len(events), options.most_judged // 8)]
    # A run at an edge would only move that edge.
    halves = np.minimum(0.4 * events.lengths, options.most_rows / len(events)).astype(int)
    cores, leads = Spans(events.middles - halves, events.middles + halves, events.codes), [0.0]
    for start, stop, code in cores[halves > 0]:
        own = model.outputs(timeline.stretches(np.arange(start, stop)), n_jobs).log_likelihoods
        own = own.clip(LIKELIHOOD_FLOOR)
        totals = np.cumsum(np.pad(own - own[code], [(0, 0), (1, 0)]), axis=1)
        leads.append(np.max(totals - np.minimum.accumulate(totals, axis=1)))
    cost = np.log(typical * training.task.n_classes + 1)
    return float(clarity * cost / max(np.quantile(leads, 0.95), cost))
