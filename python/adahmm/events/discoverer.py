"""The estimator that finds recurring states and events with no labels."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from adahmm._data.clocks import announce, without
from adahmm._data.event import Event
from adahmm._data.inputs import read_finite, remember_features
from adahmm._data.scaling import Standardiser
from adahmm._data.sequences import Sequences
from adahmm._support.checks import check_integer, check_number
from adahmm._support.estimator import atomic_fit, make_rng
from adahmm.events.arguments import class_number
from adahmm.events.data.timeline import Timeline
from adahmm.events.recipes.discovery import discover
from adahmm.events.segmenter import Segmenter
from adahmm.storage import stored

_MOST_CLASSES = 100
_LIMIT = 6.0  # deviations


@stored("EventDiscoverer", "ignored_columns_", "classes_", "background_", "model_", "settings_")
class EventDiscoverer(Segmenter):
    """Finds the states or events that recur in some recordings, with no labels.

    It takes raw signals or features, with NaN for what is missing. Noise gives one class.

    Args:
        n_classes: How many to find, up to 100. By default it chooses.
        event_length: About how many frames an event lasts. By default it chooses.
        random_state: A seed or numpy generator.
        n_jobs: Threads; by default, the cores that this process may use.
        verbose: Show a progress bar; by default, only on long work in a terminal or notebook.

    Attributes:
        classes_: The numbers from 0, with the class of most frames first.
        settings_: A dict of `n_classes`, the median `event_length`, and the `window` of frames
            that it compared.
        ignored_columns_: The positions of any index or time columns, which are no features.
    """

    def __init__(
        self,
        n_classes: int | None = None,
        event_length: float | None = None,
        random_state: Any = None,
        *,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_classes = n_classes
        self.event_length = event_length
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic_fit
    def fit(self, X: Any, y: None = None, *, lengths: ArrayLike | None = None) -> Self:
        """Find the classes that the recordings share. `y` must be None."""
        if y is not None:
            raise ValueError("EventDiscoverer takes no labels: EventRecognizer learns from those")
        if self.n_classes is not None:
            check_number("n_classes", check_integer("n_classes", self.n_classes), 1, _MOST_CLASSES)
        if self.event_length is not None:
            check_number("event_length", self.event_length, 1)
        rng, recordings = make_rng(self.random_state), read_finite(X, lengths)
        if recordings.n_frames < (self.n_classes or 1):
            raise ValueError(f"X has {recordings.n_frames} frames, for {self.n_classes} classes")
        remember_features(self, recordings)
        self.ignored_columns_ = _counters(recordings)
        announce(self.ignored_columns_, recordings, stacklevel=4)
        recordings = without(self.ignored_columns_, recordings)
        scaling = Standardiser.of(recordings)
        timeline = Timeline.of(
            list(recordings), replace(scaling, limit=_limits(recordings, scaling))
        )
        self.model_ = discover(timeline, self.n_classes, self.event_length, rng, self.n_jobs)
        self.settings_, self.background_ = self.model_.settings, None
        self.classes_ = np.arange(self.settings_["n_classes"])
        return self

    def fit_predict(self, X: Any, y: None = None, *, lengths: ArrayLike | None = None) -> Any:
        """`fit`, and then `predict`."""
        return self.fit(X, y, lengths=lengths).predict(X, lengths=lengths)

    def examples(
        self, X: Any, n: int = 3, *, found: list[list[Event]] | None = None
    ) -> list[tuple[int, Event]]:
        """Up to `n` clear (recording's index, event) of each class, to see what the class is.

        They are confident, of a usual length, and from different recordings where that can be.
        `found` is what `segment` gave for `X`, if that is at hand.
        """
        n, chosen = check_integer("n", n), []
        pairs = [(i, e) for i, own in enumerate(found or self._segment(self._read(X))) for e in own]
        for label in self.classes_.tolist():
            if own := [pair for pair in pairs if pair[1].label == label]:
                lengths = np.log([event.stop - event.start for _, event in own])
                doubts = np.abs(lengths - np.median(lengths)) / 10 - [e.confidence for _, e in own]
                taken, costs = Counter[int](), {}
                for at in np.argsort(doubts, kind="stable").tolist():
                    costs[at] = doubts[at] + 0.05 * taken[own[at][0]]
                    taken[own[at][0]] += 1
                chosen += [own[at] for at in sorted(costs, key=costs.__getitem__)[:n]]
        return chosen

    def labels(
        self,
        X: Any,
        names: Mapping[Any, Hashable],
        n: int = 10,
        *,
        found: list[list[Event]] | None = None,
    ) -> list[list[Event]]:
        """Each recording's `examples` under your `names`, as the `y` of an `EventRecognizer`.

        Classes with one name are merged, and those with none are left out.
        """
        for label in names:
            class_number(label, self.classes_.tolist(), "names")
        found = found or self._segment(self._read(X))
        merged = [_renamed(events, names) for events in found]
        labels: list[dict[Event, None]] = [{} for _ in found]
        for index, example in self.examples(X, n, found=found):
            if names.get(example.label) is not None:
                whole = next(e for e in merged[index] if e.start <= example.start < e.stop)
                labels[index][whole] = None
        return [sorted(own, key=lambda event: event.start) for own in labels]


def _renamed(events: list[Event], names: Mapping[Any, Hashable]) -> list[Event]:
    """Neighbours that now have one name are one event."""
    merged: list[Event] = []
    for event in events:
        name = names.get(event.label)
        if merged and (merged[-1].stop, merged[-1].label) == (event.start, name):
            merged[-1] = replace(merged[-1], stop=event.stop)
        else:
            merged.append(Event(event.start, event.stop, name))
    return merged


def _counters(recordings: Sequences) -> list[int]:
    """The columns that often rise and never fall. With no labels, other drift may be the signal."""
    some = recordings.take(np.arange(min(len(recordings), 20)))
    steps = np.concatenate([np.diff(x[:: len(x) // 1000 + 1], axis=0) for x in some])
    columns = np.flatnonzero((steps >= 0).all(axis=0) & ((steps > 0).sum(axis=0) >= 20)).tolist()
    return columns if len(columns) < recordings.n_features else []


def _limits(recordings: Sequences, scaling: Standardiser) -> np.ndarray:
    """Outliers are held in, but not a state that is far from the usual one."""
    positions = np.linspace(0, recordings.n_frames - 1, min(recordings.n_frames, 4000)).astype(int)
    sizes = np.nan_to_num(np.abs(scaling(recordings.frames_at(positions))))
    return np.maximum(_LIMIT, 1.5 * np.quantile(sizes, 0.99, axis=0))
