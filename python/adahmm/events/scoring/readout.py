"""Models that the kernels apply straight to a recording, with no array of windows in between."""

from dataclasses import dataclass

from adahmm import core
from adahmm._data.scaling import Standardiser
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Singles
from adahmm.events.scoring.stretch import Stretch, kernel_stretches
from adahmm.events.scoring.trees import Trees
from adahmm.events.scoring.windows import Windows
from adahmm.storage import stored


@stored("scoring.Readout", "windows", "forests", "weights", "absent", "bias")
@dataclass(frozen=True)
class Readout:
    """Forests and a linear model on the same windows."""

    windows: Windows
    forests: list[Trees]
    weights: Singles  # (outputs, columns)
    absent: Singles  # (outputs, columns), what a missing column adds
    bias: Singles  # (outputs,)

    def columns(self, stretches: list[Stretch], n_jobs: int | None) -> Singles:
        """(each forest's classes and then the linear outputs, frames of all stretches)."""
        return core.native.window_readout(
            kernel_stretches(stretches),
            self.windows.argument,
            [forest.argument for forest in self.forests],
            self.weights,
            self.absent,
            self.bias,
            kernel_threads(n_jobs),
        )


@stored("scoring.Prototypes", "scaling", "means", "reaches", "precisions")
@dataclass(frozen=True)
class Prototypes:
    """Each class's typical frame, in the units of `scaling`."""

    scaling: Standardiser
    means: Singles  # (classes, features)
    reaches: Singles  # (classes, features), beyond which a frame is unlike the class
    precisions: Singles  # (features,)

    def columns(self, stretches: list[Stretch], n_jobs: int | None) -> Singles:
        """(classes + 2, frames): log-likelihoods, reaches to the nearest, and the share seen."""
        return core.native.closeness(
            kernel_stretches(stretches),
            self.scaling.centre,
            self.scaling.scale,
            self.means,
            self.reaches,
            self.precisions,
            kernel_threads(n_jobs),
        )
