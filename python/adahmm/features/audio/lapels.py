"""Speech activity, energy, pitch and speaking rate from each person's own microphone."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from adahmm.features.audio.pitch import sift_pitch
from adahmm.features.audio.silero import Silero
from adahmm.features.audio.sound import Microphone, Soundtrack
from adahmm.features.audio.speaking_rate import WINDOW, speaking_rate
from adahmm.features.audio.speech import (
    band_powers,
    decibels,
    detect_speech,
    likely_speech,
    measure_levels,
)
from adahmm.features.audio.steps import SAMPLE_RATE, frame_means, frames_of
from adahmm.features.table import Features

_MEASURES = ("speech", "energy", "pitch", "rate")
# Steps of context: half the speaking rate's window, and the reach of speech detection beyond it.
_MARGIN = WINDOW // 2 + 200


def open_lapels(
    lapels: Mapping[str, Microphone], duration: float | None, verbose: bool | None
) -> Soundtrack:
    recording = Soundtrack(list(lapels.values()), duration, verbose)
    for (person, lapel), channels in zip(lapels.items(), recording.widths, strict=True):
        if channels > 1:
            raise ValueError(
                f"{lapel} has {channels} channels: say which is the lapel of {person!r} "
                "with (file, channel), counting from 0"
            )
    return recording


def lapel_features(
    recording: Soundtrack,
    people: Sequence[str],
    turns: NDArray | None,
    silero: Silero | None,
    frame_rate: float,
) -> Features:
    """Four features a person. `turns` (frames, people), if given, replaces speech detection.

    Its last row must be silent, and stands for the rest of the recording.
    """
    means = frame_means(_step_measures(recording, turns, silero, frame_rate), frame_rate)
    speech, energy, pitch, rate, voiced = np.split(means, len(_MEASURES) + 1, axis=1)
    # Average over the part of each frame that has a value, so that it is not diluted by silence.
    totals, shares = np.stack([energy, pitch, rate]), np.stack([speech, voiced, speech])
    averages = np.divide(totals, shares, out=np.zeros_like(totals), where=shares > 0)
    values = np.stack([speech, *averages], axis=-1).reshape(len(means), -1)
    names = tuple(f"{person}_{measure}" for person in people for measure in _MEASURES)
    return Features(values, names, frame_rate)


def _step_measures(
    recording: Soundtrack, turns: NDArray | None, silero: Silero | None, frame_rate: float
) -> Iterator[NDArray]:
    """Blocks of (measures and voicing x people, steps), zero outside speech."""
    levels = measure_levels(recording.blocks("lapel levels", margin=0))
    if silero:
        heard = silero.chances(recording.blocks("speech", margin=0), len(recording.widths))
        heard = np.pad(heard, [(0, 0), (_MARGIN, _MARGIN)])
    first_step = -_MARGIN
    for block in recording.blocks("lapels", _MARGIN):
        bands = band_powers(block)
        power = bands.sum(axis=-1)
        pitch = sift_pitch(block, SAMPLE_RATE)
        if turns is not None:
            frames = frames_of(first_step, power.shape[1], frame_rate)
            speech = turns.take(frames, axis=0, mode="clip").T
        elif silero:
            chances = heard[:, first_step + _MARGIN :][:, : power.shape[1]]
            speech = likely_speech(power, chances, levels)
        else:
            speech = detect_speech(power, pitch > 0, levels)
        energy = np.maximum(decibels(power) - levels.floor, 0)
        measures = np.stack([speech, energy, pitch, speaking_rate(bands, speech), pitch > 0])
        yield np.concatenate(measures * speech)[:, _MARGIN:-_MARGIN]
        first_step += power.shape[1] - 2 * _MARGIN
