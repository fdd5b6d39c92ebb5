"""The default method. docs/events.md describes each stage."""

import functools
import operator
from dataclasses import replace
from typing import Any

import numpy as np

from adahmm._data.labels import UNKNOWN, frames_to_spans
from adahmm._data.sequences import Sequences
from adahmm._support.types import Floats
from adahmm.events.auto.ensemble import EnsembleTrainer, thin
from adahmm.events.auto.evidence import SENSITIVITY, Setting, make_decoder
from adahmm.events.auto.grid import grid
from adahmm.events.auto.offsets import recording_offsets
from adahmm.events.auto.order_prior import LabelledPlaces, Tally, normalised
from adahmm.events.auto.subsampled import Sketch, choose_windows
from adahmm.events.decoding.decoder import Decoder, Segmentation
from adahmm.events.durations import Durations
from adahmm.events.excerpts import whole_durations
from adahmm.events.model import EventModel
from adahmm.events.scoring import Average, Scorer, Step, Steps, Stretch
from adahmm.events.selection import classes_of, count_events, loss
from adahmm.events.task import Task
from adahmm.events.training import Labelled

_SENSITIVITIES = (1.0, 2.0, 3.0, 4.5, 6.0, 8.0, 12.0, 18.0, 32.0, 64.0, 128.0)
_PLACE_WEIGHT = 4.0
_PLACE_WEIGHTS = (0.0, 2.0, 4.0, 8.0)
_BIAS_SHIFTS = (-1.0, -0.5, 0.0, 0.5, 1.0, 1.5)
_LEAST_GAIN = 1.5  # errors saved on validation data, to leave a setting
_OFFSET_ROUNDS = 2
_ORDER_ITERATIONS = 3
_GUESSED_ROWS = 300  # for each class
_CLAMP = -50.0


def fit_auto(task: Task, bar: Any) -> EventModel:
    return _Fit(task, bar).run()


class _Fit:
    """Works on one row for every `step` frames; the model that it returns decodes every frame."""

    def __init__(self, task: Task, bar: Any) -> None:
        bar.reset(5)
        self.task, self.bar = task, bar
        self.windows, self.step = choose_windows(task)
        self.trainer = EnsembleTrainer(task, self.windows, self.step)
        self.offsets: Floats | None = None
        sketch = functools.partial(Sketch, windows=self.windows, step=self.step, n_jobs=task.n_jobs)
        self.training = sketch(task.training.recordings, task.training.frame_labels())
        self.validation = None
        if task.validation is not None:
            held_out = sketch(task.validation.recordings, task.validation.truth)
            self.validation = held_out if held_out.n_events else None
        bar.update()

    def run(self) -> EventModel:
        task, places = self.task, LabelledPlaces(self.task.training, self.task.n_classes)
        flat, no_bias = normalised(task.grammar), np.zeros(task.n_classes)
        setting = self._learn_frames(
            Setting((), task.durations, flat, np.log(places.ratios()), no_bias)
        )
        self.bar.update()

        setting = self._with_whole_durations(setting)
        # Whether the recordings follow one plan is what decides when validation cannot.
        has_agenda = places.agree_with(self._posteriors(setting))
        if has_agenda if task.use_position is None else task.use_position:
            setting = replace(setting, place_weight=_PLACE_WEIGHT)
        setting = self._tune(replace(setting, sensitivity=self._own_sensitivity(setting)))
        self.bar.update()

        setting = self._with_agenda(setting, has_agenda)
        self.bar.update()

        if (self.validation is not None or has_agenda) and self.training.unlabelled_share > 0.5:
            both = replace(setting, ensembles=(*setting.ensembles, self._self_train(setting)))
            setting = self._choose(setting, both, has_agenda)
        setting = self._tune(setting)
        self.bar.update()
        chosen = {
            "method": "auto",
            "penalty": setting.durations.typical / setting.sensitivity,
            "use_order": setting.grammar is not flat,
            "use_position": setting.place_weight > 0,
            "self_trained": len(setting.ensembles) > 1,
        }
        scorer, decoder = self._scorer(setting, 1), self._decoder(setting, 1)
        return EventModel(scorer, decoder, chosen, self.trainer.converged)

    def _learn_frames(self, setting: Setting) -> Setting:
        """Train the ensemble, and again as decoding reveals each recording's offset."""
        task, rows = self.task, self.training.split(self.training.rows)
        ensemble = self._train(task.training)
        for _ in range(_OFFSET_ROUNDS):
            decoded = self._decode(replace(setting, ensembles=(ensemble,)), self.training)
            self.offsets = recording_offsets(rows, classes_of(decoded), task.n_classes)
            ensemble = self._train(task.training)
        if self.validation is None or task.background is not None:
            self._hold_out_labels(ensemble)
        bias = setting.bias if task.background is None else self._background_bias(ensemble)
        return replace(setting, ensembles=(ensemble,), bias=bias)

    def _with_whole_durations(self, setting: Setting) -> Setting:
        def decode(durations: Durations) -> list[Segmentation]:
            return self._decode(replace(setting, durations=durations), self.training)

        task = self.task
        whole = whole_durations(task.durations, task.training, task.spread, decode, self.step)
        return replace(setting, durations=whole)

    def _with_agenda(self, setting: Setting, has_agenda: bool) -> Setting:
        """Add the places and the order that the decoded recordings show, if they help."""
        task, tally = self.task, self._learn_agenda(setting)
        places = (setting.place_scores + np.log(tally.place_ratios())) / 2
        setting = self._choose(setting, replace(setting, place_scores=places), has_agenda)
        ordered = replace(setting, grammar=tally.grammar(task.grammar))
        if task.use_order is not None:
            return ordered if task.use_order else setting
        return self._choose(setting, ordered, has_agenda or self.training.is_well_labelled)

    def _train(self, labels: Labelled) -> Step:
        return self.trainer.train(self.trainer.examples(labels, self.offsets))

    def _scorer(self, setting: Setting, step: int) -> Scorer:
        opinions = Average(list(setting.ensembles))
        return Scorer(self.windows, Steps([opinions, setting.weighing(step)]))

    def _decoder(self, setting: Setting, step: int) -> Decoder:
        return make_decoder(
            setting.durations, setting.grammar, setting.sensitivity, step, self.step
        )

    def _decode(self, setting: Setting, sketch: Sketch) -> list[Segmentation]:
        scores = sketch.evidence(setting.ensembles, setting.weighing(self.step))
        return self._decoder(setting, self.step).decode(scores, self.task.n_jobs)

    def _clamped(self, setting: Setting) -> list[Floats]:
        """The training recordings' evidence, with the labels overruling it."""
        scores = self.training.evidence(setting.ensembles, setting.weighing(self.step))
        classes = np.arange(self.task.n_classes)
        return [
            np.where(labels[:, None] == UNKNOWN, matrix, _CLAMP * (labels[:, None] != classes))
            for matrix, labels in zip(scores, self.training.labels, strict=True)
        ]

    def _posteriors(self, setting: Setting) -> list[Floats]:
        return self._decoder(setting, self.step).posteriors(
            self._clamped(setting), self.task.n_jobs
        )

    def _hold_out_labels(self, ensemble: Step) -> None:
        """Score the labelled frames with ensembles that never saw them."""
        first, second = self.task.training.halves()
        for seen, held_out in ((first, second), (second, first)):
            stranger = self._train(seen)
            self.training.substitute(ensemble, stranger, held_out.frame_labels())

    def _background_bias(self, ensemble: Step) -> Floats:
        """Put each class's threshold between its held-out frames and the usual frame."""
        opinions = self.training.opinions(ensemble)
        margins = opinions - opinions[:, ~self.task.durations.named]
        labels = np.concatenate(self.training.labels)
        bias = np.zeros(self.task.n_classes)
        for code in np.intersect1d(np.flatnonzero(self.task.durations.named), labels):
            own = margins[labels == code, code]
            usual = np.median(margins[margins[:, code] <= np.quantile(own, 0.1), code])
            # Half of an event is more like its other half than other events will be.
            share = 0.5 if len(self.task.training.examples(code)) > 1 else 0.3
            bias[code] = max(-(share * np.median(own) + (1 - share) * usual), 0)
        return bias

    def _own_sensitivity(self, setting: Setting) -> float:
        """The user's, or else what the training recordings call for."""
        if self.task.penalty is not None:
            return setting.durations.typical / max(self.task.penalty, 1e-3)
        sketches = [self.training] + ([] if self.validation is None else [self.validation])
        sensitivity = min(self._steady_sensitivity(setting, sketch) for sketch in sketches)
        if self.validation is not None or not self.training.is_well_labelled:
            return sensitivity
        options = [replace(setting, sensitivity=value) for value in _SENSITIVITIES]
        current = replace(setting, sensitivity=sensitivity)
        return self._best(current, options, self.training).sensitivity

    def _steady_sensitivity(self, setting: Setting, sketch: Sketch) -> float:
        """If four times a sensitivity finds no more events, the evidence is clean enough for it."""
        values = [SENSITIVITY * 2**power for power in range(6)]
        paths = (self._decode(replace(setting, sensitivity=value), sketch) for value in values)
        counts = np.array([count_events(path, setting.durations) for path in paths])
        return values[np.flatnonzero(counts[2:] <= 1.03 * counts[:-2]).max(initial=0)]

    def _best(self, current: Setting, options: list[Setting], sketch: Sketch) -> Setting:
        errors = [
            loss(sketch.labels, classes_of(self._decode(s, sketch)), 1.0)
            for s in (current, *options)
        ]
        errors[0] -= _LEAST_GAIN / sketch.n_events
        return (current, *options)[int(np.argmin(errors))]

    def _choose(self, plain: Setting, richer: Setting, prefer_richer: bool) -> Setting:
        preferred, other = (richer, plain) if prefer_richer else (plain, richer)
        return (
            preferred
            if self.validation is None
            else self._best(preferred, [other], self.validation)
        )

    def _tune(self, setting: Setting) -> Setting:
        """Let validation move each number in turn."""
        if self.validation is None:
            return setting
        task = self.task
        choices = {
            "bias_shift": () if task.background is None else _BIAS_SHIFTS,
            "sensitivity": _SENSITIVITIES if task.penalty is None else (),
            "place_weight": [w for w in _PLACE_WEIGHTS if task.use_position in (None, w > 0)],
        }
        for name, values in choices.items():
            options = [replace(setting, **{name: value}) for value in values]  # type: ignore[arg-type]
            setting = self._best(setting, options, self.validation)
        return setting

    def _learn_agenda(self, setting: Setting) -> Tally:
        """EM over the joined model for the bigram alone, with the labels clamped."""
        task, scores = self.task, self._clamped(setting)
        scorer = self._scorer(setting, self.step)
        for _ in range(_ORDER_ITERATIONS):
            decoder = self._decoder(setting, self.step)
            tallies = [Tally.of(*decoder.expected_counts(matrix, task.n_jobs)) for matrix in scores]
            if task.pool is not None:
                count = functools.partial(_tally_part, scorer, decoder, self.step, task.n_jobs)
                tallies += task.pool.map(count)
            tally = functools.reduce(operator.add, tallies)
            setting = replace(setting, grammar=tally.grammar(task.grammar))
        return tally

    def _self_train(self, setting: Setting) -> Step:
        """An ensemble that also learns from the surer half of each class's decoded frames."""
        posteriors = np.concatenate(self._posteriors(setting))
        guesses, sureness = posteriors.argmax(axis=1), posteriors.max(axis=1)
        guesses[np.concatenate(self.training.labels) != UNKNOWN] = UNKNOWN
        for code in np.setdiff1d(guesses, UNKNOWN):
            mine = guesses == code
            guesses[mine & (sureness < np.median(sureness[mine]))] = UNKNOWN
        runs = frames_to_spans(guesses)
        examples = []
        for code, labelled in enumerate(self.trainer.examples(self.task.training, self.offsets)):
            pieces = [self.training.rows[start:stop] for start, stop, _ in runs[runs[:, 2] == code]]
            examples.append(labelled + (thin(pieces, _GUESSED_ROWS) if pieces else []))
        return self.trainer.train(examples)


def _tally_part(
    scorer: Scorer,
    decoder: Decoder,
    step: int,
    n_jobs: int | None,
    part: Sequences,
    _: None,
) -> Tally:
    scores = scorer.score([Stretch.of(x, grid(0, len(x), step)) for x in part], n_jobs)
    tallies = (Tally.of(*decoder.expected_counts(matrix, n_jobs)) for matrix in scores)
    return functools.reduce(operator.add, tallies)
