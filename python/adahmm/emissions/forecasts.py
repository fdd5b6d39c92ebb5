"""What a family expects of the frames to come."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from adahmm.emissions.layout import Layout, Places

Forecast = dict[tuple[str, Hashable], np.ndarray]
"""(steps,) values by statistic, such as "mean", and column."""


class Future(NamedTuple):
    past: np.ndarray
    """(frames, features) the sequence so far."""
    ahead: np.ndarray
    """(steps, features) NaN, but for the covariates."""
    states: np.ndarray
    """(1 + steps, states) probabilities at the last frame seen, and at each step."""
    moves: np.ndarray | None
    """(steps, states, states) the transitions into each step, unless stays have durations."""
    layout: Layout

    def by_column(self, places: Places, **statistics: np.ndarray) -> Forecast:
        """From (steps, places) arrays."""
        return {
            (statistic, self.layout.name(place)): column
            for statistic, values in statistics.items()
            for place, column in zip(places, values.T, strict=True)
        }

    def mix(self, places: Places, means: np.ndarray, variances: np.ndarray) -> Forecast:
        """For frames that depend on the state alone, given its (states, places) moments."""
        chances = self.states[1:, :, None]
        mean = (chances * means).sum(axis=1)
        squares = np.where(chances > 0, variances + (means - mean[:, None]) ** 2, 0)
        return self.by_column(places, mean=mean, deviation=np.sqrt((chances * squares).sum(axis=1)))


def regression_moments(
    weights: np.ndarray,
    noise: np.ndarray,
    recent: np.ndarray,
    regressors: np.ndarray,
    future: Future,
) -> tuple[np.ndarray, np.ndarray]:
    """(steps, columns) means and deviations of a switching regression on its own past.

    `weights` is (states, columns, 1 + inputs), `noise` (states, columns, columns), `recent` the
    (lags, columns) last frames from the latest back, and `regressors` (steps, regressors).

    A vector of 1 and the latest frames moves linearly given the state, so the mean of its outer
    product within each state follows from that of the step before.
    """
    (size, width, _), lagged = weights.shape, recent.size
    if lagged and future.moves is None:
        raise ValueError("a model with both lags and durations has no exact forecast")
    vector = np.concatenate([[1], recent.ravel(), np.zeros(0 if lagged else width)])
    step = np.tile(np.eye(len(vector), k=-width), (size, 1, 1))
    new = slice(1, 1 + width)
    step[:, 0, 0], step[:, new] = 1, 0
    step[:, new, 1 : 1 + lagged] = weights[..., 1 : 1 + lagged]
    start = np.outer(vector, vector)
    within, means, squares = future.states[0][:, None, None] * start, [], []
    for at, chances in enumerate(future.states[1:, :, None, None]):
        step[:, new, 0] = weights[..., 0] + weights[..., 1 + lagged :] @ regressors[at]
        moves = future.moves
        within = chances * start if moves is None else np.tensordot(moves[at].T, within, 1)
        within = step @ within @ step.swapaxes(1, 2)
        within[:, new, new] += chances * noise
        total = within.sum(axis=0)
        means.append(total[0, new])
        squares.append(total.diagonal()[new])
    return np.array(means), np.sqrt(np.maximum(squares - np.square(means), 0))
