"""What every method of training hands back, and all that prediction needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from adahmm._support.types import Booleans, Integers, Recording
from adahmm.events.decoding.alignment import align
from adahmm.events.decoding.decoder import NO_PAST, Segmentation
from adahmm.events.decoding.gaps import Gaps, is_empty
from adahmm.events.decoding.stages import StageDecoder
from adahmm.events.scoring import Stretch
from adahmm.storage import stored


@stored("EventModel", "scorer", "decoder", "settings", "converged", "gaps", "block")
@dataclass(frozen=True)
class EventModel:
    """A fitted recogniser's workings."""

    scorer: Any  # a `Scorer` for a `Decoder`, or an `Evidence` for a `StageDecoder`
    decoder: Any
    settings: dict[str, Any]  # what was chosen, for people to read
    converged: bool
    gaps: Gaps | None = None
    block: int = 2**16  # frames that are worked on at once, which bounds memory and overhead

    def decode(
        self, recordings: list[Recording], n_jobs: int | None, with_posteriors: bool = False
    ) -> Iterator[tuple[int, Segmentation]]:
        """(recording's index, result) for each recording, or for each block of a long one."""
        ends = np.cumsum([len(x) for x in recordings])
        is_long = np.array([self._is_long(x) for x in recordings])
        batches = np.diff(ends // self.block).astype(bool) | is_long[1:] | is_long[:-1]
        for indices in np.split(np.arange(len(recordings)), np.flatnonzero(batches) + 1):
            batch = [recordings[index] for index in indices]
            if is_long[indices[0]]:
                blocks = self._in_blocks(batch[0], n_jobs, with_posteriors)
                yield from ((int(indices[0]), block) for block in blocks)
                continue
            scores = self.scorer.score_whole(batch, n_jobs)
            results = self._decode_each(scores, batch, n_jobs, with_posteriors)
            yield from zip(indices.tolist(), results, strict=True)

    def decode_stretches(
        self, stretches: list[Stretch], n_jobs: int | None, with_posteriors: bool = True
    ) -> list[Segmentation]:
        """Each unbroken stretch on its own."""
        frames = [part.recording[part.frames[0] : part.frames[-1] + 1] for part in stretches]
        return self._decode_each(
            self.scorer.score(stretches, n_jobs), frames, n_jobs, with_posteriors
        )

    def align(
        self, recording: Recording, order: Integers, optional: int | None, n_jobs: int | None
    ) -> tuple[Segmentation, float]:
        """The events of `order`, and how likely their classes are beside the likeliest ones."""
        scores = self.scorer.score_whole([recording], n_jobs)
        (free,) = self.decoder.posteriors(scores, n_jobs)
        is_calibrated = isinstance(self.decoder, StageDecoder)
        plain, own = (
            self.decoder.for_alignment(*scores) if is_calibrated else (self.decoder, *scores)
        )
        blocks = list(align(plain, own, order, optional, n_jobs))
        events = np.concatenate([codes[block.events] for codes, block in blocks])
        begins = np.concatenate([block.begins for _, block in blocks])
        begins[1:] &= (events[1:] != optional) | (events[:-1] != optional)
        result = Segmentation(events, begins, free, None)
        ratios, (starts, stops, codes) = result.sureness / free.max(axis=1), result.spans.T
        by_event = (np.add.reduceat(ratios, starts) / (stops - starts))[codes != optional]
        if not is_calibrated:  # how sure each place is, if the order is right
            sureness = np.concatenate([block.sureness for _, block in blocks])
            result = replace(
                result, posteriors=np.where(np.eye(free.shape[1])[events], sureness[:, None], free)
            )
        return result, float(min(ratios.mean(), by_event.mean()))

    def _decode_each(
        self, scores: list[Any], frames: list[Recording], n_jobs: int | None, with_posteriors: bool
    ) -> list[Segmentation]:
        results = self.decoder.decode(scores, n_jobs, with_posteriors=with_posteriors)
        return [
            self._blanked(r, self._find_gaps(x), 0) for r, x in zip(results, frames, strict=True)
        ]

    def _is_long(self, recording: Recording) -> bool:
        return isinstance(self.decoder, StageDecoder) and len(recording) > 2 * self.block

    def _in_blocks(
        self, recording: Recording, n_jobs: int | None, with_posteriors: bool
    ) -> Iterator[Segmentation]:
        """Each block is decoded with all that came before, and far enough ahead not to matter."""
        (stretch,) = self.scorer.survey([recording], n_jobs)
        past, total, is_gap = NO_PAST, len(recording), self._find_gaps(recording)
        size = max(self.block, 2 * self.decoder.look_ahead)
        for start in range(0, total, size):
            stop = min(start + size + self.decoder.look_ahead, total)
            (scores,) = self.scorer.score([stretch.at(np.arange(start, stop))], n_jobs)
            (result,) = self.decoder.decode(
                [scores], n_jobs, with_posteriors=with_posteriors, past=past, is_final=stop == total
            )
            past = self.decoder.after(past, scores[:size], result, n_jobs)
            yield self._blanked(result.first(size), is_gap, start)

    def _find_gaps(self, recording: Recording) -> Booleans | None:
        is_gap = None if self.gaps is None else self.gaps.find(is_empty(recording))
        return is_gap if is_gap is not None and is_gap.any() else None

    def _blanked(self, result: Segmentation, is_gap: Booleans | None, start: int) -> Segmentation:
        if self.gaps is None or is_gap is None:
            return result
        own = is_gap[start : start + len(result.events)]
        return self.gaps.blank(result, own, start > 0 and bool(is_gap[start - 1]))
