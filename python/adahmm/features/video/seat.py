"""One person's part of the picture: their skin colour, and what is only furniture."""

import math

import numpy as np
from numpy.typing import NDArray

from adahmm._support.extras import require
from adahmm.features.video.blobs import Body, describe, find_body, outlines
from adahmm.features.video.faces import FaceDetector
from adahmm.features.video.frames import Box, Picture
from adahmm.features.video.skin import SkinModel

# A pixel has changed if a channel differs by more than this, which is above codec noise.
_LEAST_CHANGE = 16
# Skin spreads to like pixels in this window, from at least this many pixels of it.
_NEARBY = (21, 21)
_LEAST_NEARBY = 14
_PICTURES_SEARCHED = 8
# Parts of the face detector's square, as fractions (left, top, right, bottom).
_CHEEKS_AND_NOSE = (0.22, 0.48, 0.78, 0.68)
_FACE = (0.2, 0.1, 0.8, 0.95)
_FACE_AND_NECK = (0.05, 0.0, 0.95, 1.5)


class Seat:
    """Finds a head and a hand in one region. All pictures given to it are cut to that region.

    `samples` are spread over the recording and `usual` is their median. `empty` shows the region
    with nobody in it. Without `skin`, the colour is learnt from the face if one is seen.
    """

    def __init__(
        self, samples: list[Picture], usual: Picture, empty: Picture | None, skin: SkinModel | None
    ) -> None:
        faces = _find_faces(samples) if skin is None or empty is None else []
        face = _usual_box([box for _, box in faces]) if faces else None
        if skin is None:
            skin = SkinModel() if face is None else _learn_skin(faces, face, usual)
        self._skin = skin
        self._background = usual if empty is None else empty
        # Someone who stays seated is in the median, and must not be subtracted with it.
        self._occupied = (
            _find_sitter(_with_rim(usual, skin.mask(usual)), samples, usual, face)
            if empty is None
            else np.zeros(usual.shape[:2], bool)
        )

    def find(self, picture: Picture) -> Body:
        foreground = _changed(picture, self._background) | self._occupied
        skin = self._skin.mask(picture) & foreground
        return find_body(_with_rim(picture, skin) & foreground)


def _with_rim(picture: Picture, skin: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """`skin`, and the pixels that are close in colour to the skin around them.

    Codecs smear the background's hue over an edge, which hides the rim of the darkest and palest
    skin, whose own hue is faint.
    """
    cv2 = require("cv2", "video")
    mask = skin.view(np.uint8)
    count = cv2.boxFilter(mask, cv2.CV_32S, _NEARBY, normalize=False)
    total = cv2.boxFilter(cv2.copyTo(picture, mask), cv2.CV_32S, _NEARBY, normalize=False)
    mean = cv2.divide(total, cv2.merge([count] * 3), dtype=cv2.CV_8U)
    return skin | ((count >= _LEAST_NEARBY) & ~_changed(picture, mean))


def _changed(picture: Picture, background: Picture) -> NDArray[np.bool_]:
    cv2 = require("cv2", "video")
    return cv2.inRange(cv2.absdiff(picture, background), (0,) * 3, (_LEAST_CHANGE,) * 3) == 0


def _find_faces(samples: list[Picture]) -> list[tuple[Picture, Box]]:
    detector, general = FaceDetector(), SkinModel()
    faces = []
    for picture in samples[:: math.ceil(len(samples) / _PICTURES_SEARCHED)]:
        box = detector.largest(picture)
        # The detector sees no colour, and now and then finds a face in a shirt or a shelf.
        if box and general.mask(picture[_part(box, _CHEEKS_AND_NOSE)]).mean() > 0.25:
            faces.append((picture, box))
    return faces


def _usual_box(boxes: list[Box]) -> Box:
    left, top, right, bottom = map(int, np.median(boxes, axis=0))
    return left, top, right, bottom


def _part(box: Box, fractions: tuple[float, float, float, float]) -> tuple[slice, slice]:
    left, top, right, bottom = box
    x0, x1 = (round(left + share * (right - left)) for share in fractions[0::2])
    y0, y1 = (round(top + share * (bottom - top)) for share in fractions[1::2])
    return np.s_[y0:y1, x0:x1]


def _learn_skin(faces: list[tuple[Picture, Box]], face: Box, usual: Picture) -> SkinModel:
    cheeks = [picture[_part(box, _CHEEKS_AND_NOSE)].reshape(-1, 3) for picture, box in faces]
    elsewhere = np.ones(usual.shape[:2], bool)
    elsewhere[_part(face, _FACE_AND_NECK)] = False
    return SkinModel(np.vstack(cheeks), usual[elsewhere])


def _find_sitter(
    skin: NDArray[np.bool_], samples: list[Picture], usual: Picture, face: Box | None
) -> NDArray[np.bool_]:
    """Which of the median picture's `skin` pixels are a person, rather than wood or a wall.

    A patch is a person's if its edge often moves, if it is oval, or if it is mostly the face.
    """
    cv2 = require("cv2", "video")
    changes = [_changed(sample, usual) for sample in samples]
    on_face = np.zeros(skin.shape, bool)
    if face is not None:
        on_face[_part(face, _FACE)] = True
    sitter = on_face.copy()
    for outline in outlines(skin):
        inside, edge = (
            cv2.drawContours(np.zeros(skin.shape, np.uint8), [outline], 0, 1, thickness) > 0
            for thickness in (cv2.FILLED, 2)
        )
        moves = np.quantile([change[edge].mean() for change in changes], 0.75) > 0.3
        if moves or _is_oval(outline, inside) or on_face[inside].mean() > 0.2:
            sitter |= inside
    return sitter


def _is_oval(outline: NDArray[np.int32], inside: NDArray[np.bool_]) -> bool:
    blob = describe(outline)
    aspect = math.sqrt(1 - blob.eccentricity**2)
    length = 2 * math.sqrt(inside.sum() / (math.pi * aspect))
    ellipse = ((blob.x, blob.y), (length, length * aspect), -blob.angle)
    cv2 = require("cv2", "video")
    oval = cv2.ellipse(np.zeros(inside.shape, np.uint8), ellipse, 1, cv2.FILLED) > 0
    # The two have the same area. A rectangle has 91% of itself in its oval.
    return oval[inside].mean() > 0.94
