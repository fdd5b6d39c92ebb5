"""Makes one labelled event stand for the same event in every other recording.

People and sensors differ, which shifts a whole recording's features. A model of one example would
learn that shift as if it were the event. The unlabelled recordings show how large the shifts are.
"""

import numpy as np

from adahmm._support.types import Floats, Integers, Rows
from adahmm.events.excerpts import observed_mean


def recording_offsets(rows: list[Rows], decoded: list[Integers], n_classes: int) -> Floats:
    """(recordings, columns): how far each recording lies from the means of its decoded classes."""
    joined, labels = np.concatenate(rows), np.concatenate(decoded)
    means = np.array([observed_mean(joined[labels == code]) for code in range(n_classes)])
    return np.array(
        [observed_mean(x - means[codes]) for x, codes in zip(rows, decoded, strict=True)]
    )


def shifted_copies(
    rows: Rows, recording: int, offsets: Floats, n_copies: int, rng: np.random.Generator
) -> list[Rows]:
    """Copies of one event's rows, each row moved from its own recording to a random other."""
    drawn = rng.integers(len(offsets), size=(n_copies, len(rows)))
    signs = rng.choice([-1, 1], size=(n_copies, len(rows), 1))
    return list((rows - offsets[recording] + signs * offsets[drawn]).astype(np.float32))
