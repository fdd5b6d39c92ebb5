"""The least variances, which all classes share so that none wins by being the narrowest."""

import numpy as np

from adahmm import core
from adahmm._data.sequences import Sequences
from adahmm._data.spread import even_positions
from adahmm._support.types import Floats

# A class model meets other classes' data, and needs wider floors than a model on its own.
VARIANCE_FLOOR = 1e-2
EMISSION_FLOOR = 5e-2
# The floor must not hide a difference between classes, so it stays below the narrowest.
SHARE_OF_NARROWEST = 0.5
SAMPLED_FRAMES = 256


def shared_floor(classes: list[Sequences], spread: Floats) -> Floats:
    """(features,) least variances, given each class's sequences and the `spread` of them all."""
    spreads, noises = np.swapaxes([_spread_and_noise(own) for own in classes], 0, 1)
    least_noise = _least_positive(noises)
    # Noise that is much the same in every class tells nothing, however faint it is.
    least_noise[noises.max(axis=0) < 4 * least_noise] = np.inf
    narrowest = np.minimum(_least_positive(spreads), least_noise)
    return np.clip(SHARE_OF_NARROWEST * narrowest, 1e-12 * spread, VARIANCE_FLOOR * spread)


def _spread_and_noise(sequences: Sequences) -> tuple[Floats, Floats]:
    """(features,) variances of the frames, and of their jitter. Either is 0 where there is none."""
    positions = even_positions(sequences.n_frames, SAMPLED_FRAMES)
    spread = core.native.centres_and_spreads(sequences.frames_at(positions))[1]
    owners = np.searchsorted(sequences.offsets, positions, side="right")
    firsts = positions[positions + 2 < sequences.offsets[owners]]
    if len(firsts) < 16:
        return spread, np.zeros_like(spread)
    frames = [sequences.frames_at(firsts + step) for step in range(3)]
    moves, turns = (
        np.median(np.nan_to_num(np.abs(np.diff(frames, order, axis=0)[0])), axis=0)
        for order in (1, 2)
    )
    # Independent noise turns 1.7 times as far as it moves. A smooth path turns less than it moves.
    return spread, np.where(turns > 1.4 * moves, moves**2, 0)


def _least_positive(values: Floats) -> Floats:
    return values.min(axis=0, where=values > 0, initial=np.inf)
