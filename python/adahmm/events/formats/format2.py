"""Turns the recognisers of format 2 into those of format 3, as plain data.

Format 2 had two kinds of scorer, and kept each classifier's prior and weight in the fusion.
"""

from adahmm.storage.kinds import Fields, Record
from adahmm.storage.migrations import MIGRATIONS


def _scorer(old: Fields) -> Record:
    """A frame model."""
    windows, step = old["windows"], old["step"]
    if windows is None and step.kind == "scoring.Average":
        chains = [member.fields["steps"] for member in step.fields["members"]]
        _, by_class, softmax = chains[0]
        banks = [scores.fields["models"][0] for scores, _, _ in chains]
        fields = {"banks": banks, "n_classes": by_class.fields["n_groups"], **softmax.fields}
        fields["weight"] = 1.0
        return Record("scoring.HMMClassifiers", fields)
    if windows is not None and windows.kind == "scoring.Windows":
        return Record("format1.Ensemble", old)
    lagged = {"scores": step, "reach": 0} if windows is None else windows.fields
    scores = lagged["scores"].fields
    fields = {"hmms": scores["models"], "least_score": scores["least_score"]}
    return Record("scoring.HMMStates", fields | {"reach": lagged["reach"]})


def _evidence(old: Fields) -> Record:
    readout, pooling = old["readout"].fields, old["pooling"].fields
    # Each was the wanted prior over the classifier's own, which is flat for all but the trees.
    for_trees, prior, _ = pooling["priors"].astype(float)
    (class_trees, boundary_trees), weights = readout["forests"], pooling["weights"]
    linear = {name: readout[name] for name in ("weights", "absent", "bias")}
    classifiers = {
        "windows": readout["windows"],
        "class_trees": class_trees,
        "class_trees_prior": prior / for_trees,
        "class_trees_weight": weights[0],
        "boundary_trees": boundary_trees,
        "discriminant": Record("scoring.LinearModel", linear),
        "discriminant_weight": weights[1],
        "inverse_temperature": pooling["temper"],
        "coverage": None,
        "class_shares": None,
    }
    kept = "phase_", "boundary_", "least_trust"
    fusion = {name: value for name, value in pooling.items() if name.startswith(kept)} | {
        "prior": prior,
        "probability_floor": pooling["least_probability"],
        "acoustic_scales": pooling["class_weights"],
        "likelihood_weight": pooling["frame_weight"],
        "likelihood_floor": pooling["least_frame_score"],
        "novel_scores": pooling["fallback"],
    }
    models = [Record("scoring.WindowClassifiers", classifiers), old["prototypes"], *old["others"]]
    fields = {"models": models, "fusion": Record("scoring.LogLinearFusion", fusion)}
    fields |= {"offsets": old["offsets"], "position_prior": old["places"], "stride": old["stride"]}
    return Record("scoring.FrameScorer", fields)


def _event_model(old: Fields) -> Record:
    if (scorer := old["scorer"]).kind != "scoring.FrameScorer":
        plain = {"fusion": None, "offsets": None, "position_prior": None, "stride": 1}
        scorer = Record("scoring.FrameScorer", {"models": [scorer], **plain})
    return Record("EventModel", old | {"scorer": scorer})


def _decoder(old: Fields) -> Record:
    fields = {name: old[name] for name in old if name not in ("utility", "repair_cost")}
    if (utility := old["utility"]) is None:
        return Record("Decoder", fields)
    own = {"frame_utilities": utility.fields["frame"], "switch_costs": utility.fields["switch"]}
    return Record("format1.UtilityChain", fields | own)


def _stages(old: Fields) -> Record:
    tables = zip(("entry", "stay", "advance", "exit"), old["tables"], strict=True)
    return Record("decoding.Stages", {"phases": old["phases"], **dict(tables)})


def _steps(old: Fields) -> Record:
    steps = [
        Record("format1.Votes", {"trees": step}) if step.kind == "scoring.Trees" else step
        for step in old["steps"]
    ]
    return Record("scoring.Steps", {"steps": steps})


MIGRATIONS[2] |= {
    "Decoder": _decoder,
    "EventModel": _event_model,
    "decoding.Stages": _stages,
    "scoring.Evidence": _evidence,
    "scoring.Scorer": _scorer,
    "scoring.Steps": _steps,
}
