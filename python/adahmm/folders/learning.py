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
from adahmm._data.overlapping import Overlapping
from adahmm._data.spans import Spans
from adahmm.events import Evaluation, evaluate
from adahmm.events.file_recognizer import FileDetector, FileDiscoverer, FileRecognizer
from adahmm.folders import tiers
from adahmm.folders.settings import UNNAMED_BACKGROUND, Settings
from adahmm.io import FileFeatures

Model = FileRecognizer | FileDetector | FileDiscoverer
_EXAMPLES = 3  # of each discovered class, at least


@dataclass(frozen=True, repr=False)
class Folder:
    """`X`, `y` and `complete` are the arguments of `EventRecognizer.fit`.

    They have an entry for each of the recordings' `names` and `paths`. If the labels `overlap`,
    they are for `EventDetector.fit`, and a class of one of the `tiers` is "tier: label".
    No labels overlap within the `exclusive` tiers, and a recording may be `lacking` some tiers.
    The labelling page adds where a class is `absent`, and that there is a `background`.
    """

    names: list[str]
    paths: list[Path]
    X: list[FileFeatures]
    y: list[list[Event] | None]
    complete: list[list[tuple[int, int]]] | None
    overlap: bool = False
    tiers: Sequence[str] = ()
    exclusive: Sequence[str] = ()
    lacking: Sequence[Sequence[str]] = ()
    absent: Sequence[list[Event]] = ()
    background: str | None = None

    @property
    def frame_rate(self) -> float:
        return self.X[0].frame_rate

    def background_under(self, settings: Settings) -> str | None:
        """A single class needs a background, and so do gaps that are complete."""
        classes = {event.label for events in self.y for event in events or []}
        needs_one = len(classes - {UNNAMED_BACKGROUND}) == 1 or self.complete is not None
        return settings.quiet if needs_one or self.background else settings.background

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
        self._n = settings.n_suggestions
        self._y: Any = data.y
        self._known: Any = None
        self._complete = data.complete
        classes = {event.label for events in data.y for event in events or []}
        options = {"random_state": settings.random_state, "verbose": settings.verbose}
        if classes == {settings.quiet}:
            raise ValueError(
                f"the only label is {settings.quiet!r}: label an event, or give background= "
                "another name"
            )
        self.model: Model
        if not classes:
            length = settings.event_length and max(1, settings.event_length * data.frame_rate)
            self.model = FileDiscoverer(settings.n_classes, length, **options)
            return
        least = settings.min_bout and math.ceil(settings.min_bout * data.frame_rate - 1e-6)
        if data.overlap:
            lengths = [len(x) for x in data.X]
            given = tiers.by_class(
                data.y, lengths, data.complete, data.tiers, data.lacking, settings.quiet
            )
            self._y = self._known = tiers.with_absences(given, data.absent)
            self._complete, groups = None, tiers.exclusive(data.y, self._y.classes, data.tiers)
            self.model = FileDetector(tiers=groups, min_duration=least or None, **options)
            return
        background = data.background_under(settings)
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

    def fit(self, X: list[FileFeatures]) -> None:
        if isinstance(model := self.model, FileDiscoverer):
            size = len(model.fit(X).classes_)
            model.classes_ = np.array([f"class {k:0{len(str(size))}}" for k in range(1, size + 1)])
        else:
            model.fit(X, self._y, complete=self._complete)

    def segment(self, X: list[FileFeatures], indices: Sequence[int]) -> list[list[Event]]:
        """The events of some of the recordings, with their labels given back."""
        known = self._known
        if isinstance(known, Overlapping):
            known = known.take(indices)
        elif known is not None:
            known = [known[i] for i in indices]
        return self.model.segment([X[i] for i in indices], known=known)

    def suggest(self, X: list[FileFeatures], found: list[list[Event]]) -> list[tuple[int, Event]]:
        """The events to check, or with no labels the examples to name."""
        if isinstance(model := self.model, FileDiscoverer):
            return model.examples(X, max(_EXAMPLES, self._n // len(model.classes_)), found=found)
        return model.suggest(X, self._known, self._n, found=found)
