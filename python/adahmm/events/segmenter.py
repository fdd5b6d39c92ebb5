"""What every estimator of events does once it is fitted."""

import functools
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from adahmm._data.clocks import without
from adahmm._data.corpus import is_bag
from adahmm._data.event import Event
from adahmm._data.inputs import read_finite, require_same_features
from adahmm._data.sequences import Sequences
from adahmm._data.spans import UNKNOWN
from adahmm._support.checks import check_integer
from adahmm._support.estimator import Estimator
from adahmm._support.progress import Progress
from adahmm._support.types import Recording
from adahmm.events.collector import as_events
from adahmm.events.decoding.chain import Segmentation
from adahmm.events.decoding.known import read_known
from adahmm.events.lazy import lazily
from adahmm.events.live import LiveDecoder, Waits
from adahmm.events.model import EventModel
from adahmm.events.notes import warn_of_blanks


class EventEstimator(Estimator):
    """Reads recordings as it did in training."""

    ignored_columns_: list[int]
    classes_: np.ndarray
    n_jobs: int | None
    verbose: bool | None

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
        if self._is_ready(frames):  # a live recording may come a frame at a time
            return frames
        recordings = self._read(frames, name=name)
        if len(recordings) != 1:
            raise ValueError(f"{name} must be one (frames, features) array, not {len(recordings)}")
        return recordings[0]

    def _is_ready(self, frames: Any) -> bool:
        return (
            type(frames) is np.ndarray
            and frames.shape[1:] == (getattr(self, "n_features_in_", None),)
            and frames.dtype in (np.float64, np.float32)
            and frames.flags.carray
            and not self.ignored_columns_
            and getattr(self, "reader_", None) is None
            and len(frames) > 0
            and not np.isinf(frames).any()
        )


class Segmenter(EventEstimator):
    """Gives each frame one class, by one model."""

    background_: int | None
    model_: EventModel

    def predict(self, X: Any, *, known: Any = None, lengths: ArrayLike | None = None) -> Any:
        """(frames,) labels for each recording. A `dask.bag` gives a lazy bag.

        A long stretch with no data is background, or else unknown: -1, or `None` among strings.
        `known` is as in `segment`.
        """
        if is_bag(X):
            return lazily(self, "predict", X, known)
        recordings = self._read(X, lengths)
        codes = np.concatenate([block.codes for _, block in self._decode(recordings, known)])
        classes = self.classes_
        if codes.min() == UNKNOWN:
            is_signed = classes.dtype.kind in "if"
            classes = (
                np.append(classes, -1) if is_signed else np.array([*classes.tolist(), None], object)
            )
        return recordings.like_input(classes[codes])

    def predict_proba(self, X: Any, *, known: Any = None, lengths: ArrayLike | None = None) -> Any:
        """(frames, classes) posteriors for each recording, in the order of `classes_`.

        `known` is as in `segment`.
        """
        if is_bag(X):
            return lazily(self, "predict_proba", X, known)
        recordings = self._read(X, lengths)
        blocks = self._decode(recordings, known, with_posteriors=True)
        return recordings.like_input(np.concatenate([block.posteriors for _, block in blocks]))

    def segment(self, X: Any, *, known: Any = None, lengths: ArrayLike | None = None) -> Any:
        """One recording's `Event`s, each with a confidence; or such a list for each recording.

        `known` has labels as `y` does. They guide their neighbours, and come back as given.
        """
        if is_bag(X):
            return lazily(self, "segment", X, known)
        recordings = self._read(X, lengths)
        events = self._segment(recordings, known)
        return events[0] if recordings.layout == "flat" and lengths is None else events

    def live(
        self, delay: int | None = None, *, latency: int | None = None, n_frames: int | None = None
    ) -> LiveDecoder:
        """Start decoding a recording chunk by chunk, in constant memory.

        An event comes at most `latency` frames after its end, even if that cuts the model's windows
        short. Or give the `delay`, which the windows add to. With neither, everything waits for
        `finish`, and equals `segment`. Otherwise an event's place in the recording counts only if
        `n_frames` says about how long the recording will be.
        """
        check_is_fitted(self)
        read = functools.partial(self._read_one, name="chunk")
        waits = Waits.of(delay, latency, self.model_.scorer.reach)
        n_frames = None if n_frames is None else check_integer("n_frames", n_frames)
        return LiveDecoder(self.model_, self.classes_.tolist(), read, waits, n_frames, self.n_jobs)

    def _decode(
        self, recordings: Sequences, known: Any = None, with_posteriors: bool = False
    ) -> Iterator[tuple[int, Segmentation]]:
        if known is not None:
            classes, are_whole = self.classes_.tolist(), self.model_.knows_edges
            known = read_known(known, recordings, classes, self.background_, are_whole)
        warn_of_blanks(self, recordings)
        blocks = self.model_.decode(list(recordings), self.n_jobs, with_posteriors, known)
        with Progress(self.verbose, recordings.n_frames, "decoding", unit="frames") as bar:
            for index, block in blocks:
                yield index, block
                bar.update(len(block.codes))

    def _segment(self, recordings: Sequences, known: Any = None) -> list[list[Event]]:
        by_recording = groupby(self._decode(recordings, known, True), itemgetter(0))
        labels = self.classes_.tolist()
        return [as_events(map(itemgetter(1), blocks), labels) for _, blocks in by_recording]
