"""Opening audio and video files."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from adahmm._support.extras import require
from adahmm._support.progress import Progress
from adahmm._support.types import FilePath

# A track that stands still for more seconds than this has a broken timestamp.
LONGEST_GAP = 3600


@contextmanager
def open_media(path: FilePath, extra: str = "audio") -> Iterator[Any]:
    """Open a local file as a PyAV container. A failure to decode it names the file.

    `extra` is the extra to recommend if PyAV is missing. Decode only this file inside the block:
    any FFmpeg error raised there is blamed on it.
    """
    av = require("av", extra)
    if not Path(path).is_file():
        raise FileNotFoundError(f"there is no media file {path}")
    # Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
    lenient = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        # An absolute path, since FFmpeg reads a name such as "take:1.wav" as a protocol.
        with av.open(str(Path(path).resolve()), **lenient) as container:
            yield container
    except av.FFmpegError as error:
        raise ValueError(
            f"{path} is damaged, or is not an audio or video file: {error.strerror}"
        ) from error


def file_start(container: Any) -> float:
    """The timestamp, in seconds, at which a player starts the file. All times count from it."""
    return (container.start_time or 0) / 1e6


def tagged_seconds(stream: Any) -> float:
    """When a Matroska track ends, according to its tag, or 0 if it has none."""
    tag = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
    hours, minutes, seconds = map(float, tag.groups()) if tag else (0, 0, 0)
    return 3600 * hours + 60 * minutes + seconds


def progress_bar(task: str, seconds: float, verbose: bool | None) -> Progress:
    """A bar over the seconds of a recording. By default, only long work in a terminal shows one."""
    return Progress(verbose, math.ceil(seconds) or None, task, unit="s")
