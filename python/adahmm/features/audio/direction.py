"""The direction of the main talker, by an SRP-PHAT search of all directions."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from adahmm.features.audio.srp import Beamformer, MicrophoneArray
from adahmm.features.audio.steps import FREQUENCIES, SAMPLE_RATE

_STEPS_PER_VOTE = 10
_LAGS = 32 * 2 * (len(FREQUENCIES) - 1)
_LAGS_PER_SECOND = 32 * SAMPLE_RATE  # A small array's delays are fractions of a sample.
_ELEVATION_STEP = 3  # degrees
_VOTE_SPREAD = 3  # degrees


def strongest_direction(
    array: MicrophoneArray, *, verbose: bool | None = None
) -> tuple[float, float]:
    """The (azimuth, elevation) in degrees of the source that is clearest for longest.

    Azimuth turns from the x axis towards the y axis. Use it to check an array's positions on a
    short recording of one person.
    """
    beamformer = Beamformer(array, None, verbose)
    positions = beamformer.positions
    # A level array hears a source below it exactly as it does one above.
    elevations = np.arange(0 if np.ptp(positions[:, 2]) == 0 else -87, 90, _ELEVATION_STEP)
    up, around = np.radians(np.meshgrid(elevations, np.arange(360), indexing="ij")).reshape(2, -1)
    directions = [np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)]
    delays = -positions @ np.array(directions) / beamformer.speed

    # Each moment votes. Summing the power over time would blur two talkers into one between them.
    votes = np.zeros(len(up))
    for phases in beamformer.phases():
        power = _steered_power(phases, beamformer.bins, delays)
        np.add.at(votes, power.argmax(axis=1), power.max(axis=1) ** 2)
    if not votes.any():
        raise ValueError(f"{beamformer.recording}: the array is silent")
    spread = (_VOTE_SPREAD / _ELEVATION_STEP, _VOTE_SPREAD)
    smooth = ndimage.gaussian_filter(votes.reshape(-1, 360), spread, mode=("constant", "wrap"))
    row, azimuth = divmod(int(smooth.argmax()), 360)
    return float(azimuth), float(elevations[row])


def _steered_power(phases: NDArray, bins: slice, delays: NDArray) -> NDArray:
    """(votes, directions): the sum of each pair's cross-correlation at that direction's delay."""
    starts = np.arange(0, phases.shape[-1], _STEPS_PER_VOTE)
    power = np.zeros((len(starts), delays.shape[1]), np.float32)
    cross = np.zeros((len(starts), len(FREQUENCIES)), np.complex64)
    for first, second in zip(*np.triu_indices(len(delays), 1), strict=True):
        cross[:, bins] = np.add.reduceat(phases[:, first] * phases[:, second].conj(), starts, 1).T
        lags = np.rint((delays[first] - delays[second]) * _LAGS_PER_SECOND).astype(int)
        power += fft.irfft(cross, _LAGS)[:, lags]
    return power
