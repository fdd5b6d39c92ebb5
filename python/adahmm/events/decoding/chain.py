"""The interface of an event chain: what it reads, what it gives, and what it remembers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np

from adahmm._data.spans import UNKNOWN, Spans
from adahmm._support.types import Booleans, Floats, Integers, Singles

if TYPE_CHECKING:
    from adahmm.events.decoding.general import GeneralChain


N_PHASES = 3
BEGINNING, MIDDLE, END = range(N_PHASES)


@dataclass(slots=True)
class FrameScores:
    """All that a chain knows of some frames. An index picks frames."""

    states: np.ndarray
    """Log scores: (frames, phases, classes) if they were fused, and else (frames, columns)."""
    boundary: Any = None
    """(frames,) the log score of an event starting there, if they were fused."""
    probabilities: Any = None
    """(frames, classes) by each frame's windows alone. Those of a novel frame add up to less."""
    covered: Any = None
    """(frames,) from 0 to 1, how far the labels speak for each frame."""

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, frames: Any) -> "FrameScores":
        return FrameScores(*[array[frames] for array in self._arrays])

    @property
    def _arrays(self) -> list[np.ndarray]:
        arrays = self.states, self.boundary, self.probabilities, self.covered
        return [array for array in arrays if array is not None]

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(part._arrays for part in parts), strict=True)))

    def repeat(self, counts: Any) -> "FrameScores":
        return FrameScores(*(array.repeat(counts, axis=0) for array in self._arrays))

    def add_by_class(self, scores: Singles) -> None:
        """Add (frames, classes) log scores to every phase."""
        self.states += scores[:, None]


class Past(NamedTuple):
    """All that the decided frames of a recording mean for the next ones."""

    belief: Floats | None = None  # the forward message, in the chain's own form
    state: int | None = None  # of the last frame, on the Viterbi path
    ongoing: int = UNKNOWN  # the class of the last frame
    age: int = 0  # the frames that its event has lasted


NO_PAST = Past()


class Segmentation(NamedTuple):
    """One recording's result, or that of one block of it."""

    codes: Integers  # (frames,) classes
    begins: Booleans  # (frames,), true at the first frame of each event
    posteriors: Any = None  # (frames, classes), if they were asked for
    states: Integers | None = None  # (frames,), the Viterbi path
    covered: Any = None  # as in `FrameScores`

    @property
    def confidences(self) -> Floats:
        """(frames,), the posterior of the class that each frame was given."""
        return self.posteriors[np.arange(len(self.codes)), self.codes]

    @property
    def spans(self) -> Spans:
        """The events, from the first frame on."""
        bounds = np.flatnonzero(np.concatenate([[True], self.begins[1:], [True]]))
        return Spans(bounds[:-1], bounds[1:], self.codes[bounds[:-1]])

    def first(self, n_frames: int) -> "Segmentation":
        parts: Any = (None if part is None else part[:n_frames] for part in self)
        return Segmentation(*parts)

    def as_past(self, belief: Floats, earlier: Past) -> Past:
        """What follows these frames, which followed `earlier`."""
        begins, size = np.flatnonzero(self.begins), len(self.codes)
        age = size - begins[-1] if len(begins) else size + earlier.age
        state = None if self.states is None else int(self.states[-1])
        return Past(belief, state, int(self.codes[-1]), int(age))


class EventChain(Protocol):
    """A Markov chain in which each class of event has some states."""

    @property
    def look_ahead(self) -> int | None:
        """The frames that a block must see beyond its end; None to decode recordings whole."""

    @property
    def is_calibrated(self) -> bool:
        """Whether its posteriors were made to hold on held-out frames."""

    @property
    def column_classes(self) -> Integers:
        """The class of each entry in a frame's `FrameScores.states`."""

    def decode(
        self,
        scores: list[FrameScores],
        n_jobs: int | None,
        with_posteriors: bool = False,
        past: Past = NO_PAST,
        is_final: bool = True,
    ) -> list[Segmentation]:
        """Each of `scores` on its own. Unless it `is_final`, the recording goes on after them."""

    def posteriors(self, scores: list[FrameScores], n_jobs: int | None) -> list[Floats]:
        """(frames, classes) for each whole recording."""

    def advance(
        self, past: Past, scores: FrameScores, decided: Segmentation, n_jobs: int | None
    ) -> Past:
        """The past once these frames are decided too."""

    def as_general(self, scores: FrameScores) -> tuple["GeneralChain", FrameScores]:
        """A chain of the same events that can be given any grammar, and the scores for it."""
