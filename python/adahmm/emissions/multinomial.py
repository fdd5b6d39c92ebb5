"""Counts that share out a total."""

from collections.abc import Collection
from typing import Any

import numpy as np

from adahmm._data.sequences import Sequences
from adahmm._support.checks import check_integer
from adahmm._support.resources import Threads
from adahmm.emissions.base import Masks, Parameters, emitted, gradient_of_shares
from adahmm.emissions.categorical import soften, update_probabilities
from adahmm.emissions.columnwise import Bounds, Columnwise
from adahmm.emissions.layout import Layout, Places
from adahmm.emissions.marginals import Marginal
from adahmm.emissions.prior import Prior
from adahmm.storage import stored


@stored("Multinomial", "total_")
class Multinomial(Columnwise):
    """Counts in two or more columns, given their total, which may differ from frame to frame.

    The parameter `emissionprob` is (states, columns). Two columns, of successes and failures, are
    a binomial. Where some of a frame's counts are missing, the rest count given their own total.

    Args:
        n_trials: The total of each frame that `sample` draws; by default, the training median.
        emission_floor: The least probability, as a fraction of `1 / columns`; 1e-6 by default.
    """

    kernel = "multinomial"
    domains = {"emissionprob": "probabilities"}  # noqa: RUF012
    is_discrete = True

    total_: int | None = None

    def __init__(self, n_trials: int | None = None, *, emission_floor: float | None = None) -> None:
        self.n_trials = n_trials
        self.emission_floor = emission_floor

    def place(self, layout: Layout, free: Places) -> None:
        super().place(layout, free)
        if len(free) < 2:
            raise ValueError(
                "Multinomial needs a column of counts for each outcome, but has only column "
                f"{self.labels_[0]}: for one symbol in each frame, use Categorical"
            )

    def observe(self, values: np.ndarray, pooled: Any) -> None:
        sums = np.nansum(values, axis=0) + 0.5
        self.centre_ = sums / sums.sum()
        totals = values.sum(axis=1)
        if len(totals := totals[totals > 0]):
            self.total_ = int(np.median(totals))

    def assume(self, p: Parameters) -> None:
        self.centre_ = p["emissionprob"].mean(axis=0)

    def bounds(self) -> Bounds:
        self._emission_fraction(self.emission_floor)
        return {}

    def moments(self, p: Parameters) -> tuple[np.ndarray, np.ndarray]:
        means = p["emissionprob"] * (self.n_trials or self.total_ or 1)
        return means, means * (1 - p["emissionprob"])

    def table(self, p: Parameters) -> list[np.ndarray]:
        with np.errstate(divide="ignore", invalid="ignore"):
            return [np.log(p["emissionprob"])]

    def maximise(
        self, p: Parameters, statistics: Any, names: Collection[str], prior: Prior, threads: Threads
    ) -> Parameters:
        if "emissionprob" not in names:
            return {}
        fraction = self._emission_fraction(self.emission_floor)
        counts = self.observed(statistics)
        return {"emissionprob": update_probabilities(p["emissionprob"], counts, prior, fraction)}

    def gradient(self, p: Parameters, statistics: Any) -> Parameters:
        return {"emissionprob": gradient_of_shares(p["emissionprob"], self.observed(statistics))}

    def unseen(self, p: Parameters, retained: Any) -> Masks:
        return {"emissionprob": ~retained.any(axis=0)}

    def marginals(self, p: Parameters, part: Sequences) -> list[Marginal]:
        """Binomials, given the total of the counts that are not missing."""
        counts, table = emitted(self, part.concatenate()), p["emissionprob"]
        totals = np.nansum(counts, axis=1, keepdims=True)
        seen = np.where(totals > 0, np.einsum("td,sd->ts", ~np.isnan(counts), table), np.nan)
        each = ({"totals": totals, "shares": np.minimum(own / seen, 1)} for own in table.T)
        return [self.marginal(own, column) for column, own in enumerate(each)]

    def marginal(self, own: Parameters, column: int) -> Marginal:
        totals, shares = own["totals"], own["shares"]
        return Marginal.of("binom", totals * shares, n=totals, p=shares)

    def floored(self, p: Parameters, names: Collection[str], threads: Threads) -> Parameters:
        return self.maximise(p, p["emissionprob"][..., None], names, Prior(), threads)

    def implied(self, p: Parameters, retained: np.ndarray) -> np.ndarray:
        return retained[..., None]

    def typical(self) -> dict[str, Any]:
        return {"emissionprob": self.centre_}

    def points(self, part: Sequences) -> np.ndarray:
        counts = super().points(part)
        totals = np.nansum(counts, axis=1, keepdims=True)
        return np.sqrt(counts / np.where(totals > 0, totals, np.nan))

    def start(
        self, part: Sequences, memberships: np.ndarray, rng: np.random.Generator, threads: Threads
    ) -> Parameters:
        statistics = self.weigh(self.rough(memberships.shape[1], rng), part, memberships, threads)
        # Large totals tell apart shares that the usual blur would drown.
        blur = 1 / np.sqrt(self.total_ or 1)
        return {"emissionprob": soften(self.observed(statistics), rng, blur)}

    def draw(
        self, p: Parameters, states: np.ndarray, rng: np.random.Generator, frames: np.ndarray | None
    ) -> np.ndarray:
        """A frame that has counts already keeps their total."""
        table, totals = p["emissionprob"], np.full(len(states), np.nan)
        if frames is not None:
            totals = emitted(self, frames).sum(axis=1)
        if np.isnan(totals).any():
            usual = self.total_ if self.n_trials is None else self.n_trials
            totals = np.nan_to_num(totals, nan=check_integer("n_trials", usual))
        shares = table / table.sum(axis=1, keepdims=True)
        return rng.multinomial(totals.astype(np.int64), shares[states])
