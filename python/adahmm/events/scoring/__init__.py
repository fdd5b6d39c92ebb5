"""From frames to scores, by a composition of general parts.

A `Scorer` summarises windows into one row for each frame, and passes the rows through a `Step`.
An `Evidence` has the kernels apply trees and linear models to the windows, and pools them.
Parts nest, and know nothing of how they were trained. Each holds every number that it uses, so a
saved recogniser gives the same answers however training changes.
"""

from adahmm.events.scoring.arithmetic import (
    Columns,
    Filled,
    Linear,
    Log,
    LogSumGroups,
    Softmax,
    Standardise,
)
from adahmm.events.scoring.evidence import Evidence
from adahmm.events.scoring.frame_models import Classifier, LaggedScores, PlacePrior, StateScores
from adahmm.events.scoring.pooling import Average, FillMissing, Gate, Steps
from adahmm.events.scoring.scorer import Scorer
from adahmm.events.scoring.step import Context, Step, in_blocks
from adahmm.events.scoring.stretch import Stretch
from adahmm.events.scoring.trees import Trees
from adahmm.events.scoring.windows import Windows

__all__ = [
    "Average",
    "Classifier",
    "Columns",
    "Context",
    "Evidence",
    "FillMissing",
    "Filled",
    "Gate",
    "LaggedScores",
    "Linear",
    "Log",
    "LogSumGroups",
    "PlacePrior",
    "Scorer",
    "Softmax",
    "Standardise",
    "StateScores",
    "Step",
    "Steps",
    "Stretch",
    "Trees",
    "Windows",
    "in_blocks",
]
