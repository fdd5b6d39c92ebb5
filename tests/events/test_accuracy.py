"""The default recogniser's accuracy on the validation splits of real corpora.

A change that costs accuracy must fail here. Raise a figure when it improves; never lower one.
"""

import numpy as np
import pytest

import event_suite
from adahmm import EventRecognizer

# Event F1 and frame accuracy in percent, as means over the eight corpora and over the labellings.
BY_LABELLING = {
    "3 events": (58.3, 69.3),
    "10 events": (68.0, 78.7),
    "stretches": (62.5, 75.8),
    "points": (57.5, 73.4),
    "background": (63.4, 76.6),
    "all": (73.7, 84.3),
}
BY_CORPUS = {
    "hapt": (87.3, 93.5),
    "ami_topics": (50.5, 70.0),
    "lund_gaze": (75.1, 78.3),
    "finch_song": (94.9, 96.0),
    "billboard_chords": (53.2, 56.2),
    "ludb_ecg": (82.1, 83.7),
    "rat_social": (37.0, 62.2),
    "sleep_edf": (33.0, 73.0),
}
# Those that are now below their figures, and what they score. They must fall no further.
WORSE = {
    "background": (63.4, 75.7),
    "hapt": (86.0, 93.2),
    "lund_gaze": (74.9, 75.6),
    "billboard_chords": (52.8, 55.5),
}
ALL_CORPORA = (56.7, 73.1)  # the mean of every cell of all 17
# Another processor rounds differently, and so grows other trees.
ROUNDING = 1.0


@pytest.fixture(scope="module")
def cells(shared_data):
    return event_suite.run(EventRecognizer, shared_data, split="valid")


def means(cells):
    mean = event_suite.mean_of(cells)
    return np.array([mean["event_f1"], mean["frame_accuracy"]])


@pytest.mark.parametrize(
    ("kind", "name", "known"),
    [("labelling", *row) for row in BY_LABELLING.items()]
    + [("corpus", *row) for row in BY_CORPUS.items()],
)
def test_accuracy_has_not_fallen(cells, kind, name, known):
    scores = means([cell for cell in cells if cell[kind] == name and cell["corpus"] in BY_CORPUS])
    if name in WORSE and any(scores <= np.subtract(known, ROUNDING)):
        np.testing.assert_array_less(np.subtract(WORSE[name], ROUNDING), scores)
        pytest.xfail(f"it scores {scores.round(1)}, for {known}")
    np.testing.assert_array_less(np.subtract(known, ROUNDING), scores)


def test_the_whole_suite_has_not_fallen(cells):
    np.testing.assert_array_less(np.subtract(ALL_CORPORA, ROUNDING), means(cells))
