"""A race between starts, for a chain in which any state may follow any other.

Eight rivals train side by side as one model of eight times the states, so that they share each
kernel call. After each heat the rivals that cannot win make way for copies of the leader, in which
a state or two start again from a random stretch of the data.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from adahmm import core
from adahmm._data.sequences import Sequences
from adahmm._data.spread import spread_of_points
from adahmm._support.resources import Threads
from adahmm.emissions.base import Emission, Parameters
from adahmm.emissions.collapse import passing_shares
from adahmm.emissions.prior import LEAST_PROBABILITY, Prior
from adahmm.models.ascent import Momentum
from adahmm.models.starts.rescalings import standard_points
from adahmm.models.starts.sample import Sample

RIVALS = 8  # as in cpp/starts/race.hpp
FIRST_HEAT, LATER_HEAT = 10, 8  # EM steps
_MOST_HEATS = 9
_PATIENCE = 2  # heats without a new best
_AGREEING = 5  # rivals that end the race if the first heat brings them to one place
_MOST_KEPT = 3
_HORIZON = 30  # the steps for which a rival is trusted to keep up its pace
# Nats. Rivals this close have found one optimum, and rounding must not choose between them.
_TIE = 0.5
_STRETCHES = (4, 16, 64)  # frames
_FIRST_STRETCHES = (4, 4, 16, 16, 64)
_SPREAD_FRAMES = 16


class Race:
    """State s of rival r is row `s * RIVALS + r` of a parameter, and `startprob` has a row each."""

    def __init__(
        self, family: Emission, sample: Sample, rng: np.random.Generator, threads: Threads
    ) -> None:
        self._family, self._sample, self._rng, self._threads = family, sample, rng, threads
        self._domains = {
            "startprob": "probabilities",
            "transmat": "probabilities",
            **family.domains,
        }

    def run(self, start: Parameters, most_steps: int) -> Parameters:
        """The best that `start` and its rivals reach in up to `most_steps` steps of EM."""
        size = len(start["startprob"])
        field, scores, hopes = self._heat(self._first_field(start), FIRST_HEAT)
        is_settled = (scores > scores.max() - _TIE).sum() >= _AGREEING
        heats = 0 if is_settled else min(_MOST_HEATS - 1, (most_steps - FIRST_HEAT) // LATER_HEAT)
        reseeded, idle = itertools.cycle(range(size)), 0
        for _ in range(heats):
            best = scores.max()
            field = self._next_field(field, _contenders(scores, hopes), reseeded)
            field, scores, hopes = self._heat(field, LATER_HEAT)
            idle = 0 if scores.max() > best + 2 * _TIE else idle + 1
            # More states have more optima.
            if idle == (_PATIENCE if size < 4 else _PATIENCE + 1):
                break
        winner = _leader(scores)
        chosen = {name: value[winner::RIVALS].copy() for name, value in field.items()}
        return chosen | {"startprob": chosen["startprob"][0]}

    def _heat(self, field: Parameters, steps: int) -> tuple[Parameters, np.ndarray, np.ndarray]:
        """Train all rivals. Returns them, their scores, and what those may yet become."""
        family, part, threads = self._family, self._sample.sequences, self._threads
        momentum, prior = Momentum(self._domains, RIVALS), Prior(least_count=1e-10)
        update = core.native.update_distributions
        for _ in range(steps):
            scored, startprob, transmat = field, field["startprob"], field["transmat"]
            levels, starts, transitions, sums = core.native.expect_rivals(
                part,
                family.factors(field, part),
                startprob,
                transmat,
                self._sample.weights,
                threads,
            )
            statistics = family.collect(field, iter(sums), part)
            stepped = field | family.maximise(field, statistics, family.domains, prior, threads)
            stepped["startprob"] = update(startprob, starts, prior, False, LEAST_PROBABILITY)
            stepped["transmat"] = update(transmat, transitions, prior, False, LEAST_PROBABILITY)
            field = momentum.advance(levels, stepped)
        by_source = transitions.reshape(-1, RIVALS, transitions.shape[1])
        counts = (starts + by_source.sum(axis=0)).T.ravel()
        penalties = family.collapse_penalties(scored, statistics, counts)
        if penalties.any():
            penalties *= passing_shares(counts, np.einsum("srs->sr", by_source).ravel())
        scores = momentum.levels - penalties.reshape(-1, RIVALS).sum(axis=0)
        return momentum.settled, scores, scores + _HORIZON * np.array(momentum.gains)

    def _first_field(self, start: Parameters) -> Parameters:
        """`start`, a split by level, a split by spread, and states from stretches of time."""
        size = len(start["startprob"])
        splits = self._from_splits(size)
        stretches = self._from_stretches(np.repeat(_FIRST_STRETCHES, size), size)
        field = {}
        for name in splits:
            rivals = np.concatenate([start[name], splits[name], stretches[name]])
            field[name] = rivals[np.arange(RIVALS * size).reshape(RIVALS, size).T.ravel()]
        return field | {"startprob": np.full((RIVALS, size), 1 / size)}

    def _next_field(self, field: Parameters, kept: list[int], turns: Iterator[int]) -> Parameters:
        """The rivals `kept`, then copies of the first with one or two states started again."""
        size = field["startprob"].shape[1]
        parents = np.array(kept + kept[:1] * (RIVALS - len(kept)))
        rows = (RIVALS * np.arange(size)[:, None] + parents).ravel()
        new = {n: value[parents if n == "startprob" else rows] for n, value in field.items()}
        reseeded = []
        for rival in range(len(kept), RIVALS):
            state = next(turns)
            reseeded.append(state * RIVALS + rival)
            if rival % 2 or size == 2:
                reseeded.append((state + self._rng.integers(1, size)) % size * RIVALS + rival)
        lengths = np.take(_STRETCHES, self._rng.integers(len(_STRETCHES), size=len(reseeded)))
        seeds = self._from_stretches(lengths, size, np.array(reseeded) // RIVALS)
        for name, value in seeds.items():
            new[name][reseeded] = value
        # A state that has started again must be within reach of the others.
        changed = new["transmat"].reshape(size, RIVALS, size)[:, len(kept) :]
        changed += 0.1 * (1 / size - changed)
        new["startprob"][len(kept) :] = 1 / size
        return new

    def _from_splits(self, size: int) -> Parameters:
        """Two rivals' states: ranges of a random projection, and of the spread over a while."""
        sample, rng = self._sample, self._rng
        points = self._family.points(sample.sequences)
        points = standard_points(points, *spread_of_points(points)).points
        sizes = np.log(0.05 + np.einsum("nd,nd->n", points, points) / points.shape[1])
        orders = [
            np.einsum("nd,d->n", points, rng.standard_normal(points.shape[1])),
            np.convolve(sizes, np.ones(min(_SPREAD_FRAMES, len(sizes))), "same"),
        ]
        memberships = np.zeros((len(points), 2 * size))
        for number, values in enumerate(orders):
            shares = np.cumsum(rng.dirichlet(np.full(size, 1.5)))[:-1]
            cuts = np.sort(values)[(shares * (len(values) - 1)).astype(int)]
            states = number * size + np.searchsorted(cuts, values)
            memberships[np.arange(len(points)), states] = sample.frame_weights
        staying = _staying(np.repeat([1, _SPREAD_FRAMES], size), size)
        return self._family.start(sample.sequences, memberships, rng, self._threads) | staying

    def _from_stretches(
        self, lengths: np.ndarray, size: int, states: np.ndarray | None = None
    ) -> Parameters:
        """A state for a random stretch of frames of each of these lengths."""
        frames = self._sample.frames
        lengths = np.minimum(lengths, max(len(frames) // size, 1))
        firsts = self._rng.integers(len(frames) - lengths + 1)
        owners = np.repeat(np.arange(len(lengths)), lengths)
        places = np.arange(len(owners)) + (firsts - np.cumsum(lengths) + lengths)[owners]
        part, memberships = Sequences([frames[places]], lengths), np.eye(len(lengths))[owners]
        emissions = self._family.start(part, memberships, self._rng, self._threads)
        return emissions | _staying(lengths, size, states)


def _staying(lengths: np.ndarray, size: int, states: np.ndarray | None = None) -> Parameters:
    """Rows of transitions for `states`, by default all in turn, that last about `lengths`."""
    states = np.arange(len(lengths)) % size if states is None else states
    stay = (0.9 * lengths / (lengths + 2.0))[:, None]
    return {"transmat": stay * np.eye(size)[states] + (1 - stay) / size}


def _leader(scores: np.ndarray) -> int:
    return int(np.argmax(scores > scores.max() - _TIE / 50))


def _contenders(scores: np.ndarray, hopes: np.ndarray) -> list[int]:
    """The leader, then the rivals on other courses that may yet catch it up."""
    kept = [_leader(scores)]
    for rival in np.argsort(-hopes, kind="stable").tolist():
        is_new = all(abs(scores[rival] - scores[other]) > _TIE / 5 for other in kept)
        if len(kept) < _MOST_KEPT and is_new and hopes[rival] > scores[kept[0]] - 4 * _TIE:
            kept.append(rival)
    return kept
