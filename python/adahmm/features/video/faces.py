"""Finding a frontal face, with the Viola-Jones cascade that comes inside OpenCV 4."""

from pathlib import Path

from adahmm._support.extras import require
from adahmm.features.video.frames import Box, Picture

# Smaller faces are most of the search's cost, and most of its false alarms.
_SMALLEST_SHARE = 1 / 10


class FaceDetector:
    """Holds the cascade, which is slow to load and must not be shared between threads."""

    def __init__(self) -> None:
        self._cv2 = require("cv2", "video")
        cascade = Path(self._cv2.data.haarcascades) / "haarcascade_frontalface_alt2.xml"
        self._cascade = self._cv2.CascadeClassifier(str(cascade))

    def largest(self, picture: Picture) -> Box | None:
        """The square around the largest face, or None."""
        grey = self._cv2.cvtColor(picture, self._cv2.COLOR_RGB2GRAY)
        smallest = round(min(grey.shape) * _SMALLEST_SHARE)
        faces = self._cascade.detectMultiScale(
            self._cv2.normalize(grey, None, 0, 255, self._cv2.NORM_MINMAX),
            scaleFactor=1.1,
            minNeighbors=4,
            minSize=(smallest, smallest),
        )
        if len(faces) == 0:
            return None
        left, top, width, height = map(int, max(faces, key=lambda face: face[2]))
        return left, top, left + width, top + height
