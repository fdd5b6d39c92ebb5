"""Fast, exact hidden Markov models that recognise events and gestures from few labels."""

import importlib
from typing import TYPE_CHECKING, Any

from adahmm._data.event import Event
from adahmm._support import forks as _forks  # noqa: F401  (It notes this process.)

if TYPE_CHECKING:
    from adahmm._support.config import show_config
    from adahmm.banks import BoostedHMMClassifier, HMMClassifier, VectorQuantizer
    from adahmm.events import EventDetector, EventDiscoverer, EventRecognizer
    from adahmm.models import HMM, CategoricalHMM, GaussianHMM, GaussianMixture, from_hmmlearn
    from adahmm.storage import load

__all__ = [
    "HMM",
    "BoostedHMMClassifier",
    "CategoricalHMM",
    "Event",
    "EventDetector",
    "EventDiscoverer",
    "EventRecognizer",
    "GaussianHMM",
    "GaussianMixture",
    "HMMClassifier",
    "VectorQuantizer",
    "from_hmmlearn",
    "load",
    "show_config",
]

# Names load on first use, because importing scikit-learn takes most of a second.
_HOMES = {
    "_support.config": ("show_config",),
    "banks": ("BoostedHMMClassifier", "HMMClassifier", "VectorQuantizer"),
    "events": ("EventDetector", "EventDiscoverer", "EventRecognizer"),
    "models": ("HMM", "CategoricalHMM", "GaussianHMM", "GaussianMixture", "from_hmmlearn"),
    "storage": ("load",),
}
_MODULES = (
    "banks",
    "datasets",
    "emissions",
    "events",
    "features",
    "folders",
    "io",
    "kernels",
    "metrics",
    "models",
    "plot",
    "tables",
    "visemes",
)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"adahmm.{name}")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("adahmm")
    for home, names in _HOMES.items():
        if name in names:
            if name != "show_config":
                # From deep among our own imports this can take a third longer, as CPython then
                # maps and frees a piece of its stack in each turn of scipy's loops.
                import sklearn  # noqa: F401
            globals()[name] = getattr(importlib.import_module(f"adahmm.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'adahmm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_MODULES})
