"""What the families share whose means depend on earlier frames or on other columns."""

import copy
from collections.abc import Collection
from typing import Any, Self

import numpy as np

from adahmm._data.sequences import Sequences
from adahmm.emissions.base import Emission, Masks, Parameters
from adahmm.emissions.layout import Column, Layout, Places, Reads
from adahmm.storage import stored_fields

# The share of an input's variance that the earlier ones leave, below which it adds nothing.
_COLLINEAR = 1e-10


@stored_fields("read_places_", "read_labels_")
class Linear(Emission):
    """Each state has `intercepts` and `coefficients`. `noise` is the family about the means.

    The work is done on centred columns, whose "weights" are (states, columns, 1 + inputs): the
    intercept, then the coefficients.
    """

    read_places_: Places
    """The emitted columns, then the regressors. `centre_` and `spread_` cover them all."""
    read_labels_: tuple[str, ...]

    def __init__(self, lags: int, regressors: tuple[Column, ...], noise: Any) -> None:
        self.lags = lags
        self.regressors = regressors
        self.noise = noise

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, noise=copy.copy(self.noise))  # which learns too
        return twin

    @property
    def leading(self) -> tuple[str, ...]:
        return "intercepts", "coefficients"

    @property
    def reads(self) -> Reads:
        return Reads(inputs=self.regressors, lags=self.lags)

    def place(self, layout: Layout, free: Places) -> None:
        regressors = layout.find(self.regressors)
        for place in regressors:
            if len(layout.categories.get(place, ())) > 2:
                raise ValueError(
                    f"the regressor {layout.label(place)} holds categories, and is emitted too: "
                    "give regressors a copy of it under another name"
                )
        super().place(layout, tuple(place for place in free if place not in regressors))
        self.read_places_ = (*(self.places_ or ()), *regressors)
        self.read_labels_ = tuple(map(layout.label, self.read_places_))

    def share(self, variance_floor: float, emission_floor: float) -> None:
        super().share(variance_floor, emission_floor)
        self.noise.share(variance_floor, emission_floor)

    def least_sample(self, n_states: int) -> int:
        return n_states * max(48, 8 * (self.width + len(self._sources)))

    @property
    def _sources(self) -> list[int]:
        """Each input's column, among those that are read."""
        own = list(range(self.width))
        return own * self.lags + [*range(len(own), len(self.read_places_))]

    @property
    def _input_centres(self) -> np.ndarray:
        return self.centre_.take(self._sources)

    def input_centres(self, p: Parameters) -> Parameters:
        return {"coefficients": self._input_centres}

    def _require_inputs(self, frames: np.ndarray) -> None:
        """A frame that lacks an input is not used, so such data would teach nothing at all."""
        is_absent = np.isnan(frames[:, self.read_places_]).all(axis=0)
        if absent := [self.read_labels_[at] for at in self._sources if is_absent[at]]:
            raise ValueError(f"column {absent[0]} is all missing, so it cannot be regressed on")

    def _design(self, by_lag: Any, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Centred targets and inputs, from the frames at each lag and each one's step in time."""
        now, *before = (frames[:, self.read_places_] - self.centre_ for frames in by_lag)
        lagged = (frames[:, : self.width] for frames in before)
        design = np.hstack([np.ones((len(now), 1)), *lagged, now[:, self.width :]])
        design[steps < self.lags] = np.nan
        return now[:, : self.width], design

    def _design_of(self, part: Sequences) -> tuple[np.ndarray, np.ndarray]:
        frames = part.concatenate()
        steps = np.arange(len(frames)) - np.repeat(part.offsets[:-1], part.lengths)
        return self._design([np.roll(frames, lag, axis=0) for lag in range(self.lags + 1)], steps)

    def _design_spread(self) -> np.ndarray:
        return np.array([1, *self.spread_.take(self._sources).tolist()])

    def _offsets(self, coefficients: np.ndarray) -> np.ndarray:
        """What centring the columns adds to an intercept."""
        return coefficients @ self._input_centres - self.centre_[: self.width]

    def _weights(self, p: Parameters) -> np.ndarray:
        intercepts = p["intercepts"] + self._offsets(p["coefficients"])
        return np.concatenate([intercepts[..., None], p["coefficients"]], axis=-1)

    def _parameters(self, weights: np.ndarray) -> Parameters:
        coefficients = weights[..., 1:].copy()
        intercepts = weights[..., 0] - self._offsets(coefficients)
        return {"intercepts": intercepts, "coefficients": coefficients}

    def _predictors(self, p: Parameters, design: np.ndarray) -> np.ndarray:
        """(columns, frames, states)."""
        linear = np.einsum("sdk,tk->dts", self._weights(p), design)
        return linear + self.centre_[: self.width, None, None]

    def _free_directions(self, names: Collection[str]) -> np.ndarray:
        """(any, 1 + inputs) the ways in which the centred weights may move."""
        directions = np.eye(1 + len(self._sources))
        if "intercepts" not in names:
            directions[1:, 0] = self._input_centres
        first, stop = "intercepts" not in names, None if "coefficients" in names else 1
        return directions[int(first) : stop]

    def _moved(self, p: Parameters, moves: np.ndarray, names: Collection[str]) -> Parameters:
        """Those of the parameters in `names`, after `moves` of the weights."""
        new, slopes = {}, moves[..., 1:]
        if "intercepts" in names:
            new["intercepts"] = p["intercepts"] + (moves[..., 0] - slopes @ self._input_centres)
        if "coefficients" in names:
            new["coefficients"] = p["coefficients"] + slopes
        return new

    def _uncentred_gradient(self, of_weights: np.ndarray) -> Parameters:
        slopes = of_weights[..., 1:] + of_weights[..., :1] * self._input_centres
        return {"intercepts": of_weights[..., 0], "coefficients": slopes}

    def _aliased(self, products: np.ndarray) -> Masks:
        """The inputs that follow from earlier ones, by the sums of all frames' products."""
        left, is_aliased = products.copy(), []
        for at, square in enumerate(products.diagonal()):
            is_aliased.append(left[at, at] <= _COLLINEAR * square)
            if not is_aliased[-1]:
                left -= np.outer(left[at], left[at]) / left[at, at]
        return {"coefficients": np.array(is_aliased[1:])}
