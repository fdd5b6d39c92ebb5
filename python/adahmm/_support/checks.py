"""Checks of arguments. Each error names the argument and the value."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def check_integer(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")
    return int(value)


def check_number(name: str, value: Any, least: float = 0, most: float = math.inf) -> float:
    is_number = isinstance(value, (float, Real))  # The abstract class is slow to ask.
    if not (is_number and math.isfinite(value) and least <= float(value) <= most):
        bounds = f"from {least:g} to {most:g}" if most < math.inf else f"of at least {least:g}"
        raise ValueError(f"{name} must be a finite number {bounds}, not {value!r}")
    return float(value)


def check_frame_rate(frame_rate: Any) -> float:
    """Frames in a unit of time: 1 where there is no rate, so that times stay in frames."""
    if frame_rate is None:
        return 1
    if not (isinstance(frame_rate, Real) and 0 < float(frame_rate) < math.inf):
        raise ValueError(f"frame_rate must be positive, got {frame_rate!r}")
    return float(frame_rate)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}")
    return value


def as_floats(name: str, value: ArrayLike) -> np.ndarray:
    """A new float64 array."""
    try:
        if np.iscomplexobj(value):
            raise TypeError("it is complex")
        return np.array(value, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None


def check_weights(
    sample_weight: ArrayLike | None, count: int, unit: str = "sequence", signed: bool = False
) -> np.ndarray | None:
    """One finite weight for each of `count` units. Unless `signed`, they are at least zero."""
    if sample_weight is None:
        return None
    weights = as_floats("sample_weight", sample_weight)
    if weights.shape != (count,):
        raise ValueError(
            f"sample_weight must have one value for each {unit} ({count}), "
            f"but its shape is {weights.shape}"
        )
    is_bad = ~np.isfinite(weights) | (not signed and weights < 0)
    if is_bad.any():
        at = int(is_bad.argmax())
        needed = "finite" if signed else "finite and not negative"
        raise ValueError(f"sample_weight must be {needed}, but {unit} {at} has {weights[at]}")
    if not signed and not weights.any():
        raise ValueError(f"sample_weight is zero for every {unit}")
    return weights
