"""Features in units of their robust spread, with outliers held in."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from adahmm import core
from adahmm._data.sequences import Corpus
from adahmm._data.spread import SAMPLE_FRAMES, even_positions, feature_spread
from adahmm._support.types import Floats
from adahmm.storage import stored


@stored("Standardiser")
@dataclass
class Standardiser:
    """`(frames - centre) / scale`, held within `limit` deviations of zero. NaN stays NaN."""

    centre: Floats
    """(features,). A feature whose centre is NaN counts as missing in every frame."""
    scale: Floats
    """(features,)."""
    limit: float | Floats
    """One number, or (features,)."""

    @classmethod
    def of(cls, corpus: Corpus, limit: float | Floats = np.inf) -> Self:
        """Medians and robust deviations. The centre is NaN for a feature that was never seen."""
        sample = corpus.frames_at(even_positions(corpus.n_frames, SAMPLE_FRAMES))
        centre = np.ma.median(np.ma.masked_invalid(sample), axis=0).filled(np.nan)
        return cls(centre, np.sqrt(feature_spread(corpus)), limit)

    def __call__(self, frames: np.ndarray, missing: float = np.nan) -> Floats:
        """A new float64 array, shaped like the (..., features) `frames`, with NaN as `missing`."""
        points = np.array(frames, np.float64, order="C")
        core.native.standardise(points, self.centre, self.scale, self.limit, missing)
        return points

    def restore(self, points: Floats) -> Floats:
        """`points` in the data's units. A feature that was never seen is centred on 0."""
        return points * self.scale + np.where(np.isnan(self.centre), 0, self.centre)
