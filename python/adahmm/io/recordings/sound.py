"""Sound files, read block by block at their own sample rate."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from adahmm.features.audio.mel import MelAnalyser, MelRecipe
from adahmm.features.table import Features

_BLOCK = 2**19  # samples


def sound_features(path: Path, recipe: MelRecipe) -> tuple[Features, dict[str, str], MelRecipe]:
    try:
        with soundfile.SoundFile(path) as sound:
            recipe = recipe.completed(sound.samplerate)
            return MelAnalyser(recipe, sound.samplerate).features(_blocks(sound)), {}, recipe
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path} is damaged, or is not sound: {error.error_string}") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _blocks(sound: soundfile.SoundFile) -> Iterator[NDArray[np.float32]]:
    while len(block := sound.read(_BLOCK, "float32", always_2d=True)):
        if not np.isfinite(block).all():
            raise ValueError("some of its samples are not finite")
        yield block
