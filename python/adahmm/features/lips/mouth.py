"""Measuring a mouth on a face that `FaceTracker` has steadied."""

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dctn

from adahmm._support.extras import require
from adahmm.features.lips.tracking import FACE_SIDE, USUAL_MOUTH
from adahmm.features.video.frames import Picture

SHAPE_NAMES = ("mouth_width", "mouth_height", "mouth_area", "mouth_opening")
PATCH_SIZE = (64, 48)
PATCH_MIDDLE = np.subtract(PATCH_SIZE, 1) / 2
# How far, in canvas pixels, a mouth may lie from its usual place. Any more reaches the nostrils.
_REACH = 10
# Lips differ from the skin by at least this much redness, unless the video has no colour.
_LEAST_CONTRAST = 0.02


def find_mouth(face: Picture) -> tuple[float, float]:
    """The centre (x, y) of the lips on the tracker's canvas."""
    centre = _reddest_spot(face)
    # On an open mouth that spot is one lip, so move to the middle of the outline of both.
    lips = outline_lips(cut_patch(face, centre))
    if lips is None:
        return centre
    x, y = centre + (lips[0].min(axis=0) + lips[0].max(axis=0)) / 2 - PATCH_MIDDLE
    return float(x), float(y)


def cut_patch(face: Picture, centre: tuple[float, float]) -> Picture:
    """The `PATCH_SIZE` picture around `centre`."""
    return require("cv2", "video").getRectSubPix(face, PATCH_SIZE, centre)


def outline_lips(patch: Picture) -> tuple[NDArray[np.int32], NDArray[np.bool_]] | None:
    """The lips' convex outline (points, 2) and their pixels, or None if they do not stand out."""
    cv2 = require("cv2", "video")
    redness = _redness(patch)
    rows, columns = np.indices(redness.shape)
    width, height = PATCH_SIZE
    # Zero in the middle, and one on the largest ellipse that fits the patch.
    radius = np.hypot(2 * columns / width - 1, 2 * rows / height - 1)
    skin = np.median(redness[(radius > 0.7) & (radius < 1)])
    lips = np.quantile(redness[radius < 0.6], 0.9)
    if lips - skin < _LEAST_CONTRAST:
        return None
    red = (redness > (skin + lips) / 2) & (radius < 0.95)
    _, parts = cv2.connectedComponents(red.astype(np.uint8))
    # An open mouth is two parts. Nostrils and blemishes do not reach the middle.
    red &= np.isin(parts, parts[radius < 0.45])
    if not red.any():
        return None
    return cv2.convexHull(cv2.findNonZero(red.astype(np.uint8)))[:, 0], red


def measure_shape(outline: NDArray[np.int32], lips: NDArray[np.bool_]) -> list[float]:
    """The values of `SHAPE_NAMES`, with the face's width as the unit of length."""
    cv2 = require("cv2", "video")
    inside = cv2.fillConvexPoly(np.zeros(lips.shape, np.uint8), outline, 1) > 0
    rows, columns = np.nonzero(inside)
    # An ellipse is four deviations across, and deviations are steadier than extreme pixels.
    return [
        4 * columns.std() / FACE_SIDE,
        4 * rows.std() / FACE_SIDE,
        inside.sum() / FACE_SIDE**2,
        (inside & ~lips).sum() / FACE_SIDE**2,
    ]


def dct_frequencies(order: int) -> list[tuple[int, int]]:
    """The (vertical, horizontal) frequencies whose sum is below `order`, lowest first."""
    return [(vertical, total - vertical) for total in range(order) for vertical in range(total + 1)]


def measure_appearance(patch: Picture, order: int) -> NDArray[np.floating]:
    """Low-order coefficients of the orthonormal 2-D DCT of the patch's brightness (0 to 1)."""
    cv2 = require("cv2", "video")
    brightness = cv2.cvtColor(patch.astype(np.float32) / 255, cv2.COLOR_RGB2GRAY)
    vertical, horizontal = zip(*dct_frequencies(order), strict=True)
    return dctn(brightness, norm="ortho")[vertical, horizontal]


def _redness(picture: Picture) -> NDArray[np.float32]:
    """Log of red over green, which shading leaves alone. The offset quietens the darkest pixels."""
    cv2 = require("cv2", "video")
    logs = np.log(cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 1) + 20)
    return logs[..., 0] - logs[..., 1]


def _reddest_spot(face: Picture) -> tuple[float, float]:
    """The centre of the mouth-sized spot that is reddest against its surroundings."""
    cv2 = require("cv2", "video")
    redness = _redness(face)
    spot = cv2.GaussianBlur(redness, (0, 0), sigmaX=9, sigmaY=4)
    surroundings = cv2.GaussianBlur(redness, (0, 0), sigmaX=12, sigmaY=9)
    left, top = (round(middle) - _REACH for middle in USUAL_MOUTH)
    response = (spot - surroundings)[top : top + 2 * _REACH + 1, left : left + 2 * _REACH + 1]
    if response.max() < _LEAST_CONTRAST / 4:
        return USUAL_MOUTH
    row, column = np.unravel_index(response.argmax(), response.shape)
    return float(left + column), float(top + row)
