"""A race between starts.

Eight rivals train side by side as one model of eight times the states, so that they share each
kernel call. After each heat the rivals that cannot win make way for copies of the leader, in which
a state or two start again from a random stretch of the data.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from adahmm import core
from adahmm._data.sequences import Sequences
from adahmm._data.spread import spread_of_points
from adahmm.emissions.base import Parameters
from adahmm.emissions.collapse import passing_shares
from adahmm.emissions.prior import LEAST_PROBABILITY, Prior
from adahmm.models.ascent import Momentum
from adahmm.models.em import Problem
from adahmm.models.inference import emission_scores, expected_statistics
from adahmm.models.model import Model
from adahmm.models.starts.rescalings import standard_points
from adahmm.models.starts.sample import Sample
from adahmm.models.steps import maximum_likelihood

RIVALS = 8  # as in cpp/starts/race.hpp
FIRST_HEAT, LATER_HEAT = 10, 8  # EM steps
_MOST_HEATS = 9
_PATIENCE = 2  # heats without a new best
_AGREEING = 5  # rivals that end the race if the first heat brings them to one place
_MOST_KEPT = 3
_HORIZON = 30  # the steps for which a rival is trusted to keep up its pace
# Nats. Rivals this close have found one optimum, and rounding must not choose between them.
TIE = 0.5
_CLOSE = 3  # nats, times the root of the frames
_STRETCHES = (4, 16, 64)  # frames
_FIRST_STRETCHES = (4, 4, 16, 16, 64)
_SPREAD_FRAMES = 16
_WORST_MISFIT = 3  # nats, so that outliers do not draw every seed
_CHAIN = {"startprob", "transmat"}

Step = tuple[Sequence[float], Parameters, np.ndarray, Callable[[], np.ndarray]]
"""The log-likelihoods, the new parameters, each row's frames, and what finds collapse penalties."""


class Outcome(NamedTuple):
    winner: Model
    score: float
    is_close: bool
    """Whether rivals ended at another optimum, which could be the better one on other frames."""


class Race:
    """State s of rival r is row `s * RIVALS + r` of a parameter, and `startprob` has a row each."""

    def __init__(self, start: Model, sample: Sample, problem: Problem) -> None:
        self._start, self._sample, self._rng = start, sample, problem.rng
        self._family, self._threads, self._domains = start.emission, start.threads, start.domains
        p, topology, constraints = start.parameters, problem.topology, problem.constraints
        # Given values are where EM must start, so they wait until the race is over.
        self._free = set(problem.free) - set(problem.given)
        fixed = dict(constraints.only(p).fixed)
        if not topology.allowed.all():
            fixed["transmat"] = np.where(topology.allowed, fixed.get("transmat", np.nan), 0)
        if topology.starts_in_first:
            fixed["startprob"] = p["startprob"]
        fixed |= {name: p[name] for name in p.keys() - self._free}
        self._constraints = constraints._replace(fixed=fixed)
        self._is_constrained = bool(fixed) or not constraints.suit_em
        self._has_roles = not problem.is_exchangeable

    def run(self, most_steps: int) -> Outcome:
        """The best that the start and its rivals reach in up to `most_steps` steps of EM."""
        start = self._start.parameters
        size = len(start["startprob"])
        field, scores, hopes = self._heat(self._first_field(start), FIRST_HEAT)
        is_settled = (scores > scores.max() - TIE).sum() >= _AGREEING
        heats = 0 if is_settled else min(_MOST_HEATS - 1, (most_steps - FIRST_HEAT) // LATER_HEAT)
        reseeded, idle, stuck = itertools.cycle(range(size)), 0, scores[hopes < scores + TIE]
        for _ in range(heats):
            best = scores.max()
            field = self._next_field(field, _contenders(scores, hopes), reseeded)
            field, scores, hopes = self._heat(field, LATER_HEAT)
            stuck = np.append(stuck, scores[hopes < scores + TIE])
            idle = 0 if scores.max() > best + 2 * TIE else idle + 1
            # More states have more optima.
            if idle == (_PATIENCE if size < 4 else _PATIENCE + 1):
                break
        winner = self._rival(field, _leader(scores))
        winner |= self._constraints.impose(winner, self._domains)
        gaps, noise = scores.max() - stuck, np.sqrt(len(self._sample.frames))
        is_close = heats > 0 and ((gaps > 2 * TIE) & (gaps < _CLOSE * noise)).any()
        return Outcome(self._start.at(winner), scores.max(), bool(is_close))

    def _rival(self, field: Parameters, rival: int) -> Parameters:
        chosen = {name: value[rival::RIVALS].copy() for name, value in field.items()}
        return chosen | {name: chosen[name][0] for name in ("startprob", *self._family.tied)}

    def _by_state(self, p: Parameters, size: int) -> Parameters:
        """With a copy of each shared parameter for each of `size` states."""
        return p | {name: np.repeat(p[name][None], size, axis=0) for name in self._family.tied}

    def _constrained(self, field: Parameters, counts: np.ndarray | None = None) -> Parameters:
        if not self._is_constrained:
            return field
        size = field["startprob"].shape[1]
        each = {
            name: value.reshape(size, RIVALS, *value.shape[1:]).swapaxes(0, 1)
            for name, value in field.items()
            if name != "startprob"
        }
        weights = np.ones((RIVALS, size)) if counts is None else counts.reshape(size, RIVALS).T
        new = self._constraints.impose(field | each, self._domains, weights)
        for name in new.keys() - {"startprob"}:
            new[name] = new[name].swapaxes(0, 1).reshape(field[name].shape)
        # The kernel needs every move to be possible.
        return field | new | {n: np.maximum(new[n], LEAST_PROBABILITY) for n in _CHAIN & new.keys()}

    def _heat(self, field: Parameters, steps: int) -> tuple[Parameters, np.ndarray, np.ndarray]:
        """Train all rivals. Returns them, their scores, and what those may yet become."""
        momentum, field = Momentum(self._domains, RIVALS), self._constrained(field)
        step = self._step_each if self._family.tied else self._step_together
        for _ in range(steps):
            levels, stepped, counts, find_penalties = step(field)
            field = momentum.advance(levels, self._constrained(stepped, counts))
        scores = momentum.levels - find_penalties()
        return momentum.settled, scores, scores + _HORIZON * np.array(momentum.gains)

    def _step_each(self, field: Parameters) -> Step:
        """For a family whose states share a parameter, and so cannot be one model's."""
        part, weights, size = (
            self._sample.sequences,
            self._sample.weights,
            field["startprob"].shape[1],
        )
        models = [self._start.at(self._rival(field, rival)) for rival in range(RIVALS)]
        sums = [expected_statistics(model, part, weights) for model in models]
        new = (maximum_likelihood(self._free, *both) for both in zip(models, sums, strict=True))
        each = [self._by_state(model.parameters, size) for model in new]
        stepped = {n: np.stack([p[n] for p in each], 1).reshape(field[n].shape) for n in field}
        stepped["startprob"] = np.stack([p["startprob"] for p in each])
        counts = np.stack([own.starts + own.transitions.sum(axis=0) for own in sums], 1).ravel()
        return [own.log_likelihood for own in sums], stepped, counts, lambda: np.zeros(RIVALS)

    def _step_together(self, field: Parameters) -> Step:
        family, part, threads = self._family, self._sample.sequences, self._threads
        prior, update = Prior(least_count=1e-10), core.native.update_distributions
        startprob, transmat = field["startprob"], field["transmat"]
        levels, starts, transitions, sums = core.native.expect_rivals(
            part, family.factors(field, part), startprob, transmat, self._sample.weights, threads
        )
        statistics = family.collect(field, iter(sums), part)
        stepped = field | family.maximise(field, statistics, self._free, prior, threads)
        stepped["startprob"] = update(startprob, starts, prior, False, LEAST_PROBABILITY)
        stepped["transmat"] = update(transmat, transitions, prior, False, LEAST_PROBABILITY)
        by_source = transitions.reshape(-1, RIVALS, transitions.shape[1])
        counts = (starts + by_source.sum(axis=0)).T.ravel()

        def find_penalties() -> np.ndarray:
            penalties = family.collapse_penalties(field, statistics, counts)
            if penalties.any():
                penalties *= passing_shares(counts, np.einsum("srs->sr", by_source).ravel())
            return penalties.reshape(-1, RIVALS).sum(axis=0)

        return levels, stepped, counts, find_penalties

    def _first_field(self, start: Parameters) -> Parameters:
        """`start`, a split by level, a split by spread, and states from stretches of time."""
        size = len(start["startprob"])
        start, splits = self._by_state(start, size), self._from_splits(size)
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
            if self._has_roles and rival % 3 == 0:
                # The right states may be in the wrong places.
                source, target = self._rng.choice(size, 2, replace=False)
                order = np.insert(np.delete(np.arange(size), source), target, source)
                for name in self._family.domains:
                    new[name][rival::RIVALS] = new[name][rival::RIVALS][order]
                continue
            state = next(turns)
            reseeded.append(state * RIVALS + rival)
            if rival % 2 or size == 2:
                reseeded.append((state + self._rng.integers(1, size)) % size * RIVALS + rival)
        lengths = np.take(_STRETCHES, self._rng.integers(len(_STRETCHES), size=len(reseeded)))
        seeds = self._from_stretches(
            lengths, size, np.array(reseeded) // RIVALS, self._misfits(field, kept[0])
        )
        for name, value in seeds.items():
            if name not in self._family.tied:
                new[name][reseeded] = value
        # A state that has started again must be within reach of the others.
        changed = new["transmat"].reshape(size, RIVALS, size)[:, len(kept) :]
        changed += 0.1 * (1 / size - changed)
        new["startprob"][len(kept) :] = 1 / size
        return new

    def _misfits(self, field: Parameters, rival: int) -> np.ndarray:
        """Running totals of how much worse than usual it explains each frame, as in k-means++."""
        scores = emission_scores(self._start.at(self._rival(field, rival)), self._sample.sequences)
        best = functools.reduce(np.maximum, scores.T)
        return (best.mean() - best).clip(0, _WORST_MISFIT).cumsum()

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
        emissions = self._family.start(sample.sequences, memberships, rng, self._threads)
        return self._by_state(emissions, 2 * size) | staying

    def _from_stretches(
        self,
        lengths: np.ndarray,
        size: int,
        states: np.ndarray | None = None,
        misfits: np.ndarray | None = None,
    ) -> Parameters:
        """A state for a random stretch of each length. Half of them lie about the `misfits`."""
        frames = self._sample.frames
        lengths = np.minimum(lengths, max(len(frames) // size, 1))
        firsts = self._rng.integers(len(frames) - lengths + 1)
        if misfits is not None:
            middles = misfits.searchsorted(misfits[-1] * self._rng.random(len(lengths)))
            chosen = (middles - lengths // 2).clip(0, len(frames) - lengths)
            firsts = np.where(self._rng.random(len(lengths)) < 0.5, chosen, firsts)
        owners = np.repeat(np.arange(len(lengths)), lengths)
        places = np.arange(len(owners)) + (firsts - np.cumsum(lengths) + lengths)[owners]
        part, memberships = Sequences([frames[places]], lengths), np.eye(len(lengths))[owners]
        emissions = self._family.start(part, memberships, self._rng, self._threads)
        return self._by_state(emissions, len(lengths)) | _staying(lengths, size, states)


def _staying(lengths: np.ndarray, size: int, states: np.ndarray | None = None) -> Parameters:
    """Rows of transitions for `states`, by default all in turn, that last about `lengths`."""
    states = np.arange(len(lengths)) % size if states is None else states
    stay = (0.9 * lengths / (lengths + 2.0))[:, None]
    return {"transmat": stay * np.eye(size)[states] + (1 - stay) / size}


def _leader(scores: np.ndarray) -> int:
    return int(np.argmax(scores > scores.max() - TIE / 50))


def _contenders(scores: np.ndarray, hopes: np.ndarray) -> list[int]:
    """The leader, then the rivals on other courses that may yet catch it up."""
    kept = [_leader(scores)]
    for rival in np.argsort(-hopes, kind="stable").tolist():
        is_new = all(abs(scores[rival] - scores[other]) > TIE / 5 for other in kept)
        if len(kept) < _MOST_KEPT and is_new and hopes[rival] > scores[kept[0]] - 4 * TIE:
            kept.append(rival)
    return kept
