"""Where sound comes from: steered response power with the phase transform (SRP-PHAT)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adahmm._support.types import FilePath
from adahmm.features.audio.sound import Microphone, Soundtrack
from adahmm.features.audio.steps import FREQUENCIES, frame_means, spectra
from adahmm.features.table import Features

_BAND = (300, 7000)  # Hz
_MARGIN = 2  # steps: half a spectrum's window
# Metres. Sound takes most of a spectrum's window to cross a wider array.
_WIDEST_ARRAY = 4.0
_FARTHEST_SEAT = 30.0


@dataclass(frozen=True, eq=False)
class MicrophoneArray:
    """Microphones that share a clock, and where they are.

    `files` is one multichannel file, or a list of files or `(file, channel)` pairs. `positions`
    has a row for each channel, in order: (x, y, z) or (x, y) in metres.
    """

    files: FilePath | Sequence[Microphone]
    positions: ArrayLike
    speed_of_sound: float = 343.0


class Beamformer:
    """An array's opened recording, which can be steered at any place."""

    def __init__(
        self, array: MicrophoneArray, duration: float | None, verbose: bool | None
    ) -> None:
        self.positions = np.array(
            [_point(p, "a microphone") for p in np.atleast_1d(array.positions)]
        )
        width = np.linalg.norm(np.ptp(self.positions, axis=0))
        if not 0 < width <= _WIDEST_ARRAY:
            raise ValueError(
                f"the array's positions span {width:g} m. They must be in metres, and span "
                f"more than 0 and at most {_WIDEST_ARRAY:g}"
            )
        if not 0 < array.speed_of_sound < math.inf:
            raise ValueError(f"speed_of_sound must be positive, not {array.speed_of_sound!r}")
        self.speed = array.speed_of_sound
        files = [array.files] if isinstance(array.files, str | PathLike) else array.files
        self.recording = Soundtrack(files, duration, verbose)
        if sum(self.recording.widths) != len(self.positions):
            raise ValueError(
                f"the array has {len(self.positions)} positions, but there are "
                f"{sum(self.recording.widths)} channels in {self.recording}"
            )
        # Above a file's own bandwidth, the phase transform would only amplify rounding noise.
        top = min(_BAND[1], *(0.45 * file.sample_rate for file in self.recording.files.values()))
        self.bins = slice(*np.searchsorted(FREQUENCIES, [_BAND[0], top]))

    def seat_features(self, seats: Mapping[str, ArrayLike], frame_rate: float) -> Features:
        """For each seat, how well pairs of microphones agree in phase on a source there.

        It is 1 for a lone source without echoes, and near 0 for independent noise.
        """
        places = np.array([_point(place, f"the seat of {name!r}") for name, place in seats.items()])
        distances = np.linalg.norm(places[:, None] - self.positions, axis=-1)
        if distances.max() > _FARTHEST_SEAT:
            raise ValueError(
                f"a seat is {distances.max():g} m from the array: seats must be in metres, "
                f"on the array's axes, and within {_FARTHEST_SEAT:g}"
            )
        cycles = FREQUENCIES[self.bins, None, None] * distances / self.speed
        steering = np.exp(2j * np.pi * cycles).astype(np.complex64)
        pairs = len(self.positions) * (len(self.positions) - 1)

        def agreement(phases: NDArray) -> NDArray:
            beams = (np.abs(steering @ phases) ** 2).mean(axis=0)
            each_with_itself = np.count_nonzero(phases, axis=1).mean(axis=0)
            return (beams - each_with_itself) / pairs

        values = frame_means(map(agreement, self.phases()), frame_rate)
        return Features(values, tuple(f"{name}_srp" for name in seats), frame_rate)

    def phases(self) -> Iterator[NDArray[np.complex64]]:
        """Blocks of spectra (frequencies, microphones, steps) of magnitude 1, or 0 if silent."""
        for block in self.recording.blocks("array", _MARGIN):
            spectrum = spectra(block)[:, _MARGIN:-_MARGIN, self.bins]
            spectrum = np.ascontiguousarray(spectrum.transpose(2, 0, 1))
            spectrum *= 1 / np.maximum(np.abs(spectrum), 1e-20)
            yield spectrum


def _point(place: ArrayLike, what: str) -> NDArray[np.float64]:
    point = np.asarray(place, dtype=float)
    if point.shape not in ((2,), (3,)) or not np.isfinite(point).all():
        raise ValueError(f"{what} must be at (x, y, z) or (x, y) in metres, not {place!r}")
    return np.pad(point, (0, 3 - len(point)))
