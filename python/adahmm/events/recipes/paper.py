"""The methods of Zhang, Gatica-Perez and Bengio (2005): adapted, supervised and hybrid.

Each class has an HMM. Their states are the frame model, and their transitions the event chain.
"""

from typing import Any

import numpy as np
from sklearn.base import clone

from adahmm._support.progress import Progress
from adahmm._support.types import Recording
from adahmm.events.data.general_models import has_direction
from adahmm.events.data.labelled import Labelled
from adahmm.events.decoding.general import EventStates, GeneralChain
from adahmm.events.frame_models.adaptation import adapt_to
from adahmm.events.frame_models.hmms import HMMStates
from adahmm.events.model import EventModel
from adahmm.events.recipes.penalty import penalised_by_durations, penalised_on_validation
from adahmm.events.scoring.scorer import FrameScorer
from adahmm.events.task import Task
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
_OUTLIER_NATS = 1000  # for each feature
_STRAY_SHARE = 0.2  # of the frames that the average Gaussian gets


def fit_paper(task: Task, methods: list[str], bar: Progress) -> EventModel:
    """The best model of any of `methods` and of any size."""
    templates = task.templates(SIZES, _VARIANCE_FLOOR, _TOLERANCE)
    bar.reset(len(methods) * len(templates))
    tried: list[tuple[float, str, HMM, EventModel | None]] = []
    for method in methods:
        errors: list[float] = []
        for template in templates:
            model, error = None, 0.0
            if task.validation is not None:
                model, error = penalised_on_validation(task, _build(task, method, template))
            elif len(methods) * len(templates) > 1:
                error = _cross_validate(task, method, template) + _SIZE_COST * len(errors)
            tried.append((error, method, template, model))
            errors.append(error)
            bar.update()
            if task.sizes is None and len(errors) - np.argmin(errors) > _PATIENCE:
                break
    _, method, template, model = min(tried, key=lambda entry: entry[0])
    return model or penalised_by_durations(task, _build(task, method, template))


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
    scorer = FrameScorer([HMMStates(models, least_score, family_of(template).reads.lags)])
    return EventModel(scorer, GeneralChain(parts, task.grammar), settings, converged)


def _cross_validate(task: Task, method: str, template: HMM) -> float:
    """The share of held-out pieces of events that are given a wrong class, averaged by class."""
    named = np.flatnonzero(task.is_named).tolist()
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
