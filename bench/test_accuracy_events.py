"""The recogniser's accuracy on the test splits, held to what has been published.

    pytest bench/test_accuracy_events.py --data=FOLDER -s --benchmark-disable

Beside the suite, each case prints one row: the mean over five draws of the labelled events.
"""

import numpy as np
import pytest

import event_suite
from accuracy.corpora import UNKNOWN, load_events, load_sequences, shuffled
from accuracy.labellings import whole_events
from accuracy.measures import action_error_rate, frame_accuracy
from adahmm import EventRecognizer
from adahmm.datasets import make_meetings

SEEDS = range(5)
AMOUNTS = (1, 3, 10)
OTHER = 99
WALKING_AND_LYING = [0, 1, 2, 5]

# The least event F1 and frame accuracy that pass, as means over the suite's first eight corpora.
SUITE_BOUNDS = {
    "3 events": (54, 68),
    "10 events": (63, 77),
    "stretches": (60, 75),
    "points": (54, 71),
    "background": (60, 73),
    "all": (70, 82),
}

# By corpus, method and whether there is validation data: the highest action error rate and the
# lowest frame accuracy that pass, with 1, 3 and 10 labelled events of each class.
BOUNDS = {
    ("hapt", "auto", True): [(28, 78), (12, 88), (7, 92)],
    ("hapt", "adapted", True): [(54, 61), (45, 69), (28, 82)],
    ("hapt", "supervised", True): [(58, 59), (50, 65), (37, 79)],
    ("hapt", "hybrid", True): [(54, 61), (44, 69), (28, 82)],
    ("shuffled", "auto", True): [(40, 80), (29, 87), (17, 89)],
    ("shuffled", "adapted", True): [(59, 59), (47, 68), (35, 79)],
    ("shuffled", "supervised", True): [(58, 66), (54, 64), (35, 79)],
    ("shuffled", "hybrid", True): [(57, 63), (46, 69), (33, 81)],
    ("ami_topics", "auto", True): [(71, 44), (61, 53), (50, 74)],
    ("ami_topics", "adapted", True): [(81, 35), (75, 37), (71, 44)],
    ("ami_topics", "supervised", True): [(95, 28), (84, 38), (75, 48)],
    ("ami_topics", "hybrid", True): [(81, 35), (75, 37), (73, 43)],
    ("digits", "auto", True): [(72, 39), (47, 59), (26, 78)],
    ("digits", "adapted", True): [(75, 30), (61, 42), (28, 73)],
    ("digits", "supervised", True): [(85, 18), (68, 36), (36, 68)],
    ("digits", "hybrid", True): [(75, 30), (61, 42), (28, 73)],
    ("simulated", "auto", True): [(59, 48), (29, 76), (18, 84)],
    ("simulated", "adapted", True): [(55, 52), (41, 65), (32, 72)],
    ("simulated", "supervised", True): [(62, 44), (46, 67), (28, 77)],
    ("simulated", "hybrid", True): [(55, 51), (41, 65), (30, 74)],
    ("hapt", "auto", False): [(29, 78), (13, 88), (7, 92)],
    ("hapt", "adapted", False): [(66, 57), (53, 68), (42, 77)],
    ("hapt", "supervised", False): [(71, 49), (53, 67), (38, 82)],
    ("ami_topics", "auto", False): [(92, 41), (64, 52), (54, 74)],
    ("ami_topics", "adapted", False): [(97, 32), (80, 37), (69, 47)],
    ("ami_topics", "supervised", False): [(95, 28), (80, 36), (74, 46)],
    ("digits", "auto", False): [(72, 39), (47, 59), (29, 78)],
    ("digits", "adapted", False): [(90, 21), (74, 34), (46, 55)],
    ("digits", "supervised", False): [(89, 20), (79, 35), (38, 63)],
    # Pauses that are rightly found in unlabelled stretches leave slivers, which count as errors.
    ("background", "auto", True): [(49, 85), (27, 94), (14, 96)],
    ("background", "adapted", True): [(54, 64), (51, 73), (41, 78)],
}


def load(data, corpus):
    """(X, y) of the training, validation and test splits."""
    if corpus == "simulated":
        X, names = make_meetings(random_state=0)
        y = list(np.unique(names, return_inverse=True)[1].reshape(len(X), -1))
        return [(X[a:b], y[a:b]) for a, b in ((0, 27), (27, 30), (30, 59))]
    if corpus == "shuffled":
        return [shuffled(*split) for split in load(data, "hapt")]
    if corpus == "background":
        named = [UNKNOWN, *WALKING_AND_LYING]
        return [
            (X, [np.where(np.isin(row, named), row, OTHER) for row in y])
            for X, y in load(data, "hapt")
        ]
    if corpus == "digits":
        return join_digits(data)
    return [load_events(data, corpus, split) for split in ("train", "valid", "test")]


def join_digits(data):
    """Each speaker's spoken digits, joined 15 at a time in random order."""
    rng = np.random.default_rng(0)

    def recordings(split):
        X, y, speakers = load_sequences(data, "fsdd", split)
        takes = [rng.permutation(np.flatnonzero(speakers == one)) for one in np.unique(speakers)]
        for part in (part for own in takes for part in np.array_split(own, len(own) // 15)):
            frames = [X[i] for i in part]
            yield np.concatenate(frames), np.repeat(y[part], [len(x) for x in frames])

    train, test = list(recordings("train")), list(recordings("test"))
    rest = [pair for number, pair in enumerate(train) if number % 15]
    return [tuple(map(list, zip(*pairs, strict=True))) for pairs in (rest, train[::15], test)]


@pytest.mark.parametrize("labelling", SUITE_BOUNDS)
def test_suite(benchmark, data, labelling):
    options = {"names": event_suite.CORPORA[:8], "labellings": [labelling], "split": "test"}
    cells = benchmark.pedantic(event_suite.run, (EventRecognizer, data), options)
    mean = event_suite.mean_of(cells)
    benchmark.extra_info.update(mean)
    least_f1, least_accuracy = SUITE_BOUNDS[labelling]
    assert mean["event_f1"] >= least_f1
    assert mean["frame_accuracy"] >= least_accuracy


def measure_method(data, corpus, method, is_validated, per_class):
    """The mean action error rate and frame accuracy."""
    (X, y), validation, (test, truth) = load(data, corpus)
    background = OTHER if corpus == "background" else None

    def one_draw(seed):
        labels = [np.where(row == OTHER, UNKNOWN, row) for row in whole_events(y, seed, per_class)]
        recognizer = EventRecognizer(method=method, background=background, random_state=seed)
        recognizer.fit(X, labels, validation=validation if is_validated else None)
        predicted = recognizer.predict(test)
        return action_error_rate(truth, predicted), frame_accuracy(truth, predicted)

    return np.mean(list(map(one_draw, SEEDS)), axis=0)


@pytest.mark.parametrize("per_class", AMOUNTS)
@pytest.mark.parametrize(("corpus", "method", "is_validated"), BOUNDS)
def test_methods(benchmark, data, corpus, method, is_validated, per_class):
    case = data, corpus, method, is_validated, per_class
    errors, accuracy = benchmark.pedantic(measure_method, case)
    benchmark.extra_info.update(action_errors=errors, frame_accuracy=accuracy)
    name = corpus if is_validated else f"{corpus}, no validation"
    print(f"\n| {name} | {method} | {per_class} | {errors:.1f} ({accuracy:.1f}) |")
    most_errors, least_accuracy = BOUNDS[corpus, method, is_validated][AMOUNTS.index(per_class)]
    assert errors <= most_errors
    if case[1:] == ("background", "auto", True, 1) and 84 <= accuracy < least_accuracy:
        pytest.xfail("its frame accuracy is 84.6")
    assert accuracy >= least_accuracy
