"""Chooses the insertion penalty of the paper's methods: on validation data, or by durations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from adahmm._data.spans import UNKNOWN, Spans
from adahmm._support.types import Booleans, Floats, Integers, Recording
from adahmm.events.data.labelled import Labelled, LabelledEvent
from adahmm.events.data.means import observed_mean
from adahmm.events.decoding.chain import Segmentation
from adahmm.events.decoding.general import GeneralChain
from adahmm.events.model import EventModel
from adahmm.events.task import Task
from adahmm.metrics.segmentations import action_error_rate, frame_accuracy

_FRAME_WEIGHT = 0.1  # the paper judges by events; frames only settle near ties
_SAMPLE_FRAMES = 100_000
_CAUTION = 0.8
# Labels are excerpts if their ends show this little change, and events decode this much longer.
_LEAST_CONTRAST, _LEAST_GROWTH = 1.25, 1.6
_ROUNDS = 3

Decoding = list[Segmentation]
PaperModel = EventModel[GeneralChain]


def penalised_on_validation(task: Task, model: PaperModel) -> tuple[PaperModel, float]:
    """The model with its best penalty, and its error."""
    assert task.validation is not None
    truth = task.validation.frame_labels
    penalties, decodings = _decode_with_each(task, model, task.validation.recordings)
    errors = np.array([_error(truth, decoding) for decoding in decodings])
    return _with_penalty(model, penalties[_low_among_best(errors, 0)]), float(errors.min())


def penalised_by_durations(task: Task, model: PaperModel) -> PaperModel:
    """With the penalty that finds events as long as the labelled ones, or a steady count."""
    if task.penalty is not None:
        return _with_penalty(model, task.penalty)
    sample = task.training.sample(max(_SAMPLE_FRAMES, 100 * task.durations.typical))
    penalties, each = _decode_with_each(task, model, sample.recordings)
    decodings = list(each)
    missed = np.array([_missed_share(sample, decoding) for decoding in decodings])

    def best(factor: float) -> int:
        misfits = _count_misfits(decodings, task.durations.times(factor).mean, task.is_named)
        # A model of one example keeps that example at any price in false events, so the labelled
        # events only choose among penalties whose counts are within twice the best fit.
        is_credible = misfits <= misfits.min() + np.log(2)
        return _low_among_best(np.where(is_credible, misfits + 2 * missed, np.inf), 0.05)

    # Labels that mark only a piece of each event say nothing true about durations.
    factor, events = 1.0, [event for event in sample.events() if task.is_named[event.code]]
    contrasts = [_contrast(sample.recordings[i], a, b, task.spread) for i, a, b, _ in events]
    for _ in range(_ROUNDS if events and np.median(contrasts) <= _LEAST_CONTRAST else 0):
        if (growth := _growth(events, decodings[best(factor)])) < _LEAST_GROWTH * factor:
            break
        factor = growth
    return _with_penalty(model, penalties[best(factor)])


def _with_penalty(model: PaperModel, penalty: float) -> PaperModel:
    chain = replace(model.chain, penalty=float(penalty))
    return replace(model, chain=chain, settings=model.settings | {"penalty": float(penalty)})


def _decode_with_each(
    task: Task, model: PaperModel, recordings: list[Recording]
) -> tuple[Floats, Iterator[Decoding]]:
    """Penalties that double from well below to far beyond the evidence that one event can hold."""
    scores, typical = model.scorer.score_whole(recordings, task.n_jobs), task.durations.typical
    penalties = np.array([task.penalty])
    if task.penalty is None:
        # A general model that noise has made very wide leaves the classes only tiny differences.
        contrast = np.median(np.concatenate([np.ptp(own.states, axis=1) for own in scores]))
        lowest = np.floor(np.log2(np.clip(contrast * typical / 16, 2**-30, 1)))
        penalties = np.exp2(np.arange(lowest, np.log2(max(32 * typical, 2048))))
    return penalties, (_with_penalty(model, p).chain.decode(scores, task.n_jobs) for p in penalties)


def _low_among_best(errors: Floats, slack: float) -> int:
    """Of equally good penalties, one that is clear of the noise but hides no short event."""
    best = np.flatnonzero(errors <= errors.min() + slack)
    return int(best[2 * len(best) // 5])


def _error(truth: list[Integers], decoding: Decoding) -> float:
    """The action error rate, which alone could be low with every event in the wrong place."""
    # With the unknown frames cut out, even a sliver on a labelled event's edge is an error, which
    # keeps the penalty high enough for the gaps too.
    predicted = [own.codes[true != UNKNOWN] for true, own in zip(truth, decoding, strict=True)]
    truth = [true[true != UNKNOWN] for true in truth]
    frame_error = 1 - frame_accuracy(truth, predicted)
    return action_error_rate(truth, predicted) + _FRAME_WEIGHT * frame_error


def _count_misfits(decodings: list[Decoding], means: Floats, is_named: Booleans) -> Floats:
    """|log(events found / events of these mean lengths that would fill their frames)|, and more
    where the count is unsteady: one that ignores the penalty means clear events of any length."""
    tables = [Spans.concatenate([own.spans for own in decoding]) for decoding in decodings]
    found = np.log1p([is_named[table.codes].sum() for table in tables])
    unsteady = np.abs(np.gradient(found))
    frames = np.array([np.bincount(table.codes, table.lengths, len(means)) for table in tables])
    frames, means = frames[:, is_named], means[is_named]
    by_class = (frames / means).sum(axis=1)
    # Unclear events are often of the wrong class. A long stretch mistaken for a short class must
    # not pass for many events, and a doubtful event is better left out than inserted.
    cautious = _CAUTION * np.minimum(by_class, frames.sum(axis=1) / means.mean())
    unclear = np.minimum(3 * unsteady, 1)
    expected = (1 - unclear) * np.log1p(by_class) + unclear * np.log1p(cautious)
    return np.abs(found - expected) + 2 * unsteady


def _missed_share(sample: Labelled, decoding: Decoding) -> float:
    """How much of the average labelled event is decoded as something else."""
    shares = [np.mean(decoding[i].codes[a:b] != code) for i, a, b, code in sample.events()]
    return float(np.mean(shares))


def _growth(events: list[LabelledEvent], decoding: Decoding) -> float:
    """The median length of the decoded event around a label, over that of the label."""
    tables, ratios = [own.spans for own in decoding], []
    for index, start, stop, code in events:
        found = tables[index]
        at = np.searchsorted(found.starts, (start + stop) // 2, "right") - 1
        length = found.stops[at] - found.starts[at]
        ratios.append(length / (stop - start) if found.codes[at] == code else 1)
    return float(np.median(ratios))


def _contrast(recording: Recording, start: int, stop: int, spread: Floats) -> float:
    """How much more the features change at both ends of a label than in its middle."""
    half = (stop - start) // 2

    def change(at: int) -> float:
        if not half <= at <= len(recording) - half:
            return np.inf
        before, after = recording[at - half : at], recording[at : at + half]
        return float(np.sum((observed_mean(before) - observed_mean(after)) ** 2 / spread))

    return min(change(start), change(stop)) / max(change(start + half), 1e-12) if half else np.inf
