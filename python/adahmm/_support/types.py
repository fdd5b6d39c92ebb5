"""Type aliases that several layers use."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.intp]
Booleans = NDArray[np.bool_]
FilePath = str | os.PathLike[str]

Recording = NDArray[Any]
"""(frames, features), in float32 or float64."""
