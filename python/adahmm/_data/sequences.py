"""Users' arrays, in the one form that the kernels read."""

import contextlib
import copy
import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from adahmm import core
from adahmm._data.columns import Names, check_features, column_names, refuse_other_than_numbers

Result = TypeVar("Result")
Arrangement = Literal["list", "flat", "stacked"]
Argument = Callable[[slice, slice], Any]
"""Gives what goes with a part of a corpus, from the ranges of its sequences and its frames."""


def no_argument(sequences: slice, frames: slice) -> None:
    return None


def positions_within(positions: np.ndarray) -> Argument:
    """Gives each part those of the sorted `positions` that lie in it, counted from its start."""

    def within(sequences: slice, frames: slice) -> np.ndarray:
        first, last = np.searchsorted(positions, [frames.start, frames.stop])
        return positions[first:last] - frames.start

    return within


class Corpus:
    """Sequences that can be worked on one part at a time, wherever they are kept."""

    lengths: np.ndarray
    n_features: int
    feature_names: Names
    layout: Arrangement = "list"
    may_be_float32 = True

    def __len__(self) -> int:
        return len(self.lengths)

    @functools.cached_property
    def offsets(self) -> np.ndarray:
        """Each sequence's first position among all frames, then the total."""
        offsets = np.zeros(len(self.lengths) + 1, np.int64)
        np.add.accumulate(self.lengths, out=offsets[1:])
        return offsets

    @functools.cached_property
    def n_frames(self) -> int:
        return int(self.lengths.sum())

    def map(
        self,
        function: Callable[["Sequences", Any], Result],
        argument: Argument = no_argument,
    ) -> Iterator[Result]:
        """Yield `function(part, argument(its sequences, its frames))` for each part in order."""
        raise NotImplementedError

    def joined(
        self, function: Callable[["Sequences", Any], np.ndarray], argument: Argument = no_argument
    ) -> np.ndarray:
        """The arrays that `map` yields, end to end."""
        return join(list(self.map(function, argument)))

    def total(
        self, function: Callable[["Sequences", Any], Result], argument: Argument = no_argument
    ) -> Result:
        """The sum of what `map` yields."""
        return functools.reduce(operator.add, self.map(function, argument))

    def frames_at(self, positions: np.ndarray) -> np.ndarray:
        """(positions, features) float64 copies of the frames at sorted `positions`."""
        return self.joined(Sequences.frames_at, positions_within(positions))

    def like_input(self, values: np.ndarray) -> Any:
        """Per-frame `values` of all sequences, arranged as the input was."""
        if self.layout == "flat":
            return values
        if self.layout == "stacked":
            return values.reshape(len(self), -1, *values.shape[1:])
        edges = itertools.accumulate(self.lengths.tolist(), initial=0)
        return [values[start:stop] for start, stop in itertools.pairwise(edges)]


def join(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Concatenate, without copying a lone array."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


class Sequences(Corpus):
    """Sequences in memory: a list of C-contiguous (frames, features) arrays of one type."""

    known_states: np.ndarray | None = None
    """For each frame, the state that it must be in, or -1."""
    allows_float32 = True

    def __init__(
        self,
        arrays: list[np.ndarray],
        lengths: np.ndarray,
        feature_names: Names = None,
        layout: Arrangement = "list",
        name: str = "X",
        numbers: np.ndarray | None = None,
    ) -> None:
        self.arrays = arrays  # One for each sequence, or one that holds them all.
        self.lengths = lengths
        self.feature_names = feature_names
        self.layout = layout
        self.name = name
        self.numbers = numbers  # What errors call each sequence, if not its position.
        first = arrays[0]
        self.may_be_float32 = first.itemsize == 4
        self.n_features = first.shape[1] if first.ndim == 2 else 1
        self.n_frames = len(first) if len(arrays) == 1 else int(lengths.sum())

    def __sizeof__(self) -> int:
        # Dask moves whatever looks small to an idle worker.
        return sum(array.nbytes for array in self.arrays)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays that arrive over a network are views of the message, and may be misaligned.
        vars(self).update(state)
        self.arrays = [np.require(array, requirements=["C", "A"]) for array in self.arrays]

    def in_float64(self) -> "Sequences":
        """The same frames, which the kernels will widen a block at a time."""
        widened = copy.copy(self)
        widened.allows_float32 = False
        return widened

    @property
    def dtype(self) -> np.dtype:
        return self.arrays[0].dtype

    def number(self, index: int) -> int:
        """What the user calls sequence `index`."""
        return index if self.numbers is None else int(self.numbers[index])

    def __getitem__(self, index: int) -> np.ndarray:
        if len(self.arrays) > 1:
            frames = self.arrays[index]
        else:
            index = range(len(self))[index]
            frames = self.arrays[0][self.offsets[index] : self.offsets[index + 1]]
        return frames if frames.ndim == 2 else frames[:, None]

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.__getitem__, range(len(self)))

    def take(self, indices: ArrayLike) -> "Sequences":
        """Some of the sequences, by index or Boolean mask. No frames are copied."""
        chosen = np.arange(len(self))[np.asarray(indices)] if np.size(indices) else np.arange(0)
        if len(chosen) == 0:
            raise ValueError(f"no sequence of {self.name} was chosen")
        source = self.arrays if len(self.arrays) > 1 else self
        arrays = [source[index] for index in chosen.tolist()]
        numbers = chosen if self.numbers is None else self.numbers[chosen]
        return Sequences(
            arrays, self.lengths[chosen], self.feature_names, "list", self.name, numbers
        )

    def concatenate(self) -> np.ndarray:
        """All frames as one (frames, features) array."""
        return join(self.arrays).reshape(-1, self.n_features)

    def map(
        self,
        function: Callable[["Sequences", Any], Result],
        argument: Argument = no_argument,
    ) -> Iterator[Result]:
        yield self.total(function, argument)

    def total(
        self, function: Callable[["Sequences", Any], Result], argument: Argument = no_argument
    ) -> Result:
        return function(self, argument(slice(0, len(self.lengths)), slice(0, self.n_frames)))

    joined = total  # With one part, there is nothing to add or to join.

    def frames_at(self, positions: np.ndarray) -> np.ndarray:
        return core.native.gather(self, positions, self.feature_names)


def read_in_place(
    arrays: list[Any],
    integers: bool,
    layout: Arrangement,
    name: str,
    numbers: np.ndarray | None = None,
) -> Sequences | None:
    """A sequence for each of `arrays`, if they are all just as the kernels need them."""
    lengths = core.native.survey(arrays) if arrays else None
    if lengths is None or not (integers or arrays[0].dtype.kind == "f"):
        return None
    return Sequences(arrays, lengths, None, layout, name, numbers)


def as_sequences(
    X: Any, lengths: ArrayLike | None = None, *, name: str = "X", integers: bool = False
) -> Sequences:
    """Read any documented form of `X`, copying only what the kernels cannot read in place.

    float32 stays float32, and all else becomes float64 (or int64, with `integers`).
    """
    if isinstance(X, Sequences) and lengths is None:
        return X
    refuse_groupby(X, name)
    if is_one_array(X, integers):
        return _from_array(X, lengths, name, integers)
    if isinstance(X, str | bytes | Mapping) or not np.iterable(X):
        raise ValueError(f"{name} must be an array or a list of arrays, not {type(X).__name__}")
    if lengths is not None:
        raise ValueError(f"lengths goes with one 2-D array, but {name} is a list of sequences")
    return from_items(list(X), name, integers)


def refuse_groupby(X: Any, name: str) -> None:
    if type(X).__name__.endswith("GroupBy"):
        raise ValueError(
            f"{name} is a {type(X).__name__}: pass [group[features] for _, group in {name}]"
        )


def is_one_array(X: Any, integers: bool) -> bool:
    if isinstance(X, list | tuple):
        if not X or (hasattr(X[0], "__array__") and np.ndim(X[0]) > 0):
            return False
        if not isinstance(X[0], list | tuple):
            return True
        # Rows of unequal length are sequences of symbols, but more likely a slip among frames.
        holds_rows = not X[0] or np.ndim(X[0][0]) == 0
        return holds_rows and (not integers or len({np.size(row) for row in X}) == 1)
    if getattr(X, "dtype", None) == np.dtype(object) and X.ndim == 1 and len(X) > 0:
        return np.ndim(next(iter(X))) == 0
    return hasattr(X, "__array__") or hasattr(X, "toarray")


def from_items(items: list[Any], name: str, integers: bool, first: int = 0) -> Sequences:
    """One sequence from each item. Errors number them from `first`."""
    if not items:
        raise ValueError(f"{name} holds no sequences")
    numbers = np.arange(first, first + len(items)) if first else None
    if (ready := read_in_place(items, integers, "list", name, numbers)) is not None:
        return ready

    arrays: list[np.ndarray] = []
    names: Names = None
    for number, item in enumerate(items, first):
        where = f"sequence {number} of {name}"
        array = _as_array(item, where, integers, max_ndim=2)
        arrays.append(array.reshape(len(array), -1))
        width = arrays[-1].shape[1]
        if number > first:
            check_features(where, width, column_names(item), arrays[0].shape[1], names)
        names = names or column_names(item)
    if len({array.dtype for array in arrays}) > 1:
        arrays = [array.astype(np.float64, copy=False) for array in arrays]
    lengths = np.array([len(array) for array in arrays], dtype=np.int64)
    return Sequences(arrays, lengths, names, "list", name, numbers)


def _from_array(X: Any, lengths: ArrayLike | None, name: str, integers: bool) -> Sequences:
    array = _as_array(X, name, integers, max_ndim=3)
    if array.ndim == 3:
        if lengths is not None:
            raise ValueError(f"lengths goes with one 2-D array, but {name} has 3 dimensions")
        count, frames, width = array.shape
        return Sequences([array.reshape(-1, width)], np.full(count, frames), None, "stacked", name)
    counts = np.array([len(array)]) if lengths is None else check_lengths(lengths, len(array))
    return Sequences([array], counts, column_names(X), "flat", name)


def check_lengths(lengths: ArrayLike, total: int) -> np.ndarray:
    """The int64 lengths of sequences that have `total` frames together."""
    given = np.asarray(lengths)
    if given.ndim != 1 or given.dtype.kind not in "iuf":
        raise ValueError(f"lengths must be a list of whole numbers, not {lengths!r}")
    is_bad = ~((given >= 1) & (given == np.floor(given)))
    if is_bad.any():
        at = int(is_bad.argmax())
        raise ValueError(
            f"lengths must be whole numbers of at least 1, but sequence {at} has {given[at]}"
        )
    if (added := given.sum(dtype=np.float64)) != total:
        raise ValueError(f"lengths add up to {added:.0f}, but X has {total} frames")
    return given.astype(np.int64)


def _as_numbers(values: Any, where: str) -> np.ndarray:
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "biuf":
        return np.where(np.ma.getmaskarray(values), np.nan, values.data)
    try:
        array = np.asarray(values)
        if array.dtype == object and hasattr(values, "isna"):
            # pandas' own missing value is not a float.
            array = np.where(np.asarray(values.isna()), np.nan, array)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{where} must hold numbers in rows of one length (pass sequences of different "
            f"lengths as a list of arrays): {error}"
        ) from None
    if array.dtype == object:
        with contextlib.suppress(TypeError, ValueError):
            return array.astype(np.float64)
    if array.dtype.kind in "biuf":
        return array
    if array.ndim == 2 and array.dtype.kind in "OmM":
        refuse_other_than_numbers(array, column_names(values), where)
    raise ValueError(f"{where} must hold real numbers, not {array.dtype}")


def _as_array(values: Any, where: str, integers: bool, max_ndim: int) -> np.ndarray:
    if hasattr(values, "toarray"):
        raise ValueError(f"{where} is sparse: pass its .toarray()")
    array = _as_numbers(values, where)
    if not 1 <= array.ndim <= max_ndim:
        raise ValueError(f"{where} must be (frames, features), but its shape is {array.shape}")
    if array.size == 0:
        raise ValueError(f"{where} is empty: its shape is {array.shape}")
    if array.dtype.kind == "f":
        dtype: type = np.float32 if array.dtype.itemsize == 4 else np.float64
    else:
        dtype = np.int64 if integers else np.float64
    array = np.ascontiguousarray(array, dtype).view(dtype)  # The view drops a spelt-out byte order.
    return array if array.flags.aligned else array.copy()
