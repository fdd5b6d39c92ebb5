"""Features in units of their robust spread, with outliers held in."""

from dataclasses import dataclass

import numpy as np

from adahmm._data.sequences import Sequences
from adahmm._data.spread import SAMPLE_FRAMES, even_positions, feature_spread
from adahmm._support.types import Floats
from adahmm.storage import stored

FURTHEST = 12.0  # deviations


@stored("Standardiser", "centre", "scale")
@dataclass
class Standardiser:
    """Both arrays are (features,)."""

    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, sequences: Sequences) -> "Standardiser":
        sample = sequences.frames_at(even_positions(sequences.n_frames, SAMPLE_FRAMES))
        centre = np.ma.median(np.ma.masked_invalid(sample), axis=0).filled(np.nan)
        return cls(centre, np.sqrt(feature_spread(sequences)))

    def __call__(self, sequences: Sequences) -> Floats:
        """(frames, features), end to end. A feature unseen in training is NaN throughout."""
        frames = sequences.concatenate() - self.centre
        frames /= self.scale
        return np.clip(frames, -FURTHEST, FURTHEST, out=frames)
