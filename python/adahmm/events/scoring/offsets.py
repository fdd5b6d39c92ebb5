"""What a person, a sensor or a day adds to every frame of a recording.

This is speaker adaptation with a bias alone: a recording's shift is the one under which a mixture
of the labelled classes finds it likeliest. The labels hold that mixture in place, so one that only
has another mix of classes needs no shift, however many unlabelled ones are like it.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from adahmm import core
from adahmm._data.scaling import Standardiser
from adahmm._data.spans import Spans
from adahmm._data.spread import even_positions
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Floats, Integers, Recording
from adahmm.events.data.means import class_means, observed_mean
from adahmm.events.data.timeline import Timeline
from adahmm.events.options import Options
from adahmm.events.task import Task
from adahmm.models import GaussianMixture
from adahmm.storage import stored

_STRENGTHS = np.linspace(0, 1, 5)


@stored("scoring.Offsets", doubt="prior_frames")
@dataclass(frozen=True)
class RecordingOffsets:
    """An offset is `shift * strength * frames / (frames + prior_frames)`."""

    scaling: Standardiser
    general: GaussianMixture  # diagonal, in the units of `scaling`
    strength: Floats  # (features,), the share of a shift that is taken off
    largest: Floats  # (features,); a shift beyond this is something new, not another person
    prior_frames: float
    n_frames: int  # that are looked at in each recording
    n_steps: int

    def __call__(
        self, recordings: list[Recording], lengths: list[int], n_jobs: int | None = 1
    ) -> Floats:
        """(recordings, features) offsets. Each recording may be a sample of `lengths` frames."""
        samples = [x[even_positions(len(x), self.n_frames)] for x in recordings]
        sizes = [len(sample) for sample in samples]
        frames = self.scaling(np.concatenate(samples))
        shifts = fit_shifts(self.general, frames, sizes, self.n_steps, n_jobs)
        shifts = shifts.clip(-self.largest, self.largest)
        shrinkage = np.divide(lengths, np.add(lengths, self.prior_frames))[:, None]
        return shrinkage * self.strength * shifts * self.scaling.scale


def without_offsets(timeline: Timeline, offsets: RecordingOffsets | None) -> Timeline:
    if offsets is None:
        return timeline
    return replace(timeline, offsets=offsets(timeline.recordings, timeline.bounds.lengths.tolist()))


def learn_offsets(
    task: Task, timeline: Timeline, events: Spans, typical: float, options: Options
) -> RecordingOffsets | None:
    count = len(timeline.recordings)
    if count < 2 or options.offset_steps == 0:
        return None
    size = int(np.clip(options.unlabelled_rows / 2 / count, 8, options.offset_frames))
    frames = timeline.frames(timeline.bounds.spread(size)).astype(np.float64)
    between = observed_mean(frames, axis=1).var(axis=0)
    events = events[even_positions(len(events), options.most_judged)]
    labelled, owners = timeline.frames(events.spread(16)), timeline.recording_of(events.starts)
    codes = np.unique(events.codes, return_inverse=True)[1].repeat(labelled.shape[1])
    frames, shifts = frames.reshape(count * size, -1), np.zeros((count, len(between)))
    # Annealing: Gaussians as wide as the recordings differ cannot trap a large shift.
    for blur in (1, 1 / 3):
        rows = (labelled - shifts[owners, None]).reshape(len(codes), -1)
        means = class_means(rows, codes)
        variances = class_means((rows - means[codes]) ** 2, codes)
        variances = (variances + variances.mean(axis=0)) / 2 + options.variance_floor
        mixture = np.full(len(means), 1 / len(means)), means, variances + blur * between
        general = GaussianMixture.from_params(*mixture, covariance_type="diag")
        shifts = fit_shifts(general, frames, [size] * count, options.offset_steps, task.n_jobs)
        general.means_ = means + shifts.mean(axis=0)
        shifts -= shifts.mean(axis=0)
    strength = _strength(observed_mean(labelled, axis=1), events.codes, owners, shifts, options)
    largest = 2 * np.abs(shifts).max(axis=0)
    sizes = options.offset_frames, options.offset_steps
    return RecordingOffsets(timeline.scaling, general, strength, largest, 2 * typical, *sizes)


def fit_shifts(
    general: GaussianMixture, frames: Floats, sizes: list[int], n_steps: int, n_jobs: int | None = 1
) -> Floats:
    """EM for one shift of each run of `sizes` frames."""
    mixture = general.weights_, general.means_, general.covariances_
    return core.native.fit_shifts(frames, sizes, *mixture, n_steps, kernel_threads(n_jobs))


def _strength(
    means: Floats, codes: Integers, owners: Integers, shifts: Floats, options: Options
) -> Floats:
    """For each feature, the posterior mean of the share of the shifts that should be taken off.

    The cost of a share is log(variance within classes / total variance) of the events' `means`,
    times their degrees of freedom. The prior is Gaussian, about `usual_strength`.
    """
    overlaps = []
    for strength in _STRENGTHS:
        moved = means - strength * shifts[owners]
        within = np.mean((moved - class_means(moved, codes)[codes]) ** 2, axis=0)
        overlaps.append(np.log(within + 1e-4) - np.log(moved.var(axis=0) + 1e-4))
    costs = overlaps + np.mean(overlaps, axis=1, keepdims=True)  # the features share evidence
    # The events of one recording share their shift, so they count as only a few.
    freedom = min(len(codes) - len(np.unique(codes)), 3 * (len(np.unique(owners)) - 1))
    prior = 2 * (_STRENGTHS[:, None] - options.usual_strength) ** 2
    return _STRENGTHS @ softmax(-freedom * costs - prior, axis=0)
