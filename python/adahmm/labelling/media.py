"""A stretch of a recording as the browser shows or plays it."""

import functools
import io
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import wavfile
from scipy.sparse.csgraph import minimum_spanning_tree

from adahmm._data.spread import even_positions
from adahmm.features.audio.mel import mel_features
from adahmm.features.table import Features
from adahmm.folders.report.signal import Picture, picture_of, usual_frames
from adahmm.folders.settings import Settings
from adahmm.io import FileFeatures
from adahmm.io.recordings.files import RecordingFile
from adahmm.io.recordings.sound import read_stretch

LONGEST_CLIP = 60.0  # seconds
MOST_POSES = 2000  # frames in one answer
_MOST_SAMPLES = 4_000_000  # of which a spectrogram is made afresh, and not from the features
_BANDS, _SHORTEST_WINDOW = 128, 160  # the window in samples
_FRAMES_A_COLUMN, _FRAMES_FOR_BONES = 64, 4000
_LOWEST_RATE, _HIGHEST_RATE, _SHIFT = 4000, 96_000, 10
_LOUDEST, _MOST_GAIN = 0.7, 20


def picture(path: Path, x: FileFeatures, start: float, end: float, width: int) -> Picture:
    recipe, rate = x.recipe, x.frame_rate
    if recipe["kind"] == "audio" and (end - start) * 2 * recipe["high"] <= _MOST_SAMPLES:
        samples, sample_rate = read_stretch(path, start, end)
        rate = min(width / (end - start), sample_rate / 8)
        window = min(
            max(3 / rate, _SHORTEST_WINDOW / sample_rate), 4 * _SHORTEST_WINDOW / sample_rate
        )
        band = {name: recipe[name] for name in ("low", "high", "knee")}
        part = mel_features(
            samples, sample_rate, frame_rate=rate, n_bands=_BANDS, window=window, **band
        )
    else:
        first = min(math.floor(start * rate), len(x) - 1)
        values, start = x.values[first : max(math.ceil(end * rate), first + 1)], first / rate
        step = max(1, len(values) // (_FRAMES_A_COLUMN * width))
        part = Features(values[::step], x.names, rate / step)
    return picture_of(part, recipe, width, start, usual_frames(x), quality=88)


def clip(path: Path, start: float, end: float) -> bytes:
    """A WAV file that is loud enough. Ultrasound is slowed tenfold, and infrasound sped up."""
    samples, rate = read_stretch(path, start, min(end, start + LONGEST_CLIP))
    samples = samples if samples.shape[1] <= 2 else samples.mean(axis=1)
    gain = _LOUDEST / max(np.abs(samples).max(), _LOUDEST / _MOST_GAIN)
    while rate < _LOWEST_RATE:
        rate *= _SHIFT
    file = io.BytesIO()
    heard = rate // _SHIFT if rate > _HIGHEST_RATE else rate
    wavfile.write(file, heard, (samples * (gain * 2**15)).astype(np.int16))
    return file.getvalue()


class Skeletons:
    """The tracked points of the recordings that were shown last."""

    def __init__(self, settings: Settings, x: FileFeatures) -> None:
        self._options, self._recipe = settings.of_recordings, x.recipe
        self._read = functools.lru_cache(2)(self._read_afresh)

    def between(self, path: Path, first: int, stop: int) -> dict[str, Any]:
        """`frames` is (frames, animals, parts, 2) with None for unseen, and `bones` joins parts."""
        points, body = self._read(path)
        part = points[first : min(stop, first + MOST_POSES)].astype(float).round(4)
        frames = np.where(np.isfinite(part), part, np.array(None)).tolist()
        return {"first": first, "frames": frames, **body}

    def _read_afresh(self, path: Path) -> tuple[NDArray, dict[str, Any]]:
        points = RecordingFile(path, self._recipe, **self._options).bodies(self._recipe)[..., :2]
        sample = points[even_positions(len(points), _FRAMES_FOR_BONES)]
        sample = np.ma.masked_invalid(sample.reshape(-1, *points.shape[2:]))
        # Trackers' files name no bones, so each part is joined to those that stay nearest.
        lengths = np.ma.median(np.ma.hypot(*(sample[:, :, None] - sample[:, None]).T), axis=-1)
        bones = np.transpose(minimum_spanning_tree(lengths.filled(0)).nonzero()).tolist()
        bounds = np.nanpercentile(points, [0.1, 99.9], axis=(0, 1, 2)).tolist()
        return points, {"bones": bones, "bounds": bounds, "size": float(lengths.filled(0).max())}
