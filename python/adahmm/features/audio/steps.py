"""The clock of the audio features: samples, steps of 10 ms, and the frames that pool them."""

import math
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, signal

SAMPLE_RATE = 16_000
STEP_RATE = 100
STEP = SAMPLE_RATE // STEP_RATE
# Recorders that were started and stopped together differ by less than this many seconds.
LENGTH_TOLERANCE = 1.0
LONGEST_MEETING = 7 * 24 * 3600  # seconds

_SPECTRUM_WINDOW = signal.windows.hann(512, sym=False).astype(np.float32)
FREQUENCIES = fft.rfftfreq(len(_SPECTRUM_WINDOW), 1 / SAMPLE_RATE)

Samples = NDArray[np.float32]


def windows(values: NDArray, width: int, hop: int) -> NDArray:
    """A view (..., len // hop, width) of windows, each centred on one hop of the last axis."""
    side = (width - hop) // 2
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(side, width - side)])
    return sliding_window_view(padded, width, axis=-1)[..., ::hop, :][
        ..., : values.shape[-1] // hop, :
    ]


def spectra(samples: Samples) -> NDArray[np.complex64]:
    """The spectrum (..., steps, FREQUENCIES) of the 32 ms around each step."""
    return fft.rfft(windows(samples, len(_SPECTRUM_WINDOW), STEP) * _SPECTRUM_WINDOW)


def frame_count(seconds: float, frame_rate: float) -> int:
    """The number of frames whose middle lies inside a recording."""
    return math.ceil(seconds * frame_rate - 0.5 - 1e-6)


def frames_of(first_step: int, steps: int, frame_rate: float) -> NDArray[np.intp]:
    """The frame that holds the middle of each of a run of steps."""
    middles = np.arange(first_step, first_step + steps) + 0.5
    return (middles * frame_rate / STEP_RATE).astype(np.intp)


def frame_means(blocks: Iterable[NDArray], frame_rate: float) -> NDArray[np.float64]:
    """Pool consecutive blocks of (columns, steps) into means of shape (frames, columns)."""
    parts, done = [], 0
    for block in blocks:
        frames, starts, counts = np.unique(
            frames_of(done, block.shape[1], frame_rate), return_index=True, return_counts=True
        )
        parts.append((frames, counts, np.add.reduceat(block, starts, axis=1, dtype=np.float64).T))
        done += block.shape[1]
    # A frame may straddle two blocks.
    sums = np.zeros((parts[-1][0][-1] + 1, parts[-1][2].shape[1]))
    steps = np.zeros(len(sums))
    for frames, counts, block_sums in parts:
        sums[frames] += block_sums
        steps[frames] += counts
    return sums / steps[:, None]


def check_same_length(
    seconds: Mapping[str, float], duration: float | None, frame_rate: float = STEP_RATE
) -> None:
    """Refuse files that cannot be of one meeting, or that do not last for `duration`."""
    if not seconds:
        return
    tolerance = max(LENGTH_TOLERANCE, 1 / frame_rate)  # Video is measured in whole frames.
    shortest, longest = min(seconds, key=seconds.__getitem__), max(seconds, key=seconds.__getitem__)
    if duration is not None:
        if seconds[shortest] < duration - tolerance:
            raise ValueError(
                f"{shortest} lasts {seconds[shortest]:.1f} s, less than duration={duration:g}"
            )
    elif seconds[longest] - seconds[shortest] > tolerance:
        raise ValueError(
            f"{shortest} lasts {seconds[shortest]:.1f} s, but {longest} lasts "
            f"{seconds[longest]:.1f} s. If they started together, pass "
            f"duration={math.floor(seconds[shortest])} to use what they share"
        )
