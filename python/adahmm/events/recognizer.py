"""The estimator that cuts recordings into labelled events."""

import copy
import functools
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from adahmm._data.categories import label_array
from adahmm._data.clocks import Narrowed, announce, find_clocks, without
from adahmm._data.corpus import as_corpus, is_bag
from adahmm._data.event import Event
from adahmm._data.inputs import read_finite, remember_features, require_same_features
from adahmm._data.labels import UNKNOWN, LabelCodes
from adahmm._data.sequences import Corpus, Sequences, as_sequences
from adahmm._data.spread import feature_spread
from adahmm._support.checks import check_integer
from adahmm._support.estimator import Estimator, atomic_fit, make_rng
from adahmm._support.progress import progress
from adahmm._support.types import Floats, Recording
from adahmm.events.arguments import (
    check_arguments,
    class_number,
    paper_methods,
    read_grammar,
    read_sizes,
)
from adahmm.events.auto.fit import fit_auto
from adahmm.events.decoding.decoder import Segmentation
from adahmm.events.durations import estimate_durations
from adahmm.events.general_model import GeneralModels, Pooled
from adahmm.events.live import EventCollector, LiveDecoder
from adahmm.events.paper import fit_paper
from adahmm.events.scoring import Stretch
from adahmm.events.suggestions import most_doubtful
from adahmm.events.task import Task, Validation
from adahmm.events.training import Labelled, read_labels, read_training, read_truth
from adahmm.metrics import action_error_rate
from adahmm.models import HMM, GaussianHMM
from adahmm.models.templates import may_drop_columns, split_reading
from adahmm.storage import stored

_BATCH_FRAMES = 2**16


@stored(
    "EventRecognizer",
    "ignored_columns_",
    "reader_",
    "classes_",
    "background_",
    "model_",
    "settings_",
    "converged_",
)
class EventRecognizer(Estimator):
    """Cuts recordings into events, having seen only a few labelled ones.

    `None` leaves a setting to the method, or to the validation data. NaN marks a missing feature.

    Args:
        hmm: The shape of the general model and of each event's model. With an `HMM` of other
            emissions than a `GaussianHMM`'s, "auto" is "hybrid".
        method: "auto" is the most accurate. "adapted" and "supervised" are the method and the
            baseline of Zhang et al. (2005), and "hybrid" takes the better of those two.
        alpha: The general model's share in an adapted one, from 0 to 1 ("adapted": 0.25).
        update: What adapts: any of "means", "weights" and "covariances" ("adapted": the means).
        background: The name of an extra class, for whatever matches no labelled event.
        sizes: The (states, Gaussians in a state) to choose among; "auto" uses them all.
        penalty: The larger, the fewer events. `settings_` shows the value that was chosen.
        min_duration: The fewest frames in an event, or a dict of them by label.
        successions: The (earlier, later) pairs of labels that may follow each other.
        classifier: A scikit-learn classifier for "auto" to add to its sources of frame scores.
        use_order: Whether "auto" learns which events tend to follow which.
        use_position: Whether "auto" learns where in a recording each event tends to lie.
        random_state: A seed or numpy generator.
        n_jobs: Threads; by default, the cores that this process may use.
        verbose: Show a progress bar; by default, only on long work in a terminal or notebook.

    Attributes:
        classes_: The labels, sorted, with the background among them.
        settings_: A dict of what was chosen: the method, the penalty and so on.
        ignored_columns_: The positions of any index or time columns, which are no features.
        converged_: Whether EM converged for every model that is used.
    """

    def __init__(
        self,
        hmm: HMM | None = None,
        *,
        method: str = "auto",
        alpha: float | None = None,
        update: Collection[str] | None = None,
        background: Hashable = None,
        sizes: Collection[tuple[int, int]] | None = None,
        penalty: float | None = None,
        min_duration: int | Mapping[Hashable, int] | None = None,
        successions: Collection[tuple[Hashable, Hashable]] | None = None,
        classifier: Any = None,
        use_order: bool | None = None,
        use_position: bool | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.hmm = hmm
        self.method = method
        self.alpha = alpha
        self.update = update
        self.background = background
        self.sizes = sizes
        self.penalty = penalty
        self.min_duration = min_duration
        self.successions = successions
        self.classifier = classifier
        self.use_order = use_order
        self.use_position = use_position
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        validation: tuple[Any, Any] | None = None,
        unlabelled: Any = None,
        lengths: ArrayLike | None = None,
    ) -> Self:
        """Learn from recordings of which any part may be labelled.

        `y[i]` is `None`, one label per frame (-1 or `None` where unknown), or a list of `Event`s.
        `validation` is a pair `(X, y)` that only chooses among settings. `unlabelled` holds more
        recordings, in a list or a `dask.bag`.
        """
        return self._fit(X, y, validation, unlabelled, lengths, GeneralModels())

    @atomic_fit
    def _fit(
        self, X: Any, y: Any, validation: Any, unlabelled: Any, lengths: Any, cache: GeneralModels
    ) -> Self:
        check_arguments(self.get_params(deep=False))
        if is_bag(X):
            raise ValueError("X must be in memory to go with y: pass the bag as unlabelled=")
        X, hmm = list(X) if isinstance(X, Iterator) else X, self.hmm
        self.reader_ = None
        if not (hmm is None or isinstance(hmm, GaussianHMM) or may_drop_columns(hmm)):
            self.reader_, hmm = split_reading(hmm, X, lengths)
        recordings = read_finite(self._as_numbers(X), lengths)
        training, classes = read_training(y, recordings, self.background)
        self.ignored_columns_ = self._find_clocks(recordings, training)
        training = Labelled(list(without(self.ignored_columns_, recordings)), training.spans)
        self.classes_ = label_array(classes)
        self.background_ = None if self.background is None else classes.index(self.background)
        remember_features(self, recordings)

        training, pool = self._add_unlabelled(training, unlabelled)
        local = as_sequences(training.recordings)
        everything = local if pool is None else Pooled(local, pool)
        task = Task(
            training=training,
            pool=pool,
            everything=everything,
            validation=self._read_validation(validation),
            n_classes=len(classes),
            background=self.background_,
            durations=estimate_durations(training.spans, len(classes), self.background_),
            spread=feature_spread(everything),
            grammar=read_grammar(self.min_duration, self.successions, classes, self.background_),
            hmm=hmm,
            sizes=read_sizes(self.sizes),
            alpha=self.alpha,
            update=self.update,
            penalty=self.penalty,
            classifier=self.classifier,
            use_order=self.use_order,
            use_position=self.use_position,
            general_models=cache,
            seed=int(make_rng(self.random_state).integers(2**31)),
            n_jobs=self.n_jobs,
        )
        with progress(self.verbose, None, type(self).__name__) as bar:
            methods = paper_methods(self.method, hmm)
            self.model_ = fit_paper(task, methods, bar) if methods else fit_auto(task, bar)
        self.settings_, self.converged_ = self.model_.settings, self.model_.converged
        return self

    def predict(self, X: Any, *, lengths: ArrayLike | None = None) -> Any:
        """(frames,) labels for each recording. A `dask.bag` gives a lazy bag."""
        if is_bag(X):
            return self._lazily("predict", X)
        recordings = self._read(X, lengths)
        codes = [result.events for result in self._decode(recordings)]
        return recordings.like_input(self.classes_[np.concatenate(codes)])

    def predict_proba(self, X: Any, *, lengths: ArrayLike | None = None) -> Any:
        """(frames, classes) posteriors for each recording, in the order of `classes_`."""
        if is_bag(X):
            return self._lazily("predict_proba", X)
        recordings, decoder = self._read(X, lengths), self.model_.decoder
        batches = (decoder.posteriors(scores, self.n_jobs) for scores in self._score(recordings))
        return recordings.like_input(np.concatenate([p for batch in batches for p in batch]))

    def segment(self, X: Any, *, lengths: ArrayLike | None = None) -> Any:
        """One recording's `Event`s, each with a confidence; or such a list for each recording."""
        if is_bag(X):
            return self._lazily("segment", X)
        recordings = self._read(X, lengths)
        events = self._segment(recordings)
        return events[0] if recordings.layout == "flat" and lengths is None else events

    def score(self, X: Any, y: Any, *, lengths: ArrayLike | None = None) -> float:
        """1 less the action error rate."""
        recordings = self._read(X, lengths)
        truth = read_truth(y, recordings, self.classes_.tolist(), self.background_, "y")
        return 1 - action_error_rate(truth, [result.events for result in self._decode(recordings)])

    def align(self, recording: Any, order: Iterable[Hashable]) -> list[Event]:
        """Find where the events lie in one recording that is known to hold just `order`.

        Unless `order` names the background, that may come before and after any event.
        """
        frames = self._read_one(recording, "recording")
        classes = self.classes_.tolist()
        codes = np.array([class_number(label, classes, "order") for label in order], np.intp)
        if len(codes) == 0:
            raise ValueError("order is empty")
        decoder = self.model_.decoder.along(codes)
        if len(frames) < decoder.fewest_frames():
            raise ValueError(
                f"the {len(codes)} events of order need at least {decoder.fewest_frames()} frames, "
                f"but recording has {len(frames)}"
            )
        if self.background_ is not None and self.background_ not in codes:
            codes = np.insert(codes, np.arange(len(codes) + 1), self.background_)
            decoder = self.model_.decoder.along(codes, optional=self.background_)
        scores = self.model_.scorer.score([Stretch.of(frames)], self.n_jobs)
        (result,) = decoder.decode(scores, self.n_jobs, with_posteriors=True)
        return _as_events(result, [classes[code] for code in codes])

    def suggest(self, X: Any, y: Any = None, n: int = 10) -> list[tuple[int, Event]]:
        """Up to `n` (recording's index, predicted event) to label next, outside the labels `y`."""
        recordings = self._read(X)
        labels = [None] * len(recordings) if y is None else y
        labelled = read_labels(labels, recordings, LabelCodes(), "y")
        return most_doubtful(self._segment(recordings), labelled, check_integer("n", n))

    def live(self, delay: int | None = None, *, n_frames: int | None = None) -> LiveDecoder:
        """Start decoding a recording chunk by chunk, in constant memory.

        Each frame is decided once at most `delay` later ones are scored. With `None` everything
        waits for `finish`, and equals `segment`. With a delay, an event's place in the recording
        counts only if `n_frames` says about how long the recording will be.
        """
        check_is_fitted(self)
        return LiveDecoder(
            self.model_,
            self.classes_.tolist(),
            functools.partial(self._read_one, name="chunk"),
            None if delay is None else check_integer("delay", delay),
            None if n_frames is None else check_integer("n_frames", n_frames),
            self.n_jobs,
        )

    def _find_clocks(self, recordings: Sequences, training: Labelled) -> list[int]:
        # An HMM that has values for each feature shows that every column is meant as one.
        if not may_drop_columns(self.hmm):
            return []
        columns = find_clocks(recordings, training.spans)
        announce(columns, recordings, stacklevel=5)
        return columns

    def _as_numbers(self, X: Any) -> Any:
        """`X` with only the columns that `hmm` names, and its categories as numbers."""
        reader = getattr(self, "reader_", None)
        return X if reader is None else reader(X)

    def _read(self, X: Any, lengths: ArrayLike | None = None, name: str = "X") -> Sequences:
        check_is_fitted(self)
        recordings = read_finite(self._as_numbers(X), lengths, name)
        require_same_features(self, recordings, name)
        return without(self.ignored_columns_, recordings)

    def _read_one(self, frames: Any, name: str) -> Recording:
        recordings = self._read(frames, name=name)
        if len(recordings) != 1:
            raise ValueError(f"{name} must be one (frames, features) array, not {len(recordings)}")
        return recordings[0]

    def _read_validation(self, validation: Any) -> Validation | None:
        if validation is None:
            return None
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise ValueError(f"validation must be a pair (X, y), not {type(validation).__name__}")
        recordings = self._read(validation[0], name="validation's X")
        classes = self.classes_.tolist()
        truth = read_truth(validation[1], recordings, classes, self.background_, "validation's y")
        # No setting can help with a class that training never saw, so it must not sway the choice.
        truth = [np.where(codes < len(classes), codes, UNKNOWN) for codes in truth]
        if all(np.all(codes == UNKNOWN) for codes in truth):
            raise ValueError(f"validation's y has none of the classes {classes}")
        return Validation(list(recordings), truth)

    def _add_unlabelled(self, training: Labelled, more: Any) -> tuple[Labelled, Corpus | None]:
        """Recordings in memory join the training data. Others stay where they are, as a pool."""
        if more is None or (isinstance(more, list | tuple) and not more):
            return training, None
        pool = as_corpus(self._as_numbers(more))
        if not isinstance(pool, Sequences):
            require_same_features(self, pool, "unlabelled")
            return training, Narrowed(self.ignored_columns_, pool)
        recordings = list(self._read(more, name="unlabelled"))
        no_spans = [np.empty((0, 3), np.intp)] * len(recordings)
        return Labelled(training.recordings + recordings, training.spans + no_spans), None

    def _score(self, recordings: Sequences) -> Iterator[list[Floats]]:
        """The scores of a few recordings at a time, which bounds both memory and overhead."""
        batches = recordings.offsets[:-1] // _BATCH_FRAMES
        with progress(self.verbose, recordings.n_frames, "decoding", unit="frames") as bar:
            for indices in np.split(np.arange(len(batches)), np.flatnonzero(np.diff(batches)) + 1):
                stretches = [Stretch.of(recordings[index]) for index in indices]
                yield self.model_.scorer.score(stretches, self.n_jobs)
                bar.update(int(recordings.lengths[indices].sum()))

    def _decode(
        self, recordings: Sequences, with_posteriors: bool = False
    ) -> Iterator[Segmentation]:
        for scores in self._score(recordings):
            yield from self.model_.decoder.decode(
                scores, self.n_jobs, with_posteriors=with_posteriors
            )

    def _segment(self, recordings: Sequences) -> list[list[Event]]:
        results = self._decode(recordings, with_posteriors=True)
        return [_as_events(result, self.classes_.tolist()) for result in results]

    def _lazily(self, method: str, bag: Any) -> Any:
        check_is_fitted(self)
        # A copy, so that a later fit cannot change what the bag computes.
        return bag.map_partitions(functools.partial(_on_partition, copy.copy(self), method))


def _on_partition(recognizer: EventRecognizer, method: str, items: Iterable[Any]) -> list[Any]:
    return [getattr(recognizer, method)(item) for item in items]


def _as_events(result: Segmentation, labels: list[Hashable]) -> list[Event]:
    collector = EventCollector(labels)
    return collector.add(result, len(result.events)) + collector.close()
