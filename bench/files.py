"""Simulated recordings of each kind, as files."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from adahmm.datasets import make_songs
from adahmm.datasets.songs import SONG_SAMPLE_RATE
from adahmm.io import write_events

LONG_AGO = (1e9, 1e9)  # A file that was written a moment ago is not cached.


def noise(path, minutes, rate=48_000, channels=1):
    rng = np.random.default_rng(0)
    with soundfile.SoundFile(path, "w", rate, channels, "PCM_16") as file:
        for _ in range(minutes):
            file.write(0.1 * rng.standard_normal((60 * rate, channels), np.float32))
    return path


def logger(path, rows, columns=3, rate=50):
    """Accelerations under ISO timestamps."""
    values = np.random.default_rng(0).normal(size=(rows, columns)).round(4)
    table = pd.DataFrame(values).add_prefix("acceleration ")
    times = pd.date_range("2024-05-17", periods=rows, freq=pd.Timedelta(1 / rate, "s"))
    table.insert(0, "timestamp", times)
    table.to_csv(path, index=False)
    return path


def tracks(path, frames, parts=12, animals=1):
    """DeepLabCut's table of animals that walk at random, with a tenth of the points doubtful."""
    rng, shape = np.random.default_rng(0), (frames, animals, parts)
    centres = rng.normal(0, 2, (frames, animals, 1, 2)).cumsum(axis=0)
    points = 500 + centres + rng.normal(0, 30, (parts, 2)) + rng.normal(size=(*shape, 2))
    scores = rng.random((*shape, 1)) ** 0.2
    levels = {
        "scorer": ["DLC"],
        "individuals": [f"mouse {i}" for i in range(animals)],
        "bodyparts": [f"part {chr(97 + i)}" for i in range(parts)],
        "coords": ["x", "y", "likelihood"],
    }
    header = pd.MultiIndex.from_product(levels.values(), names=levels)
    table = pd.DataFrame(np.concatenate([points, scores], 3).reshape(frames, -1), columns=header)
    (table if animals > 1 else table.droplevel(1, axis=1)).to_csv(path)
    return path


def songs(folder, n_files, songs_each, n_different=None):
    """Files of six-second songs, with the first song's syllables labelled.

    Those past the first `n_different` are links to earlier ones, and take no room.
    """
    folder, n_different = Path(folder), n_different or n_files
    folder.mkdir()
    for number in range(n_files):
        path = folder / f"{number}.wav"
        if number >= n_different:
            path.hardlink_to(folder / f"{number % n_different}.wav")
            continue
        sounds, syllables = make_songs(songs_each, random_state=number)
        soundfile.write(path, np.int16(2**15 * np.concatenate(sounds)), SONG_SAMPLE_RATE)
        os.utime(path, LONG_AGO)
        if number == 0:
            write_events(folder / "0.txt", syllables[0], SONG_SAMPLE_RATE)
    return folder
