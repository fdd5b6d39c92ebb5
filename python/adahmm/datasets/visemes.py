"""Simulated lip movements for the 14 MPEG-4 visemes."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adahmm._support.estimator import make_rng
from adahmm.visemes import VISEMES

# Invented targets, in the order of VISEMES. Columns: jaw opening, lip opening, lip width,
# protrusion, visible teeth, visible tongue. The resting mouth is all zeros.
_TARGETS = np.array(
    [
        [0.0, -0.4, 0.0, 0.1, 0.0, 0.0],
        [0.1, -0.1, 0.1, -0.2, 0.6, 0.0],
        [0.3, 0.3, 0.1, 0.0, 0.5, 0.8],
        [0.3, 0.3, 0.2, 0.0, 0.6, 0.3],
        [0.5, 0.4, 0.1, 0.0, 0.3, 0.0],
        [0.2, 0.4, -0.3, 0.6, 0.8, 0.0],
        [0.1, 0.2, 0.4, 0.0, 0.9, 0.0],
        [0.4, 0.4, 0.1, 0.0, 0.4, 0.4],
        [0.2, 0.2, -0.3, 0.4, 0.3, 0.1],
        [1.0, 1.0, 0.1, 0.0, 0.3, 0.2],
        [0.7, 0.7, 0.4, -0.1, 0.5, 0.2],
        [0.4, 0.4, 0.7, -0.2, 0.7, 0.1],
        [0.7, 0.6, -0.5, 0.5, 0.1, 0.0],
        [0.2, 0.1, -0.8, 0.9, 0.0, 0.0],
    ]
)
_TARGET_SPREAD = 0.11  # no two utterances aim at quite the same shape
_TRACKING_NOISE = 0.06
_COARTICULATION = 0.25  # the most that each neighbour pulls the peak towards itself


def make_visemes(
    n_per_class: int = 100, *, in_context: bool = False, random_state: Any = None
) -> tuple[list[NDArray[np.float64]], NDArray[np.str_]]:
    """Simulate clips of the 14 visemes, in random order.

    An isolated viseme moves from the resting mouth to its target shape and back, in 16 to 30
    frames. One `in_context` takes 8 to 16 frames, comes from one random viseme and goes to
    another, and is pulled towards both. The shapes are invented, not measured.

    Returns a list of (frames, 12) arrays, six measures of the mouth and their changes from frame
    to frame, and the name of each clip's viseme.
    """
    if not isinstance(n_per_class, Integral) or n_per_class < 1:
        raise ValueError(f"n_per_class must be a positive integer, got {n_per_class!r}")
    rng = make_rng(random_state)
    labels = rng.permutation(np.repeat(np.arange(len(VISEMES)), n_per_class))
    clips = [_clip(_TARGETS[label], in_context, rng) for label in labels]
    return clips, np.array([viseme.name for viseme in VISEMES])[labels]


def _clip(
    target: NDArray[np.float64], in_context: bool, rng: np.random.Generator
) -> NDArray[np.float64]:
    peak = target + rng.normal(0, _TARGET_SPREAD, len(target))
    ends = np.zeros((2, len(target)))
    if in_context:
        neighbours = rng.choice(_TARGETS, 2)
        peak = peak + rng.uniform(0, _COARTICULATION, 2) @ (neighbours - peak)
        ends = (neighbours + peak) / 2
    n_frames = rng.integers(8, 17) if in_context else rng.integers(16, 31)
    # Runs from -1 to 1, and passes the peak at 0 sooner or later.
    phase = np.interp(np.linspace(0, 1, n_frames), [0, rng.uniform(0.35, 0.65), 1], [-1, 0, 1])
    closeness = np.cos(phase * np.pi / 2)[:, None] ** 2
    shapes = closeness * peak + (1 - closeness) * ends[(phase > 0).astype(int)]
    shapes += rng.normal(0, _TRACKING_NOISE, shapes.shape)
    return np.hstack([shapes, np.gradient(shapes, axis=0)])
