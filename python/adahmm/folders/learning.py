"""What a project learns with: a recogniser, a detector if labels overlap, or else a discoverer."""

import math
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from adahmm._data.event import Event
from adahmm._data.event_table import EventTable
from adahmm._data.labels import LabelCodes, read_spans
from adahmm._data.overlapping import Overlapping
from adahmm._data.spans import Spans
from adahmm.events import Evaluation, evaluate
from adahmm.events.file_recognizer import FileDetector, FileDiscoverer, FileRecognizer
from adahmm.folders import tiers
from adahmm.folders.decoding import Given
from adahmm.folders.excerpts import Excerpts
from adahmm.folders.settings import UNNAMED_BACKGROUND, Settings
from adahmm.folders.stored import StoredFeatures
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
    X: list[Any]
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

    def excerpted(self, excerpts: Excerpts, X: list[FileFeatures]) -> "Folder":
        """With only the `excerpts`, whose features are `X`."""

        def kept(each: Sequence[Any]) -> list[Any]:
            return [each[i] for i in excerpts.regions if each]

        def moved(each: Sequence[Any]) -> list[Any]:
            return [each[i] and excerpts.inward(i, each[i]) for i in excerpts.regions if each]

        stretches = [[Event(start, stop, "") for start, stop in own] for own in self.complete or []]
        complete = [[(e.start, e.stop) for e in own] for own in moved(stretches)]
        return replace(
            self,
            names=kept(self.names),
            paths=kept(self.paths),
            X=X,
            y=moved(self.y),
            complete=self.complete and complete,
            lacking=kept(self.lacking),
            absent=moved(self.absent),
        )


class Learner:
    """An unfitted `model` that suits the labels. It learns from `excerpts` of a long folder."""

    def __init__(self, data: Folder, settings: Settings) -> None:
        self._data, self._settings = data, settings
        self._sample: Folder | None = None
        self.excerpts = Excerpts.to_learn_from(data.X, data.y)
        classes = {event.label for events in data.y for event in events or []}
        options = {"random_state": settings.random_state, "verbose": settings.verbose}
        if classes == {settings.quiet}:
            raise ValueError(
                f"the only label is {settings.quiet!r}: label an event, or give background= "
                "another name"
            )
        self.model: Model
        self._known = self._known_of(data) if classes else None
        least = settings.min_bout and math.ceil(settings.min_bout * data.frame_rate - 1e-6)
        if not classes:
            length = settings.event_length and max(1, settings.event_length * data.frame_rate)
            self.model = FileDiscoverer(settings.n_classes, length, **options)
        elif isinstance(self._known, Overlapping):
            groups = tiers.exclusive(data.y, self._known.classes, data.tiers)
            self.model = FileDetector(tiers=groups, min_duration=least or None, **options)
        else:
            # An event's place in some excerpts says nothing of its place in the recording.
            kept = (
                self.excerpts.size(i) < len(data.X[i]) for i in self.excerpts.regions if data.y[i]
            )
            self.model = FileRecognizer(
                background=data.background_under(settings),
                min_duration=least or None,
                use_position=False if any(kept) else None,
                **options,
            )

    def estimate(self, X: list[StoredFeatures] | None = None) -> Evaluation | None:
        """With the folder's features, or with others `X` of the same recordings."""
        if isinstance(self.model, FileDiscoverer):
            return None
        own, y, complete = self._training()
        frames = own if X is None else self.excerpts.read(X, self._settings)
        try:
            return evaluate(self.model, frames, y, complete=complete)
        except ValueError as error:
            warnings.warn(f"the accuracy was not estimated: {error}", stacklevel=3)
            return None

    def fit(self) -> None:
        X, y, complete = self._training()
        if isinstance(model := self.model, FileDiscoverer):
            size = len(model.fit(X).classes_)
            model.classes_ = np.array([f"class {k:0{len(str(size))}}" for k in range(1, size + 1)])
        else:
            model.fit(X, y, complete=complete)

    def release(self) -> None:
        """Free the memory of the excerpts."""
        self._sample = None

    def given(self, index: int) -> Given:
        """A recording, with the labels that are to come back as they are."""
        known, labels = self._known, self._data.y[index]
        if isinstance(known, Overlapping):
            known = known.take([index])
        elif known is not None:
            known = None if known[index] is None else [known[index]]
        return Given(self._data.X[index], labels, known)

    def suggest(self, found: list[EventTable]) -> list[tuple[int, Event]]:
        """The events to check, or with no labels the examples to name."""
        data, model, n = self._data, self.model, self._settings.n_suggestions
        near = Excerpts.to_choose_from(data.X, data.y, data.complete, found, n)
        events = [near.within(i, found[i]) for i in near.regions]
        if not any(events):
            return []
        if isinstance(model, FileDiscoverer):
            picks = model.examples(None, max(_EXAMPLES, n // len(model.classes_)), found=events)
        else:
            try:
                sample = data.excerpted(near, near.read(data.X, self._settings))
            except (ValueError, OSError) as error:  # The events are found, and must not be lost.
                warnings.warn(f"nothing is suggested for checking: {error}", stacklevel=3)
                return []
            picks = model.suggest(sample.X, self._known_of(sample), n, found=events)
        return [near.outward(*pick) for pick in picks]

    def _training(self) -> tuple[list[FileFeatures], Any, Any]:
        """The `X`, `y` and `complete` of `fit`."""
        if self._sample is None:
            X = self.excerpts.read(self._data.X, self._settings)
            self._sample = self._data.excerpted(self.excerpts, X)
        if isinstance(self.model, FileDetector):
            return self._sample.X, self._known_of(self._sample), None
        return self._sample.X, self._sample.y, self._sample.complete

    def _known_of(self, data: Folder) -> Overlapping | list[list[Event] | None]:
        if not data.overlap:
            return data.known(self._data.background_under(self._settings))
        lengths, quiet = [len(x) for x in data.X], self._settings.quiet
        given = tiers.by_class(data.y, lengths, data.complete, data.tiers, data.lacking, quiet)
        return tiers.with_absences(given, data.absent)
