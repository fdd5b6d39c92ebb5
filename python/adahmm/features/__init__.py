"""Features from microphones and cameras. Decoding needs the `audio` or `video` extra."""

from adahmm.features.audio.direction import strongest_direction
from adahmm.features.audio.mel import mel_features
from adahmm.features.audio.pitch import sift_pitch
from adahmm.features.audio.srp import MicrophoneArray
from adahmm.features.lips.reading import lip_features, track_mouth, viseme_samples
from adahmm.features.meeting import meeting_features
from adahmm.features.pose.geometry import pose_features
from adahmm.features.table import Features
from adahmm.features.video.cameras import Camera, camera_features, track_people
from adahmm.features.video.skin import SkinModel

__all__ = [
    "Camera",
    "Features",
    "MicrophoneArray",
    "SkinModel",
    "camera_features",
    "lip_features",
    "meeting_features",
    "mel_features",
    "pose_features",
    "sift_pitch",
    "strongest_direction",
    "track_mouth",
    "track_people",
    "viseme_samples",
]
