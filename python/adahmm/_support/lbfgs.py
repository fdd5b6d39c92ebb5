"""Limited-memory BFGS with a fixed budget of evaluations.

SciPy's version sums through BLAS, whose bits depend on the thread count, and its line search may
try steps so long that a model overflows.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from adahmm._support.types import Floats

MEMORY = 10
LONGEST_MOVE = 1.0  # of any one coordinate in one step
FIRST_MOVE = 0.25
SUFFICIENT_DECREASE = 1e-4


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]], size: int, n_evaluations: int
) -> Floats:
    """The best point found from the origin. `objective` gives a value and its gradient."""
    point = np.zeros(size)
    value, gradient = objective(point)
    history: deque[tuple[Floats, Floats]] = deque(maxlen=MEMORY)
    step = _next_step(gradient, history)
    for _ in range(n_evaluations - 1):
        slope = _dot(step, gradient)
        if not slope < -1e-10 * abs(value):
            break
        new_value, new_gradient = objective(point + step)
        if not new_value <= value + SUFFICIENT_DECREASE * slope:
            step = step / 4
            continue
        change = new_gradient - gradient
        if _dot(step, change) > 1e-10 * -slope:
            history.append((step, change))
        point, value, gradient = point + step, new_value, new_gradient
        step = _next_step(gradient, history)
    return point


def _next_step(gradient: Floats, history: deque[tuple[Floats, Floats]]) -> Floats:
    """The two-loop recursion over past (step, change of gradient) pairs."""
    direction = -gradient
    shares = []
    for step, change in reversed(history):
        shares.append(_dot(step, direction) / _dot(step, change))
        direction = direction - shares[-1] * change
    if history:
        step, change = history[-1]
        direction = direction * (_dot(step, change) / _dot(change, change))
    for (step, change), share in zip(history, reversed(shares), strict=True):
        direction = direction + (share - _dot(change, direction) / _dot(step, change)) * step
    longest = np.abs(direction).max(initial=1e-300)
    # With no curvature known yet, the gradient's length means nothing: take a cautious step.
    return direction * (min(1.0, LONGEST_MOVE / longest) if history else FIRST_MOVE / longest)


def _dot(a: Floats, b: Floats) -> float:
    return float(np.sum(a * b))
