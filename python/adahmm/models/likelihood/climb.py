"""Maximum likelihood by a quasi-Newton method, for the models that have no exact M-step."""

import numpy as np

from adahmm._support.blas import serial_blas
from adahmm._support.lbfgs import FIRST_MOVE, minimise
from adahmm._support.progress import Progress
from adahmm.models.em import EMResult, Problem, floored
from adahmm.models.likelihood.surface import Surface
from adahmm.models.model import Model
from adahmm.models.steps import retained_counts

_ROUND = 40  # evaluations, after which the curvature is found again
_LEAST_GAIN = 1e-5  # nats
_LEAST_CURVATURE, _LEAST_EIGENVALUE = 1e-6, 1e-7


def climb(model: Model, problem: Problem, bar: Progress) -> EMResult:
    """`model` must meet the constraints. The history has each point that gained."""

    def surface_at(model: Model) -> Surface:
        return Surface(model, problem.corpus, problem.weights, problem.constraints, problem.free)

    surface = surface_at(model)
    history, converged = [surface.value], False
    while len(history) < problem.max_iter and not converged:
        path, is_spent = _round(surface, min(_ROUND, problem.max_iter - len(history)), bar)
        reached = surface.coordinates.model_at(path[-1][1])
        inside = floored(reached, problem.free)
        inside = inside.at(problem.constraints.impose(inside.parameters, inside.domains))
        new = surface_at(inside)
        if new.value > surface.value:
            history += [value for value, _ in path[1:-1] if value < new.value] + [new.value]
        is_clear = not is_spent and new.value > path[-1][0] - _LEAST_GAIN
        converged = is_clear or new.value < surface.value + _LEAST_GAIN
        surface = max(surface, new, key=lambda each: each.value)
    counts = retained_counts(surface.model, surface.statistics)
    return EMResult(surface.model, counts, history[: problem.max_iter], converged)


def _round(
    surface: Surface, n_evaluations: int, bar: Progress
) -> tuple[list[tuple[float, np.ndarray]], bool]:
    """L-BFGS in coordinates of unit curvature, so that its first step is Newton's.

    Returns each better value and point, and whether it had to stop short of the peak.
    """
    own, score = surface.coordinates, surface.score
    information = surface.information(is_central=False)[0]
    # Near a boundary a logarithm has almost no curvature. This keeps its own step under 1.
    diagonal = np.abs(information.diagonal()) + (np.abs(score) + _LEAST_CURVATURE) * own.is_bounded
    np.fill_diagonal(information, diagonal)
    is_free = (diagonal > 1e-280) & ~(is_on := own.on_floors(own.origin, score))
    units, axes = diagonal[is_free] ** -0.5, np.zeros((len(own), is_free.sum()))
    with serial_blas():
        values, vectors = np.linalg.eigh(information[is_free][:, is_free] * units * units[:, None])
    axes[is_free] = units[:, None] * vectors / np.sqrt(np.abs(values) + _LEAST_EIGENVALUE)
    axes *= np.abs(np.einsum("ij,i->j", axes, score)).max(initial=0) / FIRST_MOVE
    path, n_calls, meets_floor = [(surface.value, own.origin)], 0, False

    def objective(moves: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal n_calls, meets_floor
        point = own.origin + np.einsum("ij,j->i", axes, moves)
        if meets_floor:  # The round is over.
            return np.inf, np.zeros(len(moves))
        value, slope = surface.at(point) if moves.any() else (surface.value, score)
        if is_better := value > path[-1][0]:
            path.append((value, point))
            bar.update()
        n_calls += 1
        meets_floor = is_better and bool((own.on_floors(point, slope) & ~is_on).any())
        # It stops once a step promises under 1e-10 of the value, which is then about 100.
        return surface.value - value - 100, -np.einsum("ij,i->j", axes, slope)

    minimise(objective, axes.shape[1], n_evaluations + 1)
    return path, n_calls > n_evaluations or meets_floor or bool(is_on.any())
