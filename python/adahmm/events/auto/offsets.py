"""Learns what differs between whole recordings, so that one person's event stands for all."""

import numpy as np

from adahmm._data.spread import even_positions
from adahmm._support.types import Floats, Spans
from adahmm.events.auto.options import Options
from adahmm.events.means import class_means, observed_mean
from adahmm.events.scoring.offsets import Offsets, fit_shifts
from adahmm.events.spans import lengths_of, spread_over
from adahmm.events.timeline import Timeline
from adahmm.models import GaussianMixture

_STRENGTHS = np.linspace(0, 1, 5)


def learn_offsets(
    timeline: Timeline,
    events: Spans,
    typical: float,
    options: Options,
    seed: int,
    n_jobs: int | None,
) -> Offsets | None:
    """A general model of all frames, trained in turns with each recording's shift from it."""
    count = len(timeline.recordings)
    if count < options.least_recordings or options.n_gaussians == 0:
        return None
    size = int(np.clip(options.survey_rows / 2 / count, 8, options.offset_frames))
    frames = timeline.frames(spread_over(timeline.bounds, size).ravel()).astype(np.float64)
    general = GaussianMixture(
        options.n_gaussians,
        covariance_type="diag",
        variance_floor=np.full(frames.shape[1], options.variance_floor),
        max_iter=options.offset_steps,
        tol=0,
        warm_start=True,
        random_state=seed,
        n_jobs=n_jobs,
        verbose=False,
    )
    # Left to itself, the model would give each recording its own Gaussian. The mean of one that
    # holds several events is a fair first shift.
    shifts = observed_mean(frames.reshape(count, size, -1), axis=1) - observed_mean(frames)
    shifts *= lengths_of(timeline.bounds)[:, None] > 4 * typical
    for n_steps in (options.offset_steps // 2,) * 2 + (options.offset_steps,):
        general.fit(frames - shifts.repeat(size, axis=0))
        shifts = fit_shifts(general, frames, [size] * count, n_steps, n_jobs)
    judged = events[even_positions(len(events), options.most_judged)]
    strength = _strength(timeline, judged, shifts, options.usual_strength)
    if not strength.any():
        return None
    largest = 2 * np.abs(shifts).max(axis=0)
    return Offsets(
        timeline.scaling,
        general,
        strength,
        largest,
        typical,
        options.offset_frames,
        options.offset_steps,
    )


def _strength(timeline: Timeline, events: Spans, shifts: Floats, usual: float) -> Floats:
    """For each feature, the share of the shifts whose removal sets the classes furthest apart."""
    means = observed_mean(timeline.frames(spread_over(events, 16)), axis=1)
    codes, own = events[:, 2], shifts[timeline.recording_of(events[:, 0])]
    overlaps = []
    for strength in _STRENGTHS:
        moved = means - strength * own
        within = np.mean((moved - class_means(moved, codes)[codes]) ** 2, axis=0)
        overlaps.append(np.log(within + 1e-4) - np.log(moved.var(axis=0) + 1e-4))
    # Features lean on each other, and with no second event of a class most of a shift is believed.
    costs = np.add(overlaps, np.mean(overlaps, axis=1, keepdims=True))
    freedom = len(codes) - len(np.unique(codes))
    return _STRENGTHS[np.argmin(freedom * costs + 2 * (_STRENGTHS[:, None] - usual) ** 2, axis=0)]
