"""Following a face, so that the mouth can be cut out at a steady place, size and tilt."""

import numpy as np
from numpy.typing import NDArray

from adahmm._support.extras import require
from adahmm.features.video.faces import FaceDetector
from adahmm.features.video.frames import Picture

# The face is redrawn on a canvas where the detector's box is a square of this side and margin.
FACE_SIDE = 128
_MARGIN = 24
_CANVAS = (FACE_SIDE + 2 * _MARGIN,) * 2
# Where a mouth usually is on that canvas, as (x, y).
USUAL_MOUTH = (_MARGIN + 0.5 * FACE_SIDE, _MARGIN + 0.81 * FACE_SIDE)
# Brows, eyes and nose: the rows and columns that speech does not move.
_RIGID = np.s_[_MARGIN + 26 : _MARGIN + 84, _MARGIN + 22 : _MARGIN + 106]
_LEAST_POINTS = 8
_LEAST_LIKENESS = 0.6


class FaceTracker:
    """Finds the largest frontal face, then follows its shift, tilt and size.

    Every picture is matched with the one in which the face was found, so errors do not add up.
    """

    def __init__(self) -> None:
        self._cv2 = require("cv2", "video")
        self._detector = FaceDetector()
        self._to_picture = np.eye(2, 3)  # from canvas coordinates
        self._points = None  # on the reference, while a face is being followed
        self.is_new = False  # whether the last picture needed the detector

    def update(self, picture: Picture) -> Picture | None:
        """The face in the next picture, redrawn on the canvas. None if there is none."""
        face = None if self._points is None else self._follow(picture, self._points)
        self.is_new = face is None
        return self._find(picture) if face is None else face

    def in_picture(self, points: NDArray) -> NDArray[np.float64]:
        """Where the canvas's `points` (n, 2) are in the last picture."""
        return points @ self._to_picture[:, :2].T + self._to_picture[:, 2]

    def _find(self, picture: Picture) -> Picture | None:
        self._points = None
        box = self._detector.largest(picture)
        if box is None:
            return None
        left, top, right, _ = box
        scale = (right - left) / FACE_SIDE
        self._to_picture = np.array(
            [[scale, 0, left - _MARGIN * scale], [0, scale, top - _MARGIN * scale]]
        )
        face = self._redraw(picture)
        self._reference = self._grey(face)
        rigid = np.zeros_like(self._reference)
        rigid[_RIGID] = 1
        self._points = self._cv2.goodFeaturesToTrack(self._reference, 60, 0.01, 5, mask=rigid)
        return face

    def _follow(self, picture: Picture, points: NDArray[np.float32]) -> Picture | None:
        cv2 = self._cv2
        guess = self._grey(self._redraw(picture))
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            self._reference, guess, points, None, winSize=(15, 15), maxLevel=2
        )
        found = found.ravel() == 1
        if found.sum() < _LEAST_POINTS:
            return None
        # Least median of squares, so that a blink does not pull the face along.
        step, _ = cv2.estimateAffinePartial2D(points[found], moved[found], method=cv2.LMEDS)
        if step is None:
            return None
        self._to_picture = self._to_picture @ np.vstack([step, [0, 0, 1]])
        face = self._redraw(picture)
        likeness = cv2.matchTemplate(
            self._grey(face)[_RIGID], self._reference[_RIGID], cv2.TM_CCOEFF_NORMED
        )
        return face if likeness.item() >= _LEAST_LIKENESS else None

    def _redraw(self, picture: Picture) -> Picture:
        cv2 = self._cv2
        # Warping does not average, so a large face is drawn large and then shrunk.
        zoom = max(1, round(float(np.hypot(*self._to_picture[:, 0]))))
        shift = (1 / zoom - 1) / 2
        large = cv2.warpAffine(
            picture,
            self._to_picture @ [[1 / zoom, 0, shift], [0, 1 / zoom, shift], [0, 0, 1]],
            (_CANVAS[0] * zoom, _CANVAS[1] * zoom),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return cv2.resize(large, _CANVAS, interpolation=cv2.INTER_AREA)

    def _grey(self, face: Picture) -> Picture:
        return self._cv2.cvtColor(face, self._cv2.COLOR_RGB2GRAY)
