"""The visual features of a meeting, from section 3.2 of Zhang et al. (2005)."""

import math
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np

from adahmm._support.extras import require
from adahmm._support.types import FilePath
from adahmm.features.table import Features
from adahmm.features.video.blobs import Blob, Body
from adahmm.features.video.frames import Box, Picture, Video
from adahmm.features.video.seat import Seat
from adahmm.features.video.skin import SkinModel

_PERSON_FEATURES = (
    "head_y",
    "head_eccentricity",
    "head_motion",
    "hand_x",
    "hand_eccentricity",
    "hand_angle",
    "hand_motion",
)
_MISSING = Blob(math.nan, math.nan, math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Camera:
    """A fixed camera's video file, and what is where in its picture.

    `people` and `areas` map names to boxes of pixels, (left, top, right, bottom). A person's box
    holds their head and hands and nobody else's. An area is a whiteboard or a screen.
    `background` is a picture or video of the empty room from the same camera; by default it is
    the recording's median. `skin` replaces the colours that are learnt from each person's face.
    """

    path: FilePath
    people: Mapping[str, Box] = field(default_factory=dict)
    areas: Mapping[str, Box] = field(default_factory=dict)
    background: FilePath | None = None
    skin: SkinModel | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.people, Mapping) or not isinstance(self.areas, Mapping):
            raise ValueError(f"people and areas of {self.path} must map names to boxes")
        if not self.people and not self.areas:
            raise ValueError(f"the camera {self.path} needs at least one box in people or areas")
        for name, box in [*self.people.items(), *self.areas.items()]:
            whole = np.shape(box) == (4,) and all(isinstance(edge, Integral) for edge in box)
            if not (whole and 0 <= box[0] < box[2] and 0 <= box[1] < box[3]):
                raise ValueError(
                    f"the box of {name!r} in {self.path} must be whole pixels (left, top, right, "
                    f"bottom) with 0 <= left < right and 0 <= top < bottom, got {box!r}"
                )


def camera_features(
    camera: Camera, frame_rate: float = 5.0, verbose: bool | None = None
) -> Features:
    """Head and hand features for each person, then the difference from the background by area.

    Positions are in pixels, motion in pixels a second, angles in degrees, and differences in grey
    levels (0 to 255). A blob that is not found is NaN, and so is its motion in the next frame.
    """
    scene = _Scene(camera, frame_rate, verbose)
    names = [f"{person}_{feature}" for person in camera.people for feature in _PERSON_FEATURES]
    names += [f"{area}_difference" for area in camera.areas]
    numbers = array("f")
    before = dict.fromkeys(camera.people, (_MISSING, _MISSING))
    for picture in scene.pictures:
        for person, body in scene.bodies(picture).items():
            head, hand = body.head or _MISSING, body.hand or _MISSING
            head_motion, hand_motion = (
                math.hypot(now.x - then.x, now.y - then.y) * frame_rate
                for now, then in zip((head, hand), before[person], strict=True)
            )
            numbers.extend([head.y, head.eccentricity, head_motion])
            numbers.extend([hand.x, hand.eccentricity, hand.angle, hand_motion])
            before[person] = head, hand
        numbers.extend(scene.differences(picture))
    return Features(np.asarray(numbers).reshape(-1, len(names)), tuple(names), frame_rate)


def track_people(
    camera: Camera, frame_rate: float = 5.0, verbose: bool | None = None
) -> Iterator[dict[str, Body]]:
    """Each person's head and hand blobs in each frame: what `camera_features` is made from."""
    scene = _Scene(camera, frame_rate, verbose)
    return map(scene.bodies, scene.pictures)


class _Scene:
    """What a first pass over the recording learns, applied to the pictures of a second."""

    def __init__(self, camera: Camera, frame_rate: float, verbose: bool | None) -> None:
        self._cv2 = require("cv2", "video")
        video = Video(camera.path, verbose)
        self.pictures = video.pictures(frame_rate)
        self._scale = video.scale
        self._people = {name: _window(video, name, box) for name, box in camera.people.items()}
        self._areas = [_window(video, name, box) for name, box in camera.areas.items()]
        empty = None if camera.background is None else _read_background(camera.background, video)
        samples = video.samples()
        self._background = _median(samples) if empty is None else empty
        samples = [self._levelled(sample) for sample in samples]
        usual = self._background if empty is None else _median(samples)
        self._seats = {
            name: Seat(
                [sample[window] for sample in samples],
                usual[window],
                None if empty is None else empty[window],
                camera.skin,
            )
            for name, window in self._people.items()
        }

    def bodies(self, picture: Picture) -> dict[str, Body]:
        picture = self._levelled(picture)
        bodies = {}
        for name, (rows, columns) in self._people.items():
            body = self._seats[name].find(picture[rows, columns])
            bodies[name] = Body(
                *(blob and blob.placed(columns.start, rows.start, self._scale) for blob in body)
            )
        return bodies

    def differences(self, picture: Picture) -> list[float]:
        cv2 = self._cv2
        changes = (cv2.absdiff(picture[area], self._background[area]) for area in self._areas)
        return [cv2.cvtColor(change, cv2.COLOR_RGB2GRAY).mean() for change in changes]

    def _levelled(self, picture: Picture) -> Picture:
        """As bright as the background, so that a change of exposure is not foreground."""
        sparse = np.s_[::8, ::8, 1]
        gain = np.median((self._background[sparse] + 1.0) / (picture[sparse] + 1.0))
        return self._cv2.convertScaleAbs(picture, alpha=np.clip(gain, 0.5, 2))


def _window(video: Video, name: str, box: Box) -> tuple[slice, slice]:
    """The rows and columns of `box` in the video's pictures, which may have been resized."""
    width, height = video.size
    if box[2] > width or box[3] > height:
        raise ValueError(
            f"the box of {name!r}, {tuple(box)}, does not fit in {video.path}, "
            f"whose pictures are {width} x {height}"
        )
    left, top = map(math.floor, np.multiply(box[:2], video.scale))
    right, bottom = map(math.ceil, np.multiply(box[2:], video.scale))
    return np.s_[top:bottom, left:right]


def _read_background(path: FilePath, video: Video) -> Picture:
    room = Video(path, verbose=False)
    if room.size != video.size:
        raise ValueError(
            f"the background {path} is {room.size[0]} x {room.size[1]}, "
            f"but {video.path} is {video.size[0]} x {video.size[1]}"
        )
    # A still saved from the video may have lost the shape of its pixels.
    cv2 = require("cv2", "video")
    width, height = map(round, np.multiply(video.size, video.scale))
    return cv2.resize(_median(room.samples()), (width, height), interpolation=cv2.INTER_AREA)


def _median(pictures: list[Picture]) -> Picture:
    """The median of each pixel, found bit by bit: several times as fast as sorting each."""
    median = np.zeros_like(pictures[0])
    for bit in (128, 64, 32, 16, 8, 4, 2, 1):
        trial = median | bit
        below = sum((picture < trial).view(np.uint8) for picture in pictures)
        median += (below <= len(pictures) // 2) * np.uint8(bit)
    return median
