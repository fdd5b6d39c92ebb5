"""The frame rate, which some files state and others leave to the user."""

import math
from numbers import Real


class MissingFrameRate(ValueError):
    """The file cannot be read without `frame_rate`, since it does not state one."""

    def __init__(self, message: str) -> None:  # A signature for the API reference to show.
        super().__init__(message)


def check_positive(name: str, value: object) -> None:
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise ValueError(f"{name} must be a positive number, not {value!r}")
