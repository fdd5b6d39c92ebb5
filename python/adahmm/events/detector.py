"""The estimator for classes of event that can occur at once."""

import functools
from collections.abc import Collection, Hashable, Iterator, Mapping
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from adahmm._data.categories import label_array
from adahmm._data.clocks import announce, find_clocks, without
from adahmm._data.corpus import is_bag
from adahmm._data.event import Event
from adahmm._data.inputs import remember_features
from adahmm._data.overlapping import ABSENT, PRESENT, Overlapping, read_overlapping, split_labels
from adahmm._data.scaling import Standardiser
from adahmm._data.sequences import Sequences
from adahmm._data.spans import Spans
from adahmm._support.checks import check_integer
from adahmm._support.estimator import atomic_fit, make_rng
from adahmm._support.progress import Progress
from adahmm.events.arguments import class_number, read_grammar
from adahmm.events.collector import as_events
from adahmm.events.data.labelled import read_for
from adahmm.events.data.timeline import Timeline
from adahmm.events.decoding.chain import Segmentation
from adahmm.events.decoding.known import KnownLabels
from adahmm.events.lazy import lazily
from adahmm.events.live import LiveDecoder, LiveTiers, Waits
from adahmm.events.recipes.detection import fit_tiers
from adahmm.events.segmenter import EventEstimator
from adahmm.events.suggestions import most_useful
from adahmm.metrics.detections import detection_counts
from adahmm.storage import stored

_LIMIT = 1e4  # deviations; a rare event may be far from the usual frames


@stored("EventDetector", "ignored_columns_", "classes_", "tiers_", "models_")
class EventDetector(EventEstimator):
    """Finds events of classes that may overlap, having seen only a few labelled ones.

    What is not labelled is unknown, and not absent. NaN marks a missing feature.

    Args:
        random_state: A seed or numpy generator.
        tiers: Lists of classes that exclude each other, such as one animal's behaviours. Any other
            class is free to overlap with all.
        background: A label that means that no other class is present, but for those labelled there.
        min_duration: The fewest frames in an event, or a dict of them by label.
        n_jobs: Threads; by default, the cores that this process may use.
        verbose: Show a progress bar; by default, only on long work in a terminal or notebook.

    Attributes:
        classes_: The labels, sorted. They are the columns of `predict`.
        tiers_: For each chain, its classes' positions in `classes_`. A class may have none.
        ignored_columns_: The positions of any index or time columns, which are no features.
    """

    def __init__(
        self,
        random_state: Any = None,
        *,
        tiers: Collection[Collection[Hashable]] | None = None,
        background: Hashable = None,
        min_duration: int | Mapping[Hashable, int] | None = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.random_state = random_state
        self.tiers = tiers
        self.background = background
        self.min_duration = min_duration
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic_fit
    def fit(
        self, X: Any, y: Any, *, complete: Any = None, lengths: ArrayLike | None = None
    ) -> Self:
        """Learn from recordings of which any part may be labelled.

        `y[i]` is `None`, a list of `Event`s that may overlap, or a (frames, classes) array or data
        frame of 1, 0, and -1 for unknown. `complete` says where every event of every class is
        labelled, as for `EventRecognizer.fit`.
        """
        rng, recordings = make_rng(self.random_state), read_for(None, X, lengths)[2]
        given = self._read_labels(y, recordings, "y", None, complete)
        classes = given.classes
        seen = [k for k, own in enumerate(given.spans) if any(PRESENT in t.codes for t in own)]
        if not seen:
            raise ValueError("y labels no event: at least one is needed for each class")
        remember_features(self, recordings)
        self.classes_, self.tiers_ = label_array(classes), self._read_tiers(classes, seen)
        present = [
            Spans.concatenate([t.of_class(PRESENT) for t in own]).merged()
            for own in zip(*given.spans, strict=True)
        ]
        self.ignored_columns_ = find_clocks(recordings, present)
        announce(self.ignored_columns_, recordings, stacklevel=4)
        recordings = without(self.ignored_columns_, recordings)
        timeline = Timeline.of(
            list(recordings), Standardiser.of(recordings, np.full(recordings.n_features, _LIMIT))
        )
        labels: dict[Hashable, Spans] = {}
        for tier in self.tiers_:
            tables = {k: timeline.table(given.spans[k]) for k in tier}
            taken = _exclusive(tables, classes)
            labels |= {classes[k]: own.filled(taken, ABSENT) for k, own in tables.items()}
        shortest = read_grammar(self.min_duration, None, classes, None).min_duration.tolist()
        tiers = [[classes[k] for k in tier] for tier in self.tiers_]
        with Progress(self.verbose, len(seen), type(self).__name__, unit="classes") as bar:
            self.models_ = fit_tiers(
                timeline,
                labels,
                tiers,
                dict(zip(classes, shortest, strict=True)),
                rng,
                self.n_jobs,
                bar,
            )
        return self

    def predict(self, X: Any, *, known: Any = None, lengths: ArrayLike | None = None) -> Any:
        """(frames, classes) Booleans for each recording. `known` is as in `segment`."""
        if is_bag(X):
            return lazily(self, "predict", X, known)
        recordings = self._read(X, lengths)
        found = np.zeros((recordings.n_frames, len(self.classes_)), bool)
        for tier, blocks in self._decode(recordings, known, False):
            codes = np.concatenate([block.codes for _, block in blocks])
            found[:, tier] = codes[:, None] == np.arange(1, len(tier) + 1)
        return recordings.like_input(found)

    def predict_proba(self, X: Any, *, known: Any = None, lengths: ArrayLike | None = None) -> Any:
        """(frames, classes) chances that each class is present, for each recording."""
        if is_bag(X):
            return lazily(self, "predict_proba", X, known)
        recordings = self._read(X, lengths)
        found = np.zeros((recordings.n_frames, len(self.classes_)))
        for tier, blocks in self._decode(recordings, known, True):
            found[:, tier] = np.concatenate([block.posteriors[:, 1:] for _, block in blocks])
        return recordings.like_input(found)

    def segment(self, X: Any, *, known: Any = None, lengths: ArrayLike | None = None) -> Any:
        """One recording's `Event`s in order, each with a confidence; or such a list for each.

        `known` has labels as `y` does. They guide their neighbours, and come back as given.
        """
        if is_bag(X):
            return lazily(self, "segment", X, known)
        recordings = self._read(X, lengths)
        events = self._segment(recordings, known)
        return events[0] if recordings.layout == "flat" and lengths is None else events

    def score(
        self, X: Any, y: Any, *, complete: Any = None, lengths: ArrayLike | None = None
    ) -> float:
        """The mean event F1 of the classes in `y`. Only a known absence makes an event false."""
        recordings, classes = self._read(X, lengths), self.classes_.tolist()
        true = self._read_labels(y, recordings, "y", classes, complete)
        found = self._read_labels(self._segment(recordings), recordings, "X", true.classes)
        hits, n_true, n_found = np.array(
            [detection_counts(*pair)[1] for pair in zip(true.spans, found.spans, strict=True)]
        ).T
        if not n_true.any():
            raise ValueError("y labels no event")
        return float(np.mean(2 * hits[n_true > 0] / (n_true + n_found)[n_true > 0]))

    def suggest(
        self, X: Any, y: Any = None, n: int = 10, *, found: list[list[Event]] | None = None
    ) -> list[tuple[int, Event]]:
        """Up to `n` (recording's index, predicted event) to check next, outside the labels `y`.

        The classes take turns, from the one with the fewest labels. `found` is what `segment` gave
        for `X`, if that is at hand.
        """
        recordings, classes, n = self._read(X), self.classes_.tolist(), check_integer("n", n)
        given = self._read_labels(
            [None] * len(recordings) if y is None else y, recordings, "y", classes
        )
        found, picks = found or self._segment(recordings), list[list[tuple[int, Event]]]()
        counts = [sum(len(t.of_class(PRESENT)) for t in own) for own in given.spans[: len(classes)]]
        for k in np.argsort(counts, kind="stable").tolist():
            own = [[event for event in events if event.label == classes[k]] for events in found]
            if any(own) and len(picks) < n:
                picks.append(
                    most_useful(recordings, own, given.spans[k], [None, classes[k]], ABSENT, n)
                )
                picks = list(filter(None, picks))
        return [pick for turn in zip_longest(*picks) for pick in turn if pick][:n]

    def live(
        self, delay: int | None = None, *, latency: int | None = None, n_frames: int | None = None
    ) -> LiveTiers:
        """Start decoding a recording chunk by chunk, as `EventRecognizer.live` does."""
        check_is_fitted(self)
        read, decoders = functools.partial(self._read_one, name="chunk"), []
        for tier, model in zip(self.tiers_, self.models_, strict=True):
            waits = Waits.of(delay, latency, model.scorer.reach)
            decoders.append(
                LiveDecoder(model, self._names(tier), read, waits, n_frames, self.n_jobs)
            )
        return LiveTiers(decoders)

    def _read_labels(
        self,
        y: Any,
        recordings: Sequences,
        name: str,
        classes: list[Hashable] | None,
        complete: Any = None,
    ) -> Overlapping:
        lengths = recordings.lengths.tolist()
        y = split_labels(y, lengths)
        return read_overlapping(y, lengths, name, classes, self.background, complete)

    def _read_tiers(self, classes: list[Hashable], seen: list[int]) -> list[list[int]]:
        given = list(self.tiers or ())
        if not all(np.iterable(tier) and not isinstance(tier, str) for tier in given):
            raise ValueError(f"tiers must be lists of classes, not {self.tiers!r}")
        tiers = [[class_number(label, classes, "tiers") for label in tier] for tier in given]
        grouped = [k for tier in tiers for k in tier]
        if len(set(grouped)) < len(grouped):
            raise ValueError(f"a class may be in only one of the tiers, not as in {self.tiers!r}")
        tiers += [[k] for k in seen if k not in grouped]
        return sorted(filter(None, (sorted(set(tier) & set(seen)) for tier in tiers)))

    def _names(self, tier: list[int]) -> list[Hashable]:
        return [None, *self.classes_[tier].tolist()]

    def _decode(
        self, recordings: Sequences, known: Any, with_posteriors: bool
    ) -> Iterator[tuple[list[int], Iterator[tuple[int, Segmentation]]]]:
        classes = self.classes_.tolist()
        given = None if known is None else self._read_labels(known, recordings, "known", classes)
        if given and (new := given.classes[len(classes) :]):
            raise ValueError(
                f"known has the label {new[0]!r}, but the classes are {classes}: fit again"
            )
        for k in set(range(len(classes))).difference(*self.tiers_):
            if given and any(PRESENT in own.codes for own in given.spans[k]):
                raise ValueError(f"known has {classes[k]!r}, of which y had no event: fit again")
        with Progress(self.verbose, len(self.tiers_), "decoding", unit="chains") as bar:
            for tier, model in zip(self.tiers_, self.models_, strict=True):
                held = None if given is None else _known_in(given, tier)
                yield tier, model.decode(list(recordings), self.n_jobs, with_posteriors, held)
                bar.update()

    def _segment(self, recordings: Sequences, known: Any = None) -> list[list[Event]]:
        found: list[list[Event]] = [[] for _ in recordings]
        for tier, blocks in self._decode(recordings, known, True):
            for index, own in groupby(blocks, itemgetter(0)):
                events = as_events(map(itemgetter(1), own), self._names(tier))
                found[index] += [event for event in events if event.label is not None]
        return [sorted(events, key=lambda event: (event.start, event.stop)) for events in found]


def _exclusive(tables: Mapping[int, Spans], classes: list[Hashable]) -> Spans:
    """The events of one tier, numbered from 1 by class."""
    own = [
        spans.of_class(PRESENT).with_codes(code) for code, spans in enumerate(tables.values(), 1)
    ]
    events = Spans.concatenate(own).in_order()
    if (clash := np.flatnonzero(events.pauses < 0)).size:
        first, second = (classes[list(tables)[code - 1]] for code in events.codes[clash[0] :][:2])
        raise ValueError(
            f"{first!r} and {second!r} are in one of the tiers, but their labels overlap"
        )
    return events


def _known_in(given: Overlapping, tier: list[int]) -> dict[int, KnownLabels]:
    """By recording: a tier's events, and class 0 wherever all its classes are absent."""
    known = {}
    for index, length in enumerate(given.lengths):
        tables, whole = {k: given.spans[k][index] for k in tier}, Spans.of([(0, length)])
        unsure = [own.of_class(ABSENT).gaps(whole) for own in tables.values()]
        spans = _exclusive(tables, given.classes).filled(
            Spans.concatenate(unsure).gaps(whole).merged(), 0
        )
        if len(spans):
            known[index] = KnownLabels(spans, (spans.codes > 0) & (spans.lengths > 1), 0)
    return known
