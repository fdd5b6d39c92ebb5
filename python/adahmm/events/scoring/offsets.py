"""What a person, a sensor or a day adds to every frame of a recording.

This is speaker-adaptive training with a bias alone: a general mixture of all frames is trained in
turns with each recording's maximum-likelihood shift from it. Unlike a recording's mean, that shift
hardly depends on which events the recording happens to hold.
"""

from dataclasses import dataclass, replace

import numpy as np

from adahmm import core
from adahmm._data.scaling import Standardiser
from adahmm._data.spans import Spans
from adahmm._data.spread import even_positions
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Floats, Recording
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
    if count < options.least_recordings or options.n_gaussians == 0:
        return None
    size = int(np.clip(options.unlabelled_rows / 2 / count, 8, options.offset_frames))
    frames = timeline.frames(timeline.bounds.spread(size).ravel()).astype(np.float64)
    general = GaussianMixture(
        options.n_gaussians,
        covariance_type="diag",
        variance_floor=np.full(frames.shape[1], options.variance_floor),
        max_iter=options.offset_steps,
        tol=0,
        warm_start=True,
        random_state=task.seed,
        n_jobs=task.n_jobs,
        verbose=False,
    )
    # Left to itself, the model would give each recording its own Gaussian. The mean of one that
    # holds several events is a fair first shift.
    shifts = observed_mean(frames.reshape(count, size, -1), axis=1) - observed_mean(frames)
    shifts *= timeline.bounds.lengths[:, None] > 4 * typical
    for n_steps in (options.offset_steps // 2,) * 2 + (options.offset_steps,):
        general.fit(frames - shifts.repeat(size, axis=0))
        shifts = fit_shifts(general, frames, [size] * count, n_steps, task.n_jobs)
    judged = events[even_positions(len(events), options.most_judged)]
    strength = _strength(timeline, judged, shifts, options.usual_strength)
    if not strength.any():
        return None
    largest = 2 * np.abs(shifts).max(axis=0)
    sizes = options.offset_frames, options.offset_steps
    return RecordingOffsets(timeline.scaling, general, strength, largest, typical, *sizes)


def fit_shifts(
    general: GaussianMixture, frames: Floats, sizes: list[int], n_steps: int, n_jobs: int | None = 1
) -> Floats:
    """EM for one shift of each run of `sizes` frames."""
    mixture = general.weights_, general.means_, general.covariances_
    return core.native.fit_shifts(frames, sizes, *mixture, n_steps, kernel_threads(n_jobs))


def _strength(timeline: Timeline, events: Spans, shifts: Floats, usual: float) -> Floats:
    """For each feature, the share of the shifts whose removal sets the classes furthest apart.

    It minimises log(variance within classes / total variance) of the events' means, times their
    degrees of freedom, under a Gaussian prior about the `usual` share.
    """
    means = observed_mean(timeline.frames(events.spread(16)), axis=1)
    codes, own = events.codes, shifts[timeline.recording_of(events.starts)]
    overlaps = []
    for strength in _STRENGTHS:
        moved = means - strength * own
        within = np.mean((moved - class_means(moved, codes)[codes]) ** 2, axis=0)
        overlaps.append(np.log(within + 1e-4) - np.log(moved.var(axis=0) + 1e-4))
    costs = np.add(
        overlaps, np.mean(overlaps, axis=1, keepdims=True)
    )  # the features share evidence
    freedom = len(codes) - len(np.unique(codes))
    return _STRENGTHS[np.argmin(freedom * costs + 2 * (_STRENGTHS[:, None] - usual) ** 2, axis=0)]
