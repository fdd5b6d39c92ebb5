"""A bounded sample of a corpus, from which starting values are chosen."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences
from adahmm._data.spread import Selection, even_positions

RUN_FRAMES = 32
Needed = Callable[[Corpus], np.ndarray]
"""Finds the positions of frames that a sample must include."""


class Sample(NamedTuple):
    frames: np.ndarray
    """(frames, features), float64."""
    sequences: Sequences
    """The same frames, as excerpts."""
    weights: np.ndarray
    """As the model takes them: for each excerpt, or for each frame of a mixture."""
    frame_weights: np.ndarray
    """With a mean of 1."""
    share: float
    """The sample's part of all the frames."""

    @property
    def progress(self) -> np.ndarray:
        """How far through its excerpt each frame is, from 0 to below 1."""
        lengths = self.sequences.lengths
        steps = np.arange(len(self.frames)) - np.repeat(self.sequences.offsets[:-1], lengths)
        return steps / np.repeat(lengths, lengths)

    def pair_counts(self, labels: np.ndarray, size: int) -> np.ndarray:
        """(size, size) counts of each of the frames' labels followed by each other."""
        return core.native.pair_counts(labels, self.sequences.lengths, size)

    def thinned(self, n_frames: int) -> "Sample":
        """Some of the excerpts, with about this many frames in all."""
        count = -(-len(self.sequences) * n_frames // len(self.frames))
        is_kept = np.zeros(len(self.sequences), dtype=bool)
        is_kept[even_positions(len(is_kept), count)] = True
        rows = np.repeat(is_kept, self.sequences.lengths)
        frames = self.frames[rows]
        return Sample(
            frames,
            Sequences([frames], self.sequences.lengths[is_kept]),
            self.weights[is_kept],
            self.frame_weights[rows],
            self.share * len(frames) / len(rows),
        )


def counted_frames(corpus: Corpus, weights: np.ndarray | None, by_frame: bool = False) -> Selection:
    """The frames whose weight is not zero."""
    if weights is not None and by_frame:
        edges = np.flatnonzero(np.diff(weights > 0, prepend=False, append=False))
        return Selection(edges[::2], edges[1::2] - edges[::2])
    kept = slice(None) if weights is None else weights > 0
    return Selection(corpus.offsets[:-1][kept], corpus.lengths[kept])


def sample_size(total: int, least: int) -> int:
    """Large enough to see rare clusters, yet a small part of the time of a fit."""
    return min(total, max(2048, least, min(total // 16, 2**16)))


def sample_rows(
    corpus: Corpus, counted: Selection, weights: np.ndarray | None, least: int, needed: Needed
) -> Sample:
    """Single frames, for a mixture."""
    places = even_positions(counted.n_frames, sample_size(counted.n_frames, least))
    if len(places) < counted.n_frames:
        places = _with(places, counted.find(needed(corpus)))
    positions = counted.locate(places)
    own = (
        np.ones(len(positions))
        if weights is None
        else weights[positions] / weights[positions].mean()
    )
    frames = corpus.frames_at(positions)
    return Sample(
        frames,
        Sequences([frames], np.array([len(frames)])),
        own,
        own,
        len(frames) / counted.n_frames,
    )


def sample_runs(
    corpus: Corpus, counted: Selection, weights: np.ndarray | None, least: int, needed: Needed
) -> Sample:
    """Short runs of neighbouring frames, which show which clusters follow which."""
    size = sample_size(counted.n_frames, least)
    if size == counted.n_frames:
        return _everything(corpus, counted, weights)
    count = -(-size // RUN_FRAMES)
    runs = even_positions(-(-counted.n_frames // RUN_FRAMES), count)
    firsts = RUN_FRAMES * _with(runs, counted.find(needed(corpus)) // RUN_FRAMES)
    places = (firsts[:, None] + np.arange(RUN_FRAMES)).ravel()
    return _excerpts(corpus, counted, weights, places[places < counted.n_frames], split_gaps=True)


def _with(places: np.ndarray, extra: np.ndarray) -> np.ndarray:
    return np.union1d(places, extra[even_positions(len(extra), 32)]) if len(extra) else places


def sample_wholes(
    corpus: Corpus, counted: Selection, weights: np.ndarray | None, least: int
) -> Sample:
    """Some sequences from start to end, thinned if they are long, for left-to-right models."""
    count, total = len(counted.lengths), counted.n_frames
    size = sample_size(total, least)
    if size == total:
        return _everything(corpus, counted, weights)
    chosen = even_positions(count, max(16, -(-size * count // total)))
    lengths = counted.lengths[chosen]
    kept = np.minimum(lengths, max(2 * size // len(chosen), 64))
    owner = np.repeat(np.arange(len(chosen)), kept)
    steps = np.arange(len(owner)) - (np.cumsum(kept) - kept)[owner]
    places = (counted.ends[chosen] - lengths)[owner] + steps * lengths[owner] // kept[owner]
    return _excerpts(corpus, counted, weights, places, split_gaps=False)


def _everything(corpus: Corpus, counted: Selection, weights: np.ndarray | None) -> Sample:
    frames = corpus.frames_at(counted.locate(np.arange(counted.n_frames)))
    own = np.ones(len(counted.lengths))
    if weights is not None:
        own = weights[weights > 0] / weights.max()
        own *= len(frames) / (own * counted.lengths).sum()
    return Sample(frames, Sequences([frames], counted.lengths), own, own.repeat(counted.lengths), 1)


def _excerpts(
    corpus: Corpus,
    counted: Selection,
    weights: np.ndarray | None,
    places: np.ndarray,
    split_gaps: bool,
) -> Sample:
    owner = counted.stretch_of(places)
    is_break = (np.diff(owner) != 0) | (split_gaps and np.diff(places) != 1)
    edges = np.flatnonzero(np.concatenate([[True], is_break, [True]]))
    own = np.ones(len(places)) if weights is None else weights[weights > 0][owner]
    own = own / own.mean()
    frames = corpus.frames_at(counted.locate(places))
    return Sample(
        frames,
        Sequences([frames], np.diff(edges)),
        own[edges[:-1]],
        own,
        len(frames) / counted.n_frames,
    )
