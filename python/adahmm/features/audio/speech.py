"""When each lapel microphone's wearer speaks, as opposed to silence, noise or a neighbour."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from adahmm.features.audio.steps import FREQUENCIES, Samples, spectra

# The sub-bands of Morgan and Fosler-Lussier (1998), in Hz. Together they are the speech band.
_BAND_EDGES = np.searchsorted(FREQUENCIES, [300, 800, 1500, 2500, 4000])
_MUTE = -100  # dB: below the rounding noise of 16-bit samples
_LEVELS = np.arange(_MUTE, 200, 0.5)

_ABOVE_NOISE = 12  # dB
_BELOW_LOUDEST = 6  # dB: a wearer is nearer to their own microphone than to anyone else's
_SYLLABLE = 21  # steps
_VOWEL_REACH = 25  # steps from a consonant to its vowel
_LONGEST_PAUSE = 31  # steps
_SHORTEST_SPEECH = 11  # steps


class Calibration(NamedTuple):
    """Each microphone's noise floor, and its gain beside the others: (microphones, 1) in dB."""

    floor: NDArray
    gain: NDArray


def band_powers(samples: Samples) -> NDArray:
    """The power (microphones, steps, 4) in each sub-band of speech."""
    spectrum = spectra(samples)[..., : _BAND_EDGES[-1]]
    return np.add.reduceat(spectrum.real**2 + spectrum.imag**2, _BAND_EDGES[:-1], axis=-1)


def decibels(power: NDArray) -> NDArray:
    return np.maximum(10 * np.log10(np.maximum(power, 1e-30)), _MUTE)


def calibrate(blocks: Iterable[Samples]) -> Calibration:
    """Find the noise floors from a histogram of the whole recording's levels."""
    counts = sum(
        np.array([np.histogram(row, _LEVELS)[0] for row in decibels(band_powers(block).sum(-1))])
        for block in blocks
    )
    counts = np.atleast_2d(counts)
    heard, mute = counts[:, 1:].cumsum(axis=1), counts[:, :1]
    quiet, loud = (
        _LEVELS[1 + (heard >= share * heard[:, -1:]).argmax(axis=1), None] for share in (0.05, 0.99)
    )
    # Behind a noise gate, the quietest sound left may be speech.
    gated = (mute > 0.05 * heard[:, -1:]) & (heard[:, -1:] > 0)
    floor = np.where(gated, np.minimum(quiet, loud - 30), quiet)
    # All microphones hear the same room, so their floors differ by their gains.
    return Calibration(floor, np.zeros_like(floor) if gated.any() else floor)


def detect_speech(power: NDArray, voiced: NDArray, calibration: Calibration) -> NDArray[np.bool_]:
    """Speech is loud, near a vowel, and not much louder on another microphone.

    `power`, `voiced` and the result are (microphones, steps).
    """
    loud = decibels(power) > calibration.floor + _ABOVE_NOISE
    level = decibels(ndimage.uniform_filter1d(power, _SYLLABLE, output=float)) - calibration.gain
    own = loud & (level > level.max(axis=0) - _BELOW_LOUDEST)
    speech = own & ndimage.maximum_filter1d(own & voiced, 2 * _VOWEL_REACH + 1)
    speech = ndimage.grey_closing(speech, (1, _LONGEST_PAUSE))
    return ndimage.grey_opening(speech, (1, _SHORTEST_SPEECH))
