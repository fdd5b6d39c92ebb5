"""From a mask of skin pixels to one person's head and hand."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adahmm._support.extras import require

# Anything smaller than this many pixels is noise.
_LEAST_AREA = 40
# Below this share of the head's area, a blob is an ear or a bit of neck rather than a hand.
_LEAST_HAND = 0.08


@dataclass(frozen=True)
class Blob:
    """A patch of skin, described by the ellipse with the same moments.

    `x` and `y` are the centroid and `area` the size, in pixels. `eccentricity` is 0 for a circle
    and nears 1 for a line. `angle` is that of the long axis, in degrees from -90 to 90,
    anticlockwise from the horizontal as seen on the screen.
    """

    x: float
    y: float
    area: float
    eccentricity: float
    angle: float

    def placed(self, left: int, top: int, scale: tuple[float, float]) -> "Blob":
        """In the video's pixels, if found at (left, top) of a picture resized by `scale`."""
        across, down = scale
        return replace(
            self,
            x=(self.x + left + 0.5) / across - 0.5,
            y=(self.y + top + 0.5) / down - 0.5,
            area=self.area / (across * down),
        )


class Body(NamedTuple):
    """What was found of one person in one picture."""

    head: Blob | None
    hand: Blob | None


def find_body(mask: NDArray[np.bool_]) -> Body:
    """The head is the highest of the large blobs, and the hand the leftmost large one of the rest.

    That is the right hand of someone facing the camera. Taking the larger hand instead would jump
    between the two.
    """
    blobs = [describe(outline) for outline in outlines(mask)]
    head = min(_large(blobs), key=lambda blob: blob.y, default=None)
    if head is None:
        return Body(None, None)
    rest = [blob for blob in blobs if blob is not head and blob.area >= _LEAST_HAND * head.area]
    return Body(head, min(_large(rest), key=lambda blob: blob.x, default=None))


def outlines(mask: NDArray[np.bool_]) -> list[NDArray[np.int32]]:
    """The outer contours of the mask's patches, without specks and with cracks closed."""
    cv2 = require("cv2", "video")
    clean = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    clean = cv2.morphologyEx(clean, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    contours, _ = cv2.findContours(clean, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [contour for contour in contours if cv2.contourArea(contour) >= _LEAST_AREA]


def describe(outline: NDArray[np.int32]) -> Blob:
    """The blob inside a contour. Holes, such as eyes, count as part of it."""
    moments = require("cv2", "video").moments(outline)
    area, xx, yy, xy = (moments[name] for name in ("m00", "mu20", "mu02", "mu11"))
    gap = math.hypot(xx - yy, 2 * xy)  # between the variances along the two axes
    return Blob(
        x=moments["m10"] / area,
        y=moments["m01"] / area,
        area=area,
        eccentricity=math.sqrt(2 * gap / (xx + yy + gap)),
        angle=math.degrees(math.atan2(-2 * xy, xx - yy) / 2),  # rows run downwards
    )


def _large(blobs: list[Blob]) -> list[Blob]:
    largest = max((blob.area for blob in blobs), default=0)
    return [blob for blob in blobs if blob.area >= largest / 2]
