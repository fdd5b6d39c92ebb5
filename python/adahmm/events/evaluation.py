"""What to expect on new recordings, from a few labels alone."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.base import clone

from adahmm._data.clocks import without
from adahmm._data.complete import evident_pauses
from adahmm._data.event import Event
from adahmm._data.scaling import Standardiser
from adahmm._data.spans import UNKNOWN, Spans
from adahmm._support.estimator import make_rng
from adahmm._support.types import Floats, Integers
from adahmm.events.arguments import paper_methods
from adahmm.events.data.folds import Folds
from adahmm.events.data.labelled import given_for, read_for, read_training, with_gaps_filled
from adahmm.events.data.timeline import Timeline
from adahmm.events.detector import EventDetector
from adahmm.events.detector_evaluation import evaluate_detector
from adahmm.events.estimates import Estimate, Evaluation, arcsine, interval, neediest
from adahmm.events.outcomes import Outcomes
from adahmm.events.recognizer import EventRecognizer

if TYPE_CHECKING:
    from pandas import DataFrame

_N_FOLDS = 4
_N_DRAWS = 2000
_SAMPLED_EVENTS = 150  # that each fold's model decodes, to see how common the classes are
_MOST_EVENTS = 2000  # that are judged; more would hardly narrow an interval
# A standard error of arcsin(sqrt(fraction)), whose variance is the same at any size.
_CONFIDENCE_ERROR = 0.08  # of the mean calibrated confidence, as a guess at the accuracy


def evaluate(
    recognizer: EventRecognizer | EventDetector,
    X: Any,
    y: Any,
    *,
    complete: Any = None,
    lengths: Any = None,
) -> Evaluation:
    """Estimate how well `recognizer` will do on new recordings once it is fitted on `X` and `y`.

    The arguments are those of its `fit`. Copies are fitted, tuning and all, with a quarter of the
    labels hidden in turn; each class then counts as much as the unlabelled data shows it to occur.
    It takes an `EventDetector` too.
    """
    if isinstance(recognizer, EventDetector):
        return evaluate_detector(recognizer, X, y, complete, lengths)
    run = _CrossValidation(recognizer, X, y, complete, lengths)
    return _summarise(run, run.held_out_results())


class _HeldOut(NamedTuple):
    outcomes: Outcomes
    units: Integers  # the recording, or else the fold, of each event
    shares: Floats  # (classes,) of all frames
    beliefs: Floats  # (true, predicted) shares of the frames, as the confidences imply
    uncovered: float
    has_edges: bool  # whether the labels are whole events


class _CrossValidation:
    def __init__(
        self, recognizer: EventRecognizer, X: Any, y: Any, complete: Any, lengths: Any
    ) -> None:
        if not isinstance(recognizer, EventRecognizer):
            raise ValueError(f"recognizer must be an EventRecognizer, not {recognizer!r}")
        self._recognizer, self.rng = recognizer, make_rng(recognizer.random_state or 0)
        self._X, self._lengths = list(X) if isinstance(X, Iterator) else X, lengths
        self._recordings = recordings = read_for(recognizer.hmm, self._X, lengths)[2]
        training, self.classes = read_training(y, recordings, recognizer.background)
        name = recognizer.background
        self.background = None if name is None else self.classes.index(name)
        has_labels = [labels is not None for labels in given_for(y, recordings)]
        if (
            complete is None
            and name is not None
            and not any(self.background in t.codes for t in training.spans)
        ):
            complete = evident_pauses(training.spans)
        spans, self._is_complete = with_gaps_filled(
            training.spans, recordings, self.background, complete, has_labels
        )
        self._timeline = Timeline.of(training.recordings, Standardiser.of(recordings))
        self.events = self._timeline.table(spans)
        frames = np.bincount(self.events.codes, self.events.lengths, len(self.classes))
        self.labelled = frames / self._timeline.bounds.lengths.sum()
        self.is_calibrated = not paper_methods(recognizer.method, recognizer.hmm)
        self._owners = self._timeline.recording_of(self.events.starts)
        self.held_out = "recordings" if len(np.unique(self._owners)) >= 3 else "events"
        folds = Folds.of(self._timeline, self.events, _N_FOLDS)
        self._folds, self._is_hidden = folds.fold, folds.is_hidden
        if not self._is_hidden[self.events.codes != self.background].any():
            raise ValueError(
                "y has too few labels to hold any out: label a second event of some class, "
                "at best in another recording"
            )

    def held_out_results(self) -> _HeldOut:
        size = len(self.classes)
        is_judged = self._is_hidden & (
            self.rng.random(len(self.events)) * self._is_hidden.sum() < _MOST_EVENTS
        )
        parts, beliefs, covered, are_pieces = [], np.zeros((size, size)), [], []
        for fold in np.unique(self._folds[is_judged]):
            is_hidden = self._is_hidden & (self._folds == fold)
            fitted = self._fit(self.events[~is_hidden])
            hidden = self.events[is_hidden & is_judged]
            scale = max(fitted.settings_.get("event_length", 0), np.median(self.events.lengths))
            n_frames = int(_SAMPLED_EVENTS * scale)
            sample = self._timeline.bounds.sample(n_frames, n_frames // 4 + 1, self.rng)
            regions = Spans.concatenate(
                [self._timeline.around(hidden, int(2 * scale)), sample]
            ).merged()
            found, confusions, share = self._decode(fitted, regions, sample)
            covered.append(share)
            are_pieces.append(not fitted.model_.knows_edges)
            has_data = found.frames_by_class(size, hidden).any(axis=1)
            if has_data.any():
                rows = np.flatnonzero(is_hidden & is_judged)[has_data]
                parts.append((rows, Outcomes.of(hidden[has_data], found, size)))
            beliefs += confusions / confusions.sum()
        if not parts:
            raise ValueError("y has too few labels to hold any out: X is missing where they lie")
        rows = np.concatenate([rows for rows, _ in parts])
        fields = zip(*(vars(outcomes).values() for _, outcomes in parts), strict=True)
        outcomes = Outcomes(*map(np.concatenate, fields))
        shares = self.labelled + (1 - self.labelled.sum()) * beliefs.sum(axis=1) / beliefs.sum()
        units = self._owners[rows] if self.held_out == "recordings" else self._folds[rows]
        uncovered = float((1 - self.labelled.sum()) * (1 - np.mean(covered)))
        has_edges = bool(np.mean(are_pieces) <= 0.5 and np.mean(self.events.lengths == 1) <= 0.9)
        return _HeldOut(outcomes, units, shares, beliefs / beliefs.sum(), uncovered, has_edges)

    def _fit(self, events: Spans) -> EventRecognizer:
        owners, local = self._timeline.local(events)
        y: list[list[Event]] = [[] for _ in self._timeline.recordings]
        for index, (start, stop, code) in zip(owners.tolist(), local, strict=True):
            y[index].append(Event(start, stop, self.classes[code]))
        # Gaps are labels by now, but `fit` must know that they are complete.
        complete = None
        if self._is_complete:
            complete = [
                [(e.start, e.stop) for e in own if e.label == self._recognizer.background]
                for own in y
            ]
            y = [[e for e in own if e.label != self._recognizer.background] for own in y]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "ignoring the columns")  # `fit` itself says so
            return clone(self._recognizer).fit(self._X, y, complete=complete, lengths=self._lengths)

    def _decode(
        self, fitted: EventRecognizer, regions: Spans, sample: Spans
    ) -> tuple[Spans, Floats, float]:
        """The events in `regions`; and for `sample`, the (probable, predicted) frames and the share
        that the labels cover."""
        size, model = len(self.classes), fitted.model_
        owners, local = self._timeline.local(regions)
        recordings = without(fitted.ignored_columns_, self._recordings)
        indices, rows = np.unique(owners, return_inverse=True)
        wholes = model.scorer.prepare([recordings[index] for index in indices], fitted.n_jobs)
        stretches = [
            wholes[row].at(np.arange(a, b)) for row, (a, b, _) in zip(rows, local, strict=True)
        ]
        results = model.decode_stretches(stretches, fitted.n_jobs)
        confusions, uncovered = np.full((size, size), 1e-9), 0.0
        for (start, stop, _), result in zip(regions, results, strict=True):
            counts = (sample.covering(np.arange(start, stop)) >= 0) & (result.codes != UNKNOWN)
            np.add.at(confusions.T, result.codes[counts], result.posteriors[counts])
            uncovered += 0 if result.covered is None else np.sum(1 - result.covered[counts])
        found = Spans.concatenate([result.spans for result in results], regions.starts)
        return found.without(UNKNOWN), confusions, 1 - uncovered / confusions.sum()


def _summarise(run: _CrossValidation, results: _HeldOut) -> Evaluation:
    outcomes, units, shares, beliefs, uncovered, has_edges = results
    rng, size = run.rng, len(shares)
    counts = np.bincount(outcomes.codes, minlength=size)
    # A class with nothing to hold out is judged, unsurely, by the recogniser's confidence.
    unjudged = shares * (counts == 0)
    taken_for = beliefs / beliefs.sum(axis=1, keepdims=True)
    sureness = taken_for.diagonal()
    weights = outcomes.weights(shares)

    # A Bayesian bootstrap of the recordings and of their events, with log-normal class shares.
    units = np.unique(units, return_inverse=True)[1]
    draws = rng.exponential(size=(_N_DRAWS, units.max() + 1))[:, units]
    draws *= rng.exponential(size=draws.shape)
    drawn = outcomes.weights(shares * rng.lognormal(0, 0.3, (_N_DRAWS, size)), draws)
    guesses = rng.beta(1e-3 + 4 * sureness, 4.001 - 4 * sureness, (_N_DRAWS, size))

    def accuracy(weights: Floats, guesses: Floats) -> Floats:
        return (1 - unjudged.sum()) * outcomes.frame_accuracy(weights) + np.sum(
            guesses * unjudged, axis=-1
        )

    n_events, n_units = len(outcomes.codes), int(units.max()) + 1
    held_out = (1 - uncovered) * float(accuracy(weights, sureness))
    variance = _variance(accuracy(drawn, guesses), n_events)
    # The confidences speak for all the recordings, and the labels for a few. Each counts by its
    # precision, and the confidences lose theirs as far as the labels contradict them.
    gap = arcsine(beliefs.trace()) - arcsine(held_out)
    trust = variance / (variance + max(_CONFIDENCE_ERROR**2, gap**2 / 2 - variance))
    trust *= run.is_calibrated * (1 - run.labelled.sum())
    blended = held_out + trust * (beliefs.trace() - held_out)
    frames = interval(blended, (1 - trust) * variance, n_units, uncovered)
    f1 = interval(
        (1 - uncovered) * float(outcomes.event_f1(weights, run.background)),
        _variance(outcomes.event_f1(drawn, run.background), n_events),
        n_units,
        uncovered,
    )
    weights = weights * (1 - unjudged.sum()) * (1 - trust) * (1 - uncovered)
    guessed = (1 - uncovered) * unjudged[:, None] * taken_for
    guessed += uncovered * shares[:, None] * (1 - np.eye(size)) / (size - 1)
    implied = trust * beliefs + (1 - trust) * guessed
    by_class, confusions = _tables(run, outcomes, weights, shares, implied)
    if not has_edges:
        f1 = Estimate(np.nan, np.nan, np.nan)
        by_class[["event_precision", "event_recall", "event_f1"]] = np.nan
    needy = neediest(by_class, run.background)
    return Evaluation(frames, f1, by_class, confusions, needy, run.held_out, uncovered)


def _variance(draws: Floats, n_events: int) -> float:
    # Resampling cannot show a mistake that never happened, so the count of events sets a floor.
    return float(max(arcsine(draws).var(), 1 / (4 * n_events)))


def _tables(
    run: _CrossValidation, outcomes: Outcomes, weights: Floats, shares: Floats, implied: Floats
) -> tuple["DataFrame", "DataFrame"]:
    import pandas as pd

    size = len(shares)
    members = np.eye(size)[outcomes.codes] * weights[:, None]
    frames = np.einsum("nk,nj->kj", members, outcomes.frames) + implied
    hits = np.einsum("nk,n->k", members, outcomes.is_hit)
    n_found = np.maximum(np.einsum("n,nk->k", weights, outcomes.hosted), hits)
    index = pd.Index(run.classes, name="label", tupleize_cols=False)
    table = pd.DataFrame(
        {"labels": np.bincount(run.events.codes, minlength=size), "share": shares}, index
    )
    totals = {
        "frame": (frames.diagonal(), frames.sum(axis=1), frames.sum(axis=0)),
        "event": (hits, members.sum(axis=0), n_found),
    }
    for unit, (right, n_true, n_predicted) in totals.items():
        is_known = members.any(axis=0) & ((unit == "frame") | (np.arange(size) != run.background))
        right = np.where(is_known, right, np.nan)
        with np.errstate(invalid="ignore", divide="ignore"):
            table[f"{unit}_precision"], table[f"{unit}_recall"] = (
                right / n_predicted,
                right / n_true,
            )
            table[f"{unit}_f1"] = 2 * right / (n_true + n_predicted)
    return table, pd.DataFrame(frames, index.rename("true"), index.rename("predicted"))
