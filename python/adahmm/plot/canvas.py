"""Figures, and text on them that is drawn as it is written."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from adahmm._support.extras import require

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> "Figure":
    pyplot = require("matplotlib.pyplot", "plot")
    return pyplot.figure(figsize=(width, height), layout="constrained")


def name_ticks(axis: "Axis", names: Iterable[Any], **style: Any) -> None:
    """Put the names at 0, 1, 2..."""
    texts = [str(name) for name in names]
    axis.set_ticks(range(len(texts)), texts, parse_math=False, **style)


def add_legend(figure: "Figure", handles: Mapping[Any, Any]) -> None:
    """Below the figure, from {name: artist}."""
    longest = max((len(str(name)) for name in handles), default=0)
    fitting = int(figure.get_figwidth() / (0.7 + 0.08 * longest))
    place: dict[str, Any] = {"loc": "outside lower center", "ncols": max(1, fitting)}
    # Set afterwards, or matplotlib would hide a name that starts with _ and typeset one with $.
    legend = figure.legend(handles.values(), ["label"] * len(handles), frameon=False, **place)
    for text, name in zip(legend.get_texts(), handles, strict=True):
        text.set(text=str(name), parse_math=False)
