"""One recording's events as an array, in a tenth of the memory that `Event`s take."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from adahmm._data.event import Event
from adahmm._data.spans import Spans
from adahmm._support.types import Floats

_ROW = np.dtype(
    [("start", "u4"), ("stop", "u4"), ("code", "i2"), ("confidence", "f8"), ("runner_up", "i2")]
)


@dataclass(frozen=True, eq=False)
class EventTable:
    """A code is a position in `labels`, or -1 for None. An index picks rows, as in numpy."""

    rows: np.ndarray
    labels: Sequence[Hashable]

    @classmethod
    def of(cls, events: Sequence[Event], labels: Sequence[Hashable] | None = None) -> Self:
        """By default, the `labels` are those that occur, and no runner-up is kept."""
        labels = list(dict.fromkeys(e.label for e in events)) if labels is None else labels
        codes = {label: code for code, label in enumerate(labels)}
        rows = [
            (e.start, e.stop, codes[e.label], e.confidence, codes.get(e.runner_up, -1))
            for e in events
        ]
        return cls(np.array(rows, _ROW), labels)

    @property
    def spans(self) -> Spans:
        return Spans(*(self.rows[name].astype(np.intp) for name in ("start", "stop", "code")))

    @property
    def confidences(self) -> Floats:
        """NaN where there is none."""
        return self.rows["confidence"]

    def without(self, label: Hashable) -> "EventTable":
        if label not in self.labels:
            return self
        return self[self.rows["code"] != self.labels.index(label)]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> "EventTable":
        return EventTable(self.rows[rows], self.labels)

    def __iter__(self) -> Iterator[Event]:
        labels = [*self.labels, None]
        for start, stop, code, said, second in self.rows.tolist():
            yield Event(start, stop, labels[code], said if said == said else None, labels[second])
