"""A fitted model as a table to read, with a column for each state."""

from collections.abc import Mapping

import numpy as np

from adahmm.emissions.base import Emission, Parameters
from adahmm.emissions.by_column import ByColumn
from adahmm.emissions.gaussian import Gaussian
from adahmm.emissions.layout import Layout, Places
from adahmm.emissions.regression import Regression

_MOST_ROWS, _MOST_STATES = 60, 12


class Summary(str):
    """Text that a prompt or a notebook shows as it is, without quotes."""

    def __repr__(self) -> str:
        return str.__str__(self)


def describe(lines: list[str], rows: Mapping[str, np.ndarray]) -> Summary:
    import pandas as pd

    table = pd.DataFrame(rows).T.add_prefix("state ")
    text = table.to_string(max_rows=_MOST_ROWS, max_cols=_MOST_STATES, float_format=_number)
    return Summary("\n".join([*lines, "", text]))


def _number(value: float) -> str:
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def parameter_rows(family: Emission, p: Parameters, layout: Layout) -> dict[str, np.ndarray]:
    """Named (states,) rows: a Gaussian's means and deviations, or another family's parameters."""
    if isinstance(family, ByColumn):
        members = (parameter_rows(member, own, layout) for member, own in family.members(p))
        return {name: row for rows in members for name, row in rows.items()}
    places = family.own_places
    columns = _names(places, layout)
    rows: dict[str, np.ndarray] = {}
    if isinstance(family, Gaussian):
        pairs = zip(columns, family.expected(p).T, np.sqrt(family.variances(p)).T, strict=True)
        for column, means, deviations in pairs:
            rows |= {f"{column}: mean": means, f"{column}: deviation": deviations}
        return rows
    size = len(p[family.leading[0]])
    for name, value in p.items():
        value = np.broadcast_to(value, (size, *value.shape)) if name in family.tied else value
        if family.domains[name] in ("probabilities", "fraction"):
            value = value.round(6)  # What training kept just possible is 0 to a reader.
        has_columns = value.ndim > 1 and value.shape[1] == len(places)
        for at in np.ndindex(value.shape[1:]):
            which, rest = (at[0], at[1:]) if has_columns else (0, at)
            owner = columns[which] if has_columns else ", ".join(columns)
            labels = layout.categories.get(places[which], ())
            if rest and family.reads_labels and rest[-1] < len(labels):
                rest = (labels[rest[-1]],)
            if isinstance(family, Regression) and name == "coefficients":
                rest = (_input_names(family, layout)[rest[-1]],)
            inner = f"[{', '.join(map(str, rest))}]" if rest else ""
            rows[f"{owner}: {name}{inner}"] = value[(slice(None), *at)]
    return rows


def _names(places: Places, layout: Layout) -> list[str]:
    return [layout.names[place] if layout.names else f"x{place}" for place in places]


def _input_names(family: Regression, layout: Layout) -> list[str]:
    own = _names(family.own_places, layout)
    lagged = [f"{column}, lag {lag}" for lag in range(1, family.lags + 1) for column in own]
    return lagged + _names(layout.find(family.inputs), layout)
