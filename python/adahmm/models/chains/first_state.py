"""A first state whose chances are a multinomial logit in some columns of the first frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import logsumexp

from adahmm._data.sequences import Corpus, Sequences
from adahmm.emissions.base import Domain, Masks, Parameters, gradient_of_shares
from adahmm.emissions.factors import Table
from adahmm.emissions.layout import Column, Layout, Places
from adahmm.storage import stored


@stored("FirstState")
@dataclass
class FirstState:
    """State i has the odds `startprob[i] * exp(start_slopes[i] @ (z - start_centres))`.

    The kernels start from `startprob`, and get the rest as one more factor of the first frames.
    """

    domains: ClassVar[Mapping[str, Domain]] = {"start_slopes": "real", "start_centres": "real"}

    covariates: tuple[Column, ...]
    places: Places = ()
    labels: tuple[str, ...] = ()

    def place(self, layout: Layout) -> None:
        self.places = layout.find(self.covariates)
        self.labels = tuple(map(layout.label, self.places))

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        width = len(self.covariates)
        return {"start_slopes": (n_states, width), "start_centres": (width,)}

    def start(self, n_states: int, corpus: Corpus) -> Parameters:
        values = corpus.joined(self._values)
        slopes = np.zeros((n_states, len(self.covariates)))
        return {"start_slopes": slopes, "start_centres": np.median(values, axis=0)}

    def held(self, p: Parameters) -> Masks:
        """The first state that is possible is the reference."""
        is_held = p["startprob"] == 0
        is_held[is_held.argmin()] = True
        return {"start_slopes": is_held[:, None], "start_centres": True}

    def log_ratios(self, p: Parameters, values: np.ndarray) -> np.ndarray:
        """(rows, states) logarithms of each chance over `startprob`."""
        shifts = np.einsum("sk,nk->ns", p["start_slopes"], values - p["start_centres"])
        return shifts - logsumexp(shifts, axis=1, b=p["startprob"], keepdims=True)

    def chances(self, p: Parameters, values: np.ndarray) -> np.ndarray:
        """(rows, states) for (rows, covariates) values."""
        return p["startprob"] * np.exp(self.log_ratios(p, values))

    def factor(self, p: Parameters, part: Sequences) -> Table:
        scores = np.zeros((len(p["startprob"]), part.n_frames), order="F")
        scores[:, part.offsets[:-1]] = self.log_ratios(p, self._values(part)).T
        return Table("scores", scores)

    def collect(self, p: Parameters, posteriors: np.ndarray, part: Sequences) -> np.ndarray:
        """(states, 1 + covariates) the score of the logits, from weighted (states, frames)."""
        values, seen = self._values(part), posteriors[:, part.offsets[:-1]]
        terms = np.column_stack([np.ones(len(values)), values - p["start_centres"]])
        return np.einsum("sn,nk->sk", seen - seen.sum(axis=0) * self.chances(p, values).T, terms)

    def gradient(self, p: Parameters, sums: np.ndarray) -> Parameters:
        of_start = gradient_of_shares(p["startprob"], sums[:, 0])
        return {"startprob": of_start, "start_slopes": sums[:, 1:]}

    def _values(self, part: Sequences, _: None = None) -> np.ndarray:
        values = part.frames_at(part.offsets[:-1])[:, self.places]
        for sequence, column in np.argwhere(~np.isfinite(values))[:1]:
            raise ValueError(
                f"X has no value in the first frame of sequence {part.number(sequence)}, column "
                f"{self.labels[column]}, which start_on needs"
            )
        return values
