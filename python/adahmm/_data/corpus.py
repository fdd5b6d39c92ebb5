"""Sequences that are not all in this process's memory: on disk, or on Dask workers."""

import itertools
import math
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adahmm._data.columns import Names, check_features
from adahmm._data.sequences import (
    Argument,
    Arrangement,
    Corpus,
    Result,
    Sequences,
    as_sequences,
    check_lengths,
    from_items,
    no_argument,
    read_in_place,
    refuse_groupby,
)
from adahmm._support.extras import require
from adahmm._support.resources import require_memory

PART_BYTES = 2**24
SMALL_ARGUMENT_BYTES = 2**12

Summary = tuple[np.ndarray, int, Names]


def is_bag(X: Any) -> bool:
    """Whether `X` is a `dask.bag.Bag`, without importing Dask."""
    return type(X).__module__.startswith("dask.bag")


def as_corpus(X: Any, lengths: ArrayLike | None = None, *, integers: bool = False) -> Corpus:
    """Like `as_sequences`, but bags and sequences that load on demand stay where they are."""
    if lengths is None:
        ready: Corpus | None
        if type(X) is np.ndarray:
            ready = read_in_place([X], integers, "flat", "X")
        elif type(X) is list:
            ready = read_in_place(X.copy(), integers, "list", "X")
        else:
            ready = X if isinstance(X, Corpus) else None
        if ready is not None:
            return ready
    refuse_groupby(X, "X")
    if _must_convert_from_disk(X):
        if len(X.shape) == 3 and lengths is None:
            return LazyCorpus(X, integers, "stacked")
        if len(X.shape) < 3 and lengths is not None:
            return LazyCorpus(_Slices(X, check_lengths(lengths, X.shape[0])), integers, "flat")
        require_memory(
            math.prod(X.shape) * (4 if X.dtype == np.float32 else 8),
            "X, unless it is cut into sequences with lengths=,",
        )
    if lengths is None and type(X) is not np.ndarray:
        if is_bag(X):
            return DaskCorpus(X, integers)
        if loads_on_demand(X):
            return LazyCorpus(X, integers)
    return as_sequences(X, lengths, integers=integers)


def _must_convert_from_disk(X: Any) -> bool:
    """Whether `X` is an array on disk that the kernels cannot read in place."""
    if isinstance(X, np.memmap):
        is_float = X.dtype in (np.float32, np.float64)
        return not (is_float and X.flags.c_contiguous and X.flags.aligned)
    return hasattr(type(X), "chunks") and hasattr(X, "dtype")  # As in h5py and Zarr.


class _Slices:
    """The sequences in one long array, each read only when it is asked for."""

    def __init__(self, frames: Any, lengths: np.ndarray) -> None:
        self._frames = frames
        self._edges = np.concatenate([[0], np.cumsum(lengths)])

    def __len__(self) -> int:
        return len(self._edges) - 1

    def __getitem__(self, index: int) -> Any:
        return self._frames[int(self._edges[index]) : int(self._edges[index + 1])]


def loads_on_demand(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return len(X) > 0 and _must_convert_from_disk(X[0])
    if isinstance(X, str | bytes | Mapping | range) or hasattr(X, "__array__"):
        return False
    return hasattr(X, "__len__") and hasattr(X, "__getitem__") and not hasattr(X, "toarray")


def _count_values(item: Any) -> int:
    try:
        return int(np.size(item))
    except ValueError:  # Rows of unequal length, which `from_items` reports by number.
        return PART_BYTES


def _summarise(part: Sequences | None) -> Summary | None:
    return None if part is None else (part.lengths, part.n_features, part.feature_names)


class PartedCorpus(Corpus):
    """A corpus of several parts, of which it keeps only the lengths."""

    def _describe(self, summaries: Iterable[Summary]) -> None:
        lengths: list[np.ndarray] = []
        self.feature_names = None
        edges = [0]
        for part_lengths, width, names in summaries:
            if not lengths:
                self.n_features = width
            else:
                where = f"sequence {edges[-1]} of X"
                check_features(where, width, names, self.n_features, self.feature_names)
            self.feature_names = self.feature_names or names
            lengths.append(part_lengths)
            edges.append(edges[-1] + len(part_lengths))
        if not lengths:
            raise ValueError("X holds no sequences")
        self.lengths = np.concatenate(lengths)
        self._ranges = [
            (slice(first, last), slice(int(self.offsets[first]), int(self.offsets[last])))
            for first, last in itertools.pairwise(edges)
        ]


class LazyCorpus(PartedCorpus):
    """Anything with `len` and indexing. About `PART_BYTES` of it are loaded at a time."""

    def __init__(self, items: Any, integers: bool, layout: Arrangement = "list") -> None:
        self.layout = layout
        self._items = items
        self._count = items.shape[0] if layout == "stacked" else len(items)
        self._integers = integers
        self._describe(self._survey())

    def _survey(self) -> Iterator[Summary]:
        held, size = [], 0
        for index in range(self._count):
            held.append(self._items[index])
            size += 8 * _count_values(held[-1])
            if size >= PART_BYTES or index == self._count - 1:
                part = from_items(held, "X", self._integers, index + 1 - len(held))
                yield part.lengths, part.n_features, part.feature_names
                held, size = [], 0

    def map(
        self,
        function: Callable[[Sequences, Any], Result],
        argument: Argument = no_argument,
    ) -> Iterator[Result]:
        for sequences, frames in self._ranges:
            yield function(self._load(sequences), argument(sequences, frames))

    def _load(self, sequences: slice) -> Sequences:
        items = [self._items[index] for index in range(sequences.start, sequences.stop)]
        part = from_items(items, "X", self._integers, sequences.start)
        if (changed := part.lengths != self.lengths[sequences]).any():
            raise ValueError(
                f"sequence {part.number(int(changed.argmax()))} of X changed its length between "
                "two loads"
            )
        return part


def _task(function: Callable[..., Any]) -> Any:
    """Each call gets a new key. Dask would reuse a result, though the files had changed since."""
    return require("dask", "dask").delayed(function, pure=False)


def _fresh_partitions(bag: Any) -> list[Any]:
    """The bag's partitions, with new keys for all but what the user has persisted.

    A read that an earlier call gave up may still be running. Under the same key, Dask would take
    its result or error for this call's. Dask's own `clone` breaks bags made by `from_delayed`.
    """
    from dask.base import clone_key
    from dask.delayed import Delayed
    from dask.highlevelgraph import HighLevelGraph

    partitions, name = bag.to_delayed(), uuid.uuid4().hex
    tasks = dict(partitions[0].dask) if partitions else {}
    keys = {key: clone_key(key, name) for key in tasks}
    renamed = {keys[key]: task.substitute(keys, key=keys[key]) for key, task in tasks.items()}
    graph = HighLevelGraph.from_collections(name, renamed)
    return [Delayed(keys.get(old.key, old.key), graph, layer=name) for old in partitions]


def _read_partition(items: Iterable[Any], integers: bool) -> Sequences | None:
    items = list(items)
    return from_items(items, "X (within one partition)", integers) if items else None


def _beside(part: Sequences, argument: np.ndarray) -> np.ndarray:
    """Depending on `part` puts the result on the worker that holds it."""
    return argument.copy()


def _run_part(
    function: Callable[..., Result], part: Sequences, first: int, argument: Any
) -> Result:
    arrays, lengths = part.arrays, part.lengths
    numbers = np.arange(first, first + len(part))
    return function(Sequences(arrays, lengths, part.feature_names, numbers=numbers), argument)


class DaskCorpus(PartedCorpus):
    """A bag of sequences. Its partitions stay on the workers; functions and results travel."""

    def __init__(self, bag: Any, integers: bool) -> None:
        dask = require("dask", "dask")
        read = _task(_read_partition)
        parts = dask.persist(*[read(partition, integers) for partition in _fresh_partitions(bag)])
        try:
            summaries = dask.compute(*map(_task(_summarise), parts))
        except BaseException:
            # While a kept traceback held these, the workers would go on reading.
            for held in (value for part in parts for value in part.dask.values()):
                if hasattr(held, "release"):  # A future, if there is a client.
                    held.release()
            raise
        self._parts = [part for part, summary in zip(parts, summaries, strict=True) if summary]
        self._describe(summary for summary in summaries if summary)
        self._sent: dict[int, tuple[np.ndarray, Any]] = {}

    def _place(self, index: int, argument: Any) -> Any:
        """Leave a large argument that recurs on the workers, or weights would always travel."""
        if not isinstance(argument, np.ndarray) or argument.nbytes < SMALL_ARGUMENT_BYTES:
            return argument
        last, stored = self._sent.get(index, (None, None))
        if last is None or not np.array_equal(last, argument):
            self._sent[index] = argument.copy(), None
            return argument
        if stored is None:
            stored = _task(_beside)(self._parts[index], last).persist()
            self._sent[index] = last, stored
        return stored

    def map(
        self,
        function: Callable[[Sequences, Any], Result],
        argument: Argument = no_argument,
    ) -> Iterator[Result]:
        run = _task(_run_part)
        tasks = [
            run(function, self._parts[at], own.start, self._place(at, argument(own, frames)))
            for at, (own, frames) in enumerate(self._ranges)
        ]
        return iter(require("dask", "dask").compute(*tasks))
