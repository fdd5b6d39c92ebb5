"""Figures of segmentations, their scores and fitted HMMs. They need the `plot` extra."""

from adahmm.plot.hidden_states import states
from adahmm.plot.model_checks import curves, densities, residuals
from adahmm.plot.scores import confusions, learning_curves, reliability
from adahmm.plot.timelines import ethogram, timeline

__all__ = [
    "confusions",
    "curves",
    "densities",
    "ethogram",
    "learning_curves",
    "reliability",
    "residuals",
    "states",
    "timeline",
]
