"""From a meeting's files to the joined audio-visual features of Zhang et al. (2005)."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from adahmm._data.event import Event
from adahmm._support.types import FilePath
from adahmm.features.audio.lapels import lapel_features, open_lapels
from adahmm.features.audio.silero import Silero
from adahmm.features.audio.sound import Microphone
from adahmm.features.audio.srp import Beamformer, MicrophoneArray
from adahmm.features.audio.steps import LONGEST_MEETING, STEP_RATE, check_same_length, frame_count
from adahmm.features.audio.turns import Turns
from adahmm.features.table import Features
from adahmm.features.video.cameras import Camera, camera_features
from adahmm.features.video.frames import Video


def meeting_features(
    *,
    array: MicrophoneArray | None = None,
    seats: Mapping[str, ArrayLike] | None = None,
    lapels: Mapping[str, Microphone] | None = None,
    turns: FilePath | Sequence[Event] | None = None,
    detector: Literal["voicing", "silero"] = "voicing",
    people: Sequence[str] = (),
    cameras: Sequence[Camera] = (),
    frame_rate: float = 5.0,
    duration: float | None = None,
    verbose: bool | None = None,
) -> Features:
    """Named features (frames, features) from whichever recordings of one meeting there are.

    All files must start at the same moment. They are streamed, so they may be hours long.

    Parameters
    ----------
    array, seats : a microphone array, and each person's (x, y, z) in metres on its axes.
        They give `<person>_srp`.
    lapels : each person's mono file, or `(file, channel)`. They give `<person>_speech`,
        `_energy`, `_pitch` and `_rate`.
    turns : a label file, or events in frames, whose labels are the speakers. They give
        `<person>_speech`, and replace speech detection on the lapels.
    detector : how speech is found on the lapels. "silero" is the more accurate, and needs the
        `speech` extra.
    people : for turns without lapels, the order of the columns, including anyone who is silent.
        By default, the names of the seats, or else the speakers in alphabetical order.
    cameras : each gives the columns of `camera_features`.
    duration : the seconds to keep. Without it, the files must agree in length within a second.
    verbose : whether to show progress. By default, long work in a terminal or notebook does.
    """
    if not 0 < frame_rate <= STEP_RATE:
        raise ValueError(f"frame_rate must be above 0 and at most {STEP_RATE}, not {frame_rate!r}")
    if duration is not None and not 1 / frame_rate <= duration <= LONGEST_MEETING:
        raise ValueError(f"duration must be from a frame to {LONGEST_MEETING} s, not {duration!r}")
    if (array is None) != (not seats):
        raise ValueError("array and seats go together: give both or neither")
    if not (array or lapels or cameras or turns is not None):
        raise ValueError("give at least one of array, lapels, turns and cameras")
    for name, by_person in [("seats", seats), ("lapels", lapels)]:
        if not isinstance(by_person, Mapping | None):
            raise ValueError(f"{name} must be a dict from people's names, not {by_person!r}")
    if detector not in ("voicing", "silero"):
        raise ValueError(f'detector must be "voicing" or "silero", not {detector!r}')
    if people and (turns is None or lapels):
        raise ValueError("people is only for turns without lapels")

    # Open everything first, so that a wrong file fails before minutes of work on the others.
    cameras = [cameras] if isinstance(cameras, Camera) else cameras
    for camera in cameras:
        Video(camera.path)
    beamformer = Beamformer(array, duration, verbose) if array else None
    worn = open_lapels(lapels, duration, verbose) if lapels else None
    silero = Silero() if detector == "silero" and turns is None else None
    recordings = [r for r in (beamformer and beamformer.recording, worn) if r]
    names = list(lapels or people or seats or ())
    marked = None if turns is None else Turns(turns, names, frame_rate)

    def audio_lengths() -> dict[str, float]:
        return {path: length for r in recordings for path, length in r.lengths.items()}

    check_same_length(audio_lengths(), duration)
    parts = []
    if beamformer and seats:
        parts.append(beamformer.seat_features(seats, frame_rate))
    if worn:
        activity = marked.activity(marked.frames + 1) if marked else None
        parts.append(lapel_features(worn, names, activity, silero, frame_rate))
    lengths, pictured = audio_lengths(), []
    for camera in cameras:
        pictured.append(camera_features(camera, frame_rate, verbose))
        lengths[str(camera.path)] = len(pictured[-1]) / frame_rate
        check_same_length(lengths, duration, frame_rate)
    check_same_length(lengths, duration, frame_rate)

    frames = _shared_frames(lengths, duration, marked, frame_rate)
    if marked and not worn:
        columns = tuple(f"{person}_speech" for person in marked.people)
        parts.append(Features(marked.activity(frames).astype(np.float32), columns, frame_rate))
    parts += pictured
    values = np.concatenate([part.values[:frames] for part in parts], axis=1, dtype=np.float32)
    return Features(values, tuple(name for part in parts for name in part.names), frame_rate)


def _shared_frames(
    lengths: Mapping[str, float], duration: float | None, turns: Turns | None, frame_rate: float
) -> int:
    """The number of frames that every file covers."""
    if turns and lengths and duration is None:
        turns.check_within(max(lengths.values()))
    limits = [*lengths.values(), *([duration] if duration else [])]
    frames = frame_count(min(limits), frame_rate) if limits else turns.frames if turns else 0
    if frames < 1:
        raise ValueError(f"{', '.join(lengths) or 'the meeting'} does not last for one frame")
    return frames
