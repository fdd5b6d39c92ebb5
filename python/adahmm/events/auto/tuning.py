"""Chooses how far to trust each kind of evidence, by how well held-out events are then found."""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from adahmm._data.spread import even_positions
from adahmm._support.types import Floats, Spans
from adahmm.events.auto.draft import Draft, Sample
from adahmm.events.decoding.stages import Confidence
from adahmm.events.outcomes import Outcomes, class_weights
from adahmm.events.spans import covering, lengths_of


class Trial:
    """Labelled events that the models behind `sample` did not see, in their context."""

    def __init__(self, sample: Sample, events: Spans, shares: Floats, is_honest: bool) -> None:
        """Each class counts as much as it has `shares` of all frames."""
        self.sample, self._shares, self.is_honest = sample, shares, is_honest
        owners = covering(events, sample.grid.positions)
        self._rows = np.flatnonzero(owners >= 0)
        self._codes = events[owners[self._rows], 2]
        self._events = events[np.unique(owners[self._rows])]
        frames = np.bincount(self._codes, minlength=len(shares)).astype(float) + 1e-9
        by_class = class_weights(shares, frames)
        self._row_weights, weights = by_class[self._codes], by_class[self._events[:, 2]]
        self.n_events = weights.sum() ** 2 / max(np.sum(weights**2), 1e-300)

    @property
    def single_frame_error(self) -> float:
        guesses = self.sample.opinions.closeness[:-2, self._rows].argmax(axis=0)
        return float(np.average(guesses != self._codes, weights=self._row_weights))

    def merit(self, draft: Draft) -> float:
        """Two parts event F1 to one part frame accuracy."""
        found = draft.events_in(self.sample)
        outcomes = Outcomes.of(self._events, found, len(self._shares))
        weights = outcomes.weights(self._shares)
        return float(2 * outcomes.event_f1(weights) + outcomes.frame_accuracy(weights)) / 3

    def confidence(self, draft: Draft) -> Confidence:
        """The powers under which the held-out frames' classes are likeliest."""
        usual = Confidence(*draft.options.confidence)
        if not self.is_honest:
            return usual
        kept = even_positions(len(self._rows), draft.options.calibration_rows)
        rows, codes, weights = self._rows[kept], self._codes[kept], self._row_weights[kept]
        posteriors = np.concatenate([part.posteriors for part in draft.smooth(self.sample, False)])
        logits = usual.logits(posteriors[rows], draft.scores(self.sample)[rows])
        factors = np.exp(logs := np.linspace(-2, 1, 31, dtype=np.float32))
        own = log_softmax(factors[:, None, None] * logits, axis=2)[:, np.arange(len(rows)), codes]
        fits = self.n_events * np.average(own, axis=1, weights=weights)
        best = float(factors[np.argmax(fits - draft.options.confidence_firmness * logs**2)])
        return Confidence(best * usual.posterior_power, best * usual.share_power, usual.floor)


def tune(draft: Draft, trial: Trial, survey: Sample) -> Draft:
    task, options = draft.task, draft.options
    if trial.n_events == 0:
        return draft
    choices = {}
    if draft.place_weight:
        choices["place_weight"] = tuple(
            w for w in options.place_weight if w or not task.use_position
        )
    if task.penalty is not None:
        return _choose(draft, trial, choices)
    choices |= {"observations": options.observations, "boundary_weight": options.boundary_weight}
    return _trust_single_frames(_choose(draft, trial, choices), trial, survey)


def _choose(draft: Draft, trial: Trial, choices: dict[str, tuple[float, ...]]) -> Draft:
    """Moves each number in turn, but only for a gain that chance would seldom give.

    That takes validation data: among held-out labels alone, such a gain is almost never found.
    """
    if draft.task.validation is None or not choices:
        return draft
    best, margin = trial.merit(draft), draft.options.least_gain / np.sqrt(trial.n_events)
    for name, values in choices.items():
        if best + margin >= 1:
            break
        others = [replace(draft, **{name: v}) for v in values if v != getattr(draft, name)]  # type: ignore[arg-type]
        merits = [trial.merit(other) for other in others]
        if others and max(merits) > best + margin:
            best, draft = max(merits), others[int(np.argmax(merits))]
    return draft


def _trust_single_frames(draft: Draft, trial: Trial, survey: Sample) -> Draft:
    """Where frames are clear on their own, even the briefest event can be believed.

    They then say where the class changes, so the windows' blurred opinions may only advise.
    """
    error, options = trial.single_frame_error, draft.options
    if error > options.most_frame_error:
        return draft
    observations = min(draft.observations, draft.lengths.typical / 2)
    bold = replace(draft, frame_weight=1.0, observations=observations)
    if not draft.repeats.any():  # which only a boundary can tell apart
        bold = replace(bold, boundary_weight=draft.boundary_weight / 2)
    # With hardly an error, a small loss comes from the rows being coarser than the frames.
    slack = options.most_loss[error < options.clear_frame_error]
    if (trial.is_honest or error > 0) and trial.merit(bold) < trial.merit(draft) - slack:
        return draft
    (found, expected), (usual, _) = _counts(bold, survey), _counts(draft, survey)
    doubt = 1 / np.sqrt(draft.lengths.counts.sum())  # of the labelled events' mean length
    return bold if found <= (options.most_excess + doubt) * max(expected, usual) else draft


def _counts(draft: Draft, survey: Sample) -> tuple[int, float]:
    """The events that are found, and how many of their classes' mean length would fill as much."""
    spans = draft.events_in(survey)
    expected = np.sum(lengths_of(spans) / draft.lengths.mean[spans[:, 2]])
    return len(spans), float(expected) + len(survey.grid.regions)
