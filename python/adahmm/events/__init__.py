"""Event recognition from few labels."""

from adahmm.events import formats  # noqa: F401  (It registers the migrations.)
from adahmm.events.collector import Alignment
from adahmm.events.corrections import merge_labels
from adahmm.events.detector import EventDetector
from adahmm.events.discoverer import EventDiscoverer
from adahmm.events.estimates import Estimate, Evaluation
from adahmm.events.evaluation import evaluate
from adahmm.events.file_recognizer import FileRecognizer
from adahmm.events.live import LiveDecoder
from adahmm.events.recognizer import EventRecognizer
from adahmm.events.study import LearningCurve, keep_labels, learning_curve

__all__ = [
    "Alignment",
    "Estimate",
    "Evaluation",
    "EventDetector",
    "EventDiscoverer",
    "EventRecognizer",
    "FileRecognizer",
    "LearningCurve",
    "LiveDecoder",
    "evaluate",
    "keep_labels",
    "learning_curve",
    "merge_labels",
]
