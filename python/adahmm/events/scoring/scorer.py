"""A recogniser's first half: from recordings to a row of scores for each frame."""

from dataclasses import dataclass

import numpy as np

from adahmm._support.types import Floats, Recording
from adahmm.events.scoring.frame_models import LaggedScores
from adahmm.events.scoring.step import Context, Step, in_blocks
from adahmm.events.scoring.stretch import Stretch, by_stretch
from adahmm.events.scoring.windows import Windows
from adahmm.storage import stored


@stored("scoring.Scorer", "windows", "step")
@dataclass(frozen=True)
class Scorer:
    windows: Windows | LaggedScores | None  # None takes each frame as it is
    step: Step

    @property
    def reach(self) -> int:
        """How many frames on either side a frame's scores depend on."""
        return 0 if self.windows is None else self.windows.reach

    @property
    def sample_size(self) -> int:
        """The frames that `offset_of` wants."""
        return 1

    def survey(self, recordings: list[Recording], n_jobs: int | None) -> list[Stretch]:
        """What each whole recording means for the scores of its frames, with none chosen yet."""
        return [Stretch(x, np.arange(0), len(x)) for x in recordings]

    def offset_of(self, sample: Recording, n_frames: int) -> Floats | None:
        """The offset of a recording of `n_frames` so far, from an even `sample` of them."""
        return None

    def score(self, stretches: list[Stretch], n_jobs: int | None) -> list[Floats]:
        """(frames, columns) log scores for each stretch. Positions count if all are known."""
        if self.windows is None:
            rows = np.concatenate([part.values for part in stretches])
        else:
            rows = np.ascontiguousarray(self.windows.columns(stretches, n_jobs).T)
        known = [found for part in stretches if (found := part.positions) is not None]
        positions = np.concatenate(known) if len(known) == len(stretches) else None
        return by_stretch(in_blocks(self.step, rows, Context(n_jobs, positions)), stretches)

    def score_whole(self, recordings: list[Recording], n_jobs: int | None) -> list[Floats]:
        """`survey`, and then `score` for every frame."""
        return self.score([Stretch.of(x) for x in recordings], n_jobs)
