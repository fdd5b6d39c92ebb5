"""Decoding a `dask.bag` of recordings on its workers."""

import copy
import functools
from collections.abc import Iterable
from typing import Any

from sklearn.utils.validation import check_is_fitted


def lazily(recognizer: Any, method: str, bag: Any, known: Any) -> Any:
    """A bag of what the recogniser's `method` gives for each recording."""
    check_is_fitted(recognizer)
    if known is not None:
        raise ValueError("known needs X in memory, not in a bag")
    # A copy, so that a later fit cannot change what the bag computes.
    return bag.map_partitions(functools.partial(_on_partition, copy.copy(recognizer), method))


def _on_partition(recognizer: Any, method: str, items: Iterable[Any]) -> list[Any]:
    return [getattr(recognizer, method)(item) for item in items]
