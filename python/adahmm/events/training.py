"""A recogniser's inputs, checked and put into one form."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adahmm._data.categories import Spellings, in_order
from adahmm._data.labels import UNKNOWN, LabelCodes, as_recordings, read_spans, spans_to_frames
from adahmm._data.sequences import Sequences
from adahmm._support.types import Recording, Spans


@dataclass(frozen=True)
class Labelled:
    """Recordings with a table of labelled spans each, coded as positions in the classes."""

    recordings: list[Recording]
    spans: list[Spans]

    def frame_labels(self) -> list[NDArray[np.intp]]:
        return [
            spans_to_frames(s, len(x)) for x, s in zip(self.recordings, self.spans, strict=True)
        ]

    def events(self) -> Iterator[tuple[int, int, int, int]]:
        """(recording, start, stop, class) of every labelled event."""
        for index, spans in enumerate(self.spans):
            for start, stop, code in spans.tolist():
                yield index, start, stop, code

    def examples(self, code: int) -> list[Recording]:
        return [self.recordings[i][a:b] for i, a, b, label in self.events() if label == code]

    def sample(self, n_frames: float) -> "Labelled":
        """Whole recordings, evenly chosen, with about `n_frames` frames. One has labels."""
        stride = int(np.ceil(sum(map(len, self.recordings)) / n_frames))
        first = next(self.events())[0] % stride
        return Labelled(self.recordings[first::stride], self.spans[first::stride])

    def halves(self) -> tuple["Labelled", "Labelled"]:
        """Two folds that each have every class: its events in turn, or half of its only one."""
        totals = np.bincount([code for *_, code in self.events()])
        seen = np.zeros_like(totals)
        folds: list[list[list]] = [[[] for _ in self.spans] for _ in range(2)]
        for index, start, stop, code in self.events():
            if totals[code] > 1:
                folds[seen[code] % 2][index].append((start, stop, code))
                seen[code] += 1
            else:
                folds[0][index].append((start, (start + stop + 1) // 2, code))
                folds[1][index].append(((start + stop) // 2, stop, code))
        first, second = (
            replace(self, spans=[np.array(rows, np.intp).reshape(-1, 3) for rows in fold])
            for fold in folds
        )
        return first, second


def read_labels(y: Any, X: Sequences, codes: LabelCodes, name: str) -> list[Spans]:
    """Each recording's spans. A single recording's labels need no list around them."""
    if y is None:
        raise ValueError(f"{name} must hold labels, got None")
    recordings = as_recordings(y, name)
    if len(X) > 1 and len(recordings) == 1 and len(y) == sum(X.lengths) != len(X):
        recordings = np.split(np.asarray(y, dtype=object), np.cumsum(X.lengths)[:-1])
    elif len(recordings) == 1 and len(y) == len(X) and all(item is None for item in y):
        recordings = list(y)
    if len(recordings) != len(X):
        raise ValueError(
            f"{name} must hold, for each of the {len(X)} recordings, None, one label per frame or "
            f"a list of Events, but it has labels for {len(recordings)}"
        )
    return [
        read_spans(labels, codes, f"{name}[{i}]", int(n_frames))
        for i, (labels, n_frames) in enumerate(zip(recordings, X.lengths, strict=True))
    ]


def read_training(y: Any, X: Sequences, background: Hashable) -> tuple[Labelled, list[Hashable]]:
    """The training data and its classes, sorted, the background among them."""
    codes = LabelCodes()
    spans = read_labels(y, X, codes, "y")
    found = codes.labels
    if not set(found) - {background}:
        raise ValueError("y labels no event: at least one is needed for each class")
    if background is None and len(found) == 1:
        raise ValueError(
            f"y has the single class {found[0]!r}: label a second one, or name everything else "
            'with background="other"'
        )
    classes = in_order({*found, background} - {None})
    Spellings().check(classes, "y" if background is None else "y, with background,")
    positions = np.array([classes.index(label) for label in found])
    for table in spans:
        table[:, 2] = positions[table[:, 2]]
    return Labelled(list(X), spans), classes


def read_truth(
    y: Any, X: Sequences, classes: list[Hashable], background: int | None, name: str
) -> list[NDArray[np.intp]]:
    """A class per frame, to score against.

    A class that training never saw counts as the background, or else as an error. If there is a
    background and nothing is labelled as it, the gaps of labelled recordings stand for it.
    """
    spans = read_labels(y, X, LabelCodes(classes), name)
    truth = Labelled(list(X), spans).frame_labels()
    if not any(len(table) for table in spans):
        raise ValueError(f"{name} has no labelled frame")
    if background is None:
        return truth
    truth = [np.where(labels >= len(classes), background, labels) for labels in truth]
    if any(np.any(labels == background) for labels in truth):
        return truth
    given = as_recordings(y, name)
    is_labelled = [item is not None for item in given] if len(given) == len(X) else [True] * len(X)
    return [
        np.where(is_marked & (labels == UNKNOWN), background, labels)
        for labels, is_marked in zip(truth, is_labelled, strict=True)
    ]
