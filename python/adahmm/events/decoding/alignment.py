"""Where the events of a known order lie, in memory that grows with the frames alone."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from adahmm import kernels
from adahmm._support.types import Integers
from adahmm.events.decoding.chain import EventChain, FrameScores, Segmentation
from adahmm.events.decoding.general import GeneralChain, log

_GROUP = 24  # events that are decoded together; the cost of a frame grows with their square


def align(
    chain: EventChain,
    scores: FrameScores,
    order: Integers,
    optional: int | None,
    n_jobs: int | None,
) -> tuple[Segmentation, float]:
    """The events of `order`, and how likely their classes are beside the likeliest ones.

    The class `optional` may come before and after any event.
    """
    (free,) = chain.posteriors([scores], n_jobs)
    blocks = list(_in_groups(*chain.as_general(scores), order, optional, n_jobs))
    codes = np.concatenate([classes[block.codes] for classes, block in blocks])
    begins = np.concatenate([block.begins for _, block in blocks])
    begins[1:] &= (codes[1:] != optional) | (codes[:-1] != optional)
    result = Segmentation(codes, begins, free)
    ratios, events = result.confidences / free.max(axis=1), result.spans
    by_event = (np.add.reduceat(ratios, events.starts) / events.lengths)[events.codes != optional]
    if not chain.is_calibrated:  # how sure each place is, if the order is right
        own = np.concatenate([block.confidences for _, block in blocks])[:, None]
        result = result._replace(posteriors=np.where(np.eye(free.shape[1])[codes], own, free))
    return result, float(min(ratios.mean(), by_event.mean()))


def _in_groups(
    chain: GeneralChain,
    scores: FrameScores,
    order: Integers,
    optional: int | None,
    n_jobs: int | None,
) -> Iterator[tuple[Integers, Segmentation]]:
    """For consecutive blocks of frames: some of the classes of `order`, and their segmentation."""
    needed = chain.fewest_frames()[order]
    if len(scores) < needed.sum():
        raise ValueError(
            f"the {len(order)} events of order need at least {needed.sum()} frames, "
            f"but recording has {len(scores)}"
        )
    cuts = [(0, 0)]  # (event, frame)
    if len(order) > _GROUP:
        starts = _best_starts(chain, scores, order, optional, n_jobs)
        spare = starts - (np.cumsum(needed) - needed)  # no group may be too short for its events
        for event in range(_GROUP, len(order), _GROUP):
            least = spare[cuts[-1][0]] if len(cuts) > 1 else 0
            if least <= spare[event] <= len(scores) - needed.sum():
                cuts.append((event, int(starts[event])))
    for (first, start), (last, stop) in zip(
        cuts, [*cuts[1:], (len(order), len(scores))], strict=True
    ):
        codes = _padded(order[first:last], optional)
        along = chain.along(codes, optional)
        yield codes, along.decode([scores[start:stop]], n_jobs, with_posteriors=True)[0]


def _padded(order: Integers, optional: int | None) -> Integers:
    return order if optional is None else np.insert(order, np.arange(len(order) + 1), optional)


def _best_starts(
    chain: GeneralChain,
    scores: FrameScores,
    order: Integers,
    optional: int | None,
    n_jobs: int | None,
) -> Integers:
    """Each event's first frame on the Viterbi path through all of them."""
    codes = _padded(order, optional)
    parts = [chain.parts[code] for code in codes]
    entry = sparse.block_diag([part.entry[None] for part in parts], "csr")
    exit = sparse.block_diag([part.exit[:, None] for part in parts], "csr")
    # Step i leads from before place i into a place, and a place that is optional can be skipped.
    steps = sparse.diags([np.ones(len(codes) + 1), 1.0 * (codes == optional)], [0, 1]).tocsr()
    within = sparse.block_diag([part.within for part in parts], "csr")
    links = [within, (exit @ steps[1:, :-1] @ entry).tocsr()]
    for matrix, penalty in zip(links, (0, chain.penalty), strict=True):
        matrix.eliminate_zeros()
        matrix.data = np.log(matrix.data) - penalty
    inner, outer = (matrix.tocoo() for matrix in links)
    edges = (np.r_[inner.row, outer.row], np.r_[inner.col, outer.col])
    # One more state, in one more frame, is where every path must end.
    size, width = entry.shape[1], scores.states.shape[1]
    ends = np.flatnonzero((exit @ steps[1:, -1:]).toarray())
    edges = np.r_[edges[0], ends], np.r_[edges[1], np.full(len(ends), size)]
    logs = np.r_[inner.data, outer.data, np.zeros(len(ends))]
    transitions = sparse.csr_array((logs, edges), shape=(size + 1, size + 1))
    padded = np.full((len(scores) + 1, width + 1), -np.inf, scores.states.dtype)
    padded[:-1, :-1], padded[-1, -1] = scores.states, 0
    start = log(np.append((steps[:1, :-1] @ entry).toarray(), 0))
    columns = np.concatenate([*(part.columns for part in parts), [width]])
    path = kernels.viterbi(
        start, transitions, padded, log=True, columns=columns, n_jobs=n_jobs
    ).path
    places = np.repeat(np.arange(len(parts)), [len(part.entry) for part in parts])[path[:-1]]
    return np.searchsorted(places, np.flatnonzero(codes != optional))
