"""Turns the recognisers of format 1 into those of format 2, as plain data."""

from typing import Any

import numpy as np

from adahmm.storage.kinds import Fields, Record
from adahmm.storage.migrations import MIGRATIONS


def _part(kind: str, **fields: Any) -> Record:
    return Record(f"scoring.{kind}", fields)


def _steps(*steps: Record) -> Record:
    return _part("Steps", steps=list(steps))


def _average(members: list[Record], weights: list[float] | None = None) -> Record:
    return _part("Average", members=members, weights=weights)


def _standardise(centre: Any, scale: Any) -> Record:
    return _part("Standardise", centre=centre, scale=scale)


def _scores_of(model: Record) -> Record:
    return _part("StateScores", models=[model], least_score=None)


_TEMPERED = _part("Softmax", temperature=4.0)


def _state_scorer(old: Fields) -> Record:
    scores = _part("StateScores", models=old["models"], least_score=old["least_score"])
    return _part("Scorer", windows=None, step=scores)


def _views(old: Fields) -> Record:
    scaling = {"centre": old["centre"], "scale": old["scale"], "limit": old["limits"]}
    return _part(
        "Windows",
        scaling=Record("Standardiser", scaling),
        linear_range=4.0,
        features=tuple(range(len(old["centre"]))),
        contrasts=(),
        summaries=old["windows"],
        slope_gain=2.0,
        least_variance=1e-3,
    )


def _forest(old: Fields) -> Record:
    """Renumbers the nodes: the roots first, and then the two children of each node side by side."""
    feature, left, right = old["nodes"].T
    is_inner, n_trees = feature >= 0, len(old["roots"])
    child = np.where(is_inner, n_trees + 2 * (np.cumsum(is_inner) - 1), ~left)
    table = np.column_stack([feature.clip(0), child, old["thresholds"].view(np.int32)])
    order = np.append(old["roots"], np.column_stack([left, right])[is_inner])
    nodes = table[order].astype(np.int32)
    return _part("Trees", nodes=nodes, roots=np.arange(n_trees), n_classes=old["n_classes"])


def _adapted_banks(old: Fields) -> Record:
    by_class = _part("LogSumGroups", n_groups=old["n_classes"])
    votes = [_steps(_scores_of(bank), by_class, _TEMPERED) for bank in old["banks"]]
    start, stop = old["columns"]
    return _steps(_part("Columns", start=start, stop=stop), _average(votes))


def _discriminant(old: Fields) -> Record:
    width = old["gaussians"].fields["n_features_in_"]
    steps = [_part("Columns", start=0, stop=width), _scores_of(old["gaussians"])]
    if (freedom := old["degrees_of_freedom"]) is not None:
        # Student's t is peak - power * log(1 + 2 * (peak - Gaussian score) / freedom).
        peaks, power = old["peaks"], (width + freedom) / 2
        steps += [_standardise(peaks, -freedom / 2), _part("Log", offset=1.0)]
        steps += [_standardise(peaks / power, -1 / power)]
    return _steps(*steps, _TEMPERED)


def _ensemble(old: Fields) -> Record:
    banks, (others, weights) = old["banks"], zip(*old["others"], strict=True)
    log = _part("Log", offset=0.01)
    return _part(
        "FillMissing",
        tolerant=_average([_steps(member, log) for member in banks]),
        guess=_steps(
            _part("Softmax", temperature=1 / len(banks)),
            _part("Linear", weights=old["class_means"], bias=0.0),
        ),
        strict=_average([_steps(member, log) for member in others], list(weights)),
        strict_weight=sum(weights) / len(banks),
    )


def _weighing(old: Fields) -> Record:
    frame_weight = _steps(
        _part("Softmax", temperature=1.0),
        _part("Linear", weights=old["frame_weights"][:, None], bias=0.0),
    )
    return _steps(
        _standardise(-old["bias"], 1.0),
        _part("Gate", weight=frame_weight),
        _part("PlacePrior", scores=old["place_scores"]),
    )


def _ensemble_scorer(old: Fields) -> Record:
    step = _steps(_average(old["ensembles"]), old["weighing"])
    return _part("Scorer", windows=old["views"], step=step)


def _decoder(old: Fields) -> Record:
    numbers = {"posterior_penalty_cap": 4.0, "unfinished_weight": 0.02, "repair_cost": 1e-3}
    return Record("Decoder", old | numbers)


MIGRATIONS[1] |= {
    "AdaptedBanks": _adapted_banks,
    "Decoder": _decoder,
    "Discriminant": _discriminant,
    "Ensemble": _ensemble,
    "EnsembleScorer": _ensemble_scorer,
    "EventModel": lambda old: Record("EventModel", old | {"gaps": None, "block": 2**16}),
    "Forest": _forest,
    "StateScorer": _state_scorer,
    "Views": _views,
    "Weighing": _weighing,
}
