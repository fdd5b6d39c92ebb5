"""Tidy tables of how each recording's observed time is spent: by bin, hour, day and group."""

import math
from collections.abc import Hashable, Sequence
from datetime import datetime
from statistics import median

import numpy as np
import pandas as pd

from adahmm._data.event_table import EventTable
from adahmm._data.spans import Spans
from adahmm._support.types import Floats
from adahmm.folders.recordings import Recording
from adahmm.io import times

_ROUND_LENGTHS = (
    1,
    2,
    5,
    10,
    30,
    60,
    120,
    300,
    600,
    1800,
    3600,
    7200,
    21600,
    times.DAY,
    7 * times.DAY,
)
_USUAL_BINS, _MOST_BINS = 24, 48
_MOST_ROWS = 20_000_000
_SUMS = ["bouts", "total", "observed"]

Found = Sequence[tuple[Recording, EventTable]]


def round_bin(recordings: Sequence[Recording]) -> float:
    """The shortest round length that gives a usual recording a few bins, and none very many."""
    lengths = [recording.seconds for recording in recordings]
    least = max(
        median(lengths) / _USUAL_BINS, max(lengths) / _MOST_BINS, 1 / recordings[0].frame_rate
    )
    return next((length for length in _ROUND_LENGTHS if length >= least), math.ceil(least))


def by_bin(found: Found, labels: list[Hashable], length: float) -> pd.DataFrame:
    if sum(recording.seconds for recording, _ in found) / length * len(labels) > _MOST_ROWS:
        raise ValueError(
            f"bins of {length:g} s would make over {_MOST_ROWS:,} rows: raise bin_length="
        )
    starts = [np.arange(0, recording.seconds, length) for recording, _ in found]
    table = _tally(found, labels, starts)
    table.insert(1, "bin", np.round(table["start"] / length).astype(int) + 1)
    return table


def by_hour(found: Found, labels: list[Hashable]) -> pd.DataFrame | None:
    """For each hour on the clock, of the recordings that have one."""
    timed = [(recording, events) for recording, events in found if recording.start is not None]
    if not timed:
        return None
    starts, clocks = [], []
    for recording, _ in timed:
        assert recording.start is not None
        past = times.seconds_of_day(recording.start) % 3600
        starts.append(np.r_[0, np.arange(3600 - past, recording.seconds, 3600)])
        # A second in, since an edge may fall just short of its hour.
        clocks.append([times.later(recording.start, at + (at > 0)) for at in starts[-1].tolist()])
    table = _tally(timed, labels, starts, keep_empty=True)
    moments = [moment for own in clocks for moment in own for _ in labels]
    table.insert(1, "date", [f"{m:%Y-%m-%d}" if isinstance(m, datetime) else None for m in moments])
    table.insert(2, "hour", [moment.hour for moment in moments])
    return table[table["end"] > table["start"]].drop(columns=["start", "end"])


def summed(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """With a row for each label and each value of the `keys`."""
    sums = table.groupby([*keys, "label"], sort=False)[_SUMS].sum().reset_index()
    return sums.assign(share=sums["total"] / sums["observed"])


def by_group(summary: pd.DataFrame, group: str) -> pd.DataFrame:
    """From a row for each recording and label. `share` pools the time; `mean_share` does not."""
    shares = summary.groupby([group, "label"], sort=False)["share"]
    table = summed(summary, [group])
    table.insert(2, "recordings", shares.count().to_numpy())
    table.insert(4, "mean_bout", table["total"] / table["bouts"].where(table["bouts"] > 0))
    return table.assign(mean_share=shares.mean().to_numpy(), sd_share=shares.std().to_numpy())


def _tally(
    found: Found, labels: list[Hashable], starts: list[Floats], keep_empty: bool = False
) -> pd.DataFrame:
    """A row for each label in each window, which runs from its start to the next.

    A bout counts where it starts, and its time wherever that lies.
    """
    size, rate = len(labels), found[0][0].frame_rate
    parts = []
    for index, ((recording, events), seconds) in enumerate(zip(found, starts, strict=True)):
        edges = np.r_[np.round(seconds * rate).astype(np.intp), recording.n_frames]
        windows = Spans(edges[:-1], edges[1:])
        spans = events.spans
        observed = recording.missing.gaps(Spans.of([(0, recording.n_frames)]), 0)
        places = (np.searchsorted(edges, spans.starts, "right") - 1) * size + spans.codes
        shared = [np.full(len(windows), index), windows.starts, windows.stops]
        parts.append(
            [
                *(np.repeat(values, size) for values in shared),
                np.bincount(places, minlength=len(windows) * size),
                spans.overlaps(observed)[2].frames_by_class(size, windows).ravel(),
                observed.frames_by_class(1, windows).repeat(size),
            ]
        )
    owners, first, stop, bouts, total, seen = map(np.concatenate, zip(*parts, strict=True))
    names = np.array([recording.name for recording, _ in found], object)
    table = pd.DataFrame({"recording": names[owners], "start": first / rate, "end": stop / rate})
    table["label"] = labels * (len(table) // size)
    table = table.assign(bouts=bouts, total=total / rate, observed=seen / rate)
    table["share"] = table["total"] / table["observed"]
    return table if keep_empty else table[stop > first].reset_index(drop=True)
