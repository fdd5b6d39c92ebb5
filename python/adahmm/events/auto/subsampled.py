"""Recordings thinned to a few dozen rows per event, which is all that fitting needs."""

from typing import Any

import numpy as np

from adahmm._data.labels import UNKNOWN, run_bounds
from adahmm._data.spread import SAMPLE_FRAMES, even_positions
from adahmm._support.types import Floats, Integers, Recording
from adahmm.events.auto.grid import grid
from adahmm.events.scoring import (
    Compress,
    Context,
    Standardise,
    Step,
    Steps,
    Stretch,
    Windows,
    in_blocks,
)
from adahmm.events.task import Task

_ROWS_PER_EVENT = 20
_LEAST_LIMIT = 6.0
_LINEAR_RANGE = 4.0  # deviations; values beyond it are compressed
_SLOPE_GAIN = 2.0  # a slope is small beside the differences between means
_LEAST_VARIANCE = 1e-3
# Shares of an event.
_MEAN_WINDOWS = (1 / 32, 1 / 4)
_OTHER_WINDOWS = {"slope": 1 / 4, "spread": 1 / 6}


def choose_windows(task: Task) -> tuple[Windows, int]:
    """The windows and the step, both relative to the length of the labelled events."""
    durations, everything = task.durations, task.everything
    length = min(durations.typical, 4 * durations.median.min())
    halves = sorted({int(share * length / 2) for share in _MEAN_WINDOWS})
    summaries = [("mean", half) for half in halves]
    summaries += [(kind, max(2, int(share * length / 2))) for kind, share in _OTHER_WINDOWS.items()]
    frames = everything.frames_at(even_positions(everything.n_frames, SAMPLE_FRAMES))
    centre = np.ma.median(np.ma.masked_invalid(frames), axis=0).filled(0)
    scale = np.sqrt(task.spread)
    step = max(1, round(length / _ROWS_PER_EVENT))
    compress = Compress(_limits(task, centre, scale), _LINEAR_RANGE)
    prepare = Steps([Standardise(centre, scale), compress])
    return Windows(prepare, tuple(summaries), _SLOPE_GAIN, _LEAST_VARIANCE), step


def _limits(task: Task, centre: Floats, scale: Floats) -> Floats:
    """(features,) deviations from the centre, beyond which no labelled event stays."""
    limits = np.full(len(centre), _LEAST_LIMIT)
    for index, start, stop, _ in task.training.events():
        frames = task.training.recordings[index][start : stop : (stop - start) // 64 + 1]
        distances = np.sort(np.nan_to_num(np.abs(frames - centre) / scale), axis=0)
        limits = np.maximum(limits, 2 * distances[3 * (len(distances) - 1) // 4])
    return limits


class Sketch:
    """The rows and labels of some recordings, and each ensemble's opinion of them."""

    def __init__(
        self,
        recordings: list[Recording],
        labels: list[Integers],
        windows: Windows,
        step: int,
        n_jobs: int | None,
    ) -> None:
        self._stretches = [Stretch.of(x, grid(0, len(x), step)) for x in recordings]
        self._cuts = np.cumsum([len(part.frames) for part in self._stretches])[:-1]
        self._opinions: dict[int, tuple[Step, Floats]] = {}
        self._context = Context(n_jobs)
        self.rows = np.concatenate(
            [windows.rows(s.recording, s.frames, n_jobs) for s in self._stretches]
        )
        self.labels = self._thinned(labels)
        self._known = [codes[codes != UNKNOWN] for codes in self.labels]
        self.unlabelled_share = 1 - sum(map(len, self._known)) / len(self.rows)
        self.n_events = sum(len(run_bounds(codes)) - 1 for codes in self._known)

    @property
    def is_well_labelled(self) -> bool:
        """Whether the labels cover most frames and show how events follow each other."""
        n_switches = self.n_events - sum(len(codes) > 0 for codes in self._known)
        return n_switches >= 20 and self.unlabelled_share < 0.5

    def opinions(self, ensemble: Step) -> Floats:
        """(rows, classes), computed once."""
        if id(ensemble) not in self._opinions:
            self._opinions[id(ensemble)] = ensemble, in_blocks(ensemble, self.rows, self._context)
        return self._opinions[id(ensemble)][1]

    def substitute(self, ensemble: Step, other: Step, labels: list[Integers]) -> None:
        """Use the opinion of `other` for that of `ensemble` in the frames that have `labels`."""
        chosen = np.concatenate(self._thinned(labels)) != UNKNOWN
        if chosen.any():
            self.opinions(ensemble)[chosen] = in_blocks(other, self.rows[chosen], self._context)

    def evidence(self, ensembles: tuple[Step, ...], weighing: Step) -> list[Any]:
        """What the `Scorer` would give for each recording's rows."""
        mean = np.mean([self.opinions(ensemble) for ensemble in ensembles], axis=0)
        pairs = zip(self.split(mean), self._stretches, strict=True)
        return [weighing(matrix, Context(positions=part.positions)) for matrix, part in pairs]

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """One value for each row, as a list by recording."""
        return np.split(values, self._cuts)

    def _thinned(self, labels: list[Integers]) -> list[Integers]:
        return [codes[part.frames] for codes, part in zip(labels, self._stretches, strict=True)]
