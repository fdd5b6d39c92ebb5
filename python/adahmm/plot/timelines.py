"""Figures of events along time."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from adahmm._data.labels import label_order
from adahmm._data.segmentations import Segmentations, read_segmentations
from adahmm._data.spans import Spans
from adahmm._support.checks import as_floats, check_frame_rate
from adahmm._support.extras import require
from adahmm._support.types import Floats
from adahmm.plot.canvas import add_legend, name_ticks, new_figure
from adahmm.plot.colours import PALETTE, label_colours
from adahmm.plot.signals import MOST_LINES, as_image, as_lines

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTH = 9
_MOST_COLUMNS = 3000
_MOST_NAMED_ROWS = 60


def timeline(
    predicted: Any,
    truth: Any = None,
    *,
    confidence: Any = None,
    frame_rate: float | None = None,
    title: str | None = None,
    signal: Any = None,
    spectrogram: Any = None,
    zoom: tuple[float, float] | None = None,
    background: Hashable = None,
) -> "Figure":
    """Draw one recording's true and predicted events above the confidence and the signal.

    Args:
        predicted, truth: Lists of `Event`s, or one label per frame. If events overlap, each
            class gets a lane.
        confidence: A value per frame, or the (frames, classes) result of `predict_proba`. By
            default the events' own confidences are drawn.
        frame_rate: With it, time is in seconds.
        signal: (frames, features), each on its own scale: a few as lines, and more as an image.
        spectrogram: (frames, bands), from low to high, on one scale.
        zoom: The (start, end) to show, in the unit of the time axis.
        background: The label to draw in pale grey.
    """
    rate = check_frame_rate(frame_rate)
    given = {"predicted": predicted} | ({} if truth is None else {"truth": truth})
    rows = read_segmentations(given, "labels")
    steps = _confidence_steps(rows, confidence, background)
    panels = {
        name: _as_frames(values, name)
        for name, values in (("signal", signal), ("spectrogram", spectrogram))
        if values is not None
    }
    start, stop = _window(zoom, rate, max(*rows.lengths, *map(len, panels.values()), 1))
    heights = (
        [max(0.45, 0.12 * _n_lanes(rows)) * len(given)] + [0.7] * bool(steps) + [1.7] * len(panels)
    )

    figure = new_figure(_WIDTH, 1.3 + sum(heights))
    axes = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    _draw_events(axes[0], rows, background, (start, stop), rate)
    name_ticks(axes[0].yaxis, given)
    if steps:
        edges, values = steps
        axes[1].stairs(values, edges / rate, fill=True, color="0.6")
        axes[1].set(ylim=(0, 1.05), yticks=[0, 1])
        _name_panel(axes[1], "confidence")
    for ax, (name, values) in zip(axes[1 + bool(steps) :], panels.items(), strict=True):
        columns = getattr(signal, "columns", range(values.shape[1]))
        _draw_signal(ax, values[start:stop], start, rate, name, columns)
    _finish(figure, title, frame_rate, zoom or (start / rate, stop / rate))
    return figure


def ethogram(
    events: Any,
    *,
    frame_rate: float | None = None,
    title: str | None = None,
    zoom: tuple[float, float] | None = None,
    background: Hashable = None,
) -> "Figure":
    """Draw a list of recordings, or a dict of them by name, with a row for each.

    The other arguments are those of `timeline`.
    """
    rate, rows = check_frame_rate(frame_rate), read_segmentations(events, "events")
    start, stop = _window(zoom, rate, max(*rows.lengths, 1))
    figure = new_figure(
        _WIDTH, 1.4 + 0.25 * min(len(rows.names) * max(1, _n_lanes(rows) / 3), _MOST_NAMED_ROWS)
    )
    ax = figure.subplots()
    _draw_events(ax, rows, background, (start, stop), rate)
    if len(rows.names) <= _MOST_NAMED_ROWS:
        name_ticks(ax.yaxis, rows.names)
    ax.set(ylim=(len(rows.names) - 0.4, -0.6), ylabel="recording")
    _finish(figure, title, frame_rate, zoom or (start / rate, stop / rate))
    return figure


def _finish(
    figure: "Figure", title: str | None, frame_rate: float | None, limits: tuple[float, float]
) -> None:
    figure.axes[0].set_title(title or "", parse_math=False)
    figure.axes[-1].set(xlabel="seconds" if frame_rate else "frames", xlim=limits)


def _n_lanes(rows: Segmentations) -> int:
    return len(rows.labels) if rows.overlap else 1


def _name_panel(ax: "Axes", name: str) -> None:
    ax.set_ylabel(name, rotation=0, ha="right", va="center")


def _window(zoom: tuple[float, float] | None, rate: float, n_frames: int) -> tuple[int, int]:
    """The frames in view."""
    if zoom is None:
        return 0, n_frames
    times = as_floats("zoom", zoom)
    if times.shape != (2,) or not 0 <= times[0] < min(times[1], n_frames / rate):
        raise ValueError(f"zoom must be a (start, end) within 0 to {n_frames / rate:g}, not {zoom}")
    return int(times[0] * rate), int(min(np.ceil(times[1] * rate), n_frames))


def _as_frames(values: Any, name: str) -> Floats:
    frames = np.asarray(values, dtype=float)
    if frames.ndim not in (1, 2) or frames.size == 0:
        raise ValueError(f"{name} must have one row per frame, got shape {frames.shape}")
    return frames.reshape(len(frames), -1)


def _draw_events(
    ax: "Axes", rows: Segmentations, background: Hashable, window: tuple[int, int], rate: float
) -> None:
    """A row of boxes for each recording, and the legend."""
    collections = require("matplotlib.collections", "plot")
    heights = np.repeat(np.arange(len(rows.spans)), [len(spans) for spans in rows.spans])
    events = Spans.concatenate(rows.spans)
    starts, stops = events.starts, events.stops
    corners_x = np.column_stack([starts, starts, stops, stops]) / rate
    # Events that overlap share out their row, with a lane for each class.
    lanes = np.argsort(label_order(rows.labels))[events.codes] * rows.overlap
    corners_y = (lanes[:, None] + [0, 1, 1, 0]) / _n_lanes(rows) * 0.8 - 0.4
    boxes = np.stack([corners_x, heights[:, None] + corners_y], axis=2)
    in_view = (stops > window[0]) & (starts < window[1])
    is_thin = stops - starts < (window[1] - window[0]) / 300
    handles = {}
    for rank, (label, colour) in enumerate(label_colours(rows.labels, background).items()):
        chosen = in_view & (events.codes == rows.labels.index(label))
        # A white edge would hide an event that is narrower than a few pixels.
        outlined = chosen & is_thin & (label != background)
        hatch = "" if label == background else "//" * (rank // len(PALETTE))
        style = {"facecolor": colour, "edgecolor": "white", "linewidth": 0.5, "hatch": hatch}
        handles[label] = collections.PolyCollection(boxes[chosen & ~outlined], **style)
        thin = collections.PolyCollection(boxes[outlined], color=colour, linewidth=0.6, zorder=2)
        ax.add_collection(handles[label])
        ax.add_collection(thin)
    ax.set_ylim(-0.5, len(rows.spans) - 0.5)
    add_legend(cast("Figure", ax.figure), handles)


def _draw_signal(
    ax: "Axes", values: Floats, start: int, rate: float, name: str, columns: Any
) -> None:
    if len(values) == 0:
        return
    if name == "signal" and values.shape[1] <= MOST_LINES:
        times, lines = as_lines(values, _MOST_COLUMNS)
        lanes = np.arange(values.shape[1]) + 0.45 - 0.9 * lines
        ax.plot((start + times) / rate, lanes, color="0.25", linewidth=0.6)
        ax.set_ylim(values.shape[1] - 0.5, -0.5)
        name_ticks(ax.yaxis, columns)
    else:
        image = as_image(values, _MOST_COLUMNS, same_scale=name == "spectrogram")
        extent = (start / rate, (start + len(values)) / rate, -0.5, len(image) - 0.5)
        ax.imshow(image, "gray_r", vmin=0, vmax=1, aspect="auto", origin="lower", extent=extent)
        _name_panel(ax, "band" if name == "spectrogram" else "feature")


def _confidence_steps(
    rows: Segmentations, confidence: Any, background: Hashable
) -> tuple[Floats, Floats] | None:
    """A step function, as its edges in frames and its values. The background has none."""
    if confidence is not None:
        values = _as_frames(confidence, "confidence").max(axis=1)
        return np.arange(len(values) + 1.0), values
    spans, values = rows.spans[0], rows.confidences[0]
    if np.isnan(values).all() or rows.overlap:
        return None
    is_event = np.array([label != background for label in rows.labels])[spans.codes]
    edges = np.unique(spans.edges)
    steps = np.zeros(len(edges) - 1)
    steps[np.searchsorted(edges, spans.starts)] = np.nan_to_num(values) * is_event
    return edges.astype(float), steps
