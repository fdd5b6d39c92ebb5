"""Whether each of some classes is present, whatever else is."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from adahmm import core
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Floats, Singles
from adahmm.events.data.stretch import Stretch
from adahmm.events.decoding.chain import N_PHASES, FrameScores
from adahmm.events.frame_models.base import ModelOutputs
from adahmm.events.frame_models.discriminant import LinearModel
from adahmm.events.frame_models.trees import Trees
from adahmm.events.frame_models.windows import Windows
from adahmm.storage import stored


def log_odds(share: Singles, floor: float) -> Singles:
    return np.log((share + floor) / (1 - share + floor))


def evidence(votes: Singles, logits: Singles, floor: float) -> Singles:
    """The mean of the trees' and the discriminant's log odds. The floor stops either's veto."""
    return (log_odds(votes, floor) + log_odds(expit(logits), floor)) / 2


@stored("scoring.PresenceModel")
@dataclass(frozen=True)
class PresenceModel:
    """Its log-likelihoods are each class's `evidence`, and its boundary that of any class."""

    windows: Windows
    trees: list[Trees]
    boundary_trees: list[Trees]
    discriminant: LinearModel
    floor: float

    @property
    def reach(self) -> int:
        return self.windows.reach

    def outputs(self, stretches: list[Stretch], n_jobs: int | None) -> ModelOutputs:
        forests, size = [*self.trees, *self.boundary_trees], len(self.trees)
        *votes, logits = core.native.classify_windows(
            stretches, self.windows, forests, self.discriminant, kernel_threads(n_jobs)
        )
        ayes = np.stack([yes for _, yes in votes])
        return ModelOutputs(
            boundary=ayes[size:].max(axis=0),
            log_likelihoods=evidence(ayes[:size], logits, self.floor),
        )


@stored("scoring.PresenceFusion")
@dataclass(frozen=True)
class PresenceFusion:
    """Scores for a chain whose class 0 is that none of the others is present."""

    thresholds: Floats  # (classes,) of evidence, at which a class is as good as none
    acoustic_scales: Floats  # (classes,)
    boundary_weight: float
    boundary_floor: float
    boundary_bias: float

    def __call__(self, outputs: ModelOutputs, n_jobs: int | None) -> FrameScores:
        margins = np.pad(
            outputs.log_likelihoods - self.thresholds[:, None], [(1, 0), (0, 0)]
        ).astype(np.float32)
        states = (margins.T * np.append(0, self.acoustic_scales)).astype(np.float32)
        boundary = (
            self.boundary_weight * log_odds(outputs.boundary, self.boundary_floor)
            + self.boundary_bias
        )
        return FrameScores(
            states[:, None].repeat(N_PHASES, axis=1), boundary, softmax(margins, axis=0).T
        )
