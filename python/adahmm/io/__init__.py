"""Recordings and label files, as other tools write them."""

import importlib
from typing import TYPE_CHECKING, Any

from adahmm.io.labels.files import read_events, read_labels, write_events
from adahmm.io.labels.label_file import LabelFile
from adahmm.io.rates import MissingFrameRate

if TYPE_CHECKING:
    from adahmm.features.audio.mel import audio_frame_rate
    from adahmm.io.kinds import file_kind
    from adahmm.io.recordings.files import FileFeatures, read_recording

__all__ = [
    "FileFeatures",
    "LabelFile",
    "MissingFrameRate",
    "audio_frame_rate",
    "file_kind",
    "read_events",
    "read_labels",
    "read_recording",
    "write_events",
]

# These load on first use, because label files need neither pandas nor scipy.
_HOMES = {
    "audio_frame_rate": "features.audio.mel",
    "file_kind": "io.kinds",
    "FileFeatures": "io.recordings.files",
    "read_recording": "io.recordings.files",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'adahmm.io' has no attribute {name!r}")
    return getattr(importlib.import_module(f"adahmm.{_HOMES[name]}"), name)
