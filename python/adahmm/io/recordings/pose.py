"""From a tracker's points to features: which points to trust, and which animal is which."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from adahmm._data.columns import briefly
from adahmm._support.checks import check_number
from adahmm.features.pose.geometry import choose_landmarks, pose_features
from adahmm.features.table import Features
from adahmm.io.rates import MissingFrameRate
from adahmm.io.recordings.trackers import Tracked

_STRAY = 0.05  # A track seen for under this share of the longest one's frames is a false alarm.


@dataclass(frozen=True)
class PoseRecipe:
    frame_rate: float | None = None
    animals: list[str] | None = None
    parts: list[str] | None = None
    landmarks: list[str] | None = None
    min_confidence: float | None = None
    detail: bool = True


def tracked_features(
    tracked: Tracked, recipe: PoseRecipe, path: Path
) -> tuple[Features, dict[str, str], PoseRecipe]:
    if recipe.frame_rate is None:
        raise MissingFrameRate(
            f"{path} does not state its video's frames a second: pass frame_rate="
        )
    cutoff = tracked.cutoff if recipe.min_confidence is None else recipe.min_confidence
    is_doubtful = tracked.scores < check_number("min_confidence", cutoff)
    is_doubtful |= ~np.isfinite(tracked.points).all(axis=3)
    points = np.where(is_doubtful[..., None], np.float32(np.nan), tracked.points)
    tracks = {name: points[:, i] for i, name in enumerate(tracked.animals)}
    if is_doubtful.all() or len(points) < 2:
        raise ValueError(f"{path} has no track of points with a confidence of {cutoff:g} or more")

    left_out = {}
    if len(tracks) > 1 and tracks.pop("single", None) is not None:
        left_out["single"] = "DeepLabCut keeps points that belong to no animal under this name"
    if all(re.fullmatch(r"track_\d+", name) for name in tracks):
        tracks = _joined(tracks)
    own = _choose_animals(tracks, recipe.animals, path)
    left_out |= {
        name: "it is hardly ever seen, or not in the recipe" for name in tracks if name not in own
    }
    points = np.stack([tracks[name] for name in own], axis=1)

    is_seen = np.isfinite(points[..., 0]).sum(axis=(0, 1)) > 0
    parts = recipe.parts or [
        part for part, seen in zip(tracked.parts, is_seen, strict=True) if seen
    ]
    if absent := [part for part in parts if part not in tracked.parts]:
        raise ValueError(f"{path} lacks {briefly(absent)}: its parts are {briefly(tracked.parts)}")
    left_out |= {
        p: "it is never seen, or not in the recipe" for p in tracked.parts if p not in parts
    }
    points = points[:, :, [tracked.parts.index(part) for part in parts]]

    animals, landmarks = recipe.animals or own, recipe.landmarks or choose_landmarks(points, parts)
    features = pose_features(
        points,
        recipe.frame_rate,
        animals=animals,
        parts=parts,
        landmarks=landmarks,
        detail=recipe.detail,
    )
    return (
        features,
        left_out,
        PoseRecipe(recipe.frame_rate, animals, parts, landmarks, cutoff, recipe.detail),
    )


def _choose_animals(tracks: dict[str, NDArray], wanted: list[str] | None, path: Path) -> list[str]:
    """The file's names for the animals: the recipe's, or else its own in order."""
    if wanted and set(wanted) <= set(tracks):
        return wanted
    counts = {name: len(_frames_seen(points)) for name, points in tracks.items()}
    present = [name for name in tracks if counts[name] >= _STRAY * max(counts.values())]
    if not wanted:
        return present
    if len(wanted) != len(present):
        raise ValueError(
            f"{path} tracks {briefly(present)}, but the recipe is for {briefly(wanted)}"
        )
    renamed = (name for name in present if name not in wanted)
    return [name if name in present else next(renamed) for name in wanted]


def _joined(tracks: dict[str, NDArray]) -> dict[str, NDArray]:
    """SLEAP starts a new track when it finds a lost animal. Join it to the nearest that ended."""
    seen = {name: frames for name in tracks if len(frames := _frames_seen(tracks[name]))}
    joined: dict[str, NDArray] = {}
    last: dict[str, int] = {}
    for name in sorted(seen, key=lambda name: seen[name][0]):
        points, first = tracks[name], seen[name][0]
        jumps = {
            other: np.linalg.norm(_centre(joined[other][end]) - _centre(points[first]))
            for other, end in last.items()
            if end < first
        }
        owner = min(jumps, key=lambda other: float(jumps[other]), default=name)
        joined.setdefault(owner, points)[first:] = points[first:]
        last[owner] = seen[name][-1]
    return {name: joined[name] for name in tracks if name in joined}


def _frames_seen(points: NDArray) -> NDArray[np.intp]:
    return np.flatnonzero(np.isfinite(points[..., 0]).any(axis=1))


def _centre(points: NDArray) -> NDArray:
    return np.nanmean(points, axis=0)
