"""The methods of Zhang, Gatica-Perez and Bengio (2005): adapted, supervised and hybrid."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from adahmm._support.types import Floats, Recording
from adahmm.events.decoding.decoder import Decoder, Segmentation
from adahmm.events.decoding.network import EventStates
from adahmm.events.durations import Durations
from adahmm.events.excerpts import whole_durations
from adahmm.events.general_model import adapt_to, has_direction
from adahmm.events.model import EventModel
from adahmm.events.scoring import LaggedScores, Scorer, StateScores, Steps
from adahmm.events.selection import classes_of, count_misfits, loss, missed_share
from adahmm.events.task import Task
from adahmm.events.training import Labelled
from adahmm.models import HMM, GaussianHMM, score_bank
from adahmm.models.templates import adaptable, family_of, join_states
from adahmm.models.topology import allowed_by

ALPHA = 0.25
# (states, Gaussians in each), smallest first. The search ends when larger ones stop helping.
SIZES = [(1, 1), (1, 2), (1, 4), (3, 2), (1, 10), (5, 3), (4, 8), (10, 5), (10, 10)]
_PATIENCE = 3
_SIZE_COST = 0.05  # few held-out pieces must not talk us into a larger model
_VARIANCE_FLOOR = 0.03
_TOLERANCE = 3e-3
_FRAME_WEIGHT = 0.1  # the paper judges by events; frames only settle near ties
_OUTLIER_NATS = 1000  # for each feature
_SAMPLE_FRAMES = 100_000
_STRAY_SHARE = 0.2  # of the frames that the average Gaussian gets


def fit_paper(task: Task, methods: list[str], bar: Any) -> EventModel:
    """The best model of any of `methods` and of any size."""
    templates = task.templates(SIZES, _VARIANCE_FLOOR, _TOLERANCE)
    bar.reset(len(methods) * len(templates))
    tried: list[tuple[float, str, HMM, EventModel | None]] = []
    for method in methods:
        errors: list[float] = []
        for template in templates:
            model, error = None, 0.0
            if task.validation is not None:
                model, error = _validate(task, _build(task, method, template))
            elif len(methods) * len(templates) > 1:
                error = _cross_validate(task, method, template) + _SIZE_COST * len(errors)
            tried.append((error, method, template, model))
            errors.append(error)
            bar.update()
            if task.sizes is None and len(errors) - np.argmin(errors) > _PATIENCE:
                break
    _, method, template, model = min(tried, key=lambda entry: entry[0])
    return model or _match_durations(task, _build(task, method, template))


def _class_models(task: Task, method: str, template: HMM, training: Labelled) -> list[HMM]:
    models = []
    for code in range(task.n_classes):
        if method == "supervised" and code != task.background:
            models.append(clone(template).fit(training.examples(code)))
            continue
        general = task.general_models.get(template, task.everything)
        if code == task.background:
            models.append(general)
        else:
            alpha = ALPHA if task.alpha is None else task.alpha
            update = ("means",) if task.update is None else task.update
            examples = training.examples(code)
            model = adapt_to(general, template, examples, adaptable(template, update), alpha=alpha)
            if "means" in update and not has_direction(template):
                model = _gather_strays(model, general, examples, alpha)
            models.append(model)
    return models


def _gather_strays(model: Any, general: Any, examples: list[Recording], alpha: float) -> HMM:
    """Adapt the Gaussians, or states, that a class hardly visits toward all its frames.

    Left in place, they would explain other classes' frames as well as those classes' models do.
    """
    if isinstance(general, GaussianHMM):
        counts = general.statistics(examples).emissions[..., 0]
        is_stray = counts < _STRAY_SHARE * counts.mean()
        centre = np.average(model.means_.reshape(counts.size, -1), axis=0, weights=counts.ravel())
        model.means_[is_stray] = alpha * general.means_[is_stray] + (1 - alpha) * centre
        return model
    counts = np.concatenate(general.predict_proba(examples)).sum(axis=0)
    sources = [(model, state) for state in range(len(counts))]
    for state in np.flatnonzero(counts < _STRAY_SHARE * counts.mean()).tolist():
        alone = join_states([(general, state)], np.ones(1), np.ones((1, 1)))
        sources[state] = alone.adapt(examples, alpha=alpha), 0
    return join_states(sources, model.startprob_, model.transmat_).set_params(
        topology=model.topology, init=model.init
    )


def _build(task: Task, method: str, template: HMM) -> EventModel:
    """The joined model, with no penalty yet."""
    models = _class_models(task, method, template, task.training)
    firsts = np.cumsum([0] + [model.n_states for model in models])
    parts = [
        EventStates.of_hmm(model.transmat_, allowed_by(model), first)
        for model, first in zip(models, firsts, strict=False)
    ]
    settings = {
        "method": method,
        "n_states": template.n_states,
        "n_mix": getattr(template, "n_mix", 1),
    }
    converged = all(getattr(model, "converged_", True) for model in models)
    least_score = -float(np.sum(np.log(task.spread) / 2 + _OUTLIER_NATS))
    scores, lags = StateScores(models, least_score), family_of(template).reads.lags
    scorer = Scorer(LaggedScores(scores, lags), Steps([])) if lags else Scorer(None, scores)
    return EventModel(scorer, Decoder(parts, task.grammar), settings, converged)


def _with_penalty(model: EventModel, penalty: float) -> EventModel:
    decoder = replace(model.decoder, penalty=float(penalty))
    return replace(model, decoder=decoder, settings=model.settings | {"penalty": float(penalty)})


def _penalties(task: Task, scores: list[Floats]) -> Floats:
    """Doublings from well below to far beyond the evidence that one event can hold."""
    if task.penalty is not None:
        return np.array([task.penalty])
    # A general model that noise has made very wide leaves the classes only tiny differences.
    contrast = np.median(np.concatenate([np.ptp(matrix, axis=1) for matrix in scores]))
    lowest = np.floor(np.log2(np.clip(contrast * task.durations.typical / 16, 2**-30, 1)))
    return np.exp2(np.arange(lowest, np.log2(max(32 * task.durations.typical, 2048))))


def _score(task: Task, model: EventModel, recordings: list[Recording]) -> list[Floats]:
    return model.scorer.score_whole(recordings, task.n_jobs)


def _decode(
    task: Task, model: EventModel, scores: list[Floats], penalty: float
) -> list[Segmentation]:
    return replace(model.decoder, penalty=penalty).decode(scores, task.n_jobs)


def _validate(task: Task, model: EventModel) -> tuple[EventModel, float]:
    """The model with its best penalty, and its error."""
    assert task.validation is not None
    scores = _score(task, model, task.validation.recordings)
    penalties = _penalties(task, scores)
    paths = (classes_of(_decode(task, model, scores, penalty)) for penalty in penalties)
    errors = np.array([loss(task.validation.truth, path, _FRAME_WEIGHT) for path in paths])
    return _with_penalty(model, penalties[_low_among_best(errors, 0)]), float(errors.min())


def _low_among_best(errors: Floats, slack: float) -> int:
    """Of equally good penalties, one that is clear of the noise but hides no short event."""
    best = np.flatnonzero(errors <= errors.min() + slack)
    return int(best[2 * len(best) // 5])


def _cross_validate(task: Task, method: str, template: HMM) -> float:
    """The share of held-out pieces of events that are given a wrong class, averaged by class."""
    named = np.flatnonzero(task.durations.named).tolist()
    length = task.durations.typical / 4 if allowed_by(template).all() else np.inf
    first, second = task.training.halves()
    errors = []
    for seen, held_out in ((first, second), (second, first)):
        models = _class_models(task, method, template, seen)
        for code in named:
            pieces = [
                piece
                for x in held_out.examples(code)
                for piece in np.array_split(x, int(np.clip(len(x) / length, 1, len(x))))
            ]
            errors.append(np.mean(score_bank(models, pieces, task.n_jobs).argmax(axis=1) != code))
    return float(np.mean(errors))


def _match_durations(task: Task, model: EventModel) -> EventModel:
    """The penalty that finds events as long as the labelled ones, or a steady number of them."""
    if task.penalty is not None:
        return _with_penalty(model, task.penalty)
    sample = task.training.sample(max(_SAMPLE_FRAMES, 100 * task.durations.typical))
    scores = _score(task, model, sample.recordings)
    penalties = _penalties(task, scores)
    paths = [_decode(task, model, scores, penalty) for penalty in penalties]

    missed = np.array([missed_share(sample, path) for path in paths])

    def best(durations: Durations) -> int:
        misfits = count_misfits(paths, durations)
        # A model of one example keeps that example at any price in false events, so the labelled
        # events only choose among penalties whose counts are within twice the best fit.
        is_credible = misfits <= misfits.min() + np.log(2)
        return _low_among_best(np.where(is_credible, misfits + 2 * missed, np.inf), 0.05)

    durations = whole_durations(
        task.durations, sample, task.spread, lambda guess: paths[best(guess)], 1
    )
    return _with_penalty(model, penalties[best(durations)])
