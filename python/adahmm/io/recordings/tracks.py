"""The points of a tracker as one array, whatever file they came from."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# The confidence below which each tool itself hides a point.
DEEPLABCUT_CUTOFF = 0.6
SLEAP_CUTOFF = 0.2
SCORE = "likelihood"
_MOST_VALUES = 2**29


class Tracked(NamedTuple):
    """`points` is (frames, animals, parts, axes), and `scores` (frames, animals, parts)."""

    points: NDArray[np.float32]
    scores: NDArray[np.float32]
    animals: list[str]
    parts: list[str]
    cutoff: float


def from_columns(
    frames: NDArray, values: NDArray, columns: Sequence[Sequence[str]], path: Path
) -> Tracked:
    """`columns` are (scorer, part, coordinate), with the animal second if there are several."""
    keys = [(column[1] if len(column) == 4 else "", *column[-2:]) for column in columns]
    animals, parts = (list(dict.fromkeys(key[level] for key in keys)) for level in (0, 1))
    axes = ["x", "y", *("z" * any(key[2] == "z" for key in keys)), SCORE]
    if len(set(keys)) < len(keys) or len(np.unique(frames)) < len(frames):
        raise ValueError(
            f"{path} repeats a frame or a column: keep one video's tracks in each file"
        )
    found = room_for(frames, (len(animals), len(parts), len(axes)), path)
    rows = slice(None) if np.array_equal(frames, np.arange(len(found))) else frames.astype(np.intp)
    for (animal, part, axis), column in zip(keys, values.T, strict=True):
        if axis in axes:
            found[rows, animals.index(animal), parts.index(part), axes.index(axis)] = column
    return Tracked(found[..., :-1], found[..., -1], animals, parts, DEEPLABCUT_CUTOFF)


def room_for(frames: NDArray, shape: tuple[int, ...], path: Path) -> NDArray[np.float32]:
    """All NaN, up to the last frame. Frames are the video's, so any that are skipped stay NaN.

    Each coordinate's frames lie together in memory, so numpy's loops over them are long.
    """
    if frames.dtype.kind not in "iuf" or not len(frames) or not (frames >= 0).all():
        raise ValueError(f"{path} must give each row the number of its frame")
    if frames.max() * np.prod(shape, dtype=float) > _MOST_VALUES:
        raise ValueError(
            f"{path} has {shape[0]} tracks over {frames.max():.0f} frames, over the limit of "
            f"{_MOST_VALUES:,} values: join broken tracks, or split the video"
        )
    return np.full((int(frames.max()) + 1, *shape), np.nan, np.float32, order="F")


def untracked(path: Path) -> ValueError:
    return ValueError(
        f"{path} has several animals in a frame, with no tracks: run SLEAP's tracking first"
    )
