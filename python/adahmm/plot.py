"""Figures of segmentations and learning curves. They need the `plot` extra."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from adahmm._data.labels import LabelCodes, holds_events, read_spans
from adahmm._support.extras import require
from adahmm._support.types import Spans

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from adahmm.events import LearningCurve

__all__ = ["learning_curves", "timeline"]


def timeline(
    predicted: Any,
    truth: Any = None,
    *,
    confidence: Any = None,
    frame_rate: float | None = None,
    title: str | None = None,
) -> "Figure":
    """Draw one recording's true and predicted events above the confidence in the prediction.

    `predicted` and `truth` are lists of `Event`s or one label per frame. `confidence` is a value
    per frame, or the (frames, classes) result of `predict_proba`; by default the events' own
    confidences are drawn. With `frame_rate`, time is in seconds.
    """
    if frame_rate is not None and not frame_rate > 0:
        raise ValueError(f"frame_rate must be positive, got {frame_rate!r}")
    rate = frame_rate or 1
    codes = LabelCodes()
    rows = {"predicted": read_spans(predicted, codes, "predicted")}
    if truth is not None:
        rows["truth"] = read_spans(truth, codes, "truth")
    steps = _confidence_steps(predicted, confidence)
    heights = [0.45 * len(rows)] + [0.7] * bool(steps)

    figure = _new_figure(9, 1.3 + sum(heights))
    axes = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    handles, names = _draw_events(axes[0], rows, codes.labels, rate)
    if steps:
        for edges, values in steps:
            axes[1].stairs(values, edges / rate, fill=True, color="0.6")
        axes[1].set(ylim=(0, 1.05), yticks=[0, 1])
        axes[1].set_ylabel("confidence", rotation=0, ha="right", va="center")
    axes[0].set_title(title or "", parse_math=False)
    axes[-1].set_xlabel("seconds" if frame_rate else "frames")
    axes[-1].set_xlim(0, max(spans[:, 1].max(initial=1) for spans in rows.values()) / rate)
    place: dict[str, Any] = {
        "loc": "outside lower center",
        "ncols": min(6, len(names)) or 1,
        "frameon": False,
    }
    # Set afterwards, or matplotlib would hide a name that starts with _ and typeset one with $.
    legend = figure.legend(handles, ["label"] * len(names), **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
    return figure


def learning_curves(panels: Mapping[str, Mapping[str, "LearningCurve"]]) -> "Figure":
    """Draw the action error rate against the amount of labels: {title: {legend: curve}}."""
    figure = _new_figure(4 * len(panels), 3.4)
    axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for ax, (title, curves) in zip(axes, panels.items(), strict=True):
        for name, curve in curves.items():
            ax.plot(curve.n_frames, 100 * curve.action_error_rate, marker=".", label=name)
        ax.set(title=title, xlabel="labelled frames")
        ax.grid(alpha=0.3)
        ax.legend()
    axes[0].set(ylabel="action error rate (%)", ylim=(0, None))
    return figure


def _new_figure(width: float, height: float) -> "Figure":
    pyplot = require("matplotlib.pyplot", "plot")
    return pyplot.figure(figsize=(width, height), layout="constrained")


def _draw_events(
    ax: "Axes", rows: dict[str, Spans], labels: list[Hashable], rate: float
) -> tuple[list[Any], list[str]]:
    """Returns the legend's handles and texts."""
    pairs = require("matplotlib", "plot").colormaps["tab20"].colors
    palette = pairs[::2] + pairs[1::2]  # the ten strong colours first
    ordered = sorted(range(len(labels)), key=lambda i: (isinstance(labels[i], str), labels[i]))
    thin = max(spans[:, 1].max(initial=1) for spans in rows.values()) / 300
    handles = {}
    for rank, code in enumerate(ordered):
        colour, hatch = palette[rank % len(palette)], "//" * (rank // len(palette))
        for height, spans in enumerate(rows.values()):
            starts, stops, _ = spans[spans[:, 2] == code].T
            bars, is_thin = np.column_stack([starts, stops - starts]) / rate, stops - starts < thin
            style = {"facecolor": colour, "edgecolor": "white", "linewidth": 0.5, "hatch": hatch}
            handles[code] = ax.broken_barh(bars[~is_thin], (height - 0.4, 0.8), **style)
            # A white edge would hide an event that is narrower than a few pixels.
            ax.broken_barh(bars[is_thin], (height - 0.4, 0.8), color=colour, linewidth=1, zorder=2)
    ax.set_yticks(range(len(rows)), list(rows))
    return list(handles.values()), [str(labels[code]) for code in handles]


def _confidence_steps(predicted: Any, confidence: Any) -> list[tuple[Any, Any]]:
    """Step functions, each as its edges in frames and its values."""
    if confidence is None:
        events = predicted if predicted is not None and holds_events(predicted) else []
        rated = [event for event in events if event.confidence is not None]
        return [(np.array([e.start, e.stop]), [e.confidence]) for e in rated]
    values = np.asarray(confidence, dtype=float)
    if values.ndim not in (1, 2):
        raise ValueError(f"confidence must have one row per frame, got shape {values.shape}")
    return [(np.arange(len(values) + 1), values.max(axis=1) if values.ndim == 2 else values)]
