"""Sound files, read block by block at their own sample rate."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
_BLOCK = 2**17  # samples
_MP3_PADDING = 4096  # samples, by which decoders differ
_MP3_RUN_UP = 2**16  # samples, since a frame's bits may lie in those before it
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


def read_stretch(path: Path, start: float, end: float) -> tuple[NDArray[np.float32], int]:
    """The (samples, channels) between two times, and the sample rate."""
    with open_sound(path, start) as (blocks, rate):
        kept, wanted = [], max(1, round((end - start) * rate))
        while wanted > 0 and (block := next(blocks, None)) is not None:
            kept.append(block[:wanted])
            wanted -= len(block)
    if not kept:
        raise ValueError(f"{path} ends before {start:g} s")
    return np.concatenate(kept), rate


@contextmanager
def open_sound(path: Path, start: float = 0.0) -> Iterator[tuple[Blocks, int]]:
    """Blocks of (samples, channels) from `start` seconds on, and the sample rate."""
    if path.suffix.lower() in _AAC:
        with open_media(path) as container:
            if not container.streams.audio:
                raise ValueError(f"{path} has no audio track")
            stream = container.streams.audio[0]
            rate = stream.codec_context.sample_rate
            packets = (piece for piece in timed_samples(path, stream, rate) if len(piece))
            blocks = map(np.concatenate, iter(lambda: list(islice(packets, 256)), []))
            yield _after(round(start * rate), blocks), rate
        return

    import soundfile  # Here, so that a system without libsndfile can still read tables.

    class Stream(soundfile.SoundFile):
        def seekable(self) -> bool:
            """Or else soundfile seeks after each block, which makes an MP3's decoder click."""
            return False

    try:
        with Stream(path) as sound:
            longer = _longer_mp3(path, sound.frames) if sound.format == "MP3" else None
            first = round(start * sound.samplerate)
            sought = 0 if longer else first - _MP3_RUN_UP * (sound.format == "MP3")
            if sought > 0:
                first -= sound.seek(min(sought, sound.frames))
            yield _after(first, longer or _blocks(sound, path)), sound.samplerate
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path} is damaged, or is not sound: {error.error_string}") from error


def _after(n_samples: int, blocks: Blocks) -> Blocks:
    for block in blocks:
        if n_samples < len(block):
            yield block[max(n_samples, 0) :]
        n_samples -= len(block)


def _longer_mp3(path: Path, n_samples: int) -> Blocks | None:
    """All of an MP3 that states no length, where libsndfile would stop at too short a guess.

    It is None for any other, since miniaudio decodes only to 16 bits.
    """
    import miniaudio

    with suppress(miniaudio.MiniaudioError):
        if (info := miniaudio.mp3_get_file_info(str(path))).num_frames > n_samples + _MP3_PADDING:
            form = miniaudio.SampleFormat.FLOAT32, info.nchannels, info.sample_rate
            blocks = miniaudio.stream_file(str(path), *form, frames_to_read=_BLOCK)
            return (np.frombuffer(b, np.float32).reshape(-1, info.nchannels) for b in blocks)
    return None


def _blocks(sound: Any, path: Path) -> Blocks:
    # A recorder that streams states the largest size that it can, and means no harm by it.
    if (sizes := _CUT_SHORT.search(sound.extra_info)) and int(sizes[2]) < int(
        sizes[1]
    ) < 2**31 - 2**16:
        seconds = sound.frames / sound.samplerate
        stated = seconds * int(sizes[1]) / max(int(sizes[2]), 1)
        if stated - seconds > 0.001:
            warnings.warn(
                f"{path} is cut short: it holds {seconds:.4g} s of a stated {stated:.4g} s",
                stacklevel=2,
            )
    while len(block := sound.read(_BLOCK, "float32", always_2d=True)):
        yield block
