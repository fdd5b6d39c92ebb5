"""Where the events of a known order lie, in memory that grows with the frames alone."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from adahmm import kernels
from adahmm._support.types import Floats, Integers
from adahmm.events.decoding.decoder import Decoder, Segmentation
from adahmm.events.decoding.network import log

_GROUP = 24  # events that are decoded together; the cost of a frame grows with their square


def align(
    decoder: Decoder, scores: Floats, order: Integers, optional: int | None, n_jobs: int | None
) -> Iterator[tuple[Integers, Segmentation]]:
    """For consecutive blocks of frames: some of the classes of `order`, and their segmentation.

    The class `optional` may come before and after any event.
    """
    needed = decoder.fewest_frames()[order]
    if len(scores) < needed.sum():
        raise ValueError(
            f"the {len(order)} events of order need at least {needed.sum()} frames, "
            f"but recording has {len(scores)}"
        )
    cuts = [(0, 0)]  # (event, frame)
    if len(order) > _GROUP:
        starts = _best_starts(decoder, scores, order, optional, n_jobs)
        spare = starts - (np.cumsum(needed) - needed)  # no group may be too short for its events
        for event in range(_GROUP, len(order), _GROUP):
            least = spare[cuts[-1][0]] if len(cuts) > 1 else 0
            if least <= spare[event] <= len(scores) - needed.sum():
                cuts.append((event, int(starts[event])))
    for (first, start), (last, stop) in zip(
        cuts, [*cuts[1:], (len(order), len(scores))], strict=True
    ):
        codes = _padded(order[first:last], optional)
        along = decoder.along(codes, optional)
        yield codes, along.decode([scores[start:stop]], n_jobs, with_posteriors=True)[0]


def _padded(order: Integers, optional: int | None) -> Integers:
    return order if optional is None else np.insert(order, np.arange(len(order) + 1), optional)


def _best_starts(
    decoder: Decoder, scores: Floats, order: Integers, optional: int | None, n_jobs: int | None
) -> Integers:
    """Each event's first frame on the Viterbi path through all of them."""
    codes = _padded(order, optional)
    parts = [decoder.parts[code] for code in codes]
    entry = sparse.block_diag([part.entry[None] for part in parts], "csr")
    exit = sparse.block_diag([part.exit[:, None] for part in parts], "csr")
    # Step i leads from before place i into a place, and a place that is optional can be skipped.
    steps = sparse.diags([np.ones(len(codes) + 1), 1.0 * (codes == optional)], [0, 1]).tocsr()
    links = [sparse.block_diag([part.within for part in parts]), exit @ steps[1:, :-1] @ entry]
    for matrix, penalty in zip(
        links := [m.tocsr() for m in links], (0, decoder.penalty), strict=True
    ):
        matrix.eliminate_zeros()
        matrix.data = np.log(matrix.data) - penalty
    inner, outer = (matrix.tocoo() for matrix in links)
    edges = (np.r_[inner.row, outer.row], np.r_[inner.col, outer.col])
    # One more state, in one more frame, is where every path must end.
    size, width = entry.shape[1], scores.shape[1]
    ends = np.flatnonzero((exit @ steps[1:, -1:]).toarray())
    edges = np.r_[edges[0], ends], np.r_[edges[1], np.full(len(ends), size)]
    logs = np.r_[inner.data, outer.data, np.zeros(len(ends))]
    transitions = sparse.csr_array((logs, edges), shape=(size + 1, size + 1))
    padded = np.full((len(scores) + 1, width + 1), -np.inf, scores.dtype)
    padded[:-1, :-1], padded[-1, -1] = scores, 0
    start = log(np.append((steps[:1, :-1] @ entry).toarray(), 0))
    columns = np.concatenate([*(part.columns for part in parts), [width]])
    path = kernels.viterbi(
        start, transitions, padded, log=True, columns=columns, n_jobs=n_jobs
    ).path
    places = np.repeat(np.arange(len(parts)), [len(part.entry) for part in parts])[path[:-1]]
    return np.searchsorted(places, np.flatnonzero(codes != optional))
