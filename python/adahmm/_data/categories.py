"""One label or group for each sequence, of any hashable type."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def encode(values: Any, n_sequences: int, name: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct values, sorted if they can be, and each sequence's index among them."""
    items = _one_per_sequence(values, n_sequences, name)
    for index, item in enumerate(items):
        if not isinstance(item, Hashable) or _is_missing(item):
            raise ValueError(
                f"{name}[{index}] is {item!r}: each sequence needs one hashable value, not NaN"
            )
    distinct = list(dict.fromkeys(items))
    try:
        distinct = sorted(distinct)
    except TypeError:
        distinct = sorted(distinct, key=lambda item: (type(item).__name__, repr(item)))
    codes = {item: code for code, item in enumerate(distinct)}
    return _label_array(distinct), np.array([codes[item] for item in items], np.intp)


def _one_per_sequence(values: Any, n_sequences: int, name: str) -> list[Any]:
    if isinstance(values, str | Mapping) or not hasattr(values, "__len__"):
        raise ValueError(f"{name} must hold one value for each sequence, got {values!r}")
    if getattr(values, "ndim", 1) == 2 and values.shape[1] == 1:
        values = np.asarray(values)[:, 0]
    if len(values) != n_sequences:
        hint = " (for sequences joined end to end, pass lengths=)" if n_sequences == 1 else ""
        raise ValueError(f"{name} has {len(values)} values for {n_sequences} sequences{hint}")
    if getattr(values, "ndim", 1) != 1:
        raise ValueError(f"{name} must hold one value for each sequence, got shape {values.shape}")
    return as_list(values)


def as_list(values: Any) -> list[Any]:
    """The values as Python's own, where Python has them."""
    return [_plain(item) for item in values]


def _plain(item: Any) -> Any:
    if not isinstance(item, np.generic):
        return item
    # Python has no nanoseconds, and would be given a bare integer.
    return item if item.dtype.kind in "mM" and isinstance(item.item(), int) else item.item()


def _is_missing(item: Any) -> bool:
    return type(item).__name__ == "NAType" or item != item


def _label_array(labels: list[Any]) -> NDArray[Any]:
    """A plain array where numpy keeps the labels as they are, else an array of objects."""
    types = {type(label) for label in labels}
    if types in ({np.datetime64}, {np.timedelta64}):
        return np.array(labels)
    if types in ({bool}, {int}, {float}, {str}, {bytes}):
        plain = np.array(labels)
        if plain.tolist() == labels:
            return plain
    return np.fromiter(labels, object, len(labels))
