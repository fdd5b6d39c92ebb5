"""A recogniser's inputs, checked and put into one form."""

import functools
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from adahmm._data.categories import Spellings, in_order
from adahmm._data.complete import read_complete
from adahmm._data.corpus import is_bag
from adahmm._data.inputs import read_finite
from adahmm._data.labels import LabelCodes, as_recordings, read_spans
from adahmm._data.sequences import Sequences
from adahmm._data.spans import Spans
from adahmm._support.types import Integers, Recording
from adahmm.models import GaussianHMM
from adahmm.models.templates import may_drop_columns, split_reading


class LabelledEvent(NamedTuple):
    recording: int
    start: int
    stop: int
    code: int


@dataclass(frozen=True)
class Labelled:
    """Recordings with a table of labelled spans each, coded as positions in the classes."""

    recordings: list[Recording]
    spans: list[Spans]

    @functools.cached_property
    def frame_labels(self) -> list[Integers]:
        return [own.to_frames(len(x)) for x, own in zip(self.recordings, self.spans, strict=True)]

    def events(self) -> Iterator[LabelledEvent]:
        return (LabelledEvent(index, *span) for index, own in enumerate(self.spans) for span in own)

    def examples(self, code: int) -> list[Recording]:
        return [self.recordings[i][a:b] for i, a, b, label in self.events() if label == code]

    def sample(self, n_frames: float) -> "Labelled":
        """Whole recordings, evenly chosen, with about `n_frames` frames. One has labels."""
        stride = int(np.ceil(sum(map(len, self.recordings)) / n_frames))
        first = next(self.events()).recording % stride
        return Labelled(self.recordings[first::stride], self.spans[first::stride])

    def halves(self) -> tuple["Labelled", "Labelled"]:
        """Two folds that each have every class: its events in turn, or half of its only one."""
        totals = np.bincount([event.code for event in self.events()])
        seen = np.zeros_like(totals)
        folds: list[list[list]] = [[[] for _ in self.spans] for _ in range(2)]
        for index, start, stop, code in self.events():
            if totals[code] > 1:
                folds[seen[code] % 2][index].append((start, stop, code))
                seen[code] += 1
            else:
                folds[0][index].append((start, (start + stop + 1) // 2, code))
                folds[1][index].append(((start + stop) // 2, stop, code))
        first, second = (replace(self, spans=list(map(Spans.of, fold))) for fold in folds)
        return first, second


def read_for(hmm: Any, X: Any, lengths: Any) -> tuple[Any, Any, Sequences]:
    """What turns later input into numbers, if anything must; the `hmm` for those; and `X`."""
    if is_bag(X):
        raise ValueError("X must be in memory to go with y: pass the bag as unlabelled=")
    X, reader = list(X) if isinstance(X, Iterator) else X, None
    if not (hmm is None or isinstance(hmm, GaussianHMM) or may_drop_columns(hmm)):
        reader, hmm = split_reading(hmm, X, lengths)
    return reader, hmm, read_finite(X if reader is None else reader(X), lengths)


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
    return Labelled(list(X), [own.with_codes(positions[own.codes]) for own in spans]), classes


def with_gaps_filled(
    spans: list[Spans], X: Sequences, background: int | None, complete: Any, has_labels: list[bool]
) -> tuple[list[Spans], bool]:
    """`spans` with the background wherever labels are `complete`, and whether that is anywhere."""
    stretches = read_complete(complete, has_labels, X.lengths.tolist())
    if not any(map(len, stretches)):
        return spans, False
    if background is None:
        raise ValueError('complete makes the gaps background, so name that: background="other"')
    filled = [
        own.filled(regions, background) for own, regions in zip(spans, stretches, strict=True)
    ]
    return filled, any(len(new) > len(old) for new, old in zip(filled, spans, strict=True))


def given_for(y: Any, X: Sequences) -> list[Any]:
    """What the user gave for each recording. Labels that were joined end to end are per frame."""
    given = as_recordings(y, "y")
    return given if len(given) == len(X) else [[0]] * len(X)
