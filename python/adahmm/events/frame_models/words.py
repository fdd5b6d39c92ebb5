"""A general model of short shapes, whose weights adapt to each class.

A frame is spelt as one word from each of several codebooks. The words are exemplars drawn at random
from the data, so sharing one is like being near neighbours. That tells more series apart than the
centres of k-means do.
"""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from adahmm import core
from adahmm._data.scaling import Standardiser
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Floats, Integers, Singles
from adahmm.events.data.stretch import Stretch
from adahmm.events.data.timeline import Timeline
from adahmm.events.decoding.gaps import is_empty
from adahmm.events.frame_models.base import ModelOutputs
from adahmm.storage import stored

_MOST_COMPONENTS, _MOST_CHANNELS = 24, 8  # that frames are compared in, and that have shapes
_N_JOINT, _JOINT_WORDS, _LEVEL_WORDS = 6, 48, 16
_SHAPE_WORDS, _MOST_PIECES, _WIDEST = 200, 12, 256  # The words are shared out among the channels.
_FRAMES_A_WORD = 6
_HELD = 8  # frames that the kernel looks back for a missing value
_FLAT = 0.01  # of the mean variance within a width, below which a shape is mostly noise
_RECORDING_WEIGHT, _SHRINKAGE = 4.0, 0.1
_SAMPLE, _MOST_FEATURES, _BLOCK = 6000, 512, 2**15


@stored("scoring.Codebook")
@dataclass(frozen=True)
class Codebook:
    """See cpp/frame_models/words.hpp."""

    channel: int
    width: int
    floor: float
    exemplars: Singles  # (words, channels or pieces)


@stored("scoring.Vocabulary")
@dataclass(frozen=True)
class Vocabulary:
    scaling: Standardiser
    projection: Singles  # (channels, features)
    codebooks: list[Codebook]

    @classmethod
    def of(
        cls, timeline: Timeline, widest: float, rng: np.random.Generator, n_jobs: int | None
    ) -> Self:
        positions = _with_data(timeline, rng)
        joint, single = _projections(timeline, positions)
        n_joint, n_words = len(joint), max(2, len(positions) // _FRAMES_A_WORD)

        def blank(channel: int, width: int, size: int, words: int) -> Codebook:
            # So high a floor leaves shapes in their own units, to find the right floor from.
            return Codebook(channel, width, 1e6, np.zeros((min(words, n_words), size), np.float32))

        books = [blank(0, 1, n_joint, _JOINT_WORDS)] * (_N_JOINT if n_joint > 1 else 0)
        widths = [2**power for power in range(2, 20) if 2**power <= min(widest, _WIDEST)]
        for channel in range(n_joint, n_joint + len(single)):
            books.append(blank(channel, 1, 1, _LEVEL_WORDS))
            books += [
                blank(channel, w, min(w, _MOST_PIECES), _SHAPE_WORDS // len(single)) for w in widths
            ]
        draft = cls(timeline.scaling, np.vstack([joint, single]).astype(np.float32), books)
        some = np.sort(rng.permutation(positions)[: 4 * _SHAPE_WORDS])
        vectors = core.native.spell(timeline.stretches(some), draft, True, kernel_threads(n_jobs))
        columns = np.split(
            vectors, np.cumsum([book.exemplars.shape[1] for book in books])[:-1], axis=1
        )
        return replace(
            draft, codebooks=[_drawn(*pair, rng) for pair in zip(books, columns, strict=True)]
        )

    @functools.cached_property
    def sizes(self) -> Integers:
        return np.array([len(book.exemplars) for book in self.codebooks])

    def counts(self, stretches: list[Stretch], n_jobs: int | None) -> sparse.csr_array:
        """(frames, words) ones. A frame with no data has none."""
        words = core.native.spell(stretches, self, False, kernel_threads(n_jobs))
        has_data = ~np.concatenate([is_empty(part.values) for part in stretches])
        ones = np.repeat(has_data.astype(np.float32), words.shape[1])
        rows = np.arange(0, words.size + 1, words.shape[1], dtype=np.int32)
        return sparse.csr_array((ones, words.ravel(), rows), (len(words), int(self.sizes.sum())))


@stored("scoring.WordModel")
@dataclass(frozen=True)
class WordModel:
    vocabulary: Vocabulary
    log_probabilities: Singles  # (words, classes), each codebook's times its weight

    @property
    def reach(self) -> int:
        return max(book.width for book in self.vocabulary.codebooks) // 2 + _HELD

    def outputs(self, stretches: list[Stretch], n_jobs: int | None) -> ModelOutputs:
        blocks = (
            part.at(part.frames[first : first + _BLOCK])
            for part in stretches
            for first in range(0, len(part.frames), _BLOCK)
        )
        scores = [
            self.vocabulary.counts([part], n_jobs) @ self.log_probabilities for part in blocks
        ]
        return ModelOutputs(log_likelihoods=np.concatenate(scores).T)


def _with_data(timeline: Timeline, rng: np.random.Generator) -> Integers:
    """A sample of the positions of frames that are not empty."""
    seen = [
        start + np.flatnonzero(~is_empty(x))
        for x, start in zip(timeline.recordings, timeline.bounds.starts, strict=True)
    ]
    if not len(positions := np.concatenate(seen)):
        raise ValueError("X has no data: every value is missing")
    return np.sort(rng.choice(positions, min(_SAMPLE, len(positions)), replace=False))


def _projections(timeline: Timeline, positions: Integers) -> tuple[Floats, Floats]:
    """The directions in which to compare whole frames, and the channels that have shapes.

    These are slow features: they vary most in all, beside how much they vary from one frame to the
    next and from one recording to another.
    """
    frames = np.nan_to_num(timeline.frames(positions)).astype(float)
    steps = np.nan_to_num(timeline.frames(timeline.beside(positions, 1)) - frames)
    frames -= frames.mean(axis=0)
    size = frames.shape[1]
    kept = np.sort(np.argsort(-frames.var(axis=0) / (steps.var(axis=0) + 1e-6))[:_MOST_FEATURES])
    frames, steps = frames[:, kept], steps[:, kept]
    _, firsts, counts = np.unique(
        timeline.recording_of(positions), return_index=True, return_counts=True
    )
    means = np.add.reduceat(frames, firsts) / np.sqrt(counts)[:, None]
    if size <= _MOST_CHANNELS:  # In raw signals, what is slowest is drift.
        steps = np.diag(np.sqrt(2 * len(frames) * frames.var(axis=0)))
    noise = (steps.T @ steps / 2 + _RECORDING_WEIGHT * means.T @ means) / len(frames)
    noise += (_SHRINKAGE * noise.trace() / len(kept) + 1e-9) * np.eye(len(kept))
    gains, directions = eigh(frames.T @ frames / len(frames), noise)
    gains, directions = gains[::-1][:_MOST_COMPONENTS], directions.T[::-1][:_MOST_COMPONENTS]
    joint = np.zeros((len(gains), size))
    joint[:, kept] = directions
    if size <= _MOST_CHANNELS:
        return joint, np.eye(size)
    return joint, (joint / np.sqrt(gains.clip(1e-9))[:, None])[:_MOST_CHANNELS]


def _drawn(blank: Codebook, vectors: Singles, rng: np.random.Generator) -> Codebook:
    floor = 1.0
    if blank.width > 1:
        vectors = vectors * np.sqrt(blank.floor)
        variances = np.mean(vectors**2, axis=1, keepdims=True)
        floor = float(_FLAT * variances.mean() + 1e-9)
        vectors = vectors / np.sqrt(variances + floor)
    exemplars = np.unique(rng.permutation(vectors)[: len(blank.exemplars)], axis=0)
    return replace(blank, floor=floor, exemplars=exemplars.astype(np.float32))
