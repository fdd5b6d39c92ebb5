"""Pitch by simplified inverse filter tracking, SIFT (Markel, 1972)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft, ndimage, signal

from adahmm.features.audio.steps import STEP_RATE, windows

LOWEST_PITCH, HIGHEST_PITCH = 60, 500  # Hz

_RATE = 2000  # Below 1 kHz, speech has two formants at most...
_ORDER = 4  # ...and this many poles remove them.
_WINDOW = 80  # samples: 40 ms
_FFT_SIZE = 128  # Room for the window and the longest period, so that lags do not wrap.
_OVERSAMPLING = 4
_VOICED = 0.4
_STILL_VOICED = 0.3
_LARGEST_GLIDE = 0.12  # of the pitch, in one step
_SHORTEST_RUN = 5  # steps
# Fade out from 800 Hz: harmonics near 1 kHz are aliased, and would favour double periods.
_FADE = np.clip((_RATE / 2 - fft.rfftfreq(_FFT_SIZE, 1 / _RATE)) / 200, 0, 1) ** 2
_RUMBLE_FILTER = signal.butter(2, LOWEST_PITCH, "highpass", fs=_RATE, output="sos")


def sift_pitch(samples: ArrayLike, sample_rate: int) -> NDArray[np.float64]:
    """The pitch in Hz of each 10 ms of `samples` (..., samples), and 0 where it is unvoiced."""
    samples = np.atleast_1d(np.asarray(samples, np.float32))
    if not (sample_rate >= _RATE and float(sample_rate).is_integer()):
        raise ValueError(f"sample_rate must be a whole number from {_RATE}, not {sample_rate!r}")
    if samples.shape[-1] < sample_rate / STEP_RATE:
        raise ValueError(f"the last axis must hold at least 10 ms of sound, not {samples.shape}")
    if not np.isfinite(samples).all():
        raise ValueError("some samples are not finite")
    low = signal.resample_poly(samples, _RATE, int(sample_rate), axis=-1)
    low = signal.sosfiltfilt(_RUMBLE_FILTER, low)
    pitch, strength = _strongest_period(_flattened(low))

    # As in Markel's rule, a weaker peak will do next to clearly voiced steps.
    voiced = ndimage.binary_propagation(
        strength > _VOICED,
        structure=np.ones((1,) * (strength.ndim - 1) + (3,)),
        mask=strength > _STILL_VOICED,
    )
    return np.where(_in_steady_runs(pitch, voiced), pitch, 0)


def _in_steady_runs(pitch: NDArray, voiced: NDArray) -> NDArray[np.bool_]:
    """A voice glides, where noise and a mixture of voices give peaks that jump about."""
    glides = voiced & (np.abs(np.diff(np.log(pitch), prepend=0)) < _LARGEST_GLIDE)
    steady = ndimage.grey_opening(glides, (1,) * (pitch.ndim - 1) + (_SHORTEST_RUN,))
    return steady | np.roll(steady, -1, axis=-1)  # The step that a run glides from is part of it.


def _flattened(low: NDArray) -> NDArray:
    """The power spectrum of each step after the inverse filter has removed its formants."""
    frames = windows(low, _WINDOW, _RATE // STEP_RATE) * signal.windows.hamming(_WINDOW)
    power = np.abs(fft.rfft(frames, _FFT_SIZE)) ** 2
    correlation = fft.irfft(power)[..., : _ORDER + 1]
    toeplitz = correlation[..., np.abs(np.subtract.outer(range(_ORDER), range(_ORDER)))]
    # A little white noise stops the filter from cancelling the few harmonics of a high voice.
    toeplitz += (0.02 * correlation[..., :1, None] + 1e-30) * np.eye(_ORDER)
    predictor = np.linalg.solve(toeplitz, correlation[..., 1:, None])[..., 0]
    inverse = np.concatenate([np.ones_like(predictor[..., :1]), -predictor], axis=-1)
    return power * np.abs(fft.rfft(inverse, _FFT_SIZE)) ** 2


def _strongest_period(power: NDArray) -> tuple[NDArray, NDArray]:
    """The frequency and height of the residual's highest autocorrelation peak."""
    fine_rate = _RATE * _OVERSAMPLING
    lags = np.arange(fine_rate // HIGHEST_PITCH - 1, fine_rate // LOWEST_PITCH + 2)
    correlation = fft.irfft(power * _FADE, _FFT_SIZE * _OVERSAMPLING)
    correlation = correlation[..., lags] / (correlation[..., :1] + 1e-30)
    before, here, after = correlation[..., :-2], correlation[..., 1:-1], correlation[..., 2:]
    peaks = np.where((here > before) & (here >= after), here, 0)
    best = peaks.argmax(axis=-1)[..., None]
    before, height, after = (
        np.take_along_axis(a, best, -1)[..., 0] for a in (before, peaks, after)
    )
    bend = np.minimum(before - 2 * height + after, -1e-12)
    lag = lags[1:-1][best[..., 0]] + np.clip((before - after) / (2 * bend), -0.5, 0.5)
    return fine_rate / lag, height
