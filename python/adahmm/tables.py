"""Events as data frames, for many recordings at once.

`events` is one recording, a list of them, or a dict of them by name. A recording is a list of
`Event`s or one label per frame. Times are in seconds with a `frame_rate`, and otherwise in frames.
"""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from adahmm._data.labels import label_order
from adahmm._data.segmentations import Segmentations, read_segmentations
from adahmm._data.spans import Spans
from adahmm._support.checks import check_frame_rate

__all__ = ["bouts", "event_table", "time_budgets", "transitions"]


def event_table(
    events: Any, frame_rate: float | None = None, *, background: Hashable = None
) -> pd.DataFrame:
    """A row for each event but the `background`.

    The columns are `recording`, `start`, `end`, `label`, `confidence` and `duration`.
    """
    found = read_segmentations(events, "events")
    table = _rows(found, frame_rate, background)
    return table.astype({name: table[name].cat.categories.dtype for name in ("recording", "label")})


def bouts(
    events: Any,
    frame_rate: float | None = None,
    *,
    background: Hashable = None,
    n_frames: Any = None,
    missing: Any = None,
) -> pd.DataFrame:
    """A row for each `recording` and `label`, even one that the recording lacks.

    The columns are the number of `bouts`; their `total` duration and its `share` of the recording;
    their `mean`, `median`, `shortest` and `longest` durations; and the `latency` to the first.
    A recording ends with its last event, unless `n_frames` has its length. `missing` has a list of
    (start, stop) frames for each recording, in which nothing was observed: `total` and `share`
    then count only the rest.
    """
    found = read_segmentations(events, "events", n_frames)
    rows, rate = _rows(found, frame_rate, None), check_frame_rate(frame_rate)
    gaps = _read_missing(missing, found)
    lost = [gap.frames_by_class(1, own)[:, 0] for gap, own in zip(gaps, found.spans, strict=True)]
    rows["seen"] = rows["duration"] - np.concatenate(lost) / rate
    if background in rows["label"].cat.categories:
        rows["label"] = rows["label"].cat.remove_categories([background])
    groups = rows.groupby(["recording", "label"], observed=False)
    table = groups["duration"].agg(
        bouts="size", mean="mean", median="median", shortest="min", longest="max"
    )
    observed = np.subtract(found.lengths, [gap.lengths.sum() for gap in gaps]) / rate
    table.insert(1, "total", groups["seen"].sum())
    table.insert(2, "share", table["total"] / observed[table.index.codes[0]])
    return table.assign(latency=groups["start"].min()).reset_index()


def time_budgets(
    events: Any,
    frame_rate: float | None = None,
    *,
    share: bool = False,
    n_frames: Any = None,
    missing: Any = None,
) -> pd.DataFrame:
    """The time that each recording (rows) spends in each label (columns), or its `share`."""
    table = bouts(events, frame_rate, n_frames=n_frames, missing=missing)
    return table.pivot(index="recording", columns="label", values="share" if share else "total")


def transitions(
    events: Any, *, background: Hashable = None, by_recording: bool = False, share: bool = False
) -> pd.DataFrame:
    """How often each label (rows) is followed by each (columns) in the same recording.

    Gaps and the `background` are passed over. With `share`, each row that has any sums to 1.
    """
    rows = _rows(read_segmentations(events, "events"), None, background)
    rows["to"] = rows.groupby("recording", observed=False)["label"].shift(-1)
    keys = ["recording"] * by_recording + ["from", "to"]
    pairs = rows.rename(columns={"label": "from"}).groupby(keys, observed=False)
    counts = pairs.size().unstack()
    return counts.div(counts.sum(axis=1), axis=0) if share else counts


def _read_missing(missing: Any, found: Segmentations) -> list[Spans]:
    if isinstance(missing, Mapping):
        missing = [missing.get(name, ()) for name in found.names]
    missing = [()] * len(found.names) if missing is None else missing
    if len(missing) != len(found.names) or any(len(own) and np.ndim(own) != 2 for own in missing):
        raise ValueError(
            f"missing must have a list of (start, stop) for each of {len(found.names)} recordings"
        )
    pairs = zip(missing, found.lengths, strict=True)
    return [Spans.of(np.clip(own, 0, length)).merged().with_codes(0) for own, length in pairs]


def _rows(found: Segmentations, frame_rate: float | None, background: Hashable) -> pd.DataFrame:
    """With categorical names, which keep their order and any that have no event."""
    events = Spans.concatenate(found.spans)
    times: np.ndarray = np.stack([events.starts, events.stops, events.lengths])
    if frame_rate is not None:
        times = times / check_frame_rate(frame_rate)
    recordings = np.repeat(np.arange(len(found.names)), [len(spans) for spans in found.spans])
    kept = [found.labels[i] for i in label_order(found.labels) if found.labels[i] != background]
    names = pd.Index(found.names, tupleize_cols=False)
    table = pd.DataFrame(
        {
            "recording": pd.Categorical.from_codes(recordings, names),
            "start": times[0],
            "end": times[1],
            "label": pd.Categorical.from_codes(events.codes, found.labels).set_categories(kept),
            "confidence": np.concatenate(found.confidences),
            "duration": times[2],
        }
    )
    return table.dropna(subset="label", ignore_index=True)
