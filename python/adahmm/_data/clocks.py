"""Columns that only tell the time: an index, a timestamp, a battery's level.

A model would learn from one that each class happens only when its labelled examples did.
"""

import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from adahmm._data.columns import briefly
from adahmm._data.drift import LEAST_FRAMES, direction, has_steady_pace, only_rises
from adahmm._data.sequences import Corpus, Result, Sequences
from adahmm._data.spans import UNKNOWN, Spans
from adahmm._data.spread import even_positions
from adahmm._support.types import Floats, Integers

_MOST_RECORDINGS, _MOST_EVENTS, _MOST_CLIPS = 16, 8, 512  # More would not change the verdict.
_FRAMES_TO_SEE_DRIFT = 256  # In fewer, a real feature may drift by chance.
_REACH = 16  # frames on either side of a step, over which it is measured


def find_clocks(recordings: Sequences, spans: list[Spans]) -> list[int]:
    """The columns that drift through every recording, or from each recording into the next.

    `spans` are each recording's labelled events.
    """
    sole_labels = [_sole_label(*pair) for pair in zip(recordings, spans, strict=True)]
    if UNKNOWN not in sole_labels:
        return find_clocks_in_clips(recordings, np.array(sole_labels))
    longest = np.sort(np.argsort(-recordings.lengths, kind="stable")[:_MOST_RECORDINGS])
    chosen = [x for x in recordings.take(longest) if len(x) >= LEAST_FRAMES]
    found = _drifting_in_each(chosen) if chosen else set()
    if chosen and sum(map(len, chosen)) < _FRAMES_TO_SEE_DRIFT:
        found &= set(_one_way(chosen))
    if len(chosen) > 1:
        found |= _drifting_across(chosen, np.arange(len(chosen)))
    clocks = [column for column in found if not _steps_with_events(recordings, spans, column)]
    return _unless_all(clocks, recordings)


def find_clocks_in_clips(clips: Sequences, labels: Integers) -> list[int]:
    """The columns that tell when each clip was recorded, whatever its class.

    To rise within each clip is not enough, as a pen's position may do that.
    """
    some = even_positions(len(clips), _MOST_CLIPS)
    chosen, labels = list(clips.take(some)), labels[some]
    ticking = {column for column in _one_way(chosen) if _ticks(_column(chosen, column), labels)}
    # A ticking clock restores the order of shuffled clips.
    orders = [np.arange(len(chosen))]
    orders += [np.argsort([x[0, column] for x in chosen]) for column in sorted(ticking)[:1]]
    drifting = [_drifting_across([chosen[at] for at in order], labels[order]) for order in orders]
    return _unless_all(list(ticking.union(*drifting)), clips)


def announce(columns: list[int], sequences: Sequences, stacklevel: int) -> None:
    """Tell the user which columns will be ignored, if any."""
    if columns:
        names = sequences.feature_names or range(sequences.n_features)
        warnings.warn(
            f"ignoring the columns {briefly(names[at] for at in columns)} of X: they only drift "
            "with time, like an index, a clock or a battery's level",
            stacklevel=stacklevel + 1,
        )


def _unless_all(columns: list[int], sequences: Sequences) -> list[int]:
    return sorted(columns) if len(columns) < sequences.n_features else []


def _sole_label(recording: np.ndarray, spans: Spans) -> int:
    """The class of a recording that is one event from end to end."""
    is_clip = len(spans) == 1 and spans.lengths[0] == len(recording)
    return int(spans.codes[0]) if is_clip else UNKNOWN


def _column(sequences: list[np.ndarray], column: int, sign: float = 1.0) -> list[Floats]:
    return [sign * x[:, column].astype(np.float64) for x in sequences]


def _drifting_in_each(recordings: list[np.ndarray]) -> set[int]:
    """A short recording may end before a coarse reading moves, so only most frames must show it."""
    votes = np.average([direction(x) for x in recordings], 0, [len(x) for x in recordings])
    return {
        column
        for column in np.flatnonzero(np.abs(votes) >= 0.5).tolist()
        if all(map(only_rises, _column(recordings, column, np.sign(votes[column]))))
    }


def _drifting_across(sequences: list[np.ndarray], groups: Integers) -> set[int]:
    """The columns that drift over `sequences` laid end to end, and not just between `groups`."""
    total = sum(map(len, sequences))
    if total < _FRAMES_TO_SEE_DRIFT:
        return set()
    stride = -(-total // 2**14)
    signs, found = direction(np.concatenate([x[::stride] for x in sequences])), set()
    for column in np.flatnonzero(signs).tolist():
        values = np.concatenate(_column(sequences, column, signs[column]))
        owners = np.repeat(groups, [len(x) for x in sequences])
        within = sum(_advance(values[owners == group]) for group in np.unique(groups))
        if within >= _advance(values) / 2 and only_rises(values):
            found.add(column)
    return found


def _advance(series: Floats) -> float:
    """How far the second half lies above the first."""
    values = series[~np.isnan(series)]
    half = len(values) // 2
    return float(np.mean(values[-half:] - values[:half])) if half else 0.0


def _steps_with_events(recordings: Sequences, spans: list[Spans], column: int) -> bool:
    """Whether the column steps where labelled events begin and end, unlike within them."""
    labelled = [pair for pair in zip(recordings, spans, strict=True) if len(pair[1])]
    inside: list[float] = []
    at_edges: list[float] = []
    for recording, table in labelled[:_MOST_RECORDINGS]:
        series = recording[:, column]
        for start, stop, _ in table[table.lengths >= 4][:_MOST_EVENTS]:
            if _is_exact(np.abs(np.diff(series[start:stop]))):
                return False  # a clock, whose dropouts may well lie between events
            reach = min((stop - start) // 4, _REACH)
            middles = np.linspace(start + reach, stop - reach, 8, dtype=int).tolist()
            edges = [edge for edge in (start, stop) if reach <= edge <= len(series) - reach]
            for paces, places in (inside, middles), (at_edges, edges):
                paces += [_advance(series[at - reach : at + reach]) / reach for at in places]
    if not at_edges:
        return False
    surprises = np.abs(np.array(at_edges) - np.mean(inside))
    return bool(np.quantile(surprises, 0.25) > 3 * np.std(inside))


def _is_exact(values: Floats) -> bool:
    """Whether most of `values` are the same positive number, as a clock's ticks are."""
    typical = np.median(values)
    return bool(len(values) > 2 and np.median(np.abs(values - typical)) < 0.05 * typical)


def _one_way(clips: list[np.ndarray]) -> list[int]:
    """The columns that move within most clips, and never turn back."""
    rises = np.array([(x[1:] > x[:-1]).any(axis=0) for x in clips]).mean(axis=0)
    falls = np.array([(x[1:] < x[:-1]).any(axis=0) for x in clips]).mean(axis=0)
    return np.flatnonzero((rises * falls == 0) & (rises + falls > 0.5)).tolist()


def _ticks(series: list[Floats], labels: Integers) -> bool:
    """Whether all classes' clips move at one pace, and those of a class at different times."""
    seen = [(at, x[~np.isnan(x)]) for at, x in enumerate(series) if not np.isnan(x).all()]
    seen.sort(key=lambda pair: labels[pair[0]])
    moves = np.abs(np.concatenate([np.diff(x) for _, x in seen]))
    if len(moves) < LEAST_FRAMES or not has_steady_pace(moves):
        return False
    starts, owners = np.array([x[0] for _, x in seen]), labels[[at for at, _ in seen]]
    by_class = [own for k in np.unique(owners) if len(own := starts[owners == k]) > 1] or [starts]
    span = np.median([np.ptp(x) for _, x in seen])
    # Exact ticks are a clock even where clips overlap, or sessions each start again from zero.
    room = [np.ptp(own) / (1 if _is_exact(moves) else max(len(own) - 1, 1)) for own in by_class]
    return bool(np.median(room) >= span / 2)


def without(columns: list[int], recordings: Sequences) -> Sequences:
    if not columns:
        return recordings
    arrays = [np.ascontiguousarray(np.delete(x, columns, axis=1)) for x in recordings]
    return Sequences(
        arrays, recordings.lengths, None, recordings.layout, recordings.name, recordings.numbers
    )


class Narrowed(Corpus):
    """A corpus without some columns, left where it is."""

    def __init__(self, columns: list[int], corpus: Corpus) -> None:
        self._columns, self._corpus = columns, corpus
        self.lengths, self.feature_names = corpus.lengths, None
        self.n_features = corpus.n_features - len(columns)

    def map(
        self,
        function: Callable[[Sequences, Any], Result],
        argument: Callable[[slice, slice], Any] = lambda sequences, frames: None,
    ) -> Iterator[Result]:
        return self._corpus.map(functools.partial(_on_part, function, self._columns), argument)


def _on_part(function: Callable, columns: list[int], part: Sequences, argument: Any) -> Any:
    return function(without(columns, part), argument)
