"""Estimators that know how their features were made."""

from typing import Any

from adahmm.events.detector import EventDetector
from adahmm.events.discoverer import EventDiscoverer
from adahmm.events.recognizer import EventRecognizer
from adahmm.storage import stored, stored_fields


@stored_fields("recipe_", "label_style_")
class OfFiles:
    recipe_: dict[str, Any]
    label_style_: dict[str, Any]

    @property
    def frame_rate_(self) -> float:
        return self.recipe_["frame_rate"]


@stored("FileRecognizer")
class FileRecognizer(EventRecognizer, OfFiles):
    """The `EventRecognizer` that `adahmm run` fits and saves.

    Attributes:
        recipe_: How a file becomes features, for `io.read_recording(path, recipe=...)`.
        frame_rate_: The frames a second of those features.
        label_style_: The format, suffix and tier of the label files that it learnt from.
    """


@stored("FileDetector")
class FileDetector(EventDetector, OfFiles):
    """The same, for labels that overlap."""


@stored("FileDiscoverer")
class FileDiscoverer(EventDiscoverer, OfFiles):
    """The same, for a folder with no labels. Its classes are "class 1", "class 2" and so on."""
