"""Climbs noisy gradients in a fixed number of steps, with no learning rate to tune.

Directions are Adam's. The length is Polyak's: the step that would bring the loss to zero if the
gradient held. Nothing sums through BLAS, whose bits depend on the thread count.
"""

import numpy as np

from adahmm._support.types import Floats

MOMENTUM = 0.4
DAMPING = 2.0  # usual gradients; keeps a coordinate that little data touches from racing ahead
ROUNDING = 1e-6  # A smaller gradient is no reason to move.
LONGEST_MOVE = 1.0  # of any one coordinate in one step


class Ascent:
    """A point that starts at zero, in blocks of the given `sizes`."""

    def __init__(self, sizes: list[int], n_steps: int) -> None:
        self._cuts, self._n_steps, self._n_taken = np.cumsum(sizes)[:-1], n_steps, 0
        self._point, self._heading, self._squares = np.zeros((3, sum(sizes)))
        self._loss = self._slope = 0.0

    def step(self, gradients: list[Floats], loss: float) -> list[Floats]:
        """The blocks of the next point, given the direction in which `loss` falls in each."""
        gradient = np.concatenate(gradients)
        remaining = 1 - self._n_taken / self._n_steps
        self._n_taken += 1
        squares = gradient * gradient
        self._squares += squares
        units = np.sqrt(self._squares)
        units += DAMPING * units.mean() + ROUNDING
        self._heading *= MOMENTUM
        self._heading += gradient
        self._loss = MOMENTUM * self._loss + loss
        self._slope = MOMENTUM * self._slope + float(np.sum(squares / units))
        length = min(self._loss / (self._slope + ROUNDING), self._n_taken * LONGEST_MOVE)
        move = self._heading / units
        move *= remaining * length * (1 - MOMENTUM) / (1 - MOMENTUM**self._n_taken)
        self._point += np.clip(move, -LONGEST_MOVE, LONGEST_MOVE, out=move)
        return np.split(self._point, self._cuts)
