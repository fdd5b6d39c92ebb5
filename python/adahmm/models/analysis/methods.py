"""The methods of an HMM that a statistical analysis needs."""

import functools
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from adahmm._data.columns import briefly
from adahmm._support.checks import check_choice, check_integer, check_number
from adahmm._support.estimator import make_rng
from adahmm.emissions.base import emitted_places
from adahmm.models import queries
from adahmm.models.analysis import checks, summary
from adahmm.models.analysis.bootstrap import refits
from adahmm.models.analysis.uncertainty import (
    BOUNDARY,
    UNIDENTIFIED,
    Estimate,
    Quantities,
    Uncertainty,
)
from adahmm.models.assembly import Assembly
from adahmm.models.criteria import Criteria
from adahmm.models.likelihood.surface import Surface
from adahmm.models.model import Model

if TYPE_CHECKING:
    import pandas as pd


class Analysis(Assembly):
    # The chain

    def stationary_distribution(self) -> np.ndarray:
        """(states,) each state's share of the time, in the long run.

        If some states cannot reach each other, it is the share from `startprob_`. With
        `transitions_on`, it is the share if those columns stayed at their centres.
        """
        return queries.stationary_distribution(self._model(), self._transition_counts)

    def dwell_times(self) -> np.ndarray:
        """(states,) the mean frames in a stay; infinity for a state that is never left."""
        return queries.dwell_times(self._model(), self._transition_counts)

    def transition_matrices(self, covariates: Any) -> np.ndarray:
        """(rows, states, states), for rows of values of the columns in `transitions_on`."""
        values = self._with_indicators(covariates)
        return queries.transition_matrices(self._model(), self._layout(), values)

    @property
    def _transition_counts(self) -> np.ndarray | None:
        """Those of the fit, unless the transitions were not its to learn."""
        is_learnt = "transmat" in self._free(self._model(), self._constraints())
        return getattr(self, "counts_", {}).get("transitions") if is_learnt else None

    # Uncertainty

    def standard_errors(self, X: Any, **options: Any) -> dict[str, np.ndarray]:
        """An array for each parameter, by its name without the underscore.

        `X` is the data of the fit, and the `options` are those of `estimates`. A fixed entry has 0.
        One on a boundary, or that the data cannot identify, has NaN, with a warning.
        """
        found = self._of_parameters(X, 0.95, options)
        return {name: each.standard_error for name, each in found.items()}

    def intervals(
        self, X: Any, level: float = 0.95, **options: Any
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """(low, high) for each parameter, within its range. See `standard_errors`."""
        found = self._of_parameters(X, level, options)
        return {name: (each.low, each.high) for name, each in found.items()}

    def estimates(
        self,
        X: Any,
        level: float = 0.95,
        *,
        lengths: ArrayLike | None = None,
        known: Any = None,
        sample_weight: ArrayLike | None = None,
        bootstrap: int = 0,
        random_state: Any = None,
    ) -> "pd.DataFrame":
        """A row for each quantity in `summary` and each state.

        The columns are "estimate", "standard_error", "low", "high", and a "note" that says why a
        row has no figures.

        Args:
            X: The data of the fit, with its `lengths`, `known` states and `sample_weight`.
            bootstrap: Fit this many simulated copies of `X`, and give their deviation and
                percentiles. With 0, the figures come from the observed information.
        """
        rows = functools.partial(summary.rows, self._layout(), self._transition_counts)
        data = {"lengths": lengths, "known": known, "sample_weight": sample_weight}
        found = self._measure(
            rows, X, level, bootstrap=bootstrap, random_state=random_state, **data
        )
        return summary.as_table(found)

    def curves(
        self, X: Any, covariates: Any, level: float = 0.95, **options: Any
    ) -> "pd.DataFrame":
        """How the model depends on its covariates, with the columns of `estimates`.

        `covariates` has rows of values for all of them. Each row gets the chances of each move, the
        shares of time and mean stays that those imply, the chances of each first state, and the
        means that have regressors, as far as the model has these.
        """
        if isinstance(covariates, Mapping):
            import pandas as pd

            covariates = pd.DataFrame(covariates)
        model, layout, values = self._model(), self._layout(), self._with_indicators(covariates)
        measure = functools.partial(summary.curves, layout, summary.grid(model, layout, values))
        return summary.as_table(self._measure(measure, X, level, **options), covariates)

    def summary(self, X: Any = None, level: float = 0.95, **options: Any) -> summary.Summary:
        """Text to read: each state's share of the time, mean stay, emissions and transitions.

        With `X`, the data of the fit, each has its standard error and interval: see `estimates`.
        """
        model = self._model()
        size = f"{len(model.parameters['startprob'])} states"
        lines = [f"{type(self).__name__}: {size}, {self.n_parameters} free parameters."]
        if len(getattr(self, "history_", ())):
            verdict = "" if self.converged_ else " EM had not converged."
            lines.append(f"Log-likelihood of the training data: {self.history_[-1]:.2f}.{verdict}")
        if X is not None:
            return summary.with_errors(model, self.estimates(X, level, **options), level, lines)
        if options:
            raise ValueError(f"{min(options)}= needs X, the data of the fit")
        rows = summary.rows(self._layout(), self._transition_counts, model)
        return summary.by_state(model, rows, lines)

    def _of_parameters(self, X: Any, level: float, options: dict[str, Any]) -> dict[str, Estimate]:
        found = self._measure(summary.parameters, X, level, **options)
        for note in BOUNDARY, UNIDENTIFIED:
            # One sequence always puts its first state on a boundary.
            lacking = [
                f"{name}{at.tolist()}"
                for name, each in found.items()
                for at in np.argwhere(each.note == note)
                if name != "startprob"
            ]
            if lacking:
                warnings.warn(f"{briefly(lacking, 8)} get NaN, as they are {note}", stacklevel=3)
        return found

    def _measure(
        self,
        measure: Callable[[Model], Quantities],
        X: Any,
        level: float,
        *,
        lengths: ArrayLike | None = None,
        known: Any = None,
        sample_weight: ArrayLike | None = None,
        bootstrap: int = 0,
        random_state: Any = None,
        **unknown: Any,
    ) -> dict[Any, Estimate]:
        if unknown:
            raise TypeError(f"{min(unknown)!r} is not among the options of estimates")
        if not 0 < check_number("level", level, 0, 1) < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
        if (
            bootstrap != 0
            and check_integer("bootstrap", bootstrap, 20)
            and sample_weight is not None
        ):
            raise ValueError("a bootstrap takes no sample_weight: repeat the sequences instead")
        model, corpus = self._read_known(X, lengths, known)
        problem = self._problem(corpus, sample_weight, {}, self._rng(random_state))
        for name, value in problem.constraints.impose(model.parameters, model.domains).items():
            if not np.allclose(value, model.parameters[name], 1e-6, 1e-9):
                raise ValueError(f"{name}_ does not meet start, fixed or tied: fit the model again")
        surface = Surface(model, corpus, problem.weights, problem.constraints, problem.free)
        uncertainty = Uncertainty(surface)
        return uncertainty.of(measure, level, refits(model, problem, bootstrap))

    # Model checks

    def residuals(
        self,
        X: Any,
        lengths: ArrayLike | None = None,
        *,
        ties: str = "random",
        random_state: Any = 0,
    ) -> Any:
        """(frames, emitted columns) pseudo-residuals: standard normal, if the model is right.

        Each is the normal quantile of a value's place in its forecast from the earlier frames. It
        is NaN where the value or one of its inputs is missing. A count or label is a range of
        places, of which `ties` takes a "random" one or the "middle".
        """
        model, corpus = self._read(X, lengths)
        check_choice("ties", ties, ("random", "middle"))
        # A stream of its own, since X may have been drawn from the very same seed.
        rng = np.random.default_rng(make_rng(random_state).integers(2**63, size=2))

        def shares(sequences: slice, frames: slice) -> np.ndarray:
            shape = frames.stop - frames.start, model.emission.width
            return rng.random(shape) if ties == "random" else np.full(shape, 0.5)

        return corpus.like_input(corpus.joined(functools.partial(checks.residuals, model), shares))

    @property
    def emitted_columns(self) -> list[Any]:
        """The names or positions of the columns that have residuals and fitted values."""
        return list(map(self._layout().name, emitted_places(self._model().emission)))

    def histogram(
        self, X: Any, column: Any = None, bins: Any = 30, *, lengths: ArrayLike | None = None
    ) -> "pd.DataFrame":
        """How many of a column's values are "observed" in each bin, and expected by each state.

        `bins` is a number or the edges. Counts and labels get bins of whole numbers.
        """
        columns = self.emitted_columns
        if (column := columns[0] if column is None else column) not in columns:
            raise ValueError(f"column must be one of {briefly(columns)}, not {column!r}")
        model, corpus = self._read(X, lengths)
        return checks.histogram(model, corpus, columns.index(column), bins)

    def fitted_values(self, X: Any, lengths: ArrayLike | None = None) -> Any:
        """(frames, emitted columns) the mean of each value's forecast from the earlier frames.

        An angle has its circular mean, and a column of labels the mean of their numbers.
        """
        model, corpus = self._read(X, lengths)
        return corpus.like_input(corpus.joined(functools.partial(checks.fitted_values, model)))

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
            hmm = clone(self).set_params(n_states=size).fit(X, lengths=lengths)
            model, corpus = hmm._read(X, lengths)
            score, penalty, aic, bic = Criteria.of(model, corpus, hmm.n_parameters)
            rows.append((score, hmm.n_parameters, aic, bic, penalty > 0, hmm.converged_))
        names = ["log_likelihood", "n_parameters", "aic", "bic", "collapsed", "converged"]
        return pd.DataFrame(rows, index=pd.Index(sizes, name="n_states"), columns=names)
