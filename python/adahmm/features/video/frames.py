"""Reading a video file as a stream of upright RGB pictures."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adahmm._support.types import FilePath
from adahmm.features.media import open_media, progress_bar

Picture = NDArray[np.uint8]
# Pixels (left, top, right, bottom), half-open, from the picture's top left corner.
Box = tuple[int, int, int, int]

MAX_FRAME_RATE = 1000.0
# Larger pictures are shrunk to this, which bounds the memory and time that one picture takes.
_LONGEST_SIDE = 960
# Headers and timestamps of sound files disagree by less than this many seconds.
_TIME_SLACK = 0.5
# Other formats' lengths are guesses, or are those of the longest track.
_EXACT_HEADERS = ("mov", "avi", "matroska")
# A picture that stays for more seconds than this has a broken timestamp.
_LONGEST_STILL = 3600
_LEAST_SAMPLES = 16


class Video:
    """A video file. `size` is the (width, height) that a player shows, in stored pixels.

    Pictures come out `scale` times as large as that, which is at most 1.
    """

    def __init__(self, path: FilePath, verbose: bool | None = None) -> None:
        self.path = path
        self._verbose = verbose
        with self._open() as stream:
            self.frame_rate = float(stream.guessed_rate or stream.average_rate or 25)
            self._seconds = _stated_seconds(stream)
            self._length_is_exact = stream.container.format.name.startswith(_EXACT_HEADERS)
            first = next(stream.container.decode(stream), None)
        if first is None:
            raise ValueError(f"{path} is damaged: its video track has no pictures")
        self._quarter_turns = round(first.rotation / 90)
        stored = (first.width, first.height)
        self.size = stored[::-1] if self._quarter_turns % 2 else stored
        self.scale = min(1.0, _LONGEST_SIDE / max(stored))
        self._shrunk = [max(1, round(side * self.scale)) for side in stored]

    def pictures(self, frame_rate: float) -> Iterator[Picture]:
        """The picture on show in the middle of each frame of 1 / `frame_rate` seconds."""
        if not 0 < frame_rate <= MAX_FRAME_RATE:
            raise ValueError(
                f"frame_rate must be above 0 and at most {MAX_FRAME_RATE:g}, got {frame_rate!r}"
            )
        return self._resample(frame_rate)

    def _resample(self, frame_rate: float) -> Iterator[Picture]:
        done, end = 0, 0.0
        for frame, end in self._shown_until("features"):
            # The small allowance settles a middle that falls on a change of picture.
            due = math.ceil(end * frame_rate - 0.5 - 1e-6)
            if due > done:
                yield from repeat(self._picture(frame), due - done)
                done = due
        if self._length_is_exact and end < self._seconds - _TIME_SLACK:
            raise ValueError(
                f"{self.path} is cut short: its header promises {self._seconds:.1f} s "
                f"of video, but it holds {end:.1f} s"
            )
        if done == 0:
            raise ValueError(
                f"{self.path} lasts {end:.2f} s, too short for a frame at {frame_rate:g} frames/s"
            )

    def samples(self) -> list[Picture]:
        """Between 16 and 32 pictures spread over the whole recording, or all if it has fewer."""
        # Decode as few kinds of frame as give enough: key frames, all but B-frames, then all.
        for skip in ("NONKEY", "BIDIR", "DEFAULT"):
            samples = self._spread(skip)
            if len(samples) >= _LEAST_SAMPLES:
                break
        return samples

    def _spread(self, skip: str) -> list[Picture]:
        kept: list[Picture] = []
        stride = 1
        for index, (frame, _) in enumerate(self._shown_until("background", skip)):
            if index % stride == 0:
                kept.append(self._picture(frame))
            if len(kept) == 2 * _LEAST_SAMPLES:
                kept, stride = kept[::2], 2 * stride
        return kept

    def _shown_until(self, task: str, skip: str = "DEFAULT") -> Iterator[tuple[Any, float]]:
        """Each decoded frame, with the second at which it leaves the screen."""
        title = f"{task}: {Path(self.path).name}"
        with self._open() as stream, progress_bar(title, self._seconds, self._verbose) as bar:
            stream.codec_context.skip_frame = skip
            stream.thread_type = "AUTO"
            previous, start = None, -1 / self.frame_rate
            for frame, stamp in _stamped_frames(stream, self._packets(stream)):
                time = start + 1 / self.frame_rate if stamp is None else stamp
                if frame.is_corrupt:
                    raise ValueError(
                        f"{self.path} is damaged: the picture at {time:.1f} s is broken"
                    )
                if not -_TIME_SLACK <= time - start <= _LONGEST_STILL:
                    raise ValueError(
                        f"{self.path} is damaged: its clock jumps from {start:.1f} s "
                        f"to {time:.1f} s"
                    )
                if previous is not None:
                    yield previous, time
                previous, start = frame, time
                bar.update(int(time) - bar.n)
            if previous is not None:
                lasts = float((previous.duration or 0) * stream.time_base)
                yield previous, start + max(lasts, 1 / self.frame_rate)

    def _packets(self, stream: Any) -> Iterator[Any]:
        for packet in stream.container.demux(stream):
            if packet.is_corrupt:
                raise ValueError(f"{self.path} is damaged: part of its video track is missing")
            yield packet

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with open_media(self.path, "video") as container:
            if not container.streams.video:
                raise ValueError(f"{self.path} has no video track")
            yield container.streams.video[0]

    def _picture(self, frame: Any) -> Picture:
        width, height = self._shrunk
        rgb = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
        return np.ascontiguousarray(np.rot90(rgb, self._quarter_turns))


def _stamped_frames(stream: Any, packets: Iterator[Any]) -> Iterator[tuple[Any, float | None]]:
    """Each frame with its time, if it has one, from the file's start: the origin of its sound."""
    container = stream.container
    origin = (container.start_time or 0) / 1e6
    for index, frame in enumerate(frame for packet in packets for frame in packet.decode()):
        ticks = frame.pts
        if container.format.name == "avi":
            # AVI stores only decoding times, which run late by the decoder's delay.
            ticks = frame.dts
            if index == 0:
                origin = float((ticks or 0) * stream.time_base)
        yield frame, None if ticks is None else float(ticks * stream.time_base) - origin


def _stated_seconds(stream: Any) -> float:
    """The track's length according to the header, or 0 if it does not say."""
    if stream.container.format.name == "avi":
        # FFmpeg shortens an AVI's duration to match a cut file, but leaves its count of ticks.
        return float(stream.frames * stream.time_base)
    if stream.duration:
        return float(stream.duration * stream.time_base)
    # Matroska keeps it in a tag, as the time at which the track ends.
    tag = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
    hours, minutes, seconds = map(float, tag.groups()) if tag else (0, 0, 0)
    origin = (stream.container.start_time or 0) / 1e6
    return max(0.0, 3600 * hours + 60 * minutes + seconds - origin)
