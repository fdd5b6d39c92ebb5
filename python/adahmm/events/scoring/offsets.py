"""What a person, a sensor or a day adds to every frame of a recording."""

from dataclasses import dataclass

import numpy as np

from adahmm import core
from adahmm._data.scaling import Standardiser
from adahmm._data.spread import even_positions
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Floats, Recording
from adahmm.models import GaussianMixture
from adahmm.storage import stored


@stored(
    "scoring.Offsets", "scaling", "general", "strength", "largest", "doubt", "n_frames", "n_steps"
)
@dataclass(frozen=True)
class Offsets:
    """Finds the shift under which a general model fits a recording best.

    Unlike a recording's mean, that does not depend on which events the recording happens to hold.
    """

    scaling: Standardiser
    general: GaussianMixture  # diagonal, in the units of `scaling`
    strength: Floats  # (features,), the share of a shift that is taken off
    largest: Floats  # (features,); a shift beyond this is something new, not another person
    doubt: float  # a recording of this many frames has half of its shift believed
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
        belief = np.divide(lengths, np.add(lengths, self.doubt))[:, None]
        return (
            belief * self.strength * shifts.clip(-self.largest, self.largest) * self.scaling.scale
        )


def fit_shifts(
    general: GaussianMixture, frames: Floats, sizes: list[int], n_steps: int, n_jobs: int | None = 1
) -> Floats:
    """EM for one shift of each run of `sizes` frames."""
    mixture = general.weights_, general.means_, general.covariances_
    return core.native.fit_shifts(frames, sizes, *mixture, n_steps, kernel_threads(n_jobs))
