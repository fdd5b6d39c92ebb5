"""Chooses what the frame models see: which features, which contrasts, and over which windows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from adahmm._data.spans import Spans, expand
from adahmm._support.types import Floats, Integers, Singles
from adahmm.events.data.durations import LogNormalDurations
from adahmm.events.data.means import class_scatter, observed_mean
from adahmm.events.data.timeline import Timeline
from adahmm.events.frame_models.windows import Windows
from adahmm.events.options import Options

_FRAMES = 16  # in the short window that channels are judged on
_FRAGILE_PAIRS = 5
_MOST_PAIRED, _MOST_LAGGED = 512, 48  # features, among which all pairs are tried

Contrast = tuple[int, int, int, int]


@dataclass(frozen=True)
class Channels:
    windows: Windows
    relevance: Floats  # (columns,), from 0 to 1
    width_cost: Floats  # (columns,), by which a long window is held back
    pairs: Integers  # (2, pairs), the classes whose difference rests most on one feature
    separations: Floats  # (pairs, features)

    @property
    def key_features(self) -> list[int]:
        """Those that alone hold most of what tells some two classes apart."""
        is_key = self.separations > 0.8 * self.separations.sum(axis=1, keepdims=True) + 1
        return np.compress(is_key.any(axis=0), self.windows.features).tolist()


def choose_channels(
    timeline: Timeline, events: Spans, durations: LogNormalDurations, options: Options
) -> Channels:
    """A channel's relevance is max over pairs of classes of its separation / the best channel's."""
    pieces = _halves(events, max(2, options.channel_pieces // len(durations.counts)))
    count = int(np.clip(2**21 // (len(pieces) * timeline.n_features), 4, 8 * _FRAMES))
    positions = pieces.spread(min(count, int(pieces.lengths.max())))
    codes, frames = pieces.codes, timeline.frames(positions)
    centred = frames - observed_mean(frames, axis=1)[:, None].astype(np.float32)
    ramp = np.linspace(-1, 1, frames.shape[1], dtype=np.float32)[:, None]
    plain = np.max(
        [_separation(v, codes) for v in (frames, np.abs(centred), centred * ramp)], axis=0
    )
    best_plain = plain.max(axis=1, keepdims=True) + 1

    contrasts: list[Contrast] = []
    gains, longest_lag = [], np.clip(durations.typical / 8, 1, options.longest_lag)
    ranked = np.argsort(-(plain / best_plain).max(axis=0), kind="stable")
    for candidates, values in _candidates(timeline, positions, frames, codes, longest_lag, ranked):
        contrasts += candidates
        gains.append(_separation(values, codes) / best_plain)
    gain = np.hstack(gains)
    ranked = np.argsort(-gain.max(axis=0), kind="stable")[: options.most_contrasts]
    chosen = ranked[gain.max(axis=0)[ranked] > options.least_contrast_gain]
    best = best_plain * gain[:, chosen].max(axis=1, keepdims=True, initial=1)
    relevance = ((plain + 0.1) / best).max(axis=0)
    contrasts = [contrasts[at] for at in chosen]
    needed = [feature for a, b, _, _ in contrasts for feature in (a, b)]
    relevance[needed] = relevance[needed].clip(options.least_relevance)

    # Every two classes get their best channels in turn, however many others are alike.
    turns = np.argsort(np.argsort(-plain, axis=1, kind="stable"), axis=1).min(axis=0)
    ranked = np.lexsort((-relevance, turns))[: options.most_channels]
    is_relevant = relevance[ranked] >= min(options.least_relevance, relevance.max())
    features = sorted({*ranked[is_relevant].tolist(), *needed})
    kept = tuple((features.index(a), features.index(b), lag, sign) for a, b, lag, sign in contrasts)
    summaries, scale = _summaries(durations, options), (timeline.scaling, options.linear_range)
    windows = Windows(*scale, tuple(features), kept, summaries)
    channels = np.append(relevance[features], np.ones(len(kept)))
    columns = [np.ones(1) if kind == "change" else channels for kind, _ in summaries]
    widths = windows.by_column([2 * half + 1 for _, half in summaries]) / durations.typical
    own = plain[:, features]
    fragile = np.argsort(own.sum(axis=1) - own.max(axis=1), kind="stable")[:_FRAGILE_PAIRS]
    pairs = (present := np.unique(codes))[_pairs(len(present))[:, fragile]]
    costs = options.long_window_cost * widths
    return Channels(windows, np.concatenate(columns), costs, pairs, own[fragile])


def _pairs(count: int) -> Integers:
    """(2, pairs). A lone class is paired with itself."""
    return np.array(np.triu_indices(count, min(count - 1, 1)))


def _summaries(durations: LogNormalDurations, options: Options) -> tuple[tuple[str, int], ...]:
    """The frame itself, and windows of 3, 9, 27... frames, but none far below the step."""
    longest = options.longest_window * min(durations.median.max(), 10 * durations.typical)
    halves, step = [1], durations.step(options.steps_per_event)
    while 2 * halves[-1] + 1 < longest:
        halves.append(3 * halves[-1] + 1)
    halves = [half for half in halves if 8 * half >= step or half == halves[-1]]
    windows = [(kind, half) for half in halves for kind in ("mean", "spread", "step")]
    return ("mean", 0), *windows, *(("change", half) for half in halves)


def _halves(events: Spans, most: int) -> Spans:
    """Up to `most` pieces of each class. Halving gives even a lone event a spread."""
    owner, is_second = expand(np.minimum(events.lengths, 2))
    own = events[owner]
    middles = (own.starts + own.stops + 1) // 2
    starts, stops = np.where(is_second, [middles, own.stops], [own.starts, middles])
    groups = [Spans(starts, stops, own.codes).of_class(code) for code in np.unique(events.codes)]
    return Spans.concatenate([group[:: -(-len(group) // most)] for group in groups])


def _separation(values: np.ndarray, codes: Integers) -> Floats:
    """(pairs of classes, channels) squared distances in deviations of a short window's mean.

    `values` is (pieces, frames, channels). Some of the spread of all frames counts as noise too, so
    a feature gains nothing from being steady while it drifts.
    """
    means = observed_mean(values, axis=1)
    noise = observed_mean(observed_mean((values - means[:, None]) ** 2, axis=1))
    centres, counts, within = class_scatter(means, codes)
    first, second = _pairs(len(counts))
    chance = np.outer(1 / counts[first] + 1 / counts[second], within)
    distances = ((centres[first] - centres[second]) ** 2 - chance).clip(0)
    return distances / (within + noise / _FRAMES + 0.01)


def _candidates(
    timeline: Timeline,
    positions: Integers,
    frames: Singles,
    codes: Integers,
    longest_lag: float,
    ranked: Integers,
) -> Iterator[tuple[list[Contrast], Singles]]:
    """Each feature against its own past, and the pairs whose correlation most depends on class.

    Only the features that are `ranked` first are paired, which keeps the work linear in them all.
    """
    stride, pairs = -(-frames.shape[1] // (2 * _FRAMES)), []
    positions, frames = positions[:, ::stride], frames[:, ::stride]
    for lag in [0, *(lag for lag in (1, 2, 3, *2 ** np.arange(2, 20)) if lag <= longest_lag)]:
        later = timeline.frames(timeline.beside(positions, lag)) if lag else frames
        if lag:
            yield [(d, d, int(lag), -1) for d in range(frames.shape[2])], np.abs(frames - later)
        some = ranked[: _MOST_LAGGED if lag else _MOST_PAIRED]
        ranges = _correlation_ranges(frames[..., some], later[..., some], codes)
        ranges *= ~np.eye(len(some), dtype=bool) if lag else ~np.tri(len(some), dtype=bool)
        for at in np.argsort(-ranges, axis=None, kind="stable")[: min(8, np.count_nonzero(ranges))]:
            a, b = some[list(divmod(at, len(some)))].tolist()
            pairs.append((ranges.flat[at], a, b, int(lag), later[..., b].copy()))
    if pairs := sorted(pairs, key=lambda pair: -pair[0])[:8]:
        contrasts = [(a, b, lag, sign) for _, a, b, lag, _ in pairs for sign in (-1, 1)]
        sums = [frames[..., a] + sign * late for _, a, _, _, late in pairs for sign in (-1, 1)]
        yield contrasts, np.abs(np.stack(sums, axis=2))


def _correlation_ranges(early: Singles, late: Singles, codes: Integers) -> Singles:
    """(features, features): the most less the least correlation within the pieces of a class."""
    both = np.concatenate([early, late], axis=2)
    both = np.nan_to_num(both - observed_mean(both, axis=1)[:, None].astype(np.float32), copy=False)
    width = early.shape[2]
    highest, lowest = np.full((2, width, width), [[[-1]], [[1]]], np.float32)
    for code in np.unique(codes):
        rows = both[codes == code].reshape(-1, 2 * width)
        rows /= np.sqrt(np.einsum("nd,nd->d", rows, rows) + 0.01 * len(rows))
        correlations = rows[:, :width].T @ rows[:, width:]
        highest, lowest = np.maximum(highest, correlations), np.minimum(lowest, correlations)
    return highest - lowest
