"""Imports of optional dependencies."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra of adahmm installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f'this needs the package "{module}": run pip install "adahmm[{extra}]" '
            f'(in a checkout, pip install ".[{extra}]")'
        ) from error
