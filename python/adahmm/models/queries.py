"""What people ask of a fitted HMM, beyond scores and the best path."""

import functools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from adahmm import core
from adahmm._data.sequences import Sequences
from adahmm._support.checks import check_integer
from adahmm._support.estimator import make_rng
from adahmm._support.resources import require_memory
from adahmm.emissions.base import Parameters
from adahmm.emissions.layout import Layout
from adahmm.emissions.outlook import Future, Outlook
from adahmm.models.chains.staged import StagedModel
from adahmm.models.summary import Summary, describe, parameter_rows

if TYPE_CHECKING:
    import pandas as pd


class QueriedModel(StagedModel):
    def _layout(self) -> Layout:
        raise NotImplementedError

    def _typical_transitions(self) -> np.ndarray:
        self._require_fitted()
        return np.asarray(self._rule.typical(self._chain_parameters()), float)

    def stationary_distribution(self) -> np.ndarray:
        """(states,) each state's share of the time, in the long run.

        If some states cannot reach each other, it is the share from `startprob_`. With
        `transitions_on`, it is the share if those columns stayed at their centres.
        """
        # Half a step has the same limit, and has one even if the chain runs in a cycle.
        steps = (self._typical_transitions() + np.eye(len(self.startprob_))) / 2
        for _ in range(64):
            before, steps = steps, steps @ steps
            steps /= steps.sum(axis=1, keepdims=True)
            if np.allclose(steps, before, rtol=1e-13, atol=1e-18):
                break
        return self.startprob_ @ steps

    def dwell_times(self) -> np.ndarray:
        """(states,) the mean frames in a stay; infinity for a state that is never left."""
        moves = self._typical_transitions()
        with np.errstate(divide="ignore"):
            return 1 / (moves - np.diag(moves.diagonal())).sum(axis=1)

    def summary(self) -> Summary:
        """Text to read: each state's share of the time, mean stay, emissions and transitions."""
        moves, (family, p) = self._typical_transitions(), self._bound()
        rows = {"share of time": self.stationary_distribution().round(6)}
        rows["mean stay"] = self.dwell_times()
        rows |= parameter_rows(family, p, self._layout())
        rows |= {f"to state {state}": chances for state, chances in enumerate(moves.T.round(6))}
        covariates = self._covariates()
        for at, column in enumerate(covariates):
            slopes = self._chain_parameters()["transition_slopes"][..., at]
            name = column if isinstance(column, str) else f"x{column}"
            rows |= {f"to state {to}: slope on {name}": own for to, own in enumerate(slopes.T)}
        notes = []
        if len(getattr(self, "history_", ())):
            verdict = "" if self.converged_ else " EM had not converged."
            notes.append(f"Log-likelihood of the training data: {self.history_[-1]:.2f}.{verdict}")
        if covariates:
            notes.append(f"The chain is shown at the centres of {list(covariates)}.")
            notes.append("A slope is the log odds of that move, against staying, for each unit.")
        if narrow := np.flatnonzero(family.collapsed(p)).tolist():
            notes.append(f"States {narrow} are on the variance floor: they may have collapsed.")
        title = f"{type(self).__name__}: {len(moves)} states, {self.n_parameters} free parameters."
        return describe([title, *notes], rows)

    def state_table(self, X: Any, lengths: ArrayLike | None = None, *, known: Any = None) -> Any:
        """A data frame with the best path as "state", then each state's probability.

        It has the index of `X`, if that has one. A list of sequences gives a list.
        """
        import pandas as pd

        X = list(X) if isinstance(X, Iterator) else X
        _, corpus = self._read(X, lengths)
        paths, chances = self.predict(corpus, known=known), self.predict_proba(corpus, known=known)

        def table(path: np.ndarray, own: np.ndarray, given: Any) -> pd.DataFrame:
            columns: dict[Any, np.ndarray] = {"state": path}
            columns.update(enumerate(own.T))
            return pd.DataFrame(columns, index=_index_of(given))

        if corpus.layout == "flat":
            return table(paths, chances, X)
        return list(map(table, paths, chances, _tables_of(X, len(corpus))))

    def sample_paths(
        self,
        X: Any,
        n_paths: int = 1,
        random_state: Any = None,
        *,
        lengths: ArrayLike | None = None,
        known: Any = None,
    ) -> Any:
        """(frames, n_paths) states: whole paths, each drawn with its probability given `X`.

        A data frame gives a data frame with its index.
        """
        X = list(X) if isinstance(X, Iterator) else X
        p, corpus = self._read_known(X, lengths, known)
        require_memory(16 * corpus.n_frames * check_integer("n_paths", n_paths), f"{n_paths} paths")
        rng = make_rng(self.random_state if random_state is None else random_state)

        def uniforms(sequences: slice, frames: slice) -> np.ndarray:
            return rng.random((frames.stop - frames.start, n_paths))

        paths = corpus.like_input(corpus.joined(functools.partial(self._draw_paths, p), uniforms))
        if corpus.layout == "list":
            return list(map(_with_index, paths, _tables_of(X, len(corpus))))
        return _with_index(paths, X)

    def _draw_paths(self, p: Parameters, part: Sequences, uniforms: np.ndarray) -> np.ndarray:
        data, emission, chain, threads = self._job(p, part)
        require_memory(16 * part.lengths.max() * len(chain.start), "the chances of every state")
        return core.native.draw_paths(data, emission, chain, threads, uniforms)

    def forecast(self, X: Any, steps: int = 1, *, covariates: Any = None) -> "pd.DataFrame":
        """What to expect 1 to `steps` frames after the one sequence `X`, exactly.

        The result has a row for each step. `["state"]` holds the states' probabilities, and
        `["mean"]` and `["deviation"]` those of each column; a column of categories has
        `["probability"]` instead. `covariates` has a row for each step, with the columns that the
        model depends on but does not emit.
        """
        import pandas as pd

        p, corpus = self._read(X, None)
        if len(corpus) != 1:
            raise ValueError(f"forecast continues one sequence, but X has {len(corpus)}")
        size = len(self.startprob_)
        require_memory(32 * check_integer("steps", steps) * size**2, f"{steps} steps")
        past = corpus.frames_at(np.arange(corpus.n_frames))
        # The future is a stretch of missing values.
        ahead = self._covariate_frames(covariates, steps)
        frames = np.vstack([past, ahead])
        states = self._filter(p, Sequences([frames], np.array([len(frames)])), None)[
            len(past) - 1 :
        ]
        moves = self._rule.moves_into(p, ahead)
        columns: Outlook = {("state", state): chances for state, chances in enumerate(states[1:].T)}
        outlook = self._family.outlook(p, Future(past, ahead, states, moves, self._layout()))
        for statistic in ("mean", "deviation", "probability"):
            columns |= {key: values for key, values in outlook.items() if key[0] == statistic}
        return pd.DataFrame(columns, index=pd.RangeIndex(1, steps + 1, name="ahead"))

    def compare_states(
        self, X: Any, n_states: Iterable[int] = range(1, 6), *, lengths: ArrayLike | None = None
    ) -> "pd.DataFrame":
        """Fit a copy with each number of states. This model need not be fitted, and is unchanged.

        Each row has "log_likelihood", "n_parameters", "aic", "bic" (lower is better), "collapsed"
        and "converged". As in `bic`, collapsing earns nothing.
        """
        import pandas as pd

        if not np.iterable(n_states) or not (sizes := list(n_states)):
            raise ValueError(f"n_states must be several numbers, such as [2, 3], not {n_states!r}")
        X, rows = list(X) if isinstance(X, Iterator) else X, []
        for size in sizes:
            model = clone(self).set_params(n_states=size).fit(X, lengths=lengths)
            (p, corpus), count = model._read(X, lengths), model.n_parameters
            score, windfall = model._log_likelihood(p, corpus), model._windfall(p, corpus, None)
            aic, bic = 2 * (windfall - score) + count * np.array([2, np.log(corpus.n_frames)])
            rows.append((score, count, aic, bic, windfall > 0, model.converged_))
        names = ["log_likelihood", "n_parameters", "aic", "bic", "collapsed", "converged"]
        return pd.DataFrame(rows, index=pd.Index(sizes, name="n_states"), columns=names)


def _index_of(table: Any) -> Any:
    """pandas' index, or None. A list's `index` is a method."""
    index = getattr(table, "index", None)
    return None if callable(index) else index


def _with_index(values: np.ndarray, table: Any) -> Any:
    if _index_of(table) is None:
        return values
    import pandas as pd

    return pd.DataFrame(values, index=table.index)


def _tables_of(X: Any, count: int) -> Iterable[Any]:
    """The user's own sequences, unless they are on disk or on workers."""
    return X if isinstance(X, list | tuple) else [None] * count
