"""The log-likelihood over `Coordinates`, with the score from an E-step (Fisher's identity)."""

from collections.abc import Collection

import numpy as np

from adahmm._data.sequences import Corpus
from adahmm._support.resources import TooLargeError
from adahmm.models.constraints import Constraints
from adahmm.models.likelihood.coordinates import Coordinates
from adahmm.models.model import Model
from adahmm.models.statistics import Statistics
from adahmm.models.steps import Weights, e_step, in_float64

MOST_COORDINATES = 3000
# The step of a difference in standard errors, and the factor by which it may miss that. A kink, as
# at a median, has a curvature only over many frames.
_SMOOTH, _ROUGH = (1e-3, 30), (1, 1.5)
_FIRST_STEP, _MOST_TRIES = 1e-4, 12
_FAR = 2  # nats


class Surface:
    def __init__(
        self,
        model: Model,
        corpus: Corpus,
        weights: Weights,
        constraints: Constraints,
        free: Collection[str],
    ) -> None:
        self.model, self._corpus, self._weights = model, corpus, weights
        self.coordinates = Coordinates(model, constraints, free)
        if (size := len(self.coordinates)) > MOST_COORDINATES:
            raise TooLargeError(
                f"standard errors and constraints take up to {MOST_COORDINATES:,} free "
                f"parameters, but this model has {size:,}"
            )
        self.statistics = self.expect(model)
        self.value = self.statistics.log_likelihood
        self.score = self._score(self.coordinates.origin, model, self.statistics)

    def expect(self, model: Model) -> Statistics:
        return e_step(model, self._corpus, self._weights, in_float64)

    @np.errstate(all="ignore")
    def at(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """The log-likelihood and the score. Where no model is possible, minus infinity and NaN."""
        try:
            model = self.coordinates.model_at(point)
            statistics = self.expect(model)
            return statistics.log_likelihood, self._score(point, model, statistics)
        except ValueError:  # Any fault in the data has been raised at the origin.
            return -np.inf, np.full(len(point), np.nan)

    def _score(self, point: np.ndarray, model: Model, statistics: Statistics) -> np.ndarray:
        return self.coordinates.gradient(point, model.parameters, model.gradient(statistics))

    def information(self, is_central: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """The observed information, by differences of the score, and the step of each."""
        size = len(self.coordinates)
        rows, steps = np.zeros((size, size)), np.zeros(size)
        for at in range(size):
            rows[at], steps[at] = self._row(at, is_central)
        rows = np.nan_to_num(rows, posinf=0, neginf=0)
        # Where the two estimates of an entry differ, the larger is rounding noise.
        return np.where(np.abs(rows) < np.abs(rows.T), rows, rows.T), steps

    def _row(self, at: int, is_central: bool) -> tuple[np.ndarray, float]:
        """A coordinate's units are not known, so its step is tried until it suits the curvature."""
        own = self.coordinates
        (wanted, slack), here = _ROUGH if own.is_rough[at] else _SMOOTH, own.origin[at]
        step, least = _FIRST_STEP, 1e-13 * abs(here)
        if not own.is_bounded[at]:
            step *= abs(here) or 1
        for _ in range(_MOST_TRIES):
            ahead, behind = own.origin.copy(), own.origin.copy()
            ahead[at], behind[at] = here + step, here - step * is_central
            before = self.at(behind)[1] if is_central else self.score
            value, after = self.at(ahead)
            row, used = (before - after) / (ahead[at] - behind[at]), step
            reach = step * np.sqrt(abs(row[at])) / wanted
            # A step that takes a state away from all its frames finds a flat score there.
            if (loss := self.value + step * self.score[at] - value) > _FAR:
                reach = np.fmax(reach, np.sqrt(2 * loss) / wanted)
            if own.is_bounded[at] or 1 / slack < reach < slack or (reach > 1 and step == least):
                break
            step = max(step / np.clip(np.nan_to_num(reach, nan=10), 1e-3, 1e6), least)
        return row, used
