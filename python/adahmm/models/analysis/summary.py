"""A fitted model as named quantities, and those as tables to read."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from adahmm._data.sequences import Sequences
from adahmm.emissions.base import Emission, Parameters, emitted_places
from adahmm.emissions.by_column import ByColumn
from adahmm.emissions.gaussian import Gaussian
from adahmm.emissions.layout import Layout, Places
from adahmm.emissions.linear import Linear
from adahmm.emissions.regression import Regression
from adahmm.models.analysis.uncertainty import Estimate, Quantities
from adahmm.models.chains.plain import long_run_shares, mean_stays
from adahmm.models.likelihood.coordinates import Range
from adahmm.models.model import Model
from adahmm.models.queries import stationary_distribution, trained_moves
from adahmm.models.reading import covariate_frames

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS, _MOST_STATES = 60, 12
_COLUMNS = ("estimate", "standard_error", "low", "high", "note")
Rows = dict[str, tuple[np.ndarray, Range]]


class Summary(str):
    """Text that a prompt or a notebook shows as it is, without quotes."""

    def __repr__(self) -> str:
        return str.__str__(self)


def parameters(model: Model) -> Quantities:
    p, domains = model.parameters, model.domains
    return {n: (p[n], "probabilities" if n == "duration_probs" else domains[n]) for n in domains}


def rows(layout: Layout, counts: np.ndarray | None, model: Model) -> Rows:
    """(states,) values. `counts` are the transitions in the training data, if known."""
    p, moves = model.parameters, trained_moves(model, counts)
    found: Rows = {"class size": (p["startprob"], "fraction")}
    if has_moves := counts is None or counts.any():
        found = {"share of time": (stationary_distribution(model, counts), "fraction")}
        found["mean stay"] = mean_stays(moves), "at least 1"
    found |= _emission_rows(model.emission, p, layout)
    if has_moves:
        typical = model.chain.typical(p).T
        found |= {f"to state {to}": (own, "fraction") for to, own in enumerate(typical)}
    for at, name in enumerate(column_names(layout.find(model.chain.covariates), layout)):
        for to, own in enumerate(p["transition_slopes"][..., at].T):
            found[f"to state {to}: slope on {name}"] = own, "real"
    if model.first_state:
        found |= {"first state": (p["startprob"], "fraction")} if has_moves else {}
        for name, own in zip(
            column_names(model.first_state.places, layout), p["start_slopes"].T, strict=True
        ):
            found[f"first state: slope on {name}"] = own, "real"
    return found


def grid(model: Model, layout: Layout, covariates: Any) -> np.ndarray:
    """(rows, features) frames that hold the `covariates`."""
    if not model.covariates and not model.emission.reads.inputs:
        raise ValueError("this model has no transitions_on, start_on or regressors, so no curves")
    return covariate_frames(model, layout, covariates, None)


def curves(layout: Layout, frames: np.ndarray, model: Model) -> Rows:
    """(rows, states) values."""
    p, found = model.parameters, Rows()
    if model.chain.covariates and (moves := model.chain.moves_into(p, frames)) is not None:
        found["share of time"] = p["startprob"] @ long_run_shares(moves), "fraction"
        found["mean stay"] = mean_stays(moves), "at least 1"
        found |= {f"to state {to}": (moves[..., to], "fraction") for to in range(moves.shape[1])}
    if first := model.first_state:
        found["first state"] = first.chances(p, frames[:, first.places]), "fraction"
    part = Sequences([frames], np.array([len(frames)]))
    for family, own in _members(model.emission, p):
        if family.reads.inputs and not family.reads.lags:
            domain: Range = "real" if isinstance(family, Regression) else "positive"
            names = column_names(emitted_places(family), layout)
            for name, marginal in zip(names, family.marginals(own, part), strict=True):
                found[f"{name}: mean"] = marginal.mean, domain
    if not found:
        raise ValueError("a mean that depends on lags has no curve: see its coefficients")
    return found


def as_table(found: Mapping[str, Estimate], covariates: Any = None) -> "pd.DataFrame":
    """By quantity and state and then, for curves, with a row for each of the `covariates`."""
    import pandas as pd

    by_field = zip(_COLUMNS, zip(*found.values(), strict=True), strict=True)
    columns = {name: np.concatenate([a.T.ravel() for a in arrays]) for name, arrays in by_field}
    shape = next(iter(found.values())).value.T.shape
    index = pd.MultiIndex.from_product([list(found), *map(range, shape)])
    table = pd.DataFrame(columns, index=index.droplevel([2] if len(shape) > 1 else []))
    if covariates is not None:
        given = pd.DataFrame(covariates).iloc[index.get_level_values(2)]
        table = pd.concat(
            [given.reset_index(drop=True), table.reset_index(drop=True)], axis=1
        ).set_axis(table.index)
    return table.rename_axis(["quantity", "state"])


def by_state(model: Model, found: Rows, heading: list[str]) -> Summary:
    import pandas as pd

    table = pd.DataFrame({name: _as_read(*row) for name, row in found.items()})
    text = table.T.add_prefix("state ").to_string(
        max_rows=_MOST_ROWS, max_cols=_MOST_STATES, float_format=_number
    )
    return Summary("\n".join([*heading, *_remarks(model), "", text]))


def with_errors(model: Model, table: "pd.DataFrame", level: float, heading: list[str]) -> Summary:
    shown = table[["estimate"]].mask(table[["estimate"]].abs() < 1e-30, 0).map(_number)
    figures, has_figures = table[list(_COLUMNS[1:4])].map(_number), table["note"] == ""
    shown["standard error"] = figures["standard_error"].where(has_figures, "")
    interval = figures["low"] + " to " + figures["high"]
    shown[f"{100 * level:g}% interval"] = interval.where(has_figures, table["note"])
    text = shown.to_string(max_rows=_MOST_ROWS * _MOST_STATES)
    return Summary("\n".join([*heading, *_remarks(model), "", text]))


def column_names(places: Places, layout: Layout) -> list[str]:
    return [layout.names[place] if layout.names else f"x{place}" for place in places]


def _remarks(model: Model) -> list[str]:
    lines = []
    if model.covariates:
        lines.append(f"The chain is shown at the centres of {list(model.covariates)}.")
    if model.chain.covariates:
        lines.append("A slope is the log odds of that move, against staying, for each unit.")
    if model.first_state:
        lines.append("A first state's slope is its log odds, against the fixed one, for each unit.")
    if narrow := np.flatnonzero(model.emission.collapsed(model.parameters)).tolist():
        lines.append(f"States {narrow} are on the variance floor: they may have collapsed.")
    return lines


def _as_read(value: np.ndarray, domain: Range) -> np.ndarray:
    """What training kept just possible is 0 to a reader."""
    return value.round(6) if domain in ("probabilities", "fraction") else value


def _number(value: float) -> str:
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def _members(family: Emission, p: Parameters) -> list[tuple[Emission, Parameters]]:
    return list(family.split(p)) if isinstance(family, ByColumn) else [(family, p)]


def _emission_rows(emission: Emission, p: Parameters, layout: Layout) -> Rows:
    each = (_family_rows(family, own, layout) for family, own in _members(emission, p))
    return {name: row for found in each for name, row in found.items()}


def _family_rows(family: Emission, p: Parameters, layout: Layout) -> Rows:
    """A Gaussian's means and deviations, or another family's parameters."""
    places, found = emitted_places(family), Rows()
    columns = column_names(places, layout)
    if isinstance(family, Gaussian):
        means, variances = family.moments(p)
        for column, mean, variance in zip(columns, means.T, variances.T, strict=True):
            found[f"{column}: mean"] = mean, "real"
            found[f"{column}: deviation"] = np.sqrt(variance), "positive"
        return found
    size = len(p[family.leading[0]])
    for name, domain in family.domains.items():
        value = np.broadcast_to(p[name], (size, *p[name].shape)) if name in family.tied else p[name]
        has_columns = value.ndim > 1 and value.shape[1] == len(places)
        for at in np.ndindex(value.shape[1:]):
            which, rest = (at[0], at[1:]) if has_columns else (0, at)
            owner = columns[which] if has_columns else ", ".join(columns)
            labels = layout.categories.get(places[which], ())
            if rest and family.reads.categories and rest[-1] < len(labels):
                rest = (labels[rest[-1]],)
            if isinstance(family, Linear) and name == "coefficients":
                rest = (_input_names(family, layout)[rest[-1]],)
            inner = f"[{', '.join(map(str, rest))}]" if rest else ""
            own = domain if domain != "matrix" else "positive" if at[0] == at[1] else "real"
            found[f"{owner}: {name}{inner}"] = value[(slice(None), *at)], own
    return found


def _input_names(family: Linear, layout: Layout) -> list[str]:
    own = column_names(emitted_places(family), layout)
    lagged = [f"{column}, lag {lag}" for lag in range(1, family.lags + 1) for column in own]
    return lagged + column_names(layout.find(family.regressors), layout)
