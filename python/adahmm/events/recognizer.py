"""The estimator that cuts recordings into labelled events."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from adahmm._data.categories import label_array
from adahmm._data.clocks import Narrowed, announce, find_clocks, without
from adahmm._data.corpus import as_corpus
from adahmm._data.event import Event
from adahmm._data.inputs import remember_features, require_same_features
from adahmm._data.labels import LabelCodes
from adahmm._data.sequences import Corpus, Sequences, as_sequences
from adahmm._data.spans import Spans
from adahmm._support.checks import check_integer
from adahmm._support.estimator import atomic_fit, make_rng
from adahmm._support.progress import Progress
from adahmm.events.arguments import (
    check_arguments,
    class_number,
    paper_methods,
    read_grammar,
    read_sizes,
)
from adahmm.events.collector import Alignment, as_events, spans_of
from adahmm.events.data.general_models import GeneralModels, Pooled
from adahmm.events.data.labelled import (
    Labelled,
    given_for,
    read_for,
    read_labels,
    read_training,
    with_gaps_filled,
)
from adahmm.events.data.truth import Truth, read_truth
from adahmm.events.decoding.alignment import align
from adahmm.events.decoding.gaps import Gaps
from adahmm.events.recipes.auto import fit_auto
from adahmm.events.recipes.paper import fit_paper
from adahmm.events.segmenter import Segmenter
from adahmm.events.suggestions import most_useful
from adahmm.events.task import Task
from adahmm.metrics.comparison import Comparison
from adahmm.models import HMM
from adahmm.models.templates import may_drop_columns
from adahmm.storage import stored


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
class EventRecognizer(Segmenter):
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
        complete: Any = None,
        lengths: ArrayLike | None = None,
    ) -> Self:
        """Learn from recordings of which any part may be labelled.

        `y[i]` is `None`, one label per frame (-1 or `None` where unknown), or a list of `Event`s.
        `validation` is a pair `(X, y)` that only chooses among settings. `unlabelled` holds more
        recordings, in a list or a `dask.bag`. `complete` says where every event is labelled, so
        that the gaps are background: `True` for each recording with labels, or for each recording
        `True`, `False` or a list of (start, stop) frames.
        """
        return self._fit(X, y, validation, unlabelled, complete, lengths, GeneralModels())

    @atomic_fit
    def _fit(
        self,
        X: Any,
        y: Any,
        validation: Any,
        unlabelled: Any,
        complete: Any,
        lengths: Any,
        cache: GeneralModels,
    ) -> Self:
        check_arguments(self.get_params(deep=False))
        self.reader_, hmm, recordings = read_for(self.hmm, X, lengths)
        training, classes = read_training(y, recordings, self.background)
        self.ignored_columns_ = self._find_clocks(recordings, training)
        self.classes_ = label_array(classes)
        self.background_ = None if self.background is None else classes.index(self.background)
        remember_features(self, recordings)
        has_labels = [labels is not None for labels in given_for(y, recordings)]
        spans, knows_background = with_gaps_filled(
            training.spans, recordings, self.background_, complete, has_labels
        )
        training = Labelled(list(without(self.ignored_columns_, recordings)), spans)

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
            knows_background=knows_background,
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
        with Progress(self.verbose, None, type(self).__name__) as bar:
            methods = paper_methods(self.method, hmm)
            model = fit_paper(task, methods, bar) if methods else fit_auto(task, bar)
        longest = model.settings.get("event_length", 0), *task.durations.mean[task.is_named]
        self.model_ = replace(model, gaps=Gaps(int(np.ceil(max(longest))), self.background_))
        self.settings_, self.converged_ = self.model_.settings, self.model_.converged
        return self

    def score(
        self, X: Any, y: Any, *, complete: Any = None, lengths: ArrayLike | None = None
    ) -> float:
        """1 less the action error rate, on as much as is labelled.

        `complete` is as in `fit`. By default gaps are background if no label is, unless the labels
        are as sparse as ones that training found to be incomplete.
        """
        return 1 - self._compare(X, y, "y", complete, lengths).action_errors().rate

    def align(self, recording: Any, order: Iterable[Hashable]) -> Alignment:
        """Find where the events lie in one recording that is known to hold just `order`.

        Unless `order` names the background, that may come before and after any event. The result is
        a list of `Event`s, whose `fit` says how well the order fits.
        """
        frames = self._read_one(recording, "recording")
        classes = self.classes_.tolist()
        codes = np.array([class_number(label, classes, "order") for label in order], np.intp)
        if len(codes) == 0:
            raise ValueError("order is empty")
        optional = None if self.background_ in codes else self.background_
        (scores,) = self.model_.scorer.score_whole([frames], self.n_jobs)
        result, fit = align(self.model_.chain, scores, codes, optional, self.n_jobs)
        return Alignment(as_events([result], classes), fit)

    def suggest(
        self, X: Any, y: Any = None, n: int = 10, *, found: list[list[Event]] | None = None
    ) -> list[tuple[int, Event]]:
        """Up to `n` (recording's index, predicted event) to label next, outside the labels `y`.

        Some are likely to hold the most wrong frames, as what resembles no label does. The rest
        stand for many doubtful events, in the classes and recordings with the fewest labels.
        `found` is what `segment` gave for `X`, if that is at hand.
        """
        recordings, classes = self._read(X), self.classes_.tolist()
        labels = [None] * len(recordings) if y is None else y
        labelled = read_labels(labels, recordings, LabelCodes(classes), "y")
        found, n = found or self._segment(recordings), check_integer("n", n)
        return most_useful(recordings, found, labelled, classes, self.background_, n)

    def _find_clocks(self, recordings: Sequences, training: Labelled) -> list[int]:
        # An HMM that has values for each feature shows that every column is meant as one.
        if not may_drop_columns(self.hmm):
            return []
        columns = find_clocks(recordings, training.spans)
        announce(columns, recordings, stacklevel=5)
        return columns

    def _read_validation(self, validation: Any) -> Labelled | None:
        if validation is None:
            return None
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise ValueError(f"validation must be a pair (X, y), not {type(validation).__name__}")
        recordings = self._read(validation[0], name="validation's X")
        classes = self.classes_.tolist()
        truth = read_truth(validation[1], recordings, classes, self.background_, "validation's y")
        # No setting can help with a class that training never saw, so it must not sway the choice.
        truth = [spans[spans.codes < len(classes)] for spans in truth]
        if not any(map(len, truth)):
            raise ValueError(f"validation's y has none of the classes {classes}")
        return Labelled(list(recordings), truth)

    def _add_unlabelled(self, training: Labelled, more: Any) -> tuple[Labelled, Corpus | None]:
        """Recordings in memory join the training data. Others stay where they are, as a pool."""
        if more is None or (isinstance(more, list | tuple) and not more):
            return training, None
        pool = as_corpus(self._as_numbers(more))
        if not isinstance(pool, Sequences):
            require_same_features(self, pool, "unlabelled")
            return training, Narrowed(self.ignored_columns_, pool)
        recordings = list(self._read(more, name="unlabelled"))
        no_spans = [Spans.of()] * len(recordings)
        return Labelled(training.recordings + recordings, training.spans + no_spans), None

    def _compare(
        self, X: Any, y: Any, name: str, complete: Any = None, lengths: Any = None
    ) -> Comparison:
        recordings, rate = self._read(X, lengths), self.settings_.get("label_rate")
        truth = Truth.of(
            y, recordings, self.classes_.tolist(), self.background_, name, complete, rate
        )
        blocks = groupby(self._decode(recordings), itemgetter(0))
        return truth.beside([spans_of(map(itemgetter(1), own)) for _, own in blocks])
