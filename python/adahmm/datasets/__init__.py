"""Simulated corpora, which need no download, and a reader for corpus files."""

from adahmm.datasets.corpus_file import load_recordings
from adahmm.datasets.meetings import (
    MEETING_EVENTS,
    MEETING_FEATURES,
    MEETING_FRAME_RATE,
    make_meetings,
)
from adahmm.datasets.songs import SONG_SAMPLE_RATE, make_example_folder, make_songs
from adahmm.datasets.visemes import make_visemes

__all__ = [
    "MEETING_EVENTS",
    "MEETING_FEATURES",
    "MEETING_FRAME_RATE",
    "SONG_SAMPLE_RATE",
    "load_recordings",
    "make_example_folder",
    "make_meetings",
    "make_songs",
    "make_visemes",
]
