"""What every method of training hands back, and all that prediction needs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from adahmm._support.types import Recording
from adahmm.events.data.stretch import Stretch
from adahmm.events.decoding.blocks import BlockDecoder
from adahmm.events.decoding.chain import EventChain, FrameScores, Segmentation
from adahmm.events.decoding.gaps import Gaps, is_empty
from adahmm.events.decoding.known import KnownLabels
from adahmm.events.scoring.scorer import FrameScorer
from adahmm.storage import stored

WHOLE, PIECES = "whole events", "pieces of events"  # the values of settings["labels"]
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

    @property
    def knows_edges(self) -> bool:
        """Whether it learnt from whole events, and not from points or excerpts."""
        return self.settings.get("labels") != PIECES

    def decode(
        self,
        recordings: list[Recording],
        n_jobs: int | None,
        with_posteriors: bool = False,
        known: Mapping[int, KnownLabels] | None = None,
    ) -> Iterator[tuple[int, Segmentation]]:
        """(recording's index, result) for each recording, or for each block of a long one."""
        known = known or {}
        lengths, look_ahead = np.array([len(x) for x in recordings]), self.chain.look_ahead
        is_long = (lengths > 2 * self.block) & (look_ahead is not None)
        batches = np.diff(lengths.cumsum() // self.block).astype(bool) | is_long[1:] | is_long[:-1]
        for indices in np.split(np.arange(len(recordings)), np.flatnonzero(batches) + 1):
            batch = [recordings[index] for index in indices]
            if look_ahead is not None and is_long[indices[0]]:
                index = int(indices[0])
                blocks = self._in_blocks(batch[0], known.get(index), n_jobs, with_posteriors)
                yield from ((index, block) for block in blocks)
                continue
            scores = self.scorer.score_whole(batch, n_jobs)
            for index, own in zip(indices.tolist(), scores, strict=True):
                if index in known:
                    known[index].hold(own, self.chain.column_classes)
            results = self._decode_each(scores, batch, n_jobs, with_posteriors)
            for index, result in zip(indices.tolist(), results, strict=True):
                yield index, known[index].impose(result) if index in known else result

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
        self,
        recording: Recording,
        known: KnownLabels | None,
        n_jobs: int | None,
        with_posteriors: bool,
    ) -> Iterator[Segmentation]:
        (whole,), look_ahead = self.scorer.prepare([recording], n_jobs), self.chain.look_ahead or 0
        decoder = BlockDecoder(self.chain, self.gaps, n_jobs, with_posteriors)
        total, size = len(recording), max(self.block, 2 * look_ahead)
        for start in range(0, total, size):
            stop = min(start + size + look_ahead, total)
            (scores,) = self.scorer.score([whole.at(np.arange(start, stop))], n_jobs)
            empty = is_empty(recording[start:stop])
            if own := known and known.window(start, stop):
                own.hold(scores, self.chain.column_classes)
            result = decoder.decide(scores, empty, min(size, total - start), is_final=stop == total)
            yield own.impose(result) if own else result
