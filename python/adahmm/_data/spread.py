"""A variance for each feature that outliers cannot inflate and that is never zero."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from adahmm import core
from adahmm._data.corpus import as_corpus
from adahmm._data.sequences import Corpus

SAMPLE_FRAMES = 2048
GOLDEN_RATIO = (5**0.5 - 1) / 2


def even_positions(total: int, count: int) -> np.ndarray:
    """Up to `count` sorted positions below `total`, evenly spread but in step with no period."""
    if total <= count:
        return np.arange(total)
    edges = np.arange(count + 1) * total // count
    return edges[:-1] + (np.arange(count) * GOLDEN_RATIO % 1 * np.diff(edges)).astype(np.int64)


def feature_spread(X: Any) -> np.ndarray:
    """(features,) variances of an even sample of frames, without NaN and far outliers.

    A constant feature takes the geometric mean of the others, so that it follows the data's units.
    """
    corpus = as_corpus(X)
    return centre_and_spread(corpus, Selection(corpus.offsets[:-1], corpus.lengths))[1]


def centre_and_spread(
    corpus: Corpus, counted: "Selection", places: Sequence[int] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Rough (features,) medians, and `feature_spread`, of the selected frames and columns."""

    def sample(count: int) -> np.ndarray:
        frames = corpus.frames_at(counted.locate(even_positions(counted.n_frames, count)))
        return frames if places is None else frames[:, places]

    centre, spread = core.native.centres_and_spreads(sample(SAMPLE_FRAMES))
    if counted.n_frames > SAMPLE_FRAMES and not spread.all():
        # A feature that looks constant may only be rarely active, so it earns a closer look.
        closer = sample(16 * SAMPLE_FRAMES)[:, spread == 0]
        spread[spread == 0] = core.native.centres_and_spreads(closer)[1]
    return centre, _never_zero(centre, spread)


def spread_of_points(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for some (frames, features) in memory."""
    centre, spread = core.native.centres_and_spreads(points)
    return centre, _never_zero(centre, spread)


def _never_zero(centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    if np.count_nonzero(spread) < len(spread):
        sizes = spread if spread.any() else centre**2
        spread[spread == 0] = np.exp(np.log(sizes[sizes > 0]).mean()) if sizes.any() else 1.0
    return spread


class Selection:
    """Stretches of a corpus, given by their first positions and lengths, laid end to end."""

    def __init__(self, starts: np.ndarray, lengths: np.ndarray) -> None:
        self.starts = starts
        self.lengths = lengths
        self.ends = np.add.accumulate(lengths)
        self.n_frames = int(self.ends[-1])
        self._has_gaps = int(starts[-1]) + int(lengths[-1]) != self.n_frames

    def stretch_of(self, positions: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.ends, positions, side="right")

    def locate(self, positions: np.ndarray) -> np.ndarray:
        """Turn positions within the selection into positions within the corpus."""
        if not self._has_gaps:
            return positions
        at = self.stretch_of(positions)
        return positions - self.ends[at] + self.lengths[at] + self.starts[at]

    def find(self, positions: np.ndarray) -> np.ndarray:
        """The reverse of `locate`, dropping positions that are not selected."""
        at = np.searchsorted(self.starts, positions, side="right") - 1
        places = positions - self.starts[at] + self.ends[at] - self.lengths[at]
        return places[(at >= 0) & (places < self.ends[at])]


def resolutions(frames: np.ndarray) -> np.ndarray:
    """(columns,) the step of the grid on which three or more much repeated values lie, or 0."""
    found = np.zeros(frames.shape[1])
    for at, gaps in enumerate(np.diff(np.sort(frames.T))):
        n_values, gaps = np.count_nonzero(gaps >= 0), gaps[gaps > 0]
        if 2 <= len(gaps) <= n_values / 2:
            steps = gaps / gaps.min()
            is_grid = np.median(steps) < 1.05 and np.all(np.abs(steps / steps.round() - 1) < 0.05)
            found[at] = is_grid * gaps.min()
    return found
