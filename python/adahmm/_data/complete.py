"""Where labels are complete, so that a gap between them is known to hold no event."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adahmm._support.types import Spans


def read_complete(
    complete: Any, has_labels: Sequence[bool], lengths: Sequence[int]
) -> list[NDArray[np.intp]]:
    """Each recording's (start, stop) rows, cut to its length.

    `complete` is `True` for every recording that has labels, or has an entry for each recording:
    `None` or `False`, `True`, or a list of (start, stop) frames.
    """
    if complete is None or isinstance(complete, bool | np.bool_):
        complete = [bool(complete) and labelled for labelled in has_labels]
    if not hasattr(complete, "__len__") or len(complete) != len(lengths):
        raise ValueError(
            f"complete must be True, or have an entry for each of the {len(lengths)} recordings"
        )
    return [
        _stretches(entry, length, f"complete[{i}]")
        for i, (entry, length) in enumerate(zip(complete, lengths, strict=True))
    ]


def fill_gaps(spans: Spans, stretches: NDArray[np.intp], code: int) -> Spans:
    """`spans`, and a span of `code` wherever they leave a gap in one of the `stretches`."""
    if len(stretches) == 0:
        return spans
    edges = np.union1d(spans[:, :2], stretches)
    is_gap = _covered(edges[:-1], stretches) & ~_covered(edges[:-1], spans)
    gaps = np.column_stack([edges[:-1], edges[1:], np.full(len(is_gap), code)])[is_gap]
    filled = np.concatenate([spans, gaps])
    return filled[np.argsort(filled[:, 0], kind="stable")]


def _covered(frames: NDArray[np.intp], stretches: NDArray[np.intp]) -> NDArray[np.bool_]:
    begun, ended = (np.searchsorted(np.sort(stretches[:, i]), frames, "right") for i in (0, 1))
    return begun > ended


def _stretches(entry: Any, length: int, name: str) -> NDArray[np.intp]:
    if entry is None or isinstance(entry, bool | np.bool_):
        entry = [(0, length)] if entry else []
    rows = np.array(entry, dtype=object)
    if rows.size == 0:
        return np.empty((0, 2), np.intp)
    are_pairs = rows.shape[1:] == (2,) and all(isinstance(v, int | np.integer) for v in rows.flat)
    if not are_pairs or np.any(rows[:, 0] < 0) or np.any(rows[:, 0] > rows[:, 1]):
        raise ValueError(
            f"{name} must be True, False or a list of (start, stop) frames, not {entry!r}"
        )
    return rows.astype(np.intp).clip(max=length)


def evident_pauses(spans: list[Spans]) -> list[list[tuple[int, int]]] | None:
    """Each recording's stretch from its first label to its last, if the gaps must be pauses.

    Events that were skipped would leave long gaps, or neighbours that touch.
    """
    gaps = np.concatenate([table[1:, 0] - table[:-1, 1] for table in spans])
    lengths = np.concatenate([table[:, 1] - table[:, 0] for table in spans])
    if len(gaps) < 10 or np.mean(gaps == 0) > 0.1 or np.median(lengths) < 2:
        return None
    is_schedule = gaps.std() < 1 and lengths.std() < 1  # such as ten seconds of every minute
    if is_schedule or np.quantile(gaps, 0.75) > 2 * np.median(lengths):
        return None
    return [[(table[0, 0], table[-1, 1])] if len(table) else [] for table in spans]
