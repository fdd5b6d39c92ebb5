"""A recogniser's first half: from recordings to frame scores.

Every part holds each number that it uses, so a saved recogniser gives the same answers however
training changes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from adahmm._support.types import Recording
from adahmm.events.data.stretch import Stretch
from adahmm.events.decoding.chain import FrameScores
from adahmm.events.frame_models.base import FrameModel, ModelOutputs, outputs_of
from adahmm.events.scoring.baselines import Baselines
from adahmm.events.scoring.offsets import RecordingOffsets
from adahmm.events.scoring.positions import PositionPrior
from adahmm.storage import stored

Fusion = Callable[[ModelOutputs, int | None], FrameScores]
Offsets = RecordingOffsets | Baselines


@stored("scoring.FrameScorer")
@dataclass(frozen=True)
class FrameScorer:
    models: list[FrameModel]
    fusion: Fusion | None = None  # None takes a model's log-likelihoods as they are
    offsets: Offsets | None = None
    position_prior: PositionPrior | None = None
    stride: int = 1  # frames in a row that share the scores of the middle one

    @property
    def reach(self) -> int:
        """How many frames on either side a frame's scores depend on."""
        return max(model.reach for model in self.models) + self.stride // 2

    def score_whole(self, recordings: list[Recording], n_jobs: int | None) -> list[FrameScores]:
        """The same as `prepare` and then `score` for every frame, in one pass."""
        stretches = self._with_offsets(recordings, n_jobs)
        whole = [part.at(np.arange(len(part.recording))) for part in stretches]
        return self._score(whole, n_jobs, is_prepared=False)

    def prepare(self, recordings: list[Recording], n_jobs: int | None) -> list[Stretch]:
        """With no frames yet: each whole recording's offset, and whether positions in it count."""
        stretches = self._with_offsets(recordings, n_jobs)
        if (prior := self.position_prior) is None:
            return stretches
        samples = [part.at(prior.sample(len(part.recording))) for part in stretches]
        return [
            part if prior.holds(scores, len(part.recording)) else replace(part, length=None)
            for part, scores in zip(stretches, self.score(samples, n_jobs), strict=True)
        ]

    def score(self, stretches: list[Stretch], n_jobs: int | None) -> list[FrameScores]:
        return self._score(stretches, n_jobs, is_prepared=True)

    def _with_offsets(self, recordings: list[Recording], n_jobs: int | None) -> list[Stretch]:
        lengths = [len(x) for x in recordings]
        offsets = None if self.offsets is None else self.offsets(recordings, lengths, n_jobs)
        return [
            Stretch(x, np.arange(0), len(x), None if offsets is None else offsets[index])
            for index, x in enumerate(recordings)
        ]

    def _score(
        self, stretches: list[Stretch], n_jobs: int | None, is_prepared: bool
    ) -> list[FrameScores]:
        thinned = [part.thinned(self.stride) for part in stretches]
        outputs = outputs_of(self.models, [part for part, _ in thinned], n_jobs)
        if self.fusion is None:
            together = FrameScores(outputs.log_likelihoods.T)
        else:
            together = self.fusion(outputs, n_jobs)
        results, stop = [], 0
        for part, counts in thinned:
            scores = together[stop : (stop := stop + len(part.frames))]
            if (prior := self.position_prior) is not None and part.length is not None:
                length = part.length
                if is_prepared or prior.holds(scores[prior.sample(length) // self.stride], length):
                    scores.add_by_class(prior.scores(part.positions))
            results.append(scores if self.stride == 1 else scores.repeat(counts))
        return results
