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
_BETWEEN_WORDS = 31  # steps
_LONGEST_PAUSE = 101  # steps for which a speaker can keep the floor in silence
_SHORTEST_SPEECH = 11  # steps

# For a detector that gives probabilities: speech rises to the first, and lasts down to the second.
_LIKELY, _POSSIBLE = 0.3, 0.1
_SHORTEST_LIKELY = 31  # steps
_EDGE = 8  # steps that such a detector misses at each end
_ALONG_TIME = np.ones((1, 3))


class Levels(NamedTuple):
    """Each microphone's noise floor, and its gain beside the others: (microphones, 1) in dB."""

    floor: NDArray
    gain: NDArray


def band_powers(samples: Samples) -> NDArray:
    """The power (microphones, steps, 4) in each sub-band of speech."""
    spectrum = spectra(samples)[..., : _BAND_EDGES[-1]]
    return np.add.reduceat(spectrum.real**2 + spectrum.imag**2, _BAND_EDGES[:-1], axis=-1)


def decibels(power: NDArray) -> NDArray:
    return np.maximum(10 * np.log10(np.maximum(power, 1e-30)), _MUTE)


def measure_levels(blocks: Iterable[Samples]) -> Levels:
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
    return Levels(floor, np.zeros_like(floor) if gated.any() else floor)


def detect_speech(power: NDArray, voiced: NDArray, levels: Levels) -> NDArray[np.bool_]:
    """Speech is loud, near a vowel, and not much louder on another microphone.

    `power`, `voiced` and the result are (microphones, steps).
    """
    loud = decibels(power) > levels.floor + _ABOVE_NOISE
    own = loud & _is_nearest(power, levels)
    speech = own & ndimage.maximum_filter1d(own & voiced, 2 * _VOWEL_REACH + 1)
    return _turns(speech, _SHORTEST_SPEECH)


def likely_speech(power: NDArray, chances: NDArray, levels: Levels) -> NDArray[np.bool_]:
    """Like `detect_speech`, from the probability that each microphone hears anyone speak."""
    chances = chances * _is_nearest(power, levels)
    speech = ndimage.binary_propagation(chances > _LIKELY, _ALONG_TIME, mask=chances > _POSSIBLE)
    return ndimage.maximum_filter1d(_turns(speech, _SHORTEST_LIKELY), 2 * _EDGE + 1)


def _is_nearest(power: NDArray, levels: Levels) -> NDArray[np.bool_]:
    level = decibels(ndimage.uniform_filter1d(power, _SYLLABLE, output=float)) - levels.gain
    return level > level.max(axis=0) - _BELOW_LOUDEST


def _turns(speech: NDArray[np.bool_], shortest: int) -> NDArray[np.bool_]:
    """A turn goes on through a short pause, unless someone else speaks in it."""
    words = ndimage.grey_closing(speech, (1, _BETWEEN_WORDS))
    pauses = ndimage.grey_closing(words, (1, _LONGEST_PAUSE)) & ~words
    is_anyone = ndimage.grey_opening(words, (1, shortest)).any(axis=0)
    taken = ndimage.binary_propagation(pauses & is_anyone, _ALONG_TIME, mask=pauses)
    return ndimage.grey_opening(words | (pauses & ~taken), (1, shortest))
