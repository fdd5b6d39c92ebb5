"""Log-linear fusion of the frame models' outputs. docs/method.md has the equations."""

from dataclasses import dataclass

from adahmm import core
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Floats, Singles
from adahmm.events.decoding.chain import FrameScores
from adahmm.events.frame_models.base import ModelOutputs
from adahmm.storage import stored


@stored("scoring.LogLinearFusion")
@dataclass(frozen=True)
class LogLinearFusion:
    """A state's score is the classifiers' mean log-probability, scaled to add up over time."""

    prior: Floats  # (classes, phases), which takes the place of each classifier's own
    phase_shares: Singles  # (classes, phases), divided out, since the chain has its own
    probability_floor: float  # so that no classifier can veto a class
    phase_floor: float  # nor a phase
    phase_weight: float
    acoustic_scales: Singles  # (classes,), the independent observations that a frame counts as
    likelihood_weight: float  # of the frames' own log-likelihoods, which see no neighbours
    likelihood_floor: float
    novel_scores: Singles  # (classes,), of a frame that is unlike anything seen
    least_trust: float  # in the classifiers, on such a frame
    boundary_weight: float
    boundary_floor: float
    boundary_bias: float  # added to the log odds of a boundary

    def __call__(self, outputs: ModelOutputs, n_jobs: int | None) -> FrameScores:
        return FrameScores(
            *core.native.fuse(self, outputs, kernel_threads(n_jobs)), outputs.covered
        )
