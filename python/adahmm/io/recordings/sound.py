"""Sound files, read block by block at their own sample rate."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adahmm.features.audio.mel import MelAnalyser, MelRecipe
from adahmm.features.audio.timeline import timed_samples
from adahmm.features.media import open_media
from adahmm.features.table import Features

# Phones record AAC, which FFmpeg reads and libsndfile does not.
_AAC = (".m4a", ".aac")
SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf", ".sph", *_AAC)
_BLOCK = 2**19  # samples

Blocks = Iterator[NDArray[np.float32]]


def sound_features(path: Path, recipe: MelRecipe) -> tuple[Features, dict[str, str], MelRecipe]:
    if path.suffix.lower() in _AAC:
        with open_media(path) as container:
            if not container.streams.audio:
                raise ValueError(f"{path} has no audio track")
            stream = container.streams.audio[0]
            rate = stream.codec_context.sample_rate
            packets = (piece for piece in timed_samples(path, stream, rate) if len(piece))
            batches = iter(lambda: list(islice(packets, 256)), [])
            return _analysed(map(np.concatenate, batches), rate, recipe, path)

    import soundfile  # Here, so that a system without libsndfile can still read tables.

    try:
        with soundfile.SoundFile(path) as sound:
            return _analysed(_blocks(sound), sound.samplerate, recipe, path)
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path} is damaged, or is not sound: {error.error_string}") from error


def _blocks(sound: Any) -> Blocks:
    while len(block := sound.read(_BLOCK, "float32", always_2d=True)):
        yield block


def _analysed(
    blocks: Blocks, sample_rate: float, recipe: MelRecipe, path: Path
) -> tuple[Features, dict[str, str], MelRecipe]:
    recipe = recipe.completed(sample_rate)
    try:
        return MelAnalyser(recipe, sample_rate).features(blocks), {}, recipe
    except ValueError as error:
        raise ValueError(f"{path}: {str(error).removeprefix(f'{path} ')}") from error
