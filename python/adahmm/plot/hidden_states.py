"""A series, with the states that an HMM finds in it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from adahmm._support.extras import require
from adahmm.emissions.layout import Layout, as_columns
from adahmm.plot.canvas import add_legend, name_ticks, new_figure
from adahmm.plot.colours import PALETTE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from adahmm.models import HMM

_USUAL_COLUMNS = 4


def states(model: "HMM", X: Any, *, columns: Any = None, title: str | None = None) -> "Figure":
    """Draw one sequence over the colours of its best path, and each state's probability below.

    `columns` are names or positions; by default, the first four. If `X` has a rising index of
    dates or numbers, that is the time axis.
    """
    table, corpus = model.state_table(X), model.read(X)
    if len(corpus) != 1:
        raise ValueError(f"states draws one sequence, but X has {len(corpus)}")
    table = table[0] if isinstance(table, list) else table
    layout = Layout(corpus.feature_names, corpus.n_features)
    places = layout.find(as_columns("columns", columns)) or range(layout.width)[:_USUAL_COLUMNS]
    categories = model.reader_.categories if model.reader_ else {}
    frames, path = corpus.frames_at(np.arange(len(table))), table.pop("state").to_numpy()
    colours = [PALETTE[state % len(PALETTE)] for state in table.columns]

    heights = [2.4 / len(places) ** 0.5] * len(places) + [0.8]
    figure = new_figure(9, 0.9 + sum(heights))
    axes = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    times = _time_axis(axes[-1], table.index)
    halves = np.diff(times) / 2 if len(times) > 1 else np.array([0.5])
    edges = np.r_[times[0] - halves[0], times + np.append(halves, halves[-1])[: len(times)]]
    cuts = np.flatnonzero(np.diff(path, prepend=-1, append=-1))
    stays = np.column_stack([edges[cuts[:-1]], np.diff(edges[cuts])])
    for ax, place in zip(axes, places, strict=False):
        for state, colour in enumerate(colours):
            style = {"color": colour, "alpha": 0.3, "lw": 0, "transform": ax.get_xaxis_transform()}
            ax.broken_barh(stays[path[cuts[:-1]] == state], (0, 1), **style)
        ax.plot(times, frames[:, place], ".k" if place in categories else "-k", lw=0.6, ms=2)
        if place in categories:
            name_ticks(ax.yaxis, categories[place])
        name = layout.name(place) if layout.names or layout.width > 1 else getattr(X, "name", None)
        ax.set_ylabel("" if name is None else str(name), parse_math=False)
    chances = np.vstack([table, table.iloc[-1:]]).T
    bands = axes[-1].stackplot(edges, chances, colors=colours, step="post", lw=0)
    axes[-1].set(xlim=edges[[0, -1]], ylim=(0, 1), yticks=[0, 1], ylabel="probability")
    axes[0].set_title(title or "", parse_math=False)
    add_legend(figure, {f"state {state}": band for state, band in enumerate(bands)})
    return figure


def _time_axis(ax: "Axes", index: Any) -> np.ndarray:
    """Label the axis, and return each frame's place on it."""
    index = index.to_timestamp() if hasattr(index, "to_timestamp") else index
    kind = index.dtype.kind
    if kind not in "Miuf" or not (index.is_monotonic_increasing and index.is_unique):
        ax.set_xlabel("frames")
        return np.arange(len(index), dtype=float)
    ax.set_xlabel(str(index.name or ""), parse_math=False)
    if kind != "M":
        return index.to_numpy(float)
    dates = require("matplotlib.dates", "plot")
    ax.xaxis_date()
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))
    return dates.date2num(index.tz_localize(None))
