"""Treats wild values as missing, so that one tracking glitch decides nothing."""

from dataclasses import dataclass

import numpy as np

from adahmm._data.scaling import Standardiser
from adahmm._data.sequences import Sequences
from adahmm._support.types import Floats
from adahmm.banks.members import TrainingSet
from adahmm.storage import stored

# A value is wild at this many times the furthest that any class's sequences commonly go.
TOLERANCE = 30.0
COMMONLY = 0.9


@stored("Fence")
@dataclass
class OutlierMask:
    """(features,) bounds. They are NaN for a feature that training never showed."""

    low: Floats
    high: Floats

    @classmethod
    def around(cls, data: TrainingSet, pooled: Standardiser) -> "OutlierMask":
        distances = np.abs(data.sequences.concatenate() - pooled.centre)
        # By sequence, not by frame: a brief spike in most of a class's sequences is a signal.
        peaks = np.nan_to_num(np.fmax.reduceat(distances, data.sequences.offsets[:-1]))
        common = [
            np.quantile(peaks[data.labels == k], COMMONLY, axis=0, method="lower")
            for k in range(data.n_classes)
        ]
        reach = TOLERANCE * np.max([pooled.scale, *common], axis=0)
        return cls(pooled.centre - reach, pooled.centre + reach)

    def __call__(self, sequences: Sequences) -> Sequences:
        frames = sequences.concatenate()
        is_inside = (frames >= self.low) & (frames <= self.high)
        if (is_inside | np.isnan(frames)).all():
            return sequences
        arrays = np.split(np.where(is_inside, frames, np.nan), sequences.offsets[1:-1])
        return Sequences(arrays, sequences.lengths, sequences.feature_names)
