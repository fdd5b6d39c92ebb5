import pytest

from accuracy.corpora import load_events
from accuracy.labellings import whole_events
from accuracy.measures import action_error_rate, frame_accuracy
from events.toy import fit


@pytest.mark.parametrize(
    ("method", "most_errors", "least_accuracy"), [("auto", 12, 90), ("adapted", 47, 72)]
)
def test_phone_recordings_from_three_events_a_class(
    shared_data, method, most_errors, least_accuracy
):
    (X, y), (new, truth) = (load_events(shared_data, "hapt", split) for split in ("train", "valid"))
    predicted = fit(method, X, whole_events(y, seed=0, per_class=3)).predict(new)
    assert action_error_rate(truth, predicted) <= most_errors
    assert frame_accuracy(truth, predicted) >= least_accuracy
