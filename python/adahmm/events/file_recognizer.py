"""A recogniser that knows how its features were made."""

from typing import Any

from adahmm.events.recognizer import EventRecognizer
from adahmm.storage import stored


@stored("FileRecognizer", "recipe_", "label_style_")
class FileRecognizer(EventRecognizer):
    """The `EventRecognizer` that `adahmm run` fits and saves.

    Attributes:
        recipe_: How a file becomes features, for `io.read_recording(path, recipe=...)`.
        frame_rate_: The frames a second of those features.
        label_style_: The format, suffix and tier of the label files that it learnt from.
    """

    recipe_: dict[str, Any]
    label_style_: dict[str, Any]

    @property
    def frame_rate_(self) -> float:
        return self.recipe_["frame_rate"]
