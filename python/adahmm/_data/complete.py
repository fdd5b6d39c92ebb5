"""Where labels are complete, so that a gap between them is known to hold no event."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from adahmm._data.spans import Spans


def read_complete(complete: Any, has_labels: Sequence[bool], lengths: Sequence[int]) -> list[Spans]:
    """Each recording's complete regions, cut to its length.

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


def _stretches(entry: Any, length: int, name: str) -> Spans:
    if entry is None or isinstance(entry, bool | np.bool_):
        entry = [(0, length)] if entry else []
    rows = np.array(entry, dtype=object)
    if rows.size == 0:
        return Spans.of()
    are_pairs = rows.shape[1:] == (2,) and all(isinstance(v, int | np.integer) for v in rows.flat)
    if not are_pairs or np.any(rows[:, 0] < 0) or np.any(rows[:, 0] > rows[:, 1]):
        raise ValueError(
            f"{name} must be True, False or a list of (start, stop) frames, not {entry!r}"
        )
    return Spans.of(rows.astype(np.intp).clip(max=length))


def evident_pauses(spans: list[Spans]) -> list[list[tuple[int, int]]] | None:
    """Each recording's stretch from its first label to its last, if the gaps must be pauses.

    Events that were skipped would leave long gaps, or neighbours that touch.
    """
    gaps = np.concatenate([table.pauses for table in spans])
    lengths = np.concatenate([table.lengths for table in spans])
    if len(gaps) < 10 or np.mean(gaps == 0) > 0.1 or np.median(lengths) < 2:
        return None
    is_schedule = gaps.std() < 1 and lengths.std() < 1  # such as ten seconds of every minute
    if is_schedule or np.quantile(gaps, 0.75) > 2 * np.median(lengths):
        return None
    return [[(table.starts[0], table.stops[-1])] if len(table) else [] for table in spans]
