"""Labels and groups of any hashable type: which are missing or misspelt, and their order."""

import unicodedata
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def encode(values: Any, n_sequences: int, name: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct values in order, and each sequence's index among them."""
    items = _one_per_sequence(values, n_sequences, name)
    for index, item in enumerate(items):
        if not isinstance(item, Hashable) or is_missing(item):
            raise ValueError(
                f"{name}[{index}] is {item!r}: each sequence needs one hashable value, not NaN"
            )
    distinct = in_order(dict.fromkeys(items))
    codes = {item: code for code, item in enumerate(distinct)}
    return label_array(distinct), np.array([codes[item] for item in items], np.intp)


def in_order(labels: Collection[Any]) -> list[Any]:
    """Sorted labels. Those that cannot be compared go by the name of their type, or as printed."""
    try:
        return sorted(labels)
    except TypeError:
        kinds = sorted({type(label) for label in labels}, key=lambda kind: kind.__name__)
        if len(kinds) == 1:
            return sorted(labels, key=repr)
        return [each for kind in kinds for each in in_order([x for x in labels if type(x) is kind])]


class Spellings:
    """Refuses a blank label, and two that look the same: either would be a class by mistake."""

    def __init__(self, accepted: Iterable[Any] = ()) -> None:
        self._seen = {_looks(label): label for label in accepted if isinstance(label, str)}

    def check(self, labels: Iterable[Any], name: str) -> None:
        for label in (label for label in labels if isinstance(label, str)):
            if not _looks(label):
                raise ValueError(f"{name} has the blank label {label!r}: name it, or leave it out")
            if (other := self._seen.setdefault(_looks(label), label)) != label:
                raise ValueError(
                    f"{name} has the labels {other!a} and {label!a}, which look the same: "
                    "spell them alike, or name them apart"
                )


def _looks(label: str) -> str:
    return unicodedata.normalize("NFC", " ".join(label.split()))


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
    return [plain(item) for item in values]


def plain(item: Any) -> Any:
    """Python's own value for one of numpy's."""
    if not isinstance(item, np.generic):
        return item
    # Python has no nanoseconds, and would be given a bare integer.
    return item if item.dtype.kind in "mM" and isinstance(item.item(), int) else item.item()


def is_missing(item: Any) -> bool:
    """Whether `item` is NaN, or pandas' missing value."""
    return type(item).__name__ == "NAType" or item != item


def label_array(labels: list[Any]) -> NDArray[Any]:
    """A plain array where numpy keeps the labels as they are, else an array of objects."""
    types = {type(label) for label in labels}
    if types in ({np.datetime64}, {np.timedelta64}):
        return np.array(labels)
    if types in ({bool}, {int}, {float}, {str}, {bytes}):
        array = np.array(labels)
        if array.tolist() == labels:
            return array
    return np.fromiter(labels, object, len(labels))
