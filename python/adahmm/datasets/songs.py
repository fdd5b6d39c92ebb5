"""Simulated birdsong, and a folder of it to try the command on."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.io import wavfile

from adahmm._data.event import Event
from adahmm._support.checks import check_integer
from adahmm._support.estimator import make_rng
from adahmm._support.types import FilePath, Floats
from adahmm.io import write_events

SONG_SAMPLE_RATE = 16_000
_SONG_SECONDS = 6
_EXAMPLE_SONGS, _EXAMPLE_LABELLED = 8, 3


class _Syllable(NamedTuple):
    seconds: float
    first_hertz: float
    last_hertz: float
    vibrato: float = 0
    harmonics: int = 1


_SYLLABLES = {
    "buzz": _Syllable(0.22, 700, 650, harmonics=8),
    "chirp": _Syllable(0.10, 4600, 2000),
    "rise": _Syllable(0.16, 1400, 3000, harmonics=2),
    "trill": _Syllable(0.30, 3300, 3300, vibrato=0.16),
    "whistle": _Syllable(0.26, 2700, 2500),
}


def make_songs(
    n_songs: int = 8, *, random_state: Any = None
) -> tuple[list[Floats], list[list[Event]]]:
    """Simulate songs of six seconds, with five kinds of syllable and silence between them.

    Returns each song's samples, at `SONG_SAMPLE_RATE`, and its syllables as `Event`s in samples.
    """
    rng = make_rng(random_state)
    songs = [_sing(rng) for _ in range(check_integer("n_songs", n_songs))]
    return [samples for samples, _ in songs], [events for _, events in songs]


def make_example_folder(folder: FilePath) -> Path:
    """Fill a new folder with eight simulated songs as WAV, and Audacity labels for three."""
    folder = Path(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} already exists: name a new or an empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    songs, syllables = make_songs(_EXAMPLE_SONGS, random_state=0)
    for number, (samples, events) in enumerate(zip(songs, syllables, strict=True), 1):
        wavfile.write(folder / f"song{number}.wav", SONG_SAMPLE_RATE, np.int16(2**15 * samples))
        if number <= _EXAMPLE_LABELLED:
            write_events(folder / f"song{number}.txt", events, SONG_SAMPLE_RATE)
    return folder


def _sing(rng: np.random.Generator) -> tuple[Floats, list[Event]]:
    samples = rng.normal(0, rng.uniform(0.01, 0.02), _SONG_SECONDS * SONG_SAMPLE_RATE)
    events: list[Event] = []
    while True:
        for label in rng.permutation(list(_SYLLABLES)).tolist():
            pause = int(SONG_SAMPLE_RATE * rng.lognormal(np.log(0.1), 0.5))
            start, sound = (
                pause + (events[-1].stop if events else 0),
                _voice(_SYLLABLES[label], rng),
            )
            if start + len(sound) > len(samples):
                return samples, events
            samples[start : start + len(sound)] += sound
            events.append(Event(start, start + len(sound), label))


def _voice(syllable: _Syllable, rng: np.random.Generator) -> Floats:
    """One rendition, with its own length, pitch and loudness."""
    times = np.arange(0, syllable.seconds * rng.lognormal(0, 0.15), 1 / SONG_SAMPLE_RATE)
    hertz = np.geomspace(syllable.first_hertz, syllable.last_hertz, len(times))
    hertz *= rng.lognormal(0, 0.04) * (1 + syllable.vibrato * np.sin(2 * np.pi * 22 * times))
    phase = 2 * np.pi * np.cumsum(hertz) / SONG_SAMPLE_RATE
    tone = sum(np.sin(k * phase) / k for k in range(1, syllable.harmonics + 1))
    fade = np.minimum(1, np.minimum(times, times[::-1]) / 0.008)
    return rng.uniform(0.1, 0.35) * fade * tone
