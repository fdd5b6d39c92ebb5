"""What people ask of a fitted HMM, beyond scores and the best path."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from adahmm._data.sequences import Corpus, Sequences
from adahmm._support.checks import check_integer
from adahmm._support.resources import require_memory
from adahmm.emissions.forecasts import Forecast, Future
from adahmm.emissions.layout import Layout
from adahmm.models import inference
from adahmm.models.chains.covariates import CovariateChain
from adahmm.models.chains.plain import long_run_shares, mean_stays
from adahmm.models.model import Model
from adahmm.models.reading import covariate_frames, read_covariates

if TYPE_CHECKING:
    import pandas as pd

_FEWEST_EXITS = 1e-3


def trained_moves(model: Model, counts: np.ndarray | None) -> np.ndarray:
    """The typical transitions, in which a state that the `counts` never leave is never left."""
    moves = model.chain.typical(model.parameters)
    if counts is None:
        return moves
    is_final = counts.sum(axis=1) * (1 - moves.diagonal()) < _FEWEST_EXITS
    return np.where(is_final[:, None], np.eye(len(moves)), moves)


def stationary_distribution(model: Model, counts: np.ndarray | None) -> np.ndarray:
    return model.parameters["startprob"] @ long_run_shares(trained_moves(model, counts))


def dwell_times(model: Model, counts: np.ndarray | None) -> np.ndarray:
    return mean_stays(trained_moves(model, counts))


def transition_matrices(model: Model, layout: Layout, covariates: Any) -> np.ndarray:
    if not isinstance(chain := model.chain, CovariateChain):
        raise ValueError("this model has no transitions_on: its one matrix is transmat_")
    return chain.matrices(model.parameters, read_covariates(covariates, layout, chain.places, None))


def draw_sequence(
    model: Model, layout: Layout, covariates: Any, n: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(n, features) frames, and their states."""
    require_memory(32 * check_integer("n", n), f"{n} frames")
    family, p = model.emission, model.parameters
    if family.places_ in (None, tuple(range(layout.width))) and family.reads.named is None:
        states = model.chain.draw(p, n, rng, None)
        return family.draw(p, states, rng, None), states
    frames = covariate_frames(model, layout, covariates, n)
    states = draw_states(model, n, rng, frames)
    frames[:, family.places_] = family.draw(p, states, rng, frames)
    return frames, states


def draw_states(model: Model, n: int, rng: np.random.Generator, frames: np.ndarray) -> np.ndarray:
    p = model.parameters
    if first := model.first_state:
        p = p | {"startprob": first.chances(p, frames[:1, first.places])[0]}
    return model.chain.draw(p, n, rng, frames)


def forecast(
    model: Model, corpus: Corpus, layout: Layout, steps: int, covariates: Any
) -> "pd.DataFrame":
    """The future is a stretch of missing values, so filtering gives its states."""
    import pandas as pd

    if len(corpus) != 1:
        raise ValueError(f"forecast continues one sequence, but X has {len(corpus)}")
    p = model.parameters
    require_memory(32 * check_integer("steps", steps) * p["transmat"].size, f"{steps} steps")
    past = corpus.frames_at(np.arange(corpus.n_frames))
    ahead = covariate_frames(Model(model.chain, model.emission, p, None), layout, covariates, steps)
    frames = np.vstack([past, ahead])
    states = inference.filtered(model, Sequences([frames], np.array([len(frames)])))[-steps - 1 :]
    future = Future(past, ahead, states, model.chain.moves_into(p, ahead), layout)
    columns: Forecast = {("state", state): chances for state, chances in enumerate(states[1:].T)}
    expected = model.emission.forecast(p, future)
    for statistic in ("mean", "deviation", "probability"):
        columns |= {key: values for key, values in expected.items() if key[0] == statistic}
    return pd.DataFrame(columns, index=pd.RangeIndex(1, steps + 1, name="ahead"))


def state_table(model: Model, corpus: Corpus, X: Any) -> Any:
    import pandas as pd

    def table(both: tuple[np.ndarray, np.ndarray], index: Any) -> pd.DataFrame:
        path, chances = both
        return pd.DataFrame(dict([("state", path), *enumerate(chances.T)]), index=index)

    paths = inference.best_paths(model, corpus).path
    chances = inference.per_frame(inference.posteriors, model, corpus)
    both = (paths, chances) if corpus.layout == "flat" else zip(paths, chances, strict=True)
    return _for_each(X, corpus, both, table)


def sample_paths(
    model: Model, corpus: Corpus, X: Any, n_paths: int, rng: np.random.Generator
) -> Any:
    require_memory(16 * corpus.n_frames * check_integer("n_paths", n_paths), f"{n_paths} paths")

    def uniforms(sequences: slice, frames: slice) -> np.ndarray:
        return rng.random((frames.stop - frames.start, n_paths))

    def with_index(paths: np.ndarray, index: Any) -> Any:
        if index is None:
            return paths
        import pandas as pd

        return pd.DataFrame(paths, index=index)

    draw = functools.partial(inference.draw_paths, model)
    paths = corpus.like_input(corpus.joined(draw, uniforms))
    return paths if corpus.layout == "stacked" else _for_each(X, corpus, paths, with_index)


def _for_each(X: Any, corpus: Corpus, results: Any, label: Callable[[Any, Any], Any]) -> Any:
    """`label(result, pandas' index or None)` for each of the user's sequences."""

    def index_of(table: Any) -> Any:
        index = getattr(table, "index", None)
        return None if callable(index) else index  # a list's is a method

    if corpus.layout == "flat":
        return label(results, index_of(X))
    tables = X if isinstance(X, list | tuple) else [None] * len(corpus)
    return list(map(label, results, map(index_of, tables)))
