"""Syllables a second, as the mean of three estimators (mrate: Morgan and Fosler-Lussier, 1998)."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

from adahmm.features.audio.steps import STEP_RATE, windows

WINDOW = 2 * STEP_RATE  # steps
_HOP = 10  # steps between modulation spectra, which change slowly
_SYLLABLE_RATES = (1, 16)  # Hz
_SMOOTHING = 2  # steps
_DIP = 2  # dB that the envelope falls between syllables
_SHORTEST_SYLLABLE = 8  # steps


def speaking_rate(bands: NDArray, speech: NDArray[np.bool_]) -> NDArray:
    """The rate (microphones, steps) in the 2 s around each step, and 0 outside `speech`.

    `bands` is the power (microphones, steps, bands) in each sub-band.
    """
    amplitudes = ndimage.gaussian_filter1d(np.sqrt(bands), _SMOOTHING, axis=1)
    envelope = np.linalg.norm(amplitudes, axis=-1)
    # Vowels raise all the bands at once, and most consonants only one.
    pairs = combinations(np.moveaxis(amplitudes, -1, 0), 2)
    agreement = np.sqrt(sum(first * second for first, second in pairs))
    estimates = [
        _mean_modulation(envelope * speech),
        *(_peak_rate(e, speech) for e in (envelope, agreement)),
    ]
    return np.mean(estimates, axis=0) * speech


def _peak_rate(envelope: NDArray, speech: NDArray[np.bool_]) -> NDArray:
    """Peaks of the envelope per second of speech."""
    peaks = np.zeros(envelope.shape)
    for row, level in zip(peaks, 20 * np.log10(envelope + 1e-10), strict=True):
        found, _ = signal.find_peaks(level, distance=_SHORTEST_SYLLABLE, prominence=_DIP)
        row[found] = 1
    count, spoken = ndimage.uniform_filter1d(np.stack([peaks * speech, speech]), WINDOW)
    return STEP_RATE * np.maximum(count, 0) / np.maximum(spoken, 1 / WINDOW)


def _mean_modulation(envelope: NDArray) -> NDArray:
    """The first moment of the envelope's spectrum (enrate)."""
    steps = envelope.shape[1]
    frames = windows(np.pad(envelope, [(0, 0), (0, -steps % _HOP)]), WINDOW, _HOP)
    frames = (frames - frames.mean(axis=-1, keepdims=True)) * signal.windows.hamming(WINDOW)
    rates = fft.rfftfreq(WINDOW, 1 / STEP_RATE)
    syllabic = (rates >= _SYLLABLE_RATES[0]) & (rates <= _SYLLABLE_RATES[1])
    power = np.abs(fft.rfft(frames)[..., syllabic]) ** 2
    moment = power @ rates[syllabic] / (power.sum(axis=-1) + 1e-30)
    return moment.repeat(_HOP, axis=1)[:, :steps]
