"""Figures of how good a recogniser is."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from adahmm.plot.canvas import name_ticks, new_figure
from adahmm.plot.colours import PALETTE

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from adahmm.events import LearningCurve
    from adahmm.metrics import Reliability


def confusions(table: "DataFrame", *, title: str | None = None) -> "Figure":
    """Draw a table of true (rows) and predicted classes, with each row in percent."""
    percent = 100 * table.div(table.sum(axis=1), axis=0).fillna(0).to_numpy(float)
    figure = new_figure(*(2.2 + 0.36 * np.array(percent.shape[::-1])))
    ax = figure.subplots()
    ax.imshow(percent, cmap="Blues", vmin=0, vmax=100)
    for row, column in np.argwhere(percent > 0.5):
        value = percent[row, column]
        colour = "white" if value > 55 else "black"
        ax.text(column, row, f"{value:.0f}", color=colour, size="small", ha="center", va="center")
    name_ticks(ax.xaxis, table.columns, rotation=45, ha="right", rotation_mode="anchor")
    name_ticks(ax.yaxis, table.index)
    ax.set(xlabel="predicted (% of the row)", ylabel="true")
    ax.set_title(title or "", parse_math=False)
    return figure


def reliability(curve: "Reliability", *, title: str | None = None) -> "Figure":
    """Draw the result of `metrics.reliability`, above the number of predictions in each bin."""
    figure = new_figure(4, 4.8)
    ax, below = figure.subplots(2, sharex=True, height_ratios=[4, 1])
    is_used = curve.counts > 0
    ax.plot([0, 1], [0, 1], color="0.7", linestyle="--", linewidth=1)
    ax.plot(curve.confidence[is_used], curve.accuracy[is_used], "o-", color=PALETTE[0])
    ax.text(0.02, 0.98, f"calibration error {100 * curve.error:.1f} points", va="top")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), ylabel="share that is right")
    ax.set_title(title or "", parse_math=False)
    edges = np.linspace(0, 1, len(curve.counts) + 1)
    below.stairs(curve.counts, edges, fill=True, color="0.6")
    below.set(xlabel="confidence", ylabel="predictions")
    return figure


def learning_curves(panels: Mapping[str, Mapping[str, "LearningCurve"]]) -> "Figure":
    """Draw the action error rate against the amount of labels: {title: {legend: curve}}."""
    figure = new_figure(4 * len(panels), 3.4)
    axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for ax, (title, curves) in zip(axes, panels.items(), strict=True):
        for name, curve in curves.items():
            ax.plot(curve.n_frames, 100 * curve.action_error_rate, marker=".", label=name)
        ax.set(title=title, xlabel="labelled frames")
        ax.grid(alpha=0.3)
        ax.legend()
    axes[0].set(ylabel="action error rate (%)", ylim=(0, None))
    return figure
