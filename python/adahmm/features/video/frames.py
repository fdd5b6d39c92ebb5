"""Reading a video file as a stream of upright RGB pictures."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adahmm._support.types import FilePath
from adahmm.features.media import LONGEST_GAP, file_start, open_media, progress_bar, tagged_seconds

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
_LEAST_SAMPLES = 16
_TIMED_PACKETS = 1000


class Video:
    """A video file. `size` is the (width, height) that a player shows, in stored pixels.

    Pictures come out with square pixels, and `scale` (across, down) times as large as that.
    """

    def __init__(self, path: FilePath, verbose: bool | None = None) -> None:
        self.path = path
        self._verbose = verbose
        with self._open() as stream:
            self.frame_rate = _frame_rate(stream)
        with self._open() as stream:
            pixel_width = float(stream.sample_aspect_ratio or 1)
            self._seconds = _stated_seconds(stream)
            self._length_is_exact = stream.container.format.name.startswith(_EXACT_HEADERS)
            first = next(stream.container.decode(stream), None)
        if first is None:
            raise ValueError(f"{path} is damaged: its video track has no pictures")
        self._is_transposed, self._across, self._down = _orientation(first)
        square = first.width * pixel_width, first.height
        shrink = min(1.0, _LONGEST_SIDE / max(square))
        width, height = (max(1, round(side * shrink)) for side in square)
        self._resized = {"width": width, "height": height}
        order = -1 if self._is_transposed else 1
        self.size = (first.width, first.height)[::order]
        self.scale = (width / first.width, height / first.height)[::order]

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
            stream.codec_context.thread_type = "AUTO"
            previous, start = None, -1 / self.frame_rate
            for frame, stamp in _stamped_frames(stream, self._packets(stream)):
                time = start + 1 / self.frame_rate if stamp is None else stamp
                if frame.is_corrupt:
                    raise ValueError(
                        f"{self.path} is damaged: the picture at {time:.1f} s is broken"
                    )
                if not -_TIME_SLACK <= time - start <= LONGEST_GAP:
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
        rgb = frame.to_ndarray(
            **self._resized,
            format="rgb24",
            interpolation="AREA",
            # PyAV 15 heeds the frame's range only if told, and its matrix only if the two differ.
            src_color_range=frame.color_range,
            dst_colorspace="ITU601",
        )
        rgb = rgb.swapaxes(0, 1) if self._is_transposed else rgb
        return np.ascontiguousarray(rgb[:: self._down, :: self._across])


def _frame_rate(stream: Any) -> float:
    """The header's rate if the timestamps bear it out, and otherwise their mean rate.

    For irregular times, as a webcam's, FFmpeg's guess is only a grid on which they all fall.
    """
    stated = float(stream.guessed_rate or stream.average_rate or 25)
    packets = islice(stream.container.demux(stream), _TIMED_PACKETS)
    ticks = {packet.dts if packet.pts is None else packet.pts for packet in packets} - {None}
    intervals = np.diff(sorted(ticks)) * float(stream.time_base)
    if len(intervals) == 0 or 0.75 < np.median(intervals) * stated < 1.25:
        return stated
    without_pauses = intervals[intervals <= 5 * np.quantile(intervals, 0.9, method="lower")]
    return min(MAX_FRAME_RATE, float(1 / without_pauses.mean()))


def _orientation(frame: Any) -> tuple[bool, int, int]:
    """Whether to swap a picture's axes for display, and then the direction of each: across, down.

    The display matrix takes a stored (x, y) to (a x + c y, b x + d y). Its angle alone would
    not tell a mirror from a half turn.
    """
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = (
        (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(matrix, np.int32, 5).tolist()
    )
    is_transposed = abs(b) > abs(a)
    across, down = (c, b) if is_transposed else (a, d)
    return is_transposed, -1 if across < 0 else 1, -1 if down < 0 else 1


def _stamped_frames(stream: Any, packets: Iterator[Any]) -> Iterator[tuple[Any, float | None]]:
    """Each frame with its time, if it has one, from the file's start: the origin of its sound."""
    container = stream.container
    origin = file_start(container)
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
    return max(0.0, tagged_seconds(stream) - file_start(stream.container))
