"""Simulated four-person meetings, after the setting of Zhang, Gatica-Perez and Bengio (2005).

Each meeting is drawn in three layers: its events, what each person does during them, and what
noisy cameras and microphones make of that. Nothing is drawn from an HMM.
"""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from adahmm._support.estimator import make_rng
from adahmm._support.types import Floats

MEETING_FRAME_RATE = 5
N_PEOPLE = 4
_MONOLOGUES = tuple(f"monologue{seat + 1}" for seat in range(N_PEOPLE))
MEETING_EVENTS = ("discussion", *_MONOLOGUES, "note-taking", "presentation", "white-board")
_SHARES = np.array([0.26, 0.09, 0.09, 0.09, 0.09, 0.12, 0.13, 0.13])
_SECONDS = np.array([45, 35, 35, 35, 35, 20, 55, 55])
_PLACES = ("presentation", "white-board")

_VISUAL = ("head_y", "head_eccentricity", "hand_x", "hand_eccentricity", "hand_angle")
_MOTION = ("head_motion", "hand_motion")
_AUDIO = ("speech_activity", "energy", "pitch", "speaking_rate")
MEETING_FEATURES = (
    *(f"{name}{seat + 1}" for name in _VISUAL + _MOTION + _AUDIO for seat in range(N_PEOPLE)),
    "screen_speech_activity",
    "board_speech_activity",
    "screen_difference",
    "board_difference",
)

# How speaking, writing and having left the seat move each visual and motion feature.
_WHEN_SPEAKING = np.array([0.3, 0.0, 0.3, 0.2, 0.3, 0.7, 0.6])
_WHEN_WRITING = np.array([-0.9, 0.5, -0.4, 0.5, -0.6, -0.2, 0.4])
_WHEN_AWAY = np.array([0.9, -0.7, 0.5, -0.5, 0.0, -0.5, -0.5])


@dataclass
class _Behaviour:
    """What people do in each frame, as 0 or 1."""

    speaking: Floats  # (frames, people)
    writing: Floats  # (frames, people)
    away: Floats  # (frames, people)
    occupied: Floats  # (frames, places)


def make_meetings(
    n_meetings: int = 59, *, n_frames: int = 1500, random_state: Any = None
) -> tuple[list[Floats], list[NDArray[np.str_]]]:
    """Simulate meetings at 5 frames a second. The defaults give 59 of five minutes.

    Returns `X`, a (frames, 48) array for each meeting with the columns `MEETING_FEATURES`, and
    `y`, one of `MEETING_EVENTS` for each frame. Every meeting has other people in it.
    """
    for name, value in (("n_meetings", n_meetings), ("n_frames", n_frames)):
        if not isinstance(value, Integral) or value < 1:
            raise ValueError(f"{name} must be a positive integer, got {value!r}")
    rng = make_rng(random_state)
    X, y = [], []
    for _ in range(n_meetings):
        events, lengths = _draw_events(n_frames, rng)
        acts = [_act(event, length, rng) for event, length in zip(events, lengths, strict=True)]
        behaviour = _Behaviour(*(np.concatenate(part) for part in zip(*acts, strict=True)))
        X.append(np.hstack([_see(behaviour, rng), _hear(behaviour, rng), _room(behaviour, rng)]))
        y.append(np.repeat(events, lengths))
    return X, y


def _draw_events(n_frames: int, rng: np.random.Generator) -> tuple[list[str], list[int]]:
    """Events in random order, never the same twice running, with log-normal lengths."""
    events: list[str] = []
    lengths: list[int] = []
    while (left := n_frames - sum(lengths)) > 0:
        shares = _SHARES * [event not in events[-1:] for event in MEETING_EVENTS]
        index = rng.choice(len(shares), p=shares / shares.sum())
        length = int(_SECONDS[index] * MEETING_FRAME_RATE * rng.lognormal(0, 0.4)) + 1
        events.append(MEETING_EVENTS[index])
        lengths.append(left if left - length < 10 * MEETING_FRAME_RATE else length)
    return events, lengths


def _act(event: str, n_frames: int, rng: np.random.Generator) -> tuple[Floats, ...]:
    """The fields of `_Behaviour` during one event."""
    floor = np.full(N_PEOPLE + 1, 0.05)  # who holds the floor; the last entry is silence
    writes = np.full(N_PEOPLE, 0.08)
    away, occupied = np.zeros(N_PEOPLE), np.zeros(len(_PLACES))
    if event == "discussion":
        floor[:N_PEOPLE] = rng.dirichlet(np.full(N_PEOPLE, 8.0))
    elif event == "note-taking":
        floor[-1], writes[:] = 0.6, 0.75
    else:
        leader = _MONOLOGUES.index(event) if event in _MONOLOGUES else rng.integers(N_PEOPLE)
        floor[leader], writes[leader] = 1.0, 0.0
        if event in _PLACES:
            away[leader] = occupied[_PLACES.index(event)] = 1.0
    turns = rng.choice(len(floor), size=n_frames, p=floor / floor.sum())
    holder = turns[_spell_index(n_frames, 8, rng)]
    pauses = (rng.random(n_frames) < 0.2)[_spell_index(n_frames, 3, rng)]
    speaking = (holder[:, None] == np.arange(N_PEOPLE)) & ~pauses[:, None]
    speaking |= (rng.random((n_frames, N_PEOPLE)) < 0.04)[_spell_index(n_frames, 3, rng)]
    writing = (rng.random((n_frames, N_PEOPLE)) < writes)[_spell_index(n_frames, 30, rng)]
    return (
        speaking.astype(float),
        writing.astype(float),
        np.tile(away, (n_frames, 1)),
        np.tile(occupied, (n_frames, 1)),
    )


def _spell_index(n_frames: int, mean_length: float, rng: np.random.Generator) -> NDArray[np.intp]:
    """For each frame, the number of the spell of random length that it lies in."""
    changes = rng.random(n_frames) < 1 / mean_length
    changes[0] = False
    return np.cumsum(changes)


def _noise(shape: tuple[int, ...], memory: float, rng: np.random.Generator) -> Floats:
    """Noise of variance 1, correlated along the first axis and, by a shared part, the last."""
    shocks = 0.9 * rng.normal(size=shape) + np.sqrt(0.19) * rng.normal(size=(*shape[:-1], 1))
    start = memory * rng.normal(size=(1, *shape[1:]))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks, axis=0, zi=start)[0]


def _see(behaviour: _Behaviour, rng: np.random.Generator) -> Floats:
    """Head and hand features, (frames, 7 x people)."""
    effects = (
        behaviour.speaking[:, None] * _WHEN_SPEAKING[:, None]
        + behaviour.writing[:, None] * _WHEN_WRITING[:, None]
        + behaviour.away[:, None] * _WHEN_AWAY[:, None]
    )
    posture = rng.normal(0, 0.2, effects.shape[1:])
    liveliness = rng.lognormal(0, 0.3, N_PEOPLE)
    seen = posture + liveliness * effects + _noise(effects.shape, 0.6, rng)
    return seen.reshape(len(seen), -1)


def _hear(behaviour: _Behaviour, rng: np.random.Generator) -> Floats:
    """Speech activity at each seat, then energy, pitch and rate, which are 0 in silence."""
    speaking = behaviour.speaking
    seated = speaking * (1 - behaviour.away)
    crosstalk = 0.25 * (seated.sum(axis=1, keepdims=True) - seated)
    activity = seated + crosstalk + 0.35 * _noise(seated.shape, 0.6, rng)
    detected = speaking + 0.35 * _noise(speaking.shape, 0.6, rng) > 0.5
    voices = rng.lognormal(np.log([[1.0], [160.0], [4.0]]), 0.2, (3, N_PEOPLE))
    prosody = voices * np.exp(0.25 * _noise((len(speaking), 3, N_PEOPLE), 0.7, rng))
    return np.hstack([activity, (prosody * detected[:, None]).reshape(len(speaking), -1)])


def _room(behaviour: _Behaviour, rng: np.random.Generator) -> Floats:
    """Speech activity and image difference at the screen and the board, which stand close."""
    near = behaviour.occupied @ np.array([[1.0, 0.2], [0.2, 1.0]])
    talking = (behaviour.speaking * behaviour.away).sum(axis=1, keepdims=True)
    activity = near * talking + 0.35 * _noise(near.shape, 0.6, rng)
    lighting = rng.normal(0, 0.2, len(_PLACES))
    return np.hstack([activity, lighting + near + 0.4 * _noise(near.shape, 0.9, rng)])
