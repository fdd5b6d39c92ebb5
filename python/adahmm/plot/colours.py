"""A colour for each label, the same in every figure and in the report."""

from collections.abc import Hashable, Sequence

from adahmm._data.labels import label_order

# Tableau's twenty without its two greys, the strong ones first: grey is the background's.
PALETTE = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b"),
    *("#e377c2", "#bcbd22", "#17becf", "#aec7e8", "#ffbb78", "#98df8a"),
    *("#ff9896", "#c5b0d5", "#c49c94", "#f7b6d2", "#dbdb8d", "#9edae5"),
)
QUIET = "#e9e9e9"


def label_colours(labels: Sequence[Hashable], background: Hashable) -> dict[Hashable, str]:
    """In the order of a legend: sorted, with the background last. Past the palette they repeat."""
    events = [labels[i] for i in label_order(labels) if labels[i] != background]
    colours = {label: PALETTE[rank % len(PALETTE)] for rank, label in enumerate(events)}
    return colours | ({background: QUIET} if background in labels else {})
