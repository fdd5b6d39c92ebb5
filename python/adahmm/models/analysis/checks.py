"""What a model expected of each frame, given those before it."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri, softmax

from adahmm import core
from adahmm._data.sequences import Corpus, Sequences
from adahmm._support.resources import require_memory
from adahmm.emissions.base import emitted
from adahmm.emissions.factors import Table
from adahmm.emissions.marginals import Marginal
from adahmm.models import inference
from adahmm.models.model import Model

if TYPE_CHECKING:
    import pandas as pd

# Nats below the likeliest state's score. No probability can tell this from further.
_DEEPEST = 150
_LEAST_TAIL = 1e-300


def residuals(model: Model, part: Sequences, uniforms: np.ndarray) -> np.ndarray:
    """(frames, columns). `uniforms` place each value within its own probability."""
    values, found = emitted(model.emission, part.concatenate()).astype(np.float64), []
    for (marginal, chances), x, share in zip(
        _forecasts(model, part), values.T, uniforms.T, strict=True
    ):
        x, share = x[:, None], share[:, None]
        just_under = x - 1 if marginal.is_discrete else np.nextafter(x, -np.inf)
        below = share * marginal.below(x) + (1 - share) * marginal.below(just_under)
        above = share * marginal.above(x) + (1 - share) * marginal.above(just_under)
        lower, upper = (np.maximum((chances * t).sum(axis=1), _LEAST_TAIL) for t in (below, above))
        found.append(np.copysign(ndtri(np.minimum(lower, upper)), lower - upper))
        if np.iscomplexobj(marginal.mean):  # Where the circle is cut, an angle is at both ends.
            found[-1][(np.abs(np.sin(x)) < 1e-9)[:, 0] & (np.cos(x) < 0)[:, 0]] = np.nan
    return np.where(np.isnan(values), np.nan, np.column_stack(found))


def fitted_values(model: Model, part: Sequences, _: None = None) -> np.ndarray:
    means = ((chances * own.mean).sum(axis=1) for own, chances in _forecasts(model, part))
    return np.column_stack([np.angle(mean) if np.iscomplexobj(mean) else mean for mean in means])


def histogram(model: Model, corpus: Corpus, column: int, bins: Any) -> "pd.DataFrame":
    import pandas as pd

    first = Sequences([corpus.frames_at(np.arange(1))], np.ones(1, np.int64))
    kind = model.emission.marginals(model.parameters, first)[column]
    values = corpus.joined(functools.partial(_column_of, model, column))
    values, span = values[~np.isnan(values)], None
    if np.iscomplexobj(kind.mean):
        values, span = np.angle(np.exp(1j * values)), (-np.pi, np.pi)
    edges = np.histogram_bin_edges(values, bins, span)
    if kind.is_discrete and np.ndim(bins) == 0:
        step = np.ceil((np.ptp(values) + 1) / (len(edges) - 1))
        edges = np.arange(values.min(), values.max() + step + 1, step) - 0.5
    table = pd.DataFrame(corpus.total(functools.partial(_state_masses, model, column, edges)))
    table.insert(0, "observed", np.histogram(values, edges)[0])
    return table.set_axis(pd.IntervalIndex.from_breaks(edges, closed="left"))


def _column_of(model: Model, column: int, part: Sequences, _: None) -> np.ndarray:
    return emitted(model.emission, part.concatenate())[:, column].astype(np.float64)


def _state_masses(
    model: Model, column: int, edges: np.ndarray, part: Sequences, _: None
) -> np.ndarray:
    """(bins, states) how many of a column's values each state expects between the `edges`."""
    part = part.in_float64()
    marginal = model.emission.marginals(model.parameters, part)[column]
    is_seen = ~np.isnan(_column_of(model, column, part, None))[:, None]
    weights = inference.posteriors(model, part) * is_seen
    below = (weights * marginal.below(np.array([[edge]])) for edge in edges)
    return np.diff([np.nansum(each, axis=0) for each in below], axis=0)


def _forecasts(model: Model, part: Sequences) -> list[tuple[Marginal, np.ndarray]]:
    """Each column's distributions, and the (frames, states) chances by which they mix."""
    p, part = model.parameters, part.in_float64()
    size = part.n_frames * len(p["startprob"]) * (8 + model.emission.width)
    require_memory(8 * size, "the forecast of each frame of X")
    logs = _log_predictions(model, part)
    marginals, shared = model.emission.marginals(p, part), softmax(logs, axis=1)
    return [
        (own, softmax(logs + own.evidence, axis=1) if np.ndim(own.evidence) else shared)
        for own in marginals
    ]


def _log_predictions(model: Model, part: Sequences) -> np.ndarray:
    """log P(state | earlier frames), but for a constant: the filter less the frame's own score.

    That holds for every chain. The scores are first kept from making a probability underflow.
    """
    scores = inference.emission_scores(model, part)
    likeliest = inference.filtered(model, part).argmax(axis=1)[:, None]
    scores = np.maximum(scores - np.take_along_axis(scores, likeliest, 1), -_DEEPEST)
    factors = (Table("scores", scores.T), *model.first_factors(part))
    chain = model.chain.for_kernels(model.parameters, part)
    _, filtered = core.native.forward(part, factors, chain, model.threads, True, True)
    with np.errstate(divide="ignore"):
        return np.log(filtered) - scores
