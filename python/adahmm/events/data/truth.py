"""Labels that a recogniser is scored against, and what their gaps stand for."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from adahmm._data.complete import evident_pauses
from adahmm._data.labels import LabelCodes, holds_events
from adahmm._data.sequences import Sequences
from adahmm._data.spans import Spans
from adahmm.events.data.labelled import given_for, read_labels, with_gaps_filled
from adahmm.metrics.comparison import Comparison


@dataclass(frozen=True)
class Truth:
    spans: list[Spans]
    per_frame: list[bool]  # whether each recording's labels came one a frame
    pause: int | None  # the code of the pauses, which a recogniser without a background lacks

    @classmethod
    def of(
        cls,
        y: Any,
        X: Sequences,
        classes: list[Hashable],
        background: int | None,
        name: str,
        complete: Any,
        label_rate: float | None,
    ) -> Self:
        """`label_rate` is the labels per frame in training, if those proved to be incomplete."""
        if complete is None and label_rate is not None:
            counts = np.array(
                [len(table) for table in read_labels(y, X, LabelCodes(classes), name)]
            )
            if counts.sum() <= 2 * label_rate * X.lengths[counts > 0].sum():
                complete = False
        spans, pause = read_truth(y, X, classes, background, name, complete), None
        per_frame = [not holds_events(labels) for labels in given_for(y, X)]
        if background is None and not any(per_frame) and (stretches := evident_pauses(spans)):
            # Such a recogniser fills the pauses with events, which must not come free.
            pause = len(classes) + max(table.codes.max(initial=0) for table in spans)
            spans = with_gaps_filled(spans, X, pause, stretches, [])[0]
        return cls(spans, per_frame, pause)

    def beside(self, found: list[Spans]) -> Comparison:
        return Comparison(
            self.spans, found, background=self.pause, per_frame=self.per_frame, whole=False
        )


def read_truth(
    y: Any,
    X: Sequences,
    classes: list[Hashable],
    background: int | None,
    name: str,
    complete: Any = None,
) -> list[Spans]:
    """Spans to score against.

    A class that training never saw counts as the background, or else as an error. By default, if
    nothing is labelled as the background, the gaps of labelled recordings stand for it.
    """
    spans = read_labels(y, X, LabelCodes(classes), name)
    if not any(len(table) for table in spans):
        raise ValueError(f"{name} has no labelled frame")
    if background is not None:
        spans = [t.with_codes(np.where(t.codes < len(classes), t.codes, background)) for t in spans]
        if complete is None:
            complete = not any(background in table.codes for table in spans)
    has_labels = [labels is not None for labels in given_for(y, X)]
    spans = with_gaps_filled(spans, X, background, complete, has_labels)[0]
    return [own.joined(own.repeats & (own.codes[1:] == background))[0] for own in spans]
