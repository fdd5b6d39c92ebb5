"""What is wrong with a fit that has converged, and what to do about it."""

import numpy as np

from adahmm.models.criteria import count_parameters
from adahmm.models.em import EMResult, Problem
from adahmm.models.steps import total_weight

_FEWEST_FRAMES = 1.5
_ENOUGH_FRAMES = 10  # for each state, below which the data itself is the cause


def doubts(result: EMResult, problem: Problem) -> list[str]:
    """The fits within a classifier or recogniser are no search, and get none."""
    model, counts, size = result.model, result.counts, problem.topology.n_states
    if not (problem.search and counts):
        return []
    found, n_frames = model.chain.doubts(model.parameters), problem.counted.n_frames
    if problem.given.keys() >= model.domains.keys():
        return found
    n_numbers = n_frames * model.emission.width
    if sum(value.size for value in model.parameters.values()) > n_numbers:
        n_free = count_parameters(model, problem.constraints, problem.free, counts)
        if n_free > n_numbers:
            found.append(
                f"the model has {n_free} free parameters, but X has only {n_numbers} numbers, so "
                "it can fit them by chance: use fewer states, tie parameters, or get more data"
            )
    frames = counts["starts"] + counts["transitions"].sum(axis=0)
    frames = frames * n_frames / total_weight(model, problem.corpus, problem.weights)
    is_single = (frames > 0.5) & (frames < _FEWEST_FRAMES)
    if n_frames >= _ENOUGH_FRAMES * size and is_single.any():
        found.append(
            f"state {np.argmax(is_single)} holds just one frame, which is likely an outlier: make "
            "it NaN, use a family with heavier tails such as StudentT, or use fewer states"
        )
    return found
