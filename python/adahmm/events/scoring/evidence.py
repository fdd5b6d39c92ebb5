"""A scorer that pools several opinions on each frame's class and phase, for a `StageDecoder`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from adahmm import core
from adahmm._data.spread import even_positions
from adahmm._support.resources import kernel_threads
from adahmm._support.types import Floats, Integers, Recording, Singles
from adahmm.events.scoring.frame_models import place_of
from adahmm.events.scoring.offsets import Offsets
from adahmm.events.scoring.readout import Prototypes, Readout
from adahmm.events.scoring.scorer import Scorer
from adahmm.events.scoring.stretch import Stretch, by_stretch
from adahmm.storage import stored

N_PHASES = 3
"""An event's beginning, middle and end."""


@dataclass(frozen=True)
class Opinions:
    """What the models make of some frames, with a column for each frame."""

    readout: Singles  # votes on class and phase; votes on a boundary; logits of class and phase
    closeness: Singles
    others: list[Singles]  # (classes, frames) probabilities

    @classmethod
    def joined(cls, parts: list[Self], order: np.ndarray) -> Self:
        def join(arrays: list[Singles]) -> Singles:
            return np.concatenate(arrays, axis=1).take(order, axis=1)

        others = [join(list(each)) for each in zip(*(part.others for part in parts), strict=True)]
        return cls(join([p.readout for p in parts]), join([p.closeness for p in parts]), others)


@stored(
    "scoring.Pooling",
    "priors",
    "weights",
    "temper",
    "phase_shares",
    "class_weights",
    "fallback",
    "least_probability",
    "phase_floor",
    "phase_weight",
    "frame_weight",
    "least_frame_score",
    "least_trust",
    "boundary_weight",
    "boundary_floor",
    "boundary_bias",
)
@dataclass(frozen=True)
class Pooling:
    """The mean log-probability over the opinions, weighted so that it adds up over time."""

    priors: Singles  # (3, classes, phases), factors on the votes, the logits and the others
    weights: tuple[float, float, float]  # of the same three
    temper: float  # multiplies the logits
    phase_shares: Singles  # (classes, phases), as the priors have them
    class_weights: Singles  # (classes,), the observations that a frame of each counts as
    fallback: Singles  # (classes,), the scores of a frame that is unlike anything seen
    least_probability: float  # so that no opinion can veto a class
    phase_floor: float  # nor a phase
    phase_weight: float
    frame_weight: float  # of the prototypes' log-likelihoods, which see no neighbours
    least_frame_score: float
    least_trust: float  # in the opinions on a frame that is unlike anything seen
    boundary_weight: float
    boundary_floor: float
    boundary_bias: float  # added to the log odds of a boundary

    def __call__(self, opinions: Opinions, n_jobs: int | None) -> Singles:
        """(frames, columns): phases x classes scores, one for a boundary, and classes shares."""
        size, outputs = self.phase_shares.size, opinions.readout
        sources = [
            (outputs[:size], 0.0, self.priors[0], self.weights[0]),
            (outputs[size + 2 :], self.temper, self.priors[1], self.weights[1]),
            *(
                (other.repeat(N_PHASES, axis=0), 0.0, self.priors[2], self.weights[2])
                for other in opinions.others
            ),
        ]
        numbers = (
            *(self.least_probability, self.phase_floor, self.phase_weight),
            *(self.frame_weight, self.least_frame_score, self.least_trust),
            *(self.boundary_weight, self.boundary_floor, self.boundary_bias),
        )
        tables = self.phase_shares, self.class_weights, self.fallback
        return core.native.pool_opinions(
            sources, outputs[size + 1], opinions.closeness, *tables, numbers, kernel_threads(n_jobs)
        )


@stored("scoring.Places", "ratios", "weight", "least_agreement", "n_frames")
@dataclass(frozen=True)
class Places:
    """Where in a recording each class tends to lie."""

    ratios: Floats  # (equal parts of a recording, classes), against anywhere
    weight: float  # of their logarithms, in each frame
    least_agreement: float  # below this, a recording is an excerpt or follows another plan
    n_frames: int  # that the agreement is judged on

    def add_to(self, scores: Singles, positions: Floats) -> None:
        table = np.tile(self.weight * np.log(self.ratios), N_PHASES).astype(np.float32)
        scores[:, : table.shape[1]] += table[place_of(positions, len(table))]

    def sample(self, length: int) -> Integers:
        """The frames of a recording that `hold` is to be given."""
        return even_positions(length, self.n_frames)

    def hold(self, scores: Singles, length: int) -> bool:
        """Whether a recording follows the plan, by the scores of its `sample`."""
        ratios = self.ratios[place_of((self.sample(length) + 0.5) / length, len(self.ratios))]
        return bool(
            agreements(scores[:, -ratios.shape[1] :], ratios).mean() >= self.least_agreement
        )


def agreements(shares: Singles, ratios: Floats | Singles) -> Floats:
    """How much likelier each frame is with the `ratios` of its place than without, in nats."""
    return np.log1p(np.sum(shares * (ratios - 1), axis=1))


@stored(
    "scoring.Evidence", "readout", "prototypes", "others", "pooling", "offsets", "places", "stride"
)
@dataclass(frozen=True)
class Evidence:
    """Has the methods of `Scorer`."""

    readout: Readout  # a forest for class and phase, one for boundaries, and logits
    prototypes: Prototypes
    others: list[Scorer]  # each gives class probabilities
    pooling: Pooling
    offsets: Offsets | None = None
    places: Places | None = None
    stride: int = 1  # frames in a row that share the scores of the middle one

    @property
    def reach(self) -> int:
        reaches = [self.readout.windows.reach, *(other.reach for other in self.others)]
        return max(reaches) + self.stride // 2

    @property
    def sample_size(self) -> int:
        return 1 if self.offsets is None else self.offsets.n_frames

    def survey(self, recordings: list[Recording], n_jobs: int | None) -> list[Stretch]:
        stretches = self._with_offsets(recordings, n_jobs)
        if (places := self.places) is None:
            return stretches
        samples = [part.at(places.sample(len(part.recording))) for part in stretches]
        return [
            part if places.hold(scores, len(part.recording)) else replace(part, length=None)
            for part, scores in zip(stretches, self.score(samples, n_jobs), strict=True)
        ]

    def offset_of(self, sample: Recording, n_frames: int) -> Floats | None:
        return None if self.offsets is None else self.offsets([sample], [n_frames])[0]

    def score(self, stretches: list[Stretch], n_jobs: int | None) -> list[Singles]:
        return self._score(stretches, n_jobs, is_surveyed=True)

    def score_whole(self, recordings: list[Recording], n_jobs: int | None) -> list[Singles]:
        stretches = self._with_offsets(recordings, n_jobs)
        whole = [part.at(np.arange(len(part.recording))) for part in stretches]
        return self._score(whole, n_jobs, is_surveyed=False)

    def _with_offsets(self, recordings: list[Recording], n_jobs: int | None) -> list[Stretch]:
        lengths = [len(x) for x in recordings]
        offsets = None if self.offsets is None else self.offsets(recordings, lengths, n_jobs)
        return [
            Stretch(x, np.arange(0), len(x), None if offsets is None else offsets[index])
            for index, x in enumerate(recordings)
        ]

    def _score(
        self, stretches: list[Stretch], n_jobs: int | None, is_surveyed: bool
    ) -> list[Singles]:
        """Stretches that are not surveyed are whole, so their scores show if the places hold."""
        thinned = [part.thinned(self.stride) for part in stretches]
        scored = [part for part, _ in thinned]
        opinions = opinions_of(self.readout, self.prototypes, self.others, scored, n_jobs)
        scores = by_stretch(self.pooling(opinions, n_jobs), scored)
        for matrix, part in zip(scores, scored, strict=True):
            if (places := self.places) is None or (positions := part.positions) is None:
                continue
            length = len(part.recording)
            if is_surveyed or places.hold(matrix[places.sample(length) // self.stride], length):
                places.add_to(matrix, positions)
        if self.stride == 1:
            return scores
        return [
            matrix.repeat(counts, axis=0)
            for matrix, (_, counts) in zip(scores, thinned, strict=True)
        ]


def opinions_of(
    readout: Readout,
    prototypes: Prototypes,
    others: list[Scorer],
    stretches: list[Stretch],
    n_jobs: int | None,
) -> Opinions:
    shares = [
        np.concatenate(other.score(stretches, n_jobs)).T.astype(np.float32) for other in others
    ]
    return Opinions(
        readout.columns(stretches, n_jobs), prototypes.columns(stretches, n_jobs), shares
    )
