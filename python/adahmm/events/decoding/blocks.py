"""Decodes one recording a block at a time: a long one in bounded memory, or a live one."""

import numpy as np

from adahmm._support.types import Booleans
from adahmm.events.decoding.chain import NO_PAST, EventChain, FrameScores, Segmentation
from adahmm.events.decoding.gaps import Gaps


class BlockDecoder:
    """Each block is decoded with all of its past, and with the frames that are seen beyond it."""

    def __init__(
        self, chain: EventChain, gaps: Gaps | None, n_jobs: int | None, with_posteriors: bool
    ) -> None:
        self._chain, self._gaps = chain, gaps
        self._n_jobs, self._with_posteriors = n_jobs, with_posteriors
        self._past = NO_PAST
        self._n_empty, self._in_gap = 0, False  # at the end of the decided frames

    def decide(
        self, scores: FrameScores, empty: Booleans, n_frames: int, is_final: bool
    ) -> Segmentation:
        """Settle the next `n_frames`, given the `scores` of those and more, and which are `empty`.

        `is_final` says that the recording ends with the last of the scores.
        """
        chain, n_jobs = self._chain, self._n_jobs
        (result,) = chain.decode([scores], n_jobs, self._with_posteriors, self._past, is_final)
        result = result.first(n_frames)
        if n_frames < len(scores) or not is_final:
            self._past = chain.advance(self._past, scores[:n_frames], result, n_jobs)
        if self._gaps is not None and (self._n_empty or empty.any()):
            is_gap = self._gaps.find(empty, self._n_empty)[:n_frames]
            result, self._in_gap = self._gaps.blank(result, is_gap, self._in_gap), bool(is_gap[-1])
            seen = np.flatnonzero(~empty[:n_frames])
            self._n_empty = int(n_frames - 1 - seen[-1]) if len(seen) else self._n_empty + n_frames
        return result
