"""What a project learns with: a recogniser, a detector if labels overlap, or else a discoverer."""

import math
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from adahmm._data.event import Event
from adahmm._data.labels import LabelCodes, read_spans
from adahmm._data.spans import Spans
from adahmm.events import Evaluation, evaluate
from adahmm.events.file_recognizer import FileDetector, FileDiscoverer, FileRecognizer
from adahmm.folders import tiers
from adahmm.folders.settings import UNNAMED_BACKGROUND, Settings
from adahmm.io import FileFeatures

Model = FileRecognizer | FileDetector | FileDiscoverer


@dataclass(frozen=True, repr=False)
class Folder:
    """`X`, `y` and `complete` are the arguments of `EventRecognizer.fit`.

    They have an entry for each of the recordings' `names` and `paths`. If the labels `overlap`,
    they are for `EventDetector.fit`, and a class of one of the `tiers` is "tier: label".
    """

    names: list[str]
    paths: list[Path]
    X: list[FileFeatures]
    y: list[list[Event] | None]
    complete: list[list[tuple[int, int]]] | None
    overlap: bool = False
    tiers: Sequence[str] = ()

    @property
    def frame_rate(self) -> float:
        return self.X[0].frame_rate

    def known(self, background: Hashable) -> list[list[Event] | None]:
        """`y`, with the `background` in its gaps wherever it is complete."""
        known = list(self.y)
        for i, stretches in enumerate(self.complete or []):
            if stretches:
                events = self.y[i] or []
                gaps = read_spans(events, LabelCodes(), "y").gaps(Spans.of(stretches))
                known[i] = events + [Event(start, stop, background) for start, stop, _ in gaps]
        return known


class Learner:
    """An unfitted `model` that suits the labels, and the labels as it takes them."""

    def __init__(self, data: Folder, settings: Settings) -> None:
        self._data, self._n = data, settings.n_suggestions
        self._y: Any = data.y
        self._known: Any = None
        self._complete = data.complete
        classes = {event.label for events in data.y for event in events or []}
        quiet = settings.background or UNNAMED_BACKGROUND
        options = {"random_state": settings.random_state, "verbose": settings.verbose}
        if classes == {quiet}:
            raise ValueError(f"the only label is {quiet!r}: give background= another name")
        self.model: Model
        if not classes:
            length = settings.event_length and max(1, settings.event_length * data.frame_rate)
            self.model = FileDiscoverer(settings.n_classes, length, **options)
            return
        if settings.n_classes or settings.event_length:
            raise ValueError("n_classes= and event_length= are for a folder with no labels")
        least = settings.min_bout and math.ceil(settings.min_bout * data.frame_rate - 1e-6)
        if data.overlap:
            lengths = [len(x) for x in data.X]
            self._y = self._known = tiers.by_class(
                data.y, lengths, data.complete, data.tiers, quiet
            )
            self._complete, groups = None, tiers.exclusive(data.y, self._y.classes, data.tiers)
            self.model = FileDetector(tiers=groups, min_duration=least or None, **options)
            return
        needs_one = len(classes - {UNNAMED_BACKGROUND}) == 1 or data.complete is not None
        background = settings.background or (UNNAMED_BACKGROUND if needs_one else None)
        self._known = data.known(background)
        self.model = FileRecognizer(background=background, min_duration=least or None, **options)

    def estimate(self, X: list[FileFeatures]) -> Evaluation | None:
        if isinstance(self.model, FileDiscoverer):
            return None
        try:
            return evaluate(self.model, X, self._y, complete=self._complete)
        except ValueError as error:
            warnings.warn(f"the accuracy was not estimated: {error}", stacklevel=3)
            return None

    def learn(self, X: list[FileFeatures]) -> tuple[list[list[Event]], list[tuple[int, Event]]]:
        """Fits the model. Returns each recording's events, and those to check or to name."""
        model = self.model
        if isinstance(model, FileDiscoverer):
            size = len(model.fit(X).classes_)
            model.classes_ = np.array([f"class {k:0{len(str(size))}}" for k in range(1, size + 1)])
            found = model.segment(X)
            return found, model.examples(X, max(3, self._n // size), found=found)
        found = model.fit(X, self._y, complete=self._complete).segment(X, known=self._known)
        return found, model.suggest(X, self._known, self._n, found=found)
