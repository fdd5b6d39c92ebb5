"""What every method of training hands back, and all that prediction needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from adahmm._support.types import Recording
from adahmm.events.data.stretch import Stretch
from adahmm.events.decoding.blocks import BlockDecoder
from adahmm.events.decoding.chain import EventChain, FrameScores, Segmentation
from adahmm.events.decoding.gaps import Gaps, is_empty
from adahmm.events.scoring.scorer import FrameScorer
from adahmm.storage import stored

Chain = TypeVar("Chain", bound=EventChain, covariant=True)


@stored("EventModel", decoder="chain")
@dataclass(frozen=True)
class EventModel(Generic[Chain]):
    """A hybrid HMM: frame models score its states, and an event chain decodes the scores."""

    scorer: FrameScorer
    chain: Chain
    settings: dict[str, Any]  # what was chosen, for people to read
    converged: bool
    gaps: Gaps | None = None
    block: int = 2**16  # frames that are worked on at once, which bounds memory and overhead

    def decode(
        self, recordings: list[Recording], n_jobs: int | None, with_posteriors: bool = False
    ) -> Iterator[tuple[int, Segmentation]]:
        """(recording's index, result) for each recording, or for each block of a long one."""
        lengths, look_ahead = np.array([len(x) for x in recordings]), self.chain.look_ahead
        is_long = (lengths > 2 * self.block) & (look_ahead is not None)
        batches = np.diff(lengths.cumsum() // self.block).astype(bool) | is_long[1:] | is_long[:-1]
        for indices in np.split(np.arange(len(recordings)), np.flatnonzero(batches) + 1):
            batch = [recordings[index] for index in indices]
            if look_ahead is not None and is_long[indices[0]]:
                blocks = self._in_blocks(batch[0], look_ahead, n_jobs, with_posteriors)
                yield from ((int(indices[0]), block) for block in blocks)
                continue
            scores = self.scorer.score_whole(batch, n_jobs)
            results = self._decode_each(scores, batch, n_jobs, with_posteriors)
            yield from zip(indices.tolist(), results, strict=True)

    def decode_stretches(self, stretches: list[Stretch], n_jobs: int | None) -> list[Segmentation]:
        """Each unbroken stretch on its own, with posteriors."""
        frames = [part.recording[part.frames[0] : part.frames[-1] + 1] for part in stretches]
        return self._decode_each(self.scorer.score(stretches, n_jobs), frames, n_jobs, True)

    def _decode_each(
        self,
        scores: list[FrameScores],
        frames: list[Recording],
        n_jobs: int | None,
        with_posteriors: bool,
    ) -> list[Segmentation]:
        results = self.chain.decode(scores, n_jobs, with_posteriors)
        for at, x in enumerate(frames):
            if self.gaps is not None and (is_gap := self.gaps.find(is_empty(x))).any():
                results[at] = self.gaps.blank(results[at], is_gap, follows_gap=False)
        return results

    def _in_blocks(
        self, recording: Recording, look_ahead: int, n_jobs: int | None, with_posteriors: bool
    ) -> Iterator[Segmentation]:
        (whole,) = self.scorer.prepare([recording], n_jobs)
        decoder = BlockDecoder(self.chain, self.gaps, n_jobs, with_posteriors)
        total, size = len(recording), max(self.block, 2 * look_ahead)
        for start in range(0, total, size):
            stop = min(start + size + look_ahead, total)
            (scores,) = self.scorer.score([whole.at(np.arange(start, stop))], n_jobs)
            empty = is_empty(recording[start:stop])
            yield decoder.decide(scores, empty, min(size, total - start), is_final=stop == total)
