"""From a tracker's points to features: which points to trust, and which animal is which."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adahmm._data.columns import briefly
from adahmm._support.checks import check_number
from adahmm.features.pose.arena import find_fixed, place_of
from adahmm.features.pose.geometry import choose_landmarks, pose_features
from adahmm.io.rates import MissingFrameRate
from adahmm.io.recordings.opened import Made, in_most
from adahmm.io.recordings.tracks import Tracked

_STRAY = 0.05  # A track seen for under this share of the longest one's frames is a false alarm.
_NUMBERED = re.compile(r"(.+?)[_ -]?(\d)|[a-z]+[_ -]?(\d)[_ -](.+)", re.I)


@dataclass(frozen=True)
class PoseRecipe:
    frame_rate: float | None = None
    animals: list[str] | None = None
    parts: list[str] | None = None
    landmarks: list[str] | None = None
    min_confidence: float | None = None
    detail: bool = True
    arena: list[str] | None = None
    ignore: list[str] | None = None
    one_animal: bool = False

    @classmethod
    def shared(cls, recipes: Sequence[Self]) -> Self:
        """The commonest animals and ends of the body, and the points that most files have."""
        parts = in_most([recipe.parts or [] for recipe in recipes])
        marks = [[name for name in r.landmarks or [] if name in parts] for r in recipes]
        ends = _commonest([own[:2] for own in marks])
        size = _commonest([[len(recipe.animals or [])] for recipe in recipes])[0]
        return replace(
            recipes[0],
            animals=_commonest([r.animals or [] for r in recipes if len(r.animals or []) == size]),
            parts=parts,
            landmarks=_commonest([own for own in marks if own[:2] == ends]) or parts[:2],
            min_confidence=_commonest([[recipe.min_confidence] for recipe in recipes])[0],
            arena=in_most([recipe.arena or [] for recipe in recipes]),
        )


class OpenedTracks:
    def __init__(self, tracked: Tracked, path: Path) -> None:
        self._tracked, self._path = tracked, path

    def completed(self, recipe: PoseRecipe) -> PoseRecipe:
        if recipe.frame_rate is None:
            raise MissingFrameRate(
                f"{self._path} does not state its video's frames a second: pass frame_rate="
            )
        if recipe.min_confidence is None:
            recipe = replace(recipe, min_confidence=self._tracked.cutoff)
        if recipe.arena is None:
            # Parts that the user has named are the body, whether or not they move.
            is_fixed = [False] if recipe.parts else find_fixed(self._trusted(recipe)).tolist()
            fixed = list(compress(self._tracked.parts, is_fixed))
            recipe = replace(recipe, arena=[p for p in fixed if p not in (recipe.ignore or [])])
        if recipe.animals and recipe.parts and recipe.landmarks:
            return recipe
        points, animals, parts, _ = self._bodies(recipe)
        landmarks = recipe.landmarks or choose_landmarks(points, parts)
        return replace(recipe, animals=recipe.animals or animals, parts=parts, landmarks=landmarks)

    def features(self, recipe: PoseRecipe) -> Made:
        assert recipe.frame_rate
        points, animals, parts, left_out = self._bodies(recipe)
        fixed = self._positions(recipe.arena or [], self._tracked.parts)
        features = pose_features(
            points,
            recipe.frame_rate,
            animals=recipe.animals,
            parts=parts,
            landmarks=recipe.landmarks,
            detail=recipe.detail,
            arena=place_of(self._trusted(recipe)[:, :, fixed]) if fixed else None,
        )
        assumed = {
            "animals": ", ".join(animals) if len(animals) > 1 else "one",
            "body parts": ", ".join(parts),
            "fixed points": ", ".join(recipe.arena or ["none"]),
        }
        return Made(features, left_out, assumed)

    def bodies(self, recipe: PoseRecipe) -> NDArray[np.float32]:
        """The (frames, animals, parts, axes) that the features are made of."""
        return self._bodies(recipe)[0]

    def _trusted(self, recipe: PoseRecipe) -> NDArray[np.float32]:
        tracked, cutoff = self._tracked, check_number("min_confidence", recipe.min_confidence)
        is_doubtful = (tracked.scores < cutoff) | ~np.isfinite(tracked.points).all(axis=3)
        if is_doubtful.all() or len(is_doubtful) < 2:
            raise ValueError(
                f"{self._path} has no track of points with a confidence of {cutoff:g} or more"
            )
        return np.where(is_doubtful[..., None], np.float32(np.nan), tracked.points)

    def _positions(self, wanted: list[str], parts: list[str]) -> list[int]:
        if absent := [part for part in wanted if part not in parts]:
            raise ValueError(
                f"{self._path} lacks {briefly(absent)}: its parts are {briefly(parts)}"
            )
        return [parts.index(part) for part in wanted]

    def _bodies(self, recipe: PoseRecipe) -> tuple[NDArray, list[str], list[str], dict[str, str]]:
        """(frames, animals, parts, axes), their names in the file, and why others are left out."""
        points, names = self._trusted(recipe), self._tracked.parts
        tracks = {name: points[:, i] for i, name in enumerate(self._tracked.animals)}
        left_out = dict.fromkeys(recipe.arena or [], "it is a fixed point of the arena")
        left_out |= {name: "it is to be ignored" for name in recipe.ignore or [] if name in names}
        if len(tracks) > 1 and tracks.pop("single", None) is not None:
            left_out["single"] = "DeepLabCut keeps points that belong to no animal under this name"
        if all(re.fullmatch(r"track_\d+", name) for name in tracks):
            tracks = _joined(tracks)
        may_be_several = len(tracks) == 1 and not {*(recipe.parts or [])} & {*names}
        numbered = _numbered_animals([name for name in names if name not in left_out])
        if numbered and may_be_several and not recipe.one_animal:
            (whole,) = tracks.values()
            names, order = list(min(numbered.items())[1]), names
            tracks = {
                number: whole[:, [order.index(own[part]) for part in names]]
                for number, own in numbered.items()
            }
        animals = _choose_animals(tracks, recipe.animals, self._path)
        left_out |= {
            n: "it is hardly ever seen, or not in the recipe" for n in tracks if n not in animals
        }
        points = np.stack([tracks[name] for name in animals], axis=1)
        is_seen = np.isfinite(points[..., 0]).sum(axis=(0, 1)) > 0
        unused = {*left_out, *(recipe.ignore or [])} - set(tracks)
        parts = recipe.parts or [
            n for n, seen in zip(names, is_seen, strict=True) if seen and n not in unused
        ]
        if not parts:
            raise ValueError(f"{self._path} has no body part beside {briefly(left_out)}")
        absent = {p: "it is never seen, or not in the recipe" for p in names if p not in parts}
        return points[:, :, self._positions(parts, names)], animals, parts, absent | left_out


def _commonest(lists: list[list]) -> list:
    counts = Counter(map(tuple, lists))
    return list(min(counts, key=lambda each: (-counts[each], each)))


def _numbered_animals(names: list[str]) -> dict[str, dict[str, str]]:
    """By animal and part, the names Nose_1, Nose_2 or mouse1_nose, if all the names are such."""
    animals: dict[str, dict[str, str]] = {}
    for name in names:
        if not (match := _NUMBERED.fullmatch(name)):
            return {}
        animals.setdefault(match[2] or match[3], {})[match[1] or match[4]] = name
    bodies = {frozenset(parts) for parts in animals.values()}
    return animals if len(animals) > 1 and len(bodies) == 1 and len(min(bodies)) > 1 else {}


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
