"""Sound files, read block by block at their own sample rate."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adahmm.features.audio.mel import MelAnalyser, MelRecipe
from adahmm.features.audio.timeline import timed_samples
from adahmm.features.media import open_media
from adahmm.io.recordings.opened import Made

# Phones record AAC, which FFmpeg reads and libsndfile does not.
_AAC = (".m4a", ".aac")
SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf", ".sph", *_AAC)
_BLOCK = 2**19  # samples
_CUT_SHORT = re.compile(r"(?:data|SSND|Data Size) +: (\d+) \(should be (\d+)\)")

Blocks = Iterator[NDArray[np.float32]]


class OpenedSound:
    def __init__(self, path: Path) -> None:
        self._path = path

    def completed(self, recipe: MelRecipe) -> MelRecipe:
        with open_sound(self._path) as (_, sample_rate):
            return recipe.completed(sample_rate)

    def features(self, recipe: MelRecipe) -> Made:
        path = self._path
        with open_sound(path) as (blocks, sample_rate):
            try:
                features = MelAnalyser(recipe, sample_rate).features(blocks)
            except ValueError as error:
                raise ValueError(f"{path}: {str(error).removeprefix(f'{path} ')}") from error
        assert recipe.high
        heard = min(recipe.high, sample_rate / 2)
        return Made(features, {}, {"band": f"{recipe.low:g} to {heard:g} Hz"})


@contextmanager
def open_sound(path: Path) -> Iterator[tuple[Blocks, int]]:
    """Blocks of (samples, channels), and the sample rate."""
    if path.suffix.lower() in _AAC:
        with open_media(path) as container:
            if not container.streams.audio:
                raise ValueError(f"{path} has no audio track")
            stream = container.streams.audio[0]
            rate = stream.codec_context.sample_rate
            packets = (piece for piece in timed_samples(path, stream, rate) if len(piece))
            yield map(np.concatenate, iter(lambda: list(islice(packets, 256)), [])), rate
        return

    if path.suffix.lower() == ".mp3":
        yield _open_mp3(path)
        return

    import soundfile  # Here, so that a system without libsndfile can still read tables.

    try:
        with soundfile.SoundFile(path) as sound:
            yield _blocks(sound, path), sound.samplerate
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path} is damaged, or is not sound: {error.error_string}") from error


def _open_mp3(path: Path) -> tuple[Blocks, int]:
    """libsndfile would stop at a length that it guesses, and click at each block's edge."""
    import miniaudio

    try:
        info = miniaudio.mp3_get_file_info(str(path))
        form = miniaudio.SampleFormat.FLOAT32, info.nchannels, info.sample_rate
        stream = miniaudio.stream_file(str(path), *form, frames_to_read=_BLOCK)
    except miniaudio.MiniaudioError as error:
        raise ValueError(f"{path} is damaged, or is not sound: {error}") from error
    blocks = (np.frombuffer(block, np.float32).reshape(-1, info.nchannels) for block in stream)
    return blocks, info.sample_rate


def _blocks(sound: Any, path: Path) -> Blocks:
    # A recorder that streams states the largest size that it can, and means no harm by it.
    if (sizes := _CUT_SHORT.search(sound.extra_info)) and int(sizes[2]) < int(
        sizes[1]
    ) < 2**31 - 2**16:
        seconds = sound.frames / sound.samplerate
        stated = seconds * int(sizes[1]) / max(int(sizes[2]), 1)
        if stated - seconds > 0.001:
            warnings.warn(
                f"{path} is cut short: it holds {seconds:.4g} s of the {stated:.4g} s that it states",
                stacklevel=2,
            )
    while len(block := sound.read(_BLOCK, "float32", always_2d=True)):
        yield block
