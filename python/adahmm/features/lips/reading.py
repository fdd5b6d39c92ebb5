"""Lip-reading features from a talking-face video, and viseme samples cut from them."""

import warnings
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adahmm._data.event import Event
from adahmm._support.types import FilePath
from adahmm.features.lips import mouth
from adahmm.features.lips.tracking import FaceTracker
from adahmm.features.table import Features
from adahmm.features.video.frames import Picture, Video
from adahmm.visemes import SILENCE, Alphabet, viseme_of


@dataclass(frozen=True, eq=False)
class Mouth:
    """The mouth in one frame. Points are (x, y) in the video's pixels.

    `patch` is the steadied 48 x 64 RGB picture of it, and `corners` (4, 2) is where that was cut.
    `outline` (points, 2) goes round the lips, and `shape` is their width, height, area and
    opening. Where colour does not set the lips apart, `outline` is empty and `shape` is NaN.
    """

    patch: Picture
    corners: NDArray[np.float64]
    outline: NDArray[np.float64]
    shape: list[float]


def track_mouth(
    path: FilePath, frame_rate: float | None = None, verbose: bool | None = None
) -> Iterator[Mouth | None]:
    """The mouth of the largest face in each frame, or None while no frontal face is seen."""
    video = Video(path, verbose)
    return _mouths(video, video.frame_rate if frame_rate is None else frame_rate)


def lip_features(
    path: FilePath,
    frame_rate: float | None = None,
    *,
    dct_order: int = 6,
    subtract_mean: bool = True,
    verbose: bool | None = None,
) -> Features:
    """The lips' shape, the mouth's low-order DCT, and the change per frame of each.

    `frame_rate` is the video's own by default. The DCT keeps the frequencies whose vertical and
    horizontal orders add up to less than `dct_order`. `subtract_mean` takes the clip's mean from
    the DCT, and with it much of the lighting and the speaker. Frames without a face are NaN.
    """
    if dct_order not in range(1, min(mouth.PATCH_SIZE) + 1):
        raise ValueError(
            f"dct_order must be a whole number from 1 to {min(mouth.PATCH_SIZE)}, got {dct_order!r}"
        )
    video = Video(path, verbose)
    frame_rate = video.frame_rate if frame_rate is None else frame_rate
    names = [*mouth.SHAPE_NAMES, *(f"dct_v{v}_h{h}" for v, h in mouth.dct_frequencies(dct_order))]
    numbers = array("f")
    for found in _mouths(video, frame_rate):
        if found is None:
            numbers.extend([np.nan] * len(names))
        else:
            numbers.extend([*found.shape, *mouth.measure_appearance(found.patch, dct_order)])
    values = np.asarray(numbers).reshape(-1, len(names))
    if np.isnan(values).all():
        raise ValueError(f"no frontal face was found in {path}")
    if subtract_mean:
        dct = values[:, len(mouth.SHAPE_NAMES) :]
        dct -= np.nanmean(dct, axis=0)
    slopes = np.gradient(values, axis=0) if len(values) > 1 else 0
    deltas = np.where(np.isnan(values), values, slopes)
    names += [f"delta_{name}" for name in names]
    return Features(np.hstack([values, deltas]), tuple(names), frame_rate)


def viseme_samples(
    features: ArrayLike,
    phones: Iterable[Event],
    *,
    context: int = 2,
    alphabet: Alphabet = "arpabet",
    keep_silence: bool = False,
) -> tuple[list[NDArray], list[str]]:
    """Cut a clip into one sequence for each phone. Returns them and their visemes' names.

    `features` is (frames, features), and `phones` count in the same frames. Each sequence has
    `context` more frames on either side, as far as the clip goes: most phones last only one or
    two. A phone during which no face was seen is left out, with a warning.
    """
    values = np.asarray(features)
    if values.ndim != 2:
        raise ValueError(f"features must have shape (frames, features), not {values.shape}")
    if context < 0:
        raise ValueError(f"context must not be negative, got {context}")
    samples, labels, unseen = [], [], 0
    for phone in phones:
        viseme = viseme_of(str(phone.label), alphabet)
        if viseme is SILENCE and not keep_silence:
            continue
        # Rounding to frames can leave the last phone one frame over.
        if not 0 <= phone.start < phone.stop <= len(values) + 1:
            raise ValueError(
                f"{phone} is not a stretch of this clip's {len(values)} frames: read the "
                "alignment at the frame rate of the features"
            )
        if np.isnan(values[phone.start : phone.stop]).all():
            unseen += 1
            continue
        samples.append(values[max(0, phone.start - context) : phone.stop + context].copy())
        labels.append(viseme.name)
    if unseen:
        warnings.warn(f"left out {unseen} phones during which no face was seen", stacklevel=2)
    return samples, labels


def _mouths(video: Video, frame_rate: float) -> Iterator[Mouth | None]:
    tracker = FaceTracker()
    corners = np.array([[0, 0], [2, 0], [2, 2], [0, 2]]) * mouth.PATCH_MIDDLE
    for picture in video.pictures(frame_rate):
        face = tracker.update(picture)
        if face is None:
            yield None
            continue
        if tracker.is_new:
            # The patch then stays fixed to the upper face, so that it shows the jaw's movement.
            centre = mouth.find_mouth(face)
            origin = centre - mouth.PATCH_MIDDLE
        patch = mouth.cut_patch(face, centre)
        lips = mouth.outline_lips(patch)
        outline = lips[0] if lips else np.empty((0, 2))
        yield Mouth(
            patch,
            corners=tracker.in_picture(corners + origin) / video.scale,
            outline=tracker.in_picture(outline + origin) / video.scale,
            shape=mouth.measure_shape(*lips) if lips else [np.nan] * len(mouth.SHAPE_NAMES),
        )
