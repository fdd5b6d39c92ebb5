"""Figures of segmentations and of their scores. They need the `plot` extra."""

from adahmm.plot.hidden_states import states
from adahmm.plot.scores import confusions, learning_curves, reliability
from adahmm.plot.timelines import ethogram, timeline

__all__ = ["confusions", "ethogram", "learning_curves", "reliability", "states", "timeline"]
