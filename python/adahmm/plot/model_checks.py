"""How well an HMM fits, and what its covariates do."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from adahmm._data.columns import briefly
from adahmm._support.extras import require
from adahmm.emissions.layout import as_columns
from adahmm.plot.canvas import add_legend, name_ticks, new_figure
from adahmm.plot.colours import PALETTE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from adahmm.models import HMM

_USUAL_COLUMNS, _LAGS, _GRID, _FINER = 4, 30, 100, 6
_DOTS: dict[str, Any] = {"ls": "", "marker": ".", "ms": 2.5, "color": "0.25", "rasterized": True}


def residuals(model: "HMM", X: Any, *, columns: Any = None, lengths: Any = None) -> "Figure":
    """Draw each column's pseudo-residuals in order, against normal quantiles, and by their lag.

    `columns` are names or positions; by default, the first four that are emitted.
    """
    corpus, chosen = model.read(X, lengths), _chosen(model, columns)
    found = model.residuals(corpus)
    table = np.vstack(found).reshape(corpus.n_frames, -1)
    sequences = np.repeat(np.arange(len(corpus)), corpus.lengths)
    figure = new_figure(9, 0.2 + 2.5 * len(chosen))
    for axes, column in zip(figure.subplots(len(chosen), 3, squeeze=False), chosen, strict=True):
        values = table[:, model.emitted_columns.index(column)]
        axes[0].plot(values, **_DOTS)
        for level in -1.96, 0, 1.96:
            axes[0].axhline(level, color=PALETTE[0], lw=0.8, ls="--" if level else "-")
        axes[0].set_xlabel("row")
        axes[0].set_ylabel(f"residual of {_name(column)}", parse_math=False)
        seen = np.sort(values[~np.isnan(values)])
        axes[1].plot(ndtri((np.arange(len(seen)) + 0.5) / len(seen)), seen, **_DOTS)
        axes[1].axline((0, 0), slope=1, color=PALETTE[0], lw=0.8)
        axes[1].set(xlabel="normal quantile", ylabel="sorted residual")
        _draw_correlations(axes[2], (values - seen.mean()) / seen.std(), sequences)
    return figure


def densities(
    model: "HMM", X: Any, *, columns: Any = None, bins: int = 30, lengths: Any = None
) -> "Figure":
    """Draw each column's histogram, under each state's share of its density and their total."""
    corpus, chosen, handles = model.read(X, lengths), _chosen(model, columns), {}
    figure = new_figure(min(4.5 * len(chosen), 12), 3.5)
    for ax, column in zip(figure.subplots(1, len(chosen), squeeze=False)[0], chosen, strict=True):
        coarse, fine = (model.histogram(corpus, column, n) for n in (bins, _FINER * bins))
        total, bars = coarse["observed"].sum(), coarse.index
        drawn = ax.bar(
            bars.mid, coarse["observed"] / total / bars.length, bars.length, color="0.85", ec="w"
        )
        heights = fine.drop(columns="observed").div(total * fine.index.length, axis=0)
        marker = "o" if len(fine) <= bins else ""
        for state, own in heights.items():
            style = {"color": PALETTE[state % len(PALETTE)], "marker": marker, "ms": 3}
            (handles[f"state {state}"],) = ax.plot(fine.index.mid, own, **style)
        (handles["all"],) = ax.plot(fine.index.mid, heights.sum(axis=1), "k--", lw=1)
        # A spike at zero must not squash the rest.
        ax.set_ylim(0, min(ax.get_ylim()[1], 1.5 * max(bar.get_height() for bar in drawn)))
        labels = getattr(model, "categories_", {})
        if isinstance(labels, dict) and column in labels:
            name_ticks(ax.xaxis, labels[column])
        ax.set_xlabel(_name(column), parse_math=False)
        ax.set_ylabel("density")
    add_legend(figure, handles)
    return figure


def curves(
    model: "HMM",
    X: Any,
    covariate: Any,
    *,
    quantities: Any = None,
    at: dict[Any, Any] | None = None,
    level: float = 0.95,
    **options: Any,
) -> "Figure":
    """Draw `HMM.curves` over the range of one `covariate` in `X`, with pointwise bands.

    Args:
        quantities: Names such as "share of time" or "to state 1"; by default, all that change.
        at: Values of other covariates, which are otherwise at their median or commonest label.
        options: Those of `HMM.estimates`.
    """
    grid, has_labels = _grid(X, covariate, at or {})
    table = model.curves(X, grid, level, **options).iloc[:, -5:]
    changes = table["estimate"].groupby(level=[0, 1], sort=False).std() > 1e-12
    names = [name for name in table.index.unique(0) if changes[name].any()]
    chosen = list(as_columns("quantities", quantities)) or names
    if not chosen or not set(chosen) <= set(names):
        raise ValueError(f"the quantities that change with {covariate!r} are {briefly(names, 12)}")
    across = min(len(chosen), 3 if len(chosen) != 4 else 2)
    figure, handles = new_figure(1 + 3.2 * across, 0.5 + 2.7 * -(-len(chosen) // across)), {}
    places = np.arange(len(grid)) if has_labels else grid[covariate].to_numpy()
    for number, name in enumerate(chosen, 1):
        ax = figure.add_subplot(-(-len(chosen) // across), across, number)
        for state, own in table.loc[name].groupby(level=0):
            colour, middle = PALETTE[state % len(PALETTE)], own["estimate"].to_numpy()
            if has_labels:
                ax.vlines(places + 0.05 * state, own["low"], own["high"], color=colour)
                (line,) = ax.plot(places + 0.05 * state, middle, "o", color=colour)
                name_ticks(ax.xaxis, grid[covariate])
            else:
                ax.fill_between(places, own["low"], own["high"], color=colour, alpha=0.2, lw=0)
                (line,) = ax.plot(places, middle, color=colour)
            handles[f"state {state}"] = line
        ax.set_xlabel(_name(covariate), parse_math=False)
        ax.set_ylabel(str(name).replace("to state", "chance of moving to state"), parse_math=False)
        if name == "mean stay":
            ticker = require("matplotlib.ticker", "plot")
            ax.set(yscale="log", ylabel="mean stay (frames)")
            ax.yaxis.set(major_formatter="{x:g}", minor_formatter=ticker.LogFormatter())
    add_legend(figure, handles)
    return figure


def _name(column: Any) -> str:
    return column if isinstance(column, str) else f"column {column}"


def _chosen(model: "HMM", columns: Any) -> list[Any]:
    emitted = model.emitted_columns
    chosen = list(as_columns("columns", columns)) or emitted[:_USUAL_COLUMNS]
    if not set(chosen) <= set(emitted):
        raise ValueError(f"columns must be among those that are emitted, {briefly(emitted)}")
    return chosen


def _draw_correlations(ax: "Axes", values: np.ndarray, sequences: np.ndarray) -> None:
    """Only frames of one sequence make a pair."""
    lags, sums, counts = np.arange(1, min(_LAGS, len(values) - 1) + 1), list[Any](), list[Any]()
    for lag in lags:
        products = (values[lag:] * values[:-lag])[sequences[lag:] == sequences[:-lag]]
        sums.append(np.nansum(products))
        counts.append(np.count_nonzero(~np.isnan(products)) or np.nan)
    reach = 1.96 / np.sqrt(counts)
    ax.fill_between(lags, -reach, reach, color=PALETTE[0], alpha=0.2, lw=0)
    ax.vlines(lags, 0, np.divide(sums, counts), color="0.25")
    ax.set(xlabel="lag", ylabel="autocorrelation")


def _grid(X: Any, covariate: Any, at: dict[Any, Any]) -> tuple[Any, bool]:
    """A data frame in which only the `covariate` changes, and whether that holds labels."""
    import pandas as pd

    parts = X if isinstance(X, list | tuple) or np.ndim(X) == 3 else [X]
    rows = pd.concat(map(pd.DataFrame, parts))
    if absent := [name for name in (covariate, *at) if name not in rows]:
        raise ValueError(f"X has no column {absent[0]!r}: it has {briefly(rows.columns)}")
    numbers = rows.select_dtypes("number")
    usual = {
        name: own.median() if name in numbers else next(iter(own.mode()), None)
        for name, own in rows.items()
    }
    own, has_labels = rows[covariate].dropna(), covariate not in numbers
    values = sorted(own.unique()) if has_labels else np.linspace(own.min(), own.max(), _GRID)
    return pd.DataFrame(usual | at | {covariate: values}), has_labels
