"""The default recogniser's accuracy on the validation splits of real corpora.

A change that costs accuracy must fail here. Raise a figure when it improves; never lower one.
"""

import numpy as np
import pytest

import event_suite
from adahmm import EventRecognizer

# Event F1 and frame accuracy in percent, as means over the corpora and over the labellings.
BY_LABELLING = {
    "3 events": (58.3, 68.8),
    "10 events": (67.7, 78.7),
    "stretches": (62.5, 75.8),
    "points": (57.5, 73.4),
    "background": (63.4, 76.6),
    "all": (73.7, 84.3),
}
BY_CORPUS = {
    "hapt": (87.3, 93.5),
    "ami_topics": (49.2, 69.4),
    "lund_gaze": (75.1, 78.3),
    "finch_song": (94.9, 96.0),
    "billboard_chords": (53.2, 56.2),
    "ludb_ecg": (82.1, 83.7),
    "rat_social": (37.0, 62.2),
    "sleep_edf": (32.2, 70.8),
}
# Another processor rounds differently, and so grows other trees.
ROUNDING = 1.0


@pytest.fixture(scope="module")
def cells(shared_data):
    return event_suite.run(EventRecognizer, shared_data, split="valid")


@pytest.mark.parametrize(
    ("kind", "name", "known"),
    [("labelling", *row) for row in BY_LABELLING.items()]
    + [("corpus", *row) for row in BY_CORPUS.items()],
)
def test_accuracy_has_not_fallen(cells, kind, name, known):
    mean = event_suite.mean_of([cell for cell in cells if cell[kind] == name])
    np.testing.assert_array_less(
        np.subtract(known, ROUNDING), [mean["event_f1"], mean["frame_accuracy"]]
    )
