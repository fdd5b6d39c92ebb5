"""Users' true and predicted labels, read into a `Comparison`."""

from collections.abc import Hashable
from typing import Any

from adahmm._data.complete import read_complete
from adahmm._data.labels import LabelCodes, as_recordings, holds_events, read_spans
from adahmm._data.spans import Spans
from adahmm.metrics.comparison import Comparison

# The name of the frames that hold no event, where the user has given them none.
NO_EVENT = "(no event)"


def compare(
    y_true: Any, y_pred: Any, background: Hashable, complete: Any, whole: bool = True
) -> tuple[Comparison, list[Hashable]]:
    """The comparison, and the label of each code in it."""
    truths, predictions = paired(y_true, as_recordings(y_pred, "y_pred"))
    codes = LabelCodes()
    true, predicted, lengths = [], [], []
    for i, (truth, prediction) in enumerate(zip(truths, predictions, strict=True)):
        n_frames = _n_frames(truth) or _n_frames(prediction)
        true.append(read_spans(truth, codes, f"y_true[{i}]", n_frames))
        predicted.append(read_spans(prediction, codes, f"y_pred[{i}]", n_frames))
        lengths.append(n_frames or int(max(t[-1].stops.max(initial=0) for t in (true, predicted))))
    true, code = with_background(true, truths, lengths, codes, background, complete)
    per_frame = [not holds_events(truth) for truth in truths]
    comparison = Comparison(true, predicted, background=code, per_frame=per_frame, whole=whole)
    return comparison, codes.labels


def paired(y_true: Any, predictions: list[Any]) -> tuple[list[Any], list[Any]]:
    truths = as_recordings(y_true, "y_true")
    if len(truths) != len(predictions):
        raise ValueError(f"y_true has {len(truths)} recordings, but y_pred has {len(predictions)}")
    return truths, predictions


def with_background(
    true: list[Spans],
    truths: list[Any],
    lengths: list[int],
    codes: LabelCodes,
    background: Hashable,
    complete: Any,
) -> tuple[list[Spans], int | None]:
    """The true spans with background in the gaps of complete stretches, and its code."""
    stretches = read_complete(complete, [truth is not None for truth in truths], lengths)
    if background is None and not any(map(len, stretches)):
        return true, None
    code = codes.code(NO_EVENT if background is None else background, "background")
    if code < 0:
        raise ValueError(f"background cannot be {background!r}, which marks an unknown frame")
    return [own.filled(regions, code) for own, regions in zip(true, stretches, strict=True)], code


def _n_frames(labels: Any) -> int | None:
    return len(labels) if hasattr(labels, "__len__") and not holds_events(labels) else None
