"""A fitted model as a table to read, with a column for each state."""

import numpy as np

from adahmm.emissions.base import Emission, Parameters, emitted_places
from adahmm.emissions.by_column import ByColumn
from adahmm.emissions.gaussian import Gaussian
from adahmm.emissions.layout import Layout, Places
from adahmm.emissions.regression import Regression
from adahmm.models.model import Model
from adahmm.models.queries import dwell_times, stationary_distribution

_MOST_ROWS, _MOST_STATES = 60, 12


class Summary(str):
    """Text that a prompt or a notebook shows as it is, without quotes."""

    def __repr__(self) -> str:
        return str.__str__(self)


def summarise(model: Model, layout: Layout, heading: list[str]) -> Summary:
    import pandas as pd

    p, covariates, lines = model.parameters, model.chain.covariates, list(heading)
    rows = {"share of time": stationary_distribution(model).round(6)}
    rows |= {"mean stay": dwell_times(model), **_parameter_rows(model.emission, p, layout)}
    rows |= {f"to state {to}": own for to, own in enumerate(model.chain.typical(p).T.round(6))}
    for at, column in enumerate(covariates):
        name = column if isinstance(column, str) else f"x{column}"
        slopes = p["transition_slopes"][..., at]
        rows |= {f"to state {to}: slope on {name}": own for to, own in enumerate(slopes.T)}
    if covariates:
        lines.append(f"The chain is shown at the centres of {list(covariates)}.")
        lines.append("A slope is the log odds of that move, against staying, for each unit.")
    if narrow := np.flatnonzero(model.emission.collapsed(p)).tolist():
        lines.append(f"States {narrow} are on the variance floor: they may have collapsed.")
    table = pd.DataFrame(rows).T.add_prefix("state ")
    text = table.to_string(max_rows=_MOST_ROWS, max_cols=_MOST_STATES, float_format=_number)
    return Summary("\n".join([*lines, "", text]))


def _number(value: float) -> str:
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def _parameter_rows(family: Emission, p: Parameters, layout: Layout) -> dict[str, np.ndarray]:
    """Named (states,) rows: a Gaussian's means and deviations, or another family's parameters."""
    if isinstance(family, ByColumn):
        members = (_parameter_rows(member, own, layout) for member, own in family.split(p))
        return {name: row for rows in members for name, row in rows.items()}
    places = emitted_places(family)
    columns = _names(places, layout)
    rows: dict[str, np.ndarray] = {}
    if isinstance(family, Gaussian):
        means, variances = family.moments(p)
        for column, mean, variance in zip(columns, means.T, variances.T, strict=True):
            rows |= {f"{column}: mean": mean, f"{column}: deviation": np.sqrt(variance)}
        return rows
    size = len(p[family.leading[0]])
    for name, domain in family.domains.items():
        value = np.broadcast_to(p[name], (size, *p[name].shape)) if name in family.tied else p[name]
        if domain in ("probabilities", "fraction"):
            value = value.round(6)  # What training kept just possible is 0 to a reader.
        has_columns = value.ndim > 1 and value.shape[1] == len(places)
        for at in np.ndindex(value.shape[1:]):
            which, rest = (at[0], at[1:]) if has_columns else (0, at)
            owner = columns[which] if has_columns else ", ".join(columns)
            labels = layout.categories.get(places[which], ())
            if rest and family.reads.categories and rest[-1] < len(labels):
                rest = (labels[rest[-1]],)
            if isinstance(family, Regression) and name == "coefficients":
                rest = (_input_names(family, layout)[rest[-1]],)
            inner = f"[{', '.join(map(str, rest))}]" if rest else ""
            rows[f"{owner}: {name}{inner}"] = value[(slice(None), *at)]
    return rows


def _names(places: Places, layout: Layout) -> list[str]:
    return [layout.names[place] if layout.names else f"x{place}" for place in places]


def _input_names(family: Regression, layout: Layout) -> list[str]:
    own = _names(emitted_places(family), layout)
    lagged = [f"{column}, lag {lag}" for lag in range(1, family.lags + 1) for column in own]
    return lagged + _names(layout.find(family.regressors), layout)
