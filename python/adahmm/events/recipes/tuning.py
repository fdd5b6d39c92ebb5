"""Chooses how far to trust each kind of evidence, by how well held-out events are then found."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from adahmm._data.spread import even_positions
from adahmm.events.data.timeline import Grid, Timeline
from adahmm.events.decoding.stages import Confidence
from adahmm.events.outcomes import Outcomes, class_weights
from adahmm.events.recipes.candidate import Candidate, ScoredGrid
from adahmm.events.recipes.training_data import TrainingData
from adahmm.events.scoring.offsets import without_offsets
from adahmm.metrics.segmentations import action_error_rate


class HeldOutEvents:
    """Events that the frame models did not see, in their context.

    They are the validation data's if there is any, and else the labels, each judged by the models
    of its fold. Each class counts as much as it has of all frames.
    """

    def __init__(self, data: TrainingData, candidate: Candidate) -> None:
        validation, models, durations = (
            data.task.validation,
            candidate.frame_models,
            candidate.durations,
        )
        is_given, timeline = ~models.is_guessed, data.timeline
        events, is_hidden = models.folds.events[is_given], models.folds.is_hidden[is_given]
        # With too few labels to hide some, they are judged by models that saw them.
        self.are_unseen = validation is not None or bool(is_hidden.sum() > data.task.n_classes)
        if validation is not None:
            timeline = without_offsets(
                Timeline.of(validation.recordings, timeline.scaling), data.offsets
            )
            events = timeline.table(validation.spans)
        elif self.are_unseen:
            events = events[is_hidden]
        n_frames = data.options.held_out_rows * candidate.step
        longest = max(n_frames // 16, int(8 * durations.mean.max()))
        regions = timeline.around(events, int(1.5 * durations.typical) + 1)
        grid = Grid(regions.sample(n_frames, longest, data.rng), candidate.step)
        at, is_new, profiles = grid.positions, validation is not None, candidate.profiles
        outputs = models.outputs(at, timeline) if is_new else models.held_out(at)
        log_ratios = None if profiles is None else np.log(profiles.at(timeline, at, is_new))
        self._scored, self._shares = ScoredGrid(grid, outputs, log_ratios), candidate.decoded_shares

        owners = events.covering(at)
        self._rows = np.flatnonzero(owners >= 0)
        self._codes = events.codes[owners[self._rows]]
        self._events = events[np.unique(owners[self._rows])]
        frames = np.bincount(self._codes, minlength=len(self._shares)).astype(float) + 1e-9
        by_class = class_weights(self._shares, frames)
        self._row_weights, weights = by_class[self._codes], by_class[self._events.codes]
        self.effective_count = weights.sum() ** 2 / max(np.sum(weights**2), 1e-300)  # Kish's

    def objective(self, candidate: Candidate) -> float:
        """The mean of event F1, frame accuracy and 1 less the action error rate."""
        found = candidate.events_in(self._scored)
        outcomes = Outcomes.of(self._events, found, len(self._shares))
        weights = outcomes.weights(self._shares)
        taken_for = found.codes[found.covering(self._scored.grid.positions[self._rows])]
        edits = action_error_rate(self._codes, taken_for)
        return float(outcomes.event_f1(weights) + outcomes.frame_accuracy(weights) + 1 - edits) / 3

    def with_their_rate(self, candidate: Candidate) -> Candidate:
        """Moves the boundary credit toward finding as many events as these are.

        Only labels in a row show a fair rate, so they set the step. A nat adds a sixth or so.
        """
        fair = np.sum(self._events.pauses == 0)
        trust = fair / (fair + candidate.options.fair_events * len(self._shares))
        if not self.are_unseen or trust < 0.2:
            return candidate
        n_found = np.sum(self._events.covering(candidate.events_in(self._scored).middles) >= 0)
        step = np.clip(4 * np.log((len(self._events) + 1) / (n_found + 1)), -2, 2)
        return replace(candidate, boundary_credit=candidate.boundary_credit + trust * float(step))

    def calibrate(self, candidate: Candidate) -> Confidence:
        """Temperature scaling of the usual powers, with a Gaussian prior on the factor's log."""
        options = candidate.options
        usual = Confidence(*options.confidence)
        if not self.are_unseen:
            return usual
        kept = even_positions(len(self._rows), options.calibration_rows)
        rows, codes, weights = self._rows[kept], self._codes[kept], self._row_weights[kept]
        scores = candidate.scores(self._scored)
        found = candidate.smooth(scores, self._scored.grid)
        posteriors = np.concatenate([region.posteriors for region in found])
        logits = usual.logits(posteriors[rows], scores[rows])
        factors = np.exp(logs := np.linspace(-2, 1, 31, dtype=np.float32))
        own = softmax(factors[:, None, None] * logits, axis=2)[:, np.arange(len(rows)), codes]
        own = np.log(
            scores.covered[rows] * (own - 1 / logits.shape[1]) + 1 / logits.shape[1] + 1e-6
        )
        fits = self.effective_count * np.average(own, axis=1, weights=weights)
        best = float(factors[np.argmax(fits - options.confidence_firmness * logs**2)])
        # Guessed events come from a model that saw the held-out labels, which flatters those.
        best *= 1 - float(candidate.frame_models.is_guessed.mean()) / 4
        return Confidence(best * usual.posterior_power, best * usual.frame_power, usual.floor)


def tune(candidate: Candidate, held_out: HeldOutEvents) -> Candidate:
    """One round of coordinate ascent, which moves only for a gain that chance would seldom give.

    The acoustic scale comes first, so a `penalty` that was reported gives the same model again.
    """
    task, options, choices = candidate.task, candidate.options, {}
    if task.penalty is None:
        choices["acoustic_scale"] = options.acoustic_scale
    else:
        scale = candidate.durations.typical / max(task.penalty, 1e-3)
        candidate = replace(candidate, acoustic_scale=round(scale, 9) or scale)
    # Among held-out labels alone, other weights almost never bring a clear gain.
    if task.validation is None or held_out.effective_count == 0:
        return candidate
    choices["boundary_weight"] = options.boundary_weight
    if candidate.position_weight:
        weights = options.position_weight
        choices["position_weight"] = tuple(w for w in weights if w or not task.use_position)
    best = held_out.objective(candidate)
    margin = options.least_gain / np.sqrt(held_out.effective_count)
    for name, values in choices.items():
        for value in values if best + margin < 1 else ():
            changes: dict[str, Any] = {name: value}
            other = replace(candidate, **changes)
            if value != values[0] and (objective := held_out.objective(other)) > best + margin:
                best, candidate = objective, other
    return candidate
