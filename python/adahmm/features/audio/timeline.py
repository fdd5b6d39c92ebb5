"""Putting decoded sound at the times that its timestamps give."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from adahmm._support.extras import require
from adahmm._support.types import FilePath
from adahmm.features.audio.steps import Samples
from adahmm.features.media import LONGEST_GAP, file_start

# Headers and timestamps of intact files disagree with their samples by less than this.
SLACK_SECONDS = 0.25
# Timestamps are rounded, and a live recorder's jitter. Only a shift that lasts is a real one.
_LASTING_FRAMES = 32
_LEAST_GAP = 0.005  # seconds
_LARGEST_OVERLAP = 0.05  # seconds


def timed_samples(path: FilePath, stream: Any, rate: int) -> Iterator[Samples]:
    """A track's (samples, channels) at `rate`, in pieces, with silence where packets are missing.

    They count from the file's start, which keeps the sound in step with its pictures.
    """
    new_resampler, channels = require("av", "audio").AudioResampler, stream.codec_context.channels
    resampler = new_resampler("flt", rate=rate)

    def resampled(frame: Any) -> Iterator[Samples]:
        return (piece.to_ndarray().reshape(-1, channels) for piece in resampler.resample(frame))

    def silence(seconds: float) -> Iterator[Samples]:
        for left in range(round(seconds * rate), 0, -rate):
            yield np.zeros((min(left, rate), channels), np.float32)

    if stream.start_time is not None:
        yield from silence(stream.start_time * stream.time_base - file_start(stream.container))
    for gap, frame in _after_gaps(path, stream):
        if gap:
            yield from resampled(None)
            yield from silence(gap)
            resampler = new_resampler("flt", rate=rate)
        yield from resampled(frame)
    yield from resampled(None)


def _after_gaps(path: FilePath, stream: Any) -> Iterator[tuple[float, Any]]:
    """Each frame to play, and the seconds of silence before it.

    A frame is dropped where the samples have outrun the clock, as when a sound card runs fast.
    """
    frames = _with_lateness(path, stream)
    ahead = deque(islice(frames, _LASTING_FRAMES))
    shift = 0.0  # The silence added so far, less the sound dropped.
    while ahead:
        late, frame = ahead[0]
        if late - shift > _LEAST_GAP and (least := min(t for t, _ in ahead)) - shift > _LEAST_GAP:
            yield least - shift, frame
            shift = least
        elif all(shift - t > max(_LARGEST_OVERLAP, _seconds(frame)) for t, _ in ahead):
            shift -= _seconds(frame)
        else:
            yield 0.0, frame
        ahead.popleft()
        ahead.extend(islice(frames, 1))


def _with_lateness(path: FilePath, stream: Any) -> Iterator[tuple[float, Any]]:
    """Each frame, and how much later it is stamped than if all were laid end to end."""
    form = stream.codec_context.sample_rate, stream.codec_context.channels
    # FLAC numbers its samples, so a gap there is a part that the decoder could not read.
    longest_gap = _LEAST_GAP if stream.container.format.name == "flac" else LONGEST_GAP
    origin, decoded, late = None, 0.0, 0.0
    for frame in stream.container.decode(stream):
        if (frame.sample_rate, frame.layout.nb_channels) != form:
            raise ValueError(f"{path} changes its rate or channels at {decoded + late:.1f} s")
        if frame.time is not None:
            origin = frame.time - decoded if origin is None else origin
            jump = frame.time - origin - decoded - late
            if not -SLACK_SECONDS <= jump <= longest_gap:
                raise ValueError(f"{path} is damaged: its clock jumps at {decoded + late:.1f} s")
            late += jump
        yield late, frame
        decoded += _seconds(frame)


def _seconds(frame: Any) -> float:
    return frame.samples / frame.sample_rate
