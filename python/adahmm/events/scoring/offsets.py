"""What a person, a sensor or a day adds to every frame of a recording."""

from dataclasses import dataclass

import numpy as np

from adahmm._data.scaling import Standardiser
from adahmm._data.spread import even_positions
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

    def __call__(self, recordings: list[Recording], lengths: list[int]) -> Floats:
        """(recordings, features) offsets. Each recording may be a sample of `lengths` frames."""
        samples = [x[even_positions(len(x), self.n_frames)] for x in recordings]
        sizes = [len(sample) for sample in samples]
        frames = self.scaling(np.concatenate(samples))
        shifts = fit_shifts(self.general, frames, sizes, self.n_steps)
        belief = np.divide(lengths, np.add(lengths, self.doubt))[:, None]
        return (
            belief * self.strength * shifts.clip(-self.largest, self.largest) * self.scaling.scale
        )


def fit_shifts(general: GaussianMixture, frames: Floats, sizes: list[int], n_steps: int) -> Floats:
    """EM for one shift of each run of `sizes` frames."""
    firsts, is_seen = np.cumsum([0, *sizes[:-1]]), frames == frames
    precisions = 1 / general.covariances_
    terms = np.hstack([precisions, precisions * general.means_])
    seen, shifts = np.where(is_seen, frames, 0), np.zeros((len(sizes), frames.shape[1]))
    for _ in range(n_steps):
        shares = general.predict_proba(frames - shifts.repeat(sizes, axis=0))
        weights, pulls = np.hsplit(np.einsum("ng,gd->nd", shares, terms), 2)
        residuals = np.add.reduceat((weights * seen - pulls) * is_seen, firsts)
        shifts = residuals / np.maximum(np.add.reduceat(weights * is_seen, firsts), 1e-300)
    return shifts
