"""Distances, angles and speeds, which are the same wherever in the arena the animals are."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from adahmm._support.checks import check_number
from adahmm.features.pose.arena import Points, depth_inside
from adahmm.features.table import Features

Columns = Iterator[tuple[str, Points]]

_MOST_LANDMARKS = 7
_SAMPLED_FRAMES = 2000
_SPEED_SPAN = 0.1  # seconds: over one frame of fast video, the tracker's jitter hides the motion
_LONGEST_OCCLUSION = 5.0  # seconds


def pose_features(
    points: ArrayLike,
    frame_rate: float,
    *,
    animals: Sequence[str] | None = None,
    parts: Sequence[str] | None = None,
    landmarks: Sequence[str] | None = None,
    detail: bool = True,
    arena: ArrayLike | None = None,
) -> Features:
    """Each animal's posture and motion, and where its nearest neighbour is.

    `points` is (frames, animals, parts, 2 or 3), with NaN for a point that was not seen. Distances
    are in body lengths, speeds in body lengths a second, and angles in radians. `landmarks` are the
    parts whose distances from each other are features, starting with the front and the rear of the
    body. By default they are up to seven parts that lie far apart. Without `detail`, there are no
    distances or speeds of single parts: only the length, bend and motion of the whole body. `arena`
    has the (points, axes) places of fixed points, which add distances to the nearest and the edge.
    """
    check_number("frame_rate", frame_rate, 1e-6)
    # With frames innermost, numpy's loops are long. All that follows keeps that order.
    tracks = np.asarray(points, np.float32, "F")
    if tracks.ndim != 4 or tracks.shape[3] not in (2, 3) or len(tracks) < 2:
        raise ValueError(
            f"points must have shape (2 or more frames, animals, parts, 2 or 3), not {tracks.shape}"
        )
    animals = list(animals or (f"animal {i + 1}" for i in range(tracks.shape[1])))
    parts = list(parts or (f"part {i + 1}" for i in range(tracks.shape[2])))
    if (len(animals), len(parts)) != tracks.shape[1:3]:
        raise ValueError(f"{len(animals)} animals and {len(parts)} parts do not fit {tracks.shape}")
    landmarks = landmarks or choose_landmarks(tracks, parts)
    if unknown := [name for name in landmarks if name not in parts]:
        raise ValueError(f"the landmarks {unknown} are not among the parts {parts}")
    marks = [parts.index(name) for name in landmarks]
    length = (_usual_distances(tracks[:, :, marks[:2]])[0, 1] if len(marks) > 1 else 0) or 1
    tracks = tracks / length
    fixed = None if arena is None else np.asarray(arena, np.float32) / length
    if fixed is not None and (fixed.shape[1:] != tracks.shape[3:] or not len(fixed)):
        raise ValueError(f"arena must have shape (points, {tracks.shape[3]}), not {fixed.shape}")

    bodies = [_Body(tracks[:, i], marks, frame_rate) for i in range(len(animals))]
    columns: dict[str, Points] = {}
    for i, (animal, body) in enumerate(zip(animals, bodies, strict=True)):
        own = [*body.posture(parts, detail), *body.motion(parts if detail else [])]
        own += [] if fixed is None else body.surroundings(fixed, parts)
        if others := bodies[:i] + bodies[i + 1 :]:
            # What two animals have in common is given once.
            company = body.company(others, parts, mutual=len(others) > 1 or i == 0)
            own += [(name, _bridged(column, frame_rate)) for name, column in company]
        columns |= {f"{animal}: {name}" if others else name: column for name, column in own}
    values = np.array(list(columns.values()), np.float32).T.copy()
    return Features(values, tuple(columns), frame_rate)


def choose_landmarks(points: Points, parts: Sequence[str]) -> list[str]:
    """The two ends of the body, then each time the part furthest from those chosen."""
    distances = _usual_distances(points)
    # An end that is often hidden, such as the tip of a tail, would take every angle with it.
    seen = np.isfinite(points[..., 0]).mean(axis=(0, 1))
    worth = distances * np.minimum.outer(seen, seen)
    chosen = sorted({int(i) for i in np.unravel_index(worth.argmax(), worth.shape)})
    while len(chosen) < _MOST_LANDMARKS and (room := worth[chosen].min(axis=0)).max() > 0:
        chosen.append(int(room.argmax()))
    return [parts[i] for i in chosen]


class _Body:
    """One animal's (frames, parts, axes). `marks` are its landmarks, the front and rear first."""

    def __init__(self, points: Points, marks: list[int], frame_rate: float) -> None:
        self.points, self.marks, self.frame_rate = points, marks, frame_rate
        frames, reach = np.arange(len(points)), max(1, round(_SPEED_SPAN * frame_rate / 2))
        self.before, self.after = (
            np.maximum(frames - reach, 0),
            np.minimum(frames + reach, frames[-1]),
        )
        self.seconds = ((self.after - self.before) / frame_rate).astype(np.float32)
        self.velocities = _at(points, self.after) - _at(points, self.before)
        self.velocities /= self.seconds[:, None, None]
        # The centre jumps when a part is hidden, so its velocity is the mean of the parts'.
        self.centre, self.velocity = _mean_of_seen(points), _mean_of_seen(self.velocities)
        self.ends = marks[:2]
        self.heading = points[:, self.ends[0]] - points[:, self.ends[-1]]

    def posture(self, parts: Sequence[str], detail: bool) -> Columns:
        for a, b in combinations(self.marks if detail else self.ends, 2):
            yield f"{parts[a]} to {parts[b]}", _length(self.points[:, a] - self.points[:, b])
        for part in range(len(parts)):
            if detail and part not in self.marks:
                yield f"{parts[part]} to centre", _length(self.points[:, part] - self.centre)
        for part in self.marks[2:3]:
            front, rear = (self.points[:, end] - self.points[:, part] for end in self.ends)
            yield f"angle at {parts[part]}", _angle(front, rear)

    def motion(self, parts: Sequence[str]) -> Columns:
        yield "speed", _length(self.velocity)
        if len(self.ends) < 2:
            return
        yield "forward speed", _along(self.velocity, self.heading)
        turns = _angle(_at(self.heading, self.before), _at(self.heading, self.after))
        yield "turning", turns / self.seconds
        for part, name in enumerate(parts):
            yield f"speed of {name}", _length(self.velocities[:, part])

    def surroundings(self, arena: Points, parts: Sequence[str]) -> Columns:
        yield "distance to fixed point", np.fmin.reduce([_length(self.centre - p) for p in arena])
        if len(arena) > arena.shape[1]:
            for end in self.ends:
                yield f"{parts[end]} to edge", depth_inside(self.points[:, end], arena)

    def company(self, others: list["_Body"], parts: Sequence[str], mutual: bool) -> Columns:
        gaps = np.nan_to_num([_length(other.centre - self.centre) for other in others], nan=np.inf)
        nearest = gaps.argmin(axis=0)
        points, centre, velocity, heading = (
            _chosen([getattr(other, name) for other in others], nearest)
            for name in ("points", "centre", "velocity", "heading")
        )
        towards = centre - self.centre
        yield "speed towards other", _along(self.velocity, towards)
        if mutual:
            yield "distance to other", _length(towards)
            yield "speed relative to other", _length(self.velocity - velocity)
        if len(self.ends) < 2:
            return
        reaches = {a: _length(points - self.points[:, a, None]) for a in self.marks}
        yield "bearing of other", _angle(self.heading, towards)
        front, rear = self.ends
        yield f"{parts[front]} to other's {parts[rear]}", reaches[front][:, rear]
        for end in self.ends:
            yield f"{parts[end]} to other", np.fmin.reduce(reaches[end], axis=1)
        if mutual:
            yield (
                "gap to other",
                np.fmin.reduce([np.fmin.reduce(own, 1) for own in reaches.values()]),
            )
            yield "angle to other", _angle(self.heading, heading)
            for end in self.ends:
                yield f"{parts[end]} to other's {parts[end]}", reaches[end][:, end]


def _at(values: Points, frames: np.ndarray) -> Points:
    return values.T.take(frames, axis=-1).T


def _chosen(options: list[Points], choices: np.ndarray) -> Points:
    """For each frame, that of the option with its number."""
    chosen = options[0].T
    for number, option in enumerate(options[1:], 1):
        chosen = np.where(choices == number, option.T, chosen)
    return chosen.T


def _bridged(column: Points, frame_rate: float) -> Points:
    """Interpolated across brief gaps. Animals hide each other just when they meet, so otherwise
    their closeness would be missing where it matters most."""
    seen, hidden = np.flatnonzero(np.isfinite(column)), np.flatnonzero(~np.isfinite(column))
    gaps = np.r_[np.inf, np.diff(seen), np.inf][np.searchsorted(seen, hidden)]
    brief = hidden[gaps <= _LONGEST_OCCLUSION * frame_rate]
    bridged = column.copy()
    if len(brief):
        bridged[brief] = np.interp(brief, seen, column[seen])
    return bridged


def _usual_distances(points: Points) -> Points:
    """(parts, parts): the median over frames and animals, or 0 for two never seen together."""
    sample = points[:: len(points) // _SAMPLED_FRAMES + 1].reshape(-1, *points.shape[2:])
    rows = (np.ma.masked_invalid(_length(sample - part[:, None])) for part in sample.swapaxes(0, 1))
    return np.array([np.ma.median(row, axis=0).filled(0) for row in rows], np.float32)


def _mean_of_seen(vectors: Points) -> Points:
    with np.errstate(invalid="ignore"):
        return np.nansum(vectors, axis=1) / np.isfinite(vectors).sum(axis=1, dtype=np.float32)


def _length(vectors: Points) -> Points:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def _along(vectors: Points, directions: Points) -> Points:
    lengths = _length(directions)
    return np.einsum("...i,...i", vectors, directions) / np.where(lengths > 0, lengths, np.nan)


def _angle(first: Points, second: Points) -> Points:
    """From 0 to pi. Unlike the arc cosine, this form stays exact for small angles."""
    a, b = first * _length(second)[:, None], second * _length(first)[:, None]
    return 2 * np.arctan2(_length(a - b), _length(a + b))
