"""Reading microphones as one stream of overlapping blocks, in memory that does not grow."""

import math
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adahmm._support.types import FilePath
from adahmm.features.audio.steps import SAMPLE_RATE, STEP, Samples, check_same_length
from adahmm.features.audio.timeline import SLACK_SECONDS, timed_samples
from adahmm.features.media import file_start, open_media, progress_bar, tagged_seconds

# A whole file, or one channel of a file, counted from 0.
Microphone = FilePath | tuple[FilePath, int]

_BLOCK = 15 * SAMPLE_RATE
_LOWEST_RATE = 8000


class SoundFile:
    """The first audio track of a file.

    Until it has been read, `seconds` is the header's figure, or 0 if that is absent or unclear.
    """

    def __init__(self, path: FilePath) -> None:
        self.path = path
        with open_media(path) as container:
            if not container.streams.audio:
                raise ValueError(f"{path} has no audio track")
            stream = container.streams.audio[0]
            self.channels: int = stream.codec_context.channels
            self.sample_rate: int = stream.codec_context.sample_rate
            stated, start = _stated_seconds(container, stream), max(0, file_start(container))
        # Some writers count a length from timestamp 0, and others from the file's start.
        self._least_seconds = stated - start
        self.seconds = stated if start < SLACK_SECONDS else 0.0
        if self.sample_rate < _LOWEST_RATE or not self.channels:
            raise ValueError(
                f"{path} has {self.channels} channels at {self.sample_rate} Hz, "
                f"and speech needs at least {_LOWEST_RATE} Hz"
            )
        self._check_wav_size()

    def blocks(self) -> Iterator[Samples]:
        """Blocks of (channels, samples) at the working rate. Only the last one is short."""
        pieces, held, total = [], 0, 0
        for piece in self._pieces():
            pieces.append(piece)
            held += len(piece)
            total += len(piece)
            while held >= _BLOCK:
                joined = np.concatenate(pieces)
                pieces, held = [joined[_BLOCK:]], held - _BLOCK
                yield self._checked(joined[:_BLOCK])
        if total == 0:
            raise ValueError(f"{self.path} holds no sound")
        if total / SAMPLE_RATE < self._least_seconds - SLACK_SECONDS:
            raise ValueError(
                f"{self.path} is cut short: its header promises {self._least_seconds:.1f} s "
                f"of sound, but it holds {total / SAMPLE_RATE:.1f} s"
            )
        self.seconds = total / SAMPLE_RATE
        yield self._checked(np.concatenate(pieces))

    def _pieces(self) -> Iterator[Samples]:
        """Pieces of (samples, channels)."""
        with open_media(self.path) as container:
            yield from timed_samples(self.path, container.streams.audio[0], SAMPLE_RATE)

    def _checked(self, block: Samples) -> Samples:
        if not np.isfinite(block).all():
            raise ValueError(f"{self.path} is damaged: some of its samples are not finite")
        return block.T

    def _check_wav_size(self) -> None:
        """FFmpeg reads a cut WAV file as if it were a shorter recording."""
        with open(self.path, "rb") as file:
            head = file.read(12)
        stated, size = int.from_bytes(head[4:8], "little"), Path(self.path).stat().st_size
        # Programs that write to a pipe put a number near 2 or 4 GiB for "unknown".
        unknown = abs(stated - 2**31) < 2**16 or stated > 2**32 - 2**16
        if head[:4] + head[8:] == b"RIFFWAVE" and size < stated and not unknown:
            raise ValueError(
                f"{self.path} is cut short: its header promises {stated + 8} bytes, "
                f"but it holds {size}"
            )


class Soundtrack:
    """Microphones that started together, in one file or several. A whole file gives all its
    channels, and `widths` counts the channels that each entry gave.

    With `duration`, only that many seconds are read, and the files may differ in length.
    """

    def __init__(
        self, microphones: Sequence[Microphone], duration: float | None, verbose: bool | None
    ) -> None:
        self.duration, self._verbose = duration, verbose
        self.files: dict[FilePath, SoundFile] = {}
        self.widths: list[int] = []
        self._channels: list[tuple[FilePath, int]] = []
        for microphone in microphones:
            path, channel = microphone if isinstance(microphone, tuple) else (microphone, None)
            if path not in self.files:
                self.files[path] = SoundFile(path)
            available = range(self.files[path].channels)
            if channel is not None and channel not in available:
                raise ValueError(f"{path} has channels 0 to {available[-1]}, not {channel!r}")
            chosen = available if channel is None else [channel]
            self.widths.append(len(chosen))
            self._channels += [(path, index) for index in chosen]
        for path, index in self._channels:
            if self._channels.count((path, index)) > 1:
                raise ValueError(f"channel {index} of {path} is given for two microphones")
        check_same_length(self.lengths, duration)

    def __str__(self) -> str:
        return ", ".join(map(str, self.files))

    @property
    def lengths(self) -> dict[str, float]:
        """The seconds in each file, where known."""
        return {str(path): file.seconds for path, file in self.files.items() if file.seconds}

    def blocks(self, task: str, margin: int) -> Iterator[Samples]:
        """Blocks of (microphones, whole steps), with `margin` more steps at each side.

        The margins overlap the neighbouring blocks, and are zero outside the recording.
        """
        pad = margin * STEP
        held: Samples = np.zeros((len(self._channels), pad), np.float32)
        for block in _read_ahead(self._plain_blocks(task)):
            held = np.concatenate([held, block], axis=1)
            if held.shape[1] >= _BLOCK + 2 * pad:
                yield held[:, : _BLOCK + 2 * pad]
                held = held[:, _BLOCK:]
        if held.shape[1] > pad:
            yield np.pad(held, [(0, 0), (0, pad + -held.shape[1] % STEP)])

    def _plain_blocks(self, task: str) -> Generator[Samples, None, None]:
        seconds = self.duration or max(self.lengths.values(), default=0)
        limit = math.inf if self.duration is None else round(self.duration * SAMPLE_RATE)
        with ExitStack() as stack:
            bar = stack.enter_context(progress_bar(task, seconds, self._verbose))
            streams: dict[FilePath, Any] = {p: file.blocks() for p, file in self.files.items()}
            for stream in streams.values():
                stack.enter_context(closing(stream))
            for done in count(0, _BLOCK):
                blocks: dict[FilePath, NDArray] = {p: next(s) for p, s in streams.items()}
                size = int(min(limit - done, *(block.shape[1] for block in blocks.values())))
                yield np.stack([blocks[path][index, :size] for path, index in self._channels])
                bar.update(size // SAMPLE_RATE)
                if size < _BLOCK:
                    break
            if self.duration is None:
                for _ in chain(*streams.values()):  # Measure any file that outlasts the others.
                    pass
        check_same_length(self.lengths, self.duration)


def _stated_seconds(container: Any, stream: Any) -> float:
    """An audio track's length according to the header, or 0 if it does not say."""
    if container.format.name in ("mp3", "aac") and not stream.start_time:
        return 0.0  # Without an encoder's header, FFmpeg only guesses from the bit rate.
    if stream.duration:
        return float(stream.duration * stream.time_base)
    if len(container.streams) == 1:
        return (container.duration or 0) / 1e6
    return tagged_seconds(stream) if container.format.name.startswith("matroska") else 0.0


def _read_ahead(blocks: Generator[Samples, None, None]) -> Iterator[Samples]:
    """Decode each block on another core while the one before it is analysed."""
    with closing(blocks), ThreadPoolExecutor(1) as reader:
        pending = reader.submit(lambda: next(blocks, None))
        while (block := pending.result()) is not None:
            pending = reader.submit(lambda: next(blocks, None))
            yield block
